//! The `mock` provider.

use std::sync::Arc;

use serde_json::json;

use crate::server::{Run, calls};
use crate::structured::schema;

#[tokio::test]
async fn it_echoes_the_prompt_or_fills_the_schema() {
    let run = Run::scripted([]).await;
    assert_eq!(
        run.ask("mock/echo", json!({})).await.unwrap().text,
        "mock(echo) · Hello?"
    );
    let reply = run
        .ask("mock/echo", json!({"schema": schema()}))
        .await
        .unwrap();
    assert_eq!(reply.structured, Some(json!({"count": 0})));
    let impossible = json!({"schema": {"not": {}}});
    assert_eq!(
        run.ask("mock/echo", impossible).await.unwrap_err().code,
        "NIKA-INFER-002"
    );
}

#[tokio::test]
async fn it_calls_the_first_tool_that_the_whitelist_and_the_permits_leave() {
    let mut run = Run::scripted([]).await;
    let call = json!({"tools": ["nika:log", "nika:read", "nika:done", "!nika:log"]});
    assert_eq!(
        calls(&run.ask("mock/echo", call.clone()).await.unwrap()),
        json!([["nika:read", {"path": "mock"}]])
    );
    run.context.permits = Arc::default();
    assert_eq!(
        calls(&run.ask("mock/echo", call).await.unwrap()),
        json!([["nika:done", {}]])
    );
}
