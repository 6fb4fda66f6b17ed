//! Finishing a run whose side effect has an unknown outcome.

use holdpoint_test_support::Project;
use serde_json::json;

use crate::editor::{Editor, assert_has};
use crate::workflows::{FILE, SLOW, frames, project};

/// A project whose run was killed during `wait`.
fn interrupted() -> Project {
    let project = project(SLOW);
    let mut editor = Editor::launch(&project, json!({}));
    editor.await_output("waiting");
    editor.process.kill();
    project.await_processes_gone("out/pid");
    project
}

#[test]
fn a_launch_runs_the_effect_again_when_told_that_it_did_not_happen() {
    let project = interrupted();
    let refusal = Editor::initialize(&project).refusal("launch", json!({"resume": "latest"}));
    assert_has(&refusal, r#""from": ["STEP"]"#);
    project.write("out/go", "");
    for from in [json!("wait"), json!(["wait"])] {
        let arguments = json!({"resume": "latest", "from": from, "stopOnEntry": true});
        let mut editor = Editor::stopped(&project, arguments, "entry at wait");
        assert_eq!(editor.finish(), 0);
        assert_has(&editor.output(), "waiting");
    }
}

#[test]
fn a_launch_goes_on_with_the_output_that_it_is_told_to_assume() {
    let project = interrupted();
    let arguments = json!({"resume": "latest", "assume": {"wait": "sent"}, "stopOnEntry": true});
    let mut editor = Editor::stopped(&project, arguments, "entry at then");
    assert_eq!(editor.console("tasks.wait.output"), r#""sent""#);
    assert_eq!(editor.finish(), 0);
    assert_eq!(frames(&project, "task_started").len(), 1);
}

#[test]
fn the_terminal_takes_the_flags_of_a_resume() {
    let project = interrupted();
    project
        .holdpoint(&["debug", "--resume", "latest", "--assume", "wait=sent"])
        .assert_status(4)
        .assert_says("stopped (entry) before then");
}

#[test]
fn what_only_a_resume_can_use_is_refused_without_one() {
    let project = interrupted();
    let arguments = json!({"workflow": FILE, "from": "wait"});
    let refusal = Editor::initialize(&project).refusal("launch", arguments);
    assert_has(&refusal, "need a journal to `resume`");
    for flags in [["--from", "wait"], ["--model", "mock/echo"]] {
        let command = [["debug", "--replay", "latest"].as_slice(), &flags].concat();
        project.holdpoint(&command).assert_status(2);
    }
}
