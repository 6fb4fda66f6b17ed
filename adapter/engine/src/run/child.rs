//! A call of another workflow: its inputs, its contained authority, and its result.

use std::sync::Arc;

use holdpoint_language::types::Supplied;
use holdpoint_protocol::call::Call;
use holdpoint_protocol::{Category, Cause, Failure};
use serde_json::{Map, Value};

use super::instance::{Caller, scheduled_after};
use super::job::Body;
use super::{InstanceId, JobId, Run};
use crate::AfterFailure;
use crate::limits::past_limit;
use crate::lineage::Lineage;

/// The most calls of child workflows in one run. Each has a journal of its own, and all their steps
/// must fit in the parent's too.
const MAX_CHILD_CALLS: usize = 50_000;

impl Run {
    pub(super) fn open_child(&mut self, id: JobId, path: String, args: Map<String, Value>) {
        if let Err(error) = self.check_child_calls(1) {
            return self.hold_failure(id, error, AfterFailure::Fail, false);
        }
        let job = &self.jobs[id];
        let parent = &self.instances[job.instance];
        let supplied = args
            .iter()
            .map(|(name, value)| (name.clone(), Supplied::Value(value.clone())));
        let child = parent.workflow[job.task]
            .verb
            .child()
            .and_then(|child| child.workflow.clone());
        let bound = child
            .ok_or_else(|| "it was not loaded".to_owned())
            .and_then(|child| {
                let inputs = child
                    .bind_inputs(supplied)
                    .map_err(|errors| errors.to_string())?;
                Ok((child, inputs))
            });
        let (workflow, inputs) = match bound {
            Ok(bound) => bound,
            Err(why) => {
                let message = format!("cannot call {path}: {why}");
                let error = Failure::new("NIKA-COMP-004", Category::ValidationError, message);
                return self.fail_attempt(id, error, false);
            }
        };
        let mut lineage = job.lineage.clone();
        if job.call_override.is_some() {
            lineage.add_override(job.step.clone());
        }
        let (step, instance, task) = (job.step.clone(), job.instance, job.task);
        let child = parent.child(
            workflow,
            inputs,
            Caller {
                job: id,
                step,
                instance,
                task,
                lineage,
            },
        );
        let call = Call::Workflow { path, args };
        let started = self.opening(id, call.note(), Some(call));
        let instance = self.open(child);
        self.open_container(id, started, Body::Child(instance));
    }

    /// Refuses `more` calls of children, if the run has no room for them.
    pub(super) fn check_child_calls(&self, more: usize) -> Result<(), Failure> {
        let made = self.instances.len() - 1;
        if made + more <= MAX_CHILD_CALLS {
            return Ok(());
        }
        Err(past_limit(format!(
            "a run may call child workflows at most {MAX_CHILD_CALLS} times"
        )))
    }

    /// Every task of the child `instance` has settled, and `id` called it.
    pub(super) fn close_child(&mut self, instance: InstanceId, id: JobId) {
        let child = &self.instances[instance];
        let mut lineage = Lineage::default();
        let mut over_budget = false;
        for task in &child.workflow.tasks {
            over_budget |= child
                .settlement(task.id)
                .is_some_and(|s| s.outcome.cause == Cause::Budget);
            if scheduled_after(&child.workflow, task.id).next().is_none() {
                lineage.merge(&child.slots[task.id.index()].lineage);
            }
        }
        let propagated = child.failed.is_some();
        let job = &mut self.jobs[id];
        job.body = Body::Single;
        job.passes_on = Some(lineage);
        if self.conclude_if_stopping(id) {
            return;
        }
        match self.result_of(instance) {
            Err(error) if propagated => self.fail_attempt(id, error.uncertain(false), true),
            _ if over_budget => self.cancel_for_budget(id),
            Err(error) => self.fail_attempt(id, error, false),
            Ok(outputs) => self.accept(id, Arc::new(outputs.into()), None),
        }
    }
}
