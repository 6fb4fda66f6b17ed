//! Corrects a memory by a person's word, by the claim root, or by a later journal.

use std::collections::BTreeSet;
use std::sync::Arc;

use holdpoint_language::Workflow;
use holdpoint_protocol::approval::Decision;
use holdpoint_protocol::call::Impact;
use holdpoint_protocol::journal::{CallReturned, Settlement, Started};
use holdpoint_protocol::{Cause, Class, Step, Timestamp};
use serde_json::Value;

use super::{Memory, covers};
use crate::graph;

#[derive(Debug, thiserror::Error)]
#[error("the run has no step `{0}`")]
pub struct UnknownStep(pub Step);

impl Memory {
    /// Records that an unsettled side effect did happen, and gave `value`.
    pub fn assume(&mut self, step: &Step, value: Arc<Value>) {
        if let Some(Started {
            task, input_hash, ..
        }) = self.unsettled.remove(step)
        {
            self.keep(CallReturned {
                task,
                input_hash,
                value,
            });
        }
    }

    /// Records that an unsettled side effect did not happen.
    pub fn dismiss(&mut self, step: &Step) {
        self.unsettled.remove(step);
    }

    /// Has `from` run again, with all that is inside it and after it.
    ///
    /// A side effect of unknown outcome runs again alone. What has settled after it, as after a
    /// cleanup, did not need its result, and nobody has asked to repeat that.
    pub fn forget(&mut self, workflow: &Workflow, from: &Step) -> Result<(), UnknownStep> {
        let after = if self.is_unsettled(from) {
            Vec::new()
        } else {
            graph::tasks_after(workflow, from).ok_or_else(|| UnknownStep(from.clone()))?
        };
        let again: BTreeSet<_> = after.into_iter().chain([from.clone()]).collect();
        // The turn that asked for a tool call stays: asked again, a model might ask for another.
        let encloses = |step: &Step| from.is_within(step) && !step.is_inside_agent();
        let stays = |step: &Step| !covers(&again, step) && !encloses(step);
        self.settled.retain(|step, _| stays(step));
        self.returned.retain(|step, _| stays(step));
        self.unsettled.retain(|step, _| stays(step));
        self.again.extend(again);
        Ok(())
    }

    /// Forgets a gate's decision, unless all that the journal says of it agrees with `claimed`. The
    /// gate then looks its ticket up in the claim root, which is the authority.
    pub fn confirm_decision(&mut self, gate: &Step, claimed: Option<&Decision>) {
        let Some(known) = self.gates.get_mut(gate) else {
            return;
        };
        let settled = self
            .settled
            .get(gate)
            .filter(|settled| settled.outcome.class == Class::Success);
        let returned = self.returned.get(gate).map(|returned| &*returned.value);
        let mut results = settled
            .map(|settled| settled.outcome.value())
            .into_iter()
            .chain(returned);
        let agrees = |claimed: &Decision| {
            known.decision.as_ref() == Some(claimed)
                && results.all(|result| *result == claimed.answer)
        };
        if !claimed.is_some_and(agrees) {
            known.reopen();
            self.settled.remove(gate);
            self.returned.remove(gate);
        }
    }

    /// Has every gate ask afresh, as under another claim root.
    pub fn forget_gates(&mut self) {
        for gate in std::mem::take(&mut self.gates).keys() {
            self.settled.remove(gate);
            self.returned.remove(gate);
        }
    }

    /// Drops each override that no side effect and no ticket has used.
    pub fn drop_unused_overrides(&mut self, workflow: &Workflow) {
        let overridden = self.settled.values().filter(|settled| settled.overridden);
        let unused = overridden.filter(|settled| !self.is_used(workflow, settled));
        let unused: Vec<_> = unused.map(|settled| settled.task.clone()).collect();
        for step in unused {
            self.settled.remove(&step);
        }
    }

    /// Takes in what the same run went on to do after `since`, in the journal that `later` folds.
    /// An old copy of a journal then repeats none of it.
    pub fn catch_up(&mut self, mut later: Self, since: Timestamp) {
        self.settled.retain(|_, own| !later.is_repeating(own));
        let is_news = |settled: &Settlement| {
            // A repeat with the same result changes nothing here, and the next old copy needs it.
            let repeats = |own: &Settlement| {
                (own.input_hash, &own.outcome) == (settled.input_hash, &settled.outcome)
            };
            let own = self.settled.get(&settled.task);
            settled.ended_at >= since && !settled.overridden && own.is_none_or(repeats)
        };
        later.settled.retain(|_, settled| is_news(settled));
        // A gate finds its decision in the claim root when it is reached. One inside a step that
        // ended badly is not reached again, and must guard what follows all the same.
        let ended_badly = later.settled.values();
        let ended_badly = ended_badly.filter(|it| it.outcome.cause != Cause::Normal);
        let ended_badly: BTreeSet<_> = ended_badly.map(|it| it.task.clone()).collect();
        for (step, known) in later.gates {
            if covers(&ended_badly, &step) {
                self.gates.insert(step, known);
            } else {
                later.settled.remove(&step);
                later.returned.remove(&step);
            }
        }
        for (step, settled) in later.settled {
            self.unsettled.remove(&step);
            self.settle(settled);
        }
        for (step, returned) in later.returned {
            // A result bears no time. One that was asked for again there too is the new one.
            let is_outdated = self.is_again(&step) && !covers(&later.again, &step);
            if !is_outdated && !self.settled.contains_key(&step) {
                self.keep(returned);
            }
        }
        for (step, started) in later.unsettled {
            if !self.settled.contains_key(&step) {
                self.unsettled.insert(step, started);
            }
        }
        self.again.extend(later.again);
    }

    /// Whether the side effect that gave `settled` has been started again here, and has not settled.
    fn is_repeating(&self, settled: &Settlement) -> bool {
        let step = &settled.task;
        let is_due = || self.is_again(step) && !self.settled.contains_key(step);
        let started = self.unsettled.get(step).map(|it| it.input_hash);
        let returned = self.returned.get(step).filter(|_| is_due());
        let call = started.or(returned.map(|it| it.input_hash));
        settled.impact == Some(Impact::SideEffect) && call.is_some() && call == settled.input_hash
    }

    fn is_used(&self, workflow: &Workflow, overridden: &Settlement) -> bool {
        let step = &overridden.task;
        let after = graph::tasks_after(workflow, step).unwrap_or_default();
        let reach: BTreeSet<_> = after.into_iter().chain([step.clone()]).collect();
        let acted = |settled: &Settlement| settled.impact == Some(Impact::SideEffect);
        let effects = self.settled.values().filter(|settled| acted(settled));
        let mut users = effects
            .map(|settled| &settled.task)
            .chain(self.unsettled.keys())
            .chain(self.gates.keys());
        let bound_as = format!("tasks.{}.", step.task());
        let mut bound = self.gates().flat_map(|known| known.gate.bound.keys());
        users.any(|user| covers(&reach, user)) || bound.any(|name| name.contains(&bound_as))
    }
}
