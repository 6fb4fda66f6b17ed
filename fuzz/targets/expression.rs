//! Any expression is refused or evaluates without a panic, and brackets around it change nothing.

#![no_main]

use std::borrow::Cow;
use std::sync::LazyLock;

use holdpoint_language::expr::{self, Place, Scope};
use holdpoint_language::{Workflow, parse};
use serde_json::{Value, json};

static VALUES: LazyLock<Values> = LazyLock::new(|| {
    Values(json!({
        "n": 2, "big": u64::MAX, "low": i64::MIN, "x": 0.5, "s": "héllo", "z": null, "t": true,
        "bytes": {"bytes_base64": "AA=="},
        "output": {"list": [1, "two", {"k-k": [[]]}], "n": 2.0},
    }))
});

static WORKFLOW: LazyLock<Workflow> = LazyLock::new(|| {
    let text = "nika: t
inputs: { n: { type: integer }, s: { type: { union: [string, 'null'] } } }
const: { x: [1, 0.5] }
tasks: { a: { infer: { prompt: x }, returns: { object: { list: { array: string } } } } }";
    parse(text).0
});

/// Lends the same values under every namespace.
struct Values(Value);

impl Scope for Values {
    fn get(&self, place: Place<'_>) -> Option<Cow<'_, Value>> {
        match place {
            Place::Input(name)
            | Place::Const(name)
            | Place::With(name)
            | Place::Task { field: name, .. } => self.0.get(name).map(Cow::Borrowed),
            Place::Item | Place::Record(_) => Some(Cow::Borrowed(&self.0)),
            _ => None,
        }
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let expr = match expr::parse(text) {
        Ok(expr) => expr,
        Err(finding) => return assert!(text.get(finding.span.range()).is_some()),
    };
    expr.walk(&mut |part| assert!(text.get(part.span.range()).is_some()));
    WORKFLOW.type_of(WORKFLOW.task("a"), &expr).to_string();

    let value = expr.eval(&*VALUES).map_err(|failure| failure.code);
    if let Ok(bracketed) = expr::parse(&format!("({text})")) {
        assert_eq!(
            value,
            bracketed.eval(&*VALUES).map_err(|failure| failure.code)
        );
    }
});
