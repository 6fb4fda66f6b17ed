//! `nika:convert`, on data as people save it.

use serde_json::{Value, json};

use crate::Run;

fn args(input: impl Into<Value>, from: &str, to: &str) -> Value {
    json!({"input": input.into(), "from": from, "to": to})
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let rows = json!([{"name": "Zoé, Jr", "n": "01"}, {"name": "end", "n": ""}]);
    for csv in [
        "name,n\n\"Zoé, Jr\",01\nend,\n",
        "\u{feff}\"name\",n\r\n\"Zoé, Jr\",01\r\nend,",
        "name,n\r\"Zoé, Jr\",01\rend,\r",
        "\nname;n\nZoé, Jr;01\n;\n\nend;\n \n",
        "name\tn\nZoé, Jr\t01\nend\t\n",
        "name, n\n\"Zoé, Jr\", 01\nend, \n",
        "sep=|\r\nname|n\r\nZoé, Jr|01\r\nend|\r\n",
        ",name , n,,\n,\"Zoé, Jr\",01,,\n,end,\n",
    ] {
        Run::new().gives("convert", args(csv, "csv", "json"), rows.clone());
    }
    Run::new().gives(
        "convert",
        headless("a,\n1,\n"),
        json!([["a", ""], ["1", ""]]),
    );
    Run::new().gives("convert", args("", "csv", "json"), json!([]));
}

#[test]
fn the_separator_is_judged_by_more_than_a_count() {
    for (csv, rows) in [
        (
            "Name;Preis (EUR, netto)\nTee;4,50",
            json!([["Name", "Preis (EUR, netto)"], ["Tee", "4,50"]]),
        ),
        (
            "tea;4,5\ncake;6,5",
            json!([["tea", "4,5"], ["cake", "6,5"]]),
        ),
        ("1,5;2,5\n3,5;4,5", json!([["1,5", "2,5"], ["3,5", "4,5"]])),
        ("Doe, J\t4", json!([["Doe, J", "4"]])),
        (
            "Doe, J, Jr;4\nRoe;5",
            json!([["Doe, J, Jr", "4"], ["Roe", "5"]]),
        ),
        ("\"sep=;\"\na;b,c", json!([["a", "b,c"]])),
        ("1,a;b\n2,c", json!([["1", "a;b"], ["2", "c"]])),
        (
            "1,2,a;b\n3,4,c;d",
            json!([["1", "2", "a;b"], ["3", "4", "c;d"]]),
        ),
        ("1,so; then", json!([["1", "so; then"]])),
        ("1,\"a;b\"\n2,\"c;d\"", json!([["1", "a;b"], ["2", "c;d"]])),
        (
            "5\" pipe;\"a \"\"b\"\", c\"",
            json!([["5\" pipe", "a \"b\", c"]]),
        ),
        (
            "tags\na;b\nc\nd;e",
            json!([["tags"], ["a;b"], ["c"], ["d;e"]]),
        ),
        ("note\na; b\nc; d", json!([["note"], ["a; b"], ["c; d"]])),
        ("sep=,\ntags\na;b\nc;d", json!([["tags"], ["a;b"], ["c;d"]])),
    ] {
        Run::new().gives("convert", headless(csv), rows);
    }
}

fn headless(csv: &str) -> Value {
    json!({"input": csv, "from": "csv", "to": "json", "has_header": false})
}

/// Each table reads as a split at each line end and each `separator`.
fn assert_split_at(separator: char, tables: &[&str]) {
    for table in tables {
        let rows = table
            .lines()
            .map(|row| row.split(separator).collect::<Value>());
        Run::new().gives("convert", headless(table), rows.collect::<Value>());
    }
}

#[test]
fn commas_separate_cells_that_hold_other_marks() {
    assert_split_at(
        ',',
        &[
            "2024-01-01,10;20\n2024-01-02,30;40",
            "01.02.2024,10;20",
            "1,10.0.0.1;10.0.0.2",
            "SKU1,12;14",
            "1,12 Main St;x",
            "alice,admin;dev\nbob,dev;ops",
            "Al, 30, a;b\nBo, 40, c;d",
            "1,2\t\n3,4\t",
            "1,2;\n4,5;",
            "id,name\t\n1,Al\t\n2,Bo\t",
            "a,\t\tb\n1,\t2",
            "1,R&amp;D\n2,AT&amp;T",
            "1,&lt;d&eacute;j&#224;&gt;",
        ],
    );
}

