//! Takes a job from its result to its settlement, and hands that to the job's owner.

use std::sync::Arc;

use holdpoint_protocol::call::Impact;
use holdpoint_protocol::journal::{CallReturned, Event, Settlement};
use holdpoint_protocol::{Failure, Outcome, Timestamp};
use serde_json::{Map, Value};

use super::job::{Role, State};
use super::{Command, JobId, Run};
use crate::{AfterFailure, check_storable};

impl Run {
    /// The programs of a [`Command::Extract`] have given these bindings.
    pub fn extracted(
        &mut self,
        id: JobId,
        bindings: Result<Map<String, Value>, Failure>,
        now: Timestamp,
    ) {
        let bindings = bindings.and_then(|bindings| {
            bindings.values().try_for_each(check_storable)?;
            Ok(bindings)
        });
        self.at(now, |run| {
            let Some(State::Extracting(outcome)) = run.jobs.state(id) else {
                return;
            };
            match bindings {
                Ok(bindings) => run.settle(id, Outcome::clone(outcome), Some(bindings)),
                // `on_error` has had its turn.
                Err(error) if outcome.payload.recovered_from.is_some() => {
                    run.hold_failure(id, error, AfterFailure::Fail, false);
                }
                Err(error) => run.fail_for_good(id, error),
            }
        });
    }

    /// Takes `value` as the job's raw output, holds it to `returns`, and extracts its bindings.
    pub(super) fn accept(&mut self, id: JobId, value: Arc<Value>, recovered_from: Option<Failure>) {
        let is_fallback = recovered_from.is_some();
        let outcome = Outcome::success(Arc::clone(&value), self.jobs[id].attempt, recovered_from);
        if self.jobs[id].is_inside_agent() {
            return self.settle(id, outcome, None);
        }
        if let Some(past) = self.unchanged_past(id, &outcome) {
            return self.reuse(id, past);
        }
        let task = self.task_of(id);
        // A model's reply was held to its schema when it came, and a fallback is the author's own.
        let fit = if task.verb.prompting().is_some() || is_fallback {
            Ok(())
        } else {
            task.check_returns(&value)
        };
        let extract = task.extract.iter();
        let programs: Vec<_> = extract
            .map(|binding| (binding.name.value.clone(), binding.program.value.clone()))
            .collect();
        if fit.is_ok() && programs.is_empty() {
            return self.settle(id, outcome, None);
        }
        if !is_fallback {
            self.keep_result(id, &value);
        }
        if let Err(error) = fit {
            return self.fail_for_good(id, error);
        }
        self.jobs[id].state = State::Extracting(Box::new(outcome));
        self.command(Command::Extract {
            job: id,
            programs,
            input: value,
        });
    }

    /// Journals a result that was paid for, since its step may yet fail or be interrupted.
    fn keep_result(&mut self, id: JobId, value: &Arc<Value>) {
        let job = &self.jobs[id];
        let was_paid_for = matches!(job.facts.impact, Some(Impact::Model | Impact::SideEffect));
        if was_paid_for
            && !job.facts.overridden
            && let Some(input_hash) = job.facts.input_hash
        {
            let (task, value) = (job.step.clone(), Arc::clone(value));
            self.emit(Event::CallReturned(CallReturned {
                task,
                input_hash,
                value,
            }));
        }
    }

    pub(super) fn settle(
        &mut self,
        id: JobId,
        outcome: Outcome,
        bindings: Option<Map<String, Value>>,
    ) {
        if let Some(past) = self.unchanged_past(id, &outcome) {
            return self.reuse(id, past);
        }
        if self.jobs[id].unannounced.is_some() {
            self.announce(id);
        }
        let def_hash = self.grounds_of(id, &outcome);
        let job = &mut self.jobs[id];
        let facts = std::mem::take(&mut job.facts);
        let duration = self.now.since(facts.started_at.unwrap_or(self.now));
        let settled = Settlement {
            bindings: bindings.map(Arc::new),
            note: facts.note,
            duration_ms: u64::try_from(duration.as_millis()).unwrap_or(u64::MAX),
            def_hash,
            input_hash: facts.input_hash,
            impact: facts.impact,
            usage: facts.usage,
            why: facts.why,
            reused: facts.reused,
            overridden: facts.overridden,
            ..Settlement::new(job.step.clone(), outcome, self.now)
        };
        self.deliver(id, settled);
    }

    pub(super) fn reuse(&mut self, id: JobId, mut past: Settlement) {
        if !self.jobs[id].is_inside_agent() {
            self.memory.pass_over(&past.task);
        }
        past.reused = true;
        self.deliver(id, past);
    }

    /// Journals a job's end, and hands it to whatever the job is a part of.
    fn deliver(&mut self, id: JobId, settled: Settlement) {
        self.unhold_job(id);
        let Some(mut job) = self.jobs.remove(id) else {
            return;
        };
        self.emit(Event::Settled(Box::new(settled.clone())));
        self.ledger.record(&settled);
        let mut lineage = job.passes_on.take().unwrap_or(job.lineage);
        if settled.overridden {
            lineage.add_override(job.step.clone());
        }
        match (job.role, job.parent) {
            (Role::Iteration { index, .. }, Some(parent)) => {
                self.iteration_settled(parent, index, settled, &lineage);
            }
            (Role::Turn | Role::ToolCall(_), Some(parent)) => {
                self.agent_step_settled(parent, &settled, &lineage);
            }
            _ => self.task_settled(job.instance, job.task, settled, lineage),
        }
    }
}
