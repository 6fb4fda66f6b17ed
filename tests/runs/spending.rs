//! Which model is asked, and the cap on what that may cost.

use holdpoint_test_support::{ModelServer, Project};

const TEN_CALLS: &str = r#"
tasks:
  ask:
    for_each: { items: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9], max_parallel: 1 }
    infer: { prompt: "${{ item }}", max_tokens: 100 }
"#;

/// Each call of the test server costs $0.00021 at this model's price.
const PRICED: &str = "--model=openai/gpt-4o-mini";

#[test]
fn the_cap_stops_further_calls_and_a_higher_one_goes_on_from_there() {
    let server = ModelServer::echo();
    let project = server.project().with_flow(TEN_CALLS);
    let capped = project.run(&["flow.nika", PRICED, "--max-cost-usd", "0.0005"]);
    capped.assert_status(1);
    let calls = server.calls();
    assert!((1..=3).contains(&calls), "{}", capped.output);

    project.resume("latest", &[]).assert_status(1);
    assert_eq!(
        server.calls(),
        calls,
        "a resume keeps the cap and what was spent"
    );
    project
        .resume("latest", &["--max-cost-usd", "1"])
        .assert_status(0);
    assert_eq!(server.calls(), 10);
}

#[test]
fn parallel_calls_cannot_together_run_past_the_cap() {
    let server = ModelServer::echo();
    let project = server
        .project()
        .with_flow(&TEN_CALLS.replace(", max_parallel: 1", ""));
    project
        .run(&["flow.nika", PRICED, "--max-cost-usd", "0.0001"])
        .assert_status(1);
    assert!(server.calls() <= 1, "{} calls", server.calls());
}

#[test]
fn a_cap_that_cannot_be_enforced_refuses_before_the_call() {
    let server = ModelServer::echo();
    let project = server.project().with_flow(TEN_CALLS);
    let run = project.run(&["flow.nika", "--model=openai/unheard-of", "--max-cost-usd=1"]);
    assert_ne!(run.status, 0);
    run.assert_says("openai/unheard-of");
    assert_eq!(server.calls(), 0);
}

#[test]
fn an_unknown_price_is_shown_as_unpriced() {
    let project = ModelServer::echo().project().with_flow(TEN_CALLS);
    let output = project.holdpoint(&["run", "flow.nika", "--model=openai/unheard-of"]);
    output
        .assert_status(0)
        .assert_says("11000 tokens · 10 unpriced");
}

#[test]
fn a_model_that_is_not_one_is_refused_before_the_run() {
    let project = Project::new().with_flow(TEN_CALLS);
    for model in ["gpt-4o", "nobody/model"] {
        project
            .run(&["flow.nika", "--model", model])
            .assert_status(2)
            .assert_says(model);
    }
    assert!(project.journals().is_empty());
}

#[test]
fn the_model_flag_replaces_the_workflows_model_and_not_a_tasks_own() {
    let server = ModelServer::echo();
    let flow = format!("{TEN_CALLS}  own: {{ infer: {{ model: mock/echo, prompt: hi }} }}");
    let run = server
        .project()
        .with_flow(&flow)
        .run(&["flow.nika", PRICED]);
    assert_eq!(run.assert_status(0).value("own"), "mock(echo) · hi");
    assert_eq!(server.calls(), 10);
}
