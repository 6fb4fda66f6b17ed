//! Writes random workflows that check.
//!
//! Every call is labelled with the name of its own step, and every side effect names the gates
//! that guard it. So the world can keep accounts without asking the runtime anything.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

use fastrand::Rng;
use holdpoint_protocol::journal::Source;

use crate::world::{LOST, Temper};

/// The language's limit on a run's approvals.
const MAX_GATES: usize = 5;

/// The root workflow, and then its children.
pub(crate) fn random(root: &Path, chance: &mut Rng) -> Vec<Source> {
    let mut writer = Writer {
        root,
        chance,
        files: Vec::new(),
        gates: 0,
    };
    writer.workflow(0);
    writer.files.reverse();
    writer.files
}

struct Writer<'a> {
    root: &'a Path,
    chance: &'a mut Rng,
    files: Vec<Source>,
    gates: usize,
}

/// The gates that guard whatever follows a task: each one's task, and its index if it fans out.
type Guards = BTreeSet<(usize, &'static str)>;

/// What a task's verb needs to know of the task.
struct Site {
    label: String,
    guards: String,
    /// What the task reads from those before it.
    data: String,
}

impl Writer<'_> {
    /// Returns the new file's name.
    fn workflow(&mut self, depth: usize) -> String {
        let mut tasks = String::new();
        let mut guards = Vec::new();
        let count = self.chance.usize(2..=[6, 3, 2][depth]);
        for _ in 0..count {
            let after = self.task(&mut tasks, &guards, depth);
            guards.push(after);
        }
        let name = format!("w{}", self.files.len());
        let mut text = format!(
            r#"nika: {name}
model: mock/echo
inputs:
  tag: {{ type: string, default: "" }}
  guards: {{ type: string, default: "" }}
permits:
  exec: ["act"]
  tools: ["nika:prompt", "nika:write"]
  fs: {{ write: ["./out/**"] }}
tasks:
{tasks}outputs:
"#
        );
        for task in 0..count {
            writeln!(text, "  o{task}: ${{{{ tasks.t{task}.output }}}}").unwrap();
        }
        let name = format!("{name}.nika");
        self.files.push(Source {
            path: self.root.join(&name),
            text: text.into(),
        });
        name
    }

    fn task(&mut self, out: &mut String, earlier: &[Guards], depth: usize) -> Guards {
        let id = earlier.len();
        let is_read = |task: &usize| self.chance.usize(..4) < if task + 1 == id { 3 } else { 1 };
        let reads: Vec<_> = (0..id).filter(is_read).collect();
        let guards: Guards = reads.iter().flat_map(|&it| &earlier[it]).copied().collect();
        writeln!(out, "  t{id}:").unwrap();
        write_edges(out, &reads, &guards);

        let is_gate = self.gates < MAX_GATES && self.chance.usize(..10) < 3;
        let mut label = format!("${{{{ inputs.tag }}}}t{id}");
        let fans_out = self.chance.usize(..if is_gate { 8 } else { 4 }) == 0;
        if fans_out {
            let width = self.chance.usize(1..=3);
            writeln!(
                out,
                "    for_each: {{ items: [a, b], max_parallel: {width}, fail_fast: false }}"
            )
            .unwrap();
            label += "[${{ index }}]";
        }
        let site = Site {
            label,
            guards: guards
                .iter()
                .fold("${{ inputs.guards }}".into(), |all, (gate, index)| {
                    format!("{all},${{{{ inputs.tag }}}}t{gate}{index}")
                }),
            data: reads.iter().fold("from".into(), |all, task| {
                format!("{all} ${{{{ with.t{task} }}}}")
            }),
        };
        let verb = match self.chance.usize(..10) {
            _ if is_gate => self.gate(&site),
            0 | 1 => format!(r#"infer: {{ prompt: "{} {}" }}"#, site.label, site.data),
            2 => self.agent(&site),
            3 if depth < 2 => self.child(&site, depth),
            _ => self.effect(&site),
        };
        writeln!(out, "    {verb}").unwrap();
        match (is_gate, fans_out) {
            (true, false) => Guards::from([(id, "")]),
            (true, true) => Guards::from([(id, "[0]"), (id, "[1]")]),
            (false, _) => guards,
        }
    }

    fn gate(&mut self, Site { label, .. }: &Site) -> String {
        self.gates += 1;
        format!(r#"invoke: {{ tool: "nika:prompt", args: {{ message: "{label}" }} }}"#)
    }

    fn effect(
        &mut self,
        Site {
            label,
            guards,
            data,
        }: &Site,
    ) -> String {
        let retry = "retry: { max_attempts: 2, backoff_ms: 1 }";
        let (temper, policy) = match self.chance.usize(..20) {
            0..=2 => (Temper::Flaky, retry.to_owned()),
            3 => (
                Temper::Broken,
                format!("{retry}\n    on_error: {{ recover: fallback }}"),
            ),
            4 => (Temper::Broken, String::new()),
            5 => (Temper::Unheard, format!("on_error: {{ recover: {LOST} }}")),
            _ => (Temper::Sound, String::new()),
        };
        format!(r#"exec: {{ command: [act, "{label}", "{guards}", {temper:?}, "{data}"] }}"#)
            + "\n    "
            + &policy
    }

    /// The script has a letter for each turn: `w` writes a file, and `p` prompts.
    fn agent(&mut self, Site { label, guards, .. }: &Site) -> String {
        let prompts = self.gates < MAX_GATES && self.chance.bool();
        self.gates += usize::from(prompts);
        let script = if prompts { "wpw" } else { "ww" };
        let tools = r#"["nika:write", "nika:prompt"]"#;
        format!(r#"agent: {{ prompt: "{label} {guards} {script}", tools: {tools}, max_turns: 5 }}"#)
    }

    fn child(&mut self, Site { label, guards, .. }: &Site, depth: usize) -> String {
        let file = self.workflow(depth + 1);
        let args = format!(r#"{{ tag: "{label}/", guards: "{guards}" }}"#);
        format!(r#"invoke: {{ workflow: "./{file}", args: {args} }}"#)
    }
}

fn write_edges(out: &mut String, reads: &[usize], guards: &Guards) {
    let bound: BTreeSet<_> = reads
        .iter()
        .chain(guards.iter().map(|(task, _)| task))
        .collect();
    if !bound.is_empty() {
        writeln!(out, "    with:").unwrap();
    }
    for task in bound {
        writeln!(out, "      t{task}: ${{{{ tasks.t{task}.output }}}}").unwrap();
    }
    let approved = guards.iter().map(|(task, index)| match *index {
        "" => format!("with.t{task} == true"),
        _ => format!("with.t{task} != null && with.t{task}{index} == true"),
    });
    let approved: Vec<_> = approved.collect();
    if !approved.is_empty() {
        writeln!(out, "    when: ${{{{ {} }}}}", approved.join(" && ")).unwrap();
    }
}
