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
    let headless = json!({"input": "a,\n1,\n", "from": "csv", "to": "json", "has_header": false});
    Run::new().gives("convert", headless, json!([["a", ""], ["1", ""]]));
    Run::new().gives("convert", args("", "csv", "json"), json!([]));
}

#[test]
fn what_would_be_misread_is_refused_with_its_cause() {
    for (input, from, cause) in [
        ("a,b\r\n\r\n1,2\r\n3\r\n", "csv", "line 4 has 1"),
        ("a,b\n1,2,3\n", "csv", "line 2 has 3"),
        ("a,b\n1,\"open\n2,3\n", "csv", "line 2 is never closed"),
        ("a,a\n1,2\n", "csv", "named `a`"),
        ("a|b\n1|2\n", "csv", "sep=|"),
        ("a, b\n1, \"x\"\n", "csv", "space before a quote"),
        ("```csv\na\n```\n", "csv", "code fence"),
        ("{\n  \"a\": NaN\n}", "json", "JSON has no NaN"),
        ("{\n  // why\n}", "json", "JSON has no comments"),
        ("Sales,\na,b\n1,2\n", "csv", "title"),
        ("{\"a\": 1,}", "json", "line 1"),
        ("a: 1\na: 2\n", "yaml", "duplicate"),
        ("a: 1\n---\na: 2\n", "yaml", "document"),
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
    Run::new().fails("convert", args(bomb, "yaml", "json"), "CONVERT-002", "yaml");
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
