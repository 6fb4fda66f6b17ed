//! What `check` prints.

use holdpoint_test_support::Project;
use serde_json::{Value, json};

use crate::{COPY, SHIP};

#[test]
fn a_valid_workflow_passes() {
    let project = Project::new().with_file("ship.nika", SHIP);
    project
        .holdpoint(&["check", "ship.nika"])
        .assert_status(0)
        .assert_says("ship.nika is valid: 3 tasks");
}

#[test]
fn every_finding_is_shown_at_its_place_whatever_the_line_endings() {
    let broken = SHIP
        .replace("mock/echo", "mokc/echo")
        .replace("message:", "mesage:");
    let outputs = [broken.clone(), broken.replace('\n', "\r\n")].map(|text| {
        let output = Project::new()
            .with_file("ship.nika", text)
            .holdpoint(&["check", "ship.nika"]);
        output
            .assert_status(2)
            .assert_says("error[NIKA-PROVIDER-001]")
            .assert_says("ship.nika:2:8");
        output
            .assert_says("2 | model: mokc/echo\n  |        ^^^^^^^^^")
            .assert_says("did you mean `message`?");
        output.stdout
    });
    assert_eq!(outputs[0], outputs[1]);
}

#[test]
fn the_verdict_has_errors_and_lints_together() {
    let text = "nika: a\ntasks:\n  get:\n    exec: { command: [curl, example.com] }\n";
    let output = Project::new()
        .with_file("a.nika", text)
        .holdpoint(&["check", "--json", "a.nika"]);
    let verdict = output.assert_status(2).json();
    let error =
        ["code", "namespace", "category", "task", "line"].map(|key| &verdict["errors"][0][key]);
    assert_eq!(
        json!(error),
        json!(["NIKA-AUTH-006", "NIKA-AUTH", "security_error", "get", 4])
    );
    assert_eq!(verdict["lints"][0]["rule"], "native-first/001");
    let effects = json!({"boundary_declared": false, "needed": {"exec": ["curl"]}, "escapes": 1});
    assert_eq!(verdict["certificate"]["effects"], effects);
}

#[test]
fn a_repeated_key_is_listed_under_both_of_its_codes() {
    let project = Project::new().with_file("a.nika", format!("{SHIP}model: mock/echo\n"));
    let verdict = project.holdpoint(&["check", "--json", "a.nika"]).json();
    let mut codes: Vec<_> = verdict["errors"]
        .as_array()
        .unwrap()
        .iter()
        .map(|error| error["code"].as_str())
        .collect();
    codes.sort_unstable();
    assert_eq!(codes, [Some("NIKA-PARSE-017"), Some("NIKA-YAML-004")]);
    project
        .holdpoint(&["check", "a.nika"])
        .assert_says("has 1 error");
}

#[test]
fn a_missing_file_does_not_hide_the_others() {
    let project = Project::new()
        .with_file("ship.nika", SHIP)
        .with_file("copy.nika", COPY);
    let output = project.holdpoint(&["check", "--json", "gone.nika", "ship.nika", "copy.nika"]);
    output.assert_status(2).assert_says("cannot read gone.nika");
    let verdicts = output
        .stdout
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let verdicts: Value = verdicts
        .map(|verdict| json!([verdict["file"], verdict["valid"]]))
        .collect();
    assert_eq!(verdicts, json!([["ship.nika", true], ["copy.nika", false]]));
}

#[test]
fn files_that_are_not_workflows_get_a_finding() {
    for (bytes, code) in [
        (&b"nika: caf\xe9\n"[..], "NIKA-YAML-011"),
        (b"", "NIKA-PARSE-002"),
        (b"tasks: [\n", "NIKA-PARSE-001"),
    ] {
        Project::new()
            .with_file("a.nika", bytes)
            .holdpoint(&["check", "a.nika"])
            .assert_status(2)
            .assert_says(code);
    }
}

#[test]
fn standard_input_can_be_checked() {
    let project = Project::new();
    let mut check = project.spawn(&["check", "-"]);
    check.send(SHIP);
    check.finish().assert_status(0).assert_says("is valid");
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let text = format!("{SHIP}\"\\e[2J\\u009b\": \"\u{202e}\u{85}\"\n");
    let project = Project::new()
        .with_file("a.nika", text)
        .with_env("CLICOLOR_FORCE", "1");
    let output = project.holdpoint(&["check", "a.nika"]);
    output.assert_status(2).assert_says("NIKA-PARSE-005");
    assert!(
        !output.stdout.contains("\u{1b}[2J")
            && !output.stdout.contains(['\u{9b}', '\u{85}', '\u{202e}'])
    );
}

#[test]
fn the_inferred_permits_make_the_workflow_valid() {
    let project = Project::new().with_file("copy.nika", COPY);
    let output = project.holdpoint(&["check", "--infer-permits", "copy.nika"]);
    let expected = "permits:\n  fs: { read: [\"notes/été 1.md\"], write: [\"out/copy.md\"] }\n  tools: [\"nika:read\", \"nika:write\"]\n";
    assert_eq!(output.assert_status(0).stdout, expected);
    project.write("copy.nika", format!("{COPY}{expected}"));
    project.holdpoint(&["check", "copy.nika"]).assert_status(0);
}

#[test]
fn a_path_outside_the_project_is_named_but_not_inferred() {
    let project = Project::new().with_file("copy.nika", COPY.replace("out/copy.md", "../copy.md"));
    let output = project.holdpoint(&["check", "--infer-permits", "copy.nika"]);
    output.assert_says("# `save` needs `fs.write: ../copy.md`");
    assert!(!output.stdout.contains("write: ["));
}
