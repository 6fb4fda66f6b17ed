//! Line, function and data breakpoints, with their conditions, hit counts and log messages.

use holdpoint_test_support::{list, text};
use serde_json::{Value, json};

use crate::editor::{Editor, assert_has};
use crate::workflows::{FAN, FILE, SHIP, SLOW, chain, family, line_of, project};

/// The summary of every stop from the start of the run to its end.
fn stops(editor: &mut Editor<'_>) -> Vec<String> {
    editor.call("configurationDone", Value::Null);
    editor.remaining_stops()
}

fn stops_in_fan_out(breakpoint: Value) -> Vec<String> {
    let project = project(FAN);
    let mut editor = Editor::open(&project, json!({}));
    editor.break_on(&[("each:", breakpoint)]);
    stops(&mut editor)
}

#[test]
fn any_line_of_a_task_binds_to_its_key() {
    for ending in ["\n", "\r\n"] {
        let project = project(&SHIP.replace('\n', ending));
        let mut editor = Editor::open(&project, json!({}));
        let lines = ["Notes for", "  approve:", "stdin:", "model:", "outputs:"];
        let set = editor.break_on(&lines.map(|line| (line, json!({}))));
        let bound: Vec<_> = set
            .iter()
            .map(|b| (b["verified"] == true, b["line"].clone()))
            .collect();
        let keys = ["  draft:", "  approve:", "  publish:", "model:", "outputs:"];
        let expected = keys.map(|key| (key.starts_with(' '), json!(line_of(SHIP, key))));
        assert_eq!(bound, expected);
        assert_has(text(&set[3]["message"]), "not in a task");

        editor.call("configurationDone", Value::Null);
        let stop = editor.next_stop();
        assert_eq!(stop.summary(), "breakpoint at draft");
        assert_eq!(stop.body["hitBreakpointIds"], json!([set[0]["id"]]));
        assert_eq!(editor.shown(&["Tasks"])["draft"], "pending");
    }
}

#[test]
fn the_places_for_a_breakpoint_are_the_keys_of_tasks() {
    let project = project(SHIP);
    let range = json!({"source": {"path": project.path(FILE)}, "line": 1, "endLine": line_of(SHIP, "tool: ")});
    let found = Editor::open(&project, json!({})).call("breakpointLocations", range);
    let expected = ["draft:", "approve:"].map(|key| json!({"line": line_of(SHIP, key)}));
    assert_eq!(found["breakpoints"], json!(expected));
}

#[test]
fn a_plain_breakpoint_stops_once_before_a_fan_out() {
    assert_eq!(stops_in_fan_out(json!({})), ["each"]);
}

#[test]
fn conditions_and_hit_counts_are_judged_per_iteration() {
    assert_eq!(
        stops_in_fan_out(json!({"condition": "item == 'cedar'"})),
        ["each[2]"]
    );
    assert_eq!(stops_in_fan_out(json!({"hitCondition": "2"})), ["each[1]"]);
    let both = json!({"condition": "index > 0", "hitCondition": ">= 2"});
    assert_eq!(stops_in_fan_out(both), ["each[2]", "each[3]"]);
}

#[test]
fn a_logpoint_speaks_for_each_iteration_and_never_stops() {
    let project = project(FAN);
    let mut editor = Editor::open(&project, json!({}));
    editor.break_on(&[(
        "each:",
        json!({"logMessage": "{index}: {item} of {size(with.trees)}", "condition": "index < 2"}),
    )]);
    assert!(stops(&mut editor).is_empty());
    assert_has(&editor.output(), "0: ash of 4\n1: birch of 4\n");
    assert_eq!(
        editor.await_output("1: birch")["line"],
        line_of(FAN, "each:")
    );
    assert!(!editor.output().contains("2: cedar"));
}

#[test]
fn an_invalid_option_gives_an_unverified_breakpoint_with_the_reason() {
    let project = project(FAN);
    let mut editor = Editor::open(&project, json!({}));
    let invalid = [
        (json!({"condition": "item =="}), "expect"),
        (json!({"condition": "itme == 1"}), "`itme`"),
        (json!({"hitCondition": "often"}), "not a hit count"),
        (json!({"logMessage": "{item"}), "never closed"),
    ];
    let set = editor.break_on(&invalid.clone().map(|(options, _)| ("each:", options)));
    for (breakpoint, (_, reason)) in set.iter().zip(invalid) {
        assert_eq!(breakpoint["verified"], false);
        assert_has(text(&breakpoint["message"]), reason);
    }
    assert!(stops(&mut editor).is_empty());
}

