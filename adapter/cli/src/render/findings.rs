//! A workflow's findings, each with the source that it points at.

use std::fmt::Write;

use holdpoint_language::{Checked, Diagnostic};

use super::Inert;

/// The errors of `checked`, styled for a terminal.
pub(crate) fn errors(checked: &Checked) -> String {
    let mut text = String::new();
    for Diagnostic { code, message, .. } in &checked.errors {
        writeln!(text, "error[{code}]: {}", Inert(message)).ok();
    }
    text
}
