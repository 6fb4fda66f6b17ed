//! The specification's static fixtures, through the binary.
//!
//! Each test asserts how many fixtures it found, so that none passes on a missing folder.

mod types;

use std::fs;
use std::path::{Path, PathBuf};

use holdpoint_test_support::{Project, files_under, list, read_json, spec_dir};
use serde_json::{Value, json};

#[test]
#[ignore = "needs NIKA_SPEC_DIR"]
fn static_fixtures_get_their_verdicts() {
    judge_all(
        "conformance",
        |name| name == "expected.json",
        248,
        |project, file| {
            let (expected, verdict) = (read_json(file), check(project, &input_beside(file)));
            let mut wanted = expected.get("errors").into_iter().flat_map(list);
            let agrees = verdict["valid"] == expected["valid"]
                && wanted.all(|wanted| {
                    list(&verdict["errors"])
                        .iter()
                        .any(|error| matches(wanted, error))
                });
            (!agrees).then(|| format!("expected {expected}\n  found {}", verdict["errors"]))
        },
    );
}

#[test]
#[ignore = "needs NIKA_SPEC_DIR"]
fn lint_fixtures_get_exactly_their_lints() {
    judge_all(
        "conformance",
        |name| name == "expected-lints.json",
        29,
        |project, file| {
            let verdict = check(project, &input_beside(file));
            let found: Value = list(&verdict["lints"])
                .iter()
                .map(|lint| json!({"rule": lint["rule"], "task": lint["task"]}))
                .collect();
            (found != read_json(file)["lints"]).then(|| format!("found {found}"))
        },
    );
}

#[test]
#[ignore = "needs NIKA_SPEC_DIR"]
fn yaml_profile_files_get_their_codes() {
    judge_all(
        "conformance/yaml-profile",
        is_workflow,
        17,
        |project, file| {
            let text = String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned();
            let expected = text
                .lines()
                .next()?
                .split_whitespace()
                .filter(|word| word.starts_with("NIKA-YAML-"));
            let verdict = check(project, file);
            let codes = list(&verdict["errors"])
                .iter()
                .filter_map(|error| error["code"].as_str());
            let found: Vec<_> = codes
                .filter(|code| code.starts_with("NIKA-YAML-"))
                .collect();
            let expected: Vec<_> = expected.collect();
            let agrees = expected.iter().all(|code| found.contains(code))
                && found.is_empty() == expected.is_empty();
            (!agrees).then(|| format!("expected {expected:?}, found {found:?}"))
        },
    );
}

#[test]
#[ignore = "needs NIKA_SPEC_DIR"]
fn examples_check_clean_and_have_a_graph() {
    judge_all("examples", is_workflow, 45, |project, file| {
        let output = project.holdpoint(&["inspect", file.to_str().unwrap()]);
        (output.status != 0 || output.json()["graph_format"] != 3).then_some(output.stderr)
    });
}

#[test]
#[ignore = "needs NIKA_SPEC_DIR"]
fn examples_still_check_under_their_inferred_permits() {
    judge_all("examples", is_workflow, 45, |project, file| {
        let inferred = project
            .holdpoint(&["check", "--infer-permits", file.to_str().unwrap()])
            .stdout;
        let mut in_block = false;
        let text = fs::read_to_string(file).unwrap();
        let others = text.split_inclusive('\n').filter(|line| {
            in_block =
                line.starts_with("permits:") || (in_block && line.starts_with([' ', '#', '\n']));
            !in_block
        });
        if !project.path("examples").exists() {
            project.copy_in(&spec_dir().join("examples"), "examples");
        }
        let copy = project.write(
            "examples/inferred.nika",
            others.collect::<String>() + "\n" + &inferred,
        );
        let verdict = check(project, &copy);
        (verdict["valid"] != true).then(|| verdict["errors"].to_string())
    });
}

/// Gives `judge` each wanted file under `folder`, and fails with all of its complaints.
fn judge_all(
    folder: &str,
    wanted: impl Fn(&str) -> bool,
    count: usize,
    judge: impl Fn(&Project, &Path) -> Option<String>,
) {
    let mut files = files_under(&spec_dir().join(folder));
    files.retain(|file| wanted(&file.file_name().unwrap().to_string_lossy()));
    let project = Project::new();
    let complain = |file: &PathBuf| Some(format!("{}: {}", file.display(), judge(&project, file)?));
    let complaints: Vec<_> = files.iter().filter_map(complain).collect();
    assert!(
        complaints.is_empty(),
        "{} of {count} fail:\n{}",
        complaints.len(),
        complaints.join("\n")
    );
    assert_eq!(files.len(), count);
}

fn check(project: &Project, file: &Path) -> Value {
    let output = project.holdpoint(&["check", "--json", file.to_str().unwrap()]);
    let verdict = output.json();
    output.assert_status(if verdict["valid"] == true { 0 } else { 2 });
    verdict
}

/// The runner protocol's rule: by code, or else by namespace, or else by category.
fn matches(wanted: &Value, error: &Value) -> bool {
    let key = ["code", "namespace", "category"]
        .into_iter()
        .find(|key| wanted.get(key).is_some());
    key.is_some_and(|key| wanted[key] == error[key])
}

fn input_beside(expectation: &Path) -> PathBuf {
    let inputs = ["input.yaml", "input.nika.yaml"].map(|name| expectation.with_file_name(name));
    inputs
        .into_iter()
        .find(|input| input.exists())
        .expect("a fixture has an input")
}

fn is_workflow(name: &str) -> bool {
    name.ends_with(".nika.yaml")
}
