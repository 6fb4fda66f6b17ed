//! Attaching to a run that another process holds, and to a resident's job.

use holdpoint_test_support::{Process, Project, text, wait_until};
use serde_json::{Value, json};

use crate::editor::{Editor, assert_has};
use crate::workflows::{EFFECTS, FILE, SHIP, SLOW, project};

const AT_GATE: &str = "approval at approve";

fn attach(project: &Project, arguments: Value) -> Editor<'_> {
    let mut editor = Editor::initialize(project);
    editor.call("attach", arguments);
    editor.call("configurationDone", Value::Null);
    editor
}

fn start_slow_run(project: &Project) -> Process {
    let holder = project.spawn(&["run", FILE]);
    wait_until("the command has started", || {
        project.path("out/pid").exists()
    });
    holder
}

#[test]
fn an_attached_editor_steps_back_and_answers_for_the_holder() {
    let project = project(SHIP);
    let mut holder = Editor::stopped(&project, json!({}), AT_GATE);
    let mut editor = attach(&project, json!({"run": "latest"}));
    assert_eq!(editor.next_stop().summary(), AT_GATE);
    assert_eq!(editor.go("continue"), AT_GATE);
    assert_eq!(editor.go("stepBack"), "step at draft");
    assert_has(&editor.console_refusal("retry"), "only being watched");
    assert_eq!(editor.go("continue"), AT_GATE);
    editor.console("approve");
    assert_has(&editor.console_refusal("approve"), "no_gate_waiting");

    holder.await_output("approved by tester");
    assert_eq!(holder.finish(), 0);
    assert_eq!(editor.finish(), 0);
    assert_eq!(project.effects(EFFECTS), 1);
}

#[test]
fn a_breakpoint_stops_the_view_and_not_the_run() {
    let project = project(SLOW);
    let holder = start_slow_run(&project);
    let mut editor = attach(&project, json!({"run": "latest"}));
    assert_eq!(editor.go("pause"), "pause at wait");
    editor.break_on(&[("then:", json!({}))]);
    editor.send("continue");
    project.write("out/go", "");
    assert_eq!(editor.next_stop().summary(), "breakpoint at then");
    holder.finish().assert_status(0);
    assert_eq!(editor.shown(&["Tasks"])["then"], "pending");
    assert_eq!(editor.finish(), 0);
}

#[test]
fn detaching_leaves_the_run_alone_and_a_dead_holder_is_noticed() {
    let project = project(SLOW);
    let holder = start_slow_run(&project);
    let mut editor = attach(&project, json!({"run": "latest"}));
    editor.call("disconnect", json!({"terminateDebuggee": true}));
    assert!(editor.events("exited").is_empty());

    let mut editor = attach(&project, json!({"run": "latest"}));
    holder.kill();
    assert_eq!(editor.exit_status(), 3);
    assert_has(&editor.output(), "interrupted");
}

#[test]
fn a_parked_run_is_followed_into_its_next_journal() {
    let project = project(SHIP);
    let run = project.run(&[FILE]);
    let mut editor = attach(&project, json!({"run": run.trace()}));
    assert_eq!(editor.next_stop().summary(), AT_GATE);
    project
        .holdpoint(&["answer", run.ticket("approve"), "yes"])
        .assert_status(0);
    assert_has(&editor.console_refusal("approve"), "approval.replayed");
    editor.send("continue");
    editor.remaining_stops();
    assert_has(&editor.output(), "shipped = true");
    assert_eq!(project.effects(EFFECTS), 1);
}

#[test]
fn a_parked_run_that_is_answered_from_here_goes_on_here() {
    let project = project(SHIP);
    project.run(&[FILE]).assert_status(4);
    let mut editor = attach(&project, json!({"run": "latest"}));
    assert_eq!(editor.next_stop().summary(), AT_GATE);
    editor.console("approve");
    assert_eq!(project.effects(EFFECTS), 0);
    assert_eq!(editor.finish(), 0);
    assert_eq!(project.effects(EFFECTS), 1);
}

#[test]
fn an_editor_approves_a_paused_job_and_detaches_while_it_carries_on() {
    let project = project(SHIP);
    let mut resident =
        project.spawn(&["serve", "--bind", "127.0.0.1:0", "--token-file", "../token"]);
    let url = resident.await_stdout("http://");
    let url = url
        .split_whitespace()
        .find(|word| word.starts_with("http://"))
        .unwrap();
    let job = project
        .holdpoint(&["jobs", "submit", FILE, "--json", "--token-file", "../token"])
        .json();
    let arguments = json!({"url": url, "tokenFile": "../token", "job": job["id"]});

    let mut stranger = arguments.clone();
    stranger["job"] = "nobody".into();
    assert_has(
        &Editor::initialize(&project).refusal("attach", stranger),
        "job",
    );

    let mut editor = attach(&project, arguments.clone());
    assert_eq!(editor.next_stop().summary(), AT_GATE);
    assert_eq!(editor.go("stepBack"), "step at draft");
    assert_eq!(editor.go("continue"), AT_GATE);
    let answer = json!({"ticket": editor.gates()[0]["ticket"], "value": true});
    let mut watcher = attach(&project, arguments);
    editor.call("holdpoint/answer", answer.clone());
    let again = editor.request("holdpoint/answer", answer);
    assert!(
        ["gate_settled", "approval.replayed"]
            .contains(&text(&again["body"]["error"]["variables"]["code"]))
    );
    editor.call("disconnect", Value::Null);

    watcher.remaining_stops();
    assert_has(&watcher.output(), "shipped = true");
    assert_eq!(project.effects(EFFECTS), 1);
}
