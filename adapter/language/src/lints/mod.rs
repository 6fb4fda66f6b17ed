//! Advice about workflows that are valid but could be plainer or safer.
//!
//! A lint never makes a workflow invalid. Each is a [`Diagnostic`] whose code is its rule in the
//! catalogue.

mod approvals;
mod control_flow;
mod doomed;
mod drift;
mod exposure;
mod native_first;
mod shapes;

use crate::laws::survey::Survey;
use crate::{Diagnostic, Span, Task, catalogue};

/// Adds the advice about the workflow to `lints`, in the order of its tasks.
pub(crate) fn check(survey: &Survey, errors: &[Diagnostic], lints: &mut Vec<Diagnostic>) {
    let workflow = survey.workflow;
    control_flow::check(workflow, lints);
    shapes::check(workflow, lints);
    native_first::check(workflow, lints);
    approvals::check(survey, lints);
    exposure::check(survey, lints);
    doomed::check(survey, lints);
    drift::check(survey, errors, lints);
    lints.sort_by_key(|lint| lint.span.start);
}

fn lint(rule: &'static str, span: Span, message: impl Into<String>) -> Diagnostic {
    advised(Diagnostic::new(rule, span, message))
}

/// `lint` with its rule's usual advice.
fn advised(mut lint: Diagnostic) -> Diagnostic {
    lint.help = catalogue::rule(lint.code).map(|rule| rule.fix.to_owned());
    lint
}

fn lint_task(
    rule: &'static str,
    task: &Task,
    span: Span,
    message: impl Into<String>,
) -> Diagnostic {
    lint(rule, span, message).in_task(&task.name)
}

#[cfg(test)]
mod tests;
