//! A real model behind a real chat completions server, such as `llama-server`.

use serde_json::json;

use crate::server::Run;

#[tokio::test]
#[ignore = "needs LOCAL_MODEL_URL, the complete endpoint, and LOCAL_MODEL, a model that it serves"]
async fn opt_in_a_local_model_streams_obeys_a_schema_and_is_cut_off() {
    let mut run = Run::scripted([]).await;
    run.set(
        "NIKA_OPENAI_BASE_URL",
        &std::env::var("LOCAL_MODEL_URL").unwrap(),
    );
    let model = format!("openai/{}", std::env::var("LOCAL_MODEL").unwrap());
    let mut call =
        json!({"prompt": "What is the capital of France?", "temperature": 0, "max_tokens": 200});

    let reply = run.ask(&model, call.clone()).await.unwrap();
    assert!(
        reply.text.contains("Paris") && reply.usage.output_tokens > 0,
        "{reply:?}"
    );
    assert!(run.tokens().len() > 1 && run.tokens().concat() == reply.text);

    let city = json!({"enum": ["Paris", "Rome"]});
    call["schema"] = json!({"type": "object", "required": ["city"], "properties": {"city": city}, "additionalProperties": false});
    assert!(run.ask(&model, call).await.unwrap().structured.unwrap()["city"].is_string());

    let cut = json!({"prompt": "Tell a long story.", "max_tokens": 3});
    assert_eq!(
        run.ask(&model, cut).await.unwrap_err().code,
        "NIKA-INFER-005"
    );
}
