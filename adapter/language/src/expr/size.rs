//! The limits on what expressions may build.
//!
//! A value can be repeated thousands of times in one template or list, so the limits are kept while
//! that is built, and not after.

use std::borrow::Cow;
use std::iter::Sum;
use std::ops::Add;

use holdpoint_protocol::{Category, Failure};
use serde_json::Value;

/// How much room a value takes. Its parts count too, since each takes far more memory than text.
#[derive(Clone, Copy, Debug, Default)]
pub struct Size {
    /// About as many as its JSON has.
    pub bytes: usize,
    pub values: usize,
}

impl Size {
    /// The most that a call, a fallback or an output may come to: the largest file or document, and
    /// room around it.
    pub const MAX_RENDERED: Self = Self {
        bytes: 80 << 20,
        values: 6_000_000,
    };

    pub fn of(value: &Value) -> Self {
        let inside = match value {
            Value::String(text) => Self::of_text(text.len()),
            Value::Array(items) => items.iter().map(Self::of).sum(),
            Value::Object(map) => {
                let entry = |(key, it): (&String, _)| Self::of_text(key.len()) + Self::of(it);
                map.iter().map(entry).sum()
            }
            _ => Self::default(),
        };
        inside
            + Self {
                bytes: 4,
                values: 1,
            }
    }

    pub fn of_text(bytes: usize) -> Self {
        Self { bytes, values: 0 }
    }

    /// Refuses something rendered of this size, if that is too large.
    pub fn check_rendered(self) -> Result<(), Failure> {
        self.check("its expressions", Self::MAX_RENDERED)
    }

    /// Refuses this size if it is past `limit`. `parts` names what came to it.
    pub fn check(self, parts: &str, limit: Self) -> Result<(), Failure> {
        let passed = if self.bytes > limit.bytes {
            format!("{} MiB", limit.bytes >> 20)
        } else if self.values > limit.values {
            format!("{} values", limit.values)
        } else {
            return Ok(());
        };
        let message = format!("{parts} come to more than the limit of {passed}");
        Err(Failure::new(
            "NIKA-IMPL-001",
            Category::ValidationError,
            message,
        ))
    }

    /// Adds `value` to the list or map of this size, and copies it if there is room.
    pub(super) fn take(&mut self, value: Cow<'_, Value>) -> Result<Value, Failure> {
        *self = *self + Self::of(&value);
        self.check_rendered().map(|()| value.into_owned())
    }
}

impl Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            bytes: self.bytes + other.bytes,
            values: self.values + other.values,
        }
    }
}

impl Sum for Size {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::default(), Self::add)
    }
}
