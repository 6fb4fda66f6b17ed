//! `trace ls`, `show`, `verify` and `rm`.

use std::path::Path;

use holdpoint_test_support::{ModelServer, Project, wait_until};
use serde_json::{Value, json};

use crate::{EFFECTS, order, receipt_of, shop};

fn statuses(project: &Project) -> Value {
    let listed = project.holdpoint(&["trace", "ls", "--json"]).json();
    let runs = listed.as_array().unwrap().iter();
    runs.map(|run| run["status"].clone()).collect()
}

#[test]
fn ls_tells_runs_apart_and_rm_takes_only_finished_ones() {
    let project = shop(&ModelServer::echo());
    let remove = || project.holdpoint(&["trace", "rm", "latest"]);
    assert_eq!(statuses(&project), json!([]));
    project.run(&["gated.nika"]).assert_status(4);
    remove().assert_status(3).assert_says("paused");

    project.edit("order.nika", ">> out/effects", ">> out/effects; sleep 60");
    let running = project.spawn(&["run", "order.nika"]);
    wait_until("the payment", || project.effects(EFFECTS) == 1);
    assert_eq!(statuses(&project), json!(["paused", "running"]));
    remove().assert_status(3).assert_says("run_held");

    running.kill();
    assert_eq!(statuses(&project), json!(["paused", "interrupted"]));
    remove().assert_status(3).assert_says("--resume");
    project
        .holdpoint(&["trace", "show"])
        .assert_says("outcome unknown");
    assert_eq!(project.journals().len(), 2);
}

#[test]
fn show_gives_the_gate_and_then_who_answered_it() {
    let project = shop(&ModelServer::echo());
    let paused = project.run(&["gated.nika"]);
    let ticket = &paused.ticket("approve")[..12];
    project
        .holdpoint(&["trace", "show"])
        .assert_says(&format!("holdpoint answer {ticket}"));

    project.holdpoint(&["answer", ticket, "no", "--reason", "too \u{1b}[2Jmuch"]);
    let shown = project.holdpoint(&["trace", "show"]);
    shown.assert_says(r"approve was answered false by tester (terminal): too \u{1b}[2Jmuch");
    let old = project
        .holdpoint(&["trace", "show", "--json", paused.trace()])
        .json();
    assert_eq!(old["gates"], json!([]));
    assert!(old["superseded_by"].is_string());
    for journal in project.journals() {
        let verified = project.holdpoint(&["trace", "verify", journal.to_str().unwrap()]);
        assert!(
            verified.assert_status(0).stdout.starts_with("OK"),
            "{verified}"
        );
    }
}

#[test]
fn rm_leaves_a_tombstone_so_that_an_id_never_runs_twice() {
    let model = ModelServer::echo();
    let project = shop(&model);
    let trace = order(&project, &[]).trace().to_owned();
    project.holdpoint(&["trace", "rm", &trace]).assert_status(0);
    assert!(!Path::new(&trace).exists() && !receipt_of(&trace).exists());
    order(&project, &[]).assert_refused("request_removed");
    assert_eq!((model.calls(), project.effects(EFFECTS)), (1, 1));
}

#[test]
fn what_is_not_a_journal_is_named_and_never_removed() {
    let project = shop(&ModelServer::echo());
    project
        .holdpoint(&["trace", "verify", "absent"])
        .assert_status(2)
        .assert_says("no journal");
    project
        .holdpoint(&["trace", "verify", "order.nika"])
        .assert_status(2)
        .assert_says("REFUSED");
    project
        .holdpoint(&["trace", "rm", "order.nika"])
        .assert_status(3);
    assert!(project.path("order.nika").exists());
}

#[test]
fn a_journal_converted_to_crlf_says_so_and_does_not_resume() {
    let project = shop(&ModelServer::echo());
    let trace = project.run(&["gated.nika"]).trace().to_owned();
    project.edit(&trace, "\n", "\r\n");
    project
        .holdpoint(&["trace", "verify"])
        .assert_status(2)
        .assert_says("CRLF");
    let resumed = project.run(&["gated.nika", "--resume", &trace, "--answer", "approve=true"]);
    resumed
        .assert_refused("journal_unsound")
        .assert_says("CRLF");
    assert_eq!(project.effects(EFFECTS), 0);
}
