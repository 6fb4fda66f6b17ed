//! Reuses what an earlier journal settled.
//!
//! A step is the same if it makes the same call, so an edit repeats only the calls that it changes.
//! A fan-out, an agent and a child are entered again and their parts reused one by one, which also
//! restores the gates inside them.

use std::sync::Arc;

use holdpoint_protocol::call::Call;
use holdpoint_protocol::journal::Settlement;
use holdpoint_protocol::{Cause, Digest, Outcome};
use serde_json::Value;

use super::prepare::Prepared;
use super::{JobId, Run};

/// What memory has for a step.
pub(super) enum Recalled {
    Nothing,
    Settlement(Box<Settlement>),
    /// The call's result, to which the task's present `returns` and `extract` apply.
    Result(Arc<Value>),
    /// A container that was settled, whose parts may all be too.
    Parts,
}

impl Run {
    pub(super) fn may_recall(&self, id: JobId) -> bool {
        let step = &self.jobs[id].step;
        self.memory.settled.contains_key(step) || self.memory.returned.contains_key(step)
    }

    /// Takes the job's entries out of memory, so that a later attempt really runs.
    pub(super) fn recall(&mut self, id: JobId, prepared: &Prepared) -> Recalled {
        let step = self.jobs[id].step.clone();
        let (input_hash, is_container) = match prepared {
            Prepared::FanOut(_) => (None, true),
            Prepared::Gate { question, .. } if self.is_decided(&step) => {
                (Some(self.hash_question(question)), false)
            }
            Prepared::Gate { .. } | Prepared::Skip(_) | Prepared::Refuse(_) | Prepared::Fail(_) => {
                return Recalled::Nothing;
            }
            Prepared::Call { call, input_hash } => (
                Some(*input_hash),
                matches!(call, Call::Agent(_) | Call::Workflow { .. }),
            ),
        };
        let past = self
            .memory
            .settled
            .remove(&step)
            .map(|past| self.secrets.unmask(past));
        let returned = self.memory.returned.remove(&step);
        if past
            .as_ref()
            .is_some_and(|past| self.predates_its_producer(id, past))
        {
            self.jobs[id].facts.why = Some("the task that it cleans up after ran again".to_owned());
            return Recalled::Nothing;
        }
        let definition = self.definition_of(id);
        let job = &mut self.jobs[id];
        let returned = returned.filter(|returned| Some(returned.input_hash) == input_hash);
        job.facts.input_hash = input_hash;

        if let Some(past) = past {
            let same_call = input_hash.is_some() && past.input_hash == input_hash;
            let succeeded = past.outcome.cause == Cause::Normal;
            let has_parts = is_container && !past.overridden && (succeeded || input_hash.is_none());
            if has_parts {
                job.past = Some(Box::new(past));
                return Recalled::Parts;
            }
            if same_call && past.def_hash == definition {
                return Recalled::Settlement(Box::new(past));
            }
            if let (true, Some(value)) = (same_call && succeeded, past.outcome.payload.value) {
                job.facts.overridden = past.overridden;
                job.facts.usage = past.usage;
                return Recalled::Result(value);
            }
            let changed = if same_call {
                "its definition"
            } else {
                "its call"
            };
            job.facts.why = Some(format!("{changed} has changed since it last ran"));
        }
        match returned {
            Some(returned) => Recalled::Result(self.secrets.unmask(returned.value)),
            None => Recalled::Nothing,
        }
    }

    /// The earlier settlement of a container that has come to the same end with nothing run.
    pub(super) fn unchanged_past(&mut self, id: JobId, outcome: &Outcome) -> Option<Settlement> {
        let definition = self.definition_of(id);
        let job = &mut self.jobs[id];
        let is_quiet = job.unannounced.is_some();
        let past = job.past.take_if(|past| {
            let same =
                past.outcome.class == outcome.class && past.outcome.value() == outcome.value();
            is_quiet && same && past.def_hash == definition
        })?;
        Some(*past)
    }

    /// An agent's turns and tool calls have no definition of their own.
    pub(super) fn definition_of(&self, id: JobId) -> Option<Digest> {
        let job = &self.jobs[id];
        (!job.is_inside_agent()).then(|| self.instances[job.instance].definition(job.task))
    }

    fn predates_its_producer(&self, id: JobId, past: &Settlement) -> bool {
        let job = &self.jobs[id];
        let instance = &self.instances[job.instance];
        let producers = instance.workflow[job.task].unwinds.iter();
        let ended = producers.filter_map(|&producer| instance.settlement(producer));
        let mut ended = ended.filter(|producer| producer.has_started());
        ended.any(|producer| !producer.reused || producer.ended_at > past.ended_at)
    }
}
