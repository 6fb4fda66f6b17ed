//! How a step ended: the spec's class, cause and payload.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::Failure;

/// How a step ended. Only the constructors make one, so every pair of class and cause is legal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outcome {
    pub cause: Cause,
    pub class: Class,
    #[serde(default)]
    pub payload: Payload,
}

/// The four terminal states, which are all that an edge reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    Success,
    Failure,
    Skipped,
    Cancelled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Normal,
    Recovered,
    VerbError,
    Timeout,
    RetryExhausted,
    Gate,
    ErrorSkip,
    Upstream,
    Operator,
    Budget,
}

/// What stopped a cancelled step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cancellation {
    Upstream,
    Operator,
    Budget,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Payload {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempts: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Box<Failure>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recovered_from: Option<Box<Failure>>,
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub value: Option<Arc<Value>>,
}

/// Reads a written `null` as a value, where serde would read it as an absence.
pub(crate) fn present<'de, D, T>(deserializer: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de>,
{
    T::deserialize(deserializer).map(Some)
}

impl Outcome {
    pub fn success(value: Arc<Value>, attempts: u32, recovered_from: Option<Failure>) -> Self {
        let cause = match recovered_from {
            Some(_) => Cause::Recovered,
            None => Cause::Normal,
        };
        let payload = Payload {
            attempts: Some(attempts),
            recovered_from: recovered_from.map(Box::new),
            value: Some(value),
            ..Payload::default()
        };
        Self {
            cause,
            class: Class::Success,
            payload,
        }
    }

    pub fn failure(error: Failure, attempts: u32) -> Self {
        let cause = if error.is_timeout() {
            Cause::Timeout
        } else if attempts > 1 {
            Cause::RetryExhausted
        } else {
            Cause::VerbError
        };
        let payload = Payload {
            attempts: Some(attempts),
            error: Some(Box::new(error)),
            ..Payload::default()
        };
        Self {
            cause,
            class: Class::Failure,
            payload,
        }
    }

    /// A skip by `on_error` keeps its error; one by `when` has none.
    pub fn skipped(error: Option<Failure>) -> Self {
        let cause = match error {
            Some(_) => Cause::ErrorSkip,
            None => Cause::Gate,
        };
        let payload = Payload {
            error: error.map(Box::new),
            ..Payload::default()
        };
        Self {
            cause,
            class: Class::Skipped,
            payload,
        }
    }

    pub fn cancelled(by: Cancellation) -> Self {
        let cause = match by {
            Cancellation::Upstream => Cause::Upstream,
            Cancellation::Operator => Cause::Operator,
            Cancellation::Budget => Cause::Budget,
        };
        let payload = Payload {
            reason: Some(cause.as_str().to_owned()),
            ..Payload::default()
        };
        Self {
            cause,
            class: Class::Cancelled,
            payload,
        }
    }

    /// The output, which is `null` for anything but a success.
    pub fn value(&self) -> &Value {
        self.payload.value.as_deref().unwrap_or(&Value::Null)
    }

    pub fn error(&self) -> Option<&Failure> {
        self.payload.error.as_deref()
    }
}

impl Class {
    pub const ALL: [Self; 4] = [Self::Success, Self::Failure, Self::Skipped, Self::Cancelled];

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|class| class.as_str() == name)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Success => "success",
            Self::Failure => "failure",
            Self::Skipped => "skipped",
            Self::Cancelled => "cancelled",
        }
    }
}

impl Cause {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Normal => "normal",
            Self::Recovered => "recovered",
            Self::VerbError => "verb_error",
            Self::Timeout => "timeout",
            Self::RetryExhausted => "retry_exhausted",
            Self::Gate => "gate",
            Self::ErrorSkip => "error_skip",
            Self::Upstream => "upstream",
            Self::Operator => "operator",
            Self::Budget => "budget",
        }
    }
}
