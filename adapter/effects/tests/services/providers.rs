//! What each provider of the chat completions format does in its own way, as its maker describes it.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::server::{Run, assert_fails, completion, error, events, says, whole};
use crate::structured::schema;

fn delta(delta: &Value, finish: Option<&str>) -> Value {
    json!({"choices": [{"delta": delta, "finish_reason": finish}]})
}

/// A stream that breaks off with `last`.
fn breaks(last: &Value) -> Response {
    events(&json!([delta(&json!({"content": "Half"}), None), last]))
}

fn ends(finish: &str) -> Response {
    breaks(&delta(&json!({}), Some(finish)))
}

fn typed(kind: &str, code: &Value) -> Value {
    json!({"error": {"message": "No.", "type": kind, "code": code}})
}

async fn assert_all_fail(cases: Vec<(&str, Response, &str)>, transient: bool) {
    for (provider, response, ending) in cases {
        let failure = assert_fails(provider, response, "NIKA-INFER-001", transient).await;
        assert!(failure.message.ends_with(ending), "{provider}: {failure}");
    }
}

#[tokio::test]
async fn a_busy_or_broken_server_is_worth_a_retry() {
    let null = Value::Null;
    let upstream = json!({"raw": r#"{"error": {"message": "Slow down."}}"#});
    let relayed = json!({"error": {"code": 429, "message": "Upstream", "metadata": upstream}});
    let in_choice = json!({"choices": [{"message": {"content": "Half"}, "error": {"code": 502, "message": "Gone"}}]});
    let problem = json!({"status": 429, "title": "Too Many Requests"});
    #[rustfmt::skip]
    let cases = vec![
        ("ollama", error(503, &typed("api_error", &null)), "503: No."),
        // Its wrapper turns an error in a stream into an empty piece.
        ("ollama", breaks(&delta(&json!({"content": ""}), None)), "before it was complete"),
        ("llamacpp", error(503, &typed("unavailable_error", &json!(503))), "503: No."),
        ("localai", breaks(&typed("server_error", &json!("server_error"))), "answering: No."),
        ("vllm", ends("abort"), "abort"),
        ("vllm", ends("repetition"), "repetition"),
        ("deepseek", ends("insufficient_system_resource"), "insufficient_system_resource"),
        ("moonshot", error(429, &typed("engine_overloaded_error", &null)), "429: No."),
        ("huggingface", breaks(&json!({"error": "Busy", "error_type": "overloaded"})), "Busy"),
        ("nvidia", error(429, &problem), "429: Too Many Requests"),
        ("nvidia", StatusCode::ACCEPTED.into_response(), "too busy to start answering"),
        ("openrouter", error(429, &relayed), "429: Upstream: Slow down."),
        ("openrouter", whole(&in_choice), "answering: Gone"),
        ("xai", error(429, &json!({"code": "resource-exhausted", "error": "No."})), "429: No."),
    ];
    assert_all_fail(cases, true).await;
}

#[tokio::test]
async fn a_bad_request_or_an_empty_account_is_not() {
    let null = Value::Null;
    let problem = json!({"status": 404, "title": "Not Found", "detail": "No such model"});
    let vetoed = (
        StatusCode::BAD_GATEWAY,
        [("x-should-retry", "false")],
        "No.",
    );
    #[rustfmt::skip]
    let cases = vec![
        ("ollama", error(404, &typed("not_found_error", &null)), "404: No."),
        ("ollama", whole(&json!({"message": {"content": "Its own format"}})), "complete endpoint"),
        ("llamacpp", breaks(&typed("exceed_context_size_error", &json!(400))), "answering: No."),
        ("llamacpp", error(501, &typed("not_supported_error", &json!(501))), "501: No."),
        ("vllm", breaks(&typed("BadRequestError", &json!(400))), "answering: No."),
        ("deepseek", error(402, &typed("unknown_error", &null)), "402: No."),
        ("moonshot", error(429, &typed("exceeded_current_quota_error", &null)), "429: No."),
        ("moonshot", breaks(&typed("content_filter", &null)), "answering: No."),
        ("huggingface", breaks(&json!({"error": "Long", "error_type": "validation"})), "Long"),
        ("nvidia", error(404, &problem), "404: No such model"),
        ("openrouter", breaks(&json!({"error": {"code": 403, "message": "Flagged"}})), "Flagged"),
        ("xai", vetoed.into_response(), "502: No."),
    ];
    assert_all_fail(cases, false).await;
}

#[tokio::test]
async fn each_is_asked_in_the_words_that_it_knows() {
    let run = Run::served(|_| error(500, &json!({}))).await;
    let (limit, thinks) = (
        json!({"max_tokens": 9}),
        json!({"thinking": {"budget_tokens": 64}}),
    );
    let (object, list) = (
        json!({"schema": schema()}),
        json!({"schema": {"type": "array"}}),
    );
    for (provider, call, field, expected) in [
        ("moonshot", &limit, "max_completion_tokens", json!(9)),
        ("ollama", &limit, "max_tokens", json!(9)),
        ("llamacpp", &thinks, "reasoning_budget_tokens", json!(64)),
        (
            "openrouter",
            &thinks,
            "reasoning",
            json!({"max_tokens": 64}),
        ),
        ("deepseek", &thinks, "thinking", json!({"type": "enabled"})),
        ("vllm", &thinks, "reasoning_effort", json!("low")),
        (
            "deepseek",
            &object,
            "response_format",
            json!({"type": "json_object"}),
        ),
        ("deepseek", &list, "response_format", Value::Null),
        ("localai", &list, "response_format", Value::Null),
    ] {
        let model = format!("{provider}/m");
        run.ask(&model, call.clone()).await.unwrap_err();
        let request = run.received().pop().unwrap();
        assert_eq!(request.body[field], expected, "{provider}");
    }
}

#[tokio::test]
async fn a_cache_hit_and_a_reported_charge_set_the_cost() {
    let own_key =
        json!({"cost": 0.25, "is_byok": true, "cost_details": {"upstream_inference_cost": 5}});
    for (provider, mut usage, usd) in [
        (
            "deepseek",
            json!({"prompt_cache_hit_tokens": 1_000_000}),
            1.0,
        ),
        ("moonshot", json!({"cached_tokens": 1_000_000}), 1.0),
        ("xai", json!({"cost_in_usd_ticks": 5_000_000_000_u64}), 0.5),
        ("xai", json!({"cost_in_usd_ticks": 0}), 4.0),
        ("openrouter", own_key, 5.25),
    ] {
        usage["prompt_tokens"] = json!(1_000_000);
        let reply = json!({"choices": [{"message": {"content": "hi"}}], "usage": usage});
        let mut run = Run::scripted([whole(&reply)]).await;
        run.set(&format!("NIKA_{}_PRICE", provider.to_uppercase()), "4/1/8");
        let reply = run.ask(&format!("{provider}/m"), json!({})).await.unwrap();
        assert_eq!(reply.usage.cost_usd, Some(usd), "{provider}");
    }
}

#[tokio::test]
async fn reasoning_goes_back_whole_with_the_calls_that_it_led_to() {
    let detail =
        |text, signature| json!([{"type": "reasoning.text", "text": text, "signature": signature}]);
    let plain = [json!("Let me "), json!("look.")];
    let signed = [detail("Let me ", None), detail("look.", Some("sig"))];
    for (provider, field, pieces, expected) in [
        ("ollama", "reasoning", plain.clone(), json!("Let me look.")),
        ("huggingface", "reasoning", plain, Value::Null),
        (
            "moonshot",
            "reasoning_content",
            [json!(""), Value::Null],
            json!(""),
        ),
        (
            "openrouter",
            "reasoning_details",
            signed,
            detail("Let me look.", Some("sig")),
        ),
    ] {
        let call = json!({"tool_calls": [{"id": "a", "function": {"name": "nika_read"}}]});
        let [one, two] = pieces.map(|piece| delta(&json!({field: piece}), None));
        let first = events(&json!([one, two, delta(&call, Some("tool_calls"))]));
        let run = Run::scripted([first, says("ok")]).await;
        run.two_turns(&format!("{provider}/m")).await;
        assert_eq!(run.body(1)["messages"][1][field], expected, "{provider}");
    }
}

#[tokio::test]
async fn thoughts_in_tags_are_no_part_of_the_answer() {
    let unfinished = completion(&json!({"content": "<think>Hmm"}), "length");
    let run = Run::scripted([says("<think>Hmm</think>\n\nYes <think>"), unfinished]).await;
    let ask = || run.ask("nvidia/m", json!({}));
    assert_eq!(ask().await.unwrap().text, "Yes <think>");
    assert_eq!(ask().await.unwrap_err().code, "NIKA-INFER-004");
}
