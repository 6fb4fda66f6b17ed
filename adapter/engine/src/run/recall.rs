//! Reuses what an earlier journal settled.
//!
//! A step is the same if it makes the same call, so an edit repeats only the calls that it changes.
//! A fan-out, an agent and a child are entered again and their parts reused one by one, which also
//! restores the gates inside them.

use std::sync::Arc;

use holdpoint_protocol::call::Call;
use holdpoint_protocol::journal::{Event, Settlement};
use holdpoint_protocol::{Category, Cause, Digest, Outcome, Step};
use serde_json::{Value, json};

use super::dispatch::impact_of;
use super::prepare::Prepared;
use super::{JobId, Output, Run};

/// What memory has for a step.
pub(super) enum Recalled {
    /// How the same call ended under the same definition.
    Settlement(Box<Settlement>),
    /// The call's result, to which the task's present `returns` and `extract` apply.
    Result(Arc<Value>),
    /// A container that was settled, whose parts may all be too.
    Parts,
}

impl Run {
    /// Whether the run, by reusing all that it could, has shown that it has no such iteration, turn
    /// or tool call as `step`. Ask before taking any output.
    pub fn lacks(&self, step: &Step) -> bool {
        let around: Vec<_> = std::iter::successors(Some(step.clone()), Step::parent).collect();
        let mut has_gone_past = false;
        for output in &self.outputs {
            match output {
                Output::Event(Event::TaskStarted(started)) => {
                    let iteration = around.windows(2).find(|pair| pair[1] == started.task);
                    let index = iteration.and_then(|pair| pair[0].index());
                    if index.zip(started.items).is_some_and(|(at, n)| at >= n) {
                        return true;
                    }
                }
                Output::Event(Event::Settled(settled)) if settled.task == *step => return false,
                Output::Event(Event::Settled(settled)) if !settled.task.is_inside_agent() => {
                    has_gone_past |= settled.has_started() && around.contains(&settled.task);
                }
                _ => {}
            }
        }
        has_gone_past && !step.is_task()
    }

    pub(super) fn may_recall(&self, id: JobId) -> bool {
        let step = &self.jobs[id].step;
        self.memory.settled.contains_key(step) || self.memory.returned.contains_key(step)
    }

    /// Takes the job's entries out of memory, so that a later attempt really runs.
    pub(super) fn recall(&mut self, id: JobId, prepared: &Prepared) -> Option<Recalled> {
        let step = self.jobs[id].step.clone();
        let input_hash = match prepared {
            Prepared::FanOut(_) => None,
            Prepared::Call { input_hash, .. } => Some(*input_hash),
            Prepared::Gate { question, .. } if self.memory.is_decided(&step) => {
                Some(self.hash_question(question))
            }
            Prepared::Gate { .. } | Prepared::Skip(_) | Prepared::Refuse(_) | Prepared::Fail(_) => {
                return None;
            }
        };
        let past = self.memory.settled.remove(&step);
        let returned = self.memory.returned.remove(&step);
        self.jobs[id].facts.input_hash = input_hash;
        if let Some(past) = past {
            let recalled = self.recall_settlement(id, self.secrets.unmask(past), prepared);
            if recalled.is_some() {
                return recalled;
            }
        }
        let returned = returned.filter(|returned| Some(returned.input_hash) == input_hash)?;
        Some(Recalled::Result(self.secrets.unmask(returned.value)))
    }

    /// Takes up what was recalled, in place of making the job's call.
    pub(super) fn go_on_from(&mut self, id: JobId, recalled: Recalled, prepared: Prepared) {
        match recalled {
            Recalled::Parts => self.start(id, prepared),
            Recalled::Settlement(past) => {
                self.restore_gates(id, prepared);
                self.settle_as_before(id, past);
            }
            Recalled::Result(value) => {
                let facts = &mut self.jobs[id].facts;
                facts.reused = true;
                if let Prepared::Call { call, .. } = &prepared {
                    facts.note = call.note();
                    facts.impact = impact_of(call);
                }
                self.restore_gates(id, prepared);
                self.accept(id, value, None);
            }
        }
    }

