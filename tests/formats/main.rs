//! What each release wrote must open, and resume, under every later one.
//!
//! Each folder beside this file is one release's project and claim root, made by `record`. They
//! are never edited or made again once that release is out.

mod record;

use std::fs;
use std::path::PathBuf;

use holdpoint_protocol::journal::Event;
use holdpoint_store::Store;
use holdpoint_store::claims::ReleaseState;
use holdpoint_test_support::{Project, repository};
use serde_json::{Value, json};

const EFFECTS: &str = "out/effects";

fn kept_releases() -> PathBuf {
    repository().join("tests/formats")
}

/// A copy of each release's files, in a new project with a new home.
fn releases() -> Vec<Project> {
    let entries = fs::read_dir(kept_releases()).unwrap();
    let folders = entries
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_dir());
    let restore = |kept: PathBuf| {
        let project = Project::new().with_file("out/.keep", "");
        project.copy_in(&kept.join("workflows"), "");
        project.copy_in(&kept.join("traces"), ".nika/traces");
        project.copy_in(
            &kept.join("claims"),
            project.home().join(".nika/approval-claims"),
        );
        project
    };
    let projects: Vec<_> = folders.map(restore).collect();
    assert!(!projects.is_empty());
    projects
}

fn listed(project: &Project) -> Vec<Value> {
    serde_json::from_value(project.holdpoint(&["trace", "ls", "--json"]).json()).unwrap()
}

/// The oldest journal of the request `id`.
fn journal_of(project: &Project, id: &str) -> String {
    let run = listed(project)
        .into_iter()
        .find(|run| run["request_id"] == id);
    run.unwrap()["trace"].as_str().unwrap().to_owned()
}

fn request(project: &Project, action: &str, id: &str) -> Value {
    project
        .holdpoint(&["request", action, "ship.nika", id, "--json"])
        .json()
}

#[test]
fn every_frame_is_understood_and_every_journal_verifies() {
    for project in releases() {
        project.assert_journals_verify();
        let store = Store::open(project.root(), Some(project.home()));
        let mut releases = Vec::new();
        for journal in project.journals() {
            for frame in store.journals().read(&journal).unwrap().frames {
                match frame.event {
                    Event::Other { kind, .. } => panic!("{kind} is no longer understood"),
                    Event::WorkflowStarted(prologue) => assert!(prologue.holdpoint.is_some()),
                    Event::TaskStarted(started) => releases.extend(started.releases),
                    _ => {}
                }
            }
        }
        let states = releases
            .iter()
            .map(|it| store.claims().release_state(it).unwrap());
        assert!(matches!(
            states.collect::<Vec<_>>()[..],
            [ReleaseState::Settled(_)]
        ));
    }
}

#[test]
fn a_decided_ticket_stays_decided() {
    for project in releases() {
        let paused = journal_of(&project, "approved");
        let again = project.run(&["ship.nika", "--resume", &paused, "--answer", "approve=true"]);
        again
            .assert_refused("approval.replayed")
            .assert_says("by tester");
        assert_eq!(project.effects(EFFECTS), 0);
    }
}

#[test]
fn a_paused_run_resumes_with_its_work_and_acts_once() {
    for project in releases() {
        let kept = project.gates();
        assert_eq!(
            kept.iter().map(|gate| &gate["message"]).collect::<Vec<_>>(),
            ["Ship 2?"]
        );

        // A ticket binds its project's root, so here the gate asks again.
        let resumed = project.run(&["ship.nika", "--resume", &journal_of(&project, "paused")]);
        resumed.assert_status(4);
        assert_eq!(resumed.steps("task_cache_hit"), ["notes/write", "notes"]);
        assert_ne!(kept[0]["digest"], resumed.ticket("approve"));
        let finished = project.answer(resumed.ticket("approve"), "yes");
        assert_eq!(
            finished.assert_status(0).outputs(),
            &json!({"shipped": true})
        );
        assert_eq!(project.effects(EFFECTS), 1);
    }
}

#[test]
fn receipts_match_their_records_and_are_rebuilt_byte_for_byte() {
    for project in releases() {
        assert_eq!(request(&project, "inspect", "removed")["state"], "removed");
        let approved = request(&project, "inspect", "approved");
        assert_eq!(approved["state"], "finished");

        let receipt =
            PathBuf::from(approved["trace"].as_str().unwrap()).with_extension("receipt.json");
        let kept = project.read(&receipt);
        fs::remove_file(&receipt).unwrap();
        assert_eq!(
            request(&project, "recover", "approved")["state"],
            "finished"
        );
        assert_eq!(project.read(&receipt), kept);
    }
}

/// A real large value would weigh a megabyte, and the reader does not ask that it be large.
#[test]
fn a_value_beside_its_journal_is_still_found() {
    const SHIP: &str = "c2d0c9e24dacb62fe122572b1ae64a4a89c55ebad3e2f63890e67268e28a5683";
    let blob = json!({"folder": "first.blobs", "sha256": SHIP, "bytes": 6});
    let line = json!({
        "chain": "7466341540fd02fca9ec21937862176b7821a52495b86d81bb5f30d16c8462dc",
        "kind": "workflow_started",
        "fields": [{"key": "workflow", "value": null, "blob": blob}],
    });
    let project = Project::new()
        .with_file(".nika/traces/renamed.ndjson", format!("{line}\n"))
        .with_file(format!(".nika/traces/first.blobs/{SHIP}.json"), r#""ship""#);
    assert_eq!(listed(&project)[0]["workflow"], "ship");
}
