//! Whether a task's `returns` can hold, and whether a call fits the workflow that it calls.

use holdpoint_protocol::call::{Capture, Decode};
use rustc_hash::FxHashSet;

use crate::expr::Field;
use crate::model::{Exec, Verb};
use crate::types::Type;
use crate::{Diagnostic, Span, Spanned, Task, Workflow};

const MISFIT: &str = "NIKA-COMP-004";

pub(super) fn check(workflow: &Workflow, findings: &mut Vec<Diagnostic>) {
    for task in &workflow.tasks {
        let child = task.verb.child();
        let callee = child.and_then(|child| Some((child.path.span, child.workflow.as_deref()?)));
        // What a child that did not parse declares is not known.
        let callee = callee
            .filter(|(_, callee)| !callee.tasks.is_empty() && callee.document.damage().is_empty());
        if let (Some(invoke), Some((span, callee))) = (task.verb.as_invoke(), callee) {
            let given = invoke.args.iter().map(|arg| arg.name.as_str()).collect();
            findings.extend(
                invoke
                    .args
                    .iter()
                    .filter_map(|arg| misfit_argument(workflow, task, arg, &given, callee)),
            );
            findings.extend(missing_arguments(&given, span, callee));
        }
        let Some(returns) = task.returns.as_deref() else {
            continue;
        };
        if let Some(schema) = task
            .verb
            .prompting()
            .and_then(|prompting| prompting.schema.as_ref())
        {
            let finding = Diagnostic::new(
                "NIKA-TYPE-003",
                returns.span,
                "a task has `returns` or `schema`, not both",
            );
            findings.push(finding.with_related(schema.span, "its schema is here"));
        }
        if let Verb::Exec(exec) = &task.verb {
            findings.extend(undecodable(task, exec, returns));
        }
        findings.extend(callee.and_then(|(_, callee)| misfit_outputs(returns, callee)));
    }
}

fn undecodable(task: &Task, exec: &Exec, returns: &Spanned<Type>) -> Option<Diagnostic> {
    let decode = exec.decode.map(|decode| decode.value).unwrap_or_default();
    let can_give = |ty: &Type| match (exec.capture, decode, ty) {
        (_, _, Type::Unknown) | (Capture::Structured, _, Type::Object(_) | Type::Map(_)) => true,
        (Capture::Structured, ..) => false,
        (_, Decode::Json, _) => true,
        (_, Decode::Jsonl, _) => matches!(ty, Type::Array(_)),
        (_, Decode::Bytes, _) => *ty == Type::Bytes,
        (_, Decode::Text, _) => ty.is_subtype_of(&Type::STRING),
    };
    if returns.members().iter().any(can_give) {
        return None;
    }
    let given = task.undeclared_type();
    let finding = Diagnostic::new(
        "NIKA-TYPE-004",
        returns.span,
        format!("the command's output is `{given}`, which is never `{returns}`"),
    );
    Some(finding.with_help(match exec.capture {
        Capture::Structured => {
            "make `returns` an object of those fields, or capture one stream and set `decode`"
        }
        _ => {
            "say how to read the output with `decode`, which is `text`, `json`, `jsonl` or `bytes`"
        }
    }))
}

fn misfit_argument(
    workflow: &Workflow,
    task: &Task,
    arg: &Field,
    given: &FxHashSet<&str>,
    callee: &Workflow,
) -> Option<Diagnostic> {
    let Some(input) = callee.inputs.get(arg.name.as_str()) else {
        let finding = Diagnostic::new(
            MISFIT,
            arg.name.span,
            format!("`{}` has no input `{}`", callee.name, arg.name),
        );
        let inputs = callee.inputs.keys().map(String::as_str);
        return Some(finding.suggesting_key(&arg.name, inputs, |name| given.contains(name)));
    };
    // The run validates a computed value, so here only what can never fit is refused.
    let problem = if let Some(value) = arg.value.to_literal() {
        input.ty.validate(&value).err()?.to_string()
    } else {
        let ty = workflow.checked_type_of(task, &arg.value);
        (!ty.may_overlap(&input.ty)).then(|| format!("expected `{}`, found `{ty}`", input.ty))?
    };
    let message = format!(
        "this does not fit the input `{}` of `{}`: {problem}",
        arg.name, callee.name
    );
    Some(Diagnostic::new(MISFIT, arg.value.span, message))
}

fn missing_arguments(given: &FxHashSet<&str>, span: Span, callee: &Workflow) -> Option<Diagnostic> {
    let needed = callee.inputs.values().filter(|input| input.must_be_given());
    let mut missing = needed
        .map(|input| input.name.as_str())
        .filter(|name| !given.contains(name))
        .peekable();
    missing.peek()?;
    let message = format!(
        "`{}` requires {} under `args`",
        callee.name,
        crate::suggest::list(missing)
    );
    Some(Diagnostic::new(MISFIT, span, message))
}

fn misfit_outputs(returns: &Spanned<Type>, callee: &Workflow) -> Option<Diagnostic> {
    let outputs = callee.checked_output_type();
    let as_map = || {
        Type::Map(Box::new(Type::union(
            outputs.fields().into_values().cloned(),
        )))
    };
    if outputs.is_assignable_to(returns) || as_map().is_assignable_to(returns) {
        return None;
    }
    let message = format!(
        "`{}` returns `{outputs}`, which does not fit `{returns}`",
        callee.name
    );
    Some(Diagnostic::new(MISFIT, returns.span, message))
}
