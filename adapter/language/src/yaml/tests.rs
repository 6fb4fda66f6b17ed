//! Spans, the offset map, recovery and the profile, by example and on random text.

use serde_json::{Value, json};

use super::{MAX_DEPTH, MAX_DOCUMENT_BYTES, MAX_SCALAR_BYTES, Node, parse};

/// The tree as JSON, and each finding's code with the text that it points at.
fn read(text: &str) -> (Value, Vec<(&'static str, &str)>) {
    let (document, findings) = parse(text);
    let findings = findings
        .iter()
        .map(|finding| (finding.code, &text[finding.span.range()]));
    (
        document.root().map(Node::to_json).unwrap_or_default(),
        findings.collect(),
    )
}

#[test]
fn scalars_follow_the_core_schema() {
    let (value, findings) =
        read("[no, 12:30, 0x1F, 0o17, -3, 1.5e3, ~, True, '7', !!str 7, inf, 1_000, .5, +]");
    assert_eq!(
        value,
        json!([
            "no", "12:30", 31, 15, -3, 1500.0, null, true, "7", "7", "inf", "1_000", 0.5, "+"
        ])
    );
    assert_eq!(findings, []);
}

#[test]
fn spans_cover_exactly_what_was_written() {
    let text = "é: { a: [1, 'b'] } # c\nl:\n- x\n-\n- y: z\n\nn:\nt: |\n  one\n  two\n\n# end\nk:\n  - 1\n";
    let (document, _) = parse(text);
    let values = document
        .root()
        .unwrap()
        .entries()
        .map(|entry| &text[entry.span().range()]);
    assert_eq!(
        values.collect::<Vec<_>>(),
        [
            "é: { a: [1, 'b'] }",
            "l:\n- x\n-\n- y: z",
            "n:",
            "t: |\n  one\n  two",
            "k:\n  - 1"
        ]
    );
    let written = |key| &text[document.root().unwrap().get(key).unwrap().span().range()];
    assert_eq!(
        [written("l"), written("t"), written("k")],
        ["- x\n-\n- y: z", "one\n  two", "- 1"]
    );
}

#[test]
fn offsets_reach_into_every_style_of_scalar() {
    for source in [
        r#""a\t\"é\" \u00e9\x41 \uD83D\uDE00 needle b""#,
        "\"one \\\n  two\\n needle\"",
        "'it''s\n\n  needle'",
        "plain\n  needle",
        "| # comment\n  # one\n\n    needle\n",
        ">-\n  one\n  needle\n",
        "|2\n    one\n  needle\n",
    ] {
        for text in [
            format!("k: {source}"),
            format!("k: {source}").replace('\n', "\r\n"),
        ] {
            let (document, findings) = parse(text.as_str());
            assert_eq!(findings, [], "{text}");
            let node = document.root().unwrap().get("k").unwrap();
            let at = node.text().find("needle").unwrap();
            assert_eq!(
                &text[node.offsets().span(at..at + 6).range()],
                "needle",
                "{text}"
            );
        }
    }
}

#[test]
fn an_escape_maps_to_all_of_its_source() {
    let text = r#""x\u00e9\"y""#;
    let (document, _) = parse(text);
    assert_eq!(
        &text[document.root().unwrap().offsets().span(1..4).range()],
        r#"\u00e9\""#
    );
}

#[test]
fn carriage_returns_change_no_value() {
    let text = "a: |\n  one\n  two\nb: >\n  one\n  two\nc: \"one\n  two\"\n";
    assert_eq!(read(&text.replace('\n', "\r\n")).0, read(text).0);
}

#[test]
fn a_broken_line_leaves_the_rest_of_the_tree() {
    for (line, kept) in [
        ("  half", json!({"x": 1, "y": "q"})),
        (
            "  k: \"${{ inputs.",
            json!({"x": 1, "k": "${{ inputs.", "y": "q"}),
        ),
        ("  k: [1, 2", json!({"x": 1, "k": null, "y": "q"})),
        ("  k: a: b", json!({"x": 1, "k": null, "y": "q"})),
        ("\tk: 1", json!({"x": 1, "y": "q"})),
    ] {
        let text = format!("a:\n  x: 1\n{line}\n  y: \"q\"\nb: 2\n");
        let (value, findings) = read(&text);
        assert_eq!(value, json!({"a": kept, "b": 2}), "{line}");
        assert!(
            matches!(findings[..], [("NIKA-PARSE-001", at)] if line.contains(at)),
            "{findings:?}"
        );
    }
}

#[test]
fn a_block_that_lost_its_head_is_one_error() {
    let prose = "    Say: this, and: that\n\n".repeat(30);
    let keys = "    k: 1\n    l:\n      m: 2\n";
    for (head, block, at, kept) in [
        ("prom", prose.as_str(), "prom", json!({"x": 1, "y": 2})),
        ("prom", keys, "prom", json!({"x": 1, "y": 2})),
        (
            "p:",
            "    r: a: b\n    s: c: d\n",
            ": b",
            json!({"x": 1, "p": {"r": null, "s": null}, "y": 2}),
        ),
    ] {
        let text = format!("a:\n  x: 1\n  {head}\n{block}  y: 2\nb: 2\n");
        let (value, findings) = read(&text);
        assert_eq!(findings, [("NIKA-PARSE-001", at)], "{text}");
        assert_eq!(value, json!({"a": kept, "b": 2}), "{text}");
    }
}

#[test]
fn the_profile_names_what_it_refuses() {
    for (text, code, at) in [
        ("a: &x 1", "NIKA-YAML-001", "&x"),
        ("a: *x", "NIKA-YAML-002", "*x"),
        ("<<: {a: 1}", "NIKA-YAML-003", "<<"),
        ("a: 1\n'a': 2", "NIKA-YAML-004", "'a'"),
        ("a: !mine 1", "NIKA-YAML-006", "!mine"),
        ("1: a", "NIKA-YAML-007", "1"),
        ("a: 1e999", "NIKA-YAML-008", "1e999"),
        ("\u{feff}a: 1", "NIKA-YAML-011", "\u{feff}"),
        ("a: un cafe\u{301}", "NIKA-YAML-011", "cafe\u{301}"),
        ("a: 1\n---\nb: 2", "NIKA-PARSE-001", "---"),
    ] {
        assert_eq!(read(text).1, [(code, at)], "{text}");
    }
}

#[test]
fn limits_are_exact() {
    let nested = |depth: usize| format!("{}1{}", "[".repeat(depth), "]".repeat(depth));
    let cases: [(&dyn Fn(usize) -> String, _, _); 3] = [
        (&nested, MAX_DEPTH, "NIKA-YAML-009"),
        (&|size| "x".repeat(size), MAX_SCALAR_BYTES, "NIKA-YAML-005"),
        (
            &|size| "#".repeat(size),
            MAX_DOCUMENT_BYTES,
            "NIKA-YAML-010",
        ),
    ];
    for (make, limit, code) in cases {
        assert_eq!(read(&make(limit)).1, []);
        assert_eq!(read(&make(limit + 1)).1[0].0, code);
    }
}

#[test]
fn random_text_gives_nested_spans_on_character_boundaries() {
    let pieces = [
        "a", "b: ", "é", "🦋", ":", "- ", "\n", "\n  ", "\r\n", " ", "\t", "\"", "'", "''", "\\",
        "\\u00e9", "\\n", "[", "]", "{", "}", ",", "|", ">", "#", "&a ", "*a", "!!str ", "? ",
        "---", "~", "1", "\u{feff}", "\u{85}", "\r",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let text: String = (0..random.usize(..16))
            .filter_map(|_| random.choice(pieces))
            .collect();
        let (document, findings) = parse(text.as_str());
        for finding in findings {
            assert!(text.get(finding.span.range()).is_some(), "{text:?}");
        }
        for node in document.nodes() {
            assert!(text.get(node.span().range()).is_some(), "{text:?}");
            assert!(
                node.children()
                    .all(|child| node.span().contains(child.span())),
                "{text:?}"
            );
            let offsets = node.offsets();
            for (at, c) in node.text().char_indices() {
                let written = text.get(offsets.span(at..at + c.len_utf8()).range());
                let is_exempt = c.is_whitespace() || !document.damage().is_empty();
                let is_itself = |written: &str| written.contains(c) || written.starts_with('\\');
                assert!(
                    written.is_some_and(|written| is_exempt || is_itself(written)),
                    "{text:?}"
                );
            }
        }
    }
}

#[test]
fn a_list_under_its_key_starts_at_its_own_dash() {
    for list in ["- a", "- - a", "- --flag"] {
        let text = format!("key:\n{list}\n");
        let (document, _) = parse(text.as_str());
        let span = document.root().unwrap().get("key").unwrap().span();
        assert_eq!(&text[span.range()], list);
    }
}