#[test]
fn the_header_of_one_column_is_no_title() {
    assert_split_at(
        ',',
        &[
            "tags\nred;blue\ngreen;red\nblue",
            "sql\nSELECT 1;\nSELECT 2;",
            "html\nAT&amp;T\nR&amp;D",
            "name\nAl\t\nBo\t",
        ],
    );
}

#[test]
fn decimal_commas_do_not_separate_cells() {
    assert_split_at(
        ';',
        &[
            "tea;-1.234,5\ncake;1\u{a0}234,5",
            "tea;4,50 €\ncake;€6,50",
            "1,5E-03;2,5 kg;7,5%",
            "tea;4,5\n6,5;",
            "R&D;4,5",
        ],
    );
}

#[test]
fn what_would_be_misread_is_refused_with_its_cause() {
    for (input, from, cause) in [
        ("a,b\r\n\r\n1,2\r\n3\r\n", "csv", "line 4 has 1"),
        ("a,b\n1,2,3\n", "csv", "line 2 has 3"),
        ("a,b\n1,\"open\n2,3\n", "csv", "line 2 is never closed"),
        (
            "a,b\r1,2\r3\r",
            "csv",
            "line 3 has 1 cell(s) but line 1 has 2",
        ),
        ("a,b\n\"x,1\n\"y\",2", "csv", "line 2 does not close"),
        ("a,b\n1,2\n\"5\" pipe,2", "csv", "line 3 does not close"),
        (
            "a,b\n\"he said \\\"hi\\\"\",2",
            "csv",
            "line 2 does not close",
        ),
        ("item;net,gross\ntea;4,5", "csv", "`sep=,` or `sep=;`"),
        (
            "Name, first;City\nDoe, J;Paris",
            "csv",
            "`sep=,` or `sep=;`",
        ),
        (
            "Report\na;b\n1;2",
            "csv",
            "a title above cells that semicolons",
        ),
        ("Report\na;b\n1;2\n3;4\nEnd", "csv", "a title above"),
        (
            "# export\n# today\na\tb\n1\t2",
            "csv",
            "a title above cells that tabs",
        ),
        (
            "{\"a\": 1,\n\"a\": 2}",
            "json",
            "a key is repeated at line 2",
        ),
        ("[12345678901234567890123]", "json", "beyond 64 bits"),
        ("a: 12345678901234567890123", "yaml", "beyond 64 bits"),
        (
            "a:\n\u{a0}\u{a0}b: 1",
            "yaml",
            "line 2 has a no-break space where",
        ),
        (&"1234567890".repeat(5), "yaml", "beyond 64 bits"),
        ("a:\u{a0}1", "yaml", "no-break space"),
        ("a:\n  -\u{a0}b", "yaml", "no-break space"),
        ("a: 1\nb: !Ref x", "yaml", "`!Ref` at line 2"),
        ("a: !Thing\n  b: 1", "yaml", "`!Thing` at line 1"),
        ("a: !Ref \"x\"", "yaml", "move it inside quotes"),
        ("a: !GetAtt [x, y]", "yaml", "`!GetAtt`"),
        ("1: a\n\"1\": b", "yaml", "a key is repeated at line 2"),
        ("a: 1\n~: b", "yaml", "a key is null at line 2"),
        ("a: .inf", "yaml", "not a finite number"),
        (
            &("[".repeat(70) + &"]".repeat(70)),
            "yaml",
            "more than 64 deep",
        ),
        ("a,a\n1,2\n", "csv", "named `a`"),
        ("a|b\n1|2\n", "csv", "sep=|"),
        ("a, b\n1, \"x\"\n", "csv", "space before a quote"),
        ("```csv\na\n```\n", "csv", "code fence"),
        ("{\n  \"a\": NaN\n}", "json", "JSON has no NaN"),
        ("{\n  // why\n}", "json", "JSON has no comments"),
        ("Sales,\na,b\n1,2\n", "csv", "title"),
        ("{\"a\": 1,}", "json", "line 1"),
        ("a: 1\na: 2\n", "yaml", "duplicate"),
        ("a: 1\n---\na: 2\n", "yaml", "several documents"),
        ("a = 1\nb = \n", "toml", "line 2"),
        ("a = 1\nb =\u{a0}2\n", "toml", "line 2 has a no-break space"),
        (&("[".repeat(110) + &"]".repeat(110)), "json", "nested"),
    ] {
        let to = if from == "json" { "yaml" } else { "json" };
        Run::new().fails("convert", args(input, from, to), "CONVERT-002", cause);
    }
    Run::new().fails("convert", args("1", "json", "json"), "CONVERT-001", "same");
}

