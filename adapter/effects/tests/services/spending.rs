//! Prices, and the cap on what a run spends.

use serde_json::json;

use crate::server::{Run, says, whole};

async fn cost(run: &Run, model: &str) -> Option<f64> {
    run.ask(model, json!({})).await.unwrap().usage.cost_usd
}

#[tokio::test]
async fn a_model_costs_its_list_price_or_the_users_and_is_otherwise_unpriced() {
    let mut run = Run::served(|_| says("hi")).await;
    run.set("NIKA_VLLM_PRICE", "1/2");
    assert_eq!(cost(&run, "openai/gpt-4o-2024-08-06").await, Some(12.5));
    assert_eq!(cost(&run, "vllm/anything").await, Some(3.0));
    assert_eq!(cost(&run, "openai/gpt-4o-of-tomorrow").await, None);
    assert_eq!(cost(&run, "ollama/llama3").await, None);
}

#[tokio::test]
async fn a_gateway_says_what_it_charged() {
    let usage = json!({"prompt_tokens": 1, "completion_tokens": 1, "cost": 0.25});
    let run = Run::scripted([whole(
        &json!({"choices": [{"message": {"content": "hi"}}], "usage": usage}),
    )])
    .await;
    assert_eq!(cost(&run, "openrouter/a/b").await, Some(0.25));
}

#[tokio::test]
async fn a_cap_that_is_spent_or_cannot_be_enforced_refuses_before_the_call() {
    let mut run = Run::scripted([]).await;
    for (model, cap, words) in [
        ("ollama/m", 5.0, "NIKA_OLLAMA_PRICE"),
        ("openai/gpt-4o", 0.0, "reached"),
    ] {
        run.context.cost_cap_usd = Some(cap);
        let failure = run.ask(model, json!({})).await.unwrap_err();
        assert!(
            failure.code == "NIKA-RUN-1704" && failure.message.contains(words),
            "{failure}"
        );
    }
    assert_eq!(cost(&run, "mock/echo").await, Some(0.0));
    assert!(run.received().is_empty());
}

#[tokio::test]
async fn a_repair_is_not_bought_past_the_cap() {
    let mut run = Run::scripted([says("no JSON")]).await;
    run.context.cost_cap_usd = Some(1.0);
    let failure = run
        .ask("openai/gpt-4o", json!({"schema": {"type": "object"}}))
        .await
        .unwrap_err();
    assert_eq!(failure.code, "NIKA-RUN-1704");
    assert_eq!(failure.detail("usage").unwrap()["cost_usd"], 12.5);
}

#[tokio::test]
async fn a_priced_model_must_report_its_usage() {
    let run = Run::served(|_| whole(&json!({"choices": [{"message": {"content": "hi"}}]}))).await;
    let agent = json!({"tools": ["nika:done"]});
    assert_eq!(
        run.ask("openai/gpt-4o", json!({})).await.unwrap_err().code,
        "NIKA-INFER-003"
    );
    assert_eq!(
        run.ask("openai/gpt-4o", agent).await.unwrap_err().code,
        "NIKA-AGENT-005"
    );
    assert_eq!(cost(&run, "ollama/m").await, None);
}
