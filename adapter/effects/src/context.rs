//! What a call is told about its run, and how it reports while it works.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use holdpoint_language::permits::Permits;
use jiff::Timestamp;
use serde_json::Value;

/// Environment variables by name.
pub type Environment = BTreeMap<String, String>;

/// What holds for every call of a run.
#[derive(Clone, Default)]
pub struct Setup {
    /// The absolute folder that relative paths start from.
    pub root: PathBuf,
    /// The run's ambient variables. The process's own are never read.
    pub env: Arc<Environment>,
    /// Absolute paths that no permit reaches, such as the claim root.
    pub forbidden: Vec<PathBuf>,
    /// Absolute paths that nothing may write, such as journals and stores.
    pub read_only: Vec<PathBuf>,
}

/// What holds for one call.
#[derive(Clone, Default)]
pub struct Context {
    pub permits: Arc<Permits>,
    pub progress: Sink,
    /// What the run may still spend on models.
    pub cost_cap_usd: Option<f64>,
    /// The time on the run's virtual clock. Absent, the system's clock is read.
    pub now: Option<Timestamp>,
    /// This call's seed, when the run's entropy is declared. Absent, chance is the system's.
    pub seed: Option<u64>,
    /// When the run first started, which is jq's `now`.
    pub started: Option<Timestamp>,
    /// Whether the task lifts the data-as-code law, so that a redirect may lead to a script.
    pub lifts_data_as_code: bool,
}

impl Context {
    pub(crate) fn start(&self) -> Timestamp {
        self.started.or(self.now).unwrap_or_else(Timestamp::now)
    }
}

/// What a call reports before it settles. Secrets are not yet masked.
#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    /// A piece of a model's reply.
    Tokens(String),
    Stdout(String),
    Stderr(String),
    /// A `nika:log` record.
    Log {
        level: String,
        message: String,
        data: Option<Value>,
    },
    /// A `nika:emit` record.
    Emit {
        event: String,
        payload: Value,
    },
    /// The egress proxy's verdict on one connection of a command, for the journal.
    Egress {
        host: String,
        port: u16,
        allowed: bool,
        bytes: u64,
    },
}

/// Receives a call's progress, on whichever thread runs the call. The default drops it.
#[derive(Clone, Default)]
pub struct Sink(Option<Arc<dyn Fn(Progress) + Send + Sync>>);

impl Sink {
    /// `receive` must not block.
    pub fn new(receive: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(receive)))
    }

    pub fn send(&self, progress: Progress) {
        if let Some(receive) = &self.0 {
            receive(progress);
        }
    }
}
