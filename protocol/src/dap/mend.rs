//! Where the `dap` crate's types differ from the protocol's schema.
//!
//! Several of them spell their keys in snake case, and most write an absent field as `null`.

use serde_json::{Map, Value};

/// The crate's spelling of a key in a body, and the schema's.
const BODY_KEYS: [(&str, &str); 7] = [
    ("all_threads_continued", "allThreadsContinued"),
    ("condition_description", "conditionDescription"),
    ("end_line", "endLine"),
    ("presentation_hint", "presentationHint"),
    ("source_reference", "sourceReference"),
    ("supports_condition", "supportsCondition"),
    ("typeField", "type"),
];

/// Respells a request's keys as the crate expects them, where it would silently drop them.
pub(super) fn arguments(command: &str, arguments: &mut Value) {
    if let Some(Value::Object(source)) = arguments.get_mut("source") {
        rename(source, "sourceReference", "source_reference");
    }
    if command == "setBreakpoints"
        && let Some(Value::Array(breakpoints)) = arguments.get_mut("breakpoints")
    {
        for breakpoint in breakpoints.iter_mut().filter_map(Value::as_object_mut) {
            rename(breakpoint, "hitCondition", "hit_condition");
            rename(breakpoint, "logMessage", "log_message");
        }
    }
}

/// Makes a serialized body what the schema declares.
pub(super) fn body(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(body),
        Value::Object(fields) => {
            // `dataId` is the one required field that may be null.
            fields.retain(|key, value| !value.is_null() || key == "dataId");
            let misspelt = |key: &String| BODY_KEYS.into_iter().find(|(wrong, _)| wrong == key);
            while let Some((wrong, right)) = fields.keys().find_map(misspelt) {
                rename(fields, wrong, right);
            }
            fields.values_mut().for_each(body);
        }
        _ => {}
    }
}

fn rename(fields: &mut Map<String, Value>, from: &str, to: &str) {
    if let Some(value) = fields.remove(from) {
        fields.insert(to.to_owned(), value);
    }
}

#[cfg(test)]
mod tests {
    use dap::requests::SetBreakpointsArguments;
    use dap::responses::EvaluateResponse;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_breakpoint_keeps_its_hit_condition_and_log_message() {
        let mut sent = json!({
            "source": {"sourceReference": 2},
            "breakpoints": [{"line": 3, "hitCondition": "2", "logMessage": "hi"}],
        });
        arguments("setBreakpoints", &mut sent);
        let read: SetBreakpointsArguments = serde_json::from_value(sent).unwrap();
        let breakpoint = &read.breakpoints.unwrap()[0];
        assert_eq!(read.source.source_reference, Some(2));
        assert_eq!(breakpoint.hit_condition.as_deref(), Some("2"));
        assert_eq!(breakpoint.log_message.as_deref(), Some("hi"));
    }

    #[test]
    fn a_body_has_the_keys_of_the_schema_and_no_nulls() {
        let mut written = json!(EvaluateResponse {
            type_field: Some("string".into()),
            ..EvaluateResponse::default()
        });
        body(&mut written);
        let expected = json!({"result": "", "type": "string", "variablesReference": 0});
        assert_eq!(written, expected);
    }
}
