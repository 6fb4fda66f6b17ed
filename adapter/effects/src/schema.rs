//! Checks a value against a JSON Schema that a workflow or an MCP server wrote.

use serde_json::Value;

use crate::excerpt;

/// How many of a value's faults are told.
const MAX_FAULTS: usize = 8;

pub(crate) struct Schema(jsonschema::Validator);

impl Schema {
    pub(crate) fn new(schema: &Value) -> Result<Self, String> {
        let validator = jsonschema::validator_for(schema);
        validator
            .map(Self)
            .map_err(|error| excerpt::head(&error.to_string()))
    }

    /// The error lists what does not fit, and where.
    pub(crate) fn check(&self, value: &Value) -> Result<(), String> {
        let faults = self.0.iter_errors(value).take(MAX_FAULTS).map(|fault| {
            let what = excerpt::head(&fault.to_string());
            match fault.instance_path().as_str() {
                "" => what,
                path => format!("at {path}: {what}"),
            }
        });
        let faults: Vec<String> = faults.collect();
        if faults.is_empty() {
            Ok(())
        } else {
            Err(faults.join("; "))
        }
    }
}
