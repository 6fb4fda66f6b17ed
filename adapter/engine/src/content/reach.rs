//! The tasks that a gate guards: those downstream of it, across workflow calls, up to the next gate.

use std::collections::{BTreeMap, BTreeSet};

use holdpoint_language::{Task, TaskId, Workflow};

use crate::run::{InstanceId, Site};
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
        reach
            .bound
            .entry(site.instance)
            .or_default()
            .insert(site.task);
        let mut next = Some((site.instance, site.task));
        while let Some((id, from)) = next {
            let instance = &run.instances[id];
            let workflow = &*instance.workflow;
            let mut following = graph::downstream(workflow, from, |task| !always_asks(task));
            let in_order = workflow
                .order
                .iter()
                .filter(|task| following.contains(task));
            let effects: Vec<_> = in_order
                .filter(|&&task| graph::may_have_effect(&workflow[task]))
                .copied()
                .collect();
            if !effects.is_empty() {
                reach
                    .bound
                    .entry(id)
                    .or_default()
                    .extend(leading_to(workflow, &effects, &following));
            }
            reach
                .effects
                .extend(effects.into_iter().map(|task| (id, task)));

            following.insert(from);
            let is_last = |&task: &TaskId| workflow[task].dependants.is_empty();
            let caller = instance
                .caller
                .as_ref()
                .filter(|_| following.iter().any(is_last));
            next = caller.map(|caller| (caller.instance, caller.task));
            reach.following.insert(id, following);
        }
        reach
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
    graph::is_gate(task)
        && task.when.is_none()
        && task.for_each.is_none()
        && task.on_error.is_none()
}

/// `effects`, and each task of `within` that one of them comes after.
fn leading_to(
    workflow: &Workflow,
    effects: &[TaskId],
    within: &BTreeSet<TaskId>,
) -> BTreeSet<TaskId> {
    let mut found: BTreeSet<_> = effects.iter().copied().collect();
    let mut frontier = effects.to_vec();
    while let Some(task) = frontier.pop() {
        let producers = graph::producers(&workflow[task]);
        frontier.extend(
            producers.filter(|producer| within.contains(producer) && found.insert(*producer)),
        );
    }
    found
}
