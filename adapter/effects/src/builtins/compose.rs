//! `nika:compose`: the checker's verdict on an agent's draft, which is never run.

use std::path::Path;

use holdpoint_language::{Diagnostic, MemoryFiles, check};
use serde_json::{Value, json};

use super::Args;

/// The draft is checked alone: an agent must not learn of files that its permits do not reach.
pub(super) fn compose(args: Args) -> Value {
    let draft = args.required("workflow_yaml");
    let checked = check(Path::new("draft.nika"), draft, &MemoryFiles::default());
    let line_ends: Vec<_> = draft.match_indices('\n').map(|(at, _)| at).collect();
    let describe = |finding: &Diagnostic| {
        json!({
            "code": finding.code,
            "detail": finding.message,
            "help": finding.help,
            "task": finding.task,
            "line": 1 + line_ends.partition_point(|end| *end < finding.span.range().start),
        })
    };
    json!({
        "valid": checked.is_valid(),
        "errors": checked.errors.iter().map(describe).collect::<Value>(),
        "lints": checked.lints.iter().map(describe).collect::<Value>(),
    })
}
