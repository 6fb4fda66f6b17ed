//! `--resume` and `--from` on runs that ended in good order.

use holdpoint_test_support::Project;

const FLOW: &str = r#"
inputs: { name: { type: string, default: world } }
tasks:
  draft: { infer: { prompt: "Hello ${{ inputs.name }}" } }
  aside: { exec: { shell: "echo >> out/aside" } }
  send:
    with: { text: "${{ tasks.draft.output }}" }
    exec: { shell: 'echo "$TEXT" >> out/sent', env: { TEXT: "${{ with.text }}" } }
  close: { after: { send: success }, exec: { shell: "echo >> out/closed" } }
outputs: { text: "${{ tasks.draft.output }}" }
"#;

fn effects(project: &Project) -> [usize; 3] {
    ["out/aside", "out/sent", "out/closed"].map(|file| project.effects(file))
}

#[test]
fn a_resume_takes_the_journals_inputs_and_reuses_everything() {
    let project = Project::new().with_flow(FLOW);
    let first = project.run(&["flow.nika", "--var", "name=Zoë"]);
    let before = project.read(first.trace());
    let second = project.resume(first.trace(), &[]);
    assert_eq!(second.assert_status(0).outputs(), first.outputs());
    assert_eq!(second.steps("task_cache_hit").len(), 4);
    assert_eq!(second.frames[0]["resumed_from"], first.trace());
    assert_eq!(project.read(first.trace()), before);

    std::fs::remove_file(first.trace()).unwrap();
    assert_eq!(
        project.resume(second.trace(), &[]).outputs(),
        first.outputs()
    );
    assert_eq!(effects(&project), [1, 1, 1]);
    project.assert_journals_verify();
}

#[test]
fn another_input_runs_only_what_reads_it() {
    let project = Project::new().with_flow(FLOW);
    project.run_flow(0);
    let resumed = project.resume("latest", &["--var", "name=moon"]);
    assert_eq!(resumed.outputs()["text"], "mock(echo) · Hello moon");
    assert_eq!(effects(&project)[..2], [1, 2]);
}

#[test]
fn comments_layout_and_line_endings_change_nothing() {
    let project = Project::new().with_flow(FLOW);
    project.run_flow(0);
    project.edit("flow.nika", "  aside: {", "  # A note.\n  aside:   {");
    project.edit("flow.nika", "\n", "\r\n");
    project.resume("latest", &[]).assert_status(0);
    assert_eq!(effects(&project), [1, 1, 1]);
}

#[test]
fn from_runs_a_task_again_and_all_that_is_downstream() {
    let project = Project::new().with_flow(FLOW);
    project.run_flow(0);
    let again = project.resume("latest", &["--from", "send"]);
    assert!(
        again
            .assert_status(0)
            .steps("task_cache_hit")
            .contains(&"draft")
    );
    assert_eq!(effects(&project), [1, 2, 2]);
    project.resume("latest", &[]).assert_status(0);
    assert_eq!(effects(&project), [1, 2, 2]);
}

#[test]
fn a_refused_resume_writes_nothing_and_loses_nothing() {
    let project = Project::new().with_flow(FLOW);
    project.run_flow(0);
    project
        .resume("latest", &["--from", "sned"])
        .assert_status(2)
        .assert_says("sned");
    assert_ne!(project.resume("latest", &["--assume", "send=1"]).status, 0);
    project.edit("flow.nika", "tasks.draft", "tasks.nowhere");
    project
        .resume("latest", &[])
        .assert_refused("invalid_workflow");
    assert_eq!(project.journals().len(), 1);
}

#[test]
fn a_failure_does_not_forget_what_an_earlier_journal_settled() {
    let project = Project::new().with_flow(FLOW);
    project.run_flow(0);
    let (good, bad) = ("inputs.name }}", "inputs.name == 1 }}");
    project.edit(
        "flow.nika",
        "type: string",
        "type: { union: [string, integer] }",
    );
    project.edit("flow.nika", good, bad);
    project.resume("latest", &[]).assert_status(1);
    project.edit("flow.nika", bad, good);
    project.resume("latest", &[]).assert_status(0);
    assert_eq!(effects(&project), [1, 1, 1]);
}

#[test]
fn what_is_not_a_journal_is_refused() {
    let project = Project::new().with_flow(FLOW).with_file("empty", "");
    for trace in ["latest", "missing.ndjson", "flow.nika", "empty", "out"] {
        let run = project.resume(trace, &["flow.nika"]);
        assert!(run.verdict["kind"] == "refused", "{}", run.output);
        assert!(matches!(run.status, 2 | 3), "{}", run.output);
    }
    assert_eq!(effects(&project), [0, 0, 0]);
}

#[test]
fn from_takes_only_a_step_that_the_run_has() {
    let project = Project::new().with_flow(
        r#"
tasks:
  once: { exec: { shell: "echo >> out/once" } }
  each: { for_each: { items: [1, 2] }, exec: { shell: "echo >> out/each" } }
  think: { agent: { prompt: Hello, tools: ["nika:done"] } }
"#,
    );
    project.run_flow(0);
    let absent = "each[2] each[x] each[01] each[0]#1 each.1 once[0] once#1 think#9 think#1.9";
    for step in absent.split(' ') {
        let refused = project.holdpoint(&["run", "--resume", "latest", "--from", step]);
        refused
            .assert_status(2)
            .assert_says(&format!("no step `{step}`"));
    }
    assert_eq!(project.journals().len(), 1);
    for step in ["each[1]", "think#1"] {
        project.resume("latest", &["--from", step]).assert_status(0);
    }
    assert_eq!(
        (project.effects("out/once"), project.effects("out/each")),
        (1, 3)
    );
}

#[test]
fn a_missing_input_is_named_with_the_flag_that_gives_it() {
    let project = Project::new().with_flow(
        r#"
inputs: { team: { type: string, required: true } }
tasks: { greet: { infer: { prompt: "${{ inputs.team }}" } } }
"#,
    );
    let refused = project.holdpoint(&["run", "flow.nika"]);
    refused.assert_status(2).assert_says("--var team=VALUE");
}
