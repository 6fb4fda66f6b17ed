//! Takes a job from ready to settled.

use std::sync::Arc;

use holdpoint_protocol::call::{Call, Impact};
use holdpoint_protocol::journal::{CallReturned, Event, OverrideKind, Settlement, TaskStarted};
use holdpoint_protocol::{Cancellation, Failure, Outcome};
use serde_json::{Map, Value};

use super::dispatch::impact_of;
use super::job::{Body, Facts, Role, State};
use super::prepare::Prepared;
use super::recall::Recalled;
use super::{Command, JobId, Run};
use crate::AfterFailure;

impl Run {
    /// Reuses a ready job, holds it for a debugger, or starts it.
    pub(super) fn arrive(&mut self, id: JobId) {
        if !self
            .jobs
            .get(id)
            .is_some_and(|job| matches!(job.state, State::Ready))
        {
            return;
        }
        let mut prepared = None;
        if self.may_recall(id) {
            let plan = self.prepare(id);
            match self.recall(id, &plan) {
                Recalled::Nothing => prepared = Some(plan),
                Recalled::Parts => return self.start(id, plan),
                Recalled::Settlement(past) => {
                    self.restore_gates(id, plan);
                    return self.reuse(id, *past);
                }
                Recalled::Result(value) => {
                    let facts = &mut self.jobs[id].facts;
                    facts.reused = true;
                    if let Prepared::Call { call, .. } = &plan {
                        (facts.note, facts.impact) = (call.note(), impact_of(call));
                    }
                    self.restore_gates(id, plan);
                    return self.accept(id, value, None);
                }
            }
        }
        if self.settings.stepping {
            return self.hold_job(id);
        }
        let prepared = prepared.unwrap_or_else(|| self.prepare(id));
        self.start(id, prepared);
    }

    /// Begins one attempt.
    pub(super) fn start(&mut self, id: JobId, prepared: Prepared) {
        self.jobs[id].facts.started_at.get_or_insert(self.now);
        match &prepared {
            Prepared::Call { input_hash, .. } => self.jobs[id].facts.input_hash = Some(*input_hash),
            Prepared::FanOut(_) => self.jobs[id].facts.input_hash = self.definition_of(id),
            _ => {}
        }
        if let (Prepared::Call { .. } | Prepared::FanOut(_), Some(pinned)) =
            (&prepared, self.settings.pins.get(&self.jobs[id].step))
        {
            return self.replace(id, OverrideKind::Pin, pinned.clone());
        }
        match prepared {
            Prepared::Skip(why) => {
                self.jobs[id].facts.why = Some(why);
                self.settle(id, Outcome::skipped(None), None);
            }
            Prepared::Refuse(error) => self.hold_failure(id, error, AfterFailure::Fail, false),
            Prepared::Fail(error) => self.fail_attempt(id, error, false),
            _ if self.is_over_budget(id) => self.cancel_for_budget(id),
            Prepared::FanOut(items) => self.open_fan_out(id, items),
            Prepared::Gate { question, default } => self.open_gate(id, question, default),
            Prepared::Call { call, .. } => {
                self.set_budget(id);
                match call {
                    Call::Agent(opening) => self.open_agent(id, opening),
                    Call::Workflow { path, args } => self.open_child(id, path, args),
                    call => self.dispatch(id, call),
                }
            }
        }
    }

    pub(super) fn cancel_for_budget(&mut self, id: JobId) {
        self.ledger.cap_reached = true;
        self.jobs[id].facts.why = Some("the run had reached its cost cap".to_owned());
        self.settle(id, Outcome::cancelled(Cancellation::Budget), None);
    }

    /// The frame that opens the job's present attempt.
    pub(super) fn opening(
        &mut self,
        id: JobId,
        note: String,
        call: Option<Call>,
    ) -> Box<TaskStarted> {
        let is_again = self.memory.is_again(&self.jobs[id].step);
        let job = &mut self.jobs[id];
        job.facts.note.clone_from(&note);
        let asked =
            is_again.then(|| "it was asked to run again, or follows a step that was".to_owned());
        Box::new(TaskStarted {
            task: job.step.clone(),
            note,
            attempt: job.attempt,
            call,
            impact: job.facts.impact,
            input_hash: job.facts.input_hash,
            items: None,
            releases: Vec::new(),
            why: job.facts.why.take().or(asked),
        })
    }

