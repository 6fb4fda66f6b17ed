//! Types as JSON Schema, and the little that the checker reads out of a raw schema.

use serde_json::{Map, Value, json};

use super::{Bounds, FieldType, Object, Type, duration};

/// Keywords that a path cannot be checked through.
const OPAQUE: [&str; 7] = [
    "$ref",
    "oneOf",
    "anyOf",
    "allOf",
    "patternProperties",
    "prefixItems",
    "if",
];

impl Type {
    /// The type as JSON Schema 2020-12.
    pub fn to_schema(&self) -> Value {
        let bounded = |name, bounds: &Bounds| json!({"type": name, "minimum": bounds.min, "maximum": bounds.max});
        let mut schema = match self {
            Self::Unknown => json!({}),
            Self::Null => json!({"type": "null"}),
            Self::Bool => json!({"type": "boolean"}),
            Self::Integer(bounds) => bounded("integer", bounds),
            Self::Number(bounds) => bounded("number", bounds),
            Self::String(text) => {
                json!({"type": "string", "pattern": text.pattern, "minLength": text.min_len, "maxLength": text.max_len})
            }
            Self::Bytes => json!({"type": "string", "contentEncoding": "base64"}),
            Self::Uri => json!({"type": "string", "format": "uri"}),
            Self::Path => json!({"type": "string"}),
            Self::Duration => json!({"type": "string", "pattern": duration::PATTERN}),
            Self::Timestamp => json!({"type": "string", "format": "date-time"}),
            Self::Enum(words) => json!({"type": "string", "enum": words}),
            Self::Array(item) => json!({"type": "array", "items": item.to_schema()}),
            Self::Map(value) => {
                json!({"type": "object", "additionalProperties": value.to_schema()})
            }
            Self::Object(object) => object.to_schema(),
            Self::Union(members) => {
                json!({"anyOf": members.iter().map(Self::to_schema).collect::<Value>()})
            }
        };
        if let Value::Object(keywords) = &mut schema {
            keywords.retain(|_, value| !value.is_null());
        }
        schema
    }

    /// The shape that a raw schema gives to paths: unknown wherever it cannot be followed, and
    /// closed wherever it lists properties without allowing others.
    pub(crate) fn outline(schema: &Value) -> Self {
        if OPAQUE.iter().any(|keyword| schema.get(keyword).is_some()) {
            return Self::Unknown;
        }
        Self::union(
            listed(&schema["type"])
                .iter()
                .map(|name| match name.as_str() {
                    Some("null") => Self::Null,
                    Some("boolean") => Self::Bool,
                    Some("integer") => Self::INTEGER,
                    Some("number") => Self::NUMBER,
                    Some("string") => Self::STRING,
                    Some("array") => Self::array(Self::outline(&schema["items"])),
                    Some("object") => Self::Object(Object::outline(schema)),
                    _ => Self::Unknown,
                }),
        )
    }
}

impl Object {
    fn to_schema(&self) -> Value {
        let properties = self
            .fields
            .iter()
            .map(|(name, field)| (name, field.ty.to_schema()));
        let required = self
            .fields
            .iter()
            .filter(|(_, field)| !field.optional)
            .map(|(name, _)| name);
        let required = Some(required.collect::<Vec<_>>()).filter(|names| !names.is_empty());
        json!({
            "type": "object",
            "properties": properties.collect::<Value>(),
            "required": required,
            "additionalProperties": (!self.open).then_some(false),
        })
    }

    fn outline(schema: &Value) -> Self {
        let properties = schema["properties"].as_object();
        let field = |(name, property): (&String, &Value)| {
            let ty = Type::outline(property);
            (name.clone(), FieldType { ty, optional: true })
        };
        let mut object = Self {
            fields: properties.into_iter().flatten().map(field).collect(),
            open: schema
                .get("additionalProperties")
                .map_or(properties.is_none(), |extra| *extra != false),
        };
        for name in listed(&schema["required"]).iter().filter_map(Value::as_str) {
            if let Some(field) = object.fields.get_mut(name) {
                field.optional = false;
            }
        }
        object
    }
}

fn listed(value: &Value) -> &[Value] {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// What makes `schema` not a JSON Schema: the keys that lead to the fault, and the fault.
pub(crate) fn schema_problem(schema: &Value) -> Option<(Vec<String>, String)> {
    // Building the meta-schema's validator takes milliseconds, which an ordinary schema is spared.
    if is_plainly_valid(schema) {
        return None;
    }
    let error = jsonschema::draft202012::meta::validate(schema).err()?;
    let path = error
        .instance_path()
        .as_str()
        .split('/')
        .skip(1)
        .map(str::to_owned)
        .collect();
    let problem = if error.instance_path().as_str().ends_with("/type") {
        format!("{} is not a JSON type", error.instance())
    } else {
        error.to_string()
    };
    Some((path, problem))
}

/// Whether `schema` uses only everyday keywords, each in a form that is certainly right.
fn is_plainly_valid(schema: &Value) -> bool {
    let is_type = |name: &Value| {
        matches!(
            name.as_str(),
            Some("null" | "boolean" | "integer" | "number" | "string" | "array" | "object")
        )
    };
    let are_distinct = |names: &[Value]| {
        names
            .iter()
            .map(Value::as_str)
            .collect::<std::collections::BTreeSet<_>>()
            .len()
            == names.len()
    };
    let keyword = |(key, value): (&String, &Value)| match (key.as_str(), value) {
        ("type", Value::Array(names)) => {
            !names.is_empty() && names.iter().all(is_type) && are_distinct(names)
        }
        ("type", name) => is_type(name),
        ("required", Value::Array(names)) => {
            names.iter().all(Value::is_string) && are_distinct(names)
        }
        ("properties", Value::Object(properties)) => properties.values().all(is_plainly_valid),
        ("items" | "additionalProperties", inner) => is_plainly_valid(inner),
        ("anyOf" | "oneOf", Value::Array(all)) => {
            !all.is_empty() && all.iter().all(is_plainly_valid)
        }
        ("minLength" | "maxLength" | "minItems" | "maxItems", count) => count.is_u64(),
        ("minimum" | "maximum", Value::Number(_))
        | ("description" | "title" | "format" | "pattern", Value::String(_))
        | ("uniqueItems", Value::Bool(_))
        | ("enum", Value::Array(_))
        | ("const" | "default", _) => true,
        _ => false,
    };
    schema.is_boolean()
        || schema
            .as_object()
            .map(Map::iter)
            .is_some_and(|mut keywords| keywords.all(keyword))
}
