//! The chat completions format, and how its providers differ.

use holdpoint_language::catalogue::{PROVIDERS, Wire};
use serde_json::{Value, json};

use crate::server::{KEY, PNG, Run, calls, completion, error, events, says};

fn delta(delta: &Value) -> Value {
    json!({"choices": [{"delta": delta, "finish_reason": null}], "usage": null})
}

#[tokio::test]
async fn a_reply_streams_and_counts_its_tokens() {
    let run = Run::scripted([events(&json!([
        delta(&json!({"role": "assistant", "content": "Ça "})),
        delta(&json!({"content": "va"})),
        {"choices": [{"delta": {}, "finish_reason": "stop"}]},
        {"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 2, "total_tokens": 9}},
    ]))])
    .await;
    run.assert_streams("openai/some/model", ["Ça ", "va"], (7, 2))
        .await;
    assert_eq!(
        run.body(0),
        json!({
            "model": "some/model", "stream": true, "stream_options": {"include_usage": true},
            "temperature": 1.5, "max_tokens": 100,
            "messages": [
                {"role": "system", "content": "Be brief."},
                {"role": "user", "content": [
                    {"type": "text", "text": "Hello?"},
                    {"type": "image_url", "image_url": {"url": format!("data:image/png;base64,{}", PNG.1)}},
                    {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}},
                ]},
            ],
        })
    );
}

#[tokio::test]
async fn each_provider_calls_its_url_as_written_with_its_key() {
    let run = Run::served(|_| says("hi")).await;
    for provider in PROVIDERS
        .iter()
        .filter(|provider| provider.wire == Wire::OpenAi)
    {
        assert_eq!(
            run.ask(&format!("{}/m", provider.id), json!({}))
                .await
                .unwrap()
                .text,
            "hi"
        );
    }
    assert_eq!(run.received().len(), 14);
    for request in run.received() {
        assert_eq!(request.uri, "/as/written?x=1");
        assert_eq!(request.headers["authorization"], format!("Bearer {KEY}"));
    }
}

#[tokio::test]
async fn calls_are_pieced_together_and_sent_back_with_their_reasoning() {
    let piece = |piece: Value| delta(&json!({"tool_calls": [piece]}));
    let first = events(&json!([
        delta(&json!({"reasoning_content": "Let me "})),
        delta(&json!({"reasoning_content": "look."})),
        piece(json!({"index": 0, "id": "a", "function": {"name": "nika_read", "arguments": "{\"path\":"}})),
        piece(json!({"index": 1, "id": "b", "function": {"name": "nika_done", "arguments": ""}})),
        piece(json!({"index": 0, "function": {"arguments": "\"x\"}"}})),
        {"choices": [{"delta": {}, "finish_reason": "tool_calls"}]},
    ]));
    let run = Run::scripted([first, says("ok")]).await;
    let reply = run.two_turns("deepseek/m").await;
    assert_eq!(
        calls(&reply),
        json!([["nika:read", {"path": "x"}], ["nika:done", {}]])
    );
    assert_eq!(
        run.body(0)["tools"][0]["function"]["parameters"]["required"],
        json!(["path"])
    );
    let messages = &run.body(1)["messages"];
    assert_eq!(messages[1]["reasoning_content"], "Let me look.");
    assert_eq!(
        messages[1]["tool_calls"][0]["function"],
        json!({"name": "nika_read", "arguments": "{\"path\":\"x\"}"})
    );
    assert_eq!(
        messages[3],
        json!({"role": "tool", "tool_call_id": "b", "content": "found"})
    );
}

#[tokio::test]
async fn calls_with_no_index_stay_apart_and_one_not_on_offer_keeps_its_name() {
    let call = |name| json!({"function": {"name": name, "arguments": {"path": "x"}}});
    let message = json!({"tool_calls": [call("nika_read"), call("nika_write")]});
    let run = Run::scripted([completion(&message, "tool_calls")]).await;
    let reply = run
        .ask("ollama/m", json!({"tools": ["nika:read"]}))
        .await
        .unwrap();
    assert_eq!(
        calls(&reply),
        json!([["nika:read", {"path": "x"}], ["nika:write", {"path": "x"}]])
    );
    assert_ne!(reply.tool_calls[0].id, reply.tool_calls[1].id);
}

#[tokio::test]
async fn usage_is_found_wherever_a_provider_puts_it() {
    let usage = json!({"prompt_tokens": 5, "completion_tokens": 1, "total_tokens": 25});
    let choice = json!({"delta": {"content": "hi"}, "finish_reason": "stop"});
    let mut with_usage = choice.clone();
    with_usage["usage"] = usage.clone();
    for last in [
        json!({"choices": [choice], "x_groq": {"usage": usage}}),
        json!({"choices": [with_usage]}),
    ] {
        let run = Run::scripted([events(&json!([last]))]).await;
        let usage = run.ask("groq/m", json!({})).await.unwrap().usage;
        assert_eq!((usage.input_tokens, usage.output_tokens), (5, 20));
    }
}

#[tokio::test]
async fn a_parameter_that_the_model_rejects_is_reworded_once() {
    let rejects = |message| error(400, &json!({"error": {"message": message}}));
    let run = Run::scripted([
        rejects(
            "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
        ),
        rejects("'temperature' does not support 0.2 with this model."),
        rejects("'temperature' again"),
    ])
    .await;
    let failure = run
        .ask("openai/m", json!({"temperature": 0.2, "max_tokens": 9}))
        .await
        .unwrap_err();
    assert!(
        failure.message.ends_with("'temperature' again"),
        "{failure}"
    );
    let last = run.body(2);
    assert_eq!(
        json!([
            last["max_completion_tokens"],
            last["max_tokens"],
            last["temperature"]
        ]),
        json!([9, null, null])
    );
}
