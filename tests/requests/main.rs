//! Request ids, receipts, consent and the `trace` commands, through the binary.

mod recovery;
mod retries;
mod secrets;
mod storage;
mod traces;

use std::path::{Path, PathBuf};

use holdpoint_test_support::{ModelServer, Project, Run};

/// Asks a model, and then acts once.
const ORDER: &str = r#"nika: order
model: openai/gpt-4o-mini
inputs:
  amount: { type: integer, default: 10 }
permits:
  exec: true
  fs: { write: ["./out/**"] }
tasks:
  draft:
    infer: { prompt: "pay ${{ inputs.amount }}", max_tokens: 50 }
  pay:
    after: { draft: success }
    exec: { shell: "echo paid >> out/effects" }
outputs:
  draft: ${{ tasks.draft.output }}
"#;

/// Acts once, if a person agrees.
const GATED: &str = r#"nika: gated
permits:
  exec: true
  tools: ["nika:prompt"]
  fs: { write: ["./out/**"] }
tasks:
  approve:
    invoke: { tool: "nika:prompt", args: { message: "Pay?" } }
  pay:
    with: { go: "${{ tasks.approve.output }}" }
    when: ${{ with.go == true }}
    exec: { shell: "echo paid >> out/effects" }
"#;

const EFFECTS: &str = "out/effects";

fn shop(model: &ModelServer) -> Project {
    let project = model.project().with_file("out/.keep", "");
    project
        .with_file("order.nika", ORDER)
        .with_file("gated.nika", GATED)
}

/// Sends the request `order-7`.
fn order(project: &Project, more: &[&str]) -> Run {
    project.run(&[&["order.nika", "--request-id", "order-7"], more].concat())
}

fn receipt_of(trace: impl AsRef<Path>) -> PathBuf {
    trace.as_ref().with_extension("receipt.json")
}
