//! Types against the spec's corpus, and values against types.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use super::{DurationError, Supplied, Type, parse_duration, pattern};

fn ty(yaml: &str) -> Type {
    let (document, mut findings) = crate::yaml::parse(yaml);
    let ty = Type::parse(document.root().unwrap(), &mut findings);
    assert_eq!(findings, [], "{yaml}");
    ty
}

/// The order of a union's members carries no meaning.
fn sort_unions(schema: &mut Value) {
    match schema {
        Value::Object(keywords) => keywords.values_mut().for_each(sort_unions),
        Value::Array(members) if members.iter().all(Value::is_object) => {
            members.iter_mut().for_each(sort_unions);
            members.sort_by_key(holdpoint_protocol::canonical::to_string);
        }
        _ => {}
    }
}

#[test]
#[ignore = "needs NIKA_SPEC_DIR"]
fn agrees_with_the_type_corpus() {
    let path = Path::new(&std::env::var("NIKA_SPEC_DIR").unwrap())
        .join("conformance/type-corpus/corpus.jsonl");
    let (mut types, mut pairs) = (Vec::new(), 0);
    for line in std::fs::read_to_string(path).unwrap().lines() {
        let row: Value = serde_json::from_str(line).unwrap();
        if row["kind"] == "type" {
            let is_unknown = row["expr"].get("$unknown").is_some();
            let ty = if is_unknown {
                Type::Unknown
            } else {
                Type::from_json(&row["expr"]).unwrap()
            };
            let mut schemas = [
                ty.to_schema(),
                serde_json::from_str(row["lowered"].as_str().unwrap()).unwrap(),
            ];
            schemas.iter_mut().for_each(sort_unions);
            assert_eq!(schemas[0], schemas[1], "{ty}");
            types.push(ty);
        } else {
            let [a, b] = ["a", "b"]
                .map(|side| &types[usize::try_from(row[side].as_u64().unwrap()).unwrap()]);
            let ours = json!([
                a.is_subtype_of(b),
                a.is_assignable_to(b),
                a.is_consistent_with(b)
            ]);
            assert_eq!(
                ours,
                json!([row["subtype"], row["assignable"], row["consistent"]]),
                "{a} and {b}"
            );
            pairs += 1;
        }
    }
    assert_eq!((types.len(), pairs), (400, 4_000));
}

#[test]
fn values_are_held_to_their_types() {
    for (yaml, good, bad) in [
        ("{ integer: { min: 1, max: 3 } }", json!(3.0), json!(4)),
        ("integer", json!(1), json!(1.5)),
        (
            "{ string: { pattern: '^[a-z[]+{x$', max_len: 4 } }",
            json!("a[{x"),
            json!("aaa{x"),
        ),
        (
            "{ object: { a: { optional: string } } }",
            json!({}),
            json!({"a": null}),
        ),
        (
            "{ object: { a: bool } }",
            json!({"a": true}),
            json!({"a": true, "b": 1}),
        ),
        (
            "{ map: { union: [uri, null] } }",
            json!({"a": null, "b": "https://a.example"}),
            json!({"a": "a b"}),
        ),
        (
            "timestamp",
            json!("2026-01-02T03:04:05+01:00"),
            json!("2026-01-02"),
        ),
        ("duration", json!("1h30m"), json!("2d")),
    ] {
        assert_eq!(ty(yaml).validate(&good), Ok(()), "{yaml}");
        assert!(ty(yaml).validate(&bad).is_err(), "{yaml}");
    }
    let mismatch =
        ty("{ array: { object: { n: integer } } }").validate(&json!([{"n": 1}, {"n": "x"}]));
    assert_eq!(
        mismatch.unwrap_err().to_string(),
        "at `[1].n`, expected `integer`, found a string"
    );
}