    /// Opens a job that holds others. One that was settled before says nothing yet.
    pub(super) fn open_container(&mut self, id: JobId, started: Box<TaskStarted>, body: Body) {
        let job = &mut self.jobs[id];
        (job.state, job.body, job.unannounced) = (State::Open, body, Some(started));
        if job.past.is_none() {
            self.announce(id);
        }
    }

    /// Journals the start of each container around `id` that has kept quiet so far.
    pub(super) fn announce(&mut self, id: JobId) {
        let is_quiet = |&id: &JobId| self.jobs[id].unannounced.is_some();
        let quiet: Vec<_> = self.jobs.ancestry(id).filter(is_quiet).collect();
        for id in quiet.into_iter().rev() {
            if let Some(started) = self.jobs[id].unannounced.take() {
                self.emit(Event::TaskStarted(started));
            }
        }
    }

    /// Takes `value` as the job's raw output, holds it to `returns`, and extracts its bindings.
    pub(super) fn accept(&mut self, id: JobId, value: Arc<Value>, recovered_from: Option<Failure>) {
        let job = &self.jobs[id];
        let outcome = Outcome::success(Arc::clone(&value), job.attempt, recovered_from.clone());
        if job.is_inside_agent() {
            return self.settle(id, outcome, None);
        }
        if let Some(past) = self.unchanged_past(id, &outcome) {
            return self.reuse(id, past);
        }
        let job = &self.jobs[id];
        let task = &self.instances[job.instance].workflow[job.task];
        // A model's reply was held to its schema when it came, and a fallback is the author's own.
        let is_checked = task.verb.prompting().is_some() || recovered_from.is_some();
        let fit = if is_checked {
            Ok(())
        } else {
            task.check_returns(&value)
        };
        let programs: Vec<_> = (task.extract.iter())
            .map(|binding| (binding.name.value.clone(), binding.program.value.clone()))
            .collect();
        if fit.is_ok() && programs.is_empty() {
            return self.settle(id, outcome, None);
        }
        if recovered_from.is_none() {
            self.keep_result(id, &value);
        }
        if let Err(error) = fit {
            return self.fail_for_good(id, error);
        }
        self.command(Command::Extract {
            job: id,
            programs,
            input: Arc::clone(&value),
        });
        let recovered_from = recovered_from.map(Box::new);
        self.jobs[id].state = State::Extracting {
            value,
            recovered_from,
        };
    }

    /// Journals a result that was paid for, since its step may yet fail or be interrupted.
    fn keep_result(&mut self, id: JobId, value: &Arc<Value>) {
        let job = &self.jobs[id];
        if let (Some(Impact::Model | Impact::SideEffect), Some(input_hash), false) =
            (job.facts.impact, job.facts.input_hash, job.facts.overridden)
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
        let def_hash = self.definition_of(id);
        let job = &mut self.jobs[id];
        let Facts {
            started_at,
            note,
            input_hash,
            impact,
            usage,
            why,
            reused,
            overridden,
        } = std::mem::take(&mut job.facts);
        let duration = started_at
            .map(|started_at| self.now.since(started_at))
            .unwrap_or_default();
        let settled = Settlement {
            bindings: bindings.map(Arc::new),
            note,
            duration_ms: u64::try_from(duration.as_millis()).unwrap_or(u64::MAX),
            def_hash,
            input_hash,
            impact,
            usage,
            why,
            reused,
            overridden,
            ..Settlement::new(job.step.clone(), outcome, self.now)
        };
        self.deliver(id, settled);
    }

    fn reuse(&mut self, id: JobId, past: Settlement) {
        self.deliver(
            id,
            Settlement {
                reused: true,
                ..past
            },
        );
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
