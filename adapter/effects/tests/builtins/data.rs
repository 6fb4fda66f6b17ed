//! Events, and the builtins that compute one value from others.

use std::sync::mpsc;

use holdpoint_effects::{Progress, Sink};
use serde_json::{Value, json};

use crate::Run;

#[test]
fn log_and_emit_report_and_only_emit_can_fail() {
    let mut run = Run::new();
    let (sender, reports) = mpsc::channel();
    run.context.progress = Sink::new(move |report| sender.send(report).unwrap());
    run.gives("log", json!({"message": {"n": 1}, "level": 3}), Value::Null);
    run.gives(
        "emit",
        json!({"event_type": "order.paid", "payload": 7}),
        Value::Null,
    );
    run.fails(
        "emit",
        json!({"event_type": "Paid"}),
        "EMIT-001",
        "lower-case",
    );
    let expected = [
        Progress::Log {
            level: "info".into(),
            message: r#"{"n":1}"#.into(),
            data: None,
        },
        Progress::Emit {
            event: "order.paid".into(),
            payload: json!(7),
        },
    ];
    assert_eq!(reports.try_iter().collect::<Vec<_>>(), expected);
}

#[test]
fn assert_takes_only_true_for_true() {
    let run = Run::new();
    run.gives("assert", json!({"condition": true}), true);
    run.fails(
        "assert",
        json!({"condition": false, "message": "no rows"}),
        "ASSERT-001",
        "no rows",
    );
    run.fails("assert", json!({"condition": "true"}), "INVOKE-002", "bool");
}

#[test]
fn diff_and_merge_patch_follow_their_rfcs() {
    let run = Run::new();
    run.gives(
        "json_diff",
        json!({"before": {"a/b": 1, "c": 2}, "after": {"a/b": 2}}),
        json!([{"op": "replace", "path": "/a~1b", "value": 2}, {"op": "remove", "path": "/c"}]),
    );
    run.gives(
        "json_merge_patch",
        json!({"target": {"a": {"b": 1, "c": 2}}, "patch": {"a": {"b": null}, "d": 3}}),
        json!({"a": {"c": 2}, "d": 3}),
    );
    run.fails(
        "json_merge_patch",
        json!({"target": [], "patch": {}}),
        "PATCH-001",
        "object",
    );
}

#[test]
fn invalid_data_is_a_report_and_an_invalid_schema_a_failure() {
    let run = Run::new();
    let schema = "properties: {n: {type: integer}}";
    let fit = json!({"data": "n: 1", "schema": schema, "format": "yaml"});
    run.gives("validate", fit, json!({"valid": true, "errors": []}));
    let report = run
        .call("validate", json!({"data": {"n": "x"}, "schema": schema}))
        .unwrap();
    assert_eq!(
        (&report["valid"], &report["errors"][0]["path"]),
        (&json!(false), &json!("/n"))
    );
    for schema in [json!({"type": "nope"}), json!({"$ref": "other.json"})] {
        run.fails(
            "validate",
            json!({"data": 1, "schema": schema}),
            "VALIDATE-001",
            "schema",
        );
    }
    run.fails(
        "validate",
        json!({"data": "[", "schema": {}, "format": "yaml"}),
        "VALIDATE-002",
        "YAML",
    );
}

#[test]
fn digests_match_the_published_vectors() {
    let run = Run::new();
    let digest = |args| run.call("hash", args).unwrap().as_str().unwrap().to_owned();
    for (args, start) in [
        (json!({"content": ""}), "af1349b9f5f9a1a6"),
        (
            json!({"content": "abc", "algo": "sha256"}),
            "ba7816bf8f01cfea",
        ),
        (
            json!({"content": {"bytes_base64": "YWJj"}, "algo": "sha512"}),
            "ddaf35a193617aba",
        ),
        (
            json!({"content": "abc", "algo": "sha256", "encoding": "base64"}),
            "ungWv48Bz+pBQUDe",
        ),
    ] {
        assert_eq!(&digest(args)[..16], start);
    }
    assert_eq!(
        digest(json!({"content": {"b": 1, "a": 2}})),
        digest(json!({"content": r#"{"a":2,"b":1}"#}))
    );
    run.fails(
        "hash",
        json!({"content": "a", "algo": "md5"}),
        "HASH-001",
        "algo",
    );
    run.fails("hash", json!({"content": null}), "HASH-001", "null");
}

/// The keys are those of RFC 8032's first test.
#[test]
fn a_signature_verifies_and_a_bad_one_is_false() {
    let run = Run::new();
    let key = "9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60";
    let public_key = "-----BEGIN PUBLIC KEY-----\r\n\
        MCowBQYDK2VwAyEA11qYAYKxCrfVS/7TyWQHOg7hcvPapiMlrwIaaPcHURo=\r\n-----END PUBLIC KEY-----";
    let signature = run
        .call("hash", json!({"op": "sign", "content": "", "key": key}))
        .unwrap();
    assert!(signature.as_str().unwrap().starts_with("e5564300c360ac72"));
    for (content, signature, valid) in [
        ("", &signature, true),
        ("x", &signature, false),
        ("", &json!("?"), false),
    ] {
        let args = json!({"op": "verify", "content": content, "public_key": public_key, "signature": signature});
        run.gives("hash", args, valid);
    }
    let failure = run.fails(
        "hash",
        json!({"op": "sign", "content": "", "key": "beef"}),
        "HASH-001",
        "Ed25519",
    );
    assert!(!failure.message.contains("beef"));
}

#[test]
fn a_uuid_repeats_only_under_the_same_seed() {
    let mut run = Run::new();
    for (version, digit) in [("v7", "7"), ("v4", "4")] {
        let uuid = |run: &Run| run.call("uuid", json!({"version": version})).unwrap();
        (run.context.seed, run.context.now) = (None, None);
        assert_ne!(uuid(&run), uuid(&run));
        (run.context.seed, run.context.now) = (Some(1), Some(jiff::Timestamp::UNIX_EPOCH));
        let seeded = uuid(&run);
        assert_eq!(seeded, uuid(&run));
        assert_eq!(&seeded.as_str().unwrap()[14..15], digit);
        run.context.seed = Some(2);
        assert_ne!(seeded, uuid(&run));
    }
}

#[test]
fn compose_gives_the_checkers_verdict_and_runs_nothing() {
    let run = Run::new();
    let draft = "nika: draft\npermits: {tools: [nika:write], fs: {write: [a.txt]}}\ntasks:\n  \
        save:\n    invoke: {tool: nika:write, args: {path: a.txt, content: hello}}\n";
    let verdict = |draft: &str| {
        run.call("compose", json!({"workflow_yaml": draft}))
            .unwrap()
    };
    assert_eq!(verdict(draft)["valid"], true);
    assert!(!run.path("a.txt").exists());
    let broken = verdict(&draft.replace("hello", "'${{ inputs.name }}'"));
    assert_eq!(broken["valid"], false);
    assert_eq!(broken["errors"][0]["code"], "NIKA-VAR-001");
    assert_eq!(broken["errors"][0]["line"], 5);
}
