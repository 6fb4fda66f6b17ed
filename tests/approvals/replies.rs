//! Each typed reply to an answer, and which wins when two apply.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use holdpoint_test_support::{Project, Run};

use crate::{BUSY, PAYMENT, YES, await_expiry, paused, payments};

fn expired(flow: &str) -> (Project, Run) {
    let project = Project::new().with_flow(flow);
    let run = project.run(&["flow.nika", "--approval-ttl", "1"]);
    await_expiry(&project);
    (project, run)
}

#[test]
fn an_answer_that_does_not_fit_consumes_nothing() {
    let (project, run) = paused(PAYMENT);
    for value in ["maybe", "", "1", "null"] {
        project
            .answer(run.ticket("approve"), value)
            .assert_status(3)
            .assert_refused("invalid_answer");
    }
    let twice = ["--answer=approve=yes", "--answer=approve=no"];
    project
        .resume("latest", &twice)
        .assert_refused("invalid_answer");
    assert_eq!(project.journals().len(), 1);
    project
        .answer(run.ticket("approve"), "yes")
        .assert_status(0);
    // The value is judged before anything else is.
    project
        .resume("latest", &["--answer=approve=maybe"])
        .assert_refused("invalid_answer");
    assert_eq!(payments(&project), 1);
}

#[test]
fn text_and_choices_are_taken_as_typed() {
    let (project, run) = paused(
        r#"
tasks:
  code: { invoke: { tool: "nika:prompt", args: { mode: input, message: "Code?" } } }
  pick: { invoke: { tool: "nika:prompt", args: { mode: choice, message: "Which?", choices: ["1", "no"] } } }
outputs: { code: "${{ tasks.code.output }}", pick: "${{ tasks.pick.output }}" }
"#,
    );
    project
        .answer(run.ticket("pick"), "2")
        .assert_refused("invalid_answer");
    project.answer(run.ticket("pick"), "no").assert_status(4);
    let done = project.answer(run.ticket("code"), "-007");
    assert_eq!(
        [&done.outputs()["code"], &done.outputs()["pick"]],
        ["-007", "no"]
    );
}

#[test]
fn an_answer_to_no_gate_is_refused() {
    let (project, _) = paused(PAYMENT);
    for ticket in ["", "not hex", "../..", &"0".repeat(64)] {
        let refused = project.answer(ticket, "yes");
        assert!(matches!(refused.status, 2 | 3), "{}", refused.output);
    }
    for answer in ["--answer=pay=yes", "--answer=nowhere=yes"] {
        let refused = project.resume("latest", &[answer]);
        assert!(matches!(refused.status, 2 | 3), "{}", refused.output);
    }
    assert_eq!((payments(&project), project.gates().len()), (0, 1));
}

#[test]
fn a_decided_gate_stays_decided_and_a_replay_says_who_decided_it() {
    let (project, run) = paused(PAYMENT);
    let done = project.resume(run.trace(), &[YES[0], YES[1], "--actor", "release-manager"]);
    let settled = project.resume(done.trace(), &YES);
    settled.assert_status(3).assert_refused("gate_settled");
    settled.assert_says("this gate already settled · a decided gate stays decided");

    // A replay is named before changed content is.
    project.edit("flow.nika", "default: 10", "default: 9999");
    let replayed = project.resume(run.trace(), &YES);
    let went_on = done.trace().rsplit('/').next().unwrap();
    replayed
        .assert_status(3)
        .assert_refused("approval.replayed");
    replayed
        .assert_says("NIKA-SEC-010")
        .assert_says("release-manager")
        .assert_says(went_on);
    assert_eq!(project.journals().len(), 2);
}

#[test]
fn an_answer_from_another_folder_acts_in_the_tickets_own_project() {
    let (project, run) = paused(PAYMENT);
    let other = Project::new()
        .with_env("HOME", project.home())
        .with_flow(PAYMENT);
    other.run_flow(4);
    other.answer(run.ticket("approve"), "yes").assert_status(0);
    assert_eq!((payments(&project), payments(&other)), (1, 0));
    assert_eq!((project.gates().len(), other.gates().len()), (0, 1));
}

#[test]
fn a_ticket_does_not_answer_for_another_workflow() {
    let (project, _) = paused(PAYMENT);
    project.write(
        "other.nika",
        project
            .read("flow.nika")
            .replace("nika: flow", "nika: other"),
    );
    let refused = project.resume("latest", &["other.nika", YES[0], YES[1]]);
    refused
        .assert_status(3)
        .assert_refused("approval.scope_mismatch");
    assert_eq!(payments(&project), 0);
}

