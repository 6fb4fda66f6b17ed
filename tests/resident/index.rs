//! A database that is lost or damaged, and the index that the journals give back.

use std::fs;
use std::net::TcpStream;

use holdpoint_test_support::{Project, wait_until};
use serde_json::{Value, json};

use crate::events::assert_gapless;
use crate::project;
use crate::server::{Server, text};

const DATABASE: &str = ".holdpoint/resident.sqlite";

/// Leaves the stamps, which say that the state root was served.
fn lose_database(project: &Project) {
    fs::remove_file(project.path(DATABASE)).unwrap();
    // Only a resident that was killed leaves one.
    fs::remove_file(project.path(format!("{DATABASE}-wal"))).ok();
}

/// What a job's journals know of its record: all but the exact times.
fn untimed(jobs: Vec<Value>) -> Vec<Value> {
    let untimed = |mut job: Value| {
        job["createdAt"].take();
        job["updatedAt"].take();
        job
    };
    jobs.into_iter().map(untimed).collect()
}

fn catch_up_on_a_slot(server: &Server) {
    let when = json!({"kind": "once", "at": "2020-01-01T00:00:00Z"});
    let draft = json!({"workflow": "send.nika", "when": when, "missed": "catch-up"});
    let create = [("if-none-match", "*")];
    server
        .send("PUT /v1/schedules/s", &create, &draft.to_string())
        .expect(200);
    wait_until("the slot is recorded", || {
        server.get("/v1/schedules/s")["slots"] != json!([])
    });
}

/// A project whose stopped resident has run `send.nika` under the key `k`.
fn served_once() -> (Project, String) {
    let project = project();
    let server = Server::start(&project);
    let id = server.run("send", "k");
    server.expect_job(&id, "succeeded");
    server.stop();
    (project, id)
}

/// A project whose resident was killed in the first step of `busy.nika`, under the key `k`.
fn killed_mid_job() -> (Project, String) {
    let project = project();
    let server = Server::start(&project);
    let id = server.run("busy", "k");
    project.await_effects("out/busy", 1);
    server.kill();
    (project, id)
}

#[track_caller]
fn assert_key_is_spent(project: &Project, server: &Server, id: &str) {
    let repeat = server.submit("k", &json!({"workflow": "send.nika"}));
    assert_eq!(repeat.expect(200)["id"], id);
    let other = server.submit("k", &json!({"workflow": "hello.nika"}));
    other.assert_refused(409, "request_conflict");
    assert_eq!(project.effects("out/sent"), 1);
}

#[test]
fn every_job_that_began_is_found_again_and_goes_on() {
    let project = project();
    project.run(&["hello.nika"]).assert_status(0);
    let server = Server::start(&project);
    catch_up_on_a_slot(&server);
    server.expect_job(&text(&server.jobs("")[0]["id"]), "succeeded");
    let [done, cancelled, paused] = ["done", "cancelled", "paused"].map(|key| {
        let id = server.run("pay", key);
        (server.ticket(&id), id)
    });
    server.answer(&done.0, true).expect(200);
    server.expect_job(&done.1, "succeeded");
    server.act(&cancelled.1, "cancel", &json!({})).expect(200);
    server.expect_job(&cancelled.1, "cancelled");
    let before = untimed(server.jobs(""));
    let running = server.run("busy", "running");
    project.await_effects("out/busy", 1);
    server.kill();
    lose_database(&project);
    fs::remove_file(project.path("pay.nika")).unwrap();

    let mut server = Server::start(&project);
    server.await_log("jobs found: 5");
    server.expect_job(&running, "interrupted");
    assert_eq!(untimed(server.jobs(""))[1..], before);
    server.answer(&paused.0, true).expect(200);
    server.expect_job(&paused.1, "succeeded");
    assert_gapless(&server.events(&paused.1, 0).collect::<Vec<_>>());
    catch_up_on_a_slot(&server);
    assert_eq!(
        server.get("/v1/schedules/s")["slots"][0]["outcome"],
        "skipped"
    );
    let effects = ["out/sent", "out/paid", "out/busy"].map(|file| project.effects(file));
    assert_eq!(effects, [1, 2, 1]);
}

#[test]
fn a_damaged_database_is_refused_as_it_is_and_the_remedy_works() {
    let (project, id) = served_once();
    let sound = fs::read(project.path(DATABASE)).unwrap();
    for damaged in [&sound[100..], &sound[..sound.len() / 2]] {
        project.write(DATABASE, damaged);
        let refused = project.holdpoint(&["serve", "--bind", "127.0.0.1:0"]);
        refused
            .assert_status(3)
            .assert_says("is damaged")
            .assert_says("move it away");
        assert!(fs::read(project.path(DATABASE)).unwrap() == damaged);
    }
    lose_database(&project);
    assert_key_is_spent(&project, &Server::start(&project), &id);
}

#[test]
fn a_lost_database_is_reported_once_even_if_no_job_is_found() {
    let project = project();
    let warned = || {
        let server = Server::start(&project);
        server.terminate();
        server.wait().stderr.contains("Set any schedules again")
    };
    assert!(!warned());
    project.write(DATABASE, "");
    assert_eq!([warned(), warned()], [true, false]);
}

#[test]
fn a_key_is_spent_though_the_database_and_its_record_are_both_lost() {
    let (project, id) = served_once();
    lose_database(&project);
    fs::remove_dir_all(project.path(".nika/traces/.requests")).unwrap();
    assert_key_is_spent(&project, &Server::start(&project), &id);
}

