//! Starts a job's attempts, and journals that they have started.

use holdpoint_protocol::call::{Call, Impact};
use holdpoint_protocol::journal::{Event, OverrideKind, TaskStarted};
use holdpoint_protocol::{Cancellation, Outcome};

use super::job::{Body, State};
use super::prepare::Prepared;
use super::{JobId, Run};
use crate::AfterFailure;

impl Run {
    /// Reuses a ready job, holds it for a debugger, or starts it.
    pub(super) fn arrive(&mut self, id: JobId) {
        if !matches!(self.jobs.state(id), Some(State::Ready)) {
            return;
        }
        let mut prepared = None;
        if self.may_recall(id) {
            let plan = self.prepare(id);
            match self.recall(id, &plan) {
                Some(recalled) => return self.go_on_from(id, recalled, plan),
                None => prepared = Some(plan),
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
        if matches!(prepared, Prepared::Call { .. } | Prepared::FanOut(_))
            && let Some(pinned) = self.settings.pins.get(&self.jobs[id].step)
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
        let reason = if self.task_of(id).is_cleanup() {
            "the task that it cleans up after ran again, or it was asked to"
        } else {
            "it was asked to run again, or follows a step that was"
        };
        let job = &mut self.jobs[id];
        job.facts.note.clone_from(&note);
        let asked = self.memory.is_again(&job.step).then(|| reason.to_owned());
        // Its settlement has the hash too, and an attempt that never settles is simply made again.
        let is_repeatable = job.facts.impact.is_some_and(|it| it != Impact::SideEffect);
        Box::new(TaskStarted {
            task: job.step.clone(),
            note,
            attempt: job.attempt,
            call,
            impact: job.facts.impact,
            input_hash: job.facts.input_hash.filter(|_| !is_repeatable),
            items: None,
            releases: Vec::new(),
            cleanups_due: Vec::new(),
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
}
