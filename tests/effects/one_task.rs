//! Runs a workflow of one task. JSON is YAML, which spares the tests all quoting.

use holdpoint_test_support::{Project, Run};
use serde_json::{Value, json};

pub(crate) const FILE: &str = "one.nika";

/// Writes the workflow. Its permits allow any program, beside what `permits` says.
pub(crate) fn write(project: &Project, mut permits: Value, task: &Value) {
    permits["exec"] = json!(true);
    let workflow = json!({"nika": "one", "permits": permits, "tasks": {"only": task}});
    project.write(FILE, format!("{workflow:#}"));
}

pub(crate) fn run(project: &Project, permits: Value, task: &Value) -> Run {
    write(project, permits, task);
    project.run(&[FILE])
}

pub(crate) fn shell(project: &Project, permits: Value, line: &str) -> Run {
    run(project, permits, &json!({"exec": {"shell": line}}))
}

#[track_caller]
pub(crate) fn output(run: &Run) -> Value {
    run.assert_status(0).value("only")
}

/// Asserts that the task failed with `code`, in a message that has `words`.
#[track_caller]
pub(crate) fn assert_fails(run: &Run, code: &str, words: &str) {
    let error = run.outcome("only")["payload"]["error"].take();
    assert_eq!(error["code"], code, "{}", run.output);
    assert!(
        error["message"].as_str().unwrap().contains(words),
        "{error}"
    );
}
