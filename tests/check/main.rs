//! `check`, `inspect` and `explain`, as a person or a script uses them.

mod explain;
mod fix;
mod inspect;
mod report;

/// A valid workflow that drafts, asks, and then acts.
const SHIP: &str = r#"nika: ship
model: mock/echo
permits:
  exec: ["./ship.sh"]
tasks:
  draft:
    infer: { prompt: "Write the notes" }
  ask:
    after: { draft: success }
    invoke: { tool: "nika:prompt", args: { message: "Ship?" } }
  ship:
    with:
      go: ${{ tasks.ask.output }}
      notes: ${{ tasks.draft.output }}
    when: ${{ with.go == true }}
    exec: { command: ["./ship.sh", "${{ with.notes }}"] }
"#;

/// Reads and writes files, and has no permits.
const COPY: &str = r#"nika: copy
tasks:
  load:
    invoke: { tool: "nika:read", args: { path: "notes/été 1.md" } }
  save:
    with: { text: "${{ tasks.load.output }}" }
    invoke: { tool: "nika:write", args: { path: "out/copy.md", content: "${{ with.text }}" } }
"#;
