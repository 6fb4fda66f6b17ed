//! A gate's `default:`, and the limit on how often one run may ask.

use std::fmt::Write;

use holdpoint_test_support::Project;

use crate::{PAYMENT, paused, payments};

fn with_default(default: bool) -> String {
    PAYMENT.replace("\"Pay?\"", &format!("\"Pay?\", default: {default}"))
}

#[test]
fn an_unattended_gate_takes_its_default_and_the_journal_says_so() {
    for default in [false, true] {
        let project = Project::new().with_flow(&with_default(default));
        let run = project.run_flow(0);
        assert_eq!(run.of_kind("approval_decided")[0]["door"], "default");
        assert_eq!(payments(&project), usize::from(default));
        assert!(project.gates().is_empty());
    }
}

#[test]
fn a_gate_that_was_shown_never_takes_a_default() {
    let (project, _) = paused(PAYMENT);
    let project = project.with_flow(&with_default(true));
    for _ in 0..2 {
        project.resume("latest", &[]).assert_status(4);
    }
    assert_eq!(payments(&project), 0);
}

#[test]
fn a_default_decision_is_used_once_like_any_other() {
    let project = Project::new().with_flow(&with_default(true));
    let journal = project.read(project.run_flow(0).trace());
    let start: String = journal.split_inclusive('\n').take(2).collect();
    project.write("copy.ndjson", start);
    project.resume("copy.ndjson", &[]).assert_status(0);
    assert_eq!(payments(&project), 1);
}

fn gates(count: usize) -> Project {
    let mut flow = "tasks:\n".to_owned();
    for index in 0..count {
        let call = format!("{{ tool: 'nika:prompt', args: {{ message: 'Number {index}?' }} }}");
        writeln!(flow, "  gate{index}: {{ invoke: {call} }}").unwrap();
    }
    Project::new().with_flow(&flow)
}

#[test]
fn a_run_may_ask_five_times_and_not_six() {
    let five = gates(5);
    five.run_flow(4);
    assert_eq!(five.gates().len(), 5);

    let six = gates(6);
    six.run(&["flow.nika"]).assert_says("NIKA-SEC-010");
    assert!(six.gates().len() <= 5);
}

#[test]
fn asking_one_gate_again_does_not_count_toward_the_limit() {
    let (project, _) = paused(PAYMENT);
    for amount in 1..8 {
        project
            .resume("latest", &[&format!("--var=amount={amount}")])
            .assert_status(4);
    }
    project.resume("latest", &crate::YES).assert_status(0);
    assert_eq!(project.read("out/paid"), "7\n");
}
