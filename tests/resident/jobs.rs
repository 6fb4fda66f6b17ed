//! Submitting, listing and cancelling, and every repeat of each.

use std::sync::{Arc, Barrier};

use holdpoint_test_support::{ModelServer, Response};
use serde_json::{Value, json};

use crate::http::tally;
use crate::server::{Server, text};
use crate::{furnish, project, race};

fn send(n: usize) -> Value {
    json!({"workflow": "send.nika", "inputs": {"n": n}})
}

#[test]
fn a_job_gives_its_outputs() {
    let project = project();
    let server = Server::start(&project);
    let submission = json!({"workflow": "hello.nika", "inputs": {"name": "Zoë"}});
    let id = text(&server.submit("k", &submission).expect(202)["id"]);
    let job = server.expect_job(&id, "succeeded");
    assert_eq!(job["outputs"], json!({"name": "Zoë"}));
    project
        .holdpoint(&["trace", "verify", &text(&job["trace"])])
        .assert_status(0);
}

#[test]
fn a_failed_job_says_why() {
    let project = project();
    project.edit("send.nika", "echo $N >> out/sent", "exit 7");
    let server = Server::start(&project);
    let job = server.expect_job(&server.run("send", "k"), "failed");
    assert!(
        text(&job["error"]["code"]).starts_with("NIKA-EXEC"),
        "{job}"
    );
}

#[test]
fn the_same_bytes_get_the_same_job_and_other_bytes_conflict() {
    let project = project();
    let mut server = Server::start(&project);
    let id = text(&server.submit("k", &send(10)).expect(202)["id"]);
    server.expect_job(&id, "succeeded");
    for _ in 0..2 {
        let repeat = server.submit("k", &send(10)).expect(200);
        assert_eq!(
            (text(&repeat["id"]), &repeat["replayed"]),
            (id.clone(), &json!(true))
        );
        server
            .submit("k", &send(9999))
            .assert_refused(409, "request_conflict");
        let respaced = format!("{:#}", send(10));
        let respaced = server.send("POST /v1/jobs", &[("idempotency-key", "k")], &respaced);
        respaced.assert_refused(409, "request_conflict");
        project.write("send.nika", "broken: [");
        server = server.crash_and_restart(&project);
    }
    assert_eq!(project.read("out/sent"), "10\n");
    assert_eq!(project.journals().len(), 1);
}

#[test]
fn a_raced_submission_runs_once() {
    let project = project();
    let server = Server::start(&project);
    let api = server.api();
    let responses = race(|_| api.submit("k", &send(1)));
    assert_eq!(tally(&responses), [(200, 31), (202, 1)]);
    let id = text(&responses[0].body["id"]);
    assert!(responses.iter().all(|response| response.body["id"] == id));
    server.expect_job(&id, "succeeded");
    assert_eq!(project.effects("out/sent"), 1);
}

#[test]
fn of_raced_bodies_under_one_key_only_the_accepted_one_runs() {
    let project = project();
    let server = Server::start(&project);
    let api = server.api();
    let responses = race(|n| api.submit("k", &send(n)));
    assert_eq!(tally(&responses), [(202, 1), (409, 31)]);
    let winner = responses.iter().position(|it| it.status == 202).unwrap();
    server.expect_job(&text(&responses[winner].body["id"]), "succeeded");
    assert_eq!(project.read("out/sent"), format!("{winner}\n"));
}

#[test]
fn a_repeat_is_refused_once_the_journal_has_changed() {
    let project = project();
    let server = Server::start(&project);
    let job = server.expect_job(&server.run("hello", "k"), "succeeded");
    project.edit(text(&job["trace"]), "hello world", "hello there");
    let repeat = server.submit("k", &json!({"workflow": "hello.nika"}));
    repeat.assert_refused(409, "receipt_tampered");
}

#[test]
fn a_refused_submission_does_not_use_up_its_key() {
    let project = project().with_file("broken.nika", "nika: broken\ntasks: 3\n");
    let server = Server::start(&project);
    let refusals = [
        (
            json!({"workflow": "absent.nika"}),
            404,
            "workflow_not_found",
        ),
        (json!({"workflow": "broken.nika"}), 422, "invalid_workflow"),
        (
            json!({"workflow": "send.nika", "inputs": {"n": "x"}}),
            422,
            "invalid_input",
        ),
        (
            json!({"workflow": "send.nika", "input": {}}),
            400,
            "malformed_request",
        ),
        (json!(["send.nika"]), 400, "malformed_request"),
    ];
    for (submission, status, code) in refusals {
        server.submit("k", &submission).assert_refused(status, code);
    }
    server.submit("k", &send(1)).expect(202);
}

