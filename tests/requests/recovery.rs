//! `request inspect` and `request recover`.

use std::fs;

use holdpoint_test_support::{ModelServer, Output, Project, files_under, wait_until};

use crate::{EFFECTS, order, receipt_of, shop};

fn request(project: &Project, action: &str) -> Output {
    project.holdpoint(&["request", action, "order.nika", "order-7", "--json"])
}

/// Pastes a reply's next step into a shell.
fn follow(project: &Project, next: &serde_json::Value) -> Output {
    let line = next.as_str().unwrap().strip_prefix("holdpoint").unwrap();
    project.shell(&format!("\"$0\" {line}"))
}

#[test]
fn a_missing_receipt_is_rebuilt_without_running_anything() {
    let model = ModelServer::echo();
    let project = shop(&model);
    let receipt = receipt_of(order(&project, &[]).trace());
    let original = project.read(&receipt);
    fs::remove_file(&receipt).unwrap();

    let retry = order(&project, &[]);
    retry.assert_refused("recovery_required");
    let evidence = request(&project, "inspect").json();
    assert_eq!(evidence["state"], "receipt_missing");
    assert_eq!(evidence["status"], "success");
    assert!(!receipt.exists());

    follow(&project, &retry.verdict["next"])
        .assert_status(0)
        .assert_says("rebuilt");
    assert_eq!(project.read(&receipt), original);
    assert_eq!(
        request(&project, "recover").assert_status(0).json()["state"],
        "finished"
    );
    assert_eq!(order(&project, &[]).verdict["replayed"], true);
    assert_eq!((model.calls(), project.effects(EFFECTS)), (1, 1));
}

#[test]
fn a_request_killed_in_a_side_effect_is_finished_by_its_next_steps() {
    let model = ModelServer::echo();
    let project = shop(&model);
    project.edit("order.nika", ">> out/effects", ">> out/effects; sleep 60");
    let running = project.spawn(&["run", "order.nika", "--request-id", "order-7"]);
    wait_until("the payment", || project.effects(EFFECTS) == 1);
    assert_eq!(order(&project, &[]).verdict["status"], "running");
    assert_eq!(request(&project, "inspect").json()["held"], true);
    running.kill();

    order(&project, &[]).assert_refused("recovery_required");
    let evidence = request(&project, "inspect").json();
    assert_eq!(evidence["outcome_unknown"][0], "pay");
    assert_eq!(
        request(&project, "recover").assert_status(3).json()["next"],
        evidence["next"]
    );
    follow(&project, &evidence["next"])
        .assert_status(3)
        .assert_says("--assume");

    project
        .run(&["order.nika", "--resume", "latest", "--assume", "pay=done"])
        .assert_status(0);
    assert_eq!(
        order(&project, &[]).assert_status(0).verdict["replayed"],
        true
    );
    assert_eq!((model.calls(), project.effects(EFFECTS)), (1, 1));
}

#[test]
fn a_copy_whose_end_the_original_lost_still_finishes_the_request() {
    let model = ModelServer::echo();
    let project = shop(&model);
    let first = order(&project, &[]);
    let whole = project.read(first.trace());
    project.write("copy.ndjson", &whole);
    // What a power cut leaves, if it comes before the last sync.
    let without_last_line = |text: &str| text[..=text.trim_end().rfind('\n').unwrap()].to_owned();
    project.write(first.trace(), without_last_line(&whole));
    fs::remove_file(receipt_of(first.trace())).unwrap();
    for record in files_under(&project.path(".nika/traces/.requests")) {
        project.write(&record, without_last_line(&project.read(&record)));
    }

    order(&project, &[]).assert_refused("recovery_required");
    project.resume("copy.ndjson", &[]).assert_status(0);
    assert_eq!(order(&project, &[]).verdict["replayed"], true);
    assert_eq!((model.calls(), project.effects(EFFECTS)), (1, 1));
}

#[test]
fn an_unknown_request_or_file_is_named() {
    let project = shop(&ModelServer::echo());
    request(&project, "inspect")
        .assert_status(2)
        .assert_says("no request order-7");
    let missing = project.holdpoint(&["request", "recover", "absent.nika", "order-7"]);
    missing.assert_status(2).assert_says("absent.nika");
}

#[test]
fn a_record_that_is_cut_short_frees_its_id_only_if_nothing_ran() {
    let model = ModelServer::echo();
    let project = shop(&model);
    let trace = order(&project, &[]).trace().to_owned();
    let record = files_under(&project.path(".nika/traces/.requests")).remove(0);
    let whole = project.read(&record);
    project
        .run(&["order.nika", "--request-id", "another"])
        .assert_status(0);
    for length in [0, 100] {
        project.write(&record, &whole[..length]);
        order(&project, &[]).assert_refused("storage_unavailable");
        assert_eq!(project.effects(EFFECTS), 2);
    }

    // What a crash leaves, if it tears the reservation.
    fs::remove_file(trace).unwrap();
    order(&project, &[]).assert_status(0);
    assert_eq!(project.effects(EFFECTS), 3);
}
