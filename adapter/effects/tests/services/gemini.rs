//! Gemini's `generateContent` format.

use serde_json::{Value, json};

use crate::server::{KEY, PNG, Run, assert_fails, calls, error, events, whole};

fn chunk(parts: &Value, finish: Option<&str>) -> Value {
    json!({
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": finish}],
        "usageMetadata": {"promptTokenCount": 4, "candidatesTokenCount": 2, "thoughtsTokenCount": 30},
    })
}

#[tokio::test]
async fn a_reply_streams_and_counts_its_thinking() {
    let run = Run::scripted([events(&json!([
        chunk(
            &json!([{"text": "Hm.", "thought": true}, {"text": "Hi"}]),
            None
        ),
        chunk(&json!([{"text": " there"}]), Some("STOP")),
    ]))])
    .await;
    run.assert_streams("gemini/m", ["Hi", " there"], (4, 32))
        .await;
    assert_eq!(run.received()[0].headers["x-goog-api-key"], KEY);
    assert_eq!(
        run.body(0),
        json!({
            "systemInstruction": {"parts": [{"text": "Be brief."}]},
            "generationConfig": {"temperature": 1.5, "maxOutputTokens": 100},
            "contents": [{"role": "user", "parts": [
                {"text": "Hello?"},
                {"inlineData": {"mimeType": "image/png", "data": PNG.1}},
                {"fileData": {"mimeType": "image/png", "fileUri": "https://example.com/a.png"}},
            ]}],
        })
    );
}

#[tokio::test]
async fn a_signed_call_goes_back_as_it_came() {
    let parts = json!([{"functionCall": {"id": "a", "name": "nika_read", "args": {"path": "x"}}, "thoughtSignature": "signed"}]);
    let last = json!([chunk(&json!([{"text": "ok"}]), Some("STOP"))]);
    let run = Run::scripted([whole(&chunk(&parts, Some("STOP"))), whole(&last)]).await;
    assert_eq!(
        calls(&run.two_turns("gemini/m").await),
        json!([["nika:read", {"path": "x"}]])
    );
    assert_eq!(
        run.body(0)["tools"][0]["functionDeclarations"][1]["name"],
        "nika_done"
    );
    let contents = &run.body(1)["contents"];
    assert_eq!(contents[1], json!({"role": "model", "parts": parts}));
    assert_eq!(
        contents[2]["parts"],
        json!([{"functionResponse": {"id": "a", "name": "nika_read", "response": {"output": "found"}}}])
    );
}

#[tokio::test]
async fn each_way_to_fail_has_its_code() {
    let text = json!([{"text": "Hi"}]);
    for (reply, code, transient) in [
        (chunk(&text, Some("MAX_TOKENS")), "NIKA-INFER-005", false),
        (
            chunk(&Value::Null, Some("MAX_TOKENS")),
            "NIKA-INFER-004",
            false,
        ),
        (chunk(&text, Some("SAFETY")), "NIKA-INFER-001", false),
        (
            chunk(&Value::Null, Some("MALFORMED_FUNCTION_CALL")),
            "NIKA-INFER-001",
            true,
        ),
        (
            json!({"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}),
            "NIKA-INFER-001",
            false,
        ),
    ] {
        assert_fails("gemini", events(&json!([reply])), code, transient).await;
    }
}

#[tokio::test]
async fn a_rate_limit_states_its_wait_in_the_body() {
    let body = json!([{"error": {"code": 429, "message": "Quota exceeded", "details": [{}, {"retryDelay": "12.4s"}]}}]);
    let failure = Run::scripted([error(429, &body)])
        .await
        .ask("gemini/m", json!({}))
        .await
        .unwrap_err();
    assert_eq!(failure.message, "gemini answered HTTP 429: Quota exceeded");
    assert_eq!(
        (failure.transient, failure.detail("retry_after_secs")),
        (true, Some(&json!(13)))
    );
}
