//! Anthropic's messages format.

use axum::response::Response;
use serde_json::{Value, json};

use crate::server::{KEY, PNG, Run, assert_fails, calls, error, events, whole};

/// A streamed message, from each block's start and its deltas.
fn message(blocks: &Value, stop: &str) -> Response {
    let usage = json!({"input_tokens": 10, "cache_read_input_tokens": 5, "output_tokens": 1});
    let mut stream = vec![
        json!({"type": "message_start", "message": {"usage": usage}}),
        json!({"type": "ping"}),
    ];
    for block in blocks.as_array().unwrap() {
        let (start, deltas) = block.as_array().unwrap().split_first().unwrap();
        stream.push(json!({"type": "content_block_start", "content_block": start}));
        stream.extend(
            deltas
                .iter()
                .map(|delta| json!({"type": "content_block_delta", "delta": delta})),
        );
        stream.push(json!({"type": "content_block_stop"}));
    }
    stream.push(json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 7}}));
    stream.push(json!({"type": "message_stop"}));
    events(&json!(stream))
}

fn greeting(stop: &str) -> Response {
    message(
        &json!([[{"type": "text", "text": ""}, {"text": "Hi"}, {"text": " there"}]]),
        stop,
    )
}

#[tokio::test]
async fn a_reply_streams_and_counts_its_tokens() {
    let run = Run::scripted([greeting("end_turn")]).await;
    run.assert_streams("anthropic/m", ["Hi", " there"], (15, 7))
        .await;
    let headers = &run.received()[0].headers;
    assert_eq!(
        [&headers["x-api-key"], &headers["anthropic-version"]],
        [KEY, "2023-06-01"]
    );
    assert_eq!(
        run.body(0),
        json!({
            "model": "m", "stream": true, "system": "Be brief.", "temperature": 1.0, "max_tokens": 100,
            "messages": [{"role": "user", "content": [
                {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG.1}},
                {"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}},
                {"type": "text", "text": "Hello?"},
            ]}],
        })
    );
}

#[tokio::test]
async fn signed_thinking_goes_back_with_the_results_of_its_calls() {
    let tool_use =
        |id, name, input| json!({"type": "tool_use", "id": id, "name": name, "input": input});
    let blocks = json!([
        [{"type": "thinking", "thinking": ""}, {"thinking": "Hm."}, {"signature": "signed"}],
        [tool_use("a", "nika_read", json!({})), {"partial_json": "{\"path\""}, {"partial_json": ":\"x\"}"}],
        [tool_use("b", "nika_done", json!({}))],
    ]);
    let last = json!({"type": "message", "content": [{"type": "text", "text": "ok"}], "stop_reason": "end_turn"});
    let run = Run::scripted([message(&blocks, "tool_use"), whole(&last)]).await;
    let reply = run.two_turns("anthropic/m").await;
    assert_eq!(
        calls(&reply),
        json!([["nika:read", {"path": "x"}], ["nika:done", {}]])
    );
    let result = |id| json!({"type": "tool_result", "tool_use_id": id, "content": "found", "is_error": false});
    assert_eq!(
        run.body(1)["messages"].as_array().unwrap()[1..],
        [
            json!({"role": "assistant", "content": [
                {"type": "thinking", "thinking": "Hm.", "signature": "signed"},
                tool_use("a", "nika_read", json!({"path": "x"})),
                tool_use("b", "nika_done", json!({})),
            ]}),
            json!({"role": "user", "content": [result("a"), result("b")]}),
        ]
    );
}

#[tokio::test]
async fn a_thinking_budget_fits_in_the_limit_or_gives_way_to_adaptive_thinking() {
    let rejection = json!({"error": {"message": "\"thinking.type.enabled\" is not supported. Use \"thinking.type.adaptive\""}});
    let run = Run::scripted([error(400, &rejection), greeting("end_turn")]).await;
    let call = json!({"thinking": {"budget_tokens": 4000}, "max_tokens": 2000, "temperature": 0.3});
    run.ask("anthropic/m", call).await.unwrap();
    let first = run.body(0);
    assert_eq!(
        json!([first["thinking"], first["max_tokens"], first["temperature"]]),
        json!([{"type": "enabled", "budget_tokens": 4000}, 6000, null])
    );
    assert_eq!(run.body(1)["thinking"], json!({"type": "adaptive"}));
}

#[tokio::test]
async fn each_way_to_fail_has_its_code() {
    let overloaded =
        json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}});
    for (response, code, transient) in [
        (greeting("max_tokens"), "NIKA-INFER-005", false),
        (greeting("refusal"), "NIKA-INFER-001", false),
        (message(&json!([]), "end_turn"), "NIKA-INFER-004", false),
        (error(529, &overloaded), "NIKA-INFER-001", true),
        (events(&json!([overloaded])), "NIKA-INFER-001", true),
    ] {
        assert_fails("anthropic", response, code, transient).await;
    }
}