#[test]
fn a_job_runs_the_bytes_that_were_accepted() {
    let project = project();
    let server = Server::with(&project, &["--workers", "1"]);
    server.run("busy", "blocker");
    project.await_effects("out/busy", 1);
    let before = server.run("send", "before");
    project.edit("send.nika", "echo $N", "echo ok");
    let after = server.run("send", "after");
    std::fs::remove_file(project.path("send.nika")).unwrap();
    server.kill();
    let server = Server::with(&project, &["--workers", "1"]);
    server.expect_job(&before, "succeeded");
    server.expect_job(&after, "succeeded");
    assert_eq!(project.read("out/sent"), "0\nok\n");
}

#[test]
fn pages_cover_every_job_once_newest_first() {
    let project = project();
    let server = Server::start(&project);
    let paused = server.run("pay", "paused");
    let mut ids = vec![paused.clone()];
    ids.extend((0..6).map(|key| server.run("hello", &key.to_string())));
    let (mut listed, mut query) = (Vec::new(), "limit=3".to_owned());
    loop {
        let page = server.get(&format!("/v1/jobs?{query}"));
        listed.extend(
            page["jobs"]
                .as_array()
                .unwrap()
                .iter()
                .map(|job| text(&job["id"])),
        );
        match page["next"].as_i64() {
            Some(cursor) => query = format!("limit=3&cursor={cursor}"),
            None => break,
        }
    }
    listed.reverse();
    assert_eq!(listed, ids);
    let job = server.expect_job(&paused, "paused");
    assert_eq!(server.jobs("status=paused"), [job]);
}

#[test]
fn many_slow_jobs_run_at_once() {
    const JOBS: usize = 40;
    let all_asked = Arc::new(Barrier::new(JOBS));
    let model = ModelServer::replying(move |_| {
        all_asked.wait();
        Response::Text("hello".to_owned())
    });
    let project = furnish(model.project());
    let server = Server::start(&project);
    let ids: Vec<_> = (0..JOBS)
        .map(|key| server.run("ask", &key.to_string()))
        .collect();
    for id in ids {
        server.expect_job(&id, "succeeded");
    }
    assert_eq!(project.effects("out/done"), JOBS);
}

#[test]
fn a_raced_cancel_stops_a_running_job_once() {
    let project = project();
    let server = Server::start(&project);
    let id = server.run("busy", "k");
    project.await_effects("out/busy", 1);
    let api = server.api();
    assert_eq!(
        tally(&race(|_| api.act(&id, "cancel", &json!({})))),
        [(200, 32)]
    );
    let cancelled = server.expect_job(&id, "cancelled");
    let server = server.crash_and_restart(&project);
    assert_eq!(server.act(&id, "cancel", &json!({})).expect(200), cancelled);
    let ends = server
        .events(&id, 0)
        .filter(|event| event["kind"] == "workflow_cancelled");
    assert_eq!((ends.count(), project.effects("out/done")), (1, 0));
}

#[test]
fn a_job_cancelled_in_the_queue_never_runs() {
    let project = project();
    let server = Server::with(&project, &["--workers", "1"]);
    server.run("busy", "blocker");
    let (cancelled, last) = (server.run("send", "cancelled"), server.run("hello", "last"));
    assert_eq!(
        server.act(&cancelled, "cancel", &json!({})).expect(200)["status"],
        "cancelled"
    );
    project.write("out/go", "");
    server.expect_job(&last, "succeeded");
    assert_eq!(project.effects("out/sent"), 0);
    let events: Vec<_> = server.events(&cancelled, 0).collect();
    assert_eq!(
        (events.len(), &events[0]["status"]),
        (1, &json!("cancelled"))
    );
}

#[test]
fn cancelling_a_settled_job_changes_nothing() {
    let project = project();
    let server = Server::start(&project);
    let id = server.run("hello", "k");
    let job = server.expect_job(&id, "succeeded");
    assert_eq!(server.act(&id, "cancel", &json!({})).expect(200), job);
    server
        .act("absent", "cancel", &json!({}))
        .assert_refused(404, "job_not_found");
}
