//! The arguments of builtins, as far as they are written out, and every jq program.

use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::catalogue::{self, Builtin, Fault, HOLE, Place};
use crate::expr::{Data, DataKind, Field, Root};
use crate::model::Invoke;
use crate::{Diagnostic, Span, Task, Workflow, jq};

pub(super) fn check(workflow: &Workflow, errors: &mut Vec<Diagnostic>) {
    // Generated workflows repeat a program many times.
    let mut compiled: FxHashMap<&str, Option<jq::CompileError>> = FxHashMap::default();
    for task in &workflow.tasks {
        let mut report = |finding: Diagnostic| errors.push(finding.in_task(&task.name));
        for (program, span) in programs(task) {
            if let Some(error) = compiled
                .entry(program)
                .or_insert_with(|| jq::compile(program).err())
            {
                let span = locate(workflow, span, program, error);
                report(Diagnostic::new(
                    "NIKA-VAR-005",
                    span,
                    format!("this jq program does not compile: {error}"),
                ));
            }
        }
        let Some((builtin, invoke, span)) = builtin_call(task) else {
            continue;
        };
        if builtin.place == Place::Loop {
            let code = if builtin.name == "nika:done" {
                "NIKA-BUILTIN-DONE-001"
            } else {
                "NIKA-BUILTIN-COMPOSE-001"
            };
            let message = format!("only an agent can call `{}`", builtin.name);
            report(
                Diagnostic::new(code, span, message).with_help("list it in an agent's `tools:`"),
            );
            continue;
        }
        if let Some(key) = invoke
            .arg("key")
            .filter(|key| builtin.name == "nika:hash" && !is_secret(key))
        {
            let finding = Diagnostic::new(
                "NIKA-BUILTIN-001",
                key.span,
                "a signing key must be exactly `${{ secrets.NAME }}`",
            );
            report(finding.answering_to("NIKA-BUILTIN-HASH-001"));
        }
        let mut faults = faults(builtin, invoke);
        faults.retain(|fault| fault.is_static);
        for fault in faults {
            let finding = describe("NIKA-BUILTIN-001", &fault, builtin, invoke, span);
            let has_own_code =
                fault.code.starts_with("NIKA-BUILTIN") && builtin.name != "nika:fetch";
            report(if has_own_code {
                finding.answering_to(fault.code)
            } else {
                finding
            });
        }
    }
}

/// The builtin that a task invokes, the call, and where the tool is named.
pub(crate) fn builtin_call(task: &Task) -> Option<(&'static Builtin, &Invoke, Span)> {
    let tool = task.verb.tool()?;
    Some((catalogue::builtin(tool)?, task.verb.as_invoke()?, tool.span))
}

pub(crate) fn faults(builtin: &'static Builtin, invoke: &Invoke) -> Vec<Fault> {
    let outline = |arg: &Field| {
        // What may be anything need not be copied to be judged, but for a gate's default.
        let is_free = arg.name.value != "default"
            && arg.value.as_scalar().is_none()
            && builtin
                .arg(&arg.name)
                .is_some_and(|arg| arg.kind == catalogue::Kind::Any);
        (
            arg.name.value.clone(),
            if is_free {
                HOLE.into()
            } else {
                outline(&arg.value)
            },
        )
    };
    catalogue::faults_before_run(builtin, &invoke.args.iter().map(outline).collect())
}

/// Places a fault on the argument that it concerns, with the nearest name or word as a fix.
pub(crate) fn describe(
    code: &'static str,
    fault: &Fault,
    builtin: &Builtin,
    invoke: &Invoke,
    tool: Span,
) -> Diagnostic {
    let field = invoke
        .args
        .iter()
        .find(|field| Some(&field.name.value) == fault.arg.as_ref());
    let Some(field) = field else {
        return Diagnostic::new(code, tool, &fault.message);
    };
    if builtin.arg(&field.name).is_some() {
        return Diagnostic::new(code, field.value.span, &fault.message);
    }
    let unused = builtin
        .args
        .iter()
        .map(|arg| arg.name)
        .filter(|name| invoke.arg(name).is_none());
    Diagnostic::new(code, field.name.span, &fault.message).suggesting(&field.name, unused)
}

/// The value, with a hole for each string that holds an expression.
fn outline(data: &Data) -> Value {
    match &data.kind {
        DataKind::Scalar(value) => value.clone(),
        DataKind::Text(template) => template.as_literal().unwrap_or(HOLE).into(),
        DataKind::List(items) => items.iter().map(outline).collect(),
        DataKind::Map(fields) => fields
            .iter()
            .map(|field| (field.name.as_str(), outline(&field.value)))
            .collect(),
    }
}

fn is_secret(data: &Data) -> bool {
    let reference = data.as_expr().and_then(|expr| expr.as_reference());
    reference.is_some_and(|reference| reference.name_under(&Root::Secrets).is_some())
}

/// The jq programs of a task that are written out in full.
fn programs(task: &Task) -> impl Iterator<Item = (&str, Span)> {
    let argument = task.verb.tool().and_then(|tool| match tool.as_str() {
        "nika:jq" => super::graph::arg(task, "expression"),
        "nika:fetch" => super::graph::arg(task, "jq"),
        _ => None,
    });
    let extractions = task
        .extract
        .iter()
        .map(|extract| (extract.program.as_str(), extract.program.span));
    let extractions = extractions.filter(|(program, _)| !program.contains("${{"));
    extractions.chain(argument.and_then(|program| Some((program.as_str()?, program.span))))
}

/// Narrows `span` to the fault, if the program stands in the source just as it reads.
fn locate(workflow: &Workflow, span: Span, program: &str, error: &jq::CompileError) -> Span {
    let start = workflow
        .text()
        .get(span.range())
        .and_then(|source| source.find(program));
    match start.filter(|_| !error.span.is_empty()) {
        Some(start) => Span::new(
            span.start + start + error.span.start,
            span.start + start + error.span.end,
        ),
        None => span,
    }
}
