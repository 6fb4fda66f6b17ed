//! The workflows that several tests debug.

use std::fmt::Write;

use holdpoint_test_support::{Frame, Project};

pub(crate) const FILE: &str = "flow.nika";
/// Each side effect appends a line to this file.
pub(crate) const EFFECTS: &str = "out/effects";

/// A draft, a gate, and a side effect.
pub(crate) const SHIP: &str = r#"nika: ship
model: mock/echo
inputs:
  version: { type: string, default: "1.0" }
const:
  channel: stable
permits:
  tools: ["nika:prompt"]
  exec: true
  fs: { write: ["out/**"] }
tasks:
  draft:
    infer:
      prompt: |
        Notes for ${{ inputs.version }}
  approve:
    with:
      notes: ${{ tasks.draft.output }}
    invoke:
      tool: nika:prompt
      args: { message: "Ship ${{ inputs.version }}?" }
  publish:
    with:
      ok: ${{ tasks.approve.output }}
      notes: ${{ tasks.draft.output }}
    when: ${{ with.ok == true }}
    exec:
      shell: echo published >> out/effects
      stdin: ${{ with.notes }}
outputs:
  shipped: ${{ tasks.approve.output }}
"#;

/// A task, a fan-out over what it found, and a task that reads the fan-out.
pub(crate) const FAN: &str = r#"nika: fan
model: mock/echo
permits:
  tools: ["nika:jq"]
tasks:
  pick:
    invoke:
      tool: nika:jq
      args: { input: null, expression: '["ash", "birch", "cedar", "damson"]' }
  each:
    with:
      trees: ${{ tasks.pick.output }}
    for_each:
      items: ${{ with.trees }}
    infer:
      prompt: "Describe ${{ item }}"
  join:
    with:
      all: ${{ tasks.each.output }}
    infer:
      prompt: "Join ${{ size(with.all) }}"
"#;

/// A task that fails, and one that needs it.
pub(crate) const BROKEN: &str = r#"nika: broken
model: mock/echo
permits: { exec: true }
tasks:
  plan:
    infer: { prompt: "Plan" }
  build:
    after: { plan: success }
    exec:
      shell: echo no compiler >&2; exit 3
  report:
    with:
      log: ${{ tasks.build.output }}
    infer: { prompt: "Report ${{ with.log }}" }
outputs:
  report: ${{ tasks.report.output }}
"#;

/// A command that says its process id and waits for `out/go`, and a task after it.
pub(crate) const SLOW: &str = r#"nika: slow
model: mock/echo
permits:
  exec: true
  fs: { read: ["out/**"], write: ["out/**"] }
tasks:
  wait:
    exec:
      shell: echo $$ > out/pid; echo waiting; until [ -e out/go ]; do sleep 0.01; done
  then:
    after: { wait: success }
    infer: { prompt: "Then" }
"#;

const PARENT: &str = r#"nika: parent
model: mock/echo
permits: {}
tasks:
  call:
    invoke:
      workflow: ./child.nika
      args: { topic: owls }
  last:
    after: { call: success }
    infer: { prompt: "Last" }
"#;

const CHILD: &str = r#"nika: child
model: mock/echo
inputs:
  topic: { type: string, required: true }
permits: {}
tasks:
  read:
    infer: { prompt: "Read about ${{ inputs.topic }}" }
  sum:
    with:
      notes: ${{ tasks.read.output }}
    infer: { prompt: "Sum up ${{ with.notes }}" }
outputs:
  summary: ${{ tasks.sum.output }}
"#;

pub(crate) fn project(workflow: &str) -> Project {
    Project::new()
        .with_file(FILE, workflow)
        .with_file("out/.keep", "")
}

/// `call` runs `read` and `sum` in `child.nika`, and `last` follows it.
pub(crate) fn family() -> Project {
    project(PARENT).with_file("child.nika", CHILD)
}

/// Tasks `t0`, `t1` and so on, each of which waits for the one before.
pub(crate) fn chain(tasks: usize) -> String {
    let mut text = "nika: chain\nmodel: mock/echo\npermits: {}\ntasks:\n".to_owned();
    for index in 0..tasks {
        writeln!(
            text,
            "  t{index}:\n    infer: {{ prompt: \"Step {index}\" }}"
        )
        .unwrap();
        if let Some(previous) = index.checked_sub(1) {
            writeln!(
                text,
                "    with: {{ previous: \"${{{{ tasks.t{previous}.output }}}}\" }}"
            )
            .unwrap();
        }
    }
    text
}

/// Two gates that each guard a side effect of their own: side by side, or one after the other.
pub(crate) fn two_gates(in_sequence: bool) -> String {
    let mut text = "nika: pair\npermits:\n  tools: [\"nika:prompt\"]\n  exec: true\n".to_owned();
    text += "  fs: { write: [\"out/**\"] }\ntasks:\n";
    for side in ["left", "right"] {
        let after = if in_sequence && side == "right" {
            "    after: { do_left: success }\n"
        } else {
            ""
        };
        write!(
            text,
            r#"  ask_{side}:
{after}    invoke:
      tool: nika:prompt
      args: {{ message: "Go {side}?" }}
  do_{side}:
    with: {{ ok: "${{{{ tasks.ask_{side}.output }}}}" }}
    when: ${{{{ with.ok == true }}}}
    exec:
      shell: echo done >> out/{side}
"#
        )
        .unwrap();
    }
    text
}

/// The number of the first line that holds `needle`.
#[track_caller]
pub(crate) fn line_of(source: &str, needle: &str) -> usize {
    let index = source.lines().position(|line| line.contains(needle));
    index.unwrap_or_else(|| panic!("no line holds {needle:?}")) + 1
}

/// The frames of this kind in the newest journal.
pub(crate) fn frames(project: &Project, kind: &str) -> Vec<Frame> {
    let mut frames = Frame::read_all(project.journals().pop().unwrap());
    frames.retain(|frame| frame.kind == kind);
    frames
}
