//! The writer's stamp, the lease, and what doctor makes of them.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use holdpoint_test_support::{Output, Project, files_under};
use serde_json::{Value, json};

use crate::project;
use crate::server::Server;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const STAMPS: [&str; 2] = [
    ".holdpoint/jobs/state.json",
    ".holdpoint/schedules/state.json",
];

fn stamp(engine: &str, protocol: u64) -> Value {
    json!({"version": 1, "writer": {"engine_version": engine, "machine_protocol_version": protocol}})
}

fn write_stamps(project: &Project, stamp: &Value) {
    for path in STAMPS {
        project.write(path, stamp.to_string());
    }
}

fn snapshot(project: &Project) -> Vec<(Vec<u8>, PathBuf)> {
    let files = files_under(&project.path(".holdpoint")).into_iter();
    files.map(|path| (fs::read(&path).unwrap(), path)).collect()
}

/// Starts a resident that must refuse, and must leave the state root as it was.
#[track_caller]
fn refused(project: &Project) -> Output {
    let before = snapshot(project);
    let output = project.holdpoint(&["serve", "--bind", "127.0.0.1:0"]);
    output.assert_status(3);
    assert!(snapshot(project) == before, "the state root was changed");
    output
}

#[track_caller]
fn assert_doctor(project: &Project, status: i32, line: &str) {
    let before = snapshot(project);
    let output = project.holdpoint(&["doctor"]);
    assert!(
        output
            .assert_status(status)
            .stdout
            .lines()
            .any(|it| it == line),
        "{output}"
    );
    let report = project.holdpoint(&["doctor", "--json"]).json();
    assert_eq!(report["checks"][0]["line"], line);
    assert!(snapshot(project) == before, "doctor changed the state root");
}

#[test]
fn new_unstamped_and_older_stores_are_served_and_then_stamped() {
    let project = project();
    let mut id = None;
    for earlier in [json!({"version": 1}), stamp("0.0.1", 1), json!(null)] {
        let server = Server::start(&project);
        for path in STAMPS {
            assert_eq!(
                project.read(path).parse::<Value>().unwrap(),
                stamp(VERSION, 1)
            );
        }
        server.expect_job(
            id.get_or_insert_with(|| server.run("hello", "k")),
            "succeeded",
        );
        server.stop();
        write_stamps(&project, &earlier);
    }
}

#[test]
fn a_newer_protocol_in_either_store_is_refused_untouched_and_never_called_corrupt() {
    for path in STAMPS {
        let project = project();
        write_stamps(&project, &json!("damaged"));
        let mut newer = stamp("9.1.0", 2);
        newer["version"] = json!({"major": 7});
        newer["writer"]["host"] = json!("elsewhere");
        project.write(path, newer.to_string());
        let output = refused(&project);
        output
            .assert_says("WrittenByNewerEngine")
            .assert_says("9.1.0")
            .assert_says(VERSION);
        assert!(!output.stderr.contains("corrupt"));
    }
}

#[test]
fn the_format_version_is_judged_apart_from_the_writer() {
    let project = project();
    let mut unknown = stamp(VERSION, 1);
    unknown["version"] = json!(2);
    write_stamps(&project, &unknown);
    assert!(
        !refused(&project)
            .assert_says("format version 2")
            .stderr
            .contains("WrittenBy")
    );
    project.write(STAMPS[0], "{\"vers");
    refused(&project).assert_says("corrupt");
}

#[test]
fn a_second_start_loses_the_lease_and_changes_nothing() {
    let project = project();
    let server = Server::start(&project);
    write_stamps(&project, &stamp("0.0.1", 1));
    refused(&project).assert_says("holds the lease");
    server.get("/v1/jobs");
}

#[test]
fn a_probe_never_makes_a_start_fail() {
    let project = project();
    let probe = File::open(project.write(".holdpoint/jobs/server.lock", "")).unwrap();
    probe.lock_shared().unwrap();
    let mut resident = project.spawn(&["serve", "--bind", "127.0.0.1:0"]);
    for _ in 0..3 {
        project.holdpoint(&["doctor"]).assert_status(0);
    }
    probe.unlock().unwrap();
    resident.await_stdout("listening on");
}

#[test]
fn doctor_says_each_of_its_four_lines() {
    let project = project();
    let report = project
        .holdpoint(&["doctor", "--json"])
        .assert_status(0)
        .json();
    assert_eq!(report["checks"][0]["name"], "claim root");
    assert!(!project.path(".holdpoint").exists());

    let server = Server::start(&project);
    assert_doctor(
        &project,
        0,
        &format!("✔ alive · engine {VERSION} (this binary)"),
    );
    let restart = format!("this binary is {VERSION}: restart the resident");
    write_stamps(&project, &stamp("0.0.1", 1));
    assert_doctor(&project, 0, &format!("⚠ alive · engine 0.0.1 — {restart}"));
    write_stamps(&project, &stamp("9.1.0", 2));
    assert_doctor(&project, 3, "✖ alive · newer than this binary");
    server.kill();
    assert_doctor(&project, 0, "not running · stores last written by 9.1.0");
    write_stamps(&project, &json!({"version": 1}));
    assert_doctor(
        &project,
        0,
        "not running · stores last written by unrecorded",
    );
}

#[test]
fn doctor_gives_each_problem_its_fix_and_never_shows_a_key() {
    let project = project().with_env("OPENAI_API_KEY", "sk-very-secret");
    project.run(&["pay.nika"]).assert_status(4);
    let claim_root = project.home().join(".nika/approval-claims");
    fs::set_permissions(&claim_root, fs::Permissions::from_mode(0o755)).unwrap();
    let output = project.holdpoint(&["doctor"]);
    output
        .assert_says("1 waiting for an answer")
        .assert_says("fix: chmod 700");
    output.assert_says("present (not tried): OPENAI_API_KEY");
    assert!(!output.stdout.contains("sk-very-secret"));

    fs::remove_dir_all(&claim_root).unwrap();
    fs::write(&claim_root, "").unwrap();
    project
        .holdpoint(&["doctor"])
        .assert_status(3)
        .assert_says("not a folder");
}
