//! Folds a journal into what a resume may reuse.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use holdpoint_language::Workflow;
use holdpoint_protocol::approval::{Decision, Gate};
use holdpoint_protocol::call::Impact;
use holdpoint_protocol::journal::{
    CallReturned, Event, Inherited, KnownGate, Settlement, Started, TaskStarted,
};
use holdpoint_protocol::{Category, Class, Step, Timestamp};
use serde_json::Value;

use crate::content::QUESTION;
use crate::graph;

/// What earlier journals of a run did. Its values are masked, as they were stored.
#[derive(Clone, Debug, Default)]
pub struct Memory {
    pub(crate) settled: BTreeMap<Step, Settlement>,
    /// Results that outlive their step's failure or override, so that no call is made twice.
    pub(crate) returned: BTreeMap<Step, CallReturned>,
    pub(crate) gates: BTreeMap<Step, KnownGate>,
    unsettled: BTreeMap<Step, Started>,
    again: BTreeSet<Step>,
}

#[derive(Debug, thiserror::Error)]
#[error("the workflow has no task `{0}`")]
pub struct UnknownStep(pub Step);

impl Memory {
    pub fn apply(&mut self, event: Event) {
        match event {
            Event::Inherited(inherited) => *self = Self::from(*inherited),
            Event::TaskStarted(started) => self.start(*started),
            Event::CallReturned(returned) => self.keep(returned),
            Event::AttemptFailed(failed) if !failed.error.uncertain => {
                self.unsettled.remove(&failed.task);
            }
            Event::Retrying(retrying) => {
                self.unsettled.remove(&retrying.task);
            }
            Event::Settled(settled) => self.settle(*settled),
            Event::ApprovalRequested(gate) => self.ask(*gate),
            Event::ApprovalDecided(decision) => self.decide(*decision),
            // Resuming a run that has ended is asking for its failures to be tried again. An agent's
            // failed tool calls stay, since its later turns were made of them.
            Event::Ended(_) => self.settled.retain(|step, settled| {
                let is_tool_call = step.is_inside_agent() && settled.impact != Some(Impact::Model);
                settled.outcome.class != Class::Failure || is_tool_call
            }),
            _ => {}
        }
    }

    /// The side effects that started and never settled.
    pub fn unsettled(&self) -> impl Iterator<Item = &Started> {
        self.unsettled.values()
    }

    /// The steps that a resume would reuse if nothing had changed.
    pub fn settled(&self) -> impl Iterator<Item = &Step> {
        self.settled.keys()
    }

