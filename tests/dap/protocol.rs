//! The wire: bad messages, stale handles, conventions, and the events that editors may ask for.

use holdpoint_test_support::{column, list, text};
use serde_json::{Value, json};

use crate::editor::{Editor, assert_has};
use crate::workflows::{FILE, SHIP, SLOW, chain, line_of, project};

/// Each is exercised by some test in this folder. A new one needs a test, and then a place here.
const CAPABILITIES: &str = "completionTriggerCharacters exceptionBreakpointFilters \
    supportTerminateDebuggee supportsBreakpointLocationsRequest supportsCancelRequest \
    supportsClipboardContext supportsCompletionsRequest supportsConditionalBreakpoints \
    supportsConfigurationDoneRequest supportsDataBreakpoints supportsEvaluateForHovers \
    supportsExceptionInfoRequest supportsFunctionBreakpoints supportsHitConditionalBreakpoints \
    supportsLoadedSourcesRequest supportsLogPoints supportsRestartFrame supportsRestartRequest \
    supportsSetExpression supportsSetVariable supportsStepBack supportsTerminateRequest";

#[test]
fn only_tested_capabilities_are_advertised() {
    let project = project(SHIP);
    let body = Editor::spawn(&project).call("initialize", json!({"adapterID": "holdpoint"}));
    let mut advertised: Vec<_> = body.as_object().unwrap().keys().cloned().collect();
    advertised.sort();
    assert_eq!(advertised.join(" "), CAPABILITIES);
    let filters = list(&body["exceptionBreakpointFilters"]);
    assert_eq!(
        column(filters, "/filter"),
        ["fail", "error", "denied", "skip", "effect"]
    );
    assert!(
        filters
            .iter()
            .all(|filter| filter["default"] == (filter["filter"] == "fail"))
    );
}

#[test]
fn a_bad_message_spoils_only_itself() {
    let project = project(SHIP);
    let mut editor = Editor::stopped(&project, json!({}), "approval at approve");
    editor.process.send("Content-Length: 8\r\n\r\nnot json");
    editor.write(&[json!([1, 2]), json!({"seq": 1, "type": "event"})]);
    editor.await_output("it is not a request");
    assert_has(
        &editor.refusal("teleport", Value::Null),
        "unknown request `teleport`",
    );
    assert_has(
        &editor.refusal("scopes", json!({})),
        "missing field `frameId`",
    );
    assert_has(
        &editor.refusal("holdpoint/answer", json!({"ticket": 7})),
        "expected a string",
    );
    assert_has(
        &editor.refusal("launch", json!({"workflow": FILE})),
        "already has a run",
    );
    assert_eq!(editor.gates().len(), 1);
}

#[test]
fn a_broken_header_ends_the_session_with_its_cause_and_parks_the_run() {
    for (header, cause) in [
        ("Content-Length: 99999999999\r\n\r\n", "over the limit"),
        ("Content-Length: many\r\n\r\n", "no valid Content-Length"),
    ] {
        let project = project(SHIP);
        let mut editor = Editor::stopped(&project, json!({}), "approval at approve");
        editor.process.send(header);
        assert_eq!(editor.exit_status(), 4);
        assert_has(&editor.process.wait().assert_status(3).stderr, cause);
    }
}

#[test]
fn requests_out_of_turn_are_refused() {
    let project = project(SLOW);
    let mut editor = Editor::initialize(&project);
    assert_has(
        &editor.refusal("next", json!({"threadId": 1})),
        "there is no run",
    );
    editor.call("launch", json!({"workflow": FILE}));
    editor.call("configurationDone", json!({}));
    editor.await_output("waiting");
    assert_eq!(
        editor.refusal("stackTrace", json!({"threadId": 1})),
        "notStopped"
    );
    assert_eq!(editor.refusal("next", json!({"threadId": 1})), "notStopped");
}

#[test]
fn a_handle_from_an_earlier_stop_is_an_error() {
    let project = project(&chain(3));
    let mut editor = Editor::at_entry(&project);
    let (frame, scope) = (editor.top_frame(), editor.find(&["Arguments"]));
    editor.go("next");
    assert_ne!(
        editor.find(&["Arguments"])["variablesReference"],
        scope["variablesReference"]
    );
    for (command, arguments) in [
        ("scopes", json!({"frameId": frame})),
        ("restartFrame", json!({"frameId": frame})),
        (
            "evaluate",
            json!({"frameId": frame, "expression": "prompt"}),
        ),
        (
            "variables",
            json!({"variablesReference": scope["variablesReference"]}),
        ),
        ("variables", json!({"variablesReference": i64::MIN})),
        ("stackTrace", json!({"threadId": 99})),
        ("source", json!({"sourceReference": 99})),
    ] {
        assert_has(
            &editor.refusal(command, arguments),
            "is unknown, or belongs to an earlier stop",
        );
    }
}

