//! The `permits:` block that a workflow needs.

use std::collections::BTreeSet;

use serde_json::Value;

use super::survey::Survey;
use crate::permits::{self, Grant, Permits};
use crate::{Workflow, edit};

/// The codes of the errors that say an effect lacks its permit.
pub const MISSING_PERMITS: [&str; 4] = [
    "NIKA-AUTH-006",
    "NIKA-AUTH-008",
    "NIKA-COMP-002",
    "NIKA-SEC-004",
];

/// The needs of a workflow and of those that it calls.
#[derive(Clone, Debug, PartialEq)]
pub struct Inferred {
    pub permits: Permits,
    /// What was left out because it is computed, or because only the author should grant it.
    pub review: Vec<String>,
}

/// Works out the smallest block under which `workflow` runs. It never holds `env`, since what a
/// program reads from its environment cannot be seen.
pub fn infer_permits(workflow: &Workflow) -> Inferred {
    infer(&Survey::of(workflow))
}

pub(crate) fn infer(survey: &Survey) -> Inferred {
    let (mut grants, mut review) = (BTreeSet::new(), Vec::new());
    for need in &survey.needs {
        let task = &survey.workflow[need.task].name;
        match need.entry() {
            Some(grant) if is_inferable(&grant) => drop(grants.insert(grant)),
            Some(grant) => review.push(format!(
                "`{task}` needs `{grant}`, which is left for you to grant"
            )),
            None => review.push(format!(
                "`{task}` computes `{}`: list what it may be",
                need.grant
            )),
        }
    }
    review.dedup();
    Inferred {
        permits: grants.into_iter().collect(),
        review,
    }
}

/// Whether a tool may propose `grant`. Reaching outside the project or into this machine is the
/// author's own decision.
pub(super) fn is_inferable(grant: &Grant) -> bool {
    match grant {
        Grant::Read(path) | Grant::Write(path) => !permits::escapes_project(path),
        Grant::Host(host) => !permits::is_blocked_host(host),
        Grant::Program(_) | Grant::AnyProgram | Grant::Tool(_) => true,
    }
}

impl Inferred {
    /// The block as YAML, ready to paste.
    pub fn to_yaml(&self) -> String {
        let block = self.permits.to_json();
        let categories = block.as_object().into_iter().flatten();
        let lines: Vec<_> = categories
            .map(|(key, value)| format!("  {key}: {}\n", to_flow(value)))
            .collect();
        if lines.is_empty() {
            "permits: {}\n".to_owned()
        } else {
            format!("permits:\n{}", lines.concat())
        }
    }
}

/// A part of a block as YAML on one line.
pub(super) fn to_flow(value: &Value) -> String {
    match value {
        Value::Object(fields) => {
            let fields: Vec<_> = fields
                .iter()
                .map(|(key, value)| format!("{key}: {}", to_flow(value)))
                .collect();
            format!("{{ {} }}", fields.join(", "))
        }
        Value::Array(items) => format!(
            "[{}]",
            items.iter().map(to_flow).collect::<Vec<_>>().join(", ")
        ),
        Value::String(text) => edit::quote(text),
        other => other.to_string(),
    }
}
