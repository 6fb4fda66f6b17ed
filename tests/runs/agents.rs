//! Agent loops, against a scripted model.

use holdpoint_test_support::{ModelServer, Response};
use serde_json::{Value, json};

const AGENT: &str = r#"
tasks:
  work:
    agent:
      model: openai/gpt-4o-mini
      prompt: Keep notes
      tools: ["nika:write", "nika:read", "nika:done"]
      max_turns: 4
"#;

/// Makes these tool calls, one a turn, and then repeats the last tool's result.
fn calling(calls: Vec<(&'static str, Value)>) -> ModelServer {
    ModelServer::replying(
        move |request| match calls.get(ModelServer::tool_results(request)) {
            Some((name, args)) => Response::ToolCall {
                name,
                args: args.clone(),
            },
            None => Response::Text(ModelServer::last_message(request).to_owned()),
        },
    )
}

fn write(path: &str) -> (&'static str, Value) {
    (
        "write",
        json!({"path": path, "content": "remember the milk"}),
    )
}

#[test]
fn tool_results_go_back_to_the_model() {
    let server = calling(vec![
        write("out/note"),
        ("read", json!({"path": "out/note"})),
    ]);
    let project = server.project().with_flow(AGENT);
    let run = project.run_flow(0);
    assert_eq!(run.value("work"), "remember the milk");
    assert_eq!(run.value("work#1.1"), "out/note");
    assert_eq!(server.calls(), 3);
    project.assert_journals_verify();
}

#[test]
fn a_tools_error_is_the_models_to_handle() {
    for args in [json!({"path": "out/missing"}), json!({"wrong": 1})] {
        let run = calling(vec![("read", args)])
            .project()
            .with_flow(AGENT)
            .run_flow(0);
        assert!(
            run.value("work").to_string().contains("NIKA-"),
            "{}",
            run.output
        );
    }
}

#[test]
fn a_step_outside_the_permits_or_the_whitelist_ends_the_agent() {
    let glob = ("nika_glob", json!({"pattern": "out/*"}));
    for (call, code) in [(write("elsewhere"), "NIKA-SEC-004"), (glob, "NIKA-SEC-002")] {
        let server = calling(vec![call]);
        let project = server.project().with_flow(AGENT);
        assert_eq!(project.run_flow(1).verdict["error"]["code"], code);
        assert_eq!(server.calls(), 1);
        assert!(!project.path("elsewhere").exists());
    }
}

#[test]
fn done_gives_the_result_which_must_fit_the_contract() {
    let flow = format!("{AGENT}    returns: {{ object: {{ count: integer }} }}\n");
    let good = calling(vec![("done", json!({"result": {"count": 2}}))]);
    assert_eq!(
        good.project().with_flow(&flow).run_flow(0).value("work"),
        json!({"count": 2})
    );
    let bad = calling(vec![("done", json!({"result": {"count": "two"}}))]);
    bad.project().with_flow(&flow).run_flow(1);
}

#[test]
fn budgets_of_turns_and_tokens_end_the_loop() {
    let tokens = AGENT.replace("max_turns: 4", "max_tokens_total: 2000");
    for (flow, code, calls) in [(AGENT, "NIKA-AGENT-001", 4), (&tokens, "NIKA-AGENT-002", 2)] {
        let server = calling(vec![write("out/note"); 9]);
        let run = server.project().with_flow(flow).run_flow(1);
        assert_eq!(run.verdict["error"]["code"], code);
        assert_eq!(server.calls(), calls);
    }
}

#[test]
fn a_resume_pays_for_no_turn_twice() {
    let server = calling(vec![write("out/note"); 5]);
    let project = server.project().with_flow(AGENT);
    let exhausted = project.run_flow(1);
    project.edit("flow.nika", "max_turns: 4", "max_turns: 9");
    project.resume(exhausted.trace(), &[]).assert_status(0);
    assert_eq!(server.calls(), 6);
}

#[test]
fn skills_join_the_system_prompt_and_an_edit_to_one_runs_the_agent_again() {
    let server = ModelServer::echo();
    let flow = format!("{AGENT}      system: Be brief.\n      skills: [out/SKILL.md]\n");
    let skill = "---\nname: notes\ndescription: Takes notes\n---\n\nUse bullets.\n";
    let project = server
        .project()
        .with_flow(&flow)
        .with_file("out/SKILL.md", skill);
    let run = project.run_flow(0);
    let system = "Be brief.\n\n## Skills\n\n### notes\n\nTakes notes\n\nUse bullets.";
    assert_eq!(server.requests()[0]["messages"][0]["content"], system);
    project.edit("out/SKILL.md", "bullets", "prose");
    project.resume(run.trace(), &[]).assert_status(0);
    assert_eq!(server.calls(), 2);
}
