//! Our examples, and those of the specification that can run offline.

use std::fs;

use holdpoint_test_support::{Project, Run, files_under, repository, spec_dir};
use serde_json::json;

/// What an example needs, by the text that gives it away, that an offline test cannot supply.
const NEEDS_MORE: [&str; 6] = [
    "tool: \"nika:fetch\"",
    "nika:notify",
    "nika:image_",
    "nika:tts_",
    "nika:chart",
    "  model: ollama/",
];

fn ours() -> Project {
    let project = Project::new();
    project.copy_in(&repository().join("examples"), "examples");
    project
}

/// Approves every gate that the run stops at.
fn approve_to_the_end(project: &Project, mut run: Run) -> Run {
    while let Some(ticket) = run.verdict["gates"][0]["digest"].as_str() {
        run = project.answer(ticket, "yes");
    }
    run
}

#[test]
fn our_examples_check_clean_and_run_to_their_end() {
    let project = ours();
    let examples = files_under(&project.path("examples"));
    assert!(!examples.is_empty());
    for example in examples {
        let example = example.to_str().unwrap();
        let verdict = project.holdpoint(&["check", "--json", example]).json();
        assert_eq!(verdict["errors"], json!([]), "{example}");
        assert_eq!(verdict["lints"], json!([]), "{example}");
        approve_to_the_end(&project, project.run(&[example])).assert_status(0);
    }
    project.assert_journals_verify();
}

#[test]
fn the_first_example_acts_only_once_it_is_approved() {
    let project = ours();
    let paused = project.run(&["examples/announce.nika", "--var", "version=2.0"]);
    paused.assert_status(4);
    assert_eq!(project.effects("out/announcements.md"), 0);
    project
        .answer(paused.ticket("approve"), "yes")
        .assert_status(0);
    let published = project.read("out/announcements.md");
    assert_eq!(published, "mock(echo) · Version 2.0 is out today.\n");
}

#[test]
#[ignore = "needs NIKA_SPEC_DIR, git, unshare and ip"]
fn the_specifications_offline_examples_run() {
    let source = spec_dir().join("examples");
    let (mut ran, mut failures) = (0, Vec::new());
    for example in files_under(&source) {
        let name = example.strip_prefix(spec_dir()).unwrap().to_str().unwrap();
        if !name.ends_with(".nika.yaml") {
            continue;
        }
        let text = fs::read_to_string(&example).unwrap();
        let mut code = text
            .lines()
            .filter(|line| !line.trim_start().starts_with('#'));
        if code.any(|line| NEEDS_MORE.iter().any(|sign| line.contains(sign))) {
            continue;
        }
        let project = Project::new().without_network();
        project.copy_in(&source, "examples");
        project.write("examples/fixtures/review-me.rs", "fn main() {}\n");
        project.write("src/main.rs", "fn main() {}\n");
        commit_twice(&project);
        let run = project.run(&[name, "--model", "mock/echo"]);
        let run = approve_to_the_end(&project, run);
        if run.status == 0 {
            project.assert_journals_verify();
        } else {
            failures.push(format!("{name}: {}", run.verdict));
        }
        ran += 1;
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert_eq!(ran, 29);
}

/// Some examples read the history of the repository that they run in.
fn commit_twice(project: &Project) {
    let script = "git init -q -b main && git config user.name Test \
        && git config user.email test@example.com && git commit -q --allow-empty -m first \
        && git switch -qc work && git add . && git commit -qm second";
    let status = project.program("sh").args(["-c", script]).status();
    assert!(status.unwrap().success());
}
