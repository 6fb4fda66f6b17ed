//! Makes up a value that fits a JSON Schema, for the mock.

use regex::Regex;
use regex_syntax::hir::{Class, Hir, HirKind};
use serde_json::{Value, json};

/// The most values in a sample, which ends a schema that requires itself.
const MAX_VALUES: usize = 10_000;
const MAX_DEPTH: usize = 64;
/// How much text counts as one more value.
const BYTES_PER_VALUE: usize = 100;

/// A small value that fits `schema`: its required fields, first choices and one item to a list.
pub(super) fn sample(schema: &Value) -> Value {
    Sampler {
        root: schema,
        values: 0,
    }
    .value(schema, 0)
}

struct Sampler<'a> {
    root: &'a Value,
    values: usize,
}

impl Sampler<'_> {
    fn value(&mut self, schema: &Value, depth: usize) -> Value {
        self.values += 1;
        if self.values > MAX_VALUES || depth > MAX_DEPTH {
            return Value::Null;
        }
        if let Some(fixed) = schema.get("const").or_else(|| schema["enum"].get(0)) {
            return fixed.clone();
        }
        let referred = schema["$ref"]
            .as_str()
            .and_then(|to| self.root.pointer(to.strip_prefix('#')?));
        let first = || {
            ["anyOf", "oneOf", "allOf"]
                .iter()
                .find_map(|key| schema[key].get(0))
        };
        let kind = schema["type"]
            .as_str()
            .or_else(|| schema["type"][0].as_str());
        if let Some(other) = referred.or_else(first).filter(|_| kind.is_none()) {
            return self.value(other, depth + 1);
        }
        match kind {
            Some("object") => self.object(schema, depth),
            None if schema.get("properties").is_some() => self.object(schema, depth),
            Some("array") => self.array(schema, depth),
            Some("integer" | "number") => number(schema),
            Some("boolean") => Value::Bool(false),
            Some("null") => Value::Null,
            _ => {
                let text = string(schema);
                self.values += text.len() / BYTES_PER_VALUE;
                text.into()
            }
        }
    }

    fn object(&mut self, schema: &Value, depth: usize) -> Value {
        let required = schema["required"].as_array().into_iter().flatten();
        let fields = required.filter_map(Value::as_str).map(|name| {
            (
                name.to_owned(),
                self.value(&schema["properties"][name], depth + 1),
            )
        });
        Value::Object(fields.collect())
    }

    fn array(&mut self, schema: &Value, depth: usize) -> Value {
        // A tree's list of subtrees has to be empty somewhere.
        let usual = usize::from(depth < MAX_DEPTH / 8);
        let length = length(schema, "minItems", "maxItems", usual);
        (0..length)
            .map(|_| self.value(&schema["items"], depth + 1))
            .collect()
    }
}

fn length(schema: &Value, least: &str, most: &str, usual: usize) -> usize {
    let bound = |key: &str| usize::try_from(schema[key].as_u64()?).ok();
    let most = bound(most).unwrap_or(MAX_VALUES).min(MAX_VALUES);
    usual.max(bound(least).unwrap_or(0)).min(most)
}

fn string(schema: &Value) -> String {
    let text = match schema["format"].as_str() {
        Some("date-time") => "1970-01-01T00:00:00Z",
        Some("date") => "1970-01-01",
        Some("uri") => "https://mock.invalid/",
        Some("email") => "mock@mock.invalid",
        _ => "mock",
    };
    let usual = length(schema, "minLength", "maxLength", text.len());
    let text: String = text.chars().cycle().take(usual).collect();
    let is_unmet = |pattern: &&str| Regex::new(pattern).is_ok_and(|regex| !regex.is_match(&text));
    let pattern = schema["pattern"].as_str().filter(is_unmet);
    match pattern.and_then(|pattern| regex_syntax::parse(pattern).ok()) {
        Some(pattern) => matching(&pattern, length(schema, "minLength", "maxLength", 0)),
        None => text,
    }
}

