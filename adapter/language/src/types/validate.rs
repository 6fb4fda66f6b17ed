//! Holds a value to a type.

use std::fmt;

use serde_json::{Map, Value};

use super::{DurationError, Object, Text, Type, parse_duration, pattern};
use crate::expr::{describe, is_bytes};

/// Why a value does not fit a type. It never quotes the value, which may be secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Mismatch {
    /// Where in the value, as in `.items[2]`. Empty for the value itself.
    pub path: String,
    pub problem: String,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_empty() {
            write!(f, "at `{}`, ", self.path)?;
        }
        f.write_str(&self.problem)
    }
}

impl Mismatch {
    fn new(problem: String) -> Self {
        let path = String::new();
        Self { path, problem }
    }

    fn under(mut self, step: &str) -> Self {
        self.path.insert_str(0, step);
        self
    }
}

impl Type {
    pub fn validate(&self, value: &Value) -> Result<(), Mismatch> {
        let fits = match (self, value) {
            (Self::Array(ty), Value::Array(items)) => {
                let check = |(index, item)| {
                    ty.validate(item)
                        .map_err(|wrong| wrong.under(&format!("[{index}]")))
                };
                return items.iter().enumerate().try_for_each(check);
            }
            (Self::Map(ty), Value::Object(entries)) => {
                return entries
                    .iter()
                    .try_for_each(|(key, value)| validate_field(ty, key, value));
            }
            (Self::Object(object), Value::Object(entries)) => return object.validate(entries),
            (Self::Unknown, _)
            | (Self::Null, Value::Null)
            | (Self::Bool, Value::Bool(_))
            | (Self::Path | Self::Bytes, Value::String(_)) => true,
            (Self::Bytes, _) => is_bytes(value),
            (Self::Integer(bounds), Value::Number(number)) => {
                number.as_f64().is_some_and(|number| number.fract() == 0.0) && bounds.admit(number)
            }
            (Self::Number(bounds), Value::Number(number)) => bounds.admit(number),
            (Self::String(rules), Value::String(text)) => rules.admit(text)?,
            (Self::Enum(words), Value::String(text)) => words.contains(text),
            (Self::Uri, Value::String(text)) => url::Url::parse(text).is_ok(),
            (Self::Duration, Value::String(text)) => {
                parse_duration(text) != Err(DurationError::Malformed)
            }
            (Self::Timestamp, Value::String(text)) => text.parse::<jiff::Timestamp>().is_ok(),
            (Self::Union(members), _) => {
                let mut inner = None;
                for member in members {
                    let Err(mismatch) = member.validate(value) else {
                        return Ok(());
                    };
                    // A member that failed only somewhere inside is the one that was meant.
                    inner = inner.or(Some(mismatch).filter(|mismatch| !mismatch.path.is_empty()));
                }
                if let Some(mismatch) = inner {
                    return Err(mismatch);
                }
                false
            }
            _ => false,
        };
        if fits {
            return Ok(());
        }
        let is_right_kind =
            !value.is_array() && !value.is_object() && self.may_overlap(&Self::of_value(value));
        let qualifier = if is_right_kind {
            " that does not fit"
        } else {
            ""
        };
        Err(Mismatch::new(format!(
            "expected `{self}`, found {}{qualifier}",
            describe(value)
        )))
    }
}

impl Object {
    fn validate(&self, entries: &Map<String, Value>) -> Result<(), Mismatch> {
        for (name, field) in &self.fields {
            match entries.get(name) {
                Some(value) => validate_field(&field.ty, name, value)?,
                None if field.optional => {}
                None => return Err(Mismatch::new(format!("the field `{name}` is missing"))),
            }
        }
        match entries
            .keys()
            .find(|key| !self.open && !self.fields.contains_key(*key))
        {
            Some(extra) => Err(Mismatch::new(format!("the type has no field `{extra}`"))),
            None => Ok(()),
        }
    }
}

fn validate_field(ty: &Type, name: &str, value: &Value) -> Result<(), Mismatch> {
    ty.validate(value)
        .map_err(|wrong| wrong.under(&format!(".{name}")))
}

impl Text {
    fn admit(&self, text: &str) -> Result<bool, Mismatch> {
        let length = || text.chars().count() as u64;
        if self.min_len.is_some_and(|min| length() < min)
            || self.max_len.is_some_and(|max| length() > max)
        {
            return Ok(false);
        }
        let Some(source) = &self.pattern else {
            return Ok(true);
        };
        let too_large = || {
            Mismatch::new(format!(
                "the pattern `{source}` repeats too much to be matched"
            ))
        };
        pattern::is_match(source, text).ok_or_else(too_large)
    }
}
