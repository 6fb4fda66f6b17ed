//! Finds the text that users and calls put into a value, leaving its structure alone.

use std::sync::Arc;

use holdpoint_protocol::Failure;
use holdpoint_protocol::approval::Question;
use holdpoint_protocol::call::{Call, Program};
use holdpoint_protocol::journal::{Event, Settlement};
use holdpoint_protocol::model::{Image, Message, ModelCall};
use serde_json::{Map, Value};

/// Follows a number that masking made into text, so that unmasking makes it a number again.
const WAS_A_NUMBER: &str = "«number»";

/// Gives the replacement for a text, or `None` to keep it.
type Replace<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Something that may carry a secret.
pub trait Rewrite {
    fn rewrite(&mut self, replace: Replace<'_>);
}

impl Rewrite for String {
    fn rewrite(&mut self, replace: Replace<'_>) {
        if let Some(replaced) = replace(self) {
            *self = replaced;
        }
    }
}

impl Rewrite for Value {
    fn rewrite(&mut self, replace: Replace<'_>) {
        match self {
            Self::String(text) => {
                if let Some(replaced) = replace(text) {
                    let digits = replaced.strip_suffix(WAS_A_NUMBER);
                    let number = digits.and_then(|digits| digits.parse().ok());
                    *self = number.map_or(Self::String(replaced), Self::Number);
                }
            }
            Self::Array(items) => items.rewrite(replace),
            Self::Object(object) => object.rewrite(replace),
            // A numeric secret, such as a PIN, may have been decoded as a number.
            Self::Number(number) => {
                if let Some(replaced) = replace(&number.to_string()) {
                    *self = Self::String(replaced + WAS_A_NUMBER);
                }
            }
            Self::Null | Self::Bool(_) => {}
        }
    }
}

impl Rewrite for Map<String, Value> {
    fn rewrite(&mut self, replace: Replace<'_>) {
        let entries = std::mem::take(self)
            .into_iter()
            .map(|(mut key, mut value)| {
                key.rewrite(replace);
                value.rewrite(replace);
                (key, value)
            });
        *self = entries.collect();
    }
}

impl<T: Rewrite> Rewrite for Vec<T> {
    fn rewrite(&mut self, replace: Replace<'_>) {
        for item in self {
            item.rewrite(replace);
        }
    }
}

impl<T: Rewrite> Rewrite for Option<T> {
    fn rewrite(&mut self, replace: Replace<'_>) {
        if let Some(item) = self {
            item.rewrite(replace);
        }
    }
}

impl<T: Rewrite> Rewrite for Box<T> {
    fn rewrite(&mut self, replace: Replace<'_>) {
        T::rewrite(self, replace);
    }
}

impl<T: Rewrite + Clone> Rewrite for Arc<T> {
    fn rewrite(&mut self, replace: Replace<'_>) {
        Arc::make_mut(self).rewrite(replace);
    }
}

impl Rewrite for Failure {
    fn rewrite(&mut self, replace: Replace<'_>) {
        self.message.rewrite(replace);
        self.details.rewrite(replace);
    }
}

impl Rewrite for Question {
    fn rewrite(&mut self, replace: Replace<'_>) {
        self.message.rewrite(replace);
        self.choices.rewrite(replace);
    }
}

impl Rewrite for Call {
    fn rewrite(&mut self, replace: Replace<'_>) {
        match self {
            Self::Exec(command) => {
                match &mut command.program {
                    Program::Command(argv) => argv.rewrite(replace),
                    Program::Shell(line) => line.rewrite(replace),
                }
                command.cwd.rewrite(replace);
                command.stdin.rewrite(replace);
                command
                    .env
                    .values_mut()
                    .for_each(|value| value.rewrite(replace));
            }
            Self::Infer(call) | Self::Agent(call) => call.rewrite(replace),
            Self::Invoke(call) => call.args.rewrite(replace),
            Self::Workflow { args, .. } => args.rewrite(replace),
        }
    }
}

impl Rewrite for ModelCall {
    fn rewrite(&mut self, replace: Replace<'_>) {
        self.model.rewrite(replace);
        self.system.rewrite(replace);
        self.prompt.rewrite(replace);
        self.tools.rewrite(replace);
        self.transcript.rewrite(replace);
        for Image::File { path: source } | Image::Url { url: source } in &mut self.vision {
            source.rewrite(replace);
        }
    }
}

impl Rewrite for Message {
    fn rewrite(&mut self, replace: Replace<'_>) {
        match self {
            Self::Assistant(reply) => {
                reply.text.rewrite(replace);
                reply.structured.rewrite(replace);
                reply.provider_state.rewrite(replace);
                for requested in &mut reply.tool_calls {
                    requested.call.args.rewrite(replace);
                }
            }
            Self::Tool { content, .. } => content.rewrite(replace),
        }
    }
}

impl Rewrite for Settlement {
    fn rewrite(&mut self, replace: Replace<'_>) {
        let payload = &mut self.outcome.payload;
        payload.value.rewrite(replace);
        payload.error.rewrite(replace);
        payload.recovered_from.rewrite(replace);
        self.bindings.rewrite(replace);
        self.note.rewrite(replace);
        self.why.rewrite(replace);
    }
}

impl Rewrite for Event {
    fn rewrite(&mut self, replace: Replace<'_>) {
        match self {
            Self::Sources(sources) => sources.inputs.rewrite(replace),
            Self::TaskStarted(started) => {
                started.note.rewrite(replace);
                started.call.rewrite(replace);
            }
            Self::PermitChecked(checked) => {
                checked.gate.rewrite(replace);
                checked.why.rewrite(replace);
            }
            Self::CallReturned(returned) => returned.value.rewrite(replace),
            Self::AttemptFailed(failed) => failed.error.rewrite(replace),
            Self::Logged(logged) => {
                logged.message.rewrite(replace);
                logged.data.rewrite(replace);
            }
            Self::Overridden(overridden) => overridden.value.rewrite(replace),
            Self::Settled(settled) => settled.rewrite(replace),
            Self::Ended(ending) => {
                ending.outputs.rewrite(replace);
                ending.error.rewrite(replace);
            }
            // These are made of what was masked before it was stored, or carry no text of a run.
            Self::WorkflowStarted(_)
            | Self::Inherited(_)
            | Self::ToolInvoked(_)
            | Self::Retrying(_)
            | Self::ApprovalRequested(_)
            | Self::ApprovalDecided(_)
            | Self::ApprovalRetired(_)
            | Self::Paused(_)
            | Self::Other { .. } => {}
        }
    }
}
