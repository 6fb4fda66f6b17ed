//! Entries of `permits:` that are computed, or that could never take effect.

use crate::permits;
use crate::yaml::Node;
use crate::{Diagnostic, Workflow};

const LISTS: [&[&str]; 6] = [
    &["fs", "read"],
    &["fs", "write"],
    &["net", "http"],
    &["exec"],
    &["tools"],
    &["env"],
];

pub(super) fn check(workflow: &Workflow, errors: &mut Vec<Diagnostic>) {
    for keys in LISTS {
        let entries = entries(workflow, keys).enumerate();
        errors.extend(entries.filter_map(|(index, entry)| judge(keys, index, entry)));
    }
}

/// The entries of the list at `keys` under `permits:`, as they were written.
pub(crate) fn entries<'a>(
    workflow: &'a Workflow,
    keys: &[&str],
) -> impl Iterator<Item = Node<'a>> + use<'a> {
    let block = workflow
        .document
        .root()
        .and_then(|root| root.get("permits"));
    let list = block.and_then(|block| keys.iter().try_fold(block, |node, key| node.get(key)));
    list.into_iter().flat_map(Node::items)
}

fn judge(keys: &[&str], index: usize, entry: Node) -> Option<Diagnostic> {
    let text = entry.as_str()?;
    let (code, message, help) = match keys {
        _ if text.contains("${{") => (
            "NIKA-AUTH-007",
            format!("`permits.{}[{index}]` is computed", keys.join(".")),
            "write it out: whoever supplied the value would choose what is allowed",
        ),
        ["env"] if permits::is_dangerous_env(text) => (
            "NIKA-AUTH-009",
            format!("`{text}` can make a process load other code, and is never passed on"),
            "remove the entry",
        ),
        ["net", _] if text != "*" && text.contains('*') => (
            "NIKA-AUTH-010",
            format!("`{text}` is not an exact host"),
            "list each host, or write \"*\" alone for every public one",
        ),
        ["net", _] if permits::is_blocked_host(text) && !permits::is_loopback_literal(text) => (
            "NIKA-SEC-005",
            format!("`{text}` is not a public host, so this entry can never take effect"),
            "remove it; of the hosts that are not public, only loopback can be permitted",
        ),
        _ => return None,
    };
    Some(Diagnostic::new(code, entry.span(), message).with_help(help))
}
