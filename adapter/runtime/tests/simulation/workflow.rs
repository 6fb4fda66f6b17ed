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

const CALLERS: &str = "${{ inputs.guards }}";

/// No storm lasts this long by the clock, so only a call that hangs is timed out.
const TIMEOUT: &str = r#"timeout: "24h""#;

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

/// What a task hands on to those that read it.
struct Written {
    guards: Guards,
    /// The gates that guard the workflow's caller still guard what follows: no other has taken over.
    keeps_callers_guards: bool,
}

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
        let mut written = Vec::new();
        let count = self.chance.usize(2..=[6, 3, 2][depth]);
        for _ in 0..count {
            let task = self.task(&mut tasks, &written, depth);
            written.push(task);
        }
        self.file(&tasks, count)
    }

    /// Adds a workflow whose outputs are those of its first `count` tasks, and returns its name.
    fn file(&mut self, tasks: &str, count: usize) -> String {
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

    fn task(&mut self, out: &mut String, earlier: &[Written], depth: usize) -> Written {
        let id = earlier.len();
        let is_read = |task: &usize| self.chance.usize(..4) < if task + 1 == id { 3 } else { 1 };
        let reads: Vec<_> = (0..id).filter(is_read).collect();
        let producers = || reads.iter().map(|&it| &earlier[it]);
        let guards: Guards = producers().flat_map(|it| &it.guards).copied().collect();
        let has_callers_guards = reads.is_empty() || producers().any(|it| it.keeps_callers_guards);
        let inherited = if has_callers_guards { CALLERS } else { "" };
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
            guards: guards.iter().fold(inherited.into(), |all, (gate, index)| {
                format!("{all},${{{{ inputs.tag }}}}t{gate}{index}")
            }),
            data: reads.iter().fold("from".into(), |all, task| {
                format!("{all} ${{{{ with.t{task} }}}}")
            }),
        };
        let gates_before = self.gates;
        let verb = match self.chance.usize(..21) {
            _ if is_gate => self.gate(&site),
            0..4 => format!(r#"infer: {{ prompt: "{} {}" }}"#, site.label, site.data),
            4 | 5 => self.agent(&site),
            6 | 7 if depth < 2 => call(&self.workflow(depth + 1), &site),
            8 if depth < 2 => self.slow_child(&site),
            _ => self.effect(&site),
        };
        writeln!(out, "    {verb}").unwrap();
        let takes_over = self.gates > gates_before && !verb.starts_with("agent");
        // The checker refuses a side effect that would follow a gate whatever its answer.
        if !is_gate && self.chance.usize(..4) == 0 {
            self.cleanups(out, id, if takes_over { "" } else { &site.guards });
        }
        Written {
            guards: match (is_gate, fans_out) {
                (true, false) => Guards::from([(id, "")]),
                (true, true) => Guards::from([(id, "[0]"), (id, "[1]")]),
                (false, _) => guards,
            },
            keeps_callers_guards: has_callers_guards && !takes_over,
        }
    }

    /// Writes the cleanup of task `id`, and perhaps one of that cleanup.
    fn cleanups(&mut self, out: &mut String, id: usize, guards: &str) {
        let count = if self.chance.usize(..4) == 0 { 2 } else { 1 };
        for (name, producer) in [('c', 't'), ('d', 'c')].into_iter().take(count) {
            let site = Site::plain(&format!("{name}{id}"), guards);
            let verb = match self.chance.usize(..8) {
                0 => act(&site, Temper::Broken),
                1 => {
                    let tasks = only_effect(Temper::Sound);
                    format!("{}\n    {TIMEOUT}", call(&self.file(&tasks, 1), &site))
                }
                _ => act(&site, Temper::Sound),
            };
            let after = format!("after: {{ {producer}{id}: unwind }}");
            writeln!(out, "  {name}{id}:\n    {after}\n    {verb}").unwrap();
        }
    }

    fn gate(&mut self, Site { label, .. }: &Site) -> String {
        self.gates += 1;
        format!(r#"invoke: {{ tool: "nika:prompt", args: {{ message: "{label}" }} }}"#)
    }

    fn effect(&mut self, site: &Site) -> String {
        let retry = "retry: { max_attempts: 2, backoff_ms: 1 }";
        let (temper, policy) = match self.chance.usize(..20) {
            0..=2 => (Temper::Flaky, retry.to_owned()),
            3 => (
                Temper::Broken,
                format!("{retry}\n    on_error: {{ recover: fallback }}"),
            ),
            4 => (Temper::Broken, String::new()),
            5 => (Temper::Unheard, format!("on_error: {{ recover: {LOST} }}")),
            6 => (Temper::Hanging, timing_out(LOST)),
            7 => (Temper::Flaky, format!("{retry}\n    {TIMEOUT}")),
            _ => (Temper::Sound, String::new()),
        };
        format!("{}\n    {policy}", act(site, temper))
    }

    /// The script has a letter for each turn: `w` writes a file, `h` does so and hangs, and `p`
    /// prompts.
    fn agent(&mut self, Site { label, guards, .. }: &Site) -> String {
        let prompts = self.gates < MAX_GATES && self.chance.bool();
        self.gates += usize::from(prompts);
        let middle = if prompts { "p" } else { "" };
        let (last, policy) = match self.chance.usize(..5) {
            0 => ('h', timing_out(LOST)),
            _ => ('w', String::new()),
        };
        let prompt = format!("{label} {guards} w{middle}{last}");
        let tools = r#"["nika:write", "nika:prompt"]"#;
        format!("agent: {{ prompt: \"{prompt}\", tools: {tools}, max_turns: 5 }}\n    {policy}")
    }

    /// A child that its caller's timeout ends.
    fn slow_child(&mut self, site: &Site) -> String {
        let mut tasks = only_effect(Temper::Hanging);
        if self.chance.bool() {
            self.cleanups(&mut tasks, 0, CALLERS);
        }
        let policy = timing_out(&format!("{{ o0: {LOST} }}"));
        format!("{}\n    {policy}", call(&self.file(&tasks, 1), site))
    }
}

impl Site {
    /// The site of a task that neither fans out nor reads.
    fn plain(task: &str, guards: &str) -> Self {
        Self {
            label: format!("${{{{ inputs.tag }}}}{task}"),
            guards: guards.to_owned(),
            data: "from".to_owned(),
        }
    }
}

fn act(site: &Site, temper: Temper) -> String {
    let (label, guards, data) = (&site.label, &site.guards, &site.data);
    format!(r#"exec: {{ command: [act, "{label}", "{guards}", {temper:?}, "{data}"] }}"#)
}

fn call(file: &str, Site { label, guards, .. }: &Site) -> String {
    let args = format!(r#"{{ tag: "{label}/", guards: "{guards}" }}"#);
    format!(r#"invoke: {{ workflow: "./{file}", args: {args} }}"#)
}

/// The tasks of a workflow that has one side effect.
fn only_effect(temper: Temper) -> String {
    format!("  t0:\n    {}\n", act(&Site::plain("t0", CALLERS), temper))
}

fn timing_out(fallback: &str) -> String {
    format!("{TIMEOUT}\n    on_error: {{ recover: {fallback} }}")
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
