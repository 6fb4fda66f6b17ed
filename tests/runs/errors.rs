//! Retries, timeouts and recovery.

use std::sync::atomic::{AtomicUsize, Ordering};

use holdpoint_test_support::{ModelServer, Project, Response};
use serde_json::json;

const ASK: &str = r"
tasks:
  ask:
    retry: { max_attempts: 3, backoff_ms: 1 }
    infer: { model: openai/gpt-4o-mini, prompt: hello }
";

#[test]
fn a_transient_error_is_retried_until_it_passes() {
    let calls = AtomicUsize::new(0);
    let server = ModelServer::replying(move |_| match calls.fetch_add(1, Ordering::SeqCst) {
        0 | 1 => Response::Status(503),
        _ => Response::Text("at last".into()),
    });
    let run = server.project().with_flow(ASK).run_flow(0);
    assert_eq!(run.value("ask"), "at last");
    assert_eq!(server.calls(), 3);
}

#[test]
fn a_lasting_error_is_not_retried() {
    let server = ModelServer::replying(|_| Response::Status(401));
    let run = server.project().with_flow(ASK).run_flow(1);
    assert_eq!(run.outcome("ask")["cause"], "verb_error");
    assert_eq!(server.calls(), 1);
}

#[test]
fn a_call_with_no_model_has_the_category_of_its_code() {
    let project = Project::new().with_file(
        "flow.nika",
        "nika: flow\ntasks: { ask: { infer: { prompt: hello } } }",
    );
    let run = project.run_flow(1);
    let outcome = run.outcome("ask").to_string();
    assert!(
        outcome.contains("NIKA-INFER-001") && outcome.contains("provider_error"),
        "{outcome}"
    );
}

#[test]
fn backoff_follows_its_strategy_up_to_its_cap_and_the_last_error_surfaces() {
    let strategies = [
        ("fixed", [2, 2, 2, 2]),
        ("linear", [2, 4, 6, 8]),
        ("exponential", [2, 4, 8, 10]),
    ];
    for (strategy, delays) in strategies {
        let project = Project::new().with_flow(&format!(
            r#"
tasks:
  flaky:
    exec: {{ shell: "echo >> out/tries; echo try $(wc -l < out/tries) >&2; exit 1" }}
    retry:
      {{ max_attempts: 5, on_codes: [NIKA-EXEC-001], jitter: false,
        backoff_strategy: {strategy}, backoff_ms: 2, backoff_max_ms: 10 }}
"#
        ));
        let run = project.run_flow(1);
        let retries = run.of_kind("task_retrying").into_iter();
        let waited: Vec<_> = retries.map(|frame| &frame["delay_ms"]).collect();
        assert_eq!(json!(waited), json!(delays), "{strategy}");
        assert_eq!(run.ending("flaky"), "failure/retry_exhausted NIKA-EXEC-001");
        assert!(run.verdict["error"].to_string().contains("try 5"));
        assert_eq!(project.effects("out/tries"), 5);
    }
}

#[test]
fn a_timeout_covers_the_backoff_too_and_is_never_retried() {
    let project = Project::new().with_flow(
        r#"
tasks:
  flaky:
    timeout: "2s"
    exec: { shell: "echo >> out/tries; exit 1" }
    retry:
      { max_attempts: 3, backoff_ms: 50000, jitter: false, on_codes: [NIKA-EXEC-001, NIKA-TIMEOUT-001] }
"#,
    );
    let run = project.run_flow(1);
    assert_eq!(run.ending("flaky"), "failure/timeout NIKA-TIMEOUT-001");
    assert_eq!(project.effects("out/tries"), 1);
}

#[test]
fn a_timeout_ends_everything_that_the_command_started_and_can_be_caught() {
    let project = Project::new().with_flow(
        r#"
tasks:
  slow:
    timeout: "2s"
    exec: { shell: "sleep 600 & echo $! > out/pid; wait" }
    on_error: { on_codes: [NIKA-TIMEOUT-001], recover: stale }
"#,
    );
    assert_eq!(project.run_flow(0).value("slow"), "stale");
    project.await_processes_gone("out/pid");
}

#[test]
fn recovery_waits_for_its_source_and_fails_without_a_usable_one() {
    let project = Project::new().with_flow(
        r#"
tasks:
  live:
    exec: { shell: "echo > out/failed; exit 1" }
    on_error: { recover: "${{ tasks.cache.output }}" }
    extract: { title: .title }
  cache:
    exec:
      shell: until [ -e out/failed ]; do sleep 0.01; done; sleep 0.1; echo '{"title":"old"}'
      decode: json
  off: { when: false, infer: { prompt: never } }
  hopeless: { exec: { shell: "exit 1" }, on_error: { recover: "${{ tasks.off.output }}" } }
  reader: { with: { title: "${{ tasks.live.title }}" }, infer: { prompt: "${{ with.title }}" } }
"#,
    );
    let run = project.run_flow(1);
    assert_eq!(run.value("reader"), "mock(echo) · old");
    assert_eq!(run.outcome("hopeless")["class"], "failure");
}

#[test]
fn two_tasks_that_recover_from_each_other_do_not_hang() {
    let project = Project::new().with_flow(
        r#"
tasks:
  a: { exec: { shell: "exit 1" }, on_error: { recover: "${{ tasks.b.output }}" } }
  b: { exec: { shell: "exit 1" }, on_error: { recover: "${{ tasks.a.output }}" } }
"#,
    );
    let run = project.run(&["flow.nika"]);
    assert!(matches!(run.status, 1 | 2), "{}", run.output);
}

#[test]
fn a_failed_extraction_does_not_repeat_the_side_effect() {
    let project = Project::new().with_flow(
        r#"
tasks:
  send:
    exec: { shell: "echo >> out/sent; echo text" }
    extract: { id: ".id.deeper" }
    retry: { max_attempts: 3, backoff_ms: 1 }
"#,
    );
    let run = project.run_flow(1);
    assert!(run.ending("send").contains("NIKA-VAR"), "{}", run.output);
    project.edit("flow.nika", ".id.deeper", "length");
    project.resume(run.trace(), &[]).assert_status(0);
    assert_eq!(project.effects("out/sent"), 1);
}

#[test]
fn an_output_that_cannot_be_evaluated_fails_the_run() {
    let project = Project::new().with_flow(
        r#"
tasks:
  data: { invoke: { tool: "nika:jq", args: { input: {}, expression: "." } } }
outputs: { value: "${{ tasks.data.output.missing.deeper }}" }
"#,
    );
    project
        .holdpoint(&["run", "flow.nika"])
        .assert_status(1)
        .assert_says("NIKA-VAR");
}
