//! What becomes of jobs when the resident is killed or told to stop.

use std::collections::BTreeSet;
use std::net::TcpStream;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, mpsc};

use holdpoint_test_support::{ModelServer, Project, Response, wait_until};
use serde_json::json;

use crate::events::assert_gapless;
use crate::http::{Open, tally};
use crate::server::{Server, text};
use crate::{furnish, project, race};

/// A job that was killed in the middle of its first side effect.
fn interrupted(project: &Project) -> (Server, String) {
    let server = Server::start(project);
    let id = server.run("busy", "k");
    project.await_effects("out/busy", 1);
    let mut server = server.crash_and_restart(project);
    server.await_log(&format!("job {id} · busy.nika · interrupted"));
    let job = server.expect_job(&id, "interrupted");
    assert_eq!(job["error"]["code"], "recovery_required");
    assert!(text(&job["error"]["message"]).contains("busy"), "{job}");
    (server, id)
}

#[test]
fn no_accepted_job_is_lost_or_run_twice_whenever_the_resident_dies() {
    let project = project();
    let submission = |n: usize| json!({"workflow": "send.nika", "inputs": {"n": n}}).to_string();
    let next = AtomicUsize::new(0);
    let accepted = Mutex::new(BTreeSet::new());
    for round in 1..=4 {
        let server = Server::start(&project);
        let api = server.api().clone();
        let submit = || {
            for n in std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take(10) {
                let key = [("idempotency-key", &*n.to_string())];
                match api
                    .open("POST /v1/jobs", &key, &submission(n))
                    .and_then(Open::finish)
                {
                    Ok(response) if response.status == 202 => accepted.lock().unwrap().insert(n),
                    _ => break,
                };
            }
        };
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(submit);
            }
            let goal = accepted.lock().unwrap().len().min(40 * (round - 1)) + 5 * round;
            wait_until("some are accepted", || {
                accepted.lock().unwrap().len() >= goal
            });
            server.kill();
        });
    }

    let server = Server::start(&project);
    let accepted = accepted.into_inner().unwrap();
    let mut succeeded = Vec::new();
    for n in 0..next.into_inner() {
        let key = [("idempotency-key", &*n.to_string())];
        let response = server.send("POST /v1/jobs", &key, &submission(n));
        assert!(response.status == 200 || (response.status == 202 && !accepted.contains(&n)));
        let id = text(&response.body["id"]);
        assert_gapless(&server.events(&id, 0).collect::<Vec<_>>());
        match text(&server.job(&id)["status"]).as_str() {
            "succeeded" => succeeded.push(n.to_string()),
            status => assert_eq!(status, "interrupted"),
        }
    }
    let sent = project.read("out/sent");
    let distinct: BTreeSet<_> = sent.lines().collect();
    assert_eq!(distinct.len(), sent.lines().count(), "{sent}");
    assert!(succeeded.iter().all(|n| distinct.contains(n.as_str())));
}

#[test]
fn a_job_killed_in_a_model_call_resumes_by_itself() {
    let (release, held) = mpsc::channel::<()>();
    let held = Mutex::new(held);
    let model = ModelServer::replying(move |_| {
        held.lock().unwrap().recv().ok();
        Response::Text("hello".to_owned())
    });
    let project = furnish(model.project());
    let server = Server::start(&project);
    let id = server.run("ask", "k");
    let mut seen = Vec::new();
    for event in server.events(&id, 0) {
        seen.push(event);
        if seen.last().unwrap()["kind"] == "task_started" {
            break;
        }
    }
    let server = server.crash_and_restart(&project);
    drop(release);
    let all: Vec<_> = server.events(&id, 0).collect();
    assert_gapless(&all);
    assert!(all.starts_with(&seen));
    server.expect_job(&id, "succeeded");
    assert_eq!(project.effects("out/done"), 1);
}

