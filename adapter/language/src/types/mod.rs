//! The type language: its grammar, relations and JSON Schema, and the types of expressions.

mod contract;
mod duration;
mod grammar;
mod infer;
mod pattern;
mod relations;
mod schema;
#[cfg(test)]
mod tests;
mod validate;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use indexmap::IndexMap;
use serde_json::Number;

pub use self::contract::{InputErrors, Supplied};
pub use self::duration::{DurationError, parse_duration};
pub use self::grammar::MAX_UNION;
pub(crate) use self::infer::BadStep;
pub(crate) use self::schema::schema_problem;
pub use self::validate::Mismatch;

/// A type in normal form. It displays briefly, as in `{title: string, tags?: [string]}`.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Type {
    /// Nothing is known. No author can write it.
    #[default]
    Unknown,
    Null,
    Bool,
    Integer(Bounds),
    Number(Bounds),
    String(Text),
    Bytes,
    Uri,
    Path,
    Duration,
    Timestamp,
    Enum(BTreeSet<String>),
    Array(Box<Type>),
    Map(Box<Type>),
    Object(Object),
    Union(Vec<Type>),
}

/// Inclusive bounds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bounds {
    pub min: Option<Number>,
    pub max: Option<Number>,
}

/// What a string must look like.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Text {
    pub pattern: Option<String>,
    pub min_len: Option<u64>,
    pub max_len: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Object {
    pub fields: IndexMap<String, FieldType>,
    /// Whether it admits fields that it does not declare.
    pub open: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FieldType {
    pub ty: Type,
    /// It may be absent, which is not the same as null.
    pub optional: bool,
}

impl Type {
    pub const INTEGER: Self = Self::Integer(Bounds::NONE);
    pub const NUMBER: Self = Self::Number(Bounds::NONE);
    pub const STRING: Self = Self::String(Text {
        pattern: None,
        min_len: None,
        max_len: None,
    });

    /// The types that are written as one word.
    pub const PRIMITIVES: [(&str, Self); 10] = [
        ("string", Self::STRING),
        ("integer", Self::INTEGER),
        ("number", Self::NUMBER),
        ("bool", Self::Bool),
        ("null", Self::Null),
        ("bytes", Self::Bytes),
        ("uri", Self::Uri),
        ("path", Self::Path),
        ("duration", Self::Duration),
        ("timestamp", Self::Timestamp),
    ];

    /// The keys that make a type out of what follows them.
    pub const CONSTRUCTORS: [&str; 8] = [
        "array", "map", "object", "union", "enum", "integer", "number", "string",
    ];

    /// The union in normal form: flat, ordered, and with no member that another covers.
    pub fn union(members: impl IntoIterator<Item = Self>) -> Self {
        let mut kept: Vec<Self> = Vec::new();
        for member in members {
            for member in member.members() {
                if *member == Self::Unknown || kept.len() > MAX_UNION {
                    return Self::Unknown;
                }
                if !kept.iter().any(|other| member.is_subtype_of(other)) {
                    kept.retain(|other| !other.is_subtype_of(member));
                    kept.push(member.clone());
                }
            }
        }
        if kept.len() < 2 {
            return kept.pop().unwrap_or_default();
        }
        kept.sort_by_cached_key(|member| (*member == Self::Null, member.to_string()));
        Self::Union(kept)
    }

    /// A closed object whose fields are all required.
    pub fn record<'a>(fields: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        let field = |(name, ty): (&str, Self)| {
            (
                name.to_owned(),
                FieldType {
                    ty,
                    optional: false,
                },
            )
        };
        Self::Object(Object {
            fields: fields.into_iter().map(field).collect(),
            open: false,
        })
    }

    pub fn array(item: Self) -> Self {
        Self::Array(Box::new(item))
    }

    /// A union's members, or else the type itself.
    pub fn members(&self) -> &[Self] {
        match self {
            Self::Union(members) => members,
            other => std::slice::from_ref(other),
        }
    }

    /// The fields that a `.` after a value of this type can name.
    pub fn fields(&self) -> BTreeMap<&str, &Type> {
        let objects = self.members().iter().filter_map(|member| match member {
            Self::Object(object) => Some(&object.fields),
            _ => None,
        });
        objects
            .flatten()
            .map(|(name, field)| (name.as_str(), &field.ty))
            .collect()
    }

    /// Whether every value of the type is a string.
    fn is_text(&self) -> bool {
        matches!(
            self,
            Self::String(_)
                | Self::Uri
                | Self::Path
                | Self::Duration
                | Self::Timestamp
                | Self::Enum(_)
        )
    }
}

impl Bounds {
    const NONE: Self = Self {
        min: None,
        max: None,
    };
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(bounds) => write!(
                f,
                "integer{}",
                range(bounds.min.as_ref(), bounds.max.as_ref())
            ),
            Self::Number(bounds) => write!(
                f,
                "number{}",
                range(bounds.min.as_ref(), bounds.max.as_ref())
            ),
            Self::String(text) => {
                write!(f, "string{}", range(text.min_len, text.max_len))?;
                text.pattern
                    .iter()
                    .try_for_each(|pattern| write!(f, " /{pattern}/"))
            }
            Self::Enum(words) => {
                f.write_str(&join(words.iter().map(|word| format!("{word:?}")), " | "))
            }
            Self::Array(item) => write!(f, "[{item}]"),
            Self::Map(value) => write!(f, "map<{value}>"),
            Self::Object(object) => {
                let fields = object.fields.iter().map(|(name, field)| {
                    format!(
                        "{name}{}: {}",
                        if field.optional { "?" } else { "" },
                        field.ty
                    )
                });
                write!(
                    f,
                    "{{{}}}",
                    join(fields.chain(object.open.then(|| "…".to_owned())), ", ")
                )
            }
            Self::Union(members) => {
                f.write_str(&join(members.iter().map(ToString::to_string), " | "))
            }
            word => {
                let primitive = Self::PRIMITIVES.into_iter().find(|(_, ty)| ty == word);
                f.write_str(primitive.map_or("unknown", |(name, _)| name))
            }
        }
    }
}

fn range<T: ToString>(min: Option<T>, max: Option<T>) -> String {
    if min.is_none() && max.is_none() {
        return String::new();
    }
    let [min, max] =
        [min, max].map(|bound| bound.map(|bound| bound.to_string()).unwrap_or_default());
    format!("({min}..{max})")
}

fn join(parts: impl Iterator<Item = String>, separator: &str) -> String {
    parts.collect::<Vec<_>>().join(separator)
}
