//! The event stream and the journal route.

use serde_json::{Value, json};

use crate::project;
use crate::server::{Server, text};

#[track_caller]
pub(crate) fn assert_gapless(events: &[Value]) {
    let numbers: Vec<_> = events
        .iter()
        .map(|event| event["sequence"].as_u64().unwrap())
        .collect();
    assert_eq!(numbers, (1..).take(events.len()).collect::<Vec<_>>());
}

#[test]
fn events_come_task_by_task_while_the_job_runs() {
    let project = project();
    let server = Server::start(&project);
    let id = server.run("busy", "k");
    let mut events = server.events(&id, 0);
    let started = events
        .find(|event| event["kind"] == "task_started")
        .unwrap();
    assert_eq!(started["task"], "busy");
    project.write("out/go", "");
    let completed = events.filter(|event| event["kind"] == "task_completed");
    let tasks: Vec<_> = completed.map(|event| text(&event["task"])).collect();
    assert_eq!(tasks, ["busy", "done"]);
}

#[test]
fn every_cursor_gives_no_gap_and_no_repeat_across_a_resume_and_a_crash() {
    let project = project();
    let server = Server::start(&project);
    let id = server.run("pay", "k");
    let live = server.events(&id, 0);
    server.answer(&server.ticket(&id), true).expect(200);
    let live: Vec<_> = live.collect();
    assert_gapless(&live);
    let starts = live
        .iter()
        .filter(|event| event["kind"] == "workflow_started");
    assert_eq!(starts.count(), 2);
    assert_eq!(live.last().unwrap()["status"], "succeeded");

    let server = server.crash_and_restart(&project);
    for cursor in 0..=live.len() + 1 {
        let later: Vec<_> = server.events(&id, cursor).collect();
        assert_eq!(
            later,
            live.get(cursor..).unwrap_or_default(),
            "after {cursor}"
        );
    }
    let journal = server.get(&format!("/v1/jobs/{id}/journal"));
    assert_eq!(journal["frames"], json!(live[..live.len() - 1]));
    assert_eq!(journal["sources"][0]["text"], project.read("pay.nika"));
}

#[test]
fn a_reader_that_never_reads_holds_up_nobody() {
    let workflow = r#"
nika: long
model: mock/echo
inputs: { items: { type: { array: integer } }, text: { type: string } }
tasks:
  each:
    for_each: { items: "${{ inputs.items }}" }
    infer: { prompt: "${{ item }} ${{ inputs.text }}" }
"#;
    let project = project().with_file("long.nika", workflow);
    let server = Server::start(&project);
    // Far more than a socket's buffers hold.
    let inputs = json!({"items": (0..150).collect::<Vec<_>>(), "text": "x".repeat(20_000)});
    let submission = json!({"workflow": "long.nika", "inputs": inputs});
    let id = text(&server.submit("k", &submission).expect(202)["id"]);
    let stalled = server.events(&id, 0);
    let eager: Vec<_> = server.events(&id, 0).collect();
    assert_eq!(eager.last().unwrap()["status"], "succeeded");
    assert_gapless(&eager);
    assert!(stalled.eq(eager));
}

#[test]
fn a_paused_jobs_stream_stays_open_with_heartbeats_that_carry_no_id() {
    let project = project();
    let server = Server::start(&project);
    let id = server.run("pay", "k");
    let stream = server.open(&format!("GET /v1/jobs/{id}/events"), &[], "");
    let lines = stream.unwrap().until_comment();
    let [.., last_event, blank] = lines.as_slice() else {
        panic!("{lines:?}");
    };
    assert!(last_event.contains("workflow_paused") && blank.is_empty());
    server.expect_job(&id, "paused");
}

#[test]
fn a_stream_that_cannot_be_served_is_refused() {
    let project = project();
    let server = Server::start(&project);
    let id = server.run("hello", "k");
    let job = server.expect_job(&id, "succeeded");
    let line = format!("GET /v1/jobs/{id}/events");
    server
        .send(&line, &[("last-event-id", "-1")], "")
        .assert_refused(400, "malformed_request");
    server
        .send("GET /v1/jobs/absent/events", &[], "")
        .assert_refused(404, "job_not_found");
    std::fs::remove_file(text(&job["trace"])).unwrap();
    server
        .send(&line, &[], "")
        .assert_refused(409, "journal_unsound");
}
