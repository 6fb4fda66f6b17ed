//! Gates, tickets and answers, through the binary. Every test counts a real side effect.

mod after_failures;
mod content;
mod defaults;
mod held;
mod nested;
mod once;
mod replies;
mod surroundings;
mod terminal;

use holdpoint_test_support::{Project, Run, wait_until};

/// `approve` guards `pay`, which appends the amount to `out/paid`.
const PAYMENT: &str = r#"
inputs: { amount: { type: integer, default: 10 } }
tasks:
  approve: { invoke: { tool: "nika:prompt", args: { message: "Pay?" } } }
  pay:
    with: { go: "${{ tasks.approve.output }}" }
    when: ${{ with.go == true }}
    exec: { shell: 'echo $AMOUNT >> out/paid', env: { AMOUNT: "${{ inputs.amount }}" } }
"#;

/// Follows [`PAYMENT`]: `again` guards `ship`, which appends to `out/shipped`.
const SHIPMENT: &str = r#"
  again: { after: { pay: success }, invoke: { tool: "nika:prompt", args: { message: "Ship?" } } }
  ship:
    with: { go: "${{ tasks.again.output }}" }
    when: ${{ with.go == true }}
    exec: { shell: "echo >> out/shipped" }
"#;

/// Follows [`PAYMENT`]: keeps the run's process alive until `out/go` exists.
const BUSY: &str = r#"
  busy: { exec: { shell: "echo >> out/busy; until [ -e out/go ]; do sleep 0.01; done" } }
"#;

const YES: [&str; 2] = ["--answer", "approve=yes"];

/// A project whose `flow` has run to a gate.
fn paused(flow: &str) -> (Project, Run) {
    let project = Project::new().with_flow(flow);
    let run = project.run_flow(4);
    (project, run)
}

fn await_expiry(project: &Project) {
    wait_until("the ticket has expired", || {
        project.holdpoint(&["gates"]).stdout.contains("expired")
    });
}

fn payments(project: &Project) -> usize {
    project.effects("out/paid")
}
