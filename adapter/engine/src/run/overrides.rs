//! What a debugger may put in place of a step's call or output.

use std::sync::Arc;

use holdpoint_language::catalogue::PROMPT_TOOL;
use holdpoint_language::{TaskId, Workflow};
use holdpoint_protocol::call::Call;
use holdpoint_protocol::journal::{Event, Override, OverrideKind};
use holdpoint_protocol::{Class, Digest, Outcome, Step, Timestamp};
use serde_json::{Value, json};

use super::instance::Progress;
use super::job::{Role, State};
use super::prepare::Prepared;
use super::{InstanceId, JobId, Run, Settings};
use crate::{HoldId, check_storable, graph};

/// Why an override was not made.
#[derive(Debug, thiserror::Error)]
pub enum OverrideError {
    #[error("that step is no longer waiting")]
    Stale,
    #[error("`{0}` is a gate, and only a person's answer opens a gate")]
    Gate(Step),
    #[error("`{0}` is not about to make a call")]
    NoCall(Step),
    #[error("`{0}` was not admitted, and no override admits a task")]
    NotAdmitted(Step),
    #[error("an override may change a call's arguments, but not its verb or its tool")]
    OtherTarget,
    #[error("`{0}` is not a task that has succeeded")]
    NoOutput(Step),
    #[error("the workflow has no task `{0}`")]
    Unknown(Step),
    #[error("{0}")]
    Unfit(String),
}

pub(super) fn digest(value: &Value) -> Digest {
    Digest::of_json("holdpoint/override/1", value)
}

impl Run {
    /// Has a held step make `call` in place of its own. The permits still judge it.
    pub fn set_call(&mut self, hold: HoldId, call: Call) -> Result<(), OverrideError> {
        let id = self.jobs.held(hold).ok_or(OverrideError::Stale)?;
        let step = self.jobs[id].step.clone();
        let same_target = match (&self.jobs[id].state, self.prepare(id)) {
            (_, Prepared::Gate { .. }) => return Err(OverrideError::Gate(step)),
            (State::Ready, Prepared::Call { call: own, .. }) => match (&own, &call) {
                (Call::Invoke(own), Call::Invoke(new)) => own.tool == new.tool,
                (Call::Workflow { path: own, .. }, Call::Workflow { path: new, .. }) => own == new,
                _ => std::mem::discriminant(&own) == std::mem::discriminant(&call),
            },
            _ => return Err(OverrideError::NoCall(step)),
        };
        if !same_target {
            return Err(OverrideError::OtherTarget);
        }
        let value = json!(call);
        check_value(&value)?;
        let job = &mut self.jobs[id];
        job.call_override = Some(Box::new(self.secrets.unmask(call)));
        job.facts.overridden = true;
        self.record_override(step, OverrideKind::Arguments, value);
        Ok(())
    }

    /// Settles a held step with `value`, in place of running it or of its failure.
    pub fn stand_in(
        &mut self,
        hold: HoldId,
        value: Value,
        now: Timestamp,
    ) -> Result<(), OverrideError> {
        let id = self.jobs.held(hold).ok_or(OverrideError::Stale)?;
        let job = &self.jobs[id];
        let step = job.step.clone();
        let is_prompt = matches!(&job.role, Role::ToolCall(call) if call.tool == PROMPT_TOOL);
        if is_prompt || self.task_of(id).is_gate() {
            return Err(OverrideError::Gate(step));
        }
        check_value(&value)?;
        self.jobs[id].facts.input_hash = match self.prepare(id) {
            Prepared::Skip(_) => return Err(OverrideError::NotAdmitted(step)),
            Prepared::Call { input_hash, .. } => Some(input_hash),
            _ => None,
        };
        self.unhold_job(id);
        self.at(now, |run| run.replace(id, OverrideKind::Skip, value));
        Ok(())
    }

