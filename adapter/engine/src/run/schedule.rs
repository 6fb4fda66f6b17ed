//! Decides which tasks may start: edges, their pass-sets, and cleanups.

use std::sync::Arc;

use holdpoint_language::model::{Edge, EdgeKind};
use holdpoint_language::{Task, TaskId};
use holdpoint_protocol::journal::{Event, Settlement};
use holdpoint_protocol::{Cancellation, Class, Outcome};

use super::instance::{Instance, Progress, scheduled_after};
use super::job::{Job, Role};
use super::{InstanceId, Run, Work};
use crate::lineage::Lineage;

impl Run {
    /// Admits the tasks of a new instance that wait for nothing.
    pub(super) fn open(&mut self, instance: Instance) -> InstanceId {
        let id = self.instances.len();
        let order = instance.workflow.order.iter();
        let free = order.filter(|task| instance.slots[task.index()].waiting == 0);
        self.agenda.extend(free.map(|&task| Work::Admit(id, task)));
        self.instances.push(instance);
        id
    }

    pub(super) fn admit(&mut self, id: InstanceId, task: TaskId) {
        let instance = &self.instances[id];
        let (step, lineage) = (instance.step(task), instance.lineage_of(task));
        if let Some((outcome, why)) = refusal(instance, &instance.workflow[task]) {
            let settled = Settlement {
                why: Some(why),
                ..Settlement::new(step, outcome, self.now)
            };
            self.emit(Event::Settled(Box::new(settled.clone())));
            return self.task_settled(id, task, settled, lineage);
        }
        let job = self.jobs.insert(Job {
            parent: instance.caller.as_ref().map(|caller| caller.job),
            position: instance.slots[task.index()].position,
            lineage,
            ..Job::new(step, id, task, Role::Task)
        });
        self.instances[id].slots[task.index()].progress = Progress::Running(job);
        self.arrive(job);
    }

    /// Records a task's end, and starts its cleanups.
    pub(super) fn task_settled(
        &mut self,
        id: InstanceId,
        task: TaskId,
        settled: Settlement,
        lineage: Lineage,
    ) {
        let instance = &mut self.instances[id];
        let workflow = Arc::clone(&instance.workflow);
        if settled.outcome.class == Class::Failure && !workflow[task].is_cleanup() {
            instance.failed.get_or_insert(task);
        }
        if workflow[task].is_cleanup() && settled.has_started() {
            self.cleaned.insert(settled.task.clone());
        }
        let slot = &mut instance.slots[task.index()];
        slot.progress = Progress::Settled(Box::new(settled));
        slot.lineage = lineage;
        // A cleanup of several producers runs once, after the last of them.
        for &cleanup in &workflow[task].cleanups {
            let slot = &mut instance.slots[cleanup.index()];
            slot.waiting -= 1;
            if slot.waiting == 0 {
                slot.unwinds = Some(task);
                instance.slots[task.index()].unwinding.push_back(cleanup);
            }
        }
        self.unwind(id, task);
    }

    /// Runs the next cleanup of `task`, or publishes it once there is none.
    fn unwind(&mut self, id: InstanceId, task: TaskId) {
        let next = self.instances[id].slots[task.index()].unwinding.pop_front();
        self.agenda.push_back(match next {
            Some(cleanup) => Work::Admit(id, cleanup),
            None => Work::Publish(id, task),
        });
    }

    pub(super) fn publish(&mut self, id: InstanceId, task: TaskId) {
        let instance = &mut self.instances[id];
        for dependant in scheduled_after(&instance.workflow, task) {
            let slot = &mut instance.slots[dependant.index()];
            slot.waiting -= 1;
            if slot.waiting == 0 {
                self.agenda.push_back(Work::Admit(id, dependant));
            }
        }
        instance.open -= 1;
        let is_last = instance.open == 0;
        let slot = &mut instance.slots[task.index()];
        let recovering = std::mem::take(&mut slot.recovering);
        if let Some(producer) = slot.unwinds {
            self.unwind(id, producer);
        }
        for job in recovering {
            self.resume_recovery(job);
        }
        if is_last {
            self.close(id);
        }
    }
}

/// The outcome of a task that may not start, and the reason for it.
fn refusal(instance: &Instance, task: &Task) -> Option<(Outcome, String)> {
    if task.is_cleanup() {
        let started = |&producer: &TaskId| {
            instance
                .settlement(producer)
                .is_some_and(Settlement::has_started)
        };
        let why = "nothing that it cleans up after was started";
        return (!task.unwinds.iter().any(started))
            .then(|| (Outcome::skipped(None), why.to_owned()));
    }
    if let Some(by) = instance.stopping {
        return Some((
            Outcome::cancelled(by),
            "the run was stopped before it started".to_owned(),
        ));
    }
    let why = task.edges.iter().find_map(|edge| {
        let status = instance.settlement(edge.from)?.outcome.class;
        (!edge.pass_set().contains(status)).then(|| explain(instance, task, edge, status))
    })?;
    Some((Outcome::cancelled(Cancellation::Upstream), why))
}

fn explain(instance: &Instance, task: &Task, edge: &Edge, status: Class) -> String {
    let producer = instance.workflow[edge.from].name.as_str();
    let written = match (edge.kind, edge.binding) {
        (EdgeKind::Control(predicate), _) => {
            format!("after: {{{producer}: {}}}", predicate.as_str())
        }
        (_, Some(binding)) => format!("with.{}", task.with[binding].name.as_str()),
        (kind, None) => format!("its {} edge", kind.as_str()),
    };
    let passes: Vec<_> = edge.pass_set().iter().map(Class::as_str).collect();
    let (passes, status) = (passes.join(" or "), status.as_str());
    format!("`{written}` needs `{producer}` to end in {passes}, and it ended in {status}")
}
