//! Evaluates expressions over values that a [`Scope`] lends.

use std::borrow::Cow;

use holdpoint_protocol::Failure;
use serde_json::Value;

use super::{Expr, Root};

/// Lends the values that references name.
pub trait Scope {
    /// The value at `place`, or `None` if nothing is there.
    fn get(&self, place: Place<'_>) -> Option<Cow<'_, Value>>;
}

/// The start of a reference. The evaluator takes the remaining steps itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place<'a> {
    Input(&'a str),
    Const(&'a str),
    Secret(&'a str),
    With(&'a str),
    /// `tasks.<name>.<field>`: a field of the record, or an `extract` binding.
    Task {
        name: &'a str,
        field: &'a str,
    },
    /// `group.<name>`: the list of its members' records.
    Group(&'a str),
    /// `run.<name>`.
    Run(&'a str),
    Item,
    Index,
    /// All of `tasks.<name>`. Only a debugger's expression asks for it.
    Record(&'a str),
    /// A root with no step, such as all of `with`, or a name that the language does not define.
    Whole(&'a Root),
}

impl Expr {
    /// The expression's value, borrowed from `scope` where it is a part of something there.
    pub fn eval<'a>(&'a self, _scope: &'a dyn Scope) -> Result<Cow<'a, Value>, Failure> {
        todo!()
    }

    /// The value of a condition, which must be a boolean.
    pub fn eval_bool(&self, _scope: &dyn Scope) -> Result<bool, Failure> {
        todo!()
    }
}

/// A value as it appears inside a string: text as it is, and anything else as sorted, compact JSON.
pub fn to_text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => Cow::Borrowed(text),
        other => Cow::Owned(holdpoint_protocol::canonical::to_string(other)),
    }
}
