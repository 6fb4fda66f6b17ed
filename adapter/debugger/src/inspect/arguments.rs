//! A step's call, as the flat list of arguments that people see and change.

use std::borrow::Cow;

use holdpoint_engine::preview_call;
use holdpoint_protocol::call::{Call, ToolCall};
use holdpoint_protocol::journal::Event;
use holdpoint_protocol::model::ModelCall;
use holdpoint_runtime::Plan;
use serde_json::{Map, Value, json};

use super::Spot;
use crate::point::Phase;

impl Spot<'_> {
    /// What the step will send, or exactly what it sent.
    pub(crate) fn arguments(&self) -> Map<String, Value> {
        match (self.plan(), self.call()) {
            (Some(Plan::Gate(question)), _) => fields(json!(question)),
            (Some(Plan::Skip { why }), _) => fields(json!({"skipped": why})),
            (_, Some(call)) => arguments_of(&call),
            (_, None) => self
                .items()
                .map_or_else(Map::new, |items| fields(json!({"items": *items}))),
        }
    }

    /// A fan-out has no call of its own, and an agent's turn is known by the agent's.
    pub(crate) fn call(&self) -> Option<Cow<'_, Call>> {
        if let Some(Plan::Call { call, .. }) = self.plan() {
            return Some(Cow::Borrowed(call));
        }
        let step = &self.point.step;
        if let Some(call) = self.sent() {
            return Some(Cow::Borrowed(call));
        } else if step.is_inside_agent() {
            let agent = self.beside(step.parent()?);
            return agent.call().map(|call| Cow::Owned(call.into_owned()));
        } else if step.is_task() && self.site.task.for_each.is_some() {
            return None;
        }
        // A reused step and another engine's journal record no call, so it is rendered anew.
        let provenance = self.run.timeline.provenance();
        let model = provenance.and_then(|run| run.model.as_deref());
        let call = self.in_scope(|scope| preview_call(scope, self.site.task, model));
        call.map(Cow::Owned)
    }

    fn sent(&self) -> Option<&Call> {
        let step = &self.point.step;
        let start = if self.point.phase == Phase::Before {
            self.run
                .timeline
                .now()
                .history(step)
                .find_map(|event| match event {
                    Event::TaskStarted(start) if start.attempt == self.point.attempt => {
                        Some(&**start)
                    }
                    _ => None,
                })
        } else {
            self.view.start(step)
        };
        start?.call.as_ref()
    }
}

fn arguments_of(call: &Call) -> Map<String, Value> {
    match call {
        Call::Exec(command) => fields(json!(command)),
        Call::Infer(model) | Call::Agent(model) => {
            let mut arguments = fields(json!({"prompt": null}));
            arguments.extend(fields(json!(model)));
            arguments.shift_remove("transcript");
            arguments
        }
        Call::Invoke(ToolCall { args, .. }) | Call::Workflow { args, .. } => args.clone(),
    }
}

/// `call` with other arguments. One that the verb does not have is refused, never dropped.
pub(crate) fn with_arguments(call: &Call, arguments: &Map<String, Value>) -> Result<Call, String> {
    fn read<T: serde::de::DeserializeOwned>(arguments: &Map<String, Value>) -> Result<T, String> {
        T::deserialize(arguments).map_err(|error| format!("that does not fit the call: {error}"))
    }
    let model = |old: &ModelCall| {
        let transcript = old.transcript.clone();
        read(arguments).map(|new| ModelCall { transcript, ..new })
    };
    let args = arguments.clone();
    let changed = match call {
        Call::Exec(_) => Call::Exec(read(arguments)?),
        Call::Infer(old) => Call::Infer(model(old)?),
        Call::Agent(old) => Call::Agent(model(old)?),
        Call::Invoke(old) => Call::Invoke(ToolCall {
            args,
            ..old.clone()
        }),
        Call::Workflow { path, .. } => Call::Workflow {
            path: path.clone(),
            args,
        },
    };
    let (before, kept) = (arguments_of(call), arguments_of(&changed));
    let is_lost = |name: &&String| !kept.contains_key(*name) && !before.contains_key(*name);
    match arguments.keys().find(is_lost) {
        Some(name) => Err(format!("this call has no argument `{name}`")),
        None => Ok(changed),
    }
}

fn fields(object: Value) -> Map<String, Value> {
    match object {
        Value::Object(fields) => fields,
        _ => Map::new(),
    }
}
