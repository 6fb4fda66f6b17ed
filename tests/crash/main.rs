//! Recovery after a crash or an interrupt, through the binary.

mod cleanups;
mod interrupts;
mod journals;
mod old_journals;
mod random_kills;
mod unknown_outcomes;

use holdpoint_test_support::{Process, Project};

/// `send` acts and then hangs until `out/go` exists, so a kill leaves its outcome unknown.
const SEND: &str = r#"
tasks:
  prepare: { exec: { shell: "echo >> out/prepared" } }
  send:
    after: { prepare: success }
    exec: { shell: "echo $$ >> out/sent; until [ -e out/go ]; do sleep 0.01; done; printf real" }
  report: { with: { id: "${{ tasks.send.output }}" }, infer: { prompt: "${{ with.id }}" } }
"#;

/// Starts `flow.nika`, and waits until `out/sent` has `count` lines.
fn sending(project: &Project, count: usize) -> Process {
    let process = project.spawn(&["run", "--json", "flow.nika"]);
    project.await_effects("out/sent", count);
    process
}
