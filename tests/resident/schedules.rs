//! Schedules over HTTP. The policies have unit tests that supply the clock.

use holdpoint_test_support::wait_until;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::http::{Response, tally};
use crate::server::{Api, Server, text};
use crate::{project, race};

const CREATE: (&str, &str) = ("if-none-match", "*");

fn put(api: &Api, id: &str, precondition: (&str, &str), draft: &Value) -> Response {
    api.send(
        &format!("PUT /v1/schedules/{id}"),
        &[precondition],
        &draft.to_string(),
    )
}

fn yearly(minute: usize) -> Value {
    let expression = format!("TZ=Europe/Paris {minute} 9 1 7 *");
    json!({"workflow": "hello.nika", "when": {"kind": "cadence", "expression": expression}})
}

fn once(workflow: &str, seconds_from_now: i64) -> Value {
    let at = Timestamp::now().checked_add(SignedDuration::from_secs(seconds_from_now));
    json!({"workflow": format!("{workflow}.nika"), "when": {"kind": "once", "at": at.unwrap()}})
}

/// Waits for the schedule's `nth` slot to be recorded, which must then be its latest.
fn slot(api: &Api, id: &str, nth: usize) -> Value {
    let slots = || api.get(&format!("/v1/schedules/{id}"))["slots"].take();
    wait_until("the slot is recorded", || {
        slots().as_array().unwrap().len() == nth
    });
    slots()[0].take()
}

#[test]
fn a_schedule_changes_only_under_its_revision() {
    let project = project();
    let server = Server::start(&project);
    let created = put(&server, "s", CREATE, &yearly(0));
    let (first, body) = (created.headers["etag"].as_str(), created.expect(200));
    assert_eq!(first, body["revision"].to_string());
    assert_eq!(
        (&body["changed"], &body["active"]),
        (&json!(true), &json!(true))
    );
    assert!(text(&body["next"][4]).ends_with("-07-01T07:00:00Z"));
    put(&server, "s", CREATE, &yearly(1)).assert_refused(412, "stale_revision");
    put(&server, "s", ("accept", "*/*"), &yearly(1)).assert_refused(412, "precondition_required");
    put(&server, "absent", ("if-match", first), &yearly(1)).expect(412);
    let updated = put(&server, "s", ("if-match", first), &yearly(1));

    let server = server.crash_and_restart(&project);
    for precondition in [CREATE, ("if-match", first)] {
        let repeat = put(&server, "s", precondition, &yearly(1));
        assert_eq!(repeat.expect(200)["changed"], false);
        assert_eq!(repeat.headers["etag"], updated.headers["etag"]);
    }
    put(&server, "s", ("if-match", first), &yearly(2)).expect(412);
    server
        .send("DELETE /v1/schedules/s", &[("if-match", first)], "")
        .expect(412);
    server.send("DELETE /v1/schedules/s", &[], "").expect(200);
    server
        .send("DELETE /v1/schedules/s", &[], "")
        .assert_refused(404, "schedule_not_found");
    assert_eq!(server.get("/v1/schedules"), json!({"schedules": []}));
}

#[test]
fn of_raced_writes_one_changes_the_schedule() {
    let project = project();
    let server = Server::start(&project);
    let api = server.api();
    let created = race(|_| put(api, "s", CREATE, &yearly(59)));
    assert_eq!(tally(&created), [(200, 32)]);
    assert_eq!(
        created
            .iter()
            .filter(|it| it.body["changed"] == true)
            .count(),
        1
    );
    let etag = &created[0].headers["etag"];
    let updated = race(|minute| put(api, "s", ("if-match", etag), &yearly(minute)));
    assert_eq!(tally(&updated), [(200, 1), (412, 31)]);
}

#[test]
fn a_draft_that_could_never_run_is_refused() {
    let project = project();
    let server = Server::start(&project);
    let cadence = |expression| json!({"kind": "cadence", "expression": expression});
    for (field, value, status) in [
        ("when", cadence("TZ=Mars/Olympus 0 9 * * *"), 422),
        ("when", cadence("TZ=UTC 0 9 30 2 *"), 422),
        ("when", json!({"kind": "once", "at": "tomorrow"}), 400),
        (
            "when",
            json!({"kind": "once", "at": "2030-01-01T09:00:00Z", "zone": "UTC"}),
            400,
        ),
        ("workflow", json!("../hello.nika"), 404),
        ("inputs", json!({"nom": "x"}), 422),
        ("maxCostUsd", json!(-1), 422),
        ("overlap", json!("sometimes"), 400),
    ] {
        let mut draft = yearly(0);
        draft[field] = value;
        put(&server, "s", CREATE, &draft).expect(status);
    }
    put(&server, "a%2Fb", CREATE, &yearly(0)).expect(400);
}

#[test]
fn a_slot_fires_once_across_a_crash() {
    let project = project();
    let server = Server::start(&project);
    let mut draft = once("send", 1);
    draft["missed"] = json!("catch-up");
    put(&server, "s", CREATE, &draft).expect(200);
    let job = server.expect_job(&text(&slot(&server, "s", 1)["job"]), "succeeded");
    assert_eq!(job["slot"]["schedule"], "s");

    let server = server.crash_and_restart(&project);
    assert_eq!(
        put(&server, "s", CREATE, &draft).expect(200)["next"],
        json!([])
    );
    server.send("DELETE /v1/schedules/s", &[], "").expect(200);
    put(&server, "s", CREATE, &draft).expect(200);
    assert_eq!(slot(&server, "s", 1)["outcome"], "skipped");
    assert_eq!((server.jobs("").len(), project.effects("out/sent")), (1, 1));
}

