//! The requests of `nika:fetch` and `nika:notify`, and the guard that they share.

use std::net::TcpListener;

use serde_json::{Value, json};

use crate::Run;
use crate::server::{Server, redirect, reply, typed};

fn ok() -> Vec<u8> {
    typed("text/plain", "ok")
}

#[test]
fn each_payload_is_sent_in_its_own_form() {
    let server = Server::new([("/", ok())]);
    let run = Run::new().with_file("up/a.txt", "file bytes");
    for (key, payload, expected) in [
        (
            "body",
            json!({"n": 1}),
            ["content-type: application/json", "\r\n\r\n{\"n\":1}"],
        ),
        ("body", json!("as is"), ["x-key: 7", "\r\n\r\nas is"]),
        (
            "form",
            json!({"a b": "c&d", "n": 1}),
            ["x-www-form-urlencoded", "a+b=c%26d&n=1"],
        ),
        (
            "multipart",
            json!([{"name": "f", "path": "up/a.txt"}]),
            ["filename=\"a.txt\"", "file bytes"],
        ),
    ] {
        let args =
            json!({"url": server.url("/"), "method": "PUT", "headers": {"X-Key": 7}, key: payload});
        run.gives("fetch", args, "ok");
        let sent = server.requests().concat();
        assert!(
            sent.starts_with("PUT / ") && expected.iter().all(|part| sent.contains(part)),
            "{sent}"
        );
    }
}

#[test]
fn a_faulty_call_sends_nothing() {
    let server = Server::new([]);
    for (mut args, code, cause) in [
        (
            json!({"headers": {"a": "b\r\nc: d"}}),
            "FETCH-001",
            "line break",
        ),
        (
            json!({"headers": {"Host": "other.test"}}),
            "FETCH-001",
            "Host",
        ),
        (
            json!({"mode": "selector", "selector": "a >"}),
            "FETCH-001",
            "CSS",
        ),
        (json!({"mode": "jq", "jq": ".a |"}), "FETCH-001", "compile"),
        (
            json!({"multipart": [{"name": "f", "path": "../a"}]}),
            "SEC-004",
            "fs.read",
        ),
    ] {
        (args["url"], args["method"]) = (server.url("/").into(), "POST".into());
        assert!(!Run::new().fails("fetch", args, code, cause).uncertain);
    }
    assert_eq!(server.requests(), [""; 0]);
}

#[test]
fn a_failure_says_whether_to_retry_and_whether_the_effect_may_have_happened() {
    let server = Server::new([
        ("/busy", reply("429 Busy", "")),
        ("/gateway", reply("504 Timeout", "")),
        ("/hang-up", Vec::new()),
        ("/loop", redirect(307, "/loop")),
        ("/vast", typed("text/plain", vec![b'x'; 33 << 20])),
        ("/not-json", ok()),
    ]);
    let run = Run::new();
    for (path, cause, transient, uncertain) in [
        (
            "/absent?token=hush",
            "404 Not Found: no such page",
            false,
            false,
        ),
        ("/busy", "429", true, false),
        ("/gateway", "504", true, true),
        ("/hang-up", "closed", true, true),
        ("/loop", "10 redirects", false, true),
        ("/vast", "32 MiB", false, true),
        ("/not-json", "not JSON", false, true),
    ] {
        for method in ["GET", "POST"] {
            let args = json!({"url": server.url(path), "method": method, "mode": "jq", "jq": "."});
            let failure = run.fails("fetch", args, "FETCH-001", cause);
            assert_eq!(
                (failure.transient, failure.uncertain),
                (transient, uncertain && method == "POST"),
                "{method} {path}"
            );
            assert!(!failure.message.contains("hush"));
        }
    }
}

#[test]
fn a_request_that_never_connected_had_no_effect() {
    // The port stays ours, but speaks no TLS.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}/", listener.local_addr().unwrap());
    let server = std::thread::spawn(move || drop(listener.accept()));
    let failure = Run::new().fails(
        "fetch",
        json!({"url": url, "method": "POST"}),
        "FETCH-001",
        "failed",
    );
    assert!(failure.transient && !failure.uncertain, "{failure}");
    server.join().unwrap();
}

#[test]
fn an_accepted_status_is_data() {
    let server = Server::new([("/", ok())]);
    let args =
        |path| json!({"url": server.url(path), "mode": "raw", "response": {"accept": [404]}});
    let expected = json!({"status_code": 404, "url": server.url("/a"), "body": "no such page"});
    Run::new().gives("fetch", args("/a?key=1"), expected);
    let failure = Run::new().fails("fetch", args("/"), "FETCH-001", "200");
    assert_eq!(failure.detail("status_code"), Some(&json!(200)));
}

