//! Edges, groups, conditions and cleanup.

use holdpoint_test_support::Project;
use serde_json::json;

#[test]
fn a_task_starts_as_soon_as_its_own_edges_allow() {
    // `slow` ends only once `second` has run, so scheduling by waves would never finish.
    let project = Project::new().with_flow(
        r#"
tasks:
  slow: { exec: { shell: "until [ -e out/go ]; do sleep 0.01; done" }, timeout: "20s" }
  first: { infer: { prompt: one } }
  second: { after: { first: success }, exec: { shell: "echo > out/go" } }
"#,
    );
    assert_eq!(project.run_flow(0).steps("task_completed").len(), 3);
}

#[test]
fn a_failure_cancels_its_dependants_and_lets_other_work_finish() {
    let project = Project::new()
        .with_flow(
            r#"
tasks:
  broken: { exec: { shell: "exit 3" } }
  next: { with: { v: "${{ tasks.broken.output }}" }, infer: { prompt: "${{ with.v }}" } }
  further: { after: { next: success }, exec: { shell: "echo >> out/never" } }
  bystander: { exec: { shell: "until [ -e out/go ]; do sleep 0.01; done" } }
  report:
    with: { error: "${{ tasks.broken.error }}" }
    exec: { shell: 'echo "$CODE" > out/go', env: { CODE: "${{ with.error.code }}" } }
"#,
        )
        .without_reading();
    let run = project.run_flow(1);
    assert_eq!(run.ending("broken"), "failure/verb_error NIKA-EXEC-001");
    assert_eq!(run.ending("further"), "cancelled/upstream");
    assert_eq!(run.ending("bystander"), "success/normal");
    assert_eq!(run.verdict["error"]["code"], "NIKA-EXEC-001");
    assert_eq!(project.read("out/go"), "NIKA-EXEC-001\n");
    assert_eq!(project.effects("out/never"), 0);
}

#[test]
fn a_group_folds_its_members_in_declaration_order_whatever_became_of_them() {
    let project = Project::new().with_flow(
        r#"
tasks:
  late: { group: probes, after: { broken: terminal }, exec: { command: [printf, ok] } }
  broken: { group: probes, exec: { shell: "exit 1" } }
  off: { group: probes, when: false, infer: { prompt: never } }
  fold:
    with: { legs: "${{ group.probes }}" }
    invoke:
      tool: nika:jq
      args: { input: "${{ with.legs }}", expression: "map([.id, .status, .output, .error.code])" }
"#,
    );
    let expected = json!([
        ["late", "success", "ok", null],
        ["broken", "failure", null, "NIKA-EXEC-001"],
        ["off", "skipped", null, null],
    ]);
    assert_eq!(project.run_flow(1).value("fold"), expected);
}

#[test]
fn an_error_at_the_boundary_is_beyond_on_error_but_one_in_the_verb_is_not() {
    let project = Project::new().with_flow(
        r#"
tasks:
  data: { invoke: { tool: "nika:jq", args: { input: { a: 1 }, expression: "." } } }
  binding:
    with: { v: "${{ tasks.data.output.missing.deeper }}" }
    on_error: { recover: fine }
    infer: { prompt: "${{ with.v }}" }
  condition:
    with: { v: "${{ tasks.data.output }}" }
    when: ${{ with.v.a == 'one' }}
    on_error: { recover: fine }
    infer: { prompt: unused }
  body:
    with: { v: "${{ tasks.data.output }}" }
    on_error: { recover: fine }
    infer: { prompt: "${{ with.v.missing.deeper }}" }
"#,
    );
    let run = project.run_flow(1);
    assert_eq!(run.outcome("binding")["class"], "failure");
    assert_eq!(run.outcome("condition")["class"], "failure");
    assert_eq!(run.ending("body"), "success/recovered");
}

#[test]
fn a_skipped_branch_reads_as_null_in_a_join_and_in_the_outputs() {
    let project = Project::new().with_flow(
        r#"
tasks:
  off: { when: false, infer: { prompt: never }, extract: { size: length } }
  join:
    with: { v: "${{ tasks.off.output }}", size: "${{ tasks.off.size }}" }
    invoke: { tool: "nika:assert", args: { condition: "${{ with.v == null && with.size == null }}" } }
outputs:
  off: ${{ tasks.off.output }}
  status: ${{ tasks.off.status }}
"#,
    );
    let run = project.run_flow(0);
    assert_eq!(*run.outputs(), json!({"off": null, "status": "skipped"}));
}

