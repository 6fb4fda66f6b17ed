//! The references whose values a debugger can show beside the text.

use holdpoint_language::edit::line_at;
use holdpoint_language::expr::Root;
use holdpoint_language::{Name, Span, Workflow};

use super::templates::each_template;

/// The references inside `visible` that mean something while the run is stopped at `stopped`.
pub(crate) fn in_scope(workflow: &Workflow, visible: Span, stopped: usize) -> Vec<Name> {
    // A client may put the stop in the indentation, before the task begins.
    let stopped = line_at(workflow.text(), stopped).end;
    let current = workflow.task_at(stopped);
    let mut references = Vec::new();
    each_template(workflow, visible, &mut |task, template| {
        let is_current = task
            .zip(current)
            .is_some_and(|(task, current)| task.id == current.id);
        if template.file.is_some() || !is_current && template.span.start > stopped {
            return;
        }
        template.each_reference(&mut |reference| {
            let is_readable = match reference.root {
                Root::Inputs | Root::Const | Root::Tasks | Root::Run => true,
                Root::With | Root::Item | Root::Index => is_current,
                Root::Secrets | Root::Group | Root::Unknown(_) => false,
            };
            if is_readable && visible.contains(reference.span()) {
                references.push(Name::new(reference.to_string(), reference.span()));
            }
        });
    });
    references.sort_by_key(|reference| reference.span);
    references
}
