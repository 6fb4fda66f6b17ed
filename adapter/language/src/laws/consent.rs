//! A "no" at a confirmation triggers no effect.
//!
//! A refused prompt succeeds with the value `false`, so merely waiting for it stops nothing.

use std::cell::OnceCell;

use serde_json::Value;

use super::origin::Origins;
use super::survey::{Effects, Survey};
use super::sweep::{self, BATCH, Marks};
use super::{graph, kleene};
use crate::expr::{Reference, Root};
use crate::model::Status;
use crate::{Diagnostic, Edit, Fix, Task, TaskId, Workflow, edit};

pub(super) fn check(survey: &Survey, errors: &mut Vec<Diagnostic>) {
    let workflow = survey.workflow;
    let tasks = workflow.tasks.iter();
    let gates: Vec<_> = tasks.filter(|task| graph::is_confirmation(task)).collect();
    if gates.is_empty() {
        return;
    }
    let has_effect = |id: TaskId| survey.effects(id).any(Effects::EGRESS);
    let mut effects: Vec<_> = workflow
        .tasks
        .iter()
        .filter(|it| has_effect(it.id))
        .collect();
    let passages = vec![OnceCell::new(); workflow.tasks.len()];
    for gates in gates.chunks(BATCH) {
        let batch = Batch::of(gates);
        let next = |id: TaskId| {
            let task = &workflow[id];
            let next = task.dependants.iter().chain(&task.cleanups).copied();
            next.take(if has_effect(id) { 0 } else { usize::MAX })
        };
        let admits = |id: TaskId| {
            let passage = || Passage::of(workflow, &workflow[id]);
            batch.through(passages[id.index()].get_or_init(passage))
        };
        let seeds = (0..).zip(gates).map(|(bit, gate)| (gate.id, 1 << bit));
        let refused = sweep::carry(workflow, seeds, next, admits);
        effects.retain(|task| {
            let gate = sweep::first(refused[task.id.index()]);
            errors.extend(gate.map(|bit| unguarded(workflow, gates[bit], task)));
            gate.is_none()
        });
    }
}

/// The gates after whose refusal a task would run, since nothing in it closes the route.
#[derive(Clone, Default)]
struct Passage {
    /// Those of this wave and later ones.
    from_wave: Option<usize>,
    /// Those that the task names, in source order, each with a verdict of its own. A later one wins.
    named: Vec<(TaskId, bool)>,
}

impl Passage {
    fn of(workflow: &Workflow, task: &Task) -> Self {
        let child = task.verb.child().and_then(|child| child.workflow.as_ref());
        let asks_again = graph::is_confirmation(task)
            || child.is_some_and(|child| child.tasks.iter().any(graph::is_confirmation));
        if asks_again || graph::switch(task) == Some(false) {
            return Self::default();
        }
        let mut passage = Self::of_condition(workflow, task);
        let edges = task.edges.iter();
        let other_outcomes = edges.filter(|edge| !edge.pass_set().contains(Status::Success));
        passage
            .named
            .extend(other_outcomes.map(|edge| (edge.from, false)));
        passage.named.sort_by_key(|&(gate, _)| gate);
        passage
    }

    fn of_condition(workflow: &Workflow, task: &Task) -> Self {
        let origins = Origins::of(task);
        // An undecided condition gets the benefit of the doubt only if the answer could reach it.
        let mut out_of_reach = Some(0);
        let mut gates = Vec::new();
        for reference in task.when.iter().flat_map(|when| origins.of_data(when)) {
            match reference
                .name_under(&Root::Tasks)
                .map(|name| workflow.task(name))
            {
                Some(Some(read)) => {
                    out_of_reach = out_of_reach.map(|wave: usize| wave.max(read.wave));
                    gates.extend(graph::is_confirmation(read).then_some(read.id));
                }
                None if reference.root != Root::Group => {}
                _ => out_of_reach = None,
            }
        }
        gates.sort_unstable();
        gates.dedup();
        let runs_if_refused = |gate: TaskId| {
            let known = |reference: &Reference| refusal(&workflow[gate], reference);
            (gate, kleene::condition(&origins, &known) == Some(true))
        };
        let verdict = kleene::condition(&origins, &|_| None);
        Self {
            from_wave: verdict.map_or(out_of_reach, |runs| runs.then_some(0)),
            named: gates.into_iter().map(runs_if_refused).collect(),
        }
    }
}