#[test]
fn aliases_cannot_multiply_without_bound() {
    let level = |n: usize| {
        format!(
            "a{0}: &a{0} [{1}]\n",
            n + 1,
            vec![format!("*a{n}"); 10].join(",")
        )
    };
    let bomb = format!("a0: &a0 x\n{}", (0..12).map(level).collect::<String>());
    Run::new().fails(
        "convert",
        args(bomb, "yaml", "json"),
        "CONVERT-002",
        "more than 5000000 nodes",
    );
}

#[test]
fn anchors_and_merges_have_no_lower_limit_than_nodes() {
    let rows = "- {<<: *base, n: &n 2}\n".repeat(50_001);
    let call = args(format!("- &base {{m: 1, n: 1}}\n{rows}"), "yaml", "json");
    let data = Run::new().call("convert", call).unwrap();
    assert_eq!(data[50_001], json!({"m": 1, "n": 2}));
}

#[test]
fn yaml_that_only_looks_doubtful_is_read() {
    let run = Run::new();
    for (yaml, data) in [
        ("---\na: 1\n---\n", json!({"a": 1})),
        ("!!set {a}", json!({"a": null})),
        ("# nothing", json!(null)),
        ("!!map {a: !!str 1, b: ! 2}", json!({"a": "1", "b": "2"})),
        ("a: Prix\u{a0}:\u{a0}5", json!({"a": "Prix\u{a0}:\u{a0}5"})),
        ("- Note:\u{a0}ceci", json!(["Note:\u{a0}ceci"])),
        ("a: [\n Note:\u{a0}x]", json!({"a": ["Note:\u{a0}x"]})),
        ("- \u{a0}x", json!(["\u{a0}x"])),
        ("a: |\n  \u{a0}b\n", json!({"a": "\u{a0}b\n"})),
    ] {
        run.gives("convert", args(yaml, "yaml", "json"), data);
    }
}

#[test]
fn yaml_and_toml_keep_text_as_text() {
    let run = Run::new();
    let data =
        json!({"country": "no", "zip": "01234", "day": "2026-01-02", "n": 1, "note": "a\nb\n"});
    let yaml =
        "\u{feff}country: no\r\nzip: 01234\r\nday: 2026-01-02\r\nn: 1\r\nnote: |\r\n  a\r\n  b\r\n";
    let toml = "\u{feff}country = 'no'\r\nzip = '01234'\r\nday = 2026-01-02\r\nn = 1\r\nnote = '''\r\na\r\nb\r\n'''\r\n";
    for (text, format) in [(yaml, "yaml"), (toml, "toml")] {
        run.gives("convert", args(text, format, "json"), data.clone());
        let written = run
            .call("convert", args(data.clone(), "json", format))
            .unwrap();
        run.gives("convert", args(written, format, "json"), data.clone());
    }
    run.fails(
        "convert",
        args(json!({"a": [null]}), "json", "toml"),
        "CONVERT-002",
        "`.a[0]` is null",
    );
    run.fails(
        "convert",
        args(json!([1]), "json", "toml"),
        "CONVERT-002",
        "under a key",
    );
}

#[test]
fn columns_come_first_and_other_keys_follow_sorted() {
    let run = Run::new();
    let rows = json!([{"z": 1, "b": null, "id": "x,y"}, {"a": [1], "id": 2}]);
    let mut call = args(rows, "json", "csv");
    run.gives("convert", call.clone(), "a,b,id,z\n,,\"x,y\",1\n[1],,2,\n");
    call["columns"] = json!(["id", "none", "id"]);
    run.gives(
        "convert",
        call.clone(),
        "id,none,a,b,z\n\"x,y\",,,,1\n2,,[1],,\n",
    );
    call["input"] = json!([]);
    run.gives("convert", call.clone(), "id,none\n");
    call["columns"] = json!([1]);
    run.fails("convert", call, "CONVERT-001", "columns");
    run.fails(
        "convert",
        args(json!([1]), "json", "csv"),
        "CONVERT-002",
        "row 1",
    );
}

#[test]
fn formulas_stay_text_and_numbers_stay_numbers() {
    let run = Run::new();
    let mut call = args(
        json!([["=1+1", " @a", "-1+2", "+x", "-5", -5, "+1.5e3", "a=b"]]),
        "json",
        "csv",
    );
    run.gives(
        "convert",
        call.clone(),
        "'=1+1,' @a,'-1+2,'+x,-5,-5,+1.5e3,a=b\n",
    );
    call["formula_guard"] = false.into();
    run.gives("convert", call, "=1+1, @a,-1+2,+x,-5,-5,+1.5e3,a=b\n");
    run.gives(
        "convert",
        args(json!([{"=h": 1}]), "json", "csv"),
        "'=h\n1\n",
    );
}
