//! An MCP server over streamable HTTP.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use holdpoint_effects::Effects;
use holdpoint_protocol::Failure;
use serde_json::{Value, json};

use crate::server::{KEY, Received, Run, calls, events, whole};

/// A server with one tool, `reply`, whose result is its `with` argument.
fn serve(request: &Received) -> Response {
    let Some(id) = request.body.get("id") else {
        return if request.body.is_null() {
            StatusCode::METHOD_NOT_ALLOWED
        } else {
            StatusCode::ACCEPTED
        }
        .into_response();
    };
    let answer = |result: Value| json!({"jsonrpc": "2.0", "id": id, "result": result});
    match request.body["method"].as_str().unwrap() {
        "initialize" => whole(&answer(json!({
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "test", "version": "1"},
        }))),
        "tools/list" => {
            let schema = json!({"type": "object", "required": ["with"]});
            whole(&answer(
                json!({"tools": [{"name": "reply", "inputSchema": schema}]}),
            ))
        }
        _ => match &request.body["params"]["arguments"]["with"] {
            Value::Null => StatusCode::BAD_GATEWAY.into_response(),
            Value::Number(bytes) => {
                let padding = "x".repeat(bytes.as_u64().unwrap().try_into().unwrap());
                whole(&answer(json!({"content": [text(&padding)]})))
            }
            result => events(&json!([answer(result.clone())])),
        },
    }
}

async fn start() -> (Run, Effects) {
    let mut run = Run::served(serve).await;
    run.set("TOKEN", KEY);
    let server =
        json!({"type": "http", "url": run.url, "headers": {"Authorization": "Bearer ${TOKEN}"}});
    let config = json!({"mcpServers": {"web": server, "unset": {"url": "${NOWHERE}"}}});
    std::fs::write(
        run.setup.root.join(".mcp.json"),
        format!("\u{feff}{config}\r\n"),
    )
    .unwrap();
    let effects = Effects::new(run.setup.clone());
    (run, effects)
}

async fn call((run, effects): &(Run, Effects), tool: &str, args: Value) -> Result<Value, Failure> {
    effects
        .tool(
            &run.context,
            &serde_json::from_value(json!({"tool": tool, "args": args})).unwrap(),
        )
        .await
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

#[tokio::test]
async fn a_result_becomes_its_plainest_value_over_one_session() {
    let session = start().await;
    let image = json!({"type": "image", "data": "AA==", "mimeType": "image/png"});
    for (result, value) in [
        (json!({"content": [text("a"), text("b")]}), json!("a\nb")),
        (
            json!({"content": [text("a")], "structuredContent": {"result": "a"}}),
            json!("a"),
        ),
        (
            json!({"content": [text("{\"n\":1}")], "structuredContent": {"n": 1}}),
            json!({"n": 1}),
        ),
        (json!({"content": [image]}), json!([image])),
    ] {
        assert_eq!(
            call(&session, "mcp:web/reply", json!({"with": result}))
                .await
                .unwrap(),
            value
        );
    }
    session.1.shutdown().await;
    let received = session.0.received();
    assert_eq!(
        received
            .iter()
            .filter(|request| request.body["method"] == "initialize")
            .count(),
        1
    );
    assert!(
        received
            .iter()
            .all(|request| request.headers["authorization"] == format!("Bearer {KEY}"))
    );
}

#[tokio::test]
async fn each_way_to_fail_has_its_code() {
    let session = start().await;
    let tool_error =
        json!({"with": {"content": [text(&format!("bad token {KEY}"))], "isError": true}});
    for (tool, args, code, uncertain, words) in [
        (
            "mcp:other/reply",
            json!({}),
            "NIKA-MCP-001",
            false,
            "does not list it",
        ),
        (
            "mcp:unset/reply",
            json!({}),
            "NIKA-MCP-001",
            false,
            "NOWHERE, which is not set",
        ),
        (
            "mcp:web/replay",
            json!({}),
            "NIKA-INVOKE-001",
            false,
            "the server has: reply",
        ),
        (
            "mcp:web/reply",
            json!({}),
            "NIKA-INVOKE-002",
            false,
            "required",
        ),
        (
            "mcp:web/reply",
            tool_error,
            "NIKA-MCP-002",
            false,
            "bad token [hidden]",
        ),
        (
            "mcp:web/reply",
            json!({"with": null}),
            "NIKA-MCP-002",
            true,
            "502",
        ),
    ] {
        let failure = call(&session, tool, args).await.unwrap_err();
        assert_eq!(
            (&*failure.code, failure.uncertain),
            (code, uncertain),
            "{failure}"
        );
        assert!(failure.message.contains(words), "{failure}");
    }
}

#[tokio::test]
async fn a_message_has_a_size() {
    let failure = call(&start().await, "mcp:web/reply", json!({"with": 10_000_000})).await;
    let message = failure.unwrap_err().message;
    assert!(
        message.contains("10000000 bytes") && !message.contains("rmcp"),
        "{message}"
    );
}

#[tokio::test]
async fn an_agent_is_offered_the_tools_that_its_pattern_matches() {
    let (run, _) = start().await;
    let reply = run
        .ask("mock/echo", json!({"tools": ["mcp:web/*"]}))
        .await
        .unwrap();
    assert_eq!(calls(&reply), json!([["mcp:web/reply", {"with": "mock"}]]));
}
