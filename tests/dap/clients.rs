//! Sessions that real editors were recorded having.

use serde_json::{Value, json};

use crate::editor::Editor;
use crate::workflows::{chain, line_of};
use holdpoint_test_support::{Project, list};

/// Replays a recording, with this session's paths and handles. Returns the reason of each stop.
fn replay(recording: &str) -> Vec<Value> {
    let workflow = chain(3);
    let project = Project::new().with_file("demo.nika", &workflow);
    let mut editor = Editor::spawn(&project);
    let (mut frame, mut scope) = (Value::Null, Value::Null);
    for line in recording.lines() {
        let line = line.replace("/project", project.root().to_str().unwrap());
        let mut request: Value = line.parse().unwrap();
        let command = request["command"].as_str().unwrap().to_owned();
        match command.as_str() {
            "setBreakpoints" => {
                request["arguments"]["breakpoints"][0]["line"] =
                    line_of(&workflow, "Step 1").into();
            }
            // With no breakpoint, nothing else would stop the run.
            "launch" if !recording.contains("setBreakpoints") => {
                request["arguments"]["stopOnEntry"] = true.into();
            }
            "scopes" => request["arguments"]["frameId"] = frame.clone(),
            "variables" => request["arguments"]["variablesReference"] = scope.clone(),
            _ => {}
        }
        editor.write(std::slice::from_ref(&request));
        let response = editor.response_to(&request);
        assert_eq!(response["success"], true, "{response}");
        let body = &response["body"];
        match command.as_str() {
            "setBreakpoints" => {
                assert_eq!(body["breakpoints"][0]["line"], line_of(&workflow, "t1:"));
            }
            "stackTrace" => frame = body["stackFrames"][0]["id"].clone(),
            "scopes" => scope = body["scopes"][0]["variablesReference"].clone(),
            "variables" => assert_eq!(list(&body["variables"])[0]["name"], "prompt"),
            "configurationDone" | "next" | "stepBack" => {
                assert_eq!(response.get("body"), None);
                while editor.read().unwrap()["event"] != "stopped" {}
            }
            _ => {}
        }
    }
    editor.process.close_input();
    while editor.read().is_some() {}
    assert_eq!(editor.events("terminated").len(), 1);
    let reasons = editor
        .events("stopped")
        .into_iter()
        .map(|stop| stop["reason"].clone())
        .collect();
    editor.process.wait().assert_status(0);
    reasons
}

#[test]
fn vs_code() {
    let stops = replay(include_str!("clients/vscode.dap.jsonl"));
    assert_eq!(json!(stops), json!(["breakpoint", "step", "step"]));
}

#[test]
fn nvim_dap() {
    let stops = replay(include_str!("clients/nvim-dap.dap.jsonl"));
    assert_eq!(json!(stops), json!(["entry", "step", "step"]));
}

#[test]
fn helix_is_told_of_its_first_stop_twice() {
    let stops = replay(include_str!("clients/helix.dap.jsonl"));
    assert_eq!(json!(stops), json!(["entry", "entry", "step"]));
}

#[test]
fn dape() {
    let stops = replay(include_str!("clients/dape.dap.jsonl"));
    assert_eq!(json!(stops), json!(["breakpoint", "step"]));
}

#[test]
fn dap_mode() {
    let stops = replay(include_str!("clients/dap-mode.dap.jsonl"));
    assert_eq!(json!(stops), json!(["breakpoint"]));
}
