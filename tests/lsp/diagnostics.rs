//! Errors and lints, as the text and the files around it change.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use holdpoint_test_support::{Project, files_under, list, spec_dir, text};
use serde_json::{Value, json};

use crate::editor::{CHILD, Editor, FLOW, PARENT, SAMPLE, VSCODE, each, number};

const LIB: &str = "lib/child.nika";

#[test]
fn an_error_is_on_its_token_in_every_kind_of_string() {
    let prompts = [
        "|\n        one é\n        two ${{ inputs.nope }}",
        ">-\n        one\n\n        two ${{\n        inputs.nope }}",
        r#""\u00e9\t\"${{ inputs.nope }}""#,
        "'it''s ${{ inputs.nope }}'",
    ];
    for prompt in prompts {
        for newline in ["\n", "\r\n"] {
            let workflow = SAMPLE.replace(r#""😀 Describe ${{ inputs.topic }}""#, prompt);
            let mut editor = Editor::with(&workflow.replace('\n', newline));
            assert_eq!(editor.errors(FLOW), ["NIKA-VAR-001 nope"], "{prompt}");
        }
    }
}

#[test]
fn a_duplicate_key_points_to_the_first() {
    let mut editor = Editor::with(&SAMPLE.replace("  limit: 3\n", "  limit: 3\n  limit: 4\n"));
    let diagnostics = editor.diagnostics(FLOW);
    let first = &diagnostics[0]["relatedInformation"][0]["location"];
    assert_eq!(editor.show(first), "flow.nika:9 limit");
}

#[test]
fn an_error_in_a_child_or_a_prompt_points_into_that_file() {
    let mut editor = Editor::with_child();
    editor
        .project
        .write("my ask.md", "One\r\n😀 ${{ inputs.nope }}\r\n");
    editor.open(LIB, &CHILD.replace("inputs.tone", "inputs.tune"));
    let ask = "  ask:\n    infer: { model: mock/echo, prompt: { file: my ask.md } }\noutputs:";
    editor.replace(
        FLOW,
        "permits: {}",
        "permits: { fs: { read: [my ask.md] } }",
    );
    editor.replace(FLOW, "outputs:", ask);
    let diagnostics = editor.diagnostics(FLOW);
    let related = diagnostics
        .iter()
        .filter_map(|it| it.pointer("/relatedInformation/0/location"));
    let shown: Vec<_> = related.map(|location| editor.show(location)).collect();
    assert_eq!(
        shown,
        ["lib/child.nika:10 tune", "my ask.md:2 ${{ inputs.nope }}"]
    );
}

#[test]
fn closing_a_document_clears_its_diagnostics() {
    let mut editor = Editor::with("nika: empty\n");
    assert!(!editor.errors(FLOW).is_empty());
    editor.close(FLOW);
    assert_eq!(editor.diagnostics(FLOW), [] as [Value; 0]);
}

#[test]
fn a_parent_follows_the_unsaved_text_of_its_child() {
    let mut editor = Editor::with_child();
    assert_eq!(editor.errors(FLOW), [""; 0]);
    editor.open(LIB, &CHILD.replace("who", "whom"));
    while editor.errors(FLOW).is_empty() {}
    editor.close(LIB);
    while !editor.errors(FLOW).is_empty() {}
}

#[test]
fn a_parent_notices_a_child_that_appears_on_disk() {
    let mut editor = Editor::with(PARENT);
    assert_eq!(editor.errors(FLOW), ["NIKA-COMP-001 ./lib/child.nika"]);
    editor.project.write(LIB, CHILD);
    while !editor.errors(FLOW).is_empty() {}
}

#[test]
fn a_child_is_the_same_file_through_a_link() {
    let mut editor = Editor::with_child();
    assert_eq!(editor.errors(FLOW), [""; 0]);
    std::os::unix::fs::symlink("lib", editor.project.path("alias")).unwrap();
    editor.open("alias/child.nika", &CHILD.replace("who", "whom"));
    while editor.errors(FLOW).is_empty() {}
}

#[test]
fn lints_are_turned_off_by_options_and_by_settings() {
    let linted = SAMPLE.replace(
        "        message: \"é",
        "        default: true\n        message: \"é",
    );
    let linted = linted.replace("  tools:", "  exec: [date]\n  tools:");
    let linted = linted.replace(
        "invoke:\n      tool: nika:log\n      args: { message: done }",
        "exec: { command: [date] }",
    );
    let lints = |editor: &mut Editor| {
        let diagnostics = Value::from(editor.diagnostics(FLOW));
        assert!(
            list(&diagnostics).iter().all(|it| it["severity"] == 2),
            "{diagnostics}"
        );
        each(&diagnostics, "/code").contains(&"approval/001")
    };
    let options = r#"{"capabilities": {}, "initializationOptions": {"lints": {"disabled": ["approval/001"]}}}"#;
    let mut editor = Editor::start(Project::new(), options);
    editor.open(FLOW, &linted);
    assert!(!lints(&mut editor));
    let pushed = json!({"settings": {"holdpoint": {"lints": {"disabled": []}}}});
    editor.notify("workspace/didChangeConfiguration", pushed);
    assert!(lints(&mut editor));
    editor.notify("workspace/didChangeConfiguration", json!({"settings": {}}));
    assert!(!lints(&mut editor), "the options hold again");

    let mut editor = Editor::with(&linted);
    assert!(lints(&mut editor));
    for removed in [Value::Null, json!({})] {
        for (settings, is_shown) in [
            (json!({"lints": {"disabled": ["approval"]}}), false),
            (removed, true),
        ] {
            editor.settings = settings;
            editor.notify(
                "workspace/didChangeConfiguration",
                json!({"settings": null}),
            );
            assert_eq!(lints(&mut editor), is_shown);
        }
    }
}

#[test]
fn a_setting_of_the_wrong_type_is_reported() {
    let options =
        r#"{"capabilities": {}, "initializationOptions": {"lints": {"disabled": "all"}}}"#;
    let mut editor = Editor::start(Project::new(), options);
    let shown = editor.take(|message| message["method"] == "window/showMessage");
    assert!(text(&shown["params"]["message"]).contains("holdpoint.lints"));
}

#[test]
fn a_document_over_the_limit_gets_one_error_and_recovers() {
    let padding = format!("# {}\n", "x".repeat(1 << 20));
    let mut editor = Editor::with(&format!("{SAMPLE}{padding}"));
    assert_eq!(
        each(&editor.diagnostics(FLOW).into(), "/code"),
        ["NIKA-YAML-010"]
    );
    editor.replace(FLOW, &padding, "");
    assert_eq!(editor.errors(FLOW), [""; 0]);
}

#[test]
#[ignore = "needs NIKA_SPEC_DIR"]
fn the_errors_of_every_static_fixture_are_those_of_check() {
    let initialize = VSCODE.replace("\"utf-16\"", "\"utf-32\"");
    let mut editor = Editor::start(Project::new(), &initialize);
    let fixtures = static_fixtures();
    for file in &fixtures {
        let name = file.to_str().unwrap();
        let verdict = editor.project.holdpoint(&["check", "--json", name]).json();
        let expected = list(&verdict["errors"]).iter();
        let expected = expected.map(|it| {
            (
                text(&it["code"]),
                number(&it["line"]),
                number(&it["column"]),
                text(&it["message"]),
            )
        });
        editor.open(name, &editor.text(name));
        let diagnostics = editor.diagnostics(name);
        let found = diagnostics
            .iter()
            .filter(|it| it["severity"] == 1)
            .map(|it| {
                let [line, column] =
                    ["line", "character"].map(|part| number(&it["range"]["start"][part]) + 1);
                (
                    text(&it["code"]),
                    line,
                    column,
                    text(&it["message"]).split("\nhelp: ").next().unwrap(),
                )
            });
        assert_eq!(
            found.collect::<Vec<_>>(),
            expected.collect::<Vec<_>>(),
            "{name}"
        );
        editor.close(name);
    }
    assert_eq!(fixtures.len(), 248);
}

/// The workflow beside each expected verdict.
fn static_fixtures() -> Vec<PathBuf> {
    let is_input = |file: &Path| {
        let name = file.file_name().and_then(OsStr::to_str).unwrap();
        matches!(name, "input.yaml" | "input.nika.yaml")
            && file.with_file_name("expected.json").exists()
    };
    let mut files = files_under(&spec_dir().join("conformance"));
    files.retain(|file| is_input(file));
    files
}
