//! Schedules and their slots.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

/// What to run, and when.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Draft {
    /// A path under the resident's workflows folder. Each slot runs the file as it then is.
    #[schema(example = "hello.nika")]
    pub workflow: String,
    #[serde(default)]
    #[schema(value_type = Object)]
    pub inputs: Map<String, Value>,
    /// Inputs as text, each read by its declared type, as `--var` gives them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub vars: BTreeMap<String, String>,
    pub when: When,
    #[serde(default)]
    pub missed: Missed,
    #[serde(default)]
    pub overlap: Overlap,
    /// The most that one slot's job may spend on models.
    #[serde(default)]
    #[schema(minimum = 0)]
    pub max_cost_usd: Option<f64>,
    #[serde(default = "active_by_default")]
    pub active: bool,
}

fn active_by_default() -> bool {
    true
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum When {
    Once {
        #[schema(value_type = String, format = DateTime)]
        at: jiff::Timestamp,
    },
    Cadence {
        /// A time zone, then the five fields of cron.
        #[schema(example = "TZ=Europe/Paris 0 9 * * 1-5")]
        expression: String,
    },
}

/// What becomes of slots that passed while the resident was stopped or the machine asleep.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Missed {
    #[default]
    Skip,
    /// The latest of them fires.
    CatchUpOnce,
    /// The latest of them fire, up to a limit, one after another.
    CatchUp,
}

/// What becomes of a slot that is due while the schedule's last job has not settled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Overlap {
    #[default]
    Skip,
    /// It fires when that job settles.
    Queue,
    /// That job is cancelled, and then it fires.
    Replace,
}

/// A stored schedule: its draft, and where it stands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Schedule {
    pub id: String,
    /// Changes with every change to the draft. The `ETag` holds it in quotes.
    pub revision: String,
    pub workflow: String,
    #[schema(value_type = Object)]
    pub inputs: Map<String, Value>,
    /// Inputs as text, each read by its declared type, as `--var` gives them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub vars: BTreeMap<String, String>,
    pub when: When,
    pub missed: Missed,
    pub overlap: Overlap,
    pub max_cost_usd: Option<f64>,
    pub active: bool,
    /// The next few slots.
    #[schema(value_type = Vec<String>)]
    pub next: Vec<jiff::Timestamp>,
    /// What became of the latest slots, newest first.
    pub slots: Vec<Slot>,
}

impl Schedule {
    pub fn into_draft(self) -> Draft {
        Draft {
            workflow: self.workflow,
            inputs: self.inputs,
            vars: self.vars,
            when: self.when,
            missed: self.missed,
            overlap: self.overlap,
            max_cost_usd: self.max_cost_usd,
            active: self.active,
        }
    }
}

/// The answer to putting a draft.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Applied {
    /// False if the schedule already had this draft.
    pub changed: bool,
    #[serde(flatten)]
    pub schedule: Schedule,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ScheduleList {
    pub schedules: Vec<Schedule>,
}

/// What became of a slot, or of a stretch of slots that were all skipped for one reason.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Slot {
    #[schema(value_type = String, format = DateTime)]
    pub at: jiff::Timestamp,
    /// How many slots this stands for, from `at` on.
    pub count: u32,
    pub outcome: SlotOutcome,
    pub reason: String,
    /// The job that it started.
    pub job: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SlotOutcome {
    Fired,
    /// It fires once the schedule's earlier jobs have settled.
    Queued,
    Skipped,
}

impl When {
    /// A cadence's time zone, and the fields that follow it.
    pub fn zone_and_fields(&self) -> Option<(&str, &str)> {
        let Self::Cadence { expression } = self else {
            return None;
        };
        let rest = expression.trim().strip_prefix("TZ=")?;
        rest.split_once(char::is_whitespace)
    }
}

impl fmt::Display for When {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Once { at } => write!(f, "once at {at}"),
            Self::Cadence { expression } => f.write_str(expression),
        }
    }
}

impl fmt::Display for SlotOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