#[test]
fn a_raced_recovery_runs_the_unknown_effect_again_once() {
    let project = project();
    let (server, id) = interrupted(&project);
    let server = server.crash_and_restart(&project);
    server
        .act(&id, "recover", &json!({}))
        .assert_refused(409, "recovery_required");
    server
        .act(&id, "recover", &json!({"from": "absent"}))
        .expect(422);
    let next = text(&server.job(&id)["error"]["next"]);
    let command = format!("`holdpoint jobs recover {id} --from busy`");
    assert!(next.contains(&command), "{next}");
    assert_eq!(project.effects("out/busy"), 1);

    let api = server.api();
    let responses = race(|_| api.act(&id, "recover", &json!({"from": "busy"})));
    assert_eq!(tally(&responses), [(200, 1), (409, 31)]);
    project.write("out/go", "");
    server.expect_job(&id, "succeeded");
    assert_eq!(
        (project.effects("out/busy"), project.effects("out/done")),
        (2, 1)
    );
}

#[test]
fn a_recovery_does_not_outlive_a_second_crash() {
    let project = project();
    let (server, id) = interrupted(&project);
    server
        .act(&id, "recover", &json!({"from": ["busy"]}))
        .expect(200);
    project.await_effects("out/busy", 2);
    let server = server.crash_and_restart(&project);
    server.expect_job(&id, "interrupted");
    server
        .act(&id, "recover", &json!({"assume": {"busy": "done"}}))
        .expect(200);
    server.expect_job(&id, "succeeded");
    assert_eq!(
        (project.effects("out/busy"), project.effects("out/done")),
        (2, 1)
    );
    assert_gapless(&server.events(&id, 0).collect::<Vec<_>>());
}

#[test]
fn an_interrupted_job_can_be_cancelled() {
    let project = project();
    let (server, id) = interrupted(&project);
    server.act(&id, "cancel", &json!({})).expect(200);
    server.expect_job(&id, "cancelled");
    server
        .act(&id, "recover", &json!({"from": "busy"}))
        .assert_refused(409, "not_interrupted");
    assert_eq!(project.effects("out/busy"), 1);
}

#[test]
fn a_job_that_cannot_write_its_journal_waits_to_be_recovered() {
    let project = project().with_file(".nika/traces", "not a folder");
    let server = Server::start(&project);
    let id = server.run("send", "k");
    let job = server.expect_job(&id, "interrupted");
    assert_eq!(job["error"]["code"], "storage_unavailable");
    assert_eq!(project.effects("out/sent"), 0);
    std::fs::remove_file(project.path(".nika/traces")).unwrap();
    server.act(&id, "recover", &json!({})).expect(200);
    server.expect_job(&id, "succeeded");
    assert_eq!(project.effects("out/sent"), 1);
}

#[test]
fn sigterm_lets_running_jobs_finish_and_keeps_the_queue() {
    let project = project();
    let server = Server::with(&project, &["--workers", "1"]);
    let (running, queued) = (server.run("busy", "running"), server.run("send", "queued"));
    project.await_effects("out/busy", 1);
    server.terminate();
    wait_until("it stops listening", || {
        TcpStream::connect(&server.address).is_err()
    });
    project.write("out/go", "");
    server.wait().assert_status(0);
    assert_eq!(project.effects("out/sent"), 0);

    let server = Server::start(&project);
    server.expect_job(&running, "succeeded");
    server.expect_job(&queued, "succeeded");
    let effects = ["out/busy", "out/done", "out/sent"].map(|file| project.effects(file));
    assert_eq!(effects, [1, 1, 1]);
}

#[test]
fn sigterm_parks_a_job_that_outlasts_the_drain_between_two_steps() {
    let workflow = r#"
nika: steps
permits: { exec: true, fs: { read: ["./out/**"], write: ["./out/**"] } }
inputs: { items: { type: { array: integer } } }
tasks:
  each:
    for_each: { items: "${{ inputs.items }}", max_parallel: 1 }
    exec: { shell: "echo >> out/steps; [ -e out/go ] || sleep 1" }
"#;
    let project = project().with_file("steps.nika", workflow);
    let server = Server::start(&project);
    let submission =
        json!({"workflow": "steps.nika", "inputs": {"items": (0..30).collect::<Vec<_>>()}});
    let id = text(&server.submit("k", &submission).expect(202)["id"]);
    project.await_effects("out/steps", 1);
    server.stop();
    assert!(project.effects("out/steps") < 30);
    project.write("out/go", "");
    Server::start(&project).expect_job(&id, "succeeded");
    assert_eq!(project.effects("out/steps"), 30);
}
