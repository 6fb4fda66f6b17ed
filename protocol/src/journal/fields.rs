//! An event to and from the `fields` of its frame.

use serde::de::DeserializeOwned;
use serde::de::value::MapDeserializer;
use serde::{Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value};

use super::Event;

/// A field's key, and the JSON text of its value.
type Field<'a> = (&'a str, &'a RawValue);

/// An event serializes as an object of its fields. Its kind is not among them.
impl Serialize for Event {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::WorkflowStarted(event) => event.serialize(to),
            Self::Sources(event) => event.serialize(to),
            Self::Inherited(event) => event.serialize(to),
            Self::TaskStarted(event) => event.serialize(to),
            Self::PermitChecked(event) => event.serialize(to),
            Self::ToolInvoked(event) => event.serialize(to),
            Self::CallReturned(event) => event.serialize(to),
            Self::AttemptFailed(event) => event.serialize(to),
            Self::Retrying(event) => event.serialize(to),
            Self::Logged(event) => event.serialize(to),
            Self::Overridden(event) => event.serialize(to),
            Self::Settled(event) => event.fields().serialize(to),
            Self::ApprovalRequested(event) => event.serialize(to),
            Self::ApprovalDecided(event) => event.serialize(to),
            Self::ApprovalRetired(event) => event.serialize(to),
            Self::Paused(event) => event.fields().serialize(to),
            Self::Ended(event) => event.serialize(to),
            Self::Other { fields, .. } => fields.serialize(to),
        }
    }
}

impl Event {
    /// The frame's `fields`, in order.
    pub fn fields(&self) -> Map<String, Value> {
        super::object(self)
    }

    /// Reads a frame's `kind` and `fields`. What is not understood is kept as [`Self::Other`].
    pub fn from_fields(kind: &str, fields: Map<String, Value>) -> Self {
        let as_text = |(key, value)| Some((key, to_raw_value::<Value>(&value).ok()?));
        let fields: Vec<(String, _)> = fields.into_iter().filter_map(as_text).collect();
        Self::parse(
            kind,
            fields.iter().map(|(key, text)| (key.as_str(), &**text)),
        )
    }

    /// As [`Self::from_fields`], straight from the text of each value.
    pub fn parse<'a>(kind: &str, written: impl Iterator<Item = Field<'a>> + Clone) -> Self {
        let implied = implied_by(kind);
        let is_free = move |(key, _): &Field| implied.is_none_or(|(implied, _)| implied != *key);
        let fields = written.clone().filter(is_free).chain(implied);
        let known = match kind {
            "workflow_started" => read(fields).map(Self::WorkflowStarted),
            "sources_recorded" => read(fields).map(Self::Sources),
            "checkpoint_inherited" => read(fields).map(Self::Inherited),
            "task_started" => read(fields).map(Self::TaskStarted),
            "permit_checked" => read(fields).map(Self::PermitChecked),
            "tool_invoked" => read(fields).map(Self::ToolInvoked),
            "call_returned" => read(fields).map(Self::CallReturned),
            "attempt_failed" => read(fields).map(Self::AttemptFailed),
            "task_retrying" => read(fields).map(Self::Retrying),
            "task_logged" => read(fields).map(Self::Logged),
            "override_applied" => read(fields).map(Self::Overridden),
            "task_completed" | "task_failed" | "task_skipped" | "task_cancelled"
            | "task_cache_hit" => read(fields).map(Self::Settled),
            "approval_requested" | "approval_minted" => read(fields).map(Self::ApprovalRequested),
            "approval_decided" => read(fields).map(Self::ApprovalDecided),
            "approval_retired" => read(fields).map(Self::ApprovalRetired),
            "workflow_paused" => read(fields).map(Self::Paused),
            "workflow_completed" | "workflow_failed" | "workflow_cancelled" => {
                read(fields).map(Self::Ended)
            }
            _ => None,
        };
        known.unwrap_or_else(|| Self::Other {
            kind: kind.to_owned(),
            fields: read(written).unwrap_or_default(),
        })
    }
}

/// What a kind says by itself, and another engine therefore leaves out.
fn implied_by<'a>(kind: &str) -> Option<Field<'a>> {
    let (key, value) = match kind {
        "workflow_completed" => ("status", r#""success""#),
        "workflow_failed" => ("status", r#""failure""#),
        "workflow_cancelled" => ("status", r#""cancelled""#),
        "task_cache_hit" => ("reused", "true"),
        _ => return None,
    };
    Some((key, serde_json::from_str(value).ok()?))
}

fn read<'a, T: DeserializeOwned>(fields: impl Iterator<Item = Field<'a>>) -> Option<T> {
    T::deserialize(MapDeserializer::<_, serde_json::Error>::new(fields)).ok()
}
