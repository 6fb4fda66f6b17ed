//! What makes a builtin's arguments wrong. The checker and the runtime apply the same rules.

use holdpoint_protocol::{Category, Failure};
use serde_json::{Map, Value};

use super::{Builtin, Kind, Place, fetch, media, time};
use crate::suggest;

/// Stands, before the run, for a value that is computed.
pub(crate) const HOLE: &str = "${{ }}";

/// One thing wrong with a call.
#[derive(Debug)]
pub(crate) struct Fault {
    /// The argument at fault; `None` when one is missing.
    pub(crate) arg: Option<String>,
    pub(crate) message: String,
    /// The code with which the call fails at run time.
    pub(crate) code: &'static str,
    /// Whether the language refuses the whole workflow for it, rather than failing the task.
    pub(crate) is_static: bool,
}

/// Refuses rendered arguments that `builtin` cannot take. An optional one may be null.
pub fn check_args(builtin: &'static Builtin, args: &Map<String, Value>) -> Result<(), Failure> {
    match Call::judge(builtin, args, false).into_iter().next() {
        Some(fault) => Err(Failure::new(
            fault.code,
            Category::ValidationError,
            fault.message,
        )),
        None => Ok(()),
    }
}

/// What is wrong with arguments in which each computed value is a [`HOLE`].
pub(crate) fn faults_before_run(
    builtin: &'static Builtin,
    args: &Map<String, Value>,
) -> Vec<Fault> {
    Call::judge(builtin, args, true)
}

/// A call under judgement.
pub(super) struct Call<'a> {
    pub(super) builtin: &'static Builtin,
    args: &'a Map<String, Value>,
    has_holes: bool,
    faults: Vec<Fault>,
}

impl<'a> Call<'a> {
    fn judge(
        builtin: &'static Builtin,
        args: &'a Map<String, Value>,
        has_holes: bool,
    ) -> Vec<Fault> {
        let mut call = Self {
            builtin,
            args,
            has_holes,
            faults: Vec::new(),
        };
        call.names_and_kinds();
        if call.faults.is_empty() {
            call.combinations();
        }
        call.faults
    }

    fn names_and_kinds(&mut self) {
        let tool = self.builtin.name;
        for (name, value) in self.args {
            let Some(arg) = self.builtin.arg(name) else {
                self.refuse(Some(name), format!("`{tool}` has no argument `{name}`"))
                    .is_static = true;
                continue;
            };
            let fits = arg.kind.accepts(value)
                || self.is_hole(value)
                || (value.is_null() && !arg.required)
                || (name == "method"
                    && value
                        .as_str()
                        .is_some_and(|method| arg.kind.accepts(&method.to_uppercase().into())));
            if !fits {
                let expected = match arg.kind {
                    Kind::Enum(words) => format!("one of `{}`", words.join("`, `")),
                    kind => format!("of type {}", kind.label()),
                };
                self.refuse(
                    Some(name),
                    format!("`{name}` of `{tool}` must be {expected}"),
                );
            }
        }
        let (builtin, args) = (self.builtin, self.args);
        let is_misspelt = |name| {
            let mut unknown = args.keys().filter(|key| builtin.arg(key).is_none());
            unknown.any(|key| suggest::nearest(key, [name]).is_some())
        };
        for arg in builtin.args {
            if arg.required && !args.contains_key(arg.name) && !is_misspelt(arg.name) {
                self.refuse(None, format!("`{tool}` needs the argument `{}`", arg.name))
                    .is_static = true;
            }
        }
    }

    fn combinations(&mut self) {
        match self.builtin.name {
            "nika:convert"
                if self.text("from").is_some() && self.text("from") == self.text("to") =>
            {
                self.refuse(Some("to"), "`from` and `to` are the same format");
            }
            "nika:emit"
                if self
                    .text("event_type")
                    .is_some_and(|name| !is_event_type(name)) =>
            {
                let message = "`event_type` starts with a lower-case letter, then has only those, digits, `_`, `.` and `-`";
                self.refuse(Some("event_type"), message);
            }
            "nika:remove_file" if self.text("path").is_some_and(names_no_file) => {
                self.refuse(Some("path"), "`path` must name a file, not a folder");
            }
            "nika:edit" if self.known("count").is_some_and(|count| !count.is_u64()) => {
                self.refuse(Some("count"), "`count` cannot be negative");
            }
            "nika:notify" => self.notify(),
            "nika:fetch" => fetch::combinations(self),
            "nika:hash" => self.hash(),
            "nika:prompt" => self.prompt(),
            "nika:date" => time::date(self),
            "nika:wait" => time::wait(self),
            _ if self.builtin.place == Place::Media => media::combinations(self),
            _ => {}
        }
    }

    fn hash(&mut self) {
        let (op, needed, refused): (_, &[_], &[_]) = match self.word("op", "hash") {
            Some(op @ "sign") => (op, &["key"], &["algo", "public_key", "signature"]),
            Some(op @ "verify") => (op, &["public_key", "signature"], &["algo", "key"]),
            Some(op) => (op, &[], &["key", "public_key", "signature"]),
            None => return,
        };
        self.require(needed, op);
        self.exclude(refused, &format!("`op: {op}`"));
    }