/// What `reference` reads once `gate` has been refused, if that tells.
fn refusal(gate: &Task, reference: &Reference) -> Option<Value> {
    reference
        .name_under(&Root::Tasks)
        .filter(|name| name.value == gate.name.value && reference.steps.len() == 2)?;
    match reference.field()?.as_str() {
        "output" if gate.for_each.is_none() => Some(Value::Bool(false)),
        "status" => Some(Status::Success.as_str().into()),
        _ => None,
    }
}

/// The gates of one sweep, in source order.
struct Batch<'a> {
    gates: &'a [&'a Task],
    /// Their waves, latest first, each with the gates so far.
    by_wave: Vec<(usize, Marks)>,
}

impl<'a> Batch<'a> {
    fn of(gates: &'a [&'a Task]) -> Self {
        let marked = (0..).zip(gates).map(|(bit, gate)| (gate.wave, 1 << bit));
        let mut by_wave: Vec<(usize, Marks)> = marked.collect();
        by_wave.sort_unstable_by(|one, other| other.cmp(one));
        for index in 1..by_wave.len() {
            by_wave[index].1 |= by_wave[index - 1].1;
        }
        Self { gates, by_wave }
    }

    /// Those whose refusal does not stop a task.
    fn through(&self, Passage { from_wave, named }: &Passage) -> Marks {
        let late = from_wave.map_or(0, |from| self.by_wave.partition_point(|it| it.0 >= from));
        let mut marks = self.by_wave[..late].last().map_or(0, |it| it.1);
        let (first, last) = (self.gates[0].id, self.gates[self.gates.len() - 1].id);
        let named = &named[named.partition_point(|it| it.0 < first)..];
        for &(id, runs) in named.iter().take_while(|it| it.0 <= last) {
            if let Ok(bit) = self.gates.binary_search_by_key(&id, |gate| gate.id) {
                marks = marks & !(1 << bit) | Marks::from(runs) << bit;
            }
        }
        marks
    }
}

fn unguarded(workflow: &Workflow, gate: &Task, task: &Task) -> Diagnostic {
    let (gate_name, name) = (&gate.name, &task.name);
    let message = format!("`{name}` would run even if `{gate_name}` were refused");
    let help = format!(
        "a refusal succeeds with the value `false`: bind `approved: ${{{{ tasks.{gate_name}.output }}}}` in `with:`, \
         and add `when: ${{{{ with.approved == true }}}}`"
    );
    let fix = guard(workflow, gate, task).map(|edits| {
        Fix::suggested(
            format!("Run `{name}` only if `{gate_name}` is approved"),
            edits,
        )
    });
    Diagnostic::new("NIKA-SEC-014", name.span, message)
        .with_related(gate_name.span, "the gate")
        .with_help(help)
        .with_fix(fix)
        .in_task(name)
}

/// Edits that bind the gate's answer in `task` and test it.
fn guard(workflow: &Workflow, gate: &Task, task: &Task) -> Option<Vec<Edit>> {
    if task.is_cleanup() || gate.for_each.is_some() {
        return None;
    }
    let body = workflow.document.node(task.node)?;
    let verb = body.entry(task.verb.as_str())?;
    let answer = format!("tasks.{}.output", gate.name);
    let bound = task.with.iter().find(|field| {
        let reference = field.value.as_expr().and_then(|expr| expr.as_reference());
        reference.is_some_and(|reference| super::origin::dotted(reference) == answer)
    });
    let mut edits = Vec::new();
    let name = if let Some(field) = bound {
        field.name.value.clone()
    } else {
        let name = ["approved".to_owned(), format!("{}_approved", gate.name)]
            .into_iter()
            .find(|name| task.binding(name).is_none())?;
        let value = edit::quote(&format!("${{{{ {answer} }}}}"));
        edits.push(match body.get("with") {
            Some(with) => edit::set(with, &name, &value),
            None => edit::insert_before(body, verb, "with", &format!("{{ {name}: {value} }}")),
        });
        name
    };
    let earlier = task.when.as_ref().and_then(|when| {
        when.as_template()?
            .text()
            .trim()
            .strip_prefix("${{")?
            .strip_suffix("}}")
    });
    let also = earlier
        .map(|earlier| format!(" && ({})", earlier.trim()))
        .unwrap_or_default();
    let when = edit::quote(&format!("${{{{ with.{name} == true{also} }}}}"));
    let test = if task.when.is_some() {
        edit::set(body, "when", &when)
    } else {
        edit::insert_before(body, verb, "when", &when)
    };
    // Editors do not agree on the order of two insertions at one place.
    match edits
        .first_mut()
        .filter(|binding| binding.span == test.span)
    {
        Some(binding) => binding.text.push_str(&test.text),
        None => edits.push(test),
    }
    Some(edits)
}
