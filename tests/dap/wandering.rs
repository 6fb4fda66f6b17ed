//! Seeded sessions of random commands, in a run that has a bit of everything and in its replay.
//!
//! `SEEDS=500` runs more of them.

use holdpoint_test_support::text;
use serde_json::{Value, json};

use crate::editor::Editor;
use crate::workflows::{EFFECTS, FILE, family};

const MEDLEY: &str = r#"nika: medley
model: mock/echo
permits:
  tools: ["nika:prompt", "nika:assert", "nika:write"]
  exec: true
  fs: { write: ["out/**"] }
tasks:
  each:
    for_each: { items: [ash, birch, cedar], max_parallel: 2 }
    invoke:
      workflow: ./child.nika
      args: { topic: "${{ item }}" }
  shaky:
    retry: { max_attempts: 2, backoff_ms: 1, on_codes: ["NIKA-BUILTIN-ASSERT-001"] }
    on_error: { recover: "recovered" }
    invoke: { tool: "nika:assert", args: { condition: false } }
  picky:
    for_each: { items: [1, 2, 3], fail_fast: false }
    invoke: { tool: "nika:assert", args: { condition: "${{ item != 2 }}" } }
  never:
    after: { shaky: failure }
    infer: { prompt: "Never" }
  note:
    with: { text: "${{ tasks.shaky.output }}" }
    invoke: { tool: "nika:write", args: { path: out/note, content: "${{ with.text }}" } }
  ask:
    after: { each: success }
    invoke: { tool: "nika:prompt", args: { message: "Go?" } }
  act:
    with: { ok: "${{ tasks.ask.output }}" }
    when: ${{ with.ok == true }}
    exec: { shell: "echo acted >> out/effects" }
  tidy:
    after: { each: unwind }
    infer: { prompt: "Tidy" }
"#;

/// Each of these leads to a stop, or to the end, unless it is refused.
const MOVES: &[&str] = &[
    "next",
    "next",
    "next",
    "step",
    "step",
    "step",
    "out",
    "back",
    "back",
    "reverse",
    "continue",
    "retry",
    "retry each",
    "retry act",
    "gate ask",
];

const OTHERS: &[&str] = &[
    "approve",
    "approve",
    "deny",
    "apply",
    "discard",
    "preview",
    "skip 1",
    "set prompt Other",
    "set tasks.shaky.output Other",
    "pin shaky Pinned",
    "unpin shaky",
    "break sum",
    "break act",
    "break picky if item == 2",
    "watch each",
    "log read {prompt}",
    "delete",
    "catch error",
    "catch effect",
    "uncatch fail",
    "scopes",
    "why",
    "why never",
    "stack",
    "threads",
    "list",
];

/// Returns the number of approvals, once the run has ended.
fn wander(editor: &mut Editor<'_>, random: &mut fastrand::Rng) -> usize {
    let (mut typed, mut approvals) = (Vec::new(), 0);
    while editor.stop_or_exit()["event"] == "stopped" {
        let frames = editor.stack(&json!(1));
        for scope in editor.scopes(&random.choice(&frames).unwrap()["id"]) {
            editor.children(&scope);
        }
        loop {
            let is_leaving = typed.len() > 80;
            let commands: &[&str] = match (is_leaving, random.bool()) {
                (true, _) => &["continue", "approve", "apply"],
                (false, true) => MOVES,
                (false, false) => OTHERS,
            };
            let command = *random.choice(commands).unwrap();
            typed.push(command);
            assert!(typed.len() < 1000, "the run does not end: {typed:?}");
            eprintln!("{} > {command}", text(&frames[0]["name"]));
            let is_done =
                editor.request("evaluate", json!({"expression": command}))["success"] == true;
            approvals += usize::from(is_done && command == "approve");
            // An override may have the run ask again, which is a stop of its own.
            editor.call("threads", Value::Null);
            if (is_done && MOVES.contains(&command)) || editor.has_moved() {
                break;
            }
        }
    }
    approvals
}

#[test]
fn every_session_reaches_its_end_and_no_effect_is_unapproved() {
    let seeds = std::env::var("SEEDS").map_or(4, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        eprintln!("seed {seed}");
        let mut random = fastrand::Rng::with_seed(seed);
        let project = family().with_file(FILE, MEDLEY);
        let mut editor = Editor::launch(
            &project,
            json!({"stopOnEntry": true, "reviewWrites": random.bool()}),
        );
        let mut approvals = wander(&mut editor, &mut random);
        let mut editor = Editor::launch(&project, json!({"replay": "latest"}));
        approvals += wander(&mut editor, &mut random);
        assert!(project.effects(EFFECTS) <= approvals);
    }
}
