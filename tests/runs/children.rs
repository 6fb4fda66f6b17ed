//! Workflows that call workflows.

use holdpoint_test_support::{Frame, Project};
use serde_json::json;

const PARENT: &str = r#"
tasks:
  call:
    for_each: { items: [a, b], max_parallel: 1 }
    invoke: { workflow: ./lib/child.nika, args: { name: "${{ item }}" } }
"#;

const CHILD: &str = r#"
inputs: { name: { type: string, required: true } }
tasks:
  note: { exec: { shell: 'echo $NAME >> out/notes', env: { NAME: "${{ inputs.name }}" } } }
  greet: { after: { note: success }, infer: { prompt: "Hello ${{ inputs.name }}" } }
outputs: { greeting: "${{ tasks.greet.output }}" }
"#;

fn family(parent: &str, child: &str) -> Project {
    Project::new()
        .with_flow(parent)
        .with_named_flow("lib/child.nika", child)
}

#[test]
fn a_child_takes_typed_inputs_and_returns_its_outputs() {
    let run = family(PARENT, CHILD).run_flow(0);
    let expected =
        json!([{"greeting": "mock(echo) · Hello a"}, {"greeting": "mock(echo) · Hello b"}]);
    assert_eq!(run.value("call"), expected);
}

#[test]
fn each_child_has_a_journal_of_its_own_to_which_the_parent_commits() {
    let project = family(PARENT, CHILD);
    let run = project.run_flow(0);
    let settled = run.of_kind("task_completed");
    let calls = settled.iter().filter(|frame| !frame["child"].is_null());
    assert_eq!(calls.count(), 2);
    let mut children = project.journals();
    children.retain(|journal| journal.to_str() != Some(run.trace()));
    assert_eq!(children.len(), 2);
    for journal in children {
        let frames = Frame::read_all(journal);
        assert_eq!(frames[0]["parent_trace"], run.trace());
        assert!(frames.iter().any(|frame| frame["task"] == "greet"));
    }
    project.assert_journals_verify();
}

#[test]
fn a_childs_failure_fails_its_caller_and_a_resume_keeps_what_the_child_did() {
    let failing = CHILD.replace(
        "infer: { prompt: \"Hello ${{ inputs.name }}\" }",
        "exec: { shell: 'test -e out/fixed' }",
    );
    let project = family(PARENT, &failing);
    let failed = project.run_flow(1);
    assert_eq!(failed.verdict["error"]["code"], "NIKA-EXEC-001");
    project.write("out/fixed", "");
    project.resume("latest", &[]).assert_status(0);
    assert_eq!(project.read("out/notes"), "a\nb\n");
}

#[test]
fn an_edit_to_a_child_runs_only_what_it_changed() {
    let project = family(PARENT, CHILD);
    let first = project.run_flow(0);
    project.edit("lib/child.nika", "Hello", "Goodbye");
    let second = project.resume(first.trace(), &[]);
    assert_eq!(
        second.value("call")[1]["greeting"],
        "mock(echo) · Goodbye b"
    );
    project
        .resume(second.trace(), &["--from", "call[1]/note"])
        .assert_status(0);
    assert_eq!(project.read("out/notes"), "a\nb\nb\n");
}

#[test]
fn a_child_cannot_outlive_its_callers_timeout_and_still_cleans_up() {
    let parent = "tasks:\n  call: { timeout: '500ms', invoke: { workflow: ./lib/child.nika } }";
    let child = r#"
tasks:
  slow: { exec: { command: [sleep, "600"] } }
  clean: { after: { slow: unwind }, exec: { shell: "echo >> out/cleaned" } }
"#;
    let project = family(parent, child);
    assert_eq!(
        project.run_flow(1).ending("call"),
        "failure/timeout NIKA-TIMEOUT-001"
    );
    assert_eq!(project.effects("out/cleaned"), 1);
    project.assert_journals_verify();
}

#[test]
fn an_argument_of_the_wrong_type_fails_before_the_child_acts() {
    let parent = r#"
tasks:
  data: { invoke: { tool: "nika:jq", args: { input: [1], expression: "." } } }
  call:
    with: { name: "${{ tasks.data.output }}" }
    invoke: { workflow: ./lib/child.nika, args: { name: "${{ with.name }}" } }
"#;
    let project = family(parent, CHILD);
    assert_eq!(project.run_flow(1).outcome("call")["class"], "failure");
    assert_eq!(project.effects("out/notes"), 0);
}

#[test]
fn a_child_does_not_inherit_its_parents_permits() {
    let child = r#"
nika: child
inputs: { name: { type: string, required: true } }
permits: { tools: ["nika:write"], fs: { write: ["out/child/**"] } }
tasks:
  save: { invoke: { tool: "nika:write", args: { path: "out/${{ inputs.name }}", content: x } } }
"#;
    let project = Project::new()
        .with_flow(PARENT)
        .with_file("lib/child.nika", child);
    assert_eq!(project.run_flow(1).verdict["error"]["code"], "NIKA-SEC-004");
    assert!(!project.path("out/a").exists());
}
