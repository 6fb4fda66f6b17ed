//! What models and MCP servers send.

use holdpoint_test_support::{ModelServer, Project, Response};
use serde_json::json;

use crate::capped::{assert_fails, run};

const TOO_MANY: &str = "more than 1000000 values";
const JSON: &str = "application/json";

/// A list of about `values` values, in a shape that takes much memory for its size.
fn list(values: usize) -> String {
    format!("[{}0]", "[[[[0]]]],".repeat(values / 5))
}

/// A workflow that asks for a list, of a model that always sends this.
fn asking(status: u16, content_type: &'static str, body: String) -> Project {
    let server = ModelServer::replying(move |_| Response::Raw(status, content_type, body.clone()));
    let task = "{ infer: { model: openai/any, prompt: hi, schema: { type: array } } }";
    (server.project()).with_flow(&format!("tasks: {{ only: {task} }}"))
}

/// A whole reply, whose message has these fields.
fn reply(fields: &str) -> String {
    format!(r#"{{"choices": [{{"message": {{{fields}}}, "finish_reason": "stop"}}]}}"#)
}

#[test]
fn a_reply_has_a_number_of_values_wherever_they_are() {
    let many = list(5_000_000);
    let call = |id| json!({"id": id, "function": {"name": "any", "arguments": list(600_000)}});
    let details = format!(r#""reasoning_details": [{{"data": {}}}]"#, list(600_000));
    let events = format!("data: {}\n\n", reply(&details)).repeat(10);
    for (content_type, body) in [
        (JSON, many.clone()),
        (JSON, reply(&format!(r#""content": "{}""#, list(1_000_000)))),
        (
            JSON,
            reply(&format!(r#""tool_calls": [{}, {}]"#, call("a"), call("b"))),
        ),
        ("text/event-stream", events),
    ] {
        assert_fails(&asking(200, content_type, body), TOO_MANY);
    }
    assert_fails(&asking(403, JSON, many), "answered HTTP 403");
}

#[test]
fn a_reply_has_a_size() {
    assert_fails(
        &asking(200, JSON, " ".repeat(129 << 20)),
        "more than 128 MiB",
    );
}

#[test]
fn a_reply_at_the_limit_fits() {
    let body = reply(&format!(r#""content": "{}""#, list(999_990)));
    run(&asking(200, JSON, body)).assert_status(0);
}

/// A workflow that calls a server's one tool, whose structured result holds `json`.
fn calling(json: &str) -> Project {
    let server = r#"
while read -r line; do
  case $line in
    *'"initialize"'*) result=hello ;;
    *tools/list*) result=tools ;;
    *tools/call*) result=answer ;;
    *) continue ;;
  esac
  id=${line#*'"id":'}
  printf '{"jsonrpc": "2.0", "result": '; cat $result; echo ", \"id\": ${id%%,*}}"
done"#;
    let hello = json!({
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "test", "version": "1"},
    });
    let tools = json!({"tools": [{"name": "get", "inputSchema": {"type": "object"}}]});
    let servers = json!({"mcpServers": {"test": {"command": "sh", "args": ["server"]}}});
    let flow = r#"
nika: flow
permits: { tools: ["mcp:test/get"] }
tasks:
  only: { invoke: { tool: "mcp:test/get" } }
"#;
    let answer = format!(r#"{{"content": [], "structuredContent": {{"all": {json}}}}}"#);
    Project::new()
        .with_file("flow.nika", flow)
        .with_file(".mcp.json", servers.to_string())
        .with_file("server", server)
        .with_file("hello", hello.to_string())
        .with_file("tools", tools.to_string())
        .with_file("answer", answer)
}

#[test]
fn a_message_has_a_size_a_depth_and_a_number_of_values() {
    for (json, words) in [
        (list(5_000_000), TOO_MANY),
        ("[".repeat(1000) + &"]".repeat(1000), "more than 100 deep"),
        (format!("\"{}\"", "x".repeat(64 << 20)), "67108864"),
    ] {
        assert_fails(&calling(&json), words);
    }
}

#[test]
fn a_message_at_the_limit_fits() {
    run(&calling(&list(999_990))).assert_status(0);
}