#[test]
fn under_another_claim_root_the_answer_is_refused_and_a_resume_asks_afresh() {
    let (project, run) = paused(PAYMENT);
    let claims = fs::metadata(project.home().join(".nika/approval-claims")).unwrap();
    assert_eq!(claims.permissions().mode() & 0o777, 0o700);
    let elsewhere = Project::new();
    let project = project.with_env("HOME", elsewhere.home());
    project
        .resume(run.trace(), &YES)
        .assert_refused("approval.claim_unavailable");
    let afresh = project.resume(run.trace(), &[]);
    afresh.assert_status(4).assert_says("claim root");
    assert_ne!(afresh.ticket("approve"), run.ticket("approve"));
    assert_eq!(payments(&project), 0);
}

#[test]
fn a_decision_does_not_carry_over_to_another_claim_root() {
    let (project, run) = paused(&PAYMENT.replace("'echo", "'test -e out/fixed && echo"));
    project.resume(run.trace(), &YES).assert_status(1);
    project.write("out/fixed", "");
    let elsewhere = Project::new();
    let project = project.with_env("HOME", elsewhere.home());
    project.resume("latest", &[]).assert_status(4);
    assert_eq!(payments(&project), 0);
}

#[test]
fn an_unusable_claim_root_shows_no_gate_and_takes_no_answer() {
    let (project, run) = paused(PAYMENT);
    let not_a_folder = project.write("file", "");
    let project = project.with_env("HOME", not_a_folder);
    project
        .resume(run.trace(), &YES)
        .assert_refused("approval.claim_unavailable");
    assert!(project.run_flow(3).of_kind("approval_requested").is_empty());
    assert_eq!(payments(&project), 0);
}

#[test]
fn a_held_run_is_not_resumed_and_nothing_is_claimed() {
    let project = Project::new().with_flow(&format!("{PAYMENT}{BUSY}"));
    let mut holder = project.spawn(&["run", "--json", "flow.nika"]);
    holder.await_stdout("approval_requested");
    // A held run is named before changed content is.
    project
        .resume("latest", &[YES[0], YES[1], "--var=amount=9"])
        .assert_refused("run_held");
    project
        .resume("latest", &[])
        .assert_status(3)
        .assert_refused("run_held");
    project.write("out/go", "");
    holder.finish().assert_status(4);
    project.resume("latest", &YES).assert_status(0);
    assert_eq!(payments(&project), 1);
}

#[test]
fn an_expired_ticket_is_renewed_and_its_answer_dropped() {
    let (project, run) = expired(PAYMENT);
    // Changed content is named before expiry is.
    let changed = [YES[0], YES[1], "--var=amount=9"];
    project
        .resume(run.trace(), &changed)
        .assert_refused("approval.content_mismatch");

    let late = project.resume(run.trace(), &[YES[0], YES[1], "--approval-ttl=900"]);
    late.assert_status(4).assert_says("ticket_renewed");
    let gates = project.gates();
    let live = gates[0]["digest"].as_str().unwrap();
    assert!(gates.len() == 1 && live != run.ticket("approve"));
    project
        .answer(run.ticket("approve"), "yes")
        .assert_status(4)
        .assert_says(&live[..12]);
    assert_eq!(project.resume(run.trace(), &[]).ticket("approve"), live);
    assert_eq!(payments(&project), 0);
    project.answer(live, "yes").assert_status(0);
    assert_eq!(payments(&project), 1);
}

#[test]
fn a_refusal_never_reaches_on_error() {
    let recovering = PAYMENT.replace(
        "approve: { invoke",
        "approve: { on_error: { recover: true }, invoke",
    );
    let (project, run) = expired(&recovering);
    project
        .answer(run.ticket("approve"), "yes")
        .assert_status(4)
        .assert_says("ticket_renewed");
    project
        .resume("latest", &[YES[0], YES[1], "--var=amount=9"])
        .assert_status(3);
    assert_eq!(payments(&project), 0);
}

#[test]
fn a_confirmation_takes_the_usual_words() {
    for (word, paid) in [("true", 1), ("approve", 1), ("false", 0), ("deny", 0)] {
        let (project, run) = paused(PAYMENT);
        project.answer(run.ticket("approve"), word).assert_status(0);
        assert_eq!(payments(&project), paid, "{word}");
    }
}
