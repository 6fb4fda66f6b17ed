//! The tools on offer to a model, and the names under which providers accept them.

use holdpoint_language::catalogue::{self, Builtin, Place};
use holdpoint_language::permits::whitelist_admits;
use holdpoint_protocol::Failure;
use holdpoint_protocol::call::ToolCall;
use holdpoint_protocol::model::ModelCall;
use serde_json::{Map, Value, json};

use super::provider_failure;
use crate::value::parse_message;
use crate::{Context, Effects};

pub(super) const DONE: &str = "nika:done";

/// The longest function name that every provider takes.
const MAX_NAME_BYTES: usize = 64;

/// Tools in the order of the whitelist's entries.
#[derive(Default)]
pub(super) struct Offer {
    pub tools: Vec<Tool>,
}

pub(super) struct Tool {
    pub id: String,
    /// What the provider calls it.
    pub name: String,
    pub description: String,
    pub parameters: Value,
}

impl Offer {
    /// What the whitelist admits, short of what the permits would refuse.
    pub(super) async fn new(
        effects: &Effects,
        context: &Context,
        call: &ModelCall,
    ) -> Result<Self, Failure> {
        let mut offer = Self::default();
        for pattern in call
            .tools
            .iter()
            .filter(|pattern| !pattern.starts_with('!'))
        {
            let builtins = catalogue::builtins().filter(|builtin| builtin.place != Place::Media);
            let builtins = builtins.filter(|builtin| whitelist_admits([pattern], builtin.name));
            let mut matches: Vec<_> = builtins
                .map(|builtin| Tool::builtin(builtin, call))
                .collect();
            if !pattern.starts_with("nika:") {
                // Boxed so that a call with no MCP tool stays small.
                let served =
                    Box::pin(effects.servers.tools(&effects.setup, context, pattern)).await?;
                matches.extend(served.into_iter().map(|(id, tool)| {
                    let parameters = Value::Object((*tool.input_schema).clone());
                    Tool::new(id, &tool.description.unwrap_or_default(), parameters)
                }));
            }
            matches.retain(|tool| {
                whitelist_admits(&call.tools, &tool.id)
                    && context.permits.check_tool(&tool.id).is_ok()
                    && offer.tools.iter().all(|offered| offered.id != tool.id)
            });
            offer.tools.extend(matches);
        }
        Ok(offer)
    }

    /// The tools in a provider's shape; nothing if there are none, as an empty list is rejected.
    pub(super) fn declare(&self, shape: impl Fn(&Tool) -> Value) -> Option<Value> {
        (!self.tools.is_empty()).then(|| self.tools.iter().map(shape).collect())
    }

    /// The call that a model asked for. One that was not on offer is for the whitelist to refuse.
    pub(super) fn resolve(&self, name: &str, arguments: &str) -> Result<ToolCall, Failure> {
        let offered = self.tools.iter().find(|tool| tool.name == name);
        let tool = offered.map_or_else(|| tool_id(name), |tool| tool.id.clone());
        let unfit = |why: &str| {
            let message =
                format!("the model called `{tool}` with arguments that are no JSON object{why}");
            provider_failure(message).transient(true)
        };
        let args = match arguments.trim() {
            "" | "null" => Map::new(),
            json => match parse_message(json).map_err(|why| unfit(&format!(": {why}")))? {
                Value::Object(args) => args,
                _ => return Err(unfit("")),
            },
        };
        Ok(ToolCall { tool, args })
    }
}

impl Tool {
    fn new(id: String, description: &str, parameters: Value) -> Self {
        Self {
            name: wire_name(&id),
            id,
            description: description.to_owned(),
            parameters,
        }
    }

    fn builtin(builtin: &Builtin, call: &ModelCall) -> Self {
        let parameters = match &call.schema {
            Some(schema) if builtin.name == DONE => result_parameter(schema.clone()),
            _ => builtin.schema(),
        };
        Self::new(builtin.name.to_owned(), builtin.doc, parameters)
    }
}

/// The parameters of `nika:done` when its result has a schema.
fn result_parameter(mut schema: Value) -> Value {
    let mut parameters = json!({"type": "object", "required": ["result"]});
    // References start from the root, so what they name moves up.
    for key in ["$defs", "definitions"] {
        if let Some(definitions) = schema
            .as_object_mut()
            .and_then(|schema| schema.shift_remove(key))
        {
            parameters[key] = definitions;
        }
    }
    parameters["properties"] = json!({"result": schema});
    parameters
}

/// `nika:read` is `nika_read`, and `mcp:files/read_file` is `mcp_files_read_file`.
pub(super) fn wire_name(id: &str) -> String {
    let name = id.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    if name.len() <= MAX_NAME_BYTES && tool_id(&name) == id {
        return name;
    }
    // The name lost something, so a digest keeps it apart from others.
    let digest = blake3::hash(id.as_bytes()).to_hex();
    format!(
        "{}_{}",
        &name[..name.len().min(MAX_NAME_BYTES - 9)],
        &digest[..8]
    )
}

fn tool_id(name: &str) -> String {
    match name.split_once('_') {
        Some(("nika", tool)) => format!("nika:{tool}"),
        Some(("mcp", path)) => format!("mcp:{}", path.replacen('_', "/", 1)),
        _ => name.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_name_leads_back_to_its_tool() {
        for id in ["nika:json_diff", "mcp:my-server/do_thing"] {
            assert_eq!(tool_id(&wire_name(id)), id);
        }
    }

    #[test]
    fn awkward_names_stay_short_and_apart() {
        let long = "x".repeat(80);
        let ids = [
            "mcp:a/b.c",
            "mcp:a/b_c",
            "mcp:a/bé",
            &format!("mcp:a/{long}1"),
            &format!("mcp:a/{long}2"),
        ];
        let names: std::collections::BTreeSet<_> = ids.iter().map(|id| wire_name(id)).collect();
        assert_eq!(names.len(), ids.len());
        assert!(
            names
                .iter()
                .all(|name| name.is_ascii() && name.len() <= MAX_NAME_BYTES)
        );
    }
}
