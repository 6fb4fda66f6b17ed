//! What the words of an expression, the providers and the error codes mean.

use holdpoint_language::catalogue::{Code, Provider, Wire};
use holdpoint_language::expr::{Function, Root};

use super::callee::{Callee, Parameter};
use super::markup::Markup;

pub(super) fn function(function: Function) -> Callee<'static> {
    #[rustfmt::skip]
    let [name, ty, result, doc] = match function {
        Function::Size => ["value", "string | list | map", "integer", "The number of characters, items or entries."],
        Function::Has => ["reference", "any", "bool", "Whether the reference leads to a value that is not null."],
        Function::Contains => ["part", "string", "bool", "Whether the string holds `part`."],
        Function::StartsWith => ["prefix", "string", "bool", "Whether the string begins with `prefix`."],
        Function::EndsWith => ["suffix", "string", "bool", "Whether the string ends with `suffix`."],
    };
    Callee {
        name: function.as_str(),
        parameters: vec![Parameter {
            name,
            ty: ty.to_owned(),
            required: true,
            doc: Markup::default(),
            words: Vec::new(),
        }],
        result: result.to_owned(),
        doc: Markup::default().prose(doc),
    }
}

pub(super) fn root(root: &Root) -> Option<&'static str> {
    Some(match root {
        Root::Inputs => "The values that the caller supplies.",
        Root::Const => "The workflow's fixed values.",
        Root::Secrets => "Sensitive values, which are masked wherever they would be shown.",
        Root::With => "This task's own bindings.",
        Root::Tasks => {
            "The record of each task. Bind it under `with`, which makes this task wait for it."
        }
        Root::Group => "The records of a group's members, as a list.",
        Root::Run => "Facts about this run: `scheduled_for` and `missed`.",
        Root::Item => "The item of `for_each` that this run of the task is for.",
        Root::Index => "The position of `item` in its list, from 0.",
        Root::Unknown(_) => return None,
    })
}

/// A field of a task's record.
pub(super) fn record_field(field: &str) -> Option<&'static str> {
    Some(match field {
        "output" => "What the task produced. It is null if the task was skipped.",
        "status" => "How the task settled. Reading it waits for any outcome.",
        "cause" => "Why the task settled as it did, such as `timeout`.",
        "error" => "What went wrong. Reading it admits a failure or a skip.",
        "started_at" => "When the task started.",
        "ended_at" => "When the task settled.",
        "duration_ms" => "How long the task took, in milliseconds.",
        _ => return None,
    })
}

pub(super) fn provider(provider: &Provider) -> Markup {
    Markup::default().prose(match (provider.wire, provider.key_variable) {
        (Wire::Mock, _) => "Answers within Holdpoint, with no key and no network.".to_owned(),
        (_, Some(key)) => format!("Calls `{}` with the key in `{key}`.", provider.base_url),
        (_, None) => format!("Calls `{}`.", provider.base_url),
    })
}

pub(super) fn code(code: &Code) -> Markup {
    Markup::default()
        .prose(code.summary)
        .prose(code.explanation)
}
