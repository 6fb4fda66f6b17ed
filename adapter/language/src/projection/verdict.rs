//! The checker's verdict, as `check --json` prints it and `nika:compose` returns it.

use holdpoint_protocol::Category;
use serde::Serialize;
use serde_json::Value;

use crate::edit::{last_line, line_at};
use crate::laws::infer::{MISSING_PERMITS, infer};
use crate::laws::survey::{Basis, Survey};
use crate::model::Law;
use crate::{Checked, Diagnostic, catalogue};

#[derive(Debug, Serialize)]
pub struct Verdict<'a> {
    valid: bool,
    errors: Vec<Error<'a>>,
    lints: Vec<Lint<'a>>,
    certificate: Certificate<'a>,
}

#[derive(Debug, Serialize)]
struct Error<'a> {
    code: &'static str,
    namespace: &'static str,
    category: Category,
    #[serde(flatten)]
    finding: Finding<'a>,
}

#[derive(Debug, Serialize)]
struct Lint<'a> {
    rule: &'static str,
    #[serde(flatten)]
    finding: Finding<'a>,
}

#[derive(Clone, Debug, Serialize)]
struct Finding<'a> {
    task: Option<&'a str>,
    /// What is wrong.
    message: &'a str,
    /// The message, then what to do about it.
    detail: String,
    /// From 1.
    line: usize,
    /// From 1, in characters.
    column: usize,
}

/// What a reviewer needs to know of the workflow's authority.
#[derive(Debug, Serialize)]
struct Certificate<'a> {
    effects: Effects,
    lifts: Vec<Lift<'a>>,
    /// The targets that depend on a run's values, and are judged then.
    deferred: Vec<Deferred<'a>>,
}

#[derive(Debug, Serialize)]
struct Deferred<'a> {
    task: &'a str,
    permit: String,
}

#[derive(Debug, Serialize)]
struct Effects {
    boundary_declared: bool,
    needed: Value,
    escapes: usize,
}

#[derive(Debug, Serialize)]
struct Lift<'a> {
    task: &'a str,
    law: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<&'a str>,
    because: &'a str,
}

/// The verdict on `checked`. A finding that answers to two codes is listed under each.
pub fn verdict(checked: &Checked) -> Verdict<'_> {
    let workflow = &*checked.workflow;
    let errors = findings(workflow.text(), &checked.errors).flat_map(|(error, finding)| {
        let category = move |code| {
            if code == error.code {
                error.category
            } else {
                catalogue::category(code)
            }
        };
        error.codes().map(move |code| Error {
            code,
            namespace: catalogue::namespace(code),
            category: category(code),
            finding: finding.clone(),
        })
    });
    let lints = findings(workflow.text(), &checked.lints).map(|(lint, finding)| Lint {
        rule: lint.code,
        finding,
    });
    let exemptions = workflow.tasks.iter().flat_map(|task| {
        task.lift.iter().map(|lift| Lift {
            task: &task.name,
            law: match lift.law {
                Law::Taint => "taint",
                Law::DataAsCode => "data-as-code",
            },
            from: lift.from.as_ref().map(|from| from.as_str()),
            because: &lift.because,
        })
    });
    let survey = Survey::of(workflow);
    let deferred = survey
        .needs
        .iter()
        .filter(|need| !matches!(need.basis, Basis::Written | Basis::Loaded));
    let deferred = deferred.map(|need| Deferred {
        task: &workflow[need.task].name,
        permit: need.grant.keys().join("."),
    });
    let effects = Effects {
        boundary_declared: workflow.permits.is_some(),
        needed: infer(&survey).permits.to_json(),
        escapes: checked
            .errors
            .iter()
            .filter(|error| MISSING_PERMITS.contains(&error.code))
            .count(),
    };
    Verdict {
        valid: checked.is_valid(),
        errors: errors.collect(),
        lints: lints.collect(),
        certificate: Certificate {
            effects,
            lifts: exemptions.collect(),
            deferred: deferred.collect(),
        },
    }
}

/// Places findings, which are in source order, in one pass over `text`.
fn findings<'a>(
    text: &'a str,
    diagnostics: &'a [Diagnostic],
) -> impl Iterator<Item = (&'a Diagnostic, Finding<'a>)> {
    let (mut offset, mut line, mut column) = (0, 1, 1);
    diagnostics.iter().map(move |diagnostic| {
        if diagnostic.span.start < offset {
            (offset, line, column) = (0, 1, 1);
        }
        let passed = text.get(offset..diagnostic.span.start).unwrap_or_default();
        let on_its_line = passed[line_at(passed, passed.len()).range()]
            .chars()
            .count();
        match last_line(passed) - 1 {
            0 => column += on_its_line,
            endings => (line, column) = (line + endings, 1 + on_its_line),
        }
        offset = diagnostic.span.start;
        let (task, message) = (diagnostic.task.as_deref(), diagnostic.message.as_str());
        let detail = diagnostic
            .help
            .as_ref()
            .map_or_else(|| message.to_owned(), |help| format!("{message} — {help}"));
        (
            diagnostic,
            Finding {
                task,
                message,
                detail,
                line,
                column,
            },
        )
    })
}
