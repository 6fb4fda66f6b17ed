//! The builtins on JSON values: `json_diff`, `json_merge_patch`, `validate` and `uuid`.

use holdpoint_protocol::Failure;
use jsonschema::ValidationError;
use serde_json::{Value, json};
use uuid::{Builder, Uuid};

use super::convert::yaml;
use super::{Args, invalid};
use crate::Context;
use crate::schema::{self, Schema};
use crate::value::{check_paths, parse_json};

const MAX_REPORTED_ERRORS: usize = 1000;

pub(super) fn json_diff(args: Args) -> Result<Value, Failure> {
    let cannot = |why| invalid("NIKA-BUILTIN-JSON_DIFF-001", why);
    for side in ["before", "after"] {
        check_paths(args.get(side))
            .map_err(|why| cannot(format!("`{side}` is too large: {why}")))?;
    }
    serde_json::to_value(json_patch::diff(args.get("before"), args.get("after")))
        .map_err(|error| cannot(error.to_string()))
}

pub(super) fn json_merge_patch(args: Args) -> Value {
    let mut merged = args.get("target").clone();
    json_patch::merge(&mut merged, args.get("patch"));
    merged
}

/// Reports how `data` departs from `schema`. Invalid data is a result, not a failure.
pub(super) fn validate(args: Args) -> Result<Value, Failure> {
    let schema = match args.get("schema") {
        Value::String(text) => {
            (parse_json(text).or_else(|_| yaml::read(text))).and_then(|schema| Schema::new(&schema))
        }
        schema => Schema::new(schema),
    };
    let schema = schema.map_err(|why| {
        let message = format!("`schema` is not a JSON Schema: {why}");
        invalid("NIKA-BUILTIN-VALIDATE-001", message)
    })?;
    let data = match (args.get("data"), args.text("format")) {
        (Value::String(text), Some("yaml")) => &yaml::read(text).map_err(|why| {
            invalid(
                "NIKA-BUILTIN-VALIDATE-002",
                format!("`data` is not YAML: {why}"),
            )
        })?,
        (data, _) => data,
    };
    let faults = schema.faults(data, MAX_REPORTED_ERRORS);
    let errors: Vec<_> = faults.iter().map(describe).collect();
    Ok(json!({"valid": errors.is_empty(), "errors": errors}))
}

fn describe(error: &ValidationError) -> Value {
    json!({
        "path": error.instance_path().as_str(),
        "message": schema::reason(error),
        "schema_path": error.schema_path().as_str(),
    })
}

pub(super) fn uuid(args: Args, context: &Context) -> Value {
    let chance: [u8; 16] = match context.seed {
        Some(seed) => {
            let bytes = *blake3::hash(&seed.to_le_bytes()).as_bytes();
            std::array::from_fn(|index| bytes[index])
        }
        None => Uuid::new_v4().into_bytes(),
    };
    let uuid = match (args.text("version"), context.now) {
        (Some("v4"), _) => Builder::from_random_bytes(chance).into_uuid(),
        (_, Some(now)) => {
            let millis = now.as_millisecond().try_into().unwrap_or(0);
            let chance = std::array::from_fn(|index| chance[index]);
            Builder::from_unix_timestamp_millis(millis, &chance).into_uuid()
        }
        (_, None) => Uuid::now_v7(),
    };
    uuid.to_string().into()
}
