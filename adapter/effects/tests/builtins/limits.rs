//! Input that would take far more memory or time than its size suggests is refused first.

use serde_json::json;

use crate::Run;
use crate::server::{Server, typed};

#[test]
fn a_document_of_too_many_values_is_not_built() {
    let zeros = format!("[{}0]", "0,".repeat(5_000_001));
    for (input, from, cause) in [
        (zeros.clone(), "json", "more than 5000000 values"),
        (format!("a = {zeros}"), "toml", "8 MiB"),
        (zeros, "csv", "more than 5000000 cells"),
        ("1\n".repeat(1_100_000), "csv", "more than 1048576 rows"),
    ] {
        let call = json!({"input": input, "from": from, "to": "yaml"});
        Run::new().fails("convert", call, "CONVERT-002", cause);
    }
}

#[test]
fn punctuation_in_text_counts_toward_no_limit() {
    let text = format!("\"{}", "[".repeat(200));
    let call = json!({"input": json!([[text]]).to_string(), "from": "json", "to": "csv"});
    Run::new().gives("convert", call, format!("\"\"{text}\"\n"));
}

#[test]
fn a_long_key_is_not_repeated_without_bound() {
    let run = Run::new();
    let data = |n| json!({"k".repeat(100_000): vec![json!({"a": n}); 2000]});
    let call = json!({"before": data(0), "after": data(1)});
    run.fails("json_diff", call, "JSON_DIFF-001", "256 MiB");
    let call = json!({"input": data(0), "from": "json", "to": "toml"});
    run.fails("convert", call, "CONVERT-002", "256 MiB");
}

#[test]
fn large_data_shows_only_its_first_fault() {
    for (items, shown) in [(2000, 1000), (1_100_000, 1)] {
        let call = json!({"data": vec![0; items], "schema": {"items": {"type": "string"}}});
        let verdict = Run::new().call("validate", call).unwrap();
        assert_eq!(verdict["errors"].as_array().unwrap().len(), shown);
    }
}

#[test]
fn a_response_that_would_swell_is_refused() {
    let feed = format!("<rss version='2.0'><channel>{}", "<item/>".repeat(100_001));
    let page = format!(
        "{}<pre>{}",
        "<blockquote>".repeat(200),
        "a\n".repeat(30_000)
    );
    let server = Server::new([
        ("/feed", typed("application/rss+xml", feed)),
        ("/markdown", typed("text/html", page)),
    ]);
    for (mode, cause) in [("feed", "100000 items"), ("markdown", "5000000 indents")] {
        let call = json!({"url": server.url(&format!("/{mode}")), "mode": mode});
        Run::new().fails("fetch", call, "FETCH-001", cause);
    }
}
