//! Reads a type expression from YAML.

use std::collections::BTreeSet;

use serde_json::{Number, Value};

use super::{Bounds, FieldType, Object, Text, Type, pattern};
use crate::expr::compare_numbers;
use crate::yaml::{self, Entry, Kind, Node};
use crate::{Diagnostic, Edit, Fix};

/// The most members of a union. Putting one in normal form compares each pair.
pub const MAX_UNION: usize = 256;

type Parsed<T = Type> = Result<T, Box<Diagnostic>>;

impl Type {
    /// The type that a JSON value spells, or the first thing wrong with it.
    pub fn from_json(value: &Value) -> Result<Self, String> {
        let (document, mut findings) = yaml::parse(value.to_string());
        let ty = document.root().map(|root| Self::parse(root, &mut findings));
        findings
            .into_iter()
            .next()
            .map_or(Ok(ty.unwrap_or_default()), |finding| Err(finding.message))
    }

    /// The type that `node` spells. A part that is wrong is reported, and reads as unknown.
    pub fn parse(node: Node<'_>, findings: &mut Vec<Diagnostic>) -> Self {
        let parsed = match node.kind() {
            Kind::Null => Ok(Self::Null),
            Kind::String => primitive(node),
            Kind::Map => constructed(node, findings),
            other => Err(invalid(
                node,
                format!("a type is a name or a map, not {}", other.describe()),
            )),
        };
        parsed.unwrap_or_else(|finding| {
            findings.push(*finding);
            Self::Unknown
        })
    }
}

fn primitive(node: Node<'_>) -> Parsed {
    let word = node.text();
    if let Some((_, ty)) = Type::PRIMITIVES.into_iter().find(|(name, _)| *name == word) {
        return Ok(ty);
    }
    let finding = *invalid(node, format!("`{word}` is not a type"));
    Err(Box::new(match word {
        "boolean" => finding.with_help("write `bool`").with_fix(Fix::safe(
            "Change to `bool`",
            vec![Edit::replace(node.span(), "bool")],
        )),
        "array" | "list" => finding.with_help("say what it holds, as in `{ array: string }`"),
        "object" | "map" => finding.with_help(
            "say what it holds, as in `{ object: { id: string } }` or `{ map: string }`",
        ),
        _ if word.starts_with("artifact") => {
            finding.with_help("`artifact` is reserved, and cannot be written yet")
        }
        _ if word.starts_with(char::is_uppercase) => finding
            .with_help("types have no names of their own: write the type out in place")
            .suggesting(&node.name(), Type::PRIMITIVES.map(|(name, _)| name)),
        _ => finding.suggesting(&node.name(), Type::PRIMITIVES.map(|(name, _)| name)),
    }))
}

fn constructed(node: Node<'_>, findings: &mut Vec<Diagnostic>) -> Parsed {
    let additional = node
        .get("additional")
        .filter(|_| node.get("object").is_some());
    let mut entries = node
        .entries()
        .filter(|entry| additional.is_none() || entry.key.text() != "additional");
    let (Some(Entry { key, value }), None) = (entries.next(), entries.next()) else {
        let finding = invalid(node, "a type written as a map has exactly one key");
        return Err(Box::new(finding.with_help(
            "fields go under `object`, as in `{ object: { id: string } }`",
        )));
    };
    match key.text() {
        "array" => Ok(Type::array(Type::parse(value, findings))),
        "map" => Ok(Type::Map(Box::new(Type::parse(value, findings)))),
        "object" => object(value, additional, findings),
        "union" if (2..=MAX_UNION).contains(&value.items().count()) => {
            let members: Vec<Type> = value
                .items()
                .map(|member| Type::parse(member, findings))
                .collect();
            Ok(Type::union(members))
        }
        "union" => Err(invalid(
            value,
            format!("a union is a list of 2 to {MAX_UNION} types"),
        )),
        "enum" => words(value).map(Type::Enum),
        "integer" => bounds(value, true).map(Type::Integer),
        "number" => bounds(value, false).map(Type::Number),
        "string" => text(value).map(Type::String),
        "optional" => {
            let finding = invalid(
                key,
                "`optional` marks a field that may be absent, and this is not a field",
            );
            Err(Box::new(finding.with_help(
                "for a value that may be null, write `union: [T, null]`",
            )))
        }
        other => {
            let finding = invalid(key, format!("`{other}` does not make a type"));
            Err(Box::new(
                finding.suggesting(&key.name(), Type::CONSTRUCTORS),
            ))
        }
    }
}