    /// The earlier settlement of a job that has come to the same end with nothing run.
    pub(super) fn unchanged_past(&mut self, id: JobId, outcome: &Outcome) -> Option<Settlement> {
        let job = &self.jobs[id];
        let past = job.past.as_ref()?;
        let nothing_ran = job.unannounced.is_some() || job.facts.reused;
        let is_unchanged = nothing_ran
            && past.outcome.class == outcome.class
            && past.outcome.value() == outcome.value()
            && past.def_hash == self.grounds_of(id, &past.outcome);
        let past = self.jobs[id].past.take_if(|_| is_unchanged)?;
        Some(*past)
    }

    /// What `outcome` depends on beside the job's call: its definition, and the permits too if it
    /// is a refusal.
    pub(super) fn grounds_of(&self, id: JobId, outcome: &Outcome) -> Option<Digest> {
        let definition = self.definition_of(id);
        let error = outcome
            .error()
            .or(outcome.payload.recovered_from.as_deref());
        if error.is_none_or(|error| error.category != Category::SecurityError) {
            return definition;
        }
        let permits = self.instances[self.jobs[id].instance].permits.to_json();
        let grounds = json!([definition, permits]);
        Some(Digest::of_json("holdpoint/refusal/1", &grounds))
    }

    /// An agent's turns and tool calls have no definition of their own.
    pub(super) fn definition_of(&self, id: JobId) -> Option<Digest> {
        let job = &self.jobs[id];
        (!job.is_inside_agent())
            .then(|| self.instances[job.instance].workflow.task_digest(job.task))
    }

    /// What is still true of `past`. If nothing is, the job is left the reason.
    fn recall_settlement(
        &mut self,
        id: JobId,
        past: Settlement,
        prepared: &Prepared,
    ) -> Option<Recalled> {
        let same_grounds = past.def_hash == self.grounds_of(id, &past.outcome);
        let job = &mut self.jobs[id];
        let same_call = past.input_hash.is_some() && past.input_hash == job.facts.input_hash;
        let succeeded = past.outcome.cause == Cause::Normal;
        let has_parts = match prepared {
            Prepared::FanOut(_) => true,
            // One that ended badly may have been cut short, and is not tried again unasked.
            Prepared::Call { call, .. } => {
                succeeded && matches!(call, Call::Agent(_) | Call::Workflow { .. })
            }
            _ => false,
        };
        if has_parts && !past.overridden {
            job.past = Some(Box::new(past));
            return Some(Recalled::Parts);
        }
        if same_call && same_grounds {
            return Some(Recalled::Settlement(Box::new(past)));
        }
        if same_call && succeeded {
            job.facts.overridden = past.overridden;
            job.facts.usage = past.usage;
            return past.outcome.payload.value.map(Recalled::Result);
        }
        let changed = if same_call { "definition" } else { "call" };
        job.facts.why = Some(format!("its {changed} has changed since it last ran"));
        None
    }

    /// A call that failed stays failed, but its fallback may read values that have changed.
    fn settle_as_before(&mut self, id: JobId, past: Box<Settlement>) {
        let Some(error) = past.outcome.payload.recovered_from.clone() else {
            return self.reuse(id, *past);
        };
        let job = &mut self.jobs[id];
        job.attempt = past.outcome.payload.attempts.unwrap_or(1);
        job.facts.note.clone_from(&past.note);
        job.facts.impact = past.impact;
        job.facts.usage = past.usage;
        job.facts.overridden = past.overridden;
        job.facts.reused = true;
        job.past = Some(past);
        self.recover(id, *error);
    }

    /// The cleanups that have run, and that a call of `id` makes due again. They are not reused.
    pub(super) fn renew_cleanups(&mut self, id: JobId) -> Vec<Step> {
        let mut due = Vec::new();
        for id in self.jobs.ancestry(id) {
            let instance = &self.instances[self.jobs[id].instance];
            for &cleanup in &instance.workflow[self.jobs[id].task].cleanups {
                let step = instance.step(cleanup);
                if self.cleaned.remove(&step) || self.memory.has_results_in(&step) {
                    self.memory.renew(&step);
                    due.push(step);
                }
            }
        }
        due
    }
}
