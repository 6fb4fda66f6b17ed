//! The token, the served folder, and every stated limit.

use std::fs;
use std::io::{self, Write};
use std::net::TcpStream;
use std::os::unix::fs::{PermissionsExt, symlink};

use holdpoint_test_support::{PATIENCE, files_under, wait_until};
use serde_json::json;

use crate::http::{self, Open, Response};
use crate::project;
use crate::server::Server;

fn send_as(server: &Server, line: &str, authorization: &[(&str, &str)]) -> Response {
    let opened = http::open(&server.address, line, authorization, "");
    opened.and_then(Open::finish).unwrap()
}

#[test]
fn every_route_but_health_needs_the_token() {
    let project = project();
    let server = Server::start(&project);
    let health = json!({"engineVersion": env!("CARGO_PKG_VERSION"), "machineProtocolVersion": 1});
    assert_eq!(send_as(&server, "GET /health", &[]).expect(200), health);
    let document = server.get("/v1/openapi.json");
    let paths = document["paths"].as_object().unwrap();
    assert_eq!(paths.len(), 12);
    for (path, methods) in paths.iter().filter(|(path, _)| *path != "/health") {
        for method in methods.as_object().unwrap().keys() {
            let line = format!("{} {}", method.to_uppercase(), path.replace(['{', '}'], ""));
            for offered in [&[][..], &[("authorization", "Bearer wrong")]] {
                send_as(&server, &line, offered).assert_refused(401, "unauthorized");
            }
        }
    }
    let token = fs::metadata(project.home().join(".nika/resident-token")).unwrap();
    assert_eq!(token.permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_token_file_may_be_saved_by_any_editor_but_not_be_empty() {
    let project = project().with_file("my token", "\u{feff}secret\r\n");
    let server = Server::with(&project, &["--token-file", "my token"]);
    send_as(
        &server,
        "GET /v1/jobs",
        &[("authorization", "Bearer secret")],
    )
    .expect(200);
    project
        .holdpoint(&["jobs", "--token-file", "my token"])
        .assert_status(0);
    server.stop();
    project.write("my token", "\n");
    let refused =
        project.holdpoint(&["serve", "--bind", "127.0.0.1:0", "--token-file", "my token"]);
    refused.assert_status(3).assert_says("must hold one token");
}

#[test]
fn a_job_can_neither_read_the_token_nor_write_the_stores() {
    let project = project();
    let server = Server::with(&project, &["--token-file", "token"]);
    let calls = [
        ("nika:read", json!({"path": "hello.nika"}), "succeeded"),
        ("nika:read", json!({"path": "token"}), "failed"),
        (
            "nika:write",
            json!({"path": "out/note", "content": "x"}),
            "succeeded",
        ),
        (
            "nika:write",
            json!({"path": ".holdpoint/note", "content": "x"}),
            "failed",
        ),
    ];
    for (key, (tool, args, status)) in calls.into_iter().enumerate() {
        let path = &args["path"];
        let workflow = format!(
            "nika: reach\npermits: {{ tools: ['{tool}'], fs: {{ read: [{path}], write: [{path}] }} }}\n\
             tasks:\n  reach: {{ invoke: {{ tool: '{tool}', args: {args} }} }}\n"
        );
        project.write("reach.nika", workflow);
        server.expect_job(&server.run("reach", &key.to_string()), status);
    }
    assert!(!project.path(".holdpoint/note").exists());
}

#[test]
fn a_workflow_path_cannot_leave_the_folder() {
    let project = project();
    project.write("served/deep/in side.nika", project.read("hello.nika"));
    symlink(project.path("hello.nika"), project.path("served/link.nika")).unwrap();
    let server = Server::with(&project, &["--workflows", "served"]);
    let absolute = project.path("hello.nika").display().to_string();
    for path in [
        "../hello.nika",
        "deep/../../hello.nika",
        &absolute,
        "link.nika",
        "",
        "a\0b",
    ] {
        let refused = server.submit("k", &json!({"workflow": path}));
        refused.assert_refused(404, "workflow_not_found");
    }
    server.expect_job(&server.run("deep/in side", "k"), "succeeded");
}

#[test]
fn binding_beyond_loopback_needs_a_flag() {
    let project = project();
    // Addresses kept for documentation, which no interface has.
    for address in ["192.0.2.1:0", "[2001:db8::1]:0"] {
        let refused = project.holdpoint(&["serve", "--bind", address]);
        refused.assert_status(3).assert_says("--allow-remote");
    }
    assert!(!project.path(".holdpoint").exists());
    Server::with(&project, &["--allow-remote"]).get("/v1/jobs");
}

#[test]
fn a_get_changes_nothing() {
    let project = project();
    let server = Server::start(&project);
    let id = server.run("pay", "k");
    server.ticket(&id);
    let snapshot = || {
        let files = [project.root(), project.home()].map(files_under).concat();
        let files = files.into_iter().map(|it| (fs::read(&it).unwrap(), it));
        files.collect::<Vec<_>>()
    };
    let before = snapshot();
    let document = server.get("/v1/openapi.json");
    for path in document["paths"].as_object().unwrap().keys() {
        let line = format!("GET {}", path.replace("{id}", &id).replace(['{', '}'], ""));
        server.open(&line, &[], "").unwrap();
    }
    assert!(snapshot() == before);
}

#[test]
fn a_request_that_never_arrives_whole_loses_its_connection_and_keeps_its_key() {
    let project = project();
    let server = Server::start(&project);
    let head = format!(
        "POST /v1/jobs HTTP/1.1\r\nauthorization: {}\r\nidempotency-key: k\r\n",
        server.authorization
    );
    let half_a_body = format!("{head}content-length: 2\r\n\r\n{{");
    let stalled = ["", &head, &half_a_body].map(|sent| {
        let mut stream = TcpStream::connect(&server.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.write_all(sent.as_bytes()).unwrap();
        stream
    });
    let [idle, in_head, in_body] = stalled.map(|stream| io::read_to_string(stream).unwrap());
    assert_eq!([idle, in_head], ["", ""]);
    assert!(
        in_body.starts_with("HTTP/1.1 408") && in_body.contains("body_timeout"),
        "{in_body}"
    );
    server.run("hello", "k");
}

#[test]
fn oversized_and_malformed_requests_are_refused() {
    let project = project();
    let server = Server::start(&project);
    let hello = json!({"workflow": "hello.nika"});
    let named = |name| json!({"workflow": "hello.nika", "inputs": {"name": name}});
    server
        .submit("k", &named(json!("x".repeat(4 << 20))))
        .assert_refused(413, "body_too_large");
    let deep = (0..100).fold(json!(0), |inner, _| json!([inner]));
    server
        .submit("k", &named(deep))
        .assert_refused(400, "malformed_request");
    for inputs in [
        r#"{"name": "a", "name": "b"}"#,
        r#"{"name": 12345678901234567890123}"#,
    ] {
        let body = format!(r#"{{"workflow": "hello.nika", "inputs": {inputs}}}"#);
        server
            .send("POST /v1/jobs", &[("Idempotency-Key", "k")], &body)
            .assert_refused(422, "inexact_value");
    }
    for key in ["", &"k".repeat(256)] {
        server
            .submit(key, &hello)
            .assert_refused(400, "malformed_request");
    }
    for (line, status, code) in [
        ("POST /v1/jobs", 400, "malformed_request"),
        ("GET /v1/jobs?limit=1001", 400, "malformed_request"),
        ("GET /v1/jobs?status=asleep", 400, "malformed_request"),
        ("GET /v1/jobs/%ff", 400, "malformed_request"),
        ("GET /v1/jobs/id/cancel", 405, "method_not_allowed"),
        ("GET /v1/nothing", 404, "route_not_found"),
    ] {
        server
            .send(line, &[], &hello.to_string())
            .assert_refused(status, code);
    }
    server
        .send("GET /v1/jobs", &[("padding", &"x".repeat(20_000))], "")
        .expect(431);
    assert!(server.jobs("").is_empty());
}

#[test]
fn a_full_queue_says_when_to_come_back() {
    let project = project();
    let server = Server::with(&project, &["--workers", "1", "--max-queued", "2"]);
    server.run("busy", "blocker");
    project.await_effects("out/busy", 1);
    let queued = [server.run("hello", "a"), server.run("hello", "b")];
    let hello = json!({"workflow": "hello.nika"});
    let refused = server.submit("c", &hello);
    refused.assert_refused(503, "queue_full");
    assert_eq!(refused.headers["retry-after"], "1");
    server.submit("a", &hello).expect(200);
    project.write("out/go", "");
    server.expect_job(&queued[0], "succeeded");
    server.submit("c", &hello).expect(202);
}

#[test]
fn connections_beyond_the_limit_are_told_so() {
    let project = project();
    let server = Server::start(&project);
    let connect = |_| TcpStream::connect(&server.address).unwrap();
    let idle: Vec<_> = (0..512).map(connect).collect();
    send_as(&server, "GET /health", &[]).assert_refused(503, "too_many_connections");
    drop(idle);
    wait_until("there is room", || {
        send_as(&server, "GET /health", &[]).status == 200
    });
}
