//! Set variable, `skip` and pins: what they change, and what they may not.

use holdpoint_test_support::ModelServer;
use serde_json::json;

use crate::editor::{Editor, assert_has, named};
use crate::workflows::{BROKEN, EFFECTS, FAN, FILE, SHIP, chain, frames, project};

#[test]
fn an_argument_is_overridden_journaled_and_labelled() {
    let model = ModelServer::echo();
    let project = model
        .project()
        .with_file(FILE, chain(2).replace("mock/echo", "openai/test"));
    let mut editor = Editor::at_entry(&project);
    let scope = editor.find(&["Arguments"])["variablesReference"].take();
    let set = editor.call(
        "setVariable",
        json!({"variablesReference": scope, "name": "prompt", "value": "\"Other\""}),
    );
    assert_eq!(set["value"], r#""Other""#);
    editor.event("invalidated");
    editor.console("set system = Be brief");
    assert_has(
        &editor.console_refusal("set promt x"),
        "no argument `promt`",
    );
    assert_has(
        &editor.console_refusal("set max_tokens many"),
        "does not fit",
    );
    assert_has(&editor.console_refusal("set inputs.x 1"), "cannot be set");

    editor.go("next");
    assert_eq!(model.requests()[0]["messages"][0]["content"], "Be brief");
    assert_eq!(
        editor.shown(&["Tasks"])["t0"],
        r#"success (override) · "Other""#
    );
    assert_eq!(
        frames(&project, "override_applied")[0]["override"],
        "arguments"
    );
}

#[test]
fn a_part_of_an_output_is_overridden_for_the_tasks_that_follow() {
    let project = project(FAN);
    let mut editor = Editor::at_entry(&project);
    editor.go("next");
    let output = editor.find(&["Tasks", "pick", "output"]);
    let set =
        json!({"variablesReference": output["variablesReference"], "name": "[0]", "value": "oak"});
    editor.call("setVariable", set);
    assert_eq!(named(&editor.children(&output), "[0]")["value"], r#""oak""#);
    editor.call(
        "setExpression",
        json!({"expression": "tasks.pick.output[1]", "value": "with.trees[3]"}),
    );
    editor.go("stepIn");
    assert_eq!(editor.console("prompt"), r#""Describe oak""#);
    editor.go("next");
    assert_eq!(editor.console("prompt"), r#""Describe damson""#);
}

#[test]
fn skip_stands_in_for_a_step_or_for_its_failure() {
    let project = project(BROKEN);
    let mut editor = Editor::at_entry(&project);
    editor.console("skip {\"steps\": 2}");
    assert_has(&editor.console_refusal("skip 1"), "can be skipped");
    assert_eq!(editor.go("continue"), "exception at build");
    assert_eq!(editor.console("tasks.plan.output.steps"), "2");
    editor.console("skip by hand");
    assert_eq!(editor.finish(), 0);
    assert_has(&editor.output(), "Report by hand");
}

#[test]
fn a_pin_stands_in_for_a_task_and_never_reaches_another_run() {
    let project = project(BROKEN);
    let mut editor = Editor::launch(&project, json!({"pins": {"build": "pinned"}}));
    assert_eq!(editor.exit_status(), 0);
    assert_has(&editor.output(), "Report pinned");
    assert_eq!(frames(&project, "override_applied")[0]["override"], "pin");
    project.run(&["--resume", "latest"]).assert_status(1);
    project.run(&[FILE]).assert_status(1);
}

#[test]
fn a_pin_keeps_an_output_across_a_retry_until_it_is_taken_out() {
    let project = project(&chain(3));
    let mut editor = Editor::at_entry(&project);
    editor.go("next");
    editor.console("pin t0");
    editor.console("pin t1 given");
    editor.console("unpin t1");
    project.edit(FILE, "Step 0", "Changed");
    editor.console("break t2");
    editor.console("retry");
    editor.next_stop();
    editor.go("continue");
    assert_has(&editor.console("tasks.t0.output"), "Step 0");
    assert_has(&editor.console("tasks.t1.output"), "Step 1");
}

#[test]
fn nothing_stands_in_for_an_answer_or_admits_a_denied_task() {
    let project = project(SHIP);
    let pinned = json!({"workflow": FILE, "pins": {"approve": true}});
    assert_has(
        &Editor::initialize(&project).refusal("launch", pinned),
        "gate",
    );

    let mut editor = Editor::at_entry(&project);
    assert_eq!(editor.go("next"), "step at approve");
    for command in ["skip true", "pin approve true"] {
        assert_has(&editor.console_refusal(command), "override_refused");
    }
    editor.go("next");
    editor.console_refusal("skip true");
    editor.console("deny");
    assert_eq!(editor.go("next"), "step at publish");
    for command in [
        "set tasks.approve.output true",
        "set with.ok true",
        "set shell true",
        "skip 1",
    ] {
        editor.console_refusal(command);
    }
    assert_eq!(editor.finish(), 0);
    assert_eq!(project.effects(EFFECTS), 0);
}

#[test]
fn changing_an_approved_effect_asks_again() {
    for change in [
        "set shell echo other >> out/effects",
        "set tasks.draft.output Other",
    ] {
        let project = project(SHIP);
        let mut editor = Editor::stopped(&project, json!({}), "approval at approve");
        editor.console("approve");
        editor.go("next");
        editor.console(change);
        assert_eq!(editor.go("continue"), "approval at approve");
        assert_has(&editor.console("approval.releases").to_lowercase(), "other");
        assert_eq!(project.effects(EFFECTS), 0);
        editor.console("approve");
        assert_eq!(editor.finish(), 0);
        assert_eq!(project.effects(EFFECTS), 1);
    }
}

#[test]
fn a_resume_keeps_the_override_that_a_ticket_used() {
    let project = project(SHIP);
    let mut editor = Editor::at_entry(&project);
    editor.console("skip Written by hand");
    editor.go("continue");
    let ticket = editor.gates()[0]["ticket"].clone();
    editor.call("disconnect", json!({}));
    let mut editor = Editor::stopped(&project, json!({"resume": "latest"}), "approval at approve");
    assert_eq!(editor.gates()[0]["ticket"], ticket);
    assert_eq!(editor.console("with.notes"), r#""Written by hand""#);
}

#[test]
fn json_that_a_value_would_not_hold_exactly_is_refused() {
    let project = project(FAN);
    let mut editor = Editor::at_entry(&project);
    let wide = editor.console_refusal("pin each [123456789012345678901234567890]");
    assert_has(&wide, "must be quoted");
    assert_has(
        &editor.console_refusal(r#"skip {"k": 1, "k": 2}"#),
        "is repeated",
    );
}
