//! A side effect that started and never settled is not run again unasked.

use std::sync::{Mutex, mpsc};

use holdpoint_test_support::{ModelServer, Project, Response, wait_until};
use serde_json::json;

use crate::{SEND, sending};

fn crashed(project: Project, sent: usize) -> Project {
    sending(&project, sent).kill();
    project.await_processes_gone("out/sent");
    project.with_file("out/go", "")
}

#[test]
fn a_resume_names_the_effect_and_both_ways_out_however_often_it_is_tried() {
    let project = crashed(Project::new().with_flow(SEND), 1);
    for _ in 0..2 {
        let refused = project.resume("latest", &[]);
        refused.assert_status(3).assert_refused("recovery_required");
        refused
            .assert_says("--from send")
            .assert_says("--assume send=");
    }
    project.edit("flow.nika", "printf real", "printf edited");
    project
        .resume("latest", &[])
        .assert_refused("recovery_required");
    assert_eq!(project.effects("out/sent"), 1);
}

#[test]
fn assume_takes_the_given_output_and_a_later_resume_keeps_it() {
    let project = crashed(Project::new().with_flow(SEND), 1);
    for args in [&["--assume", "send=id 7"][..], &[]] {
        let run = project.resume("latest", args);
        assert_eq!(run.assert_status(0).value("report"), "mock(echo) · id 7");
    }
    assert_eq!(
        (project.effects("out/prepared"), project.effects("out/sent")),
        (1, 1)
    );
}

#[test]
fn an_assumed_output_whose_digits_would_be_lost_is_refused() {
    let project = crashed(Project::new().with_flow(SEND), 1);
    let output = r#"send={"id": 123456789012345678901}"#;
    let refusal = project.holdpoint(&["run", "--resume", "latest", "--assume", output]);
    refusal.assert_status(2).assert_says("must be quoted");
}

#[test]
fn from_runs_it_again_and_nothing_before_it() {
    let project = crashed(Project::new().with_flow(SEND), 1);
    let run = project.resume("latest", &["--from", "send"]);
    assert_eq!(run.assert_status(0).value("report"), "mock(echo) · real");
    assert_eq!(
        (project.effects("out/prepared"), project.effects("out/sent")),
        (1, 2)
    );
}

#[test]
fn from_runs_again_an_effect_that_an_edit_has_renamed() {
    let project = crashed(Project::new().with_flow(SEND), 1);
    project.edit("flow.nika", "  send:", "  post:");
    project.edit("flow.nika", "tasks.send", "tasks.post");
    let resumed = project.resume("latest", &["--from", "send"]);
    assert_eq!(resumed.assert_status(0).value("post"), "real");
}

#[test]
fn each_iteration_in_a_child_is_judged_by_itself() {
    let parent =
        "tasks:\n  each: { for_each: { items: [1, 2] }, invoke: { workflow: ./child.nika } }";
    let project = crashed(
        Project::new()
            .with_flow(parent)
            .with_named_flow("child.nika", SEND),
        2,
    );
    let assume = "--assume=each[0]/send=done";
    project
        .resume("latest", &[assume])
        .assert_refused("recovery_required")
        .assert_says("each[1]/send");
    project
        .resume("latest", &[assume, "--from=each[1]/send"])
        .assert_status(0);
    assert_eq!(
        (project.effects("out/prepared"), project.effects("out/sent")),
        (2, 3)
    );
}

#[test]
fn an_approved_effect_is_unknown_to_every_copy_and_running_it_again_asks_again() {
    let gate = r#"
  approve: { invoke: { tool: "nika:prompt", args: { message: "Send?" } } }
  send:
    with: { go: "${{ tasks.approve.output }}" }
    when: ${{ with.go == true }}"#;
    let project = Project::new().with_flow(&SEND.replace("\n  send:", gate));
    let paused = project.run_flow(4);
    let answering = project.spawn(&["answer", paused.ticket("approve"), "yes"]);
    project.await_effects("out/sent", 1);
    answering.kill();
    project.await_processes_gone("out/sent");
    project.write("out/go", "");

    for trace in ["latest", paused.trace()] {
        project
            .resume(trace, &[])
            .assert_refused("recovery_required");
    }
    let reopened = project.resume(paused.trace(), &["--from", "send"]);
    assert_eq!(project.effects("out/sent"), 1);
    project
        .answer(reopened.assert_status(4).ticket("approve"), "yes")
        .assert_status(0);
    assert_eq!(project.effects("out/sent"), 2);
}

#[test]
fn an_agent_keeps_its_turns_and_tool_calls_and_repeats_only_the_lost_model_call() {
    let (release, held) = mpsc::channel::<()>();
    let held = Mutex::new(held);
    let server = ModelServer::replying(move |request| {
        if ModelServer::tool_results(request) == 0 {
            let args = json!({"path": "out/ledger", "find": "end", "replace": "paid end"});
            return Response::ToolCall { name: "edit", args };
        }
        held.lock().unwrap().recv().ok();
        Response::Text("finished".into())
    });
    let flow = "tasks:\n  work: { agent: { model: openai/gpt-4o-mini, prompt: Pay, tools: ['nika:edit'] } }";
    let project = server
        .project()
        .with_flow(flow)
        .with_file("out/ledger", "end");
    let process = project.spawn(&["run", "flow.nika"]);
    wait_until("the second turn has begun", || server.calls() == 2);
    process.kill();
    drop(release);

    assert_eq!(
        project.resume("latest", &[]).assert_status(0).value("work"),
        "finished"
    );
    assert_eq!(
        (project.read("out/ledger").as_str(), server.calls()),
        ("paid end", 3)
    );
}
