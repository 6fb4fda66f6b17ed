//! `inspect`.

use holdpoint_test_support::Project;
use serde_json::json;

use crate::{COPY, SHIP};

#[test]
fn the_graph_has_typed_edges() {
    let output = Project::new().with_file("ship.nika", SHIP).holdpoint(&[
        "inspect",
        "ship.nika",
        "--format",
        "json",
    ]);
    let graph = output.assert_status(0).json();
    assert_eq!(
        (&graph["graph_format"], &graph["workflow"]),
        (&json!(3), &json!("ship"))
    );
    let edges = json!([
        {"from": "draft", "to": "ask", "kind": "control", "predicate": "success"},
        {"from": "ask", "to": "ship", "kind": "value", "binding": "go"},
        {"from": "draft", "to": "ship", "kind": "value", "binding": "notes"},
    ]);
    assert_eq!(graph["edges"], edges);
}

#[test]
fn mermaid_marks_gates() {
    let output = Project::new().with_file("ship.nika", SHIP).holdpoint(&[
        "inspect",
        "ship.nika",
        "--format",
        "mermaid",
    ]);
    output
        .assert_status(0)
        .assert_says("t_ask{{\"ask<br>invoke nika:prompt\"}}")
        .assert_says("t_ask -->|\"go\"| t_ship");
}

#[test]
fn a_workflow_with_errors_has_no_graph() {
    let output = Project::new()
        .with_file("copy.nika", COPY)
        .holdpoint(&["inspect", "copy.nika"]);
    assert_eq!(
        output.assert_status(2).assert_says("NIKA-AUTH-006").stdout,
        ""
    );
}
