//! Gates in iterations, in child workflows and in agents.

use holdpoint_test_support::{ModelServer, Project, Response};
use serde_json::json;

use crate::{PAYMENT, YES, paused, payments};

#[test]
fn every_iteration_has_its_own_ticket_beyond_the_limit_of_five() {
    let (project, run) = paused(
        r#"
tasks:
  ask:
    for_each: { items: [a, a, a, a, a, a, a] }
    invoke: { tool: "nika:prompt", args: { message: "Keep ${{ item }}?" } }
"#,
    );
    assert_eq!(project.gates().len(), 7);
    assert_ne!(project.resume("latest", &["--answer=ask=yes"]).status, 0);
    project
        .resume("latest", &["--answer=ask[3]=no"])
        .assert_status(4);
    let answer = |index| project.answer(run.ticket(&format!("ask[{index}]")), "yes");
    let [.., last] = [6, 5, 4, 2, 1, 0].map(answer);
    let answers = json!([true, true, true, false, true, true, true]);
    assert_eq!(last.assert_status(0).value("ask"), answers);
}

fn calling_payments() -> Project {
    let parent = r#"
tasks:
  each:
    for_each: { items: [10, 20] }
    invoke: { workflow: ./child.nika, args: { amount: "${{ item }}" } }
"#;
    Project::new()
        .with_flow(parent)
        .with_named_flow("child.nika", PAYMENT)
}

#[test]
fn a_gate_in_a_child_pauses_its_parent_and_releases_only_its_own_work() {
    let project = calling_payments();
    let run = project.run_flow(4);
    assert_eq!(project.gates().len(), 2);
    project
        .answer(run.ticket("each[1]/approve"), "yes")
        .assert_status(4);
    assert_eq!(project.read("out/paid"), "20\n");
    project
        .resume("latest", &["--answer=each[0]/approve=no"])
        .assert_status(0);
    project.resume(run.trace(), &[]).assert_status(0);
    assert_eq!(project.read("out/paid"), "20\n");
    project.assert_journals_verify();
}

#[test]
fn a_childs_own_journal_is_no_way_around_its_ticket() {
    let project = calling_payments();
    let run = project.run_flow(4);
    let journals = project.journals();
    project
        .answer(run.ticket("each[0]/approve"), "yes")
        .assert_status(4);
    for journal in journals {
        project.resume(journal.to_str().unwrap(), &YES);
    }
    assert_eq!(payments(&project), 1);
}

#[test]
fn a_gate_guards_and_binds_the_child_that_it_releases() {
    let (gate, _) = PAYMENT.split_once("    exec:").unwrap();
    let child = "tasks:\n  send: { exec: { shell: 'echo 10 >> out/paid' } }";
    let parent = format!("{gate}    invoke: {{ workflow: ./child.nika }}");
    let project = Project::new()
        .with_flow(&parent)
        .with_named_flow("child.nika", child);
    let run = project.run_flow(4);
    run.assert_says("echo 10");
    project.edit("child.nika", "echo 10", "echo 9999");
    project
        .resume("latest", &YES)
        .assert_refused("approval.content_mismatch");
    project.edit("child.nika", "echo 9999", "echo 10");
    project.resume("latest", &YES).assert_status(0);
    project.resume(run.trace(), &[]).assert_status(0);
    project
        .resume("latest", &["--from", "pay/send"])
        .assert_status(4);
    assert_eq!(payments(&project), 1);
}

#[test]
fn a_childs_gate_guards_what_its_caller_does_with_the_answer() {
    let child = r#"
tasks:
  ask: { invoke: { tool: "nika:prompt", args: { message: "Pay?" } } }
outputs: { go: "${{ tasks.ask.output }}" }
"#;
    let parent = PAYMENT
        .replace(
            r#"tool: "nika:prompt", args: { message: "Pay?" }"#,
            "workflow: ./child.nika",
        )
        .replace("approve.output", "approve.output.go");
    let project = Project::new()
        .with_flow(&parent)
        .with_named_flow("child.nika", child);
    let run = project.run_flow(4);
    let yes = "--answer=approve/ask=yes";
    project
        .resume("latest", &[yes, "--var=amount=9"])
        .assert_refused("approval.content_mismatch");
    project.resume("latest", &[yes]).assert_status(0);
    project.resume(run.trace(), &[]).assert_status(0);
    assert_eq!(payments(&project), 1);
}

const AGENT: &str = r#"
tasks:
  work:
    agent: { model: openai/gpt-4o-mini, prompt: Settle up, tools: ["nika:prompt", "nika:edit"] }
"#;

/// Asks `questions` times, and then adds a line to `out/paid` whatever the answers were.
fn asking_agent(questions: usize) -> (ModelServer, Project) {
    let server = ModelServer::replying(move |request| match ModelServer::tool_results(request) {
        turn if turn < questions => Response::ToolCall {
            name: "prompt",
            args: json!({"message": format!("Question {turn}?"), "default": true}),
        },
        turn if turn == questions => Response::ToolCall {
            name: "edit",
            args: json!({"path": "out/ledger", "find": "end", "replace": "paid\nend"}),
        },
        _ => Response::Text("finished".into()),
    });
    let project = server
        .project()
        .with_flow(AGENT)
        .with_file("out/ledger", "end");
    (server, project)
}

#[test]
fn an_agents_question_is_a_gate_that_its_own_default_cannot_open() {
    let (server, project) = asking_agent(1);
    let run = project.run_flow(4);
    project
        .answer(run.ticket("work#1.1"), "yes")
        .assert_status(0);
    assert_eq!(server.calls(), 3);
    project.resume(run.trace(), &[]);
    assert_eq!(project.read("out/ledger"), "paid\nend");
}

#[test]
fn a_denied_agent_makes_no_further_side_effect() {
    let (_server, project) = asking_agent(1);
    let run = project.run_flow(4);
    project.answer(run.ticket("work#1.1"), "no");
    project.resume("latest", &[]);
    assert_eq!(project.read("out/ledger"), "end");
}

#[test]
fn an_agent_cannot_ask_a_sixth_time() {
    let (_server, project) = asking_agent(6);
    let mut run = project.run_flow(4);
    for turn in 1..=5 {
        run = project.answer(run.ticket(&format!("work#{turn}.1")), "yes");
    }
    run.assert_says("NIKA-SEC-010");
    assert!(project.gates().is_empty());
    assert_eq!(project.read("out/ledger"), "end");
}