#[test]
fn a_cadence_fires_on_the_minute_that_it_previewed() {
    let project = project();
    let server = Server::start(&project);
    let when = json!({"kind": "cadence", "expression": "TZ=Asia/Kathmandu * * * * *"});
    let draft = json!({"workflow": "send.nika", "when": when});
    let next = put(&server, "s", CREATE, &draft).expect(200)["next"].take();
    let due: Timestamp = text(&next[0]).parse().unwrap();
    // Nothing is asked of the resident meanwhile, so only its own clock can wake it.
    std::thread::sleep(
        due.duration_since(Timestamp::now())
            .try_into()
            .unwrap_or_default(),
    );
    project.await_effects("out/sent", 1);

    let schedule = server.get("/v1/schedules/s");
    let slot = &schedule["slots"][0];
    assert_eq!((&slot["at"], &slot["outcome"]), (&next[0], &json!("fired")));
    assert_eq!(schedule["next"][0], next[1]);
    let job = server.expect_job(&text(&slot["job"]), "succeeded");
    assert!(text(&job["createdAt"]).parse::<Timestamp>().unwrap() >= due);
}

#[test]
fn there_is_room_for_a_thousand_schedules() {
    let project = project();
    let server = Server::start(&project);
    let (api, draft) = (server.api(), once("hello", 86_400));
    let create = |id: usize| put(api, &id.to_string(), CREATE, &draft);
    let created = race(|racer| {
        (0..32)
            .map(|nth| create(32 * racer + nth))
            .collect::<Vec<_>>()
    });
    let created: Vec<_> = created.into_iter().flatten().collect();
    assert_eq!(tally(&created), [(200, 1000), (409, 24)]);
    create(2000).assert_refused(409, "too_many_schedules");

    let id = text(&server.get("/v1/schedules")["schedules"][0]["id"]);
    put(api, &id, ("if-match", "*"), &yearly(0)).expect(200);
    api.send(&format!("DELETE /v1/schedules/{id}"), &[], "")
        .expect(200);
    create(2000).expect(200);
}

#[test]
fn a_missed_slot_follows_its_policy() {
    let project = project();
    let server = Server::start(&project);
    for (policy, outcome) in [("skip", "skipped"), ("catch-up-once", "fired")] {
        let mut draft = once("hello", -3600);
        draft["missed"] = json!(policy);
        put(&server, policy, CREATE, &draft).expect(200);
        let slot = slot(&server, policy, 1);
        assert_eq!(slot["outcome"], outcome);
        assert!(text(&slot["reason"]).starts_with("missed"));
    }
    assert_eq!(server.jobs("")[0]["slot"]["missed"]["count"], 1);
}

#[test]
fn a_workflow_reads_the_slot_that_it_serves() {
    let project = project();
    let outputs = r#"slot: "${{ run.scheduled_for }}", missed: "${{ run.missed }}""#;
    project.edit("hello.nika", r#"name: "${{ inputs.name }}""#, outputs);
    let server = Server::start(&project);
    let when = json!({"kind": "once", "at": "2020-01-01T01:00:00+01:00"});
    let draft = json!({"workflow": "hello.nika", "when": when, "missed": "catch-up"});
    put(&server, "s", CREATE, &draft).expect(200);
    let job = server.expect_job(&text(&slot(&server, "s", 1)["job"]), "succeeded");
    let at = "2020-01-01T00:00:00.000Z";
    let missed = json!({"first": at, "last": at, "count": 1});
    assert_eq!(job["outputs"], json!({"slot": at, "missed": missed}));
}

#[test]
fn a_slot_behind_a_paused_job_names_the_gate_or_replaces_the_job() {
    let project = project();
    let server = Server::start(&project);
    put(&server, "s", CREATE, &once("pay", 0)).expect(200);
    let first = text(&slot(&server, "s", 1)["job"]);
    let ticket = server.ticket(&first);

    put(&server, "s", ("if-match", "*"), &once("pay", 0)).expect(200);
    let reason = text(&slot(&server, "s", 2)["reason"]);
    assert!(
        reason.contains("`approve`") && reason.contains(&ticket[..12]),
        "{reason}"
    );

    let mut draft = once("pay", 0);
    draft["overlap"] = json!("replace");
    put(&server, "s", ("if-match", "*"), &draft).expect(200);
    wait_until("it fires", || slot(&server, "s", 3)["outcome"] == "fired");
    assert_eq!(server.job(&first)["status"], "cancelled");
}

#[test]
fn a_broken_schedule_stops_no_other_and_can_be_switched_off() {
    let project = project();
    let server = Server::start(&project);
    let mut drafts = [once("send", 3), once("hello", 3)];
    for (id, draft) in ["broken", "sound"].into_iter().zip(&drafts) {
        put(&server, id, CREATE, draft).expect(200);
    }
    project.write("send.nika", "nika: [");
    assert!(text(&slot(&server, "broken", 1)["reason"]).contains("fails its check"));
    server.expect_job(&text(&slot(&server, "sound", 1)["job"]), "succeeded");
    drafts[0]["active"] = json!(false);
    put(&server, "broken", ("if-match", "*"), &drafts[0]).expect(200);
}
