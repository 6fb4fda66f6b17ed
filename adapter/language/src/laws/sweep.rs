//! Follows many things through the graph at once, by carrying a bit for each.
//!
//! A walk for each gate or secret would cover a long chain once for every one of them.

use std::collections::VecDeque;

use crate::{TaskId, Workflow};

/// A set of the things in one batch, by their positions in it.
pub(super) type Marks = u128;

/// How many things one sweep follows.
pub(super) const BATCH: usize = Marks::BITS as usize;

/// The marks that each task ends up with. A task hands those that it has to each that is `next`,
/// which keeps those that it `admits`.
pub(super) fn carry<Next: Iterator<Item = TaskId>>(
    workflow: &Workflow,
    seeds: impl IntoIterator<Item = (TaskId, Marks)>,
    next: impl Fn(TaskId) -> Next,
    admits: impl Fn(TaskId) -> Marks,
) -> Vec<Marks> {
    let mut held = vec![0; workflow.tasks.len()];
    let mut is_pending = vec![false; held.len()];
    for &id in &workflow.order {
        is_pending[id.index()] = true;
    }
    // In this order a task is seen once, unless a cycle, cleanup or recovery leads back to it.
    let mut pending = VecDeque::from(workflow.order.clone());
    for (id, marks) in seeds {
        held[id.index()] |= marks;
        pending.extend((!std::mem::replace(&mut is_pending[id.index()], true)).then_some(id));
    }
    while let Some(from) = pending.pop_front() {
        is_pending[from.index()] = false;
        let marks = held[from.index()];
        if marks == 0 {
            continue;
        }
        for to in next(from) {
            let gained = marks & !held[to.index()] & admits(to);
            held[to.index()] |= gained;
            if gained != 0 && !std::mem::replace(&mut is_pending[to.index()], true) {
                pending.push_back(to);
            }
        }
    }
    held
}

/// The position of the first of `marks`.
pub(super) fn first(marks: Marks) -> Option<usize> {
    (marks != 0).then(|| marks.trailing_zeros() as usize)
}

/// For each pair, whether the schedule puts its second task after its first.
pub(crate) fn are_ordered(workflow: &Workflow, pairs: &[(TaskId, TaskId)]) -> Vec<bool> {
    let mut ordered = Vec::with_capacity(pairs.len());
    for batch in pairs.chunks(BATCH) {
        let firsts = (0..).zip(batch).map(|(bit, pair)| (pair.0, 1 << bit));
        let dependants = |id: TaskId| workflow[id].dependants.iter().copied();
        let follows = carry(workflow, firsts, dependants, |_| Marks::MAX);
        let seconds = batch.iter().enumerate();
        ordered.extend(seconds.map(|(bit, pair)| follows[pair.1.index()] >> bit & 1 == 1));
    }
    ordered
}
