//! Timeouts that reach into a child, and values that are too large or could not be read back.

use holdpoint_test_support::Project;

fn assert_times_out(child: &str) {
    let parent = r#"tasks: { call: { timeout: "500ms", invoke: { workflow: ./child.nika } } }"#;
    let project = Project::new()
        .with_flow(parent)
        .with_named_flow("child.nika", child);
    let run = project.run_flow(1);
    assert_eq!(run.ending("call"), "failure/timeout NIKA-TIMEOUT-001");
}

#[test]
fn a_callers_timeout_ends_a_fan_out_of_commands() {
    assert_times_out(
        r#"tasks: { each: { for_each: { items: [1, 2] }, exec: { command: [sleep, "600"] } } }"#,
    );
}

#[test]
fn a_callers_timeout_ends_a_cleanup_that_outlasts_it() {
    assert_times_out(
        r#"
tasks:
  work: { infer: { prompt: work } }
  tidy: { after: { work: unwind }, exec: { command: [sleep, "600"] } }
"#,
    );
}

#[test]
fn arguments_that_a_journal_could_not_read_back_fail_their_task() {
    let nested = format!(
        r#"{}"${{{{ with.deep }}}}"{}"#,
        "[".repeat(40),
        "]".repeat(40)
    );
    let project = Project::new().with_flow(&format!(
        r#"
tasks:
  deep: {{ invoke: {{ tool: "nika:jq", args: {{ input: 1, expression: "reduce range(95) as $n (1; [.])" }} }} }}
  wrap:
    with: {{ deep: "${{{{ tasks.deep.output }}}}" }}
    invoke: {{ tool: "nika:jq", args: {{ input: {nested}, expression: length }} }}
"#
    ));
    let run = project.run_flow(1);
    assert_eq!(run.ending("wrap"), "failure/verb_error NIKA-IMPL-001");
    project.assert_journals_verify();
}

#[test]
fn a_call_that_its_expressions_blow_up_fails_its_task() {
    let prompt = "${{ with.text }}".repeat(81);
    let project = Project::new().with_flow(&format!(
        r#"
tasks:
  read: {{ invoke: {{ tool: "nika:read", args: {{ path: out/text }} }} }}
  grow: {{ with: {{ text: "${{{{ tasks.read.output }}}}" }}, infer: {{ prompt: "{prompt}" }} }}
"#
    ));
    project.write("out/text", "x".repeat(1 << 20));
    let run = project.run_flow(1);
    assert_eq!(run.ending("grow"), "failure/verb_error NIKA-IMPL-001");
    run.assert_says("limit of 80 MiB");
}

#[test]
fn a_result_with_the_key_that_a_journal_could_not_read_back_fails_its_task() {
    let project = Project::new().with_flow(
        r#"
tasks:
  rows:
    invoke:
      tool: "nika:convert"
      args: { from: csv, to: json, input: "$serde_json::private::RawValue\nhello\n" }
"#,
    );
    let run = project.run_flow(1);
    assert_eq!(run.ending("rows"), "failure/verb_error NIKA-IMPL-001");
    run.assert_says("which is reserved");
    project.assert_journals_verify();
}
