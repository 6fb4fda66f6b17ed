//! A run with a person at its terminal.

use holdpoint_test_support::{Process, Project, binary};

use crate::{PAYMENT, SHIPMENT, payments};

/// Runs `flow` on a pseudo-terminal, up to its first question.
fn attended(flow: &str) -> (Project, Process) {
    attended_with(flow, "")
}

fn attended_with(flow: &str, flags: &str) -> (Project, Process) {
    let project = Project::new()
        .with_flow(flow)
        .with_env("HOLDPOINT", binary());
    let mut script = project.program("script");
    let command = format!(r#"exec "$HOLDPOINT" run flow.nika {flags}"#);
    script.args(["-qefc", &command, "/dev/null"]);
    let mut terminal = Process::spawn(&mut script);
    terminal.await_stdout("expires in");
    (project, terminal)
}

#[test]
#[ignore = "needs script"]
fn a_gate_asks_despite_its_default_until_the_answer_fits() {
    let (project, mut terminal) =
        attended(&PAYMENT.replace("\"Pay?\"", "\"Pay?\", default: false"));
    terminal.send("\nperhaps\n");
    terminal.await_stdout("invalid_answer");
    terminal.send("yes\n");
    terminal.wait().assert_status(0);
    assert_eq!(payments(&project), 1);
}

#[test]
#[ignore = "needs script"]
fn typing_ahead_does_not_answer_the_next_gate() {
    let (project, mut terminal) = attended(&format!("{PAYMENT}{SHIPMENT}"));
    terminal.send("yes\nyes\n");
    terminal.await_stdout("expires in");
    terminal.send("\u{4}");
    terminal
        .wait()
        .assert_status(4)
        .assert_says("holdpoint answer");
    assert_eq!((payments(&project), project.effects("out/shipped")), (1, 0));
    assert_eq!(project.gates()[0]["task"], "again");
}

#[test]
#[ignore = "needs script"]
fn an_answer_given_elsewhere_closes_the_question() {
    let (project, terminal) = attended(PAYMENT);
    let ticket = project.gates()[0]["digest"].take();
    project
        .answer(ticket.as_str().unwrap(), "yes")
        .assert_status(0);
    terminal
        .wait()
        .assert_status(0)
        .assert_says("answered true");
    assert_eq!(payments(&project), 1);
}

#[test]
#[ignore = "needs script"]
fn control_c_at_a_question_cancels_the_run() {
    let (project, mut terminal) = attended(PAYMENT);
    terminal.send("\u{3}");
    terminal.wait().assert_status(130);
    assert_eq!((payments(&project), project.gates().len()), (0, 0));
}

#[test]
#[ignore = "needs script"]
fn a_late_answer_is_dropped_and_the_question_asked_again() {
    let (project, mut terminal) = attended_with(PAYMENT, "--approval-ttl 2");
    crate::await_expiry(&project);
    terminal.send("yes\n");
    terminal.await_stdout("ticket_renewed");
    terminal.await_stdout("releases");
    terminal.send("\u{4}");
    terminal.wait().assert_status(4);
    assert_eq!((payments(&project), project.gates().len()), (0, 1));
}
