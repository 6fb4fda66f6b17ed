//! A command acts on the frame and the thread that are on screen.

use holdpoint_test_support::Project;
use serde_json::{Value, json};

use crate::editor::{Editor, assert_has};
use crate::workflows::{EFFECTS, family, project};

const PAYROLL: &str = r#"nika: payroll
permits: { exec: true, fs: { write: ["out/**"] } }
tasks:
  each:
    for_each: { items: [alice, bob] }
    invoke: { workflow: ./pay.nika, args: { who: "${{ item }}" } }
"#;

const PAY: &str = r#"nika: pay
inputs: { who: { type: string, required: true } }
permits: { exec: true, fs: { write: ["out/**"] } }
tasks:
  ask: { invoke: { tool: "nika:prompt", args: { message: "Pay ${{ inputs.who }}?" } } }
  pay:
    with: { go: "${{ tasks.ask.output }}" }
    when: ${{ with.go == true }}
    exec: { shell: 'echo $WHO >> out/effects', env: { WHO: "${{ inputs.who }}" } }
"#;

/// With the cursor at alice's gate and bob's on thread 2, lets `approve` approve one of them.
/// The other is denied. Returns who was paid.
fn paid(approve: impl FnOnce(&mut Editor<'_>)) -> String {
    let project: Project = project(PAYROLL).with_file("pay.nika", PAY);
    let mut editor = Editor::stopped(&project, json!({}), "approval at ask");
    assert_has(&editor.console("threads"), "2 each[1]");
    approve(&mut editor);
    assert_eq!(editor.go("continue"), "approval at ask");
    editor.console("deny");
    assert_eq!(editor.finish(), 0);
    project.read(EFFECTS)
}

fn in_frame(frame: &Value, line: &str) -> Value {
    json!({"expression": line, "context": "repl", "frameId": frame["id"]})
}

#[test]
fn a_callers_frame_answers_the_gate_of_its_own_thread() {
    let typed = |lines: &[&str]| {
        paid(|editor| {
            for line in lines {
                editor.console(line);
            }
        })
    };
    assert_eq!(typed(&["frame 1", "approve"]), "alice\n");
    assert_eq!(typed(&["thread 2", "frame 1", "approve"]), "bob\n");
    let clicked = paid(|editor| {
        let approve = in_frame(&editor.stack(&json!(2))[1], "approve");
        editor.call("evaluate", approve.clone());
        assert_has(&editor.refusal("evaluate", approve), "no_gate_waiting");
    });
    assert_eq!(clicked, "bob\n");
}

#[test]
fn the_frame_command_stays_in_the_thread_that_the_editor_shows() {
    let paid = paid(|editor| {
        let frame = editor.stack(&json!(2)).remove(0);
        editor.call("evaluate", in_frame(&frame, "frame 1"));
        editor.call("evaluate", in_frame(&frame, "approve"));
    });
    assert_eq!(paid, "bob\n");
}

#[test]
fn a_click_on_a_frame_overrules_an_earlier_thread_command() {
    let paid = paid(|editor| {
        let frames = editor.stack(&json!(1));
        editor.call("evaluate", in_frame(&frames[0], "thread 2"));
        editor.call("evaluate", in_frame(&frames[1], "approve"));
    });
    assert_eq!(paid, "alice\n");
}

#[test]
fn no_gate_is_answered_while_the_editor_and_the_console_show_different_threads() {
    for (choice, who) in [
        ("gate each[0]/ask", "alice\n"),
        ("gate each[1]/ask", "bob\n"),
    ] {
        let paid = paid(|editor| {
            let frame = editor.stack(&json!(1)).remove(0);
            editor.call("evaluate", in_frame(&frame, "thread 2"));
            for line in ["approve", "deny", "answer true"] {
                let refusal = editor.refusal("evaluate", in_frame(&frame, line));
                assert_has(&refusal, "`each[0]/ask` and the console `each[1]/ask`");
            }
            editor.call("evaluate", in_frame(&frame, choice));
            editor.event("stopped");
            let frame = editor.stack(&json!(1)).remove(0);
            editor.call("evaluate", in_frame(&frame, "approve"));
        });
        assert_eq!(paid, who);
    }
}

#[test]
fn skip_does_not_reach_past_the_frame_that_is_shown() {
    let project = family();
    let mut editor = Editor::at_entry(&project);
    assert_eq!(editor.go("stepIn"), "step at read");
    editor.console("frame 1");
    assert_has(&editor.console_refusal("skip notes"), "about to run");
    editor.console("frame 0");
    assert_has(&editor.console("skip notes"), "read is skipped");
}
