//! Every way for a session to end, and what each leaves behind.

use std::io::{Read, Write};
use std::process::Stdio;

use holdpoint_test_support::{Project, Signal, framed, wait_until};
use rustix::process::{Pid, kill_process};
use serde_json::{Value, json};

use crate::editor::{Editor, assert_has};
use crate::workflows::{EFFECTS, SHIP, SLOW, chain, frames, project};

const AT_GATE: &str = "approval at approve";

/// Leaves a session at its gate, and shows that the same ticket then releases one effect.
fn resumes_after(leave: impl FnOnce(Editor<'_>)) {
    let project = project(SHIP);
    let mut editor = Editor::stopped(&project, json!({}), AT_GATE);
    let ticket = editor.gates()[0]["ticket"].clone();
    leave(editor);
    assert_eq!(
        project.holdpoint(&["gates", "--json"]).json()[0]["digest"],
        ticket
    );

    let mut editor = Editor::stopped(&project, json!({"resume": "latest"}), AT_GATE);
    assert_eq!(editor.gates()[0]["ticket"], ticket);
    assert_eq!(editor.shown(&["Tasks", "draft"])["reused"], "true");
    editor.console("approve");
    assert_eq!(editor.finish(), 0);
    assert_eq!(project.effects(EFFECTS), 1);
}

fn running(project: &Project) -> Editor<'_> {
    let mut editor = Editor::launch(project, json!({}));
    editor.await_output("waiting");
    editor
}

#[test]
fn disconnecting_at_a_gate_parks_the_run() {
    for arguments in [Value::Null, json!({"terminateDebuggee": true})] {
        resumes_after(|mut editor| {
            editor.call("disconnect", arguments);
            assert_eq!(editor.exit_status(), 4);
            assert_has(
                &editor.output(),
                "holdpoint debug flow.nika --resume .nika/traces/",
            );
            editor.process.wait().assert_status(0);
        });
    }
}

#[test]
fn the_end_of_input_or_a_signal_at_a_gate_parks_the_run() {
    resumes_after(|editor| drop(editor.process.finish().assert_status(0).clone()));
    resumes_after(|mut editor| {
        editor.process.signal(Signal::TERM);
        assert_eq!(editor.exit_status(), 4);
    });
}

#[test]
fn an_adapter_killed_at_a_gate_leaves_a_run_that_resumes() {
    resumes_after(|editor| drop(editor.process.kill()));
}

#[test]
fn an_answer_outlives_the_adapter_that_took_it() {
    let project = project(SHIP);
    let mut editor = Editor::stopped(&project, json!({}), AT_GATE);
    editor.console("approve");
    editor.process.kill();
    let journal = project.journals().remove(0);
    for _ in 0..2 {
        assert_eq!(
            Editor::launch(&project, json!({"resume": journal})).exit_status(),
            0
        );
        assert_eq!(project.effects(EFFECTS), 1);
    }
}

#[test]
fn a_run_left_between_two_steps_resumes_there() {
    let project = project(&chain(3));
    let mut editor = Editor::at_entry(&project);
    editor.go("next");
    editor.call("disconnect", json!({}));
    Editor::stopped(
        &project,
        json!({"resume": "latest", "stopOnEntry": true}),
        "entry at t1",
    );
}

#[test]
fn terminate_cancels_the_run_and_retires_its_ticket() {
    let project = project(SHIP);
    let mut editor = Editor::stopped(&project, json!({}), AT_GATE);
    editor.call("terminate", Value::Null);
    assert_eq!(editor.exit_status(), 130);
    assert_eq!(project.holdpoint(&["gates", "--json"]).json(), json!([]));
}

#[test]
fn ending_a_run_ends_its_command() {
    for (command, arguments) in [
        ("terminate", json!({})),
        ("disconnect", json!({"terminateDebuggee": true})),
    ] {
        let project = project(SLOW);
        let mut editor = running(&project);
        editor.call(command, arguments);
        assert_eq!(editor.exit_status(), 130);
        project.await_processes_gone("out/pid");
        assert_eq!(frames(&project, "workflow_cancelled").len(), 1);
    }
}

#[test]
fn the_end_of_input_leaves_no_child_and_an_outcome_that_is_unknown() {
    let project = project(SLOW);
    running(&project).process.finish().assert_status(0);
    project.await_processes_gone("out/pid");
    let refusal = Editor::initialize(&project).refusal("launch", json!({"resume": "latest"}));
    assert_has(&refusal, "recovery_required");
}

#[test]
fn a_killed_adapter_leaves_no_child() {
    let project = project(SLOW);
    running(&project).process.kill();
    project.await_processes_gone("out/pid");
}

#[test]
fn terminate_lets_a_cleanup_run_past_any_breakpoint() {
    let cleanup = "  tidy:\n    after: { wait: unwind }\n    exec:\n      shell: echo tidied >> out/effects\n";
    let project = project(&[SLOW, cleanup].concat());
    let mut editor = running(&project);
    editor.break_on(&[("tidy:", json!({}))]);
    editor.call("terminate", Value::Null);
    assert_eq!(editor.exit_status(), 130);
    assert_eq!(project.effects(EFFECTS), 1);
}

#[test]
fn a_signal_is_heard_while_the_editor_does_not_read() {
    let project = project(SHIP);
    let mut command = project.command(&["dap"]);
    let mut adapter = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    // The refusal repeats the name, so it is far more than a pipe holds.
    let request = json!({"seq": 1, "command": "x".repeat(1 << 20)}).to_string();
    let input = adapter.stdin.as_mut().unwrap();
    input.write_all(framed(&request).as_bytes()).unwrap();
    adapter
        .stdout
        .as_mut()
        .unwrap()
        .read_exact(&mut [0])
        .unwrap();

    kill_process(Pid::from_child(&adapter), Signal::TERM).unwrap();
    wait_until("the adapter has ended", || {
        adapter.try_wait().unwrap().is_some()
    });
    assert!(adapter.wait().unwrap().success());
}
