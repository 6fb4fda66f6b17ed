//! Answers that reach a run while another process holds it.

use holdpoint_test_support::{Frame, Process, Project, Run, Signal};

use crate::{BUSY, PAYMENT, payments};

pub(crate) fn holding(project: &Project) -> (Process, String) {
    let mut holder = project.spawn(&["run", "--json", "flow.nika"]);
    let requested = holder.await_stdout("approval_requested").parse().unwrap();
    let frame = Frame::parse(&requested);
    (holder, frame["digest"].as_str().unwrap().to_owned())
}

#[test]
fn the_holder_acts_on_an_answer_given_elsewhere() {
    let project = Project::new().with_flow(&format!("{PAYMENT}{BUSY}"));
    let (holder, ticket) = holding(&project);
    assert_eq!(project.gates()[0]["digest"], ticket);
    assert_eq!(
        project.answer(&ticket, "yes").assert_status(0).verdict["kind"],
        "answered"
    );
    project.answer(&ticket, "no").assert_status(3);
    project.await_effects("out/paid", 1);
    project.write("out/go", "");
    holder.finish().assert_status(0);
    assert_eq!(payments(&project), 1);
}

#[test]
fn an_answer_that_races_the_parking_is_never_lost() {
    for _ in 0..20 {
        let project = Project::new().with_flow(&format!("{PAYMENT}{BUSY}"));
        let (holder, ticket) = holding(&project);
        let answer = project.spawn(&["answer", &ticket, "yes"]);
        project.write("out/go", "");
        let (answered, held) = (answer.finish(), holder.finish());
        answered.assert_status(0);
        assert_eq!(payments(&project), 1, "{answered}{held}");
    }
}

#[test]
fn an_answer_outlives_a_holder_that_never_saw_it() {
    let project = Project::new().with_flow(&format!("{PAYMENT}{BUSY}"));
    let (holder, ticket) = holding(&project);
    project.await_effects("out/busy", 1);
    holder.signal(Signal::STOP);
    project.answer(&ticket, "yes").assert_status(0);
    holder.kill();
    project
        .resume("latest", &["--assume", "busy=done"])
        .assert_status(0);
    assert_eq!(payments(&project), 1);
}

#[test]
fn cancelling_a_run_retires_its_tickets() {
    let project = Project::new().with_flow(&format!("{PAYMENT}{BUSY}"));
    let (holder, ticket) = holding(&project);
    holder.signal(Signal::INT);
    let cancelled = Run::parse(holder.finish());
    assert_eq!(
        cancelled.assert_status(130).steps("approval_retired"),
        ["approve"]
    );
    assert!(project.gates().is_empty());
    project.write("out/go", "");
    assert_ne!(project.answer(&ticket, "yes").status, 0);
    assert_eq!(payments(&project), 0);
}
