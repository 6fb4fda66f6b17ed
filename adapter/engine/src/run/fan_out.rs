//! `for_each`: one iteration for each item, and their outputs in order.

use std::collections::BTreeMap;
use std::sync::Arc;

use holdpoint_language::expr::Size;
use holdpoint_protocol::journal::Settlement;
use holdpoint_protocol::{Cancellation, Cause, Class, Failure, Outcome};
use serde_json::{Map, Value, json};

use super::job::{Body, Role};
use super::{JobId, Run, Work};
use crate::AfterFailure;
use crate::limits::past_limit;
use crate::lineage::Lineage;
use crate::scope::is_per_item;

/// The most items that a fan-out takes. One journal has room for this many small calls.
const MAX_ITEMS: usize = 100_000;

/// The most iterations that are under way at once, whatever `max_parallel` allows.
const MAX_WIDTH: usize = 512;

/// With this many steps under way, a fan-out runs one iteration at a time. Widths multiply through
/// child workflows, and far fewer steps than this keep every call busy.
const CROWD: usize = 4096;

/// The most that the outputs of its iterations may come to, so that a journal can hold them as one.
const MAX_OUTPUTS: Size = Size {
    bytes: 256 << 20,
    values: 20_000_000,
};

/// The most errors of iterations that a fan-out's failure lists.
const MAX_LISTED_ERRORS: usize = 100;

pub(super) struct FanOut {
    items: Arc<[Value]>,
    width: usize,
    fail_fast: bool,
    /// The first item that has no iteration yet.
    next: usize,
    live: BTreeMap<usize, JobId>,
    outputs: Vec<Value>,
    output_size: Size,
    /// For each `extract` binding, its value in every iteration.
    bindings: Vec<(String, Vec<Value>)>,
    errors: Vec<(usize, Failure)>,
    over_budget: bool,
    /// What the iterations pass on. They do not pass it to each other.
    lineage: Lineage,
}

impl FanOut {
    pub(super) fn live(&self) -> impl Iterator<Item = JobId> {
        self.live.values().copied()
    }

    fn is_ending(&self) -> bool {
        self.over_budget
            || self.check_outputs().is_err()
            || self.fail_fast && !self.errors.is_empty()
    }

    fn check_outputs(&self) -> Result<(), Failure> {
        self.output_size.check("its outputs", MAX_OUTPUTS)
    }

    /// The first iteration's error, with the others in its details.
    fn failure(&mut self) -> Option<Failure> {
        self.errors.sort_by_key(|&(index, _)| index);
        let (index, first) = self.errors.first()?;
        let listed = self.errors.iter().take(MAX_LISTED_ERRORS);
        let listed = listed.map(
            |(index, error)| json!({"index": index, "code": error.code, "message": error.message}),
        );
        let message = format!("item {index}: {}", first.message);
        let failure = Failure {
            message,
            uncertain: false,
            ..first.clone()
        };
        Some(
            failure
                .with_detail("failed", self.errors.len())
                .with_detail("errors", listed.collect::<Value>()),
        )
    }
}

impl Run {
    pub(super) fn open_fan_out(&mut self, id: JobId, items: Vec<Value>) {
        let count = items.len();
        if let Err(error) = self.check_items(id, count) {
            return self.hold_failure(id, error, AfterFailure::Fail, false);
        }
        let task = self.task_of(id);
        let for_each = task.for_each.as_deref();
        let names = task
            .extract
            .iter()
            .map(|binding| binding.name.value.clone());
        let fan_out = FanOut {
            items: items.into(),
            width: for_each
                .and_then(|each| each.max_parallel)
                .unwrap_or(MAX_WIDTH)
                .min(MAX_WIDTH),
            fail_fast: for_each.is_some_and(|each| each.fail_fast),
            next: 0,
            live: BTreeMap::new(),
            outputs: vec![Value::Null; count],
            output_size: Size::default(),
            bindings: names.map(|name| (name, vec![Value::Null; count])).collect(),
            errors: Vec::new(),
            over_budget: false,
            lineage: Lineage::default(),
        };
        let mut started = self.opening(id, format!("for_each · {count} items"), None);
        started.items = Some(count);
        self.open_container(id, started, Body::FanOut(Box::new(fan_out)));
        self.advance_fan_out(id);
    }

