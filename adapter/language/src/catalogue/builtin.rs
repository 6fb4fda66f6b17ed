//! The description of a builtin, and what can be told of a call from it.

use holdpoint_protocol::call::{Impact, ToolCall};
use serde_json::{Map, Value, json};

use super::builtins::STANDARD;
use super::media::MEDIA;

/// The builtin that asks a person. A call of it is a gate.
pub const PROMPT_TOOL: &str = "nika:prompt";
/// The most gates that one run may ask, so that nobody is worn down into approving.
pub const MAX_APPROVALS: usize = 5;

/// A tool in the `nika:` namespace.
#[derive(Debug)]
pub struct Builtin {
    /// With its namespace, as in `nika:read`.
    pub name: &'static str,
    pub doc: &'static str,
    pub args: &'static [Arg],
    pub result: Kind,
    pub result_doc: &'static str,
    /// What a call does with its default arguments. Ask [`impact`] about a given call.
    pub impact: Impact,
    pub place: Place,
}

/// Where a builtin can be called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Anywhere,
    /// Only by an agent.
    Loop,
    /// The checker accepts it, but Holdpoint cannot run it.
    Media,
}

/// An argument of a builtin.
#[derive(Debug)]
pub struct Arg {
    pub name: &'static str,
    pub kind: Kind,
    pub required: bool,
    pub doc: &'static str,
    /// What the call does to the file or host that this argument names.
    pub access: &'static [Access],
}

/// The type of an argument or of a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Any,
    Null,
    Bool,
    Integer,
    Number,
    String,
    /// One of these words.
    Enum(&'static [&'static str]),
    Strings,
    /// One string, or a list of them.
    StringOrStrings,
    Array,
    Object,
}

/// A use of the world that `permits:` must cover.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    /// Reads files under a folder, or those that a pattern finds. Each is judged as it is read.
    Walk,
    /// Writes files of its own naming into a folder.
    WriteInto,
    /// Sends a request to a URL.
    Request,
}

/// Every builtin.
pub fn builtins() -> impl Iterator<Item = &'static Builtin> + Clone {
    STANDARD.iter().chain(MEDIA)
}

/// The builtin with this full name, such as `nika:read`.
pub fn builtin(name: &str) -> Option<&'static Builtin> {
    builtins().find(|builtin| builtin.name == name)
}

/// Whether `permits.tools` must list a tool: all but the builtins that reach no file and no host.
pub fn needs_grant(tool: &str) -> bool {
    builtin(tool).is_none_or(Builtin::needs_grant)
}

/// What repeating a call would do. An MCP tool may do anything.
pub fn impact(call: &ToolCall) -> Impact {
    let text = |name: &str| call.args.get(name).and_then(Value::as_str);
    match call.tool.as_str() {
        "nika:fetch" => match text("method").map(str::to_ascii_uppercase).as_deref() {
            None | Some("GET" | "HEAD") => Impact::ReadOnly,
            Some(_) => Impact::SideEffect,
        },
        "nika:decide" if text("bundle").is_some() => Impact::ReadOnly,
        "nika:date" if text("op").is_some_and(|op| op != "now") => Impact::Pure,
        tool => builtin(tool).map_or(Impact::SideEffect, |builtin| builtin.impact),
    }
}

/// The paths and URLs that a call names in its own arguments, with what it does to each.
pub fn targets(call: &ToolCall) -> impl Iterator<Item = (Access, &str)> {
    let args = builtin(&call.tool).map_or(&[][..], |builtin| builtin.args);
    args.iter().flat_map(|arg| {
        let target = call.args.get(arg.name).and_then(Value::as_str);
        arg.access
            .iter()
            .filter_map(move |&access| Some((access, target?)))
    })
}

impl Builtin {
    pub fn arg(&self, name: &str) -> Option<&'static Arg> {
        self.args.iter().find(|arg| arg.name == name)
    }

    pub fn needs_grant(&self) -> bool {
        self.impact != Impact::Pure && self.args.iter().any(|arg| !arg.access.is_empty())
    }

    /// The JSON Schema of the arguments, as a model is offered them.
    pub fn schema(&self) -> Value {
        let properties = self.args.iter().map(|arg| {
            let mut schema = arg.kind.schema();
            schema["description"] = arg.doc.into();
            (arg.name.to_owned(), schema)
        });
        let required = self
            .args
            .iter()
            .filter(|arg| arg.required)
            .map(|arg| arg.name);
        json!({
            "type": "object",
            "properties": properties.collect::<Map<_, _>>(),
            "required": required.collect::<Vec<_>>(),
            "additionalProperties": false,
        })
    }
}

impl Arg {
    pub(super) const fn required(name: &'static str, kind: Kind, doc: &'static str) -> Self {
        Self {
            name,
            kind,
            required: true,
            doc,
            access: &[],
        }
    }

    pub(super) const fn optional(name: &'static str, kind: Kind, doc: &'static str) -> Self {
        Self {
            required: false,
            ..Self::required(name, kind, doc)
        }
    }

    pub(super) const fn names(self, access: &'static [Access]) -> Self {
        Self { access, ..self }
    }
}

impl Kind {
    /// A short name for people, such as `list of strings`.
    pub fn label(self) -> String {
        let label = match self {
            Self::Any => "any",
            Self::Null => "null",
            Self::Bool => "bool",
            Self::Integer => "integer",
            Self::Number => "number",
            Self::String => "string",
            Self::Enum(words) => return words.join(" | "),
            Self::Strings => "list of strings",
            Self::StringOrStrings => "string or list of strings",
            Self::Array => "list",
            Self::Object => "object",
        };
        label.to_owned()
    }

    pub fn accepts(self, value: &Value) -> bool {
        match (self, value) {
            (Self::Any, _)
            | (Self::Null, Value::Null)
            | (Self::Bool, Value::Bool(_))
            | (Self::Number, Value::Number(_))
            | (Self::String | Self::StringOrStrings, Value::String(_))
            | (Self::Array, Value::Array(_))
            | (Self::Object, Value::Object(_)) => true,
            (Self::Integer, Value::Number(number)) => !number.is_f64(),
            (Self::Enum(words), Value::String(word)) => words.contains(&word.as_str()),
            (Self::Strings | Self::StringOrStrings, Value::Array(items)) => {
                items.iter().all(Value::is_string)
            }
            _ => false,
        }
    }

    fn schema(self) -> Value {
        match self {
            Self::Any => json!({}),
            Self::Bool => json!({"type": "boolean"}),
            Self::Enum(words) => json!({"type": "string", "enum": words}),
            Self::Strings | Self::StringOrStrings => {
                json!({"type": "array", "items": {"type": "string"}})
            }
            Self::Array => json!({"type": "array", "items": {}}),
            Self::Null | Self::Integer | Self::Number | Self::String | Self::Object => {
                json!({"type": self.label()})
            }
        }
    }
}