#[test]
fn a_condition_that_cannot_be_evaluated_stops_and_says_why() {
    let project = project(FAN);
    let mut editor = Editor::open(&project, json!({}));
    editor.break_on(&[("pick:", json!({"condition": "with.nothing == 1"}))]);
    assert_eq!(stops(&mut editor), ["pick"]);
    assert_has(&editor.output(), "the condition of breakpoint 1 failed");
}

#[test]
fn a_function_breakpoint_names_a_task_an_iteration_or_a_tool() {
    let project = project(FAN);
    let mut editor = Editor::open(&project, json!({}));
    let names =
        ["nika:*", "each[2]", "join", "nobody", "mcp:github/*"].map(|name| json!({"name": name}));
    let set =
        list(&editor.call("setFunctionBreakpoints", json!({"breakpoints": names}))["breakpoints"])
            .to_vec();
    let verified: Vec<_> = set
        .iter()
        .map(|breakpoint| breakpoint["verified"] == true)
        .collect();
    assert_eq!(verified, [true, true, true, false, true]);
    assert_eq!(stops(&mut editor), ["pick", "each[2]", "join"]);
}

#[test]
fn a_data_breakpoint_stops_when_its_task_settles_even_if_it_is_the_last() {
    let project = project(&chain(3));
    let mut editor = Editor::at_entry(&project);
    let [tasks, arguments] =
        ["Tasks", "Arguments"].map(|scope| editor.find(&[scope])["variablesReference"].take());
    let mut info = |arguments| editor.call("dataBreakpointInfo", arguments)["dataId"].take();
    assert_eq!(
        info(json!({"variablesReference": arguments, "name": "prompt"})),
        Value::Null
    );
    let ids = [
        info(json!({"variablesReference": tasks, "name": "t0"})),
        info(json!({"name": "tasks.t2.output"})),
    ];
    editor.call(
        "setDataBreakpoints",
        json!({"breakpoints": ids.map(|id| json!({"dataId": id}))}),
    );
    assert_eq!(editor.go("continue"), "data breakpoint at t0");
    assert_eq!(editor.shown(&["Tasks"])["t1"], "pending");
    assert_eq!(editor.go("continue"), "data breakpoint at t2");
    assert_has(&editor.console("tasks.t2.output"), "Step 2");
    assert_eq!(editor.finish(), 0);
}

#[test]
fn breakpoints_work_in_a_child_and_not_in_a_stranger() {
    let project = family().with_file("other.nika", chain(1));
    let mut editor = Editor::open(&project, json!({}));
    editor.break_in(
        "child.nika",
        &[("Sum up", json!({"condition": "inputs.topic == 'owls'"}))],
    );
    assert_eq!(
        editor.break_in("other.nika", &[("t0:", json!({}))])[0]["verified"],
        false
    );
    assert_eq!(stops(&mut editor), ["sum"]);
}

#[test]
fn breakpoints_can_be_set_and_cleared_while_running() {
    for (kept, expected) in [(true, &["then"][..]), (false, &[])] {
        let project = project(SLOW);
        let mut editor = Editor::launch(&project, json!({}));
        editor.await_output("waiting");
        editor.break_on(&[("then:", json!({}))]);
        if !kept {
            editor.break_on(&[]);
        }
        project.write("out/go", "");
        assert_eq!(editor.remaining_stops(), expected);
    }
}

#[test]
fn a_breakpoint_follows_its_task_when_the_file_is_edited_during_a_run() {
    let project = project(&chain(3));
    let mut editor = Editor::at_entry(&project);
    project.edit(FILE, "tasks:\n", "# One\n# Two\n# Three\ntasks:\n");
    editor.break_on(&[("t1:", json!({}))]);
    assert_eq!(editor.go("continue"), "breakpoint at t1");
}

#[test]
fn breakpoints_may_be_given_as_bare_lines() {
    let project = project(SHIP);
    let mut editor = Editor::open(&project, json!({}));
    let lines = [line_of(SHIP, "draft:")];
    editor.call(
        "setBreakpoints",
        json!({"source": {"path": FILE}, "lines": lines}),
    );
    assert_eq!(editor.go("configurationDone"), "breakpoint at draft");
}
