//! Ctrl-C and `SIGTERM`.

use holdpoint_test_support::{Project, Run, Signal};

use crate::{SEND, sending};

const CLEANUP: &str = r#"
  clean: { after: { send: unwind }, exec: { shell: "echo >> out/cleaned" } }
  never_started: { after: { report: unwind }, exec: { shell: "echo >> out/never" } }
  always: { after: { send: terminal }, exec: { shell: "echo >> out/never" } }
"#;

#[test]
fn an_interrupt_ends_commands_and_runs_only_their_cleanup() {
    for signal in [Signal::INT, Signal::TERM] {
        let project = Project::new().with_flow(&format!("{SEND}{CLEANUP}"));
        let process = sending(&project, 1);
        process.signal(signal);
        let run = Run::parse(process.finish());
        assert_eq!(run.assert_status(130).verdict["status"], "cancelled");
        assert_eq!(run.ending("send"), "cancelled/operator");
        assert_eq!(
            (project.effects("out/cleaned"), project.effects("out/never")),
            (1, 0)
        );
        project.await_processes_gone("out/sent");
        project.assert_journals_verify();
    }
}

#[test]
fn a_second_interrupt_ends_the_cleanup_too() {
    let slow = CLEANUP.replace(
        "out/cleaned\" }",
        "out/cleaned; sleep 600\" }, timeout: '10m'",
    );
    let project = Project::new().with_flow(&format!("{SEND}{slow}"));
    let process = sending(&project, 1);
    process.signal(Signal::INT);
    project.await_effects("out/cleaned", 1);
    process.signal(Signal::INT);
    process.finish().assert_status(130);
}

#[test]
fn an_effect_that_was_cut_short_is_not_repeated_unasked() {
    let project = Project::new().with_flow(SEND);
    let process = sending(&project, 1);
    process.signal(Signal::INT);
    process.finish().assert_status(130);
    project.write("out/go", "");
    project
        .resume("latest", &[])
        .assert_refused("recovery_required");
    project
        .resume("latest", &["--from", "send"])
        .assert_status(0);
    assert_eq!(
        (project.effects("out/prepared"), project.effects("out/sent")),
        (1, 2)
    );
}

#[test]
fn a_run_that_never_waits_can_still_be_interrupted() {
    let project = Project::new().with_flow(
        r#"
tasks:
  list: { invoke: { tool: "nika:jq", args: { input: 50000, expression: "[range(.)]" } } }
  each:
    with: { items: "${{ tasks.list.output }}" }
    for_each: { items: "${{ with.items }}", max_parallel: 1 }
    invoke: { tool: "nika:assert", args: { condition: "${{ item >= 0 }}" } }
"#,
    );
    let mut process = project.spawn(&["run", "--json", "flow.nika"]);
    process.await_stdout("each[0]");
    process.signal(Signal::INT);
    assert_eq!(process.finish().status, 130);
}
