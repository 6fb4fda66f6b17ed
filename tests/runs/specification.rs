//! The specification's behavioural fixtures. Some name outside hosts, so none has a network.

use std::fs;
use std::path::{Path, PathBuf};

use holdpoint_test_support::{Frame, Project, Run, files_under, read_json, spec_dir};
use serde_json::{Value, json};

/// Every conformance file whose name ends with `suffix`.
fn fixtures(suffix: &str) -> Vec<PathBuf> {
    let mut files = files_under(&spec_dir().join("conformance"));
    files.retain(|file| file.to_str().unwrap().ends_with(suffix));
    files
}

fn project_beside(file: &Path) -> Project {
    let project = Project::new().without_network();
    project.copy_in(file.parent().unwrap(), "");
    project
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn text(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

#[test]
#[ignore = "needs NIKA_SPEC_DIR, unshare and ip"]
fn every_run_fixture_ends_as_expected() {
    let fixtures = fixtures("expected-run.json");
    let mut failures = Vec::new();
    for fixture in &fixtures {
        let invocation = read_json(&fixture.with_file_name("run.json"));
        let mut project = project_beside(fixture);
        for (name, value) in entries(&invocation["env"]) {
            project = project.with_env(name, text(value));
        }
        let inputs = entries(&invocation["vars"]).chain(entries(&invocation["inputs"]));
        let flags = inputs.map(|(name, value)| format!("--var={name}={}", text(value)));
        let flags: Vec<_> = flags.collect();
        let mut args = vec!["input.nika.yaml"];
        args.extend(flags.iter().map(String::as_str));

        let run = project.run(&args);
        match difference(&run, &read_json(fixture)) {
            Some(difference) => failures.push(format!("{}: {difference}", fixture.display())),
            None => project.assert_journals_verify(),
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert_eq!(fixtures.len(), 59);
}

fn difference(run: &Run, expected: &Value) -> Option<String> {
    if run.verdict["status"] != expected["workflow_state"] {
        return Some(format!("ended with {}", run.verdict));
    }
    for (task, claims) in entries(&expected["tasks"]) {
        let outcome = run.outcome(task);
        let payload = &outcome["payload"];
        for (claim, wanted) in entries(claims) {
            let holds = match claim.as_str() {
                "status" => outcome["class"] == *wanted,
                "error_code" => payload["error"]["code"] == *wanted,
                "attempts" => payload["attempts"] == *wanted,
                "output" => same_output(&payload["value"], wanted),
                "output_contains" => text(&payload["value"]).contains(&text(wanted)),
                _ => false,
            };
            if !holds {
                return Some(format!("`{task}` should have {claim} {wanted}: {outcome}"));
            }
        }
    }
    let mut events = expected["events_include"].as_array().into_iter().flatten();
    let missing = events.find(|event| {
        let (kind, task) = event.as_str().unwrap().split_once(':').unwrap();
        !run.steps(&kind.replace('.', "_")).contains(&task)
    });
    missing.map(|event| format!("no event {event}"))
}

/// A fixture writes a command's output without the newline that ends it.
fn same_output(actual: &Value, wanted: &Value) -> bool {
    actual == wanted
        || wanted
            .as_str()
            .is_some_and(|text| *actual == format!("{text}\n"))
}

#[test]
#[ignore = "needs NIKA_SPEC_DIR, unshare and ip"]
fn every_journal_gets_its_verdict() {
    let fixtures = fixtures("expected-verify.json");
    for fixture in &fixtures {
        let (opening, status) = match text(&read_json(fixture)["verdict"]).as_str() {
            "clean" => ("OK", 0),
            "finding" => ("FINDING — ", 0),
            "incomplete" => ("INCOMPLETE — ", 0),
            "forged" => ("FORGED", 2),
            "refused" => ("REFUSED", 2),
            other => panic!("an unknown verdict: {other}"),
        };
        let output = project_beside(fixture).holdpoint(&["trace", "verify", "trace.ndjson"]);
        output.assert_status(status);
        assert!(output.stdout.starts_with(opening), "{fixture:?}\n{output}");
    }
    assert_eq!(fixtures.len(), 7);
}

#[test]
#[ignore = "needs NIKA_SPEC_DIR, unshare and ip"]
fn another_engines_journal_resumes_only_under_its_exact_version() {
    let fixtures = fixtures("expected-resume.json");
    let workflow = fs::read(fixtures[0].with_file_name("golden.nika.yaml")).unwrap();
    for fixture in &fixtures {
        let expected = read_json(fixture);
        let project = project_beside(fixture).with_file("flow.nika", &workflow);
        let mut args = vec!["flow.nika"];
        if let Some(version) = expected["resume_compat"].as_str() {
            args.extend(["--resume-compat", version]);
        }
        let run = project.resume("trace.ndjson", &args);
        assert_eq!(json!(run.status), expected["exit"], "{}", run.output);
        if expected["names_both_versions"] == true {
            let theirs = Frame::read_all(project.path("trace.ndjson"));
            run.assert_says(&text(&theirs[0]["engine_version"]))
                .assert_says(env!("CARGO_PKG_VERSION"));
        }
        if expected["attested_on_boot_manifest"] == true {
            assert_eq!(run.frames[0]["resume_compat"], expected["resume_compat"]);
        }
    }
    assert_eq!(fixtures.len(), 3);
}

#[test]
#[ignore = "needs NIKA_SPEC_DIR, unshare and ip"]
fn decisions_match_their_golden_receipts() {
    let (goldens, bundles) = (fixtures(".receipt.golden.json"), fixtures(".bundle.json"));
    for golden in &goldens {
        let snapshot = golden
            .to_str()
            .unwrap()
            .replace("receipt.golden", "snapshot");
        let args =
            json!({"bundle": read_json(&bundles[0]), "evidence": read_json(snapshot.as_ref())});
        let tasks =
            format!("tasks:\n  decide:\n    invoke: {{ tool: 'nika:decide', args: {args} }}");
        let run = Project::new().with_flow(&tasks).run_flow(0);
        assert_eq!(run.value("decide"), read_json(golden), "{golden:?}");
    }
    assert_eq!(goldens.len(), 5);
}