fn object(
    fields: Node<'_>,
    additional: Option<Node<'_>>,
    findings: &mut Vec<Diagnostic>,
) -> Parsed {
    if fields.kind() != Kind::Map {
        return Err(invalid(
            fields,
            "`object` takes a map from field names to types",
        ));
    }
    let open = additional.map(|flag| {
        flag.as_bool()
            .ok_or_else(|| invalid(flag, "`additional` is `true` or `false`"))
    });
    let fields = fields.entries().map(|Entry { key, value }| {
        let inner = value
            .get("optional")
            .filter(|_| value.entries().count() == 1);
        let field = FieldType {
            ty: Type::parse(inner.unwrap_or(value), findings),
            optional: inner.is_some(),
        };
        (key.text().to_owned(), field)
    });
    Ok(Type::Object(Object {
        fields: fields.collect(),
        open: open.transpose()?.unwrap_or(false),
    }))
}

fn words(list: Node<'_>) -> Parsed<BTreeSet<String>> {
    let mut words = BTreeSet::new();
    for item in list.items() {
        let word = item
            .as_str()
            .ok_or_else(|| invalid(item, "the members of an enum are strings"))?;
        if !words.insert(word.to_owned()) {
            return Err(invalid(item, format!("`{word}` is listed twice")));
        }
    }
    if words.is_empty() {
        return Err(invalid(list, "an enum is a list of one string or more"));
    }
    Ok(words)
}

fn bounds(node: Node<'_>, whole: bool) -> Parsed<Bounds> {
    refinements(node, &["min", "max"])?;
    let bound = |key| -> Parsed<Option<Number>> {
        let Some(bound) = node.get(key) else {
            return Ok(None);
        };
        match bound.to_json() {
            Value::Number(number) if !(whole && number.is_f64()) => Ok(Some(number)),
            _ => Err(invalid(
                bound,
                format!(
                    "`{key}` is {}",
                    if whole { "an integer" } else { "a number" }
                ),
            )),
        }
    };
    match (bound("min")?, bound("max")?) {
        (Some(min), Some(max)) if compare_numbers(&min, &max).is_gt() => {
            Err(invalid(node, "`min` is above `max`, so no value fits"))
        }
        (min, max) => Ok(Bounds { min, max }),
    }
}

fn text(node: Node<'_>) -> Parsed<Text> {
    refinements(node, &["pattern", "min_len", "max_len"])?;
    let length = |length: Node<'_>| {
        length
            .as_u64()
            .ok_or_else(|| invalid(length, "a length is a whole number"))
    };
    let pattern = |node: Node<'_>| -> Parsed<String> {
        let source = node
            .as_str()
            .ok_or_else(|| invalid(node, "a pattern is a string"))?;
        pattern::check(source).map_err(|problem| {
            Diagnostic::new(
                "NIKA-TYPE-006",
                node.span(),
                format!("this pattern is not allowed: {problem}"),
            )
        })?;
        Ok(source.to_owned())
    };
    let text = Text {
        pattern: node.get("pattern").map(pattern).transpose()?,
        min_len: node.get("min_len").map(length).transpose()?,
        max_len: node.get("max_len").map(length).transpose()?,
    };
    if text.max_len.is_some() && text.min_len > text.max_len {
        return Err(invalid(
            node,
            "`min_len` is above `max_len`, so no value fits",
        ));
    }
    Ok(text)
}

fn refinements(node: Node<'_>, allowed: &[&'static str]) -> Parsed<()> {
    if node.kind() != Kind::Map {
        return Err(invalid(
            node,
            format!("expected a map with any of `{}`", allowed.join("`, `")),
        ));
    }
    match node
        .entries()
        .find(|entry| !allowed.contains(&entry.key.text()))
    {
        Some(Entry { key, .. }) => {
            let finding = invalid(key, format!("`{}` does not refine this type", key.text()));
            Err(Box::new(
                finding.suggesting(&key.name(), allowed.iter().copied()),
            ))
        }
        None => Ok(()),
    }
}

fn invalid(node: Node<'_>, message: impl Into<String>) -> Box<Diagnostic> {
    Box::new(Diagnostic::new("NIKA-TYPE-001", node.span(), message))
}
