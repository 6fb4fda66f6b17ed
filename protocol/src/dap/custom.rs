//! What Holdpoint adds to the protocol: launch and attach settings, two requests, three events.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Step;
use crate::approval::Gate;
use crate::resident::OneOrMany;

/// The arguments of `launch`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LaunchArguments {
    pub workflow: Option<PathBuf>,
    /// The project. It defaults to the adapter's own folder.
    pub cwd: Option<PathBuf>,
    pub inputs: Option<Map<String, Value>>,
    /// Inputs as `NAME=VALUE`, read by their declared types. It suits an editor's prompts.
    pub vars: Option<Vec<String>>,
    pub model: Option<String>,
    /// Applied over `env_file`. A null removes a variable.
    pub env: Option<BTreeMap<String, Option<String>>>,
    pub env_file: Option<PathBuf>,
    pub stop_on_entry: Option<bool>,
    pub no_debug: Option<bool>,
    /// In seconds.
    pub approval_ttl: Option<u64>,
    pub max_cost_usd: Option<f64>,
    pub request_id: Option<String>,
    pub pins: Option<BTreeMap<Step, Value>>,
    pub review_writes: Option<bool>,
    /// A journal, or `latest`.
    pub resume: Option<PathBuf>,
    /// The steps that a resume runs again.
    pub from: Option<OneOrMany>,
    /// The side effects of unknown outcome that did happen, each with its output.
    pub assume: Option<BTreeMap<Step, Value>>,
    /// A journal, or `latest`.
    pub replay: Option<PathBuf>,
    /// Asks for the `holdpoint/…` events.
    pub custom_events: Option<bool>,
}

/// The arguments of `restart`.
#[derive(Clone, Debug, Deserialize)]
pub struct RestartArguments {
    pub arguments: Option<LaunchArguments>,
}

/// The arguments of `attach`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AttachArguments {
    /// A journal of the run, or `latest`.
    pub run: Option<PathBuf>,
    pub url: Option<String>,
    pub token_file: Option<PathBuf>,
    pub job: Option<String>,
    pub cwd: Option<PathBuf>,
    pub stop_on_entry: Option<bool>,
    pub custom_events: Option<bool>,
}

/// The arguments of `holdpoint/answer`. Its response is the decision.
#[derive(Clone, Debug, Deserialize)]
pub struct AnswerArguments {
    /// A ticket's digest, or a unique prefix of it.
    pub ticket: String,
    pub value: Value,
    pub reason: Option<String>,
}

/// The body of the `holdpoint/gates` response and event: the gates that wait, oldest first.
#[derive(Clone, Debug, Serialize)]
pub struct Gates {
    pub gates: Vec<Value>,
    /// How many wait, whether or not they are listed.
    pub total: usize,
}

impl Gates {
    /// Lists the first `most`. Each is as `holdpoint gates --json` has it, but `ticket` is the
    /// digest that `holdpoint/answer` takes, and `expires` is spelt out.
    pub fn new<'a>(mut waiting: impl Iterator<Item = &'a Gate>, most: usize) -> Self {
        let list = |gate: &Gate| {
            let mut listed = serde_json::json!(gate);
            listed["ticket"] = gate.digest.to_string().into();
            listed["expires"] = gate.ticket.expires_at().to_string().into();
            listed
        };
        let gates: Vec<_> = waiting.by_ref().take(most).map(list).collect();
        let total = gates.len() + waiting.count();
        Self { gates, total }
    }
}

/// The body of the `holdpoint/tasks` event.
#[derive(Clone, Debug, Serialize)]
pub struct Tasks {
    /// The workflow whose tasks these are.
    pub workflow: PathBuf,
    /// Every task that is not listed is pending. Otherwise it is as it was.
    pub reset: bool,
    /// Statuses by task id, as of the moment that is shown.
    pub tasks: BTreeMap<String, &'static str>,
    /// The task at which the cursor is stopped.
    pub current: Option<String>,
}

/// The body of the `holdpoint/review` event: a write that waits for `apply` or `discard`.
#[derive(Clone, Debug, Serialize)]
pub struct Review {
    pub task: Step,
    pub files: Vec<ReviewedFile>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ReviewedFile {
    pub path: PathBuf,
    /// Null for a file that does not exist yet.
    pub before: Option<String>,
    /// Null for a file that will be removed.
    pub after: Option<String>,
}