#[test]
fn a_host_is_judged_by_name_and_by_address_at_every_hop() {
    let inner = Server::new([("/", ok())]);
    let run = Run::new().permitted(&[], &[], &["localhost", "listed.test"]);
    run.gives(
        "fetch",
        json!({"url": inner.url_as("localhost", "/")}),
        "ok",
    );
    inner.requests();
    for (host, code, cause) in [
        ("unlisted.test", "SEC-004", "net.http"),
        ("127.0.0.1", "SEC-005", "this machine"),
        ("listed.test", "SEC-005", "resolves to 127.0.0.1"),
    ] {
        let url = inner.url_as(host, "/");
        let outer = Server::new([("/", redirect(302, &url))]);
        run.fails("fetch", json!({"url": url}), code, cause);
        run.fails(
            "fetch",
            json!({"url": outer.url_as("localhost", "/")}),
            code,
            cause,
        );
        run.fails(
            "notify",
            json!({"target": url, "message": "hi"}),
            code,
            cause,
        );
    }
    assert_eq!(inner.requests(), [""; 0]);
}

#[test]
fn a_redirect_leads_to_code_only_under_a_lift() {
    let server = Server::new([("/latest", redirect(302, "/setup.sh")), ("/setup.sh", ok())]);
    let mut run = Run::new();
    run.fails(
        "fetch",
        json!({"url": server.url("/latest")}),
        "SEC-004",
        "data-as-code",
    );
    run.context.lifts_data_as_code = true;
    run.gives("fetch", json!({"url": server.url("/latest")}), "ok");
}

#[test]
fn credentials_stay_with_their_origin() {
    let other = Server::new([("/", ok())]);
    let first = Server::new([
        ("/", redirect(307, "/next")),
        ("/next", redirect(303, &other.url("/"))),
    ]);
    let headers = json!({"x-api-key": "hush", "accept": "text/csv"});
    let args =
        json!({"url": first.url("/"), "method": "POST", "headers": headers, "body": "payload"});
    Run::new().gives("fetch", args, "ok");
    let (same, away) = (&first.requests()[1], other.requests().concat());
    assert!(same.starts_with("POST") && same.contains("hush") && same.ends_with("payload"));
    assert!(
        away.starts_with("GET") && away.contains("text/csv"),
        "{away}"
    );
    assert!(
        !away.contains("hush") && !away.contains("payload"),
        "{away}"
    );
}

#[test]
fn notify_posts_json_and_never_shows_its_target() {
    let refusal = reply("403 Forbidden", "token hush-hush is revoked");
    let server = Server::new([("/hook", ok()), ("/hush-hush", refusal)]);
    let run = Run::new();
    let args = |path| json!({"channel": "webhook", "target": server.url(path), "message": "a\"b", "data": [1]});
    run.gives("notify", args("/hook"), Value::Null);
    assert!(server.requests()[0].ends_with(r#"{"message":"a\"b","severity":"info","data":[1]}"#));
    run.fails(
        "notify",
        args("/hush-hush"),
        "NOTIFY-002",
        "403 Forbidden: token … is revoked",
    );
    run.fails(
        "notify",
        json!({"channel": "sms", "target": "1", "message": ""}),
        "NOTIFY-001",
        "sms",
    );
}

#[test]
fn a_crawl_keeps_to_its_origin_its_budget_and_robots() {
    let other = Server::new([]);
    let home = format!(
        "<title>Home</title><style>a{{color:#ABC}}</style><h1>Hi</h1><img src=a.png><a href=/a#top>a</a>\
         <a href=/a>a</a><a href=/private>p</a><a href={}>o</a><a href=/gone>g</a>",
        other.url("/")
    );
    let server = Server::new([
        (
            "/robots.txt",
            typed("text/plain", "User-agent: *\nDisallow: /private"),
        ),
        ("/", typed("text/html", home)),
        (
            "/a",
            typed("text/html", "<a href=/>home</a><a href=/beyond>b</a>"),
        ),
    ]);
    let args = |path| json!({"url": server.url(path), "traverse": {"max_pages": 3}});
    let crawl = Run::new().call("fetch", args("/")).unwrap();
    let pages = crawl["pages"].as_array().unwrap();
    let visits: Vec<_> = pages
        .iter()
        .map(|page| json!([page["url"], page["status"]]))
        .collect();
    let expected = [("/", 200), ("/a", 200), ("/gone", 404)];
    assert_eq!(
        visits,
        expected.map(|(path, status)| json!([server.url(path), status]))
    );
    assert_eq!(
        (&pages[0]["title"], &pages[0]["headings"]),
        (&json!("Home"), &json!(["Hi"]))
    );
    assert_eq!(
        crawl["assets"],
        json!({"images": [server.url("/a.png")], "colors": ["#abc"]})
    );
    assert_eq!((server.requests().len(), other.requests().len()), (4, 0));
    Run::new().fails("fetch", args("/private"), "FETCH-001", "robots.txt");
}

#[test]
fn a_server_that_asks_for_a_wait_is_heard() {
    let server = Server::new([("/", reply("429 Slow Down\nretry-after: 7", ""))]);
    let call = json!({"url": server.url("/")});
    let failure = Run::new().fails("fetch", call, "FETCH-001", "429");
    assert_eq!(failure.detail("retry_after_secs"), Some(&json!(7)));
}
