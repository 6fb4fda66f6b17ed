//! The jq dialect, in `nika:jq` and in bindings.

use serde_json::json;

use crate::Run;

#[test]
fn programs_give_what_jq_gives() {
    let mut run = Run::new();
    run.context.started = Some("2026-01-01T00:00:00Z".parse().unwrap());
    for (expression, input, expected) in [
        ("map(.n) | add", json!([{"n": 1}, {"n": 2}]), json!(3)),
        (
            ".[0] * .[1]",
            json!([{"a": {"b": 1}}, {"a": {"c": 2}}]),
            json!({"a": {"b": 1, "c": 2}}),
        ),
        (
            r#"setpath(["a", 1, "b"]; 7)"#,
            json!({}),
            json!({"a": [null, {"b": 7}]}),
        ),
        ("setpath([-1]; 7)", json!([1, 2]), json!([1, 7])),
        (
            "from_entries",
            json!([{"name": "a", "value": false}, {"key": 1}]),
            json!({"a": false, "1": null}),
        ),
        (
            "with_entries(.value += 1)",
            json!({"a": 1}),
            json!({"a": 2}),
        ),
        (
            r#"map(join("-"))"#,
            json!([["a", null, 1], []]),
            json!(["a--1", ""]),
        ),
        (
            "@csv",
            json!(["a\"b", "", 1, null]),
            json!(r#""a""b","",1,"#),
        ),
        ("@tsv", json!(["a\tb", true]), json!("a\\tb\ttrue")),
        (
            "@base64 | ., @base64d | select(. == \"é\")",
            json!("é"),
            json!("é"),
        ),
        ("map(select(IN(1, 3)))", json!([1, 2, 3]), json!([1, 3])),
        ("INDEX(.id)", json!([{"id": 4}]), json!({"4": {"id": 4}})),
        (r#"gsub("[^a-z]+"; "-")"#, json!("a & b"), json!("a-b")),
        (
            ". + 1",
            json!(9_007_199_254_740_992_u64),
            json!(9_007_199_254_740_993_u64),
        ),
        (
            "map(tonumber)",
            json!(["1.50", "-2", ".5", "-.5"]),
            json!([1.5, -2, 0.5, -0.5]),
        ),
        (
            r#"map(ltrimstr("é") | rtrimstr("à"))"#,
            json!(["ébà", "b", 1, null]),
            json!(["b", "b", 1, null]),
        ),
        ("map(reverse)", json!([null, [1, 2]]), json!([[], [2, 1]])),
        (
            r#"[test(["a", "i"]), test(["a"])]"#,
            json!("A"),
            json!([true, false]),
        ),
        (r#"gsub("(?<a>a)|b"; .a)"#, json!("abc"), json!("ac")),
        (r#"[sub("a"; "1", "2")]"#, json!("ab"), json!(["1b", "2b"])),
        (
            r#"gsub("(?<x>%..)"; .x | @urid)"#,
            json!("a%C3%A9"),
            json!("aé"),
        ),
        (r#"gsub("x*"; "-")"#, json!("éxb"), json!("-é-b-")),
        (r#"gsub("^ +| +$"; "")"#, json!(" a \n"), json!("a\n")),
        (r#"gsub("a$|b"; "-")"#, json!("ba\n"), json!("--\n")),
        (r#"gsub("a$|\\n"; "-")"#, json!("\na\n"), json!("---")),
        ("now | todate", json!(null), json!("2026-01-01T00:00:00Z")),
    ] {
        run.gives(
            "jq",
            json!({"expression": expression, "input": input}),
            expected,
        );
    }
}

#[test]
fn a_flattened_object_keeps_null_and_false() {
    let expression = r#"[leaf_paths as $p | {($p | join(".")): getpath($p)}] | add"#;
    let call = json!({"expression": expression, "input": {"a": [1], "b": {"c": null, "d": false}}});
    Run::new().gives("jq", call, json!({"a.0": 1, "b.c": null, "b.d": false}));
}

#[test]
fn a_deletion_names_places_in_the_original_and_keeps_their_order() {
    let list = json!([0, 1, 2, 3, 4]);
    for (expression, input, expected) in [
        ("del(.[0, 2])", &list, "[1,3,4]"),
        ("del(.[-1, 4, 9, -9])", &list, "[0,1,2,3]"),
        ("del(.[:2], .[-1:], .[3:1])", &list, "[2,3]"),
        ("del(.[1:][0])", &list, "[0,2,3,4]"),
        ("del(.[] | select(. > 1))", &list, "[0,1]"),
        ("delpaths([[0], [1]])", &list, "[2,3,4]"),
        ("del(.)", &list, "null"),
        (
            "del(.a, .x.y, .c[0].d)",
            &json!({"a": 1, "b": 2, "c": [{"d": 3}]}),
            r#"{"b":2,"c":[{}]}"#,
        ),
    ] {
        let call = json!({"expression": expression, "input": input});
        assert_eq!(Run::new().call("jq", call).unwrap().to_string(), expected);
    }
}

#[test]
fn patterns_know_every_alphabet() {
    let unmatched = json!({"offset": -1, "length": 0, "string": null, "name": null});
    for (expression, expected) in [
        (r#"[scan("\\w+")]"#, json!(["Été", "à", "Noël"])),
        (r#"test("^été"; "i")"#, json!(true)),
        (r#"gsub("\\W+"; "-")"#, json!("Été-à-Noël")),
        (r#"sub("(?<x>\\w)"; "[\(.x)]")"#, json!("[É]té à Noël")),
        (r#"split(" +"; null)"#, json!(["Été", "à", "Noël"])),
        (r#"[match("[éë]"; "g").offset]"#, json!([2, 8])),
        (r#"[scan("(x)?(à)")]"#, json!([[null, "à"]])),
        (
            r#"match("(x)?à (N)").captures"#,
            json!([unmatched, {"offset": 6, "length": 1, "string": "N", "name": null}]),
        ),
    ] {
        let call = json!({"expression": expression, "input": "Été à Noël"});
        Run::new().gives("jq", call, expected);
    }
}

#[test]
fn patterns_treat_line_breaks_as_jq_does() {
    for (expression, expected) in [
        (r#"test("b$")"#, json!(true)),
        (r#"test("a$")"#, json!(false)),
        (r#"test("x|(b$)+")"#, json!(true)),
        (r#"test("\\$?[$b]\\z")"#, json!(false)),
        (r#"sub("b$"; "c")"#, json!("a\nc\n")),
        (r#"sub("\\s+$"; "")"#, json!("a\nb")),
        (
            r#"[test("a.b"; "m", "p", "s")]"#,
            json!([true, true, false]),
        ),
        (r#"test("^b"; "p")"#, json!(false)),
    ] {
        let call = json!({"expression": expression, "input": "a\nb\n"});
        Run::new().gives("jq", call, expected);
    }
}

#[test]
fn a_program_gives_one_json_value_or_says_why_not() {
    for (expression, cause) in [
        ("empty", "no value"),
        ("repeat(1)", "several values"),
        ("1, error(\"late\")", "late"),
        ("\"a\" + 1", "cannot calculate"),
        ("1 / 0", "not a JSON number"),
        ("{(1): 2}", "key must be text"),
        (r#"{"$serde_json::private::RawValue": "1"}"#, "reserved"),
        ("env", "reads the environment"),
        ("[] | reverse_array", "reverse_array"),
        (r#"["1", ""] | map(tonumber)"#, "not a number"),
        ("reduce range(200) as $i (0; [.])", "nested more than 100"),
        (
            "reduce range(40) as $i (\"x\" * 100000; [., .])",
            "over 64 MiB",
        ),
    ] {
        Run::new().fails("jq", json!({"expression": expression}), "JQ-001", cause);
    }
}

#[test]
fn a_binding_has_codes_of_its_own() {
    let run = Run::new();
    let output = json!({"ids": [1, 2]});
    let extract = |program| {
        let value = run
            .runtime
            .block_on(run.effects.extract(&run.context, "id", program, &output));
        value.map_err(|failure| failure.code)
    };
    assert_eq!(extract(".ids[0]"), Ok(json!(1)));
    assert_eq!(extract(".ids[]"), Err("NIKA-VAR-002".into()));
    assert_eq!(extract(".ids.first"), Err("NIKA-VAR-004".into()));
}