    /// Replaces the output of a task that has succeeded, for the steps that have yet to read it.
    pub fn set_output(&mut self, step: &Step, value: Value) -> Result<(), OverrideError> {
        let no_output = || OverrideError::NoOutput(step.clone());
        let (instance, task) = self
            .find_task(step)
            .filter(|_| step.is_task())
            .ok_or_else(no_output)?;
        if self.instances[instance].workflow[task].is_gate() {
            return Err(OverrideError::Gate(step.clone()));
        }
        check_value(&value)?;
        let slot = &mut self.instances[instance].slots[task.index()];
        let Progress::Settled(settled) = &mut slot.progress else {
            return Err(no_output());
        };
        if settled.outcome.class != Class::Success {
            return Err(no_output());
        }
        settled.outcome = Outcome::success(Arc::new(self.secrets.unmask(value.clone())), 1, None);
        settled.overridden = true;
        settled.reused = false;
        settled.impact = None;
        settled.usage = None;
        let settled = settled.clone();
        slot.lineage.add_override(step.clone());
        self.record_override(step.clone(), OverrideKind::Output, value);
        self.emit(Event::Settled(settled));
        self.spread_override(instance, task, step);
        Ok(())
    }

    /// Has `value` stand in for `step` whenever it would run. `None` takes the pin away.
    pub fn pin(&mut self, step: Step, value: Option<Value>) -> Result<(), OverrideError> {
        check_pin(&self.instances[0].workflow, &step)?;
        self.approvals.doubt();
        if let Some(value) = value {
            check_value(&value)?;
            self.overrides
                .insert(step.clone(), digest(&self.secrets.mask(value.clone())));
            self.settings.pins.insert(step, value);
        } else if self.settings.pins.remove(&step).is_some() {
            self.overrides.remove(&step);
        }
        Ok(())
    }

    /// The settings as they are now, with the pins that were set on the way.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The call that a debugger gave to a step that is under way.
    pub(crate) fn overridden_call(&self, step: &Step) -> Option<&Call> {
        self.overrides.get(step)?;
        self.jobs
            .iter()
            .find(|job| job.step == *step)?
            .call_override
            .as_deref()
    }

    /// Settles the job with `value`, as though it had run.
    pub(super) fn replace(&mut self, id: JobId, kind: OverrideKind, value: Value) {
        self.announce(id);
        self.record_override(self.jobs[id].step.clone(), kind, value.clone());
        let job = &mut self.jobs[id];
        (job.facts.overridden, job.facts.impact) = (true, None);
        let value = Arc::new(self.secrets.unmask(value));
        let is_whole_fan_out =
            matches!(job.role, Role::Task) && self.task_of(id).for_each.is_some();
        if is_whole_fan_out {
            self.jobs[id].facts.input_hash = self.definition_of(id);
            self.settle(id, Outcome::success(value, 1, None), None);
        } else {
            self.accept(id, value, None);
        }
    }

    fn record_override(&mut self, task: Step, kind: OverrideKind, value: Value) {
        self.overrides
            .insert(task.clone(), digest(&self.secrets.mask(value.clone())));
        self.approvals.doubt();
        self.emit(Event::Overridden(Override { task, kind, value }));
    }

    /// The tasks that were admitted before an override still read it.
    fn spread_override(&mut self, instance: InstanceId, task: TaskId, step: &Step) {
        let workflow = Arc::clone(&self.instances[instance].workflow);
        let after = graph::downstream(&workflow, task, |_| true);
        let after: Vec<_> = after
            .into_iter()
            .map(|task| self.instances[instance].step(task))
            .collect();
        for job in self.jobs.iter_mut() {
            if after.iter().any(|task| job.step.is_within(task)) {
                job.lineage.add_override(step.clone());
            }
        }
    }

    fn find_task(&self, step: &Step) -> Option<(InstanceId, TaskId)> {
        let caller = step.caller();
        let instance = self.instances.iter().rposition(|instance| {
            instance.caller.as_ref().map(|caller| &caller.step) == caller.as_ref()
        })?;
        Some((
            instance,
            self.instances[instance].workflow.task_id(step.task())?,
        ))
    }
}

/// Refuses a pin of a gate, or of a task that `workflow` does not have.
pub fn check_pin(workflow: &Workflow, step: &Step) -> Result<(), OverrideError> {
    let task =
        graph::task_at(workflow, step).ok_or_else(|| OverrideError::Unknown(step.clone()))?;
    if task.is_gate() {
        return Err(OverrideError::Gate(step.clone()));
    }
    Ok(())
}

fn check_value(value: &Value) -> Result<(), OverrideError> {
    check_storable(value).map_err(|error| OverrideError::Unfit(error.message))
}
