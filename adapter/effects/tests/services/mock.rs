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

#[tokio::test]
async fn its_other_models_answer_as_the_environment_says() {
    let mut run = Run::scripted([]).await;
    let failure = run.ask("mock/mock-error", json!({})).await.unwrap_err();
    assert!(failure.transient, "{failure}");

    run.set("NIKA_MOCK_RESPONSE", r#"{"count": 7}"#);
    run.set("NIKA_MOCK_STATUS", "401");
    let failure = run.ask("mock/mock-error", json!({})).await.unwrap_err();
    assert_eq!(failure.message, r#"mock answered HTTP 401: {"count": 7}"#);
    assert!(!failure.transient);

    run.ask("mock/mock-streaming", json!({})).await.unwrap();
    assert_eq!(run.tokens(), [r#"{"count": "#, "7}"]);
    let call = json!({"schema": schema()});
    for (model, count) in [("mock/mock-json", 7), ("mock/echo", 0)] {
        let reply = run.ask(model, call.clone()).await.unwrap();
        assert_eq!(reply.structured, Some(json!({"count": count})));
    }
}
