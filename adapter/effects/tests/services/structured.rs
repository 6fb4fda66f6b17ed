//! Replies that must match a schema.

use serde_json::{Value, json};

use crate::server::{Run, completion, error, says};

pub(crate) fn schema() -> Value {
    json!({"type": "object", "required": ["count"], "properties": {"count": {"type": "integer"}}})
}

#[tokio::test]
async fn each_format_is_given_the_schema_in_its_own_way() {
    let run = Run::served(|_| error(500, &json!({}))).await;
    for (model, pointer) in [
        ("openai/m", "/response_format/json_schema/schema"),
        ("anthropic/m", "/output_config/format/schema"),
        ("gemini/m", "/generationConfig/responseJsonSchema"),
    ] {
        run.ask(model, json!({"schema": schema()}))
            .await
            .unwrap_err();
        assert_eq!(
            run.received().last().unwrap().body.pointer(pointer),
            Some(&schema()),
            "{model}"
        );
    }
}

#[tokio::test]
async fn a_server_with_no_json_mode_is_asked_in_words() {
    let rejection = error(
        400,
        &json!({"error": {"message": "response_format is unavailable"}}),
    );
    let run = Run::scripted([rejection, says("Here:\n```json\n{\"count\": 2}\n```")]).await;
    let reply = run
        .ask("openai/m", json!({"schema": schema()}))
        .await
        .unwrap();
    assert_eq!(reply.structured, Some(json!({"count": 2})));
    assert!(run.body(1).get("response_format").is_none());
    assert!(
        run.body(1)["messages"][0]["content"]
            .as_str()
            .unwrap()
            .ends_with(&schema().to_string())
    );
}

#[tokio::test]
async fn a_misfit_is_shown_to_the_model_and_both_tries_are_billed() {
    let run = Run::scripted([says(r#"{"count": "two"}"#), says(r#"{"count": 2}"#)]).await;
    let reply = run
        .ask("openai/gpt-4o", json!({"schema": schema()}))
        .await
        .unwrap();
    assert_eq!(
        (reply.structured, reply.usage.cost_usd),
        (Some(json!({"count": 2})), Some(25.0))
    );
    assert!(
        run.body(1)["messages"][3]["content"]
            .as_str()
            .unwrap()
            .contains("at /count")
    );
}

#[tokio::test]
async fn the_third_misfit_fails() {
    let run = Run::served(|_| says("{}")).await;
    let failure = run
        .ask("openai/m", json!({"schema": schema()}))
        .await
        .unwrap_err();
    assert_eq!(
        (&*failure.code, run.received().len()),
        ("NIKA-INFER-002", 3)
    );
}

#[tokio::test]
async fn the_result_of_done_is_held_to_the_schema() {
    let done = |result: Value| {
        let function =
            json!({"name": "nika_done", "arguments": json!({"result": result}).to_string()});
        completion(
            &json!({"tool_calls": [{"id": "a", "function": function}]}),
            "tool_calls",
        )
    };
    let run = Run::scripted([done(json!({})), done(json!({"count": 2}))]).await;
    let reply = run
        .ask(
            "openai/m",
            json!({"schema": schema(), "tools": ["nika:done"]}),
        )
        .await
        .unwrap();
    assert_eq!(reply.structured, Some(json!({"count": 2})));
    assert_eq!(
        run.body(0)["tools"][0]["function"]["parameters"]["properties"]["result"],
        schema()
    );
    assert_eq!(run.body(1)["messages"][3]["tool_call_id"], "a");
}
