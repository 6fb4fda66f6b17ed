//! A cleanup runs again if its task has made a call since, and only then.

use holdpoint_test_support::{Project, Signal};

use crate::{SEND, sending};

const TIDY: &str = r#"  tidy: { after: { work: unwind }, exec: { shell: "echo >> out/tidied" } }"#;

/// `work` fails until `out/open` exists.
const WORK: &str = r#"
tasks:
  work: { exec: { shell: "test -e out/open" } }
"#;

#[test]
fn a_guarded_cleanup_asks_again_when_its_task_has_run_again() {
    let gate = r#"
  approve: { invoke: { tool: "nika:prompt", args: { message: "Work?" } } }
  work: { with: { go: "${{ tasks.approve.output }}" }, when: "${{ with.go == true }}","#;
    let project = Project::new().with_flow(&(WORK.replace("\n  work: {", gate) + TIDY));
    let answer = |status| {
        let run = project.resume("latest", &["--answer", "approve=yes"]);
        run.assert_status(status);
    };
    project.run_flow(4);
    answer(1);
    project.write("out/open", "");
    let resumed = project.resume("latest", &[]);
    resumed
        .assert_status(4)
        .assert_says("`tidy` has already run");
    assert_eq!(project.effects("out/tidied"), 1);
    answer(0);
    assert_eq!(project.effects("out/tidied"), 2);
}

#[test]
fn a_cleanup_that_is_a_child_workflow_runs_its_tasks_again() {
    let tidy = "  tidy: { after: { work: unwind }, invoke: { workflow: ./child.nika } }";
    let child = r#"tasks: { sweep: { exec: { shell: "echo >> out/tidied" } } }"#;
    let project = Project::new()
        .with_flow(&format!("{WORK}{tidy}"))
        .with_named_flow("child.nika", child);
    project.run_flow(1);
    project.write("out/open", "");
    for _ in 0..2 {
        project.resume("latest", &[]).assert_status(0);
        assert_eq!(project.effects("out/tidied"), 2);
    }
}

#[test]
fn assuming_that_an_interrupted_task_happened_does_not_repeat_its_cleanup() {
    let project = Project::new().with_flow(&(SEND.to_owned() + &TIDY.replace("work", "send")));
    let process = sending(&project, 1);
    process.signal(Signal::INT);
    process.finish().assert_status(130);
    let shown = project.holdpoint(&["trace", "show"]);
    shown.assert_says("cancelled, outcome unknown");
    let resumed = project.resume("latest", &["--assume", "send=done"]);
    resumed.assert_status(0);
    assert_eq!(project.effects("out/tidied"), 1);
}

#[test]
fn running_an_unknown_cleanup_again_repeats_nothing_that_followed_it() {
    let child = r#"
tasks:
  work: { infer: { prompt: work } }
  tidy:
    after: { work: unwind }
    exec: { shell: "test -e out/open && echo $$ >> out/sent && until [ -e out/go ]; do sleep 0.01; done" }
"#;
    let parent = r#"
tasks:
  call: { invoke: { workflow: ./child.nika } }
  ship: { after: { call: success }, exec: { shell: "echo >> out/shipped" } }
"#;
    let project = Project::new()
        .with_flow(parent)
        .with_named_flow("child.nika", child);
    project.run_flow(0);
    project.write("out/open", "");
    let process = project.spawn(&["run", "--resume", "latest"]);
    project.await_effects("out/sent", 1);
    process.kill();
    project.await_processes_gone("out/sent");
    project.write("out/go", "");

    let resumed = project.resume("latest", &["--from", "call/tidy"]);
    resumed.assert_status(0);
    assert_eq!(
        (project.effects("out/sent"), project.effects("out/shipped")),
        (2, 1)
    );
}
