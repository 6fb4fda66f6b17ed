//! Corrects a memory by a person's word, or by the claim root.

use std::collections::BTreeSet;
use std::sync::Arc;

use holdpoint_language::Workflow;
use holdpoint_protocol::approval::Decision;
use holdpoint_protocol::call::Impact;
use holdpoint_protocol::journal::{CallReturned, Settlement, Started};
use holdpoint_protocol::{Class, Step};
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
