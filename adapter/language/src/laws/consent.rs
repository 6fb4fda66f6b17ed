//! A "no" at a confirmation triggers no effect.
//!
//! A refused prompt succeeds with the value `false`, so merely waiting for it stops nothing.

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::origin::Origins;
use super::survey::{Effects, Survey};
use super::sweep::{self, BATCH, Marks};
use super::{graph, kleene};
use crate::expr::{Reference, Root};
use crate::model::Status;
use crate::{Diagnostic, Edit, Fix, Task, TaskId, Workflow, edit};

pub(super) fn check(survey: &Survey, errors: &mut Vec<Diagnostic>) {
    let open = unlawful(survey).into_iter();
    errors.extend(open.map(|(gate, task)| unguarded(survey.workflow, gate, task)));
}

/// Gates, each with an effect that would follow its refusal, which the law lets pass because a
/// workflow that is called on the way has a confirmation somewhere.
pub(crate) fn past_a_childs_gate<'a>(survey: &Survey<'a>) -> Vec<(&'a Task, &'a Task)> {
    let tasks = &survey.workflow.tasks;
    if !(tasks.iter().any(graph::is_confirmation) && tasks.iter().any(calls_a_confirmation)) {
        return Vec::new();
    }
    let mut children = FxHashMap::default();
    let acts = |task| acts_unasked(survey, task, &mut children);
    let acts: Vec<_> = tasks.iter().map(acts).collect();
    let mut open = open_routes(
        survey.workflow,
        |id| acts[id.index()],
        graph::is_confirmation,
    );
    let refused: FxHashSet<_> = unlawful(survey).iter().map(|(_, task)| task.id).collect();
    open.retain(|(_, task)| !refused.contains(&task.id));
    open
}

fn unlawful<'a>(survey: &Survey<'a>) -> Vec<(&'a Task, &'a Task)> {
    let has_effect = |id: TaskId| survey.effects(id).any(Effects::EGRESS);
    let asks_again = |task: &Task| graph::is_confirmation(task) || calls_a_confirmation(task);
    open_routes(survey.workflow, has_effect, asks_again)
}

fn calls_a_confirmation(task: &Task) -> bool {
    task.callee()
        .is_some_and(|child| child.tasks.iter().any(graph::is_confirmation))
}

/// Whether `task`, once it starts, can have an effect that no confirmation comes before.
fn acts_unasked(
    survey: &Survey,
    task: &Task,
    children: &mut FxHashMap<*const Workflow, bool>,
) -> bool {
    let has_effect = survey.effects(task.id).any(Effects::EGRESS);
    let Some(child) = task.callee().filter(|_| has_effect) else {
        return has_effect;
    };
    if let Some(&known) = children.get(&std::ptr::from_ref(child)) {
        return known;
    }
    let may_run = |task: &Task| graph::switch(task) != Some(false);
    let follows = |asked: &[bool], task| graph::predecessors(task).any(|from| asked[from.index()]);
    let mut asked = vec![false; child.tasks.len()];
    for task in child.order.iter().map(|&id| &child[id]) {
        asked[task.id.index()] =
            graph::is_confirmation(task) && may_run(task) || follows(&asked, task);
    }
    let survey = Survey::of(child);
    let mut unasked = child
        .tasks
        .iter()
        .filter(|task| may_run(task) && !follows(&asked, task));
    let acts = unasked.any(|task| acts_unasked(&survey, task, children));
    children.insert(child, acts);
    acts
}

/// Gates, each with the first effect on a route from it that its refusal leaves open.
fn open_routes(
    workflow: &Workflow,
    has_effect: impl Fn(TaskId) -> bool,
    asks_again: impl Fn(&Task) -> bool,
) -> Vec<(&Task, &Task)> {
    let tasks = workflow.tasks.iter();
    let gates: Vec<_> = tasks.filter(|task| graph::is_confirmation(task)).collect();
    let mut open = Vec::new();
    if gates.is_empty() {
        return open;
    }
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
            let passage = || Passage::of(workflow, &workflow[id], &asks_again);
            batch.through(passages[id.index()].get_or_init(passage))
        };
        let seeds = (0..).zip(gates).map(|(bit, gate)| (gate.id, 1 << bit));
        let refused = sweep::carry(workflow, seeds, next, admits);
        effects.retain(|task| {
            let gate = sweep::first(refused[task.id.index()]);
            open.extend(gate.map(|bit| (gates[bit], *task)));
            gate.is_none()
        });
    }
    open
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
    fn of(workflow: &Workflow, task: &Task, asks_again: impl Fn(&Task) -> bool) -> Self {
        if asks_again(task) || graph::switch(task) == Some(false) {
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
            let known =
                |reference: &Reference| reading(&workflow[gate], Status::Success, reference);
            (gate, kleene::condition(&origins, &known) == Some(true))
        };
        let verdict = kleene::condition(&origins, &|_| None);
        Self {
            from_wave: verdict.map_or(out_of_reach, |runs| runs.then_some(0)),
            named: gates.into_iter().map(runs_if_refused).collect(),
        }
    }
}

/// What `reference` reads, if that tells, once `gate` is skipped or has succeeded with a refusal.
pub(super) fn reading(gate: &Task, status: Status, reference: &Reference) -> Option<Value> {
    reference
        .name_under(&Root::Tasks)
        .filter(|name| name.value == gate.name.value && reference.steps.len() == 2)?;
    match reference.field()?.as_str() {
        "output" if status == Status::Skipped => Some(Value::Null),
        "output" if gate.for_each.is_none() => Some(Value::Bool(false)),
        "status" => Some(status.as_str().into()),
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