/// A short match, grown to `least` characters by its repetitions, or else after its end.
fn matching(pattern: &Hir, least: usize) -> String {
    let shortest = spell(pattern, &mut 0).chars().count();
    let text = spell(pattern, &mut least.saturating_sub(shortest));
    format!("{text:x<least$}")
}

/// Takes each first choice, and repeats what it can while characters are `wanted`.
fn spell(pattern: &Hir, wanted: &mut usize) -> String {
    match pattern.kind() {
        HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).into_owned(),
        HirKind::Class(Class::Unicode(class)) => {
            let holds = |c: &char| {
                class
                    .iter()
                    .any(|range| (range.start()..=range.end()).contains(c))
            };
            let first = class
                .iter()
                .map(regex_syntax::hir::ClassUnicodeRange::start);
            "a1A".chars().chain(first).find(holds).into_iter().collect()
        }
        HirKind::Repetition(repetition) => {
            let once = spell(&repetition.sub, &mut 0);
            let size = once.chars().count().max(1);
            let spare = repetition
                .max
                .map_or(usize::MAX, |max| (max - repetition.min) as usize);
            let more = wanted.div_ceil(size).min(spare);
            *wanted = wanted.saturating_sub(more * size);
            once.repeat(repetition.min as usize + more)
        }
        HirKind::Capture(group) => spell(&group.sub, wanted),
        HirKind::Concat(parts) => parts.iter().map(|part| spell(part, wanted)).collect(),
        HirKind::Alternation(choices) => spell(&choices[0], wanted),
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => String::new(),
    }
}

/// Zero, or the allowed number nearest to it.
fn number(schema: &Value) -> Value {
    let bound = |key: &str| schema[key].as_f64();
    let above = bound("exclusiveMinimum").map(|bound| bound.floor() + 1.0);
    let below = bound("exclusiveMaximum").map(|bound| bound.ceil() - 1.0);
    let least = bound("minimum").or(above).unwrap_or(f64::MIN);
    let most = bound("maximum").or(below).unwrap_or(f64::MAX);
    let number = if least <= most {
        0.0_f64.clamp(least, most)
    } else {
        // No whole number lies between the bounds.
        let least = bound("exclusiveMinimum").unwrap_or(least);
        least.midpoint(bound("exclusiveMaximum").unwrap_or(most))
    };
    number.to_string().parse().unwrap_or(json!(0))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::Schema;

    #[test]
    fn a_sample_has_the_required_fields_and_first_choices() {
        let item = json!({"type": "object", "required": ["name", "kind", "count"], "properties": {
            "name": {"type": "string"},
            "kind": {"enum": ["person", "place"]},
            "count": {"type": "integer"},
            "note": {"type": "string"},
        }});
        assert_eq!(
            sample(&json!({"type": "array", "items": item})),
            json!([{"name": "mock", "kind": "person", "count": 0}])
        );
    }

    #[test]
    fn a_sample_keeps_within_its_bounds() {
        for schema in [
            json!({"type": "integer", "minimum": 3}),
            json!({"type": "integer", "exclusiveMaximum": 0}),
            json!({"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1}),
            json!({"type": "string", "minLength": 9}),
            json!({"type": ["string", "null"], "maxLength": 2}),
            json!({"type": "string", "pattern": "^[A-Z]{3}-\\d+(ms|s)$", "minLength": 12}),
            json!({"type": "string", "pattern": "^x", "minLength": 3, "maxLength": 3}),
            json!({"type": "array", "minItems": 3}),
            json!({"type": "array", "items": {"$ref": "#"}}),
            json!({"anyOf": [{"type": "boolean"}, {"type": "null"}]}),
        ] {
            assert_eq!(
                Schema::new(&schema).unwrap().check(&sample(&schema)),
                Ok(()),
                "{schema}"
            );
        }
    }

    #[test]
    fn a_schema_that_requires_itself_ends() {
        let fields = json!({"a": {"$ref": "#"}, "b": {"$ref": "#"}});
        let schema = json!({"type": "object", "required": ["a", "b"], "properties": fields});
        assert!(sample(&schema).is_object());
    }
}
