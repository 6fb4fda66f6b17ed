//! `nika:decide`.

use std::fs;
use std::path::PathBuf;

use holdpoint_protocol::canonical;
use serde_json::{Value, json};

use crate::Run;

fn call() -> Value {
    let key = |required| json!({"type": "integer", "required": required, "sources": ["a", "b"], "integrity": "observed", "ttl": "1h"});
    let term = |key| json!({"evidence": key, "transform": "tens", "weight_bp": 5000, "monotonicity": "increases"});
    let case =
        |n: i64| json!({"name": n.to_string(), "class": "contradictory", "evidence": {"late": n}});
    json!({
        "bundle": {
            "decision_bundle_format": 1,
            "manifest": {"id": "refund", "version": "1.0.0"},
            "evidence_schema": {"late": key(true), "broken": key(false)},
            "transforms": {"tens": {"kind": "linear", "min": 0, "max": 10, "scale_bp": 100_000}},
            "rules": {
                "dimensions": {"harm": {"terms": [term("late"), term("broken")]}},
                "thresholds": [{"dimension": "harm", "recommend_gte_bp": 40}],
            },
            "governance": {},
            "fixtures": [case(1), case(2)],
        },
        "evidence": {"t": "2026-01-01T12:00:00Z", "evidence": [item(8, "a")]},
    })
}

fn item(value: i64, source: &str) -> Value {
    json!({"key": "late", "value": value, "source": source, "integrity": "authoritative", "observed_at": "2026-01-01T11:30:00Z"})
}

fn changed(pointer: &str, value: Value) -> Value {
    let mut call = call();
    *call.pointer_mut(pointer).unwrap() = value;
    call
}

#[test]
fn only_evidence_that_suffices_recommends() {
    for (pointer, value, outcome, reason) in [
        (
            "/evidence/evidence/0/value",
            json!(8),
            "recommend",
            "inf 40 >= 40",
        ),
        ("/evidence/evidence/0/value", json!(7), "defer", "[35, 85]"),
        (
            "/evidence/t",
            json!("2026-01-01T12:31:00Z"),
            "defer",
            "missing required",
        ),
        (
            "/evidence/evidence",
            json!([item(8, "a"), item(9, "b")]),
            "human_required",
            "conflict",
        ),
        (
            "/bundle/governance",
            json!({"never_automatic": ["recommend"]}),
            "human_required",
            "never_automatic",
        ),
    ] {
        let receipt = Run::new().call("decide", changed(pointer, value)).unwrap();
        assert_eq!(receipt["outcome"], outcome, "{receipt}");
        assert!(
            receipt["determination_provenance"]
                .to_string()
                .contains(reason),
            "{receipt}"
        );
    }
}

#[test]
fn an_unsound_bundle_or_unfit_evidence_is_refused() {
    let term = |field| format!("/bundle/rules/dimensions/harm/terms/0/{field}");
    let item = |field| format!("/evidence/evidence/0/{field}");
    for (pointer, value, code, cause) in [
        (term("weight_bp"), json!(0.5), "001", "basis points"),
        (term("weight_bp"), json!(-5000), "001", "monotonicity"),
        (term("evidence"), json!("other"), "001", "`other`"),
        ("/bundle/fixtures".into(), json!([]), "001", "contradictory"),
        (
            "/bundle/transforms/tens/min".into(),
            json!(11),
            "001",
            "min <= max",
        ),
        (item("value"), json!("8"), "002", "type"),
        (item("value"), json!(11), "002", "from 0 to 10"),
        (item("source"), json!("c"), "002", "`c`"),
        (
            item("integrity"),
            json!("untrusted"),
            "002",
            "at least observed",
        ),
    ] {
        Run::new().fails(
            "decide",
            changed(&pointer, value),
            &format!("DECIDE-{code}"),
            cause,
        );
    }
}

#[test]
fn a_bundles_file_is_read_under_the_permits() {
    let run = Run::new().with_file("b.json", format!("\u{feff}{}", call()["bundle"]));
    let by_path = changed("/bundle", json!("b.json"));
    run.gives(
        "decide",
        by_path.clone(),
        run.call("decide", call()).unwrap(),
    );
    run.permitted(&[], &[], &[])
        .fails("decide", by_path, "SEC-004", "b.json");
}

#[test]
#[ignore = "needs NIKA_SPEC_DIR"]
fn receipts_equal_the_specs_goldens_byte_for_byte() {
    let spec = PathBuf::from(std::env::var_os("NIKA_SPEC_DIR").unwrap());
    let folder = fs::read_dir(spec.join("conformance/decision-goldens")).unwrap();
    let paths: Vec<_> = folder
        .map(|entry| entry.unwrap().path().display().to_string())
        .collect();
    let read = |path: &str| serde_json::from_slice::<Value>(&fs::read(path).unwrap()).unwrap();
    let bundle = read(
        paths
            .iter()
            .find(|path| path.ends_with(".bundle.json"))
            .unwrap(),
    );
    let cases: Vec<_> = paths
        .iter()
        .filter_map(|path| path.strip_suffix(".snapshot.json"))
        .collect();
    assert!(!cases.is_empty());
    for case in cases {
        let args = json!({"bundle": bundle, "evidence": read(&format!("{case}.snapshot.json"))});
        let receipt = Run::new().call("decide", args).unwrap();
        let golden = fs::read_to_string(format!("{case}.receipt.golden.json")).unwrap();
        assert_eq!(canonical::to_string(&receipt), golden.trim_end(), "{case}");
    }
}
