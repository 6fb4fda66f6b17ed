//! Paused jobs, and their answers by every door.

use holdpoint_test_support::wait_until;
use serde_json::json;

use crate::http::tally;
use crate::server::{Server, text};
use crate::{project, race};

#[test]
fn an_answer_over_http_continues_the_same_job() {
    let project = project();
    let server = Server::start(&project);
    let id = server.run("pay", "k");
    let ticket = server.ticket(&id);
    assert_eq!(server.get("/v1/gates"), json!(project.gates()));
    server
        .answer(&ticket, 7)
        .assert_refused(422, "invalid_answer");
    let decision = server.answer(&ticket[..12], true).expect(200);
    assert_eq!(
        (&decision["door"], &decision["reason"]),
        (&json!("http"), &json!("checked"))
    );
    server.expect_job(&id, "succeeded");
    assert_eq!(project.effects("out/paid"), 1);
    assert_eq!(server.get("/v1/gates"), json!([]));
    server
        .answer(&"0".repeat(64), true)
        .assert_refused(404, "no_gate_waiting");
}

#[test]
fn a_raced_answer_counts_once_also_after_a_crash() {
    let project = project();
    let server = Server::start(&project);
    let id = server.run("pay", "k");
    let ticket = server.ticket(&id);
    let server = server.crash_and_restart(&project);
    assert_eq!(server.ticket(&id), ticket);
    let api = server.api();
    assert_eq!(
        tally(&race(|_| api.answer(&ticket, true))),
        [(200, 1), (409, 31)]
    );
    server.expect_job(&id, "succeeded");
    let server = server.crash_and_restart(&project);
    server
        .answer(&ticket, true)
        .assert_refused(409, "approval.replayed");
    assert_eq!(project.effects("out/paid"), 1);
}

#[test]
fn an_answer_at_the_terminal_is_carried_out_by_the_resident() {
    let project = project();
    let server = Server::start(&project);
    let (first, second) = (server.run("pay", "first"), server.run("pay", "second"));
    let tickets = [server.ticket(&first), server.ticket(&second)];
    project.answer(&tickets[0], "yes").assert_status(0);
    assert_eq!(
        server.events(&first, 0).last().unwrap()["status"],
        "succeeded"
    );

    server.kill();
    project.answer(&tickets[1], "yes").assert_status(0);
    assert_eq!(project.effects("out/paid"), 1);
    let server = Server::start(&project);
    assert_eq!(
        server.events(&second, 0).last().unwrap()["status"],
        "succeeded"
    );
    assert_eq!(project.effects("out/paid"), 2);
}

#[test]
fn an_answer_given_as_the_job_parks_is_not_lost() {
    let project = project();
    let server = Server::start(&project);
    for key in 1..=20 {
        let id = server.run("pay", &key.to_string());
        let asked = server
            .events(&id, 0)
            .find(|event| event["kind"] == "approval_requested");
        server
            .answer(&text(&asked.unwrap()["fields"]["digest"]), true)
            .expect(200);
        server.expect_job(&id, "succeeded");
        assert_eq!(project.effects("out/paid"), key);
    }
}

#[test]
fn a_paused_job_holds_no_worker() {
    let project = project();
    let server = Server::with(&project, &["--workers", "1"]);
    let paused = [server.run("pay", "a"), server.run("pay", "b")];
    server.expect_job(&server.run("hello", "c"), "succeeded");
    assert_ne!(server.ticket(&paused[0]), server.ticket(&paused[1]));
}

#[test]
fn cancelling_a_paused_job_retires_its_ticket_though_every_worker_is_busy() {
    let project = project();
    let server = Server::with(&project, &["--workers", "1"]);
    let id = server.run("pay", "k");
    let ticket = server.ticket(&id);
    server.run("busy", "blocker");
    project.await_effects("out/busy", 1);
    server.act(&id, "cancel", &json!({})).expect(200);
    server.expect_job(&id, "cancelled");
    assert_eq!(server.get("/v1/gates"), json!([]));
    assert_ne!(server.answer(&ticket, true).status, 200);
    assert_eq!(project.effects("out/paid"), 0);
}

#[test]
fn an_expired_ticket_is_renewed_and_the_job_waits_at_the_new_one() {
    let project = project();
    let server = Server::with(&project, &["--approval-ttl", "2"]);
    let id = server.run("pay", "k");
    let old = server.ticket(&id);
    let minted = server.job(&id)["gates"][0]["ticket"]["minted_at_ms"].as_i64();
    let expiry = jiff::Timestamp::from_millisecond(minted.unwrap() + 2000).unwrap();
    wait_until("the ticket expires", || jiff::Timestamp::now() > expiry);
    server
        .answer(&old, true)
        .assert_refused(409, "ticket_renewed");
    wait_until("the job shows its new ticket", || server.ticket(&id) != old);
    assert_eq!(project.effects("out/paid"), 0);
    // On a slow machine, the new ticket may expire too.
    wait_until("an answer is taken", || {
        server
            .answer(&text(&server.get("/v1/gates")[0]["digest"]), true)
            .status
            == 200
    });
    project.await_effects("out/paid", 1);
}
