//! The tasks that a gate guards: those downstream of it, across workflow calls, up to the next gate.

use std::collections::{BTreeMap, BTreeSet};

use holdpoint_language::{Task, TaskId, Workflow};

use super::{Position, Site};
use crate::run::InstanceId;
use crate::{Run, graph};

type Tasks = BTreeMap<InstanceId, BTreeSet<TaskId>>;

#[derive(Default)]
pub(super) struct Reach {
    /// The gate's task, each task that called its workflow, and all that they lead to.
    following: Tasks,
    /// The gate's task, the guarded side effects, and the tasks that lie between them.
    bound: Tasks,
    /// The guarded side effects in the order in which they can run.
    effects: Vec<(InstanceId, TaskId)>,
}

impl Reach {
    pub(super) fn of(run: &Run, site: &Site) -> Self {
        let mut reach = Self::default();
        if !matches!(site.position, Position::Enclosed { .. }) {
            reach
                .bound
                .insert(site.instance, BTreeSet::from([site.task]));
        }
        let mut next = Some((site.instance, site.task));
        while let Some((id, from)) = next {
            let instance = &run.instances[id];
            let reaches_end = reach.add(id, &instance.workflow, from);
            let caller = instance.caller.as_ref().filter(|_| reaches_end);
            next = caller.map(|caller| (caller.instance, caller.task));
        }
        reach
    }

    /// Adds what follows `from` in one workflow. Whether that goes on to the workflow's end.
    fn add(&mut self, id: InstanceId, workflow: &Workflow, from: TaskId) -> bool {
        let mut following = graph::downstream(workflow, from, |task| !always_asks(task));
        let acts =
            |task: &TaskId| following.contains(task) && graph::may_have_effect(&workflow[*task]);
        let effects: Vec<_> = workflow.order.iter().copied().filter(acts).collect();
        if !effects.is_empty() {
            let leading = graph::leading_to(workflow, &effects, |task| following.contains(&task));
            self.bound.entry(id).or_default().extend(leading);
        }
        self.effects
            .extend(effects.into_iter().map(|task| (id, task)));

        following.insert(from);
        let reaches_end = following
            .iter()
            .any(|&task| workflow[task].dependants.is_empty());
        self.following.insert(id, following);
        reaches_end
    }

    pub(super) fn bound_tasks(&self) -> &Tasks {
        &self.bound
    }

    pub(super) fn effects(&self) -> &[(InstanceId, TaskId)] {
        &self.effects
    }

    pub(super) fn follows_gate(&self, instance: InstanceId, task: TaskId) -> bool {
        self.following
            .get(&instance)
            .is_some_and(|tasks| tasks.contains(&task))
    }
}

/// A gate that may be passed without an answer does not relieve the one before it.
fn always_asks(task: &Task) -> bool {
    task.is_gate() && task.when.is_none() && task.for_each.is_none() && task.on_error.is_none()
}
