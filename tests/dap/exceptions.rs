//! The exception filters, `exceptionInfo` and `why`.

use holdpoint_test_support::{Project, text};
use serde_json::{Value, json};

use crate::editor::{Editor, assert_has};
use crate::stepping::FLAKY;
use crate::workflows::{BROKEN, EFFECTS, SHIP, frames, project};

fn catching<'a>(project: &'a Project, filters: &[&str]) -> Editor<'a> {
    let mut editor = Editor::open(project, json!({}));
    editor.call("setExceptionBreakpoints", json!({"filters": filters}));
    editor.call("configurationDone", Value::Null);
    editor
}

#[test]
fn a_failure_stops_by_default_before_its_dependants_are_cancelled() {
    let project = project(BROKEN);
    let mut editor = Editor::stopped(&project, json!({}), "exception at build");
    let info = editor.call("exceptionInfo", json!({"threadId": 1}));
    assert_eq!(
        (text(&info["exceptionId"]), text(&info["breakMode"])),
        ("NIKA-EXEC-001", "unhandled")
    );
    assert_eq!(editor.shown(&["Tasks"])["report"], "pending");
    assert_has(&editor.shown(&["Arguments"])["shell"], "exit 3");
    assert_eq!(editor.await_output("no compiler")["category"], "stderr");
    assert!(frames(&project, "task_cancelled").is_empty());
    assert_eq!(editor.finish(), 1);
    assert_eq!(frames(&project, "task_cancelled").len(), 1);
}

#[test]
fn with_no_filter_a_failure_ends_the_run() {
    assert_eq!(catching(&project(BROKEN), &[]).exit_status(), 1);
}

#[test]
fn only_the_error_filter_stops_at_what_is_retried() {
    assert_eq!(catching(&project(FLAKY), &["fail"]).exit_status(), 0);
    let project = project(FLAKY);
    let mut editor = catching(&project, &["error"]);
    assert_eq!(editor.next_stop().summary(), "exception at fetch");
    assert_eq!(editor.go("continue"), "exception at fetch · attempt 2");
    assert_eq!(editor.finish(), 0);
}

#[test]
fn the_denied_filter_stops_at_a_permit() {
    let project = project(
        r#"nika: nosy
permits:
  tools: ["nika:read", "nika:jq"]
  fs: { read: ["public/**"] }
tasks:
  choose:
    invoke:
      tool: nika:jq
      args: { input: null, expression: '"private/notes"' }
  peek:
    with: { path: "${{ tasks.choose.output }}" }
    invoke:
      tool: nika:read
      args: { path: "${{ with.path }}" }
"#,
    );
    let mut editor = catching(&project, &["denied"]);
    assert_eq!(editor.next_stop().summary(), "exception at peek");
    assert_has(
        text(&editor.call("exceptionInfo", json!({"threadId": 1}))["exceptionId"]),
        "NIKA-SEC",
    );
    assert_has(&editor.console("why"), "private/notes");
    assert_eq!(
        catching(&self::project(BROKEN), &["denied"]).exit_status(),
        1
    );
}

#[test]
fn the_effect_and_skip_filters_stop_before_the_fact() {
    for (answer, filter, effects) in [("approve", "effect", 1), ("deny", "skip", 0)] {
        let project = project(SHIP);
        let mut editor = catching(&project, &["effect", "skip"]);
        assert_eq!(editor.next_stop().reason, "approval");
        editor.console(answer);
        assert_eq!(editor.go("continue"), "exception at publish");
        assert_eq!(
            editor.call("exceptionInfo", json!({"threadId": 1}))["exceptionId"],
            filter
        );
        assert_eq!(project.effects(EFFECTS), 0);
        assert_eq!(editor.finish(), 0);
        assert_eq!(project.effects(EFFECTS), effects);
    }
}

#[test]
fn why_follows_a_cancellation_back_to_the_error() {
    let project = project(BROKEN);
    let mut editor = Editor::stopped(&project, json!({}), "exception at build");
    assert_has(
        &editor.console("why report"),
        "it waits for build\nbuild: failing",
    );
    editor.console("watch report");
    assert_eq!(editor.go("continue"), "data breakpoint at report");
    let why = editor.console("why report");
    for part in ["report: cancelled", "build: failure", "NIKA-EXEC-001"] {
        assert_has(&why, part);
    }
    assert_has(
        &editor.console_refusal("why nobody"),
        "there is no task `nobody`",
    );
}

#[test]
fn why_gives_the_condition_and_the_values_of_a_skip() {
    let project = project(SHIP);
    let mut editor = Editor::stopped(&project, json!({}), "approval at approve");
    editor.console("deny");
    editor.console("watch publish");
    editor.go("continue");
    let why = editor.console("why publish");
    for part in ["skipped", "with.ok == true", "false"] {
        assert_has(&why, part);
    }
}