#[test]
fn a_key_that_an_old_copy_of_the_database_lacks_does_not_run_again() {
    let (project, _) = served_once();
    let old = fs::read(project.path(DATABASE)).unwrap();
    for _ in 0..2 {
        project.write(DATABASE, &old);
        let server = Server::start(&project);
        server.expect_job(&server.run("send", "later"), "succeeded");
        server.stop();
    }
    assert_eq!(project.effects("out/sent"), 2);
}

#[test]
fn a_job_whose_journal_has_changed_is_found_interrupted() {
    let (project, id) = served_once();
    lose_database(&project);
    project.edit(&project.journals()[0], "echo $N", "echo $M");
    let job = Server::start(&project).expect_job(&id, "interrupted");
    assert_eq!(job["error"]["code"], "journal_unsound");
}

#[test]
fn a_queued_job_that_cannot_be_read_keeps_no_other_from_being_recorded() {
    let project = project();
    let server = Server::with(&project, &["--workers", "1"]);
    server.run("busy", "first");
    project.await_effects("out/busy", 1);
    let sound = server.run("send", "sound");
    let marked = json!({"workflow": "hello.nika", "inputs": {"name": "MARK"}});
    server.submit("damaged", &marked).expect(202);
    server.terminate();
    wait_until("it drains", || TcpStream::connect(&server.address).is_err());
    project.write("out/go", "");
    server.wait().assert_status(0);
    let mut database = fs::read(project.path(DATABASE)).unwrap();
    while let Some(at) = database.windows(5).position(|bytes| bytes == b"\"MARK") {
        database[at] = b'?';
    }
    project.write(DATABASE, database);

    Server::with(&project, &["--workers", "1"]).expect_job(&sound, "succeeded");
}

#[test]
fn a_job_is_recovered_once_its_journal_is_restored() {
    let (project, id) = killed_mid_job();
    lose_database(&project);
    let journal = project.journals().remove(0);
    let sound = project.read(&journal);
    project.write(&journal, sound.replace("out/done", "out/dune"));
    let server = Server::start(&project);
    server.expect_job(&id, "interrupted");

    project.write(&journal, sound);
    server
        .act(&id, "recover", &json!({"assume": {"busy": ""}}))
        .expect(200);
    server.expect_job(&id, "succeeded");
    assert_eq!(project.effects("out/done"), 1);
}

#[test]
fn a_result_that_differs_from_its_receipt_is_not_served() {
    let project = project();
    let server = Server::start(&project);
    let id = server.run("hello", "k");
    server.expect_job(&id, "succeeded");
    server.stop();
    lose_database(&project);
    let journal = project.journals().remove(0);
    let mut forged = project.read(&journal);
    let output = forged.rfind("world").unwrap();
    forged.replace_range(output..=output, "W");
    project.write(&journal, forged);

    let job = Server::start(&project).expect_job(&id, "interrupted");
    assert_eq!(job["error"]["code"], "receipt_tampered");
    assert_eq!(job["outputs"], Value::Null);
}

#[test]
fn a_found_job_gets_back_the_receipt_that_it_lost() {
    let (project, id) = served_once();
    lose_database(&project);
    let receipt = project.journals()[0].with_extension("receipt.json");
    let whole = project.read(&receipt);
    project.write(&receipt, "");
    Server::start(&project).expect_job(&id, "succeeded");
    assert_eq!(project.read(&receipt), whole);
}

#[test]
fn a_new_state_root_adopts_no_job_and_repeats_no_key() {
    let (project, done) = served_once();
    let first = Server::start(&project);
    let paused = first.run("pay", "paused");
    first.ticket(&paused);

    for _ in 0..2 {
        let other = Server::with(&project, &["--state-root", "other"]);
        assert!(other.jobs("").is_empty());
        other.terminate();
        assert!(!other.wait().stderr.contains("was missing"));
    }
    let other = Server::with(&project, &["--state-root", "other"]);
    assert_eq!(other.run("send", "k"), done);
    other.expect_job(&done, "succeeded");
    let conflict = other.expect_job(&other.run("hello", "paused"), "failed");
    assert_eq!(conflict["error"]["code"], "request_conflict");
    assert_eq!(project.effects("out/sent"), 1);
}

#[test]
fn a_copied_project_goes_on_with_a_job_only_when_asked() {
    let original = project();
    let server = Server::start(&original);
    let id = server.run("pay", "k");
    server.ticket(&id);
    server.stop();

    for is_rebuilt in [true, false] {
        let copy = project();
        copy.copy_in(&original.path(".nika/traces"), ".nika/traces");
        if is_rebuilt {
            copy.copy_in(&original.path(".holdpoint"), ".holdpoint");
            lose_database(&copy);
        }
        let server = Server::start(&copy);
        if !is_rebuilt {
            server.run("pay", "k");
        }
        let job = server.expect_job(&id, "interrupted");
        assert!(
            text(&job["error"]["message"]).contains("belongs to"),
            "{job}"
        );
        assert_eq!(copy.journals().len(), 1);
        copy.holdpoint(&["jobs", "cancel", &id]).assert_status(0);
    }
}

#[test]
fn a_job_of_another_folder_can_be_recovered() {
    let (original, id) = killed_mid_job();
    let copy = project();
    copy.copy_in(&original.path(".nika/traces"), ".nika/traces");
    let server = Server::start(&copy);
    server.expect_job(&server.run("busy", "k"), "interrupted");
    server
        .act(&id, "recover", &json!({"assume": {"busy": ""}}))
        .expect(200);
    server.expect_job(&id, "succeeded");
    assert_eq!(copy.effects("out/done"), 1);
}
