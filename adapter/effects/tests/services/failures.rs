//! How a model call fails, whatever the provider.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use holdpoint_effects::provider_keys;
use holdpoint_protocol::Failure;
use serde_json::json;

use crate::server::{KEY, PNG, Run, assert_fails, completion, error, events, says};

async fn failure(response: Response) -> Failure {
    Run::scripted([response])
        .await
        .ask("openai/m", json!({}))
        .await
        .unwrap_err()
}

#[tokio::test]
async fn only_what_waiting_could_mend_is_transient() {
    for (status, code, transient) in [
        (400, "invalid", false),
        (401, "invalid_api_key", false),
        (404, "model_not_found", false),
        (408, "timeout", true),
        (429, "rate_limit_exceeded", true),
        (429, "insufficient_quota", false),
        (503, "overloaded", true),
    ] {
        let failure = failure(error(
            status,
            &json!({"error": {"message": "No.", "code": code}}),
        ))
        .await;
        assert_eq!(
            failure.to_string(),
            format!("NIKA-INFER-001: openai answered HTTP {status}: No.")
        );
        assert_eq!(
            (failure.transient, failure.detail("status_code")),
            (transient, Some(&json!(status))),
            "{code}"
        );
    }
}

#[tokio::test]
async fn retry_after_is_read_in_each_of_its_forms() {
    for (header, seconds) in [
        (("retry-after", "7"), Some(7)),
        (("retry-after-ms", "1500"), Some(2)),
        (("retry-after", "Wed, 21 Oct 2015 07:28:00 GMT"), Some(0)),
        (("retry-after", "soon"), None),
    ] {
        let failure =
            failure((StatusCode::TOO_MANY_REQUESTS, [header], "slow down").into_response()).await;
        assert_eq!(
            failure.detail("retry_after_secs").cloned(),
            seconds.map(Into::into),
            "{header:?}"
        );
    }
}

#[tokio::test]
async fn a_key_that_the_provider_quotes_is_hidden() {
    let failure = failure(error(
        401,
        &json!({"error": {"message": format!("Incorrect key: {KEY}.")}}),
    ))
    .await;
    assert_eq!(
        failure.message,
        "openai answered HTTP 401: Incorrect key: [key]."
    );
}

#[tokio::test]
async fn a_redirect_is_not_followed_with_the_key() {
    let failure =
        failure((StatusCode::TEMPORARY_REDIRECT, [("location", "/elsewhere")]).into_response())
            .await;
    assert_eq!(failure.detail("status_code"), Some(&json!(307)));
}

#[tokio::test]
async fn a_reply_that_is_not_an_answer_is_never_the_output() {
    let unfinished = json!({"choices": [{"delta": {"content": "Half"}}]});
    let bad_call =
        json!({"tool_calls": [{"id": "a", "function": {"name": "nika_read", "arguments": "{"}}]});
    for (response, code, transient, words) in [
        (says(" \n"), "NIKA-INFER-004", false, "empty"),
        (
            completion(&json!({"refusal": "I cannot."}), "stop"),
            "NIKA-INFER-001",
            false,
            "I cannot.",
        ),
        (
            completion(&json!({"content": "So"}), "content_filter"),
            "NIKA-INFER-001",
            false,
            "content_filter",
        ),
        (
            completion(&bad_call, "tool_calls"),
            "NIKA-INFER-001",
            true,
            "no JSON object",
        ),
        (
            events(&json!([unfinished])),
            "NIKA-INFER-001",
            true,
            "before it was complete",
        ),
        (
            events(&json!([unfinished, {"error": {"code": 502, "message": "Gone"}}])),
            "NIKA-INFER-001",
            true,
            "Gone",
        ),
        (
            "<html>".into_response(),
            "NIKA-INFER-001",
            false,
            "NIKA_OPENAI_BASE_URL",
        ),
    ] {
        let failure = assert_fails("openai", response, code, transient).await;
        assert!(failure.message.contains(words), "{failure}");
    }
}

