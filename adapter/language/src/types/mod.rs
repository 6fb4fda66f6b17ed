//! The type language: its grammar, relations and JSON Schema, and the types of expressions.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use holdpoint_protocol::Failure;
use indexmap::IndexMap;
use serde_json::{Map, Number, Value};

use crate::expr::{Expr, Scope};
use crate::{Task, Workflow};

/// A type in normal form. It displays briefly, as in `{title: string, tags?: [string]}`.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Type {
    /// Nothing is known. No author can write it.
    #[default]
    Unknown,
    Null,
    Bool,
    Integer(Bounds),
    Number(Bounds),
    String(Text),
    Bytes,
    Uri,
    Path,
    Duration,
    Timestamp,
    Enum(BTreeSet<String>),
    Array(Box<Type>),
    Map(Box<Type>),
    Object(Object),
    Union(Vec<Type>),
}

/// Inclusive bounds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bounds {
    pub min: Option<Number>,
    pub max: Option<Number>,
}

/// What a string must look like.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Text {
    pub pattern: Option<String>,
    pub min_len: Option<u64>,
    pub max_len: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Object {
    pub fields: IndexMap<String, FieldType>,
    /// Whether it admits fields that it does not declare.
    pub open: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FieldType {
    pub ty: Type,
    /// It may be absent, which is not the same as null.
    pub optional: bool,
}

/// Why a value does not fit a type.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{path}{problem}")]
pub struct Mismatch {
    /// Where in the value, as in `.items[2]`. Empty for the value itself.
    pub path: String,
    pub problem: String,
}

/// A value that a caller supplies for an input.
#[derive(Clone, Debug, PartialEq)]
pub enum Supplied {
    Value(Value),
    /// Text from a command line, which is read as the input's type.
    Text(String),
}

/// Everything that is wrong with the supplied inputs, one sentence each.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.join("\n"))]
pub struct InputErrors(pub Vec<String>);

impl Type {
    /// The type as JSON Schema 2020-12.
    pub fn to_schema(&self) -> Value {
        todo!()
    }

    pub fn validate(&self, _value: &Value) -> Result<(), Mismatch> {
        todo!()
    }

    /// The fields that a `.` after a value of this type can name.
    pub fn fields(&self) -> BTreeMap<&str, &Type> {
        todo!()
    }
}

impl fmt::Display for Type {
    fn fmt(&self, _f: &mut fmt::Formatter<'_>) -> fmt::Result {
        todo!()
    }
}

impl Workflow {
    /// The value of every input: what was supplied, else its default, else null.
    pub fn bind_inputs(
        &self,
        _supplied: impl IntoIterator<Item = (String, Supplied)>,
    ) -> Result<Map<String, Value>, InputErrors> {
        todo!()
    }

    /// Renders `outputs`, and holds each to its declared type.
    pub fn eval_outputs(&self, _scope: &dyn Scope) -> Result<Map<String, Value>, Failure> {
        todo!()
    }

    /// The type of `expr` as it stands in `task`, or in the envelope. A namespace is an object.
    pub fn type_of(&self, _task: Option<&Task>, _expr: &Expr) -> Type {
        todo!()
    }
}

impl Task {
    /// The JSON Schema that a model's reply must match: `schema`, or `returns` lowered.
    pub fn reply_schema(&self) -> Option<Value> {
        todo!()
    }

    /// Holds the output of one `exec` or `invoke` to `returns`.
    pub fn check_returns(&self, _output: &Value) -> Result<(), Failure> {
        todo!()
    }
}
