//! Checks a value against a JSON Schema that a workflow or an MCP server wrote.

use jsonschema::ValidationError;
use serde_json::Value;

use crate::excerpt;
use crate::value::weighs_at_most;

/// How many of a value's faults are told in one message.
const MAX_TOLD: usize = 8;
/// The library builds every fault before it gives any, so a heavier value shows only its first.
const MAX_SURVEYED: usize = 1 << 20;
/// The heaviest value that a fault quotes.
const MAX_QUOTED: usize = 80;

pub(crate) struct Schema(jsonschema::Validator);

impl Schema {
    pub(crate) fn new(schema: &Value) -> Result<Self, String> {
        let validator = jsonschema::validator_for(schema);
        validator
            .map(Self)
            .map_err(|error| excerpt::head(&error.to_string()))
    }

    /// The first ways in which `value` does not fit.
    pub(crate) fn faults<'a>(&'a self, value: &'a Value, most: usize) -> Vec<ValidationError<'a>> {
        if weighs_at_most(value, MAX_SURVEYED) {
            self.0.iter_errors(value).take(most).collect()
        } else {
            self.0.validate(value).err().into_iter().collect()
        }
    }

    /// The error lists what does not fit, and where.
    pub(crate) fn check(&self, value: &Value) -> Result<(), String> {
        let locate = |fault: &ValidationError| match fault.instance_path().as_str() {
            "" => reason(fault),
            path => format!("at {path}: {}", reason(fault)),
        };
        let faults: Vec<_> = self.faults(value, MAX_TOLD).iter().map(locate).collect();
        if faults.is_empty() {
            Ok(())
        } else {
            Err(faults.join("; "))
        }
    }
}

/// The library's message starts with the whole value, which would crowd out the reason.
pub(crate) fn reason(fault: &ValidationError) -> String {
    excerpt::head(&if weighs_at_most(fault.instance(), MAX_QUOTED) {
        fault.to_string()
    } else {
        fault.masked_with("the value").to_string()
    })
}
