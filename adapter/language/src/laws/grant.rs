//! Fixes that add to `permits:`. They widen authority, so none is applied unasked.

use serde_json::{Value, json};

use super::infer::{Inferred, infer_permits, is_inferable, to_flow};
use crate::permits::Grant;
use crate::yaml::{Kind, Style};
use crate::{Fix, Workflow, edit};

/// Permits `grant`, in the workflow's block or else in a new one.
pub(crate) fn add(workflow: &Workflow, grant: Grant) -> Option<Fix> {
    if workflow.permits.is_none() {
        return add_block(workflow, &infer_permits(workflow));
    }
    is_inferable(&grant).then(|| add_entries(workflow, &[grant]))?
}

/// Adds the whole block to a workflow that has none.
pub(super) fn add_block(workflow: &Workflow, inferred: &Inferred) -> Option<Fix> {
    let root = workflow
        .document
        .root()
        .filter(|root| root.entry("permits").is_none())?;
    let flow = to_flow(&inferred.permits.to_json());
    let mut edit = edit::insert_before(root, root.entry("tasks")?, "permits", &flow);
    if root.style() == Style::Block && edit.text.starts_with("permits") {
        edit.text = inferred
            .to_yaml()
            .replace('\n', edit::newline(workflow.text()));
    }
    Some(Fix::suggested(
        "Add the permits that the workflow needs",
        vec![edit],
    ))
}

/// Adds `grants`, which are all of one category, to the block.
pub(super) fn add_entries(workflow: &Workflow, grants: &[Grant]) -> Option<Fix> {
    let first = grants.first()?;
    let any_program = grants.contains(&Grant::AnyProgram);
    let entries: Vec<_> = grants.iter().filter_map(Grant::entry).collect();
    let list = if any_program {
        json!(true)
    } else {
        json!(entries)
    };
    let title = match grants {
        [grant] => format!("Permit `{grant}`"),
        _ => format!(
            "Add {} entries to `permits.{}`",
            grants.len(),
            first.keys().join(".")
        ),
    };
    let mut node = workflow.document.root()?.get("permits")?;
    let mut keys = first.keys();
    while let [key, deeper @ ..] = keys {
        let wanted = if deeper.is_empty() {
            Kind::List
        } else {
            Kind::Map
        };
        let Some(inner) = node
            .get(key)
            .filter(|inner| inner.kind() == wanted && !any_program)
        else {
            let value = deeper
                .iter()
                .fold(list, |value, key| Value::from_iter([(*key, value)]));
            return Some(Fix::suggested(
                title,
                vec![edit::set(node, key, &to_flow(&value))],
            ));
        };
        (node, keys) = (inner, deeper);
    }
    let edit = if node.items().next().is_none() {
        crate::Edit::replace(node.span(), to_flow(&list))
    } else {
        let template = edit::push(node, "");
        let items = entries
            .iter()
            .map(|entry| template.text.clone() + &edit::quote(entry));
        crate::Edit::replace(template.span, items.collect::<Vec<_>>().concat())
    };
    Some(Fix::suggested(title, vec![edit]))
}
