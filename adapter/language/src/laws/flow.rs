//! Which tasks' values can end up in which other tasks.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::origin::Origins;
use crate::expr::{Reference, Root};
use crate::model::EdgeKind;
use crate::{Span, Task, TaskId, Workflow};

/// A place where one task uses the content of another's output or error.
#[derive(Clone, Copy)]
pub(super) struct Use {
    pub(super) from: TaskId,
    pub(super) by: TaskId,
    pub(super) span: Span,
    /// In the verb's fields, rather than in `on_error.recover`.
    pub(super) in_body: bool,
}

/// The uses of each task's content. A status or a duration is not content, nor does a `when:`
/// pass any on.
pub(super) struct Flow {
    uses: Vec<Vec<Use>>,
}

/// How far some content spreads.
#[derive(Default)]
pub(super) struct Spread {
    /// Each task whose output holds it, and the task that passed it on, if any did.
    carriers: FxHashMap<TaskId, Option<TaskId>>,
    /// Where it enters a verb, nearest to its origin first.
    pub(super) arrivals: Vec<Use>,
}

impl Flow {
    pub(super) fn of(workflow: &Workflow) -> Self {
        let mut uses = vec![Vec::new(); workflow.tasks.len()];
        for task in &workflow.tasks {
            for (reference, in_body) in reads(task) {
                for from in producers(workflow, reference) {
                    uses[from.index()].push(Use {
                        from,
                        by: task.id,
                        span: reference.span(),
                        in_body,
                    });
                }
            }
        }
        Self { uses }
    }

    /// The uses of the content of `task`.
    pub(super) fn uses_of(&self, task: TaskId) -> &[Use] {
        &self.uses[task.index()]
    }

    /// Follows content from the outputs of `origins` through each verb that `passes` it on.
    pub(super) fn spread(
        &self,
        origins: impl IntoIterator<Item = TaskId>,
        passes: impl Fn(TaskId) -> bool,
    ) -> Spread {
        let mut pending = VecDeque::from_iter(origins);
        let mut spread = Spread::default();
        spread
            .carriers
            .extend(pending.iter().map(|&origin| (origin, None)));
        while let Some(carrier) = pending.pop_front() {
            for &found in &self.uses[carrier.index()] {
                spread.arrivals.extend(found.in_body.then_some(found));
                if (!found.in_body || passes(found.by)) && !spread.carriers.contains_key(&found.by)
                {
                    spread.carriers.insert(found.by, Some(carrier));
                    pending.push_back(found.by);
                }
            }
        }
        spread
    }
}

impl Spread {
    /// The tasks that carried the content to `task`, which comes first.
    pub(super) fn back_from(&self, task: TaskId) -> impl Iterator<Item = TaskId> {
        std::iter::successors(Some(task), |task| *self.carriers.get(task)?)
    }
}

/// What a task's verb (`true`) and its recovery value (`false`) read.
pub(super) fn reads(task: &Task) -> impl Iterator<Item = (&Reference, bool)> {
    let origins = Origins::of(task);
    let recovered = task
        .recover()
        .map(|value| origins.of_data(value))
        .unwrap_or_default();
    let body = origins
        .of_body()
        .into_iter()
        .map(|reference| (reference, true));
    body.chain(recovered.into_iter().map(|reference| (reference, false)))
}

/// The tasks whose content `reference` reads.
pub(super) fn producers<'a>(
    workflow: &'a Workflow,
    reference: &Reference,
) -> impl Iterator<Item = TaskId> + use<'a> {
    let is_content = reference
        .field()
        .is_none_or(|field| EdgeKind::for_field(field) != EdgeKind::TerminalObservation);
    let task = reference
        .name_under(&Root::Tasks)
        .filter(|_| is_content)
        .and_then(|name| workflow.task_id(name));
    let group = reference
        .name_under(&Root::Group)
        .and_then(|name| workflow.groups.get(name.as_str()));
    task.into_iter().chain(group.into_iter().flatten().copied())
}