#[test]
fn cleanup_runs_in_order_before_a_failure_is_seen_and_cannot_fail_the_run() {
    let project = Project::new().with_flow(
        r#"
tasks:
  work: { exec: { shell: "echo work >> out/log; exit 1" }, on_error: { skip: true } }
  first: { after: { work: unwind }, exec: { shell: "sleep 0.1; echo first >> out/log; exit 1" } }
  chained: { after: { first: unwind }, exec: { shell: "echo chained >> out/log" } }
  second: { after: { work: unwind }, exec: { shell: "echo second >> out/log" } }
  observer: { after: { work: terminal }, exec: { shell: "echo observer >> out/log" } }
"#,
    );
    project.run_flow(0);
    assert_eq!(
        project.read("out/log"),
        "work\nfirst\nchained\nsecond\nobserver\n"
    );
}

#[test]
fn cleanup_reads_its_producer_and_follows_a_timeout() {
    let project = Project::new()
        .with_flow(
            r#"
tasks:
  work: { timeout: "100ms", exec: { command: [sleep, "600"] } }
  clean:
    after: { work: unwind }
    exec:
      shell: 'echo "$SEEN" >> out/log'
      env: { SEEN: "${{ tasks.work.status }} ${{ tasks.work.error.code }}" }
"#,
        )
        .without_reading();
    project.run_flow(1);
    assert_eq!(project.read("out/log"), "failure NIKA-TIMEOUT-001\n");
}

#[test]
fn only_a_task_that_started_is_unwound_and_a_fan_out_only_once() {
    let project = Project::new().with_flow(
        r#"
tasks:
  off: { when: false, infer: { prompt: never } }
  after_off: { after: { off: unwind }, exec: { shell: "echo >> out/off" } }
  many: { for_each: { items: [1, 2, 3] }, infer: { prompt: "${{ item }}" } }
  after_many: { after: { many: unwind }, exec: { shell: "echo >> out/many" } }
"#,
    );
    project.run_flow(0);
    assert_eq!(
        (project.effects("out/off"), project.effects("out/many")),
        (0, 1)
    );
}

#[test]
fn an_output_that_breaks_its_contract_fails_the_task() {
    let project = Project::new().with_flow(
        r#"
tasks:
  good: { exec: { command: [echo, "7"], decode: json }, returns: integer }
  bad: { exec: { command: [echo, "[7]"], decode: json }, returns: integer }
"#,
    );
    let run = project.run_flow(1);
    assert_eq!(run.value("good"), 7);
    assert!(
        run.ending("bad")
            .starts_with("failure/verb_error NIKA-TYPE")
    );
}

#[test]
fn a_value_larger_than_a_journal_line_flows_on_and_the_journal_verifies() {
    let project = Project::new()
        .with_flow(
            r#"
tasks:
  big: { exec: { shell: "head -c 3000000 /dev/zero | tr '\\0' x" } }
  count:
    with: { text: "${{ tasks.big.output }}" }
    exec: { command: [wc, -c], stdin: "${{ with.text }}", decode: json }
outputs:
  size: ${{ tasks.count.output }}
  text: ${{ tasks.big.output }}
"#,
        )
        .without_reading();
    let run = project.run_flow(0);
    assert_eq!(run.outputs()["size"], 3_000_000);
    let again = project.resume(run.trace(), &[]);
    assert!(again.assert_status(0).outputs() == run.outputs());
    assert!(again.of_kind("task_started").is_empty());
    project.assert_journals_verify();
}

#[test]
fn a_seeded_run_repeats_its_random_values_and_waits_on_a_virtual_clock() {
    let project = Project::new().with_flow(
        r#"
run: { entropy: { seeded: 7 }, clock: virtual }
tasks:
  one: { invoke: { tool: "nika:uuid" } }
  two: { invoke: { tool: "nika:uuid" } }
  nap: { invoke: { tool: "nika:wait", args: { duration: "1h" } } }
outputs: { one: "${{ tasks.one.output }}", two: "${{ tasks.two.output }}" }
"#,
    );
    let (first, second) = (project.run_flow(0), project.run_flow(0));
    assert_eq!(first.outputs(), second.outputs());
    assert_ne!(first.outputs()["one"], first.outputs()["two"]);
}
