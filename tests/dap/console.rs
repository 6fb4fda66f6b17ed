//! An editor that can only type into the console, as Helix can.

use serde_json::json;

use crate::editor::{Editor, assert_has};
use crate::workflows::{BROKEN, FAN, FILE, family, line_of, project, two_gates};

/// Types a command that moves the cursor, and returns the summary of the stop.
fn go(editor: &mut Editor<'_>, command: &str) -> String {
    editor.call("evaluate", json!({"expression": command}));
    editor.next_stop().summary()
}

#[test]
fn breakpoints_steps_and_variables() {
    let project = project(FAN);
    let mut editor = Editor::at_entry(&project);
    let line = line_of(FAN, "Describe");
    assert_eq!(
        editor.console(&format!("break {line} hits 2 if index > 0")),
        "breakpoint 1 before each hits 2 if index > 0"
    );
    editor.console("log join joining {size(with.all)}");
    editor.console("break join");
    assert_eq!(go(&mut editor, "continue"), "breakpoint at each[2]");
    assert_has(
        &editor.console("scopes"),
        "Item\n  item = \"cedar\"\n  index = 2",
    );
    assert_has(&editor.console("list"), "prompt: \"Describe ${{ item }}\"");
    assert_eq!(editor.console("print with.trees").lines().count(), 6);
    assert_eq!(go(&mut editor, "back"), "step at each[1]");
    assert_eq!(go(&mut editor, "reverse"), "entry at pick");
    assert_eq!(go(&mut editor, "next"), "step at each");
    assert_eq!(go(&mut editor, "step"), "step at each[0]");
    editor.console("delete 1");
    assert_has(&editor.console_refusal("delete 1"), "no breakpoint 1");
    assert_eq!(editor.console("breakpoints").lines().count(), 3);
    assert_eq!(go(&mut editor, "c"), "function breakpoint at join");
    assert_has(&editor.output(), "joining 4");
    editor.console("out");
    assert_eq!(editor.exit_status(), 0);
}

#[test]
fn frames_and_breakpoints_in_a_child() {
    let project = family();
    let mut editor = Editor::at_entry(&project);
    editor.console("break child.nika:8");
    assert_eq!(go(&mut editor, "continue"), "breakpoint at read");
    assert_eq!(
        editor.console("stack"),
        "0 read at child.nika:7\n1 call at flow.nika:5\n2 run parent at flow.nika:1"
    );
    editor.console("frame 1");
    assert_eq!(editor.console("arguments"), r#"{"topic": "owls"}"#);
    assert_has(&editor.console_refusal("frame 9"), "unknown");
}

#[test]
fn filters_fixes_and_restarts() {
    let project = project(BROKEN);
    let mut editor = Editor::at_entry(&project);
    editor.console("uncatch fail");
    assert_eq!(editor.console("catch error"), "catching error");
    assert_has(
        &editor.console_refusal("catch fire"),
        "fail, error, denied, skip, effect",
    );
    assert_eq!(go(&mut editor, "continue"), "exception at build");
    project.edit(FILE, "exit 3", "exit 0");
    assert_eq!(go(&mut editor, "retry"), "restart at build");
    assert_eq!(go(&mut editor, "restart"), "entry at plan");
    editor.console("terminate");
    assert_eq!(editor.exit_status(), 130);
}

#[test]
fn a_gate_other_than_the_one_shown() {
    let project = project(&two_gates(false));
    let mut editor = Editor::stopped(&project, json!({}), "approval at ask_left");
    assert_has(&editor.console("gates"), "ask_right: Go right?");
    assert_has(&editor.console("threads"), "2 ask_right");
    assert_eq!(go(&mut editor, "gate ask_right"), "approval at ask_right");
    editor.console("approve");
    assert_has(&editor.console_refusal("deny"), "gate ask_left");
    assert_eq!(go(&mut editor, "gate ask_left"), "approval at ask_left");
    editor.console("deny not today");
    assert_eq!(editor.finish(), 0);
    assert_eq!(
        (project.effects("out/left"), project.effects("out/right")),
        (0, 1)
    );
}

#[test]
fn help_lists_the_commands_and_a_misused_one_gives_its_usage() {
    let project = project(FAN);
    let mut editor = Editor::at_entry(&project);
    assert_has(&editor.console("help"), "save EXPR PATH");
    assert_eq!(editor.console_refusal("set"), "usage: set PATH VALUE");
    assert_eq!(editor.console_refusal("apply now"), "usage: apply");
}

#[test]
fn the_editor_is_told_of_its_breakpoints_that_the_console_deletes() {
    let project = project(FAN);
    let mut editor = Editor::at_entry(&project);
    let set = editor.break_on(&[("Join", json!({}))]);
    editor.console("break each");
    editor.console("delete");
    assert_eq!(editor.finish(), 0);
    let removed = json!({"id": set[0]["id"], "verified": false});
    let event = json!({"reason": "removed", "breakpoint": removed});
    assert_eq!(editor.events("breakpoint"), [&event]);
}

#[test]
fn a_hit_count_may_hold_a_space() {
    let project = project(FAN);
    let mut editor = Editor::at_entry(&project);
    editor.console("break each hits >= 2 if index > 0");
    editor.send("continue");
    assert_eq!(editor.remaining_stops(), ["each[2]", "each[3]"]);
}

#[test]
fn a_hit_count_cannot_be_empty() {
    let project = project(FAN);
    let mut editor = Editor::at_entry(&project);
    for line in ["break each hits", "break each hits if true"] {
        assert_has(&editor.console_refusal(line), "needs a count");
    }
}
