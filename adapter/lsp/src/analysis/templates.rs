//! Walks the strings that may hold expressions.

use holdpoint_language::expr::{Reference, Template};
use holdpoint_language::{Span, Task, Workflow};

/// Calls `visit` on the templates of the envelope, and on those of each task that touches `within`.
pub(super) fn each_template<'a>(
    workflow: &'a Workflow,
    within: Span,
    visit: &mut impl FnMut(Option<&'a Task>, &'a Template),
) {
    let outputs = workflow.outputs.values().map(|output| &output.value);
    for template in workflow.model.iter().chain(outputs) {
        visit(None, template);
    }
    for task in tasks_touching(workflow, within) {
        task.each_template(&mut |_, template| visit(Some(task), template));
    }
}

pub(super) fn tasks_touching(workflow: &Workflow, span: Span) -> &[Task] {
    let tasks = workflow.tasks.as_slice();
    let tasks = &tasks[..tasks.partition_point(|task| task.span.start <= span.end)];
    &tasks[tasks.partition_point(|task| task.span.end < span.start)..]
}

/// The innermost reference that is written at `offset`, and the task that holds it.
pub(super) fn reference_at(
    workflow: &Workflow,
    offset: usize,
) -> Option<(Option<&Task>, &Reference)> {
    let mut found = None;
    each_template(workflow, Span::at(offset), &mut |task, template| {
        template.each_reference(&mut |reference| {
            if template.file.is_none() && reference.span().touches(offset) {
                found = Some((task, reference));
            }
        });
    });
    found
}

pub(super) fn everywhere(workflow: &Workflow) -> Span {
    Span::new(0, workflow.text().len())
}
