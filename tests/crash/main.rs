//! Recovery after a crash or an interrupt, through the binary.

mod interrupts;
mod journals;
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

/// Waits for the end of the processes whose ids `send` has written.
fn await_senders_gone(project: &Project) {
    for pid in project.read("out/sent").lines() {
        holdpoint_test_support::wait_until("the command is gone", || {
            std::fs::read(format!("/proc/{pid}/cmdline"))
                .unwrap_or_default()
                .is_empty()
        });
    }
}
