//! The language's typed error, as a task's `.error` shows it.

use std::borrow::Cow;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

const TIMEOUT: &str = "NIKA-TIMEOUT-001";

/// Why a call or a task failed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{code}: {message}")]
pub struct Failure {
    pub code: Cow<'static, str>,
    #[serde(default)]
    pub category: Category,
    pub message: String,
    /// Whether another attempt might succeed.
    #[serde(default)]
    pub transient: bool,
    /// The call may have had its effect all the same, as after a timeout or a lost connection.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub uncertain: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub details: Option<Box<Map<String, Value>>>,
}

/// The spec's closed set of error categories.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Category {
    ParseError,
    ValidationError,
    VariableError,
    ProviderError,
    NetworkError,
    ToolError,
    ProcessError,
    BudgetError,
    SecurityError,
    TimeoutError,
    Cancelled,
    #[default]
    #[serde(other)]
    InternalError,
}

impl Failure {
    /// A definite failure that another attempt would not mend.
    pub fn new(
        code: impl Into<Cow<'static, str>>,
        category: Category,
        message: impl Into<String>,
    ) -> Self {
        Self {
            code: code.into(),
            category,
            message: message.into(),
            transient: false,
            uncertain: false,
            details: None,
        }
    }

    /// A task ran out of its `timeout:`, perhaps in the middle of a side effect.
    pub fn timeout(limit: Duration) -> Self {
        let message = format!("the task ran for longer than its timeout of {limit:?}");
        Self::new(TIMEOUT, Category::TimeoutError, message)
    }

    pub fn is_timeout(&self) -> bool {
        self.code == TIMEOUT
    }

    pub fn transient(mut self, transient: bool) -> Self {
        self.transient = transient;
        self
    }

    pub fn uncertain(mut self, uncertain: bool) -> Self {
        self.uncertain = uncertain;
        self
    }

    pub fn with_detail(mut self, key: &str, value: impl Into<Value>) -> Self {
        let details = self.details.get_or_insert_default();
        details.insert(key.to_owned(), value.into());
        self
    }

    pub fn detail(&self, key: &str) -> Option<&Value> {
        self.details.as_ref()?.get(key)
    }
}
