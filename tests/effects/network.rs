//! The hosts that a command can reach. Every one is a listener of the test's own, on loopback.

use std::io::ErrorKind;
use std::net::{TcpListener, UdpSocket};
use std::os::unix::net::UnixListener;

use holdpoint_test_support::{ModelServer, Project};
use serde_json::{Value, json};

use crate::one_task::{assert_fails, output, run, shell};

fn loopback() -> Value {
    json!({"net": {"http": ["127.0.0.1"]}})
}

#[test]
#[ignore = "needs curl"]
fn a_listed_host_is_reached_plainly_and_through_a_tunnel() {
    let server = ModelServer::echo();
    for option in ["", "--proxytunnel"] {
        let line = format!(
            r#"curl -sS {option} -d '{{"messages": [{{"content": "ping"}}]}}' {}"#,
            server.url()
        );
        let run = shell(&Project::new(), loopback(), &line);
        assert!(output(&run).as_str().unwrap().contains("ping"));
        let checks = run.of_kind("permit_checked");
        assert!(
            checks
                .iter()
                .any(|check| check["plane"] == "net.http" && check["decision"] == "allow")
        );
    }
    assert_eq!(server.calls(), 2);
}

#[test]
#[ignore = "needs curl"]
fn an_unlisted_host_is_refused_and_so_is_a_way_round_the_proxy() {
    let unlisted = TcpListener::bind("127.0.0.2:0").unwrap();
    let address = unlisted.local_addr().unwrap();
    for (permits, option, code, words) in [
        (loopback(), "", "NIKA-SEC-005", "127.0.0.2"),
        (loopback(), "--proxytunnel", "NIKA-SEC-005", "127.0.0.2"),
        (loopback(), "--noproxy '*'", "NIKA-EXEC-001", "status 7"),
        (json!({}), "", "NIKA-EXEC-001", "status 7"),
    ] {
        let line = format!("curl -sS --max-time 10 {option} http://{address}/");
        assert_fails(&shell(&Project::new(), permits, &line), code, words);
    }
    unlisted.set_nonblocking(true).unwrap();
    assert_eq!(unlisted.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
#[ignore = "needs python3"]
fn other_kinds_of_socket_are_shut() {
    let project = Project::new();
    let (udp, tcp) = (
        UdpSocket::bind("127.0.0.1:0").unwrap(),
        TcpListener::bind("127.0.0.1:0").unwrap(),
    );
    let _unix = UnixListener::bind(project.path("socket")).unwrap();
    let (udp, tcp) = (
        udp.local_addr().unwrap().port(),
        tcp.local_addr().unwrap().port(),
    );
    for attempt in [
        format!("socket(AF_INET, SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {udp}))"),
        format!("socket().sendto(b'x', MSG_FASTOPEN, ('127.0.0.1', {tcp}))"),
        "socket(AF_UNIX).connect('socket')".to_owned(),
        "create_server(('127.0.0.1', 0))".to_owned(),
    ] {
        let task = json!({"exec": {"command": ["python3", "-"], "stdin": format!("from socket import *\n{attempt}")}});
        assert_fails(
            &run(&project, loopback(), &task),
            "NIKA-EXEC-001",
            "PermissionError",
        );
    }
}