#[test]
fn a_request_that_is_cancelled_before_its_turn_is_not_served() {
    let project = project(SHIP);
    let mut editor = Editor::at_entry(&project);
    let slow = editor.message("evaluate", json!({"expression": "tasks"}));
    let cancel = editor.message("cancel", json!({"requestId": slow["seq"]}));
    editor.write(&[slow.clone(), cancel.clone()]);
    assert_eq!(editor.response_to(&slow)["message"], "cancelled");
    assert_eq!(editor.response_to(&cancel)["success"], true);
}

#[test]
fn a_request_that_waits_on_the_network_can_be_cancelled() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", silent.local_addr().unwrap());
    let project = project(SHIP);
    let mut editor = Editor::initialize(&project);
    let attach = editor.message("attach", json!({"url": url, "job": "1"}));
    editor.write(std::slice::from_ref(&attach));
    let _connection = silent.accept().unwrap();
    let cancel = editor.message("cancel", json!({"requestId": attach["seq"]}));
    editor.write(&[cancel]);
    assert_eq!(editor.response_to(&attach)["message"], "cancelled");
}

#[test]
fn lines_and_paths_follow_the_editors_conventions() {
    let project = project(SHIP);
    std::os::unix::fs::symlink(project.root(), project.path("é link")).unwrap();
    let uri = format!("file://{}/%C3%A9%20link/{FILE}", project.root().display());
    let mut editor = Editor::spawn(&project);
    let conventions = json!({"adapterID": "x", "linesStartAt1": false, "columnsStartAt1": false, "pathFormat": "uri"});
    editor.call("initialize", conventions);
    editor.call("launch", json!({"workflow": FILE}));
    let key = line_of(SHIP, "draft:") - 1;
    editor.call(
        "setBreakpoints",
        json!({"source": {"path": uri}, "breakpoints": [{"line": key}]}),
    );
    editor.call("configurationDone", Value::Null);
    let frame = editor.next_stop().frames.remove(0);
    assert_eq!((&frame["line"], &frame["column"]), (&json!(key), &json!(2)));
    assert_eq!(text(&frame["source"]["path"]), uri);
}

#[test]
fn progress_is_reported_and_output_is_tied_to_its_task() {
    let project = project(SLOW);
    let mut editor = Editor::launch(&project, json!({}));
    let output = editor.await_output("waiting");
    assert_eq!(
        (&output["category"], &output["line"]),
        (&json!("stdout"), &json!(line_of(SLOW, "wait:")))
    );
    let start = editor.event("progressStart");
    assert_eq!(start["title"], "Running slow");
    assert_eq!(editor.event("progressUpdate")["message"], "wait");
    project.write("out/go", "");
    assert_eq!(
        editor.event("progressEnd")["progressId"],
        start["progressId"]
    );
    assert_eq!(editor.exit_status(), 0);
    assert!(editor.events("holdpoint/tasks").is_empty());
}

#[test]
fn custom_events_follow_statuses_and_gates() {
    let project = project(SHIP);
    let mut editor = Editor::stopped(
        &project,
        json!({"customEvents": true}),
        "approval at approve",
    );
    let last = |editor: &Editor<'_>, name| editor.events(name).pop().unwrap().clone();
    let tasks = last(&editor, "holdpoint/tasks");
    assert_eq!(tasks["current"], "approve");
    assert_eq!(
        last(&editor, "holdpoint/gates")["gates"],
        json!(editor.gates())
    );

    editor.go("stepBack");
    let tasks = last(&editor, "holdpoint/tasks");
    assert_eq!(
        (&tasks["reset"], &tasks["tasks"]),
        (&json!(true), &json!({}))
    );
    editor.go("continue");
    assert_eq!(
        last(&editor, "holdpoint/tasks")["tasks"],
        json!({"approve": "waiting", "draft": "success"})
    );

    editor.console("approve");
    editor.finish();
    assert_eq!(last(&editor, "holdpoint/gates")["gates"], json!([]));
    assert_eq!(
        last(&editor, "holdpoint/tasks")["tasks"]["publish"],
        "success"
    );
}

#[test]
fn the_debuggers_lines_do_not_run_on_from_a_models() {
    let project = project(&chain(1));
    let mut editor = Editor::launch(&project, json!({}));
    assert_eq!(editor.exit_status(), 0);
    assert_has(&editor.output(), "Step 0\n✔ t0");
}
