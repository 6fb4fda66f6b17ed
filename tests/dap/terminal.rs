//! `holdpoint debug`, with piped input.

use holdpoint_test_support::{Output, Project, Signal};

use crate::workflows::{BROKEN, EFFECTS, FILE, SHIP, SLOW, frames, line_of, project};

fn debug(project: &Project, arguments: &[&str], input: &str) -> Output {
    let mut process = project.spawn(&[&["debug"], arguments].concat());
    process.send(input);
    process.finish()
}

#[test]
fn a_run_is_stepped_to_its_gate_and_approved() {
    let project = project(SHIP);
    let input = "prompt\r\nnext\ncontinue\n\napprove\napprove\ncontinue\n";
    debug(&project, &[FILE, "--var", "version=2.0"], input)
        .assert_status(0)
        .assert_says(&format!(
            "stopped (entry) before draft\nflow.nika:{} |   draft:",
            line_of(SHIP, "draft:")
        ))
        .assert_says(r#""Notes for 2.0\n""#)
        .assert_says("stopped (approval) approve asks: Ship 2.0?")
        .assert_says("echo published")
        .assert_says("no run is waiting for an answer")
        .assert_says("this gate has its answer")
        .assert_says("shipped = true");
    assert_eq!(project.effects(EFFECTS), 1);
    assert_eq!(frames(&project, "approval_decided")[0]["door"], "terminal");
}

#[test]
fn the_end_of_input_parks_the_run_and_says_how_to_resume() {
    let project = project(SHIP);
    let parked = debug(&project, &[FILE], "continue\n");
    parked.assert_status(4).assert_says("holdpoint answer ");
    let (_, command) = parked
        .stdout
        .trim_end()
        .split_once("resume: holdpoint debug ")
        .unwrap();
    debug(
        &project,
        &command.split(' ').collect::<Vec<_>>(),
        "approve\ncontinue\n",
    )
    .assert_status(0);
    assert_eq!(project.effects(EFFECTS), 1);
}

#[test]
fn a_failed_run_is_replayed() {
    let project = project(BROKEN);
    debug(&project, &[FILE], "c\nc\n")
        .assert_status(1)
        .assert_says("stopped (exception) build failed");
    debug(&project, &["--replay", "latest"], "c\nback\nshell\nquit\n")
        .assert_status(0)
        .assert_says("exit 3\"");
}

#[test]
fn an_interrupt_pauses_and_a_second_stops_waiting_for_a_parked_run() {
    let project = project(SLOW);
    let mut process = project.spawn(&["debug", FILE]);
    process.send("continue\n");
    process.await_stdout("waiting");
    process.signal(Signal::INT);
    process.await_stdout("stopped (pause) during wait");
    process.send("quit\n");
    process.await_stdout("waiting for wait to finish");
    process.signal(Signal::INT);
    process
        .wait()
        .assert_status(3)
        .assert_says("run interrupted");
    project.await_processes_gone("out/pid");
}

#[test]
fn a_workflows_text_cannot_command_the_terminal() {
    let project = project(&SHIP.replace("Ship $", r"\e[2JShip $"));
    let output = debug(&project, &[FILE], "continue\n");
    output.assert_says(r"\u{1b}[2JShip");
}

#[test]
fn what_cannot_be_debugged_is_a_usage_error() {
    let project = project(&SHIP.replace("tasks.draft", "tasks.darft"));
    project
        .holdpoint(&["debug", FILE])
        .assert_status(2)
        .assert_says("darft");
    project
        .holdpoint(&["debug", "gone.nika"])
        .assert_status(2)
        .assert_says("gone.nika");
}

#[test]
fn a_newcomer_is_told_what_to_type() {
    let project = project(SHIP).with_file("broken.nika", BROKEN);
    debug(&project, &[FILE], "continue\nyes\n")
        .assert_says("`help` lists the rest")
        .assert_says("this gate takes approve [reason] or deny [reason]");

    let failed = project.holdpoint(&["run", "broken.nika"]);
    let (_, next) = failed.stderr.split_once("`holdpoint debug ").unwrap();
    let arguments: Vec<_> = next.split_once('`').unwrap().0.split(' ').collect();
    debug(&project, &arguments, "continue\n")
        .assert_says("stopped (entry) before build")
        .assert_says("save a fix and `retry`");
}

#[test]
fn a_terminal_that_closes_lets_the_call_in_flight_finish() {
    let project = project(SLOW);
    let mut process = project.spawn(&["debug", FILE]);
    process.send("continue\n");
    process.await_stdout("waiting");
    process.signal(Signal::HUP);
    process.await_stdout("waiting for wait to finish");
    project.write("out/go", "");
    process.wait().assert_status(4);
    project.resume("latest", &[]).assert_status(0);
}
