//! Follows a reference, through bindings and `item`, to the task whose record it reads.

use holdpoint_language::expr::{Data, Reference, Root, Step};
use holdpoint_language::{Name, Task, Workflow};

/// An item of a binding, under a binding of its own. A broken task can define each by the other.
const MAX_HOPS: usize = 3;

/// A path into a task's record.
pub(super) struct Reading<'a> {
    pub(super) producer: &'a Task,
    /// From the record's field on. The step that `item` takes into its list is not written.
    steps: Vec<Option<&'a Step>>,
}

pub(super) fn of<'a>(
    workflow: &'a Workflow,
    task: Option<&'a Task>,
    mut reference: &'a Reference,
) -> Option<Reading<'a>> {
    let lone = |data: &'a Data| data.as_expr()?.as_reference();
    let mut steps = Vec::new();
    for _ in 0..=MAX_HOPS {
        let own = reference.steps.iter().map(Some);
        match reference.root {
            Root::Tasks => {
                let producer = workflow.task(reference.name()?)?;
                steps.splice(..0, own.skip(1));
                return Some(Reading { producer, steps });
            }
            Root::With => {
                reference = lone(task?.binding(reference.name()?)?)?;
                steps.splice(..0, own.skip(1));
            }
            Root::Item => {
                reference = lone(&task?.for_each.as_ref()?.items)?;
                steps.splice(..0, std::iter::once(None).chain(own));
            }
            _ => return None,
        }
    }
    None
}

/// The call whose output `reference` spells the name of, and that name.
pub(super) fn child_output<'a>(
    workflow: &'a Workflow,
    task: Option<&'a Task>,
    reference: &'a Reference,
) -> Option<(&'a Task, &'a Name)> {
    let Reading { producer, steps } = of(workflow, task, reference)?;
    producer.verb.child()?;
    let key = |position: usize| steps.get(position).copied().flatten()?.key();
    // A fan-out gives a list of the child's outputs.
    let name = key(1 + usize::from(producer.for_each.is_some()))?;
    let is_own = reference.span().contains(name.span);
    (is_own && key(0)?.value == "output").then_some((producer, name))
}
