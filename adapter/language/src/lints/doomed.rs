//! Tasks that the language accepts, but that cannot succeed.

use holdpoint_protocol::call::Program as RenderedProgram;
use rustc_hash::FxHashMap;

use super::{advised, lint, lint_task};
use crate::catalogue::{Builtin, Kind};
use crate::expr::{DataKind, Field, Root};
use crate::laws::survey::{Basis, Survey};
use crate::laws::waits::{self, Reason, Wait};
use crate::laws::{arguments, liveness};
use crate::model::{Program, Secret, SecretSource, Surface, Verb};
use crate::permits::{self, Grant};
use crate::{Diagnostic, Task, Workflow};

pub(super) fn check(survey: &Survey, lints: &mut Vec<Diagnostic>) {
    let workflow = survey.workflow;
    deadlocks(workflow, lints);
    lints.extend(workflow.secrets.values().filter_map(in_a_vault));
    for task in &workflow.tasks {
        bindings_of_bindings(task, lints);
        lints.extend(
            blocklisted(task)
                .into_iter()
                .chain(contradiction(workflow, task)),
        );
        lints.extend(unresolved_schema(task));
        wrong_arguments(task, lints);
    }
    for need in &survey.needs {
        // With no block at all, the error about a tool already says what is needed.
        let is_reported = workflow.permits.is_none() && workflow[need.task].verb.tool().is_some();
        if is_reported
            || need.is_static()
            || need.in_child
            || need.basis == Basis::Loaded
            || need.is_met_by(&survey.permits)
        {
            continue;
        }
        let message = match &need.grant {
            Grant::Host(_) if need.basis == Basis::Outline => survey.permits.why_not(&need.grant),
            grant => format!(
                "whatever this gives will be refused, since `permits.{}` is empty",
                grant.keys().join(".")
            ),
        };
        let lint = lint_task("doomed/001", &workflow[need.task], need.span, message);
        lints.push(
            lint.with_help(
                "add the permit; `holdpoint check --infer-permits` shows what is needed",
            ),
        );
    }
}

fn in_a_vault(secret: &Secret) -> Option<Diagnostic> {
    matches!(secret.source, SecretSource::Vault(_)).then(|| {
        let message = format!(
            "Holdpoint has no vault, so `secrets.{}` will have no value",
            secret.name
        );
        lint("doomed/001", secret.name.span, message)
            .with_help("use `source: env` or `source: file`")
    })
}

fn unresolved_schema(task: &Task) -> Option<Diagnostic> {
    let schema = task
        .verb
        .prompting()?
        .schema
        .as_ref()
        .filter(|schema| schema.refers_outside())?;
    // An `$id` within the schema may yet supply the target.
    jsonschema::validator_for(&schema.value).err()?;
    let lint = lint_task(
        "doomed/001",
        task,
        schema.span,
        "this schema has a `$ref` to something outside it",
    );
    Some(lint.with_help("copy the target in under `$defs`"))
}

fn wrong_arguments(task: &Task, lints: &mut Vec<Diagnostic>) {
    // A log takes whatever it is given.
    let call = arguments::builtin_call(task).filter(|(builtin, ..)| builtin.name != "nika:log");
    let Some((builtin, invoke, span)) = call else {
        return;
    };
    let faults = arguments::faults(builtin, invoke);
    lints.extend(faults.iter().filter(|fault| !fault.is_static).map(|fault| {
        arguments::describe("doomed/001", fault, builtin, invoke, span).in_task(&task.name)
    }));
    lints.extend(
        invoke
            .args
            .iter()
            .filter_map(|arg| unwanted_text(task, builtin, arg)),
    );
}

/// An expression with anything beside it gives text, whatever its value.
fn unwanted_text(task: &Task, builtin: &Builtin, arg: &Field) -> Option<Diagnostic> {
    let DataKind::Text(template) = &arg.value.kind else {
        return None;
    };
    if template.islands().is_empty() || template.as_expr().is_some() {
        return None;
    }
    let kind = builtin.arg(&arg.name)?.kind;
    if matches!(kind, Kind::Enum(_)) || kind.accepts(&"".into()) {
        return None;
    }
    let message = format!(
        "`{}` of `{}` must be of type {}, and this is always text",
        arg.name,
        builtin.name,
        kind.label()
    );
    let mut trimmed = template.clone();
    trimmed.trim_around_expr();
    let help = match trimmed.as_expr() {
        Some(_) => {
            "the white space around `${{ }}` makes it text; for a block, use `>-`, which drops the last line break"
        }
        None => "put the whole value inside one `${{ }}`",
    };
    Some(lint_task("doomed/001", task, template.span, message).with_help(help))
}

/// Cleanup and recovery schedule nothing, yet each waits for a task to settle.
fn deadlocks(workflow: &Workflow, lints: &mut Vec<Diagnostic>) {
    let waits_outside = |task: &Task| !task.unwinds.is_empty() || !task.recovery_sources.is_empty();
    if !workflow.tasks.iter().any(waits_outside) {
        return;
    }
    let waits_of = |task| {
        let outside = waits::cleanups(workflow, task).chain(waits::recoveries(workflow, task));
        waits::edges(task).chain(outside).collect()
    };
    let is_an_error = |cycle: &[Wait]| {
        let count = |reason| cycle.iter().filter(|wait| wait.reason == reason).count();
        count(Reason::Edge) > 0 && count(Reason::Cleanup) == 0 && count(Reason::Recovery) <= 1
    };
    for cycle in waits::cycles(&workflow.tasks.iter().map(waits_of).collect::<Vec<_>>()) {
        if !is_an_error(&cycle) {
            lints.push(advised(waits::describe("doomed/003", workflow, &cycle)));
        }
    }
}

/// Bindings are evaluated before `with` exists.
fn bindings_of_bindings(task: &Task, lints: &mut Vec<Diagnostic>) {
    task.each_reference(&mut |surface, reference| {
        if matches!(surface, Surface::With(_)) && reference.root == Root::With {
            let message = "one `with` binding cannot read another";
            let lint = lint_task("doomed/001", task, reference.span(), message);
            lints.push(lint.with_help("write out here what the other binding reads"));
        }
    });
}

fn blocklisted(task: &Task) -> Option<Diagnostic> {
    let Verb::Exec(exec) = &task.verb else {
        return None;
    };
    let Program::Shell(line) = &exec.program else {
        return None;
    };
    let refusal =
        permits::check_blocklist(&RenderedProgram::Shell(line.text().to_owned())).err()?;
    Some(
        lint_task("doomed/001", task, line.span, refusal.message)
            .with_help("do that step outside the workflow"),
    )
}

fn contradiction(workflow: &Workflow, task: &Task) -> Option<Diagnostic> {
    let mut admitted = FxHashMap::default();
    let edge = task
        .edges
        .iter()
        .filter(|_| task.edges.len() > 1)
        .find(|edge| {
            let outcomes = liveness::outcomes(&workflow[edge.from]);
            let admitted = admitted.entry(edge.from).or_insert(outcomes);
            *admitted = admitted.intersection(edge.pass_set());
            // An edge that is dead by itself is an error already.
            admitted.is_empty() && !outcomes.intersection(edge.pass_set()).is_empty()
        })?;
    let message = format!(
        "no outcome of `{}` satisfies all of the edges from it, so `{}` never runs",
        workflow[edge.from].name, task.name
    );
    Some(lint_task("doomed/002", task, edge.span, message))
}
