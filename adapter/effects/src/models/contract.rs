//! Holds a model's final reply to its JSON Schema.

use holdpoint_protocol::json::Lenient;
use holdpoint_protocol::model::ModelReply;
use holdpoint_protocol::{Category, Failure};
use serde_json::Value;

use super::offer::DONE;
use crate::schema::Schema;
use crate::value::{check_message, parse_message};

pub(super) struct Contract(Schema);

/// Why a reply does not fit, in words that the model can act on.
pub(super) struct Misfit(pub String);

impl Contract {
    pub(super) fn new(schema: &Value) -> Result<Self, Failure> {
        let invalid = |error| unfit(format!("the schema is not a valid JSON Schema: {error}"));
        Schema::new(schema).map(Self).map_err(invalid)
    }

    /// Gives a final reply its structured value. One that only calls for tools is not final.
    pub(super) fn settle(&self, reply: &mut ModelReply) -> Result<(), Misfit> {
        let done = reply
            .tool_calls
            .iter()
            .find(|requested| requested.call.tool == DONE);
        if done.is_none() && !reply.tool_calls.is_empty() {
            return Ok(());
        }
        let value = match done.and_then(|done| done.call.args.get("result")) {
            Some(result) => result.clone(),
            None => json_in(&reply.text)?,
        };
        self.0.check(&value).map_err(Misfit)?;
        reply.structured = Some(value);
        Ok(())
    }
}

impl Misfit {
    pub(super) fn into_failure(self, reply: ModelReply) -> Failure {
        unfit(format!(
            "the model's reply does not match the schema: {}",
            self.0
        ))
        .with_detail("partial_output", reply.text)
    }
}

fn unfit(message: String) -> Failure {
    Failure::new("NIKA-INFER-002", Category::ValidationError, message)
}

/// The JSON that a reply is, or that its first code block holds.
fn json_in(text: &str) -> Result<Value, Misfit> {
    parse_message(text).or_else(|error| {
        let fenced = text.split_once("```").and_then(|(_, rest)| {
            let code = rest.strip_prefix("json").unwrap_or(rest);
            check_message(code).ok()?;
            let mut values = serde_json::Deserializer::from_str(code).into_iter();
            values.next()?.ok().map(|Lenient(value)| value)
        });
        fenced.ok_or_else(|| Misfit(format!("it is not JSON ({error})")))
    })
}