#[tokio::test]
async fn a_reply_that_is_cut_off_keeps_its_text_and_its_bill() {
    let failure = failure(completion(&json!({"content": "Once upon"}), "length")).await;
    assert_eq!(failure.code, "NIKA-INFER-005");
    assert_eq!(failure.detail("partial_output"), Some(&json!("Once upon")));
    assert_eq!(failure.detail("usage").unwrap()["output_tokens"], 1_000_000);
}

#[tokio::test]
async fn a_cut_names_the_limit_and_an_agents_has_its_own_code() {
    let run = Run::served(|_| completion(&json!({"content": "Once"}), "length")).await;
    for (call, words) in [
        (
            json!({}),
            "INFER-005: the model's answer was cut off at a default",
        ),
        (json!({"max_tokens": 9}), "cut off at `max_tokens: 9`"),
        (json!({"tools": ["nika:done"]}), "NIKA-AGENT-006"),
    ] {
        let failure = run.ask("openai/m", call).await.unwrap_err();
        assert!(failure.to_string().contains(words), "{failure}");
    }
}

#[tokio::test]
async fn too_many_calls_or_images_are_refused() {
    let calls = vec![json!({"function": {"name": "nika_done"}}); 1001];
    let run = Run::scripted([completion(&json!({"tool_calls": calls}), "tool_calls")]).await;
    let mut picture = PNG.0.to_vec();
    picture.resize(19 << 20, 0);
    std::fs::write(run.setup.root.join("large.png"), picture).unwrap();
    let images = vec![json!({"source": "file", "path": "large.png"}); 1000];
    for (call, words) in [
        (json!({}), "more than 1000 tools"),
        (json!({"vision": images}), "more than 100 MiB"),
    ] {
        let failure = run.ask("openai/m", call).await.unwrap_err();
        assert!(failure.message.contains(words), "{failure}");
    }
}

#[tokio::test]
async fn a_server_that_is_down_is_named_without_the_rest_of_its_url() {
    let mut run = Run::scripted([]).await;
    // Bound but not listening, so that no other test can take the port.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let origin = format!("http://{}", closed.local_addr().unwrap());
    run.set("NIKA_OLLAMA_BASE_URL", &format!("{origin}/?token=hush"));
    let failure = run.ask("ollama/m", json!({})).await.unwrap_err();
    assert!(
        failure
            .message
            .starts_with(&format!("cannot reach ollama at {origin}: ")),
        "{failure}"
    );
    assert!(failure.transient && !failure.message.contains("hush"));
}

#[tokio::test]
async fn a_mistake_of_ours_is_refused_before_any_request() {
    let mut run = Run::scripted([]).await;
    run.set("NIKA_XAI_BASE_URL", "localhost:8000");
    std::fs::write(run.setup.root.join("text.png"), "text").unwrap();
    let image = |path| json!({"vision": [{"source": "file", "path": path}]});
    for (model, call, words) in [
        ("gpt-4o", json!({}), "NIKA-PROVIDER-001"),
        ("xai/m", json!({}), "NIKA_XAI_BASE_URL must be"),
        ("openai/m", image("notes.txt"), "NIKA-SEC-004"),
        ("openai/m", image("absent.png"), "NIKA-BUILTIN-READ-001"),
        ("openai/m", image("text.png"), "not a PNG"),
        (
            "openai/m",
            json!({"schema": {"type": "nothing"}}),
            "not a valid JSON Schema",
        ),
    ] {
        let failure = run.ask(model, call).await.unwrap_err();
        assert!(failure.to_string().contains(words), "{failure}");
    }
    assert!(run.received().is_empty());
}

#[test]
fn a_key_is_present_under_either_name_unless_it_is_blank() {
    let env = [
        ("HF_TOKEN", "a"),
        ("NIKA_XAI_API_KEY", "b"),
        ("GROQ_API_KEY", " "),
    ];
    let keys = provider_keys(
        &env.map(|(name, value)| (name.to_owned(), value.to_owned()))
            .into(),
    );
    let present: Vec<_> = keys
        .iter()
        .filter(|key| key.present)
        .map(|key| key.provider)
        .collect();
    assert_eq!((keys.len(), present), (11, vec!["huggingface", "xai"]));
}