    pub(super) fn iteration_settled(
        &mut self,
        id: JobId,
        index: usize,
        settled: Settlement,
        lineage: &Lineage,
    ) {
        let Body::FanOut(fan_out) = &mut self.jobs[id].body else {
            return;
        };
        fan_out.live.remove(&index);
        fan_out.lineage.merge(lineage);
        for (name, values) in &mut fan_out.bindings {
            let value = settled
                .bindings
                .as_ref()
                .and_then(|bindings| bindings.get(name));
            values[index] = value.cloned().unwrap_or_default();
        }
        let was_ending = fan_out.is_ending();
        fan_out.over_budget |= settled.outcome.cause == Cause::Budget;
        let payload = settled.outcome.payload;
        fan_out.outputs[index] = payload.value.map(Arc::unwrap_or_clone).unwrap_or_default();
        fan_out.output_size = fan_out.output_size + Size::of(&fan_out.outputs[index]);
        if let (Class::Failure, Some(error)) = (settled.outcome.class, payload.error) {
            fan_out.errors.push((index, *error));
            if fan_out.fail_fast && !was_ending && !fan_out.live.is_empty() {
                // The last of the others to settle comes back here, and concludes.
                return self.stop_parts(id, Cancellation::Upstream);
            }
        }
        self.advance_fan_out(id);
    }

    /// Refuses, before any of it has run, a fan-out that could not finish.
    fn check_items(&self, id: JobId, count: usize) -> Result<(), Failure> {
        if count > MAX_ITEMS {
            let message = format!("`for_each` has {count} items, and the limit is {MAX_ITEMS}");
            return Err(past_limit(message));
        }
        let task = self.task_of(id);
        let may_skip = task.when.as_ref().is_some_and(|it| is_per_item(task, it));
        match task.verb.child() {
            Some(_) if !may_skip => self.check_child_calls(count),
            _ => Ok(()),
        }
    }

    /// Starts as many iterations as there is room for, or concludes once none is left.
    fn advance_fan_out(&mut self, id: JobId) {
        loop {
            let job = &self.jobs[id];
            let Body::FanOut(fan_out) = &job.body else {
                return;
            };
            let index = fan_out.next;
            if index == fan_out.items.len() || fan_out.is_ending() || job.stopping.is_some() {
                if fan_out.live.is_empty() {
                    self.conclude_fan_out(id);
                }
                return;
            }
            let is_crowded = self.jobs.count() >= CROWD && !fan_out.live.is_empty();
            if fan_out.live.len() == fan_out.width || is_crowded {
                return;
            }
            let role = Role::Iteration {
                index,
                items: Arc::clone(&fan_out.items),
            };
            let iteration = job.part(id, job.step.iteration(index), role, index);
            let iteration = self.jobs.insert(iteration);
            self.agenda.push_back(Work::Arrive(iteration));
            if let Body::FanOut(fan_out) = &mut self.jobs[id].body {
                fan_out.next += 1;
                fan_out.live.insert(index, iteration);
            }
        }
    }

    fn conclude_fan_out(&mut self, id: JobId) {
        let job = &mut self.jobs[id];
        let Body::FanOut(mut fan_out) = std::mem::replace(&mut job.body, Body::Single) else {
            return;
        };
        job.passes_on = Some(std::mem::take(&mut fan_out.lineage));
        if self.conclude_if_stopping(id) {
            return;
        }
        if let Some(error) = fan_out.failure() {
            return self.hold_failure(id, error, AfterFailure::Fail, true);
        }
        if let Err(error) = fan_out.check_outputs() {
            return self.hold_failure(id, error, AfterFailure::Fail, false);
        }
        if fan_out.over_budget {
            return self.cancel_for_budget(id);
        }
        let bindings: Map<_, _> = fan_out
            .bindings
            .into_iter()
            .map(|(name, values)| (name, values.into()))
            .collect();
        let outcome = Outcome::success(Arc::new(fan_out.outputs.into()), 1, None);
        self.settle(id, outcome, (!bindings.is_empty()).then_some(bindings));
    }
}
