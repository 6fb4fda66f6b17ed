//! What the tasks need must lie inside what the file grants.

use indexmap::IndexSet;

use super::survey::{Basis, Need, Survey};
use super::{grant, infer};
use crate::Diagnostic;
use crate::permits::{Exec, Grant};

/// Findings past this many carry no fix or block of their own: the first one's covers them.
const MAX_DETAILED: usize = 32;

pub(super) fn check(survey: &Survey, errors: &mut Vec<Diagnostic>) {
    let mut unmet: Vec<&Need> = Vec::new();
    for need in &survey.needs {
        let finding = if let Some(blocked) = below_the_floor(survey, need) {
            blocked
        } else if need.is_static() && !need.is_met_by(&survey.permits) {
            unmet.push(need);
            continue;
        } else if let Some(undeclared) = undeclared_in_child(survey, need) {
            undeclared
        } else {
            continue;
        };
        errors.push(finding.in_task(&survey.workflow[need.task].name));
    }
    if unmet.is_empty() {
        return;
    }
    if survey.workflow.permits.is_some() {
        outside_the_block(survey, &unmet, errors);
    } else {
        without_a_block(survey, unmet, errors);
    }
}

fn below_the_floor(survey: &Survey, need: &Need) -> Option<Diagnostic> {
    let Grant::Host(host) = &need.grant else {
        return None;
    };
    let refusal = survey
        .permits
        .check_floor(host)
        .err()
        .filter(|_| need.is_static())?;
    let finding = Diagnostic::new("NIKA-SEC-005", need.span, refusal.message);
    Some(match need.basis {
        _ if need.in_child => finding.answering_to("NIKA-COMP-002"),
        Basis::Default(_) => finding.answering_to("NIKA-AUTH-008"),
        _ => finding,
    })
}

/// A caller's grants do not flow down, so the child must have each of its own too.
fn undeclared_in_child(survey: &Survey, need: &Need) -> Option<Diagnostic> {
    let child = survey.workflow[need.task]
        .verb
        .child()
        .filter(|_| need.is_static())?;
    let declared = child.workflow.as_ref()?.permits.as_ref();
    if declared.is_some_and(|permits| need.is_met_by(permits)) {
        return None;
    }
    let message = format!(
        "`{}` needs `{}`, which its own permits do not give",
        child.path, need.grant
    );
    let help = "a workflow inherits nothing from its caller: add the permit to that file too";
    Some(Diagnostic::new("NIKA-COMP-002", need.span, message).with_help(help))
}

fn without_a_block(survey: &Survey, mut unmet: Vec<&Need>, errors: &mut Vec<Diagnostic>) {
    unmet.dedup_by_key(|need| need.task);
    let inferred = infer::infer(survey);
    let help = format!(
        "add the block that it needs:\n{}",
        inferred.to_yaml().trim_end()
    );
    let fix = grant::add_block(survey.workflow, &inferred);
    for (position, need) in unmet.into_iter().enumerate() {
        let task = &survey.workflow[need.task].name;
        let message = format!(
            "`{task}` needs `{}`, but the workflow has no `permits:` block",
            need.grant
        );
        let mut finding = if need.in_child {
            Diagnostic::new("NIKA-COMP-002", need.span, message).answering_to("NIKA-AUTH-006")
        } else {
            Diagnostic::new("NIKA-AUTH-006", need.span, message)
        };
        if position == 0 {
            finding = finding.with_help(&help);
        }
        errors.push(
            finding
                .with_fix(fix.as_ref().filter(|_| position < MAX_DETAILED).cloned())
                .in_task(task),
        );
    }
}

fn outside_the_block(survey: &Survey, unmet: &[&Need], errors: &mut Vec<Diagnostic>) {
    // An untrusted default that escapes is more likely wrong than the permits are.
    let addable = |need: &Need| {
        need.entry()
            .filter(|entry| infer::is_inferable(entry) && !matches!(need.basis, Basis::Default(_)))
    };
    let mut categories_seen = Vec::new();
    let mut last_span = None;
    for (position, need) in unmet.iter().enumerate() {
        // A pattern in an agent's `tools:` stands for many tools; one finding is enough.
        if matches!(need.grant, Grant::Tool(_)) && last_span.replace(need.span) == Some(need.span) {
            continue;
        }
        let mut finding = escape(survey, need);
        if let Some(entry) = addable(need) {
            let category = entry.keys();
            if !categories_seen.contains(&category) {
                categories_seen.push(category);
                let all = unmet.iter().filter_map(|need| addable(need));
                let all: IndexSet<_> = all.filter(|other| other.keys() == category).collect();
                if all.len() > 1 {
                    finding =
                        finding.with_fix(grant::add_entries(survey.workflow, &Vec::from_iter(all)));
                }
            }
            if position < MAX_DETAILED {
                finding = finding.with_fix(grant::add_entries(survey.workflow, &[entry]));
            }
        }
        errors.push(finding.in_task(&survey.workflow[need.task].name));
    }
}

fn escape(survey: &Survey, need: &Need) -> Diagnostic {
    let why = survey.permits.why_not(&need.grant);
    let keys = need.grant.keys().join(".");
    let help = match (need.entry(), &survey.permits.exec) {
        (Some(Grant::AnyProgram), Exec::Programs(_)) => {
            "a list of programs cannot vouch for a shell line: use `command:`, or set `exec: true`"
                .to_owned()
        }
        (entry, _) => match entry.as_ref().and_then(Grant::entry) {
            Some(entry) => format!("if that is meant, add `{entry}` to `permits.{keys}`"),
            None => "if that is meant, set `permits.exec` to `true`".to_owned(),
        },
    };
    let finding = match &need.basis {
        _ if need.in_child => Diagnostic::new(
            "NIKA-COMP-002",
            need.span,
            format!("the called workflow needs more than its caller has: {why}"),
        ),
        Basis::Default(source) => Diagnostic::new(
            "NIKA-AUTH-008",
            need.span,
            format!("`{source}` is untrusted, and with its default {why}"),
        ),
        _ => Diagnostic::new("NIKA-SEC-004", need.span, why),
    };
    finding.with_help(help)
}