    fn notify(&mut self) {
        if let Some(channel) = self.text("channel").filter(|channel| *channel != "webhook") {
            let message =
                format!("`{channel}` is not set up; `webhook` reaches Slack and Discord too");
            self.refuse(Some("channel"), message);
        }
    }

    fn prompt(&mut self) {
        let default = self.known("default");
        match (
            self.word("mode", "confirm"),
            self.known("choices").and_then(Value::as_array),
        ) {
            (Some("choice"), choices)
                if !self.has("choices") || choices.is_some_and(Vec::is_empty) =>
            {
                self.refuse(Some("mode"), "`mode: choice` needs a list of `choices`");
            }
            (Some("choice"), Some(choices)) => {
                let could_be = |default| {
                    choices
                        .iter()
                        .any(|choice| choice == default || self.is_hole(choice))
                };
                if default.is_some_and(|default| !could_be(default)) {
                    self.refuse(Some("default"), "`default` is not one of the `choices`")
                        .code = "NIKA-BUILTIN-PROMPT-002";
                }
            }
            (Some("confirm"), _) if default.is_some_and(|default| !default.is_boolean()) => {
                self.refuse_default("the `default` of a confirmation is `true` or `false`");
            }
            (Some("input"), _) if default.is_some_and(|default| !default.is_string()) => {
                self.refuse_default("the `default` of `mode: input` is a string");
            }
            _ => {}
        }
    }

    /// Of a prompt's defaults, the language judges only a choice's before the run.
    fn refuse_default(&mut self, message: &str) {
        let fault = self.refuse(Some("default"), message);
        (fault.code, fault.is_static) = ("NIKA-BUILTIN-PROMPT-002", false);
    }

    /// Refuses the operation `op` for each of `names` that is absent.
    pub(super) fn require(&mut self, names: &[&str], op: &str) {
        for name in names {
            if !self.has(name) {
                self.refuse(Some("op"), format!("`op: {op}` needs `{name}`"));
            }
        }
    }

    /// Refuses each of `names` that is present, as not going with `setting`.
    pub(super) fn exclude(&mut self, names: &[&str], setting: &str) {
        for name in names {
            if self.has(name) {
                self.refuse(
                    Some(name),
                    format!("`{name}` cannot be used with {setting}"),
                );
            }
        }
    }

    pub(super) fn refuse(&mut self, arg: Option<&str>, message: impl Into<String>) -> &mut Fault {
        let (code, is_static) = match self.builtin.name {
            "nika:convert" => ("NIKA-BUILTIN-CONVERT-001", false),
            "nika:date" => ("NIKA-BUILTIN-DATE-001", false),
            "nika:edit" => ("NIKA-BUILTIN-EDIT-001", false),
            "nika:emit" => ("NIKA-BUILTIN-EMIT-001", false),
            "nika:glob" => ("NIKA-BUILTIN-GLOB-001", false),
            "nika:grep" => ("NIKA-BUILTIN-GREP-001", false),
            "nika:hash" => ("NIKA-BUILTIN-HASH-001", true),
            "nika:inspect" => ("NIKA-BUILTIN-INSPECT-001", false),
            "nika:json_diff" => ("NIKA-BUILTIN-JSON_DIFF-001", false),
            "nika:json_merge_patch" => ("NIKA-BUILTIN-JSON_MERGE_PATCH-001", false),
            "nika:notify" if arg == Some("channel") => ("NIKA-BUILTIN-NOTIFY-001", false),
            "nika:remove_file" => ("NIKA-BUILTIN-REMOVE_FILE-001", true),
            "nika:wait" => ("NIKA-BUILTIN-WAIT-003", true),
            "nika:fetch" => ("NIKA-BUILTIN-FETCH-001", true),
            "nika:jq" | "nika:prompt" => ("NIKA-INVOKE-002", true),
            _ => ("NIKA-INVOKE-002", self.builtin.place == Place::Media),
        };
        let (arg, message) = (arg.map(str::to_owned), message.into());
        self.faults.push_mut(Fault {
            arg,
            message,
            code,
            is_static,
        })
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.args.get(name).is_some_and(|value| !value.is_null())
    }

    pub(super) fn is_hole(&self, value: &Value) -> bool {
        self.has_holes && value == HOLE
    }

    /// The argument's value, unless it is absent or not known yet.
    pub(super) fn known(&self, name: &str) -> Option<&'a Value> {
        self.args
            .get(name)
            .filter(|value| !value.is_null() && !self.is_hole(value))
    }

    pub(super) fn text(&self, name: &str) -> Option<&'a str> {
        self.known(name)?.as_str()
    }

    /// The argument's text or its default, unless it is not known yet.
    pub(super) fn word(&self, name: &str, default: &'a str) -> Option<&'a str> {
        if self.has(name) {
            self.text(name)
        } else {
            Some(default)
        }
    }
}

fn is_event_type(name: &str) -> bool {
    let allowed = |letter| matches!(letter, 'a'..='z' | '0'..='9' | '_' | '.' | '-');
    name.starts_with(|first: char| first.is_ascii_lowercase()) && name.chars().all(allowed)
}

/// Whether `path` can only be a folder.
pub fn names_no_file(path: &str) -> bool {
    matches!(path.rsplit('/').next(), Some("" | "." | ".."))
}
