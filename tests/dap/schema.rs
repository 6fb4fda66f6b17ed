//! Holds messages to the protocol's schema, made strict: a key that it does not declare is wrong.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex};

use jsonschema::Validator;
use serde_json::{Map, Value, json};

static DEFINITIONS: LazyLock<Option<Map<String, Value>>> = LazyLock::new(|| {
    let text = std::fs::read_to_string(std::env::var_os("DAP_SCHEMA")?).unwrap();
    let schema: Value = text.parse().unwrap();
    let written = schema["definitions"].as_object().unwrap();
    let strict = |(name, definition): (&String, &Value)| {
        let mut definition = flatten(definition, written);
        close(&mut definition);
        (name.clone(), definition)
    };
    Some(written.iter().map(strict).collect())
});

static VALIDATORS: LazyLock<Mutex<HashMap<String, Arc<Validator>>>> = LazyLock::new(Mutex::default);

/// What is wrong with a message from the adapter. Without the schema, nothing is.
pub(crate) fn faults(message: &Value) -> Vec<String> {
    let Some(definitions) = &*DEFINITIONS else {
        return Vec::new();
    };
    let (name, kind) = match (message["event"].as_str(), message["command"].as_str()) {
        (Some(event), _) => (event, "Event"),
        _ if message["success"] == false => ("error", "Response"),
        (_, command) => (command.unwrap_or_default(), "Response"),
    };
    let name = match name.split_at(1) {
        _ if name.starts_with("holdpoint/") => kind.to_owned(),
        (first, rest) => format!("{}{rest}{kind}", first.to_uppercase()),
    };
    let validator = Arc::clone(
        VALIDATORS
            .lock()
            .unwrap()
            .entry(name)
            .or_insert_with_key(|name| {
                let schema =
                    json!({"$ref": format!("#/definitions/{name}"), "definitions": definitions});
                Arc::new(jsonschema::draft4::new(&schema).unwrap())
            }),
    );
    // Helix counts its requests from zero, which the schema does not allow a response to echo.
    let mut message = message.clone();
    if message["request_seq"] == 0 {
        message["request_seq"] = 1.into();
    }
    validator
        .iter_errors(&message)
        .map(|error| error.to_string())
        .collect()
}

/// Merges the parts of an `allOf`, since each part alone would refuse the others' keys.
fn flatten(definition: &Value, all: &Map<String, Value>) -> Value {
    if let Some(name) = definition["$ref"].as_str() {
        return flatten(&all[name.trim_start_matches("#/definitions/")], all);
    }
    let Some(parts) = definition["allOf"].as_array() else {
        return definition.clone();
    };
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for part in parts.iter().map(|part| flatten(part, all)) {
        properties.extend(part["properties"].as_object().cloned().unwrap_or_default());
        let names = part["required"].as_array().cloned().unwrap_or_default();
        required.retain(|name| !names.contains(name));
        required.extend(names);
    }
    let mut merged = json!({"type": "object", "properties": properties});
    if !required.is_empty() {
        merged["required"] = required.into();
    }
    merged
}

fn close(schema: &mut Value) {
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.values_mut().for_each(close);
        let fields = schema.as_object_mut().unwrap();
        fields.entry("additionalProperties").or_insert(false.into());
    }
}

#[test]
#[ignore = "needs DAP_SCHEMA"]
fn the_schema_is_in_force_and_refuses_a_misspelt_key() {
    assert!(holdpoint_test_support::dap_schema().is_file());
    let response = |body: Value| json!({"seq": 1, "type": "response", "request_seq": 1, "success": true, "command": "continue", "body": body});
    assert!(faults(&response(json!({"allThreadsContinued": true}))).is_empty());
    assert_eq!(
        faults(&response(json!({"all_threads_continued": true}))).len(),
        1
    );
    assert_eq!(
        faults(&response(json!({"allThreadsContinued": null}))).len(),
        1
    );
}
