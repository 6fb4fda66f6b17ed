//! Records what this release writes, for later ones to open.

use std::fs;
use std::path::Path;

use holdpoint_protocol::ENGINE_VERSION;
use holdpoint_test_support::{Project, files_under};

const SHIP: &str = r#"nika: ship
model: mock/echo
inputs:
  version: { type: integer, required: true }
permits:
  exec: true
  tools: ["nika:prompt"]
  fs: { write: ["./out/**"] }
tasks:
  notes:
    invoke: { workflow: "./notes.nika", args: { version: "${{ inputs.version }}" } }
  approve:
    after: { notes: success }
    invoke: { tool: "nika:prompt", args: { message: "Ship ${{ inputs.version }}?" } }
  ship:
    with: { go: "${{ tasks.approve.output }}" }
    when: ${{ with.go == true }}
    exec: { shell: "echo shipped >> out/effects" }
outputs:
  shipped: ${{ tasks.approve.output }}
"#;

const NOTES: &str = r#"nika: notes
model: mock/echo
inputs:
  version: { type: integer, required: true }
tasks:
  write:
    infer: { prompt: "Notes for ${{ inputs.version }}", max_tokens: 50 }
outputs:
  text: ${{ tasks.write.output }}
"#;

#[test]
#[ignore = "adds this release's folder to the repository; run it once, before releasing"]
fn opt_in_record_this_release() {
    let kept = crate::kept_releases().join(ENGINE_VERSION);
    assert!(!kept.exists(), "{} is already recorded", kept.display());

    let project = Project::new().with_file("out/.keep", "");
    let workflows = [("ship.nika", SHIP), ("notes.nika", NOTES)];
    for (name, text) in workflows {
        project.write(name, text);
        project.write(kept.join("workflows").join(name), text);
    }
    let start = |id, version| project.run(&["ship.nika", "--request-id", id, "--var", version]);
    let approved = start("approved", "version=1");
    project
        .answer(approved.ticket("approve"), "yes")
        .assert_status(0);
    start("paused", "version=2").assert_status(4);
    let denied = project.answer(start("removed", "version=3").ticket("approve"), "no");
    project
        .holdpoint(&["trace", "rm", denied.trace()])
        .assert_status(0);

    keep(
        &project,
        &project.path(".nika/traces"),
        &kept.join("traces"),
    );
    keep(
        &project,
        &project.home().join(".nika/approval-claims"),
        &kept.join("claims"),
    );
}

/// Leaves out the `.gitignore`, which would hide the copy from Git.
fn keep(project: &Project, from: &Path, to: &Path) {
    for file in files_under(from)
        .iter()
        .filter(|file| !file.ends_with(".gitignore"))
    {
        project.write(
            to.join(file.strip_prefix(from).unwrap()),
            fs::read(file).unwrap(),
        );
    }
}