#[test]
fn patterns_stay_in_the_dialect() {
    for good in [r"^(?:a|b)+\d{2,}[^]\w-]\.\x41$", "a{b", "[*?+]?"] {
        assert_eq!(pattern::check(good), Ok(()), "{good}");
    }
    for bad in [
        r"(a)\1", "(?=a)", "(?<n>a)", "(?i)a", "a*?", "a{2}+", r"\ba", r"\p{L}", r"\x{41}", "(a",
        "[z-a]", "a\\",
    ] {
        assert!(pattern::check(bad).is_err(), "{bad}");
    }
}

#[test]
fn durations_are_exact() {
    assert_eq!(
        parse_duration("1h1.5s250µs"),
        Ok(Duration::from_micros(3_601_500_250))
    );
    assert_eq!(parse_duration("30m1h"), Err(DurationError::OutOfOrder));
    for bad in ["", "5", "s", "1.s", "1..2s", "-1s", "1 s"] {
        assert_eq!(parse_duration(bad), Err(DurationError::Malformed), "{bad}");
    }
}

#[test]
fn a_repeated_key_is_refused_unless_the_input_is_only_text() {
    let bind = |ty: &str| {
        let (workflow, _) = crate::parse(&format!("inputs: {{ v: {{ type: {ty} }} }}"));
        let text = Supplied::Text(r#"{"a": 1, "a": 2}"#.to_owned());
        workflow.bind_inputs([("v".to_owned(), text)])
    };
    for ty in ["{ map: integer }", "{ union: [string, { map: integer }] }"] {
        let error = bind(ty).unwrap_err().to_string();
        assert!(error.contains("a key is repeated"), "{ty}: {error}");
    }
    assert!(bind("string").unwrap()["v"].is_string());
}

#[test]
fn supplied_text_is_read_as_the_declared_type() {
    let (workflow, _) = crate::parse(
        "inputs: { v: { type: string, required: true }, n: { type: integer, default: 1 }, l: { type: { array: bool } } }",
    );
    let bind = |pairs: &[(&str, &str)]| {
        let supplied = pairs
            .iter()
            .map(|&(name, text)| (name.to_owned(), Supplied::Text(text.to_owned())));
        workflow
            .bind_inputs(supplied)
            .map(Value::Object)
            .map_err(|errors| errors.0)
    };
    assert_eq!(bind(&[("v", "1.10")]), Ok(json!({"v": "1.10", "n": 1})));
    assert_eq!(
        bind(&[("l", "[true]"), ("n", "5"), ("v", "")]),
        Ok(json!({"v": "", "n": 5, "l": [true]}))
    );
    let wide = "12345678901234567890123";
    assert_eq!(
        bind(&[("v", wide), ("n", wide)]).unwrap_err(),
        ["the input `n` cannot be read: an integer beyond 64 bits must be quoted at line 1"]
    );
    assert_eq!(
        bind(&[("l", "[true,]"), ("v", "[")]).unwrap_err(),
        ["the input `l` is not valid JSON: trailing comma at line 1 column 7"]
    );
    assert_eq!(
        bind(&[("n", "five"), ("vv", "")]).unwrap_err(),
        [
            "there is no input `vv`: the workflow declares `v`, `n`, `l`. Did you mean `v`?",
            "the input `v` (`string`) is required, and was not supplied",
            "the input `n` has the wrong type: expected `integer`, found a string",
        ]
    );
}

#[test]
fn a_unicode_class_may_be_repeated_as_often_as_a_name_is_long() {
    let slug = |text: &str| pattern::is_match(r"^[\w-]{1,255}$", text);
    for good in ["a-b_1", "café-٣", &"a".repeat(255)] {
        assert_eq!(slug(good), Some(true), "{good}");
    }
    for bad in ["a b", "é!", &"a".repeat(256)] {
        assert_eq!(slug(bad), Some(false), "{bad}");
    }
    assert_eq!(pattern::is_match(r"^\w{1,500}$", "é"), Some(true));
    assert_eq!(pattern::is_match(r"^[^\xe9].$", "ab"), Some(true));
    assert_eq!(pattern::is_match(r"^\xe9.$", "éé"), Some(true));
}