    pub fn gates(&self) -> impl Iterator<Item = &KnownGate> {
        self.gates.values()
    }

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
    pub fn forget(&mut self, workflow: &Workflow, from: &Step) -> Result<(), UnknownStep> {
        let after = graph::tasks_after(workflow, from).ok_or_else(|| UnknownStep(from.clone()))?;
        let again: BTreeSet<_> = after.into_iter().chain([from.clone()]).collect();
        let stays = |step: &Step| !covers(&again, step) && !from.is_within(step);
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
            known.decision = None;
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
    pub fn catch_up(&mut self, later: Self, since: Timestamp) {
        let is_gate = |step: &Step| later.gates.contains_key(step);
        for (step, settled) in later.settled {
            let is_news = settled.ended_at >= since && !self.settled.contains_key(&step);
            if is_news && !is_gate(&step) && !settled.overridden {
                self.settle(settled);
            }
        }
        for (step, returned) in later.returned {
            if !is_gate(&step) && !self.settled.contains_key(&step) && !covers(&self.again, &step) {
                self.keep(returned);
            }
        }
        for (step, started) in later.unsettled {
            if !self.settled.contains_key(&step) {
                self.unsettled.insert(step, started);
            }
        }
    }

    pub fn to_inherited(&self) -> Inherited {
        Inherited {
            settled: self.settled.values().cloned().collect(),
            returned: self.returned.values().cloned().collect(),
            gates: self.gates.values().cloned().collect(),
            unsettled: self.unsettled.values().cloned().collect(),
            again: self.again.iter().cloned().collect(),
        }
    }

    /// Whether a person asked for `step` to run again.
    pub(crate) fn is_again(&self, step: &Step) -> bool {
        !self.again.is_empty() && covers(&self.again, step)
    }

    fn start(&mut self, started: TaskStarted) {
        let TaskStarted {
            task,
            note,
            impact,
            input_hash,
            releases,
            ..
        } = started;
        if impact.is_some() {
            self.settled.remove(&task);
            self.returned.remove(&task);
        }
        if let (Some(Impact::SideEffect), Some(input_hash)) = (impact, input_hash) {
            self.unsettled.insert(
                task.clone(),
                Started {
                    task,
                    note,
                    input_hash,
                    releases,
                },
            );
        }
    }

    fn keep(&mut self, returned: CallReturned) {
        self.unsettled.remove(&returned.task);
        self.returned.insert(returned.task.clone(), returned);
    }

    fn settle(&mut self, settled: Settlement) {
        let step = settled.task.clone();
        // A side effect that was cut short may have happened all the same.
        if settled.outcome.class != Class::Cancelled
            && (settled.has_started() || settled.overridden)
        {
            self.unsettled.remove(&step);
        }
        // A refusal depends on the permits too, which no step's hash covers.
        let refused = settled
            .outcome
            .error()
            .is_some_and(|e| e.category == Category::SecurityError);
        if settled.input_hash.is_none() || settled.outcome.class == Class::Cancelled || refused {
            return;
        }
        if settled.outcome.class == Class::Success {
            self.again.remove(&step);
        }
        let overridden = settled.overridden;
        if let Some(real) = self.settled.insert(step.clone(), settled)
            && overridden
            && !real.overridden
            && let (Some(input_hash), Some(value)) = (real.input_hash, real.outcome.payload.value)
        {
            self.keep(CallReturned {
                task: step,
                input_hash,
                value,
            });
        }
    }

    fn ask(&mut self, gate: Gate) {
        self.settled.remove(&gate.task);
        self.returned.remove(&gate.task);
        self.gates.insert(
            gate.task.clone(),
            KnownGate {
                gate,
                decision: None,
            },
        );
    }

    /// The answer is kept as the gate's result, in case the journal ends before its settlement.
    fn decide(&mut self, decision: Decision) {
        let Some(known) = self.gates.get_mut(&decision.task) else {
            return;
        };
        let (task, value) = (decision.task.clone(), Arc::new(decision.answer.clone()));
        known.decision = Some(decision);
        if let Some(&input_hash) = known.gate.bound.get(QUESTION) {
            self.keep(CallReturned {
                task,
                input_hash,
                value,
            });
        }
    }

    fn is_used(&self, workflow: &Workflow, overridden: &Settlement) -> bool {
        let step = &overridden.task;
        let after = graph::tasks_after(workflow, step).unwrap_or_default();
        let reach: BTreeSet<_> = after.into_iter().chain([step.clone()]).collect();
        let acted = |settled: &Settlement| settled.impact == Some(Impact::SideEffect);
        let effects = self.settled.values().filter(|settled| acted(settled));
        let mut users = (effects.map(|settled| &settled.task))
            .chain(self.unsettled.keys())
            .chain(self.gates.keys());
        let bound_as = format!("tasks.{}.", step.task());
        let mut bound = self.gates().flat_map(|known| known.gate.bound.keys());
        users.any(|user| covers(&reach, user)) || bound.any(|name| name.contains(&bound_as))
    }
}

impl From<Inherited> for Memory {
    fn from(inherited: Inherited) -> Self {
        let Inherited {
            settled,
            returned,
            gates,
            unsettled,
            again,
        } = inherited;
        Self {
            settled: settled
                .into_iter()
                .map(|item| (item.task.clone(), item))
                .collect(),
            returned: returned
                .into_iter()
                .map(|item| (item.task.clone(), item))
                .collect(),
            gates: gates
                .into_iter()
                .map(|item| (item.gate.task.clone(), item))
                .collect(),
            unsettled: unsettled
                .into_iter()
                .map(|item| (item.task.clone(), item))
                .collect(),
            again: again.into_iter().collect(),
        }
    }
}

/// Whether `step` is one of `steps`, or a part of one.
fn covers(steps: &BTreeSet<Step>, step: &Step) -> bool {
    std::iter::successors(Some(step.clone()), Step::parent).any(|step| steps.contains(&step))
}
