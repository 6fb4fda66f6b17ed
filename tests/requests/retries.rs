//! What a repeated request id gets.

use holdpoint_test_support::{ModelServer, Project, Run, files_under};
use serde_json::Value;

use crate::{EFFECTS, order, receipt_of, shop};

fn git(project: &Project, args: &[&str]) -> String {
    let identity = ["-c", "user.name=tester", "-c", "user.email=t@example.com"];
    let output = project.program("git").args(identity).args(args).output();
    let output = output.unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

#[test]
fn an_identical_retry_replays_with_no_call_no_effect_and_no_new_file() {
    let model = ModelServer::echo();
    let project = shop(&model);
    let first = order(&project, &[]);
    assert_eq!(first.assert_status(0).verdict["replayed"], false);
    let files = files_under(project.root());

    project.edit(
        "order.nika",
        "tasks:",
        "# Layout is no part of a request.\ntasks:",
    );
    let again = order(&project, &[]);
    assert_eq!(again.assert_status(0).verdict["replayed"], true);
    assert_eq!(
        (again.outputs(), again.trace()),
        (first.outputs(), first.trace())
    );
    assert_eq!((model.calls(), project.effects(EFFECTS)), (1, 1));
    assert_eq!(files_under(project.root()), files);
}

#[test]
fn a_conflicting_retry_names_what_differs_and_never_reaches_the_model() {
    let model = ModelServer::echo();
    let project = shop(&model);
    order(&project, &[]).assert_status(0);
    for (flag, value, part) in [
        ("--var", "amount=9999", "input"),
        ("--model", "openai/gpt-4o", "model"),
        ("--actor", "someone else", "actor"),
        ("--expect-head", "0123456789abcdef", "head"),
    ] {
        let retry = order(&project, &[flag, value]);
        retry
            .assert_refused("request_conflict")
            .assert_status(3)
            .assert_says(part);
    }
    project.edit("order.nika", "pay $", "refund $");
    order(&project, &[])
        .assert_refused("request_conflict")
        .assert_says("workflow");
    assert_eq!((model.calls(), project.journals().len()), (1, 1));
}

#[test]
#[ignore = "needs git"]
fn the_expected_head_is_checked_before_a_first_start_only() {
    let model = ModelServer::echo();
    let project = shop(&model).with_file(".gitignore", "out/\n");
    git(&project, &["init", "-q"]);
    git(&project, &["add", "."]);
    git(&project, &["commit", "-qm", "Start"]);
    let head = git(&project, &["rev-parse", "HEAD"]);
    order(&project, &["--expect-head", &"0".repeat(40)]).assert_refused("head_mismatch");
    assert_eq!(model.calls(), 0);

    for _ in 0..2 {
        order(&project, &["--expect-head", &head]).assert_status(0);
        assert_eq!(git(&project, &["rev-parse", "HEAD"]), head);
        assert_eq!(git(&project, &["status", "--porcelain"]), "");
    }
    git(&project, &["commit", "-qm", "Move on", "--allow-empty"]);
    assert_eq!(
        order(&project, &["--expect-head", &head]).verdict["replayed"],
        true
    );
    assert_eq!(model.calls(), 1);
}

#[test]
fn an_edited_receipt_or_journal_is_rejected() {
    let model = ModelServer::echo();
    let project = shop(&model);
    let trace = order(&project, &[]).trace().to_owned();
    for (file, from, to) in [
        (receipt_of(&trace), "success", "failure"),
        (trace.into(), "pay 10", "pay 99"),
    ] {
        let original = project.read(&file);
        project.edit(&file, from, to);
        order(&project, &[]).assert_refused("receipt_tampered");
        let recover = project.holdpoint(&["request", "recover", "order.nika", "order-7"]);
        recover.assert_status(3).assert_says("receipt_tampered");
        project.write(&file, original);
        order(&project, &[]).assert_status(0);
    }
    assert_eq!(model.calls(), 1);
}

#[test]
fn a_failed_run_has_a_receipt_and_replays_its_failure() {
    let model = ModelServer::echo();
    let project = shop(&model);
    project.edit("order.nika", ">> out/effects", ">> out/effects; exit 1");
    let first = order(&project, &[]);
    let receipt: Value = project.read(receipt_of(first.trace())).parse().unwrap();
    assert_eq!(receipt["status"], "failure");
    assert_eq!(
        order(&project, &[]).assert_status(1).verdict["replayed"],
        true
    );
    assert_eq!(project.effects(EFFECTS), 1);
}

#[test]
fn a_paused_request_reports_its_gate_and_later_its_result() {
    let project = shop(&ModelServer::echo());
    let send = || project.run(&["gated.nika", "--request-id", "once"]);
    let (first, again) = (send(), send());
    assert_eq!(
        again.assert_status(4).ticket("approve"),
        first.ticket("approve")
    );
    assert_eq!(project.journals().len(), 1);

    project
        .holdpoint(&["answer", first.ticket("approve"), "yes"])
        .assert_status(0);
    assert_eq!(send().assert_status(0).verdict["replayed"], true);
    assert_eq!(project.effects(EFFECTS), 1);
}

#[test]
fn sixteen_processes_with_one_id_make_one_run() {
    let model = ModelServer::echo();
    let project = shop(&model);
    let args = ["run", "--json", "order.nika", "--request-id", "order-7"];
    let racers: Vec<_> = (0..16).map(|_| project.spawn(&args)).collect();
    for racer in racers {
        let run = Run::parse(racer.finish());
        assert_eq!(run.verdict["kind"], "run_settled", "{}", run.output);
    }
    assert_eq!((model.calls(), project.effects(EFFECTS)), (1, 1));
    assert_eq!(project.journals().len(), 1);
}

#[test]
fn an_id_is_any_text_and_never_a_path() {
    let project = shop(&ModelServer::echo());
    for id in ["../../escaped", "été 'du' $HOME\n2", &"long".repeat(200)] {
        for replayed in [false, true] {
            let run = project.run(&["order.nika", "--request-id", id]);
            assert_eq!(run.assert_status(0).verdict["replayed"], replayed);
        }
    }
    let files = files_under(project.root().parent().unwrap());
    assert!(
        !files
            .iter()
            .any(|file| file.to_string_lossy().contains("escaped"))
    );
}
