//! Gates that follow, or lie inside, a step that ended badly.

use holdpoint_test_support::{Project, Run};

use crate::{PAYMENT, YES, payments};

/// [`PAYMENT`], whose gate asks once `work` and its cleanup are over.
fn paying_after(work: &str) -> Project {
    let payment = PAYMENT.replace("approve: {", "approve: { after: { work: terminal },");
    let tidy = r#"tidy: { after: { work: unwind }, exec: { shell: "echo >> out/tidied" } }"#;
    Project::new().with_flow(&format!("{payment}  work: {work}\n  {tidy}\n"))
}

/// The answer is taken, and nothing before the gate runs again.
#[track_caller]
fn assert_answerable(project: &Project, status: i32) {
    project.run_flow(4);
    project.resume("latest", &YES).assert_status(status);
    assert_eq!((payments(project), project.effects("out/tidied")), (1, 1));
}

fn reading_a_link_out() -> Project {
    let project = paying_after(
        r#"{ invoke: { tool: "nika:read", args: { path: out/link } }, on_error: { skip: true } }"#,
    );
    let outside = project.write("outside", "text");
    std::os::unix::fs::symlink(outside, project.path("out/link")).unwrap();
    project
}

#[test]
fn a_gate_after_a_refused_call_can_be_answered() {
    assert_answerable(&reading_a_link_out(), 0);
}

#[test]
fn a_refused_call_is_made_again_under_other_permits() {
    let project = reading_a_link_out();
    project.run_flow(4);
    project.edit("flow.nika", "read: [", r#"read: ["outside", "#);
    let resumed = project.resume("latest", &[]);
    assert_eq!(resumed.assert_status(4).value("work"), "text");
}

#[test]
fn a_gate_after_a_fan_out_that_failed_fast_can_be_answered() {
    let project = paying_after(
        r#"{ for_each: { items: [1h, soon] }, invoke: { tool: "nika:wait", args: { duration: "${{ item }}" } } }"#,
    );
    assert_answerable(&project, 1);
}

#[test]
fn a_gate_after_an_iteration_that_could_not_be_rendered_can_be_answered() {
    let project = paying_after(
        r#"{ for_each: { items: [{ a: 1 }, {}] }, infer: { prompt: "${{ item.a }}" }, on_error: { skip: true } }"#,
    );
    assert_answerable(&project, 0);
}

#[test]
fn an_effect_that_a_timeout_cut_short_is_unknown_only_once_it_would_run_again() {
    let project = paying_after(r#"{ timeout: "500ms", invoke: { workflow: ./child.nika } }"#)
        .with_named_flow(
            "child.nika",
            r#"tasks: { slow: { exec: { command: [sleep, "600"] } } }"#,
        );
    assert_answerable(&project, 1);
    let shown = project.holdpoint(&["trace", "show", "--json"]).json();
    assert_eq!(shown["outcome_unknown"][0], "work/slow");
    project
        .resume("latest", &[])
        .assert_refused("recovery_required");
}

/// [`PAYMENT`] as a child that fails after its gate, whatever the answer.
fn with_failing_child(parent: &str) -> Project {
    let broken = r#"  broken: { after: { pay: terminal }, exec: { command: ["false"] } }"#;
    Project::new()
        .with_flow(parent)
        .with_named_flow("child.nika", &format!("{PAYMENT}{broken}"))
}

#[test]
fn a_retried_child_goes_on_under_its_last_decision() {
    let project = with_failing_child(
        "
tasks:
  call:
    invoke: { workflow: ./child.nika }
    retry: { max_attempts: 2, backoff_ms: 1, on_codes: [NIKA-EXEC-001] }
",
    );
    project.edit("child.nika", "'echo", "'test -e out/open && echo");
    project.run_flow(4);
    let resume = |args: &[&str]| project.resume("latest", args);
    resume(&["--answer=call/approve=yes"]).assert_status(1);
    project.write("out/open", "");
    resume(&["--from=call/approve"]).assert_status(4);
    resume(&["--answer=call/approve=no"]).assert_status(1);
    assert_eq!(payments(&project), 0);
}

/// `ship` follows a child that was recovered after its gate, has failed twice, and was then edited.
fn asking_again_from_a_recovered_child() -> (Project, Run) {
    let project = with_failing_child(
        r#"
tasks:
  call: { invoke: { workflow: ./child.nika }, on_error: { recover: {} } }
  ship: { after: { call: success }, exec: { shell: "echo one >> out/shipped; false" } }
"#,
    );
    project.run_flow(4);
    let resume = |args: &[&str]| project.resume("latest", args);
    resume(&["--answer=call/approve=yes"]).assert_status(1);
    let failed = resume(&[]);
    failed.assert_status(1);
    project.edit("flow.nika", "echo one", "echo two");
    for _ in 0..2 {
        resume(&[]).assert_status(4);
    }
    assert_eq!(project.read("out/shipped"), "one\none\n");
    (project, failed)
}

#[test]
fn a_gate_in_a_recovered_child_asks_again_about_what_its_caller_does() {
    let (project, _) = asking_again_from_a_recovered_child();
    let resumed = project.resume("latest", &["--answer=call/approve=yes"]);
    resumed.assert_status(1);
    assert_eq!(project.read("out/shipped"), "one\none\ntwo\n");
    assert_eq!(payments(&project), 1);
}

#[test]
fn a_later_denial_in_a_recovered_child_binds_every_journal() {
    let (project, failed) = asking_again_from_a_recovered_child();
    let denied = project.resume("latest", &["--answer=call/approve=no"]);
    denied.assert_status(1).assert_says("--from 'call/approve'");
    project.edit("flow.nika", "echo two", "echo one");
    for trace in ["latest", failed.trace()] {
        let resumed = project.resume(trace, &[]);
        resumed.assert_status(1).assert_says("answered otherwise");
    }
    assert_eq!(project.read("out/shipped"), "one\none\n");
}
