//! Runs jq programs within stated limits.
//!
//! jaq has no budget for steps, stack or memory. So a program runs in this process only when its
//! shape proves it cheap on the input at hand; any other goes to a worker process, which the
//! system confines and which we can end.

mod evaluate;
mod worker;

use std::sync::Arc;

use holdpoint_protocol::{Category, Failure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::value::weighs_at_most;
use evaluate::Programs;
use worker::Workers;
pub(crate) use worker::serve_if_asked;

/// The most work, in values and bytes, that is worth less than a trip to another thread.
const QUICK_WORK: usize = 1 << 18;

/// Why a program gave no value.
#[derive(Debug, thiserror::Error, Serialize, Deserialize)]
pub(crate) enum Error {
    #[error("the jq program does not compile: {0}")]
    Compile(String),
    #[error("the jq program gave no value; `// null` after it supplies one")]
    NoValue,
    #[error("the jq program gave several values; `[ … ]` around it collects them")]
    SeveralValues,
    #[error("the jq program failed: {0}")]
    Failed(String),
    #[error("the jq program was stopped: {0}")]
    Limit(String),
}

impl Error {
    /// The failure of an `extract:` binding.
    pub(crate) fn in_binding(&self, name: &str) -> Failure {
        let (code, category) = match self {
            Self::Compile(_) => ("NIKA-VAR-005", Category::ValidationError),
            Self::NoValue | Self::SeveralValues => ("NIKA-VAR-002", Category::VariableError),
            Self::Failed(_) | Self::Limit(_) => ("NIKA-VAR-004", Category::VariableError),
        };
        Failure::new(code, category, format!("binding `{name}`: {self}"))
    }
}

/// The compiled programs and the workers of one run.
#[derive(Default)]
pub(crate) struct Jq {
    programs: Arc<Programs>,
    workers: Workers,
}

impl Jq {
    /// Fails if `text` does not compile.
    pub(crate) fn check(&self, text: &str) -> Result<(), Error> {
        self.programs.get(text).map(drop)
    }

    /// The one value that `text` makes of `input`, with `now` as its clock.
    pub(crate) async fn run(
        &self,
        text: &str,
        input: &Value,
        now: Timestamp,
    ) -> Result<Value, Error> {
        let program = self.programs.get(text)?;
        let now = now.as_duration().as_secs_f64();
        let affordable = program.growth().map(|growth| QUICK_WORK / growth.max(1));
        if affordable.is_some_and(|limit| weighs_at_most(input, limit)) {
            return evaluate::run(&program, input, now);
        }
        if worker::is_available() {
            return self.workers.run(text, input, now).await;
        }
        let input = input.clone();
        crate::files::blocking(move || evaluate::run(&program, &input, now)).await
    }
}
