//! The graph's nodes, and what becomes of a workflow's text in a chart.

use serde_json::json;

use super::graph;
use crate::laws::tests::check;

#[test]
fn nodes_carry_what_is_declared_and_cleanup_comes_last() {
    let checked = check(
        "model: mock/echo\npermits: { exec: [tidy] }",
        &[
            "tidy: { after: { think: unwind }, exec: { command: [tidy] } }",
            "think: { for_each: { items: [1, 2] }, when: true, timeout: 1m, retry: { max_attempts: 2 }, \
             on_error: { skip: true }, extract: { size: length }, infer: { prompt: p } }",
        ],
    );
    let expected = json!({
        "graph_format": 3,
        "workflow": "test",
        "nodes": [
            {
                "id": "think", "kind": "task", "verb": "infer", "model": "mock/echo", "when": "true",
                "fan_out": {"kind": "list", "count": 2}, "permits": [], "cost_interval": null,
                "retry_max_attempts": 2, "timeout_ms": 60000, "on_error": "skip", "outputs": ["size"],
            },
            {
                "id": "tidy", "kind": "finally", "verb": "exec", "when": null, "fan_out": null,
                "permits": ["exec: tidy"], "cost_interval": null, "timeout_ms": 30000,
            },
        ],
        "edges": [{"from": "think", "to": "tidy", "kind": "finally"}],
    });
    assert_eq!(json!(graph(&checked.workflow)), expected);
}

#[test]
fn a_workflows_text_stays_text_in_mermaid() {
    let checked = check(
        "",
        &[r#"end: { infer: { prompt: p, model: "mock/\"]\n<b>" } }"#],
    );
    let expected = "flowchart TD\n  t_end[\"end<br>infer mock/#34;#93;#10;#60;b#62;\"]\n";
    assert_eq!(graph(&checked.workflow).to_mermaid(), expected);
}
