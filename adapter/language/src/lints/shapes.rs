//! Single tasks that have a plainer or safer spelling.

use serde_json::Value;

use super::{lint_task, native_first};
use crate::expr::{DataKind, Root};
use crate::laws::graph;
use crate::laws::origin::{Origins, dotted, is_untrusted};
use crate::model::{Program, Verb};
use crate::{Diagnostic, Task, Workflow, permits};

pub(super) fn check(workflow: &Workflow, lints: &mut Vec<Diagnostic>) {
    for task in &workflow.tasks {
        let found = [
            timed_by_a_program(task),
            pasted_into_a_shell(task),
            blind_retry(task),
            schema_for_a_type(task),
            reshapes_one_output(workflow, task),
        ];
        lints.extend(found.into_iter().flatten());
        for extract in &task.extract {
            let program = extract.program.trim_end().trim_end_matches('?');
            let iterates = program.strip_suffix("[]").is_some_and(|before| {
                before.ends_with(|last: char| last.is_alphanumeric() || "_.])\"?".contains(last))
            });
            if iterates {
                let message = format!(
                    "`{}` gives a value for each item, and must give exactly one",
                    extract.name
                );
                lints.push(lint_task(
                    "one-obvious-way/009",
                    task,
                    extract.program.span,
                    message,
                ));
            }
        }
    }
}

fn timed_by_a_program(task: &Task) -> Option<Diagnostic> {
    task.for_each.as_ref()?;
    let (words, span) = native_first::first_command(task)?;
    matches!(
        permits::program_name(words.first()?),
        "timeout" | "gtimeout"
    )
    .then(|| {
        lint_task(
            "one-obvious-way/006",
            task,
            span,
            "each item is timed by the `timeout` program",
        )
    })
}

fn pasted_into_a_shell(task: &Task) -> Option<Diagnostic> {
    let Verb::Exec(exec) = &task.verb else {
        return None;
    };
    let Program::Shell(line) = &exec.program else {
        return None;
    };
    let mut read = Origins::of(task).of_template(line).into_iter();
    let source =
        read.find(|reference| is_untrusted(reference) || reference.root == Root::Secrets)?;
    let message = format!(
        "the shell will read the value of `{}` as code",
        dotted(source)
    );
    Some(lint_task("one-obvious-way/008", task, line.span, message))
}

fn blind_retry(task: &Task) -> Option<Diagnostic> {
    let retry = task
        .retry
        .as_ref()
        .filter(|retry| retry.max_attempts > 1 && graph::calls(task, "nika:fetch"))?;
    let method = graph::arg(task, "method")?.as_str()?.to_uppercase();
    let may_have_key = graph::arg(task, "headers").is_some_and(|headers| match &headers.kind {
        DataKind::Map(headers) => headers
            .iter()
            .any(|header| header.name.eq_ignore_ascii_case("idempotency-key")),
        _ => true,
    });
    (!matches!(method.as_str(), "GET" | "HEAD") && !may_have_key).then(|| {
        lint_task(
            "retry/001",
            task,
            retry.span,
            format!("a retry could send this {method} twice"),
        )
    })
}

fn schema_for_a_type(task: &Task) -> Option<Diagnostic> {
    let schema = task
        .verb
        .prompting()?
        .schema
        .as_ref()
        .filter(|schema| schema.file.is_none())?;
    // The schema's first line is enough to point at.
    let span = crate::Span::at(schema.span.start);
    fits_a_type(&schema.value).then(|| {
        lint_task(
            "one-obvious-way/011",
            task,
            span,
            "this schema could be written as a type",
        )
    })
}

/// Whether the type grammar can say all that `schema` says.
fn fits_a_type(schema: &Value) -> bool {
    let Some(keywords) = schema.as_object() else {
        return false;
    };
    keywords.contains_key("type")
        && keywords
            .iter()
            .all(|(keyword, value)| match keyword.as_str() {
                "type" => value.is_string(),
                "required" | "minimum" | "maximum" | "minLength" | "maxLength" => true,
                "additionalProperties" => value.is_boolean(),
                "enum" => value
                    .as_array()
                    .is_some_and(|words| words.iter().all(Value::is_string)),
                "items" => fits_a_type(value),
                "properties" => value
                    .as_object()
                    .is_some_and(|fields| fields.values().all(fits_a_type)),
                _ => false,
            })
}

fn reshapes_one_output(workflow: &Workflow, task: &Task) -> Option<Diagnostic> {
    let [edge] = task.edges.as_slice() else {
        return None;
    };
    let has_own_policy = task.when.is_some()
        || task.for_each.is_some()
        || task.on_error.is_some()
        || task.returns.is_some()
        || task.group.is_some();
    let producer = &workflow[edge.from];
    if !graph::calls(task, "nika:jq") || has_own_policy || producer.for_each.is_some() {
        return None;
    }
    graph::arg(task, "expression")?.as_str()?;
    let input = Origins::of(task).unalias(graph::arg(task, "input")?.as_expr()?.as_reference()?);
    (input.root == Root::Tasks && input.steps.len() == 2 && input.field()?.value == "output").then(
        || {
            let message = format!(
                "`{}` only reshapes the output of `{}`",
                task.name, producer.name
            );
            lint_task("one-obvious-way/013", task, task.name.span, message)
        },
    )
}
