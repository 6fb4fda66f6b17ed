//! Frees a run in which tasks wait for each other.
//!
//! The spec keeps `unwind` and `recover` edges out of its cycle check, so a workflow that checks can
//! still close a circle through them.

use holdpoint_language::TaskId;
use holdpoint_protocol::journal::{Event, Settlement};
use holdpoint_protocol::{Outcome, Timestamp};

use super::instance::{Instance, Progress};
use super::job::State;
use super::{Phase, Run};
use crate::AfterFailure;
use crate::lineage::Lineage;

impl Run {
    /// To be called when no call is under way or offered. If nothing waits for a person either, this
    /// gives up one wait. Whether it did.
    pub fn break_deadlock(&mut self, now: Timestamp) -> bool {
        let is_stuck =
            self.phase == Phase::Running && self.holds.is_empty() && !self.approvals.any_waits();
        is_stuck && self.at(now, |run| run.give_up_recovery() || run.give_up_cleanup())
    }

    fn give_up_recovery(&mut self) -> bool {
        let slots = self.instances.iter().flat_map(|instance| &instance.slots);
        let mut waiting = slots.flat_map(|slot| &slot.recovering);
        let Some((id, error)) = waiting.find_map(|&id| match &self.jobs.get(id)?.state {
            State::Recovering(error) => Some((id, (**error).clone())),
            _ => None,
        }) else {
            return false;
        };
        self.jobs[id].facts.why =
            Some("`on_error.recover` reads a task that waits for this one".to_owned());
        self.act_on_failure(id, error, AfterFailure::Fail);
        true
    }

    fn give_up_cleanup(&mut self) -> bool {
        let mut innermost_first = self.instances.iter().enumerate().rev();
        let found =
            innermost_first.find_map(|(id, instance)| Some((id, waiting_cleanup(instance)?)));
        let Some((id, task)) = found else {
            return false;
        };
        let step = self.instances[id].step(task);
        // Its producers may yet settle, and must not start it then.
        self.instances[id].slots[task.index()].waiting = usize::MAX;
        let why = Some("what it cleans up after waits for it".to_owned());
        let settled = Settlement {
            why,
            ..Settlement::new(step, Outcome::skipped(None), self.now)
        };
        self.emit(Event::Settled(Box::new(settled.clone())));
        self.task_settled(id, task, settled, Lineage::default());
        true
    }
}

/// A cleanup that still waits for one of its producers.
fn waiting_cleanup(instance: &Instance) -> Option<TaskId> {
    let mut tasks = instance.workflow.tasks.iter().zip(&instance.slots);
    let (task, _) = tasks.find(|(task, slot)| {
        task.is_cleanup() && slot.waiting > 0 && matches!(slot.progress, Progress::Waiting)
    })?;
    Some(task.id)
}
