//! `holdpoint jobs` and `holdpoint schedules`, and through them the client.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc;

use serde_json::{Value, json};

use crate::events::assert_gapless;
use crate::project;
use crate::server::{Server, text};

/// Plays a resident of another generation, and reports the head of each request.
fn other_generation(listener: TcpListener) -> mpsc::Receiver<Vec<String>> {
    let (sender, heads) = mpsc::channel();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            sender
                .send(lines.take_while(|line| !line.is_empty()).collect())
                .ok();
            let body = r#"{"engineVersion": "9.1.0", "machineProtocolVersion": 2}"#;
            write!(stream, "HTTP/1.0 200 OK\r\n\r\n{body}").ok();
        }
    });
    heads
}

#[track_caller]
fn assert_only_health_was_asked(heads: &mpsc::Receiver<Vec<String>>) {
    let heads: Vec<_> = heads.try_iter().collect();
    assert_eq!(heads.len(), 1, "{heads:?}");
    assert_eq!(heads[0][0], "GET /health HTTP/1.1");
    assert!(!heads[0].concat().to_lowercase().contains("authorization"));
}

#[test]
fn the_client_makes_no_further_request_to_another_generation() {
    let project = project().with_file("token", "secret");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let heads = other_generation(listener);
    for command in [&["jobs", "submit", "hello.nika"][..], &["schedules", "ls"]] {
        let output =
            project.holdpoint(&[command, &["--url", &url, "--token-file", "token"]].concat());
        output
            .assert_status(3)
            .assert_says("9.1.0")
            .assert_says("protocol 2");
        assert_only_health_was_asked(&heads);
    }
}

#[test]
fn a_follower_stops_if_another_generation_takes_the_residents_place() {
    let project = project();
    // An address of its own, so that no other test takes the port while it is free.
    let server = Server::at(&project, "127.0.0.2:0", &[]);
    let id = server.run("pay", "k");
    let mut follower = project.spawn(&["jobs", "follow", &id]);
    follower.await_stdout("Pay?");
    let address = server.address.clone();
    server.kill();
    let heads = other_generation(TcpListener::bind(address).unwrap());
    follower.wait().assert_status(3).assert_says("9.1.0");
    assert_only_health_was_asked(&heads);
}

#[test]
fn a_follower_reconnects_by_cursor_across_a_stop_and_a_crash() {
    let project = project();
    let server = Server::at(&project, "127.0.0.3:0", &[]);
    let (id, address) = (server.run("pay", "k"), server.address.clone());
    let ticket = server.ticket(&id);
    let mut follower = project.spawn(&["jobs", "follow", &id, "--json"]);
    follower.await_stdout("workflow_paused");
    server.stop();
    Server::at(&project, &address, &[]).kill();
    let server = Server::at(&project, &address, &[]);
    project
        .holdpoint(&["jobs", "answer", &ticket, "yes"])
        .assert_status(0);

    let output = follower.wait();
    let lines = output.assert_status(0).stdout.lines();
    let events: Vec<Value> = lines.map(|line| line.parse().unwrap()).collect();
    assert_gapless(&events);
    assert!(server.events(&id, 0).eq(events));
}

#[test]
fn jobs_are_submitted_listed_and_cancelled_with_no_flags() {
    let project = project();
    let mut server = Server::start(&project);
    let submit = |name| {
        project.holdpoint(&[
            "jobs",
            "submit",
            "hello.nika",
            "--key",
            "k",
            "--var",
            name,
            "--follow",
        ])
    };
    submit("name=1.4")
        .assert_status(0)
        .assert_says(r#"name = "1.4""#);
    submit("name=1.4")
        .assert_status(0)
        .assert_says("submitted before");
    submit("name=other")
        .assert_status(3)
        .assert_says("request_conflict");
    project
        .holdpoint(&["jobs", "submit", "send.nika", "--var", "n=x"])
        .assert_status(2);

    let id = text(
        &project
            .holdpoint(&["jobs", "submit", "pay.nika", "--json"])
            .json()["id"],
    );
    let ticket = server.ticket(&id);
    project
        .holdpoint(&["jobs", "ls", "--status", "paused"])
        .assert_says(&id)
        .assert_says(&format!("gate approve ({})", &ticket[..12]));
    server.await_log(&format!("holdpoint answer {}", &ticket[..12]));
    project
        .holdpoint(&["jobs", "gates"])
        .assert_says(&ticket[..12]);
    project
        .holdpoint(&["jobs", "recover", &id, "--from", "pay"])
        .assert_status(3);
    project
        .holdpoint(&["jobs", "cancel", &id[..6]])
        .assert_status(0);
    project
        .holdpoint(&["jobs", "follow", &id[..8]])
        .assert_status(130);
    project
        .holdpoint(&["jobs", "show", "absent"])
        .assert_status(2)
        .assert_says("holdpoint jobs ls");
}

#[test]
fn commands_look_only_for_the_resident_of_their_project() {
    let project = project();
    Server::start(&project).stop();
    // A token that no resident has, should one be asked.
    project.write("token", "nobody's");
    project
        .holdpoint(&["jobs", "--token-file", "token"])
        .assert_status(3)
        .assert_says("its URL is not in .holdpoint/url");
}

#[test]
fn schedules_are_set_paused_and_removed() {
    let project = project();
    let server = Server::start(&project);
    let schedules = |args: &[&str]| project.holdpoint(&[&["schedules"], args].concat());
    let set = |cadence| {
        schedules(&[
            "set",
            "s",
            "send.nika",
            "--var",
            "n=3",
            "--cadence",
            cadence,
        ])
    };
    set("0 9 1 7 *").assert_status(2).assert_says("time zone");
    set("TZ=UTC 0 9 1 7 *")
        .assert_status(0)
        .assert_says("-07-01 09:00 UTC");
    set("TZ=UTC 0 9 1 7 *").assert_says("unchanged");
    set("TZ=Europe/Paris 5 9 1 7 *").assert_says("-07-01 09:05 CEST");
    schedules(&["pause", "s"]).assert_status(0);
    schedules(&["ls"]).assert_says("paused");
    schedules(&["resume", "s"]).assert_says("next");
    assert_eq!(server.get("/v1/schedules/s")["vars"], json!({"n": "3"}));
    schedules(&["rm", "s"]).assert_status(0);
    schedules(&["show", "s"]).assert_status(2);
}
