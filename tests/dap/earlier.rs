//! Stepping back out of a resumed run's journal, into those that it resumed.

use holdpoint_test_support::text;
use serde_json::json;

use crate::editor::{Editor, assert_has};
use crate::workflows::{BROKEN, EFFECTS, FILE, SHIP, project};

#[test]
fn the_failure_before_a_fix_is_seen_with_the_text_that_ran() {
    let project = project(BROKEN);
    let mut editor = Editor::stopped(&project, json!({}), "exception at build");
    project.edit(FILE, "echo no compiler >&2; exit 3", "echo built");
    editor.console("retry");
    assert_eq!(editor.next_stop().summary(), "restart at build");
    assert_eq!(editor.go("stepBack"), "step at plan");

    editor.send("stepBack");
    let stop = editor.next_stop();
    assert_eq!(
        stop.body["description"],
        "before build, in an earlier journal"
    );
    assert_has(&editor.console("shell"), "no compiler");
    let reference = &stop.frames[0]["source"]["sourceReference"];
    let source = editor.call("source", json!({"sourceReference": reference}));
    assert_eq!(text(&source["content"]), BROKEN);
    assert_has(&editor.console_refusal("set shell true"), "the past");

    assert_eq!(editor.go("stepBack"), "step at plan");
    assert_eq!(editor.go("stepBack"), "step at plan");
    assert_has(&editor.output(), "nothing comes before");
    assert_eq!(editor.go("continue"), "exception at build");
    assert_eq!(editor.go("next"), "step at plan");
    assert_eq!(editor.go("next"), "restart at build");
    assert_has(&editor.console("shell"), "echo built");
    assert_eq!(editor.finish(), 0);
}

#[test]
fn a_reverse_continue_goes_back_one_journal_at_a_time_and_answers_nothing() {
    let project = project(SHIP);
    project.run(&[FILE]).assert_status(4);
    project.resume("latest", &[]).assert_status(4);
    let mut editor = Editor::stopped(&project, json!({"resume": "latest"}), "approval at approve");
    for journal in project.journals().iter().rev() {
        assert_eq!(editor.go("reverseContinue"), "entry at draft");
        assert_eq!(editor.console("run.journal"), json!(journal).to_string());
    }
    assert_eq!(editor.go("next"), "step at approve");
    assert_has(&editor.console_refusal("approve"), "no_gate_waiting");
    assert_eq!(editor.gates().len(), 1);
    assert_eq!(editor.go("continue"), "approval at approve");
    editor.console("approve");
    assert_eq!(editor.finish(), 0);
    assert_eq!(project.effects(EFFECTS), 1);
}

#[test]
fn an_earlier_journal_that_is_gone_leaves_the_cursor_where_it_is() {
    let project = project(SHIP);
    project.run(&[FILE]).assert_status(4);
    project
        .resume("latest", &["--answer", "approve=yes"])
        .assert_status(0);
    let mut editor = Editor::stopped(&project, json!({"replay": "latest"}), "entry at draft");
    assert_eq!(editor.go("stepBack"), "step at approve");
    assert_eq!(editor.go("next"), "step at draft");

    std::fs::remove_file(&project.journals()[0]).unwrap();
    assert_eq!(editor.go("stepBack"), "step at draft");
    assert_has(&editor.output(), "the earlier journal cannot be shown");
    assert_eq!(editor.finish(), 0);
}
