//! The four verbs.

use holdpoint_protocol::call::Capture;
use holdpoint_protocol::model::Thinking;
use serde_json::Value;

use super::migrate;
use super::reader::{Reader, SHAPE, focus};
use crate::catalogue::{self, Context, words};
use crate::expr::{Data, Template};
use crate::model::{
    Agent, Child, Exec, Infer, Invoke, Program, Prompting, Schema, Skill, Target, Verb, Vision,
};
use crate::types::{Type, schema_problem};
use crate::yaml::{Entry, Kind, Node};
use crate::{Diagnostic, Edit, Fix, Name};

const MISSING: &str = "NIKA-PARSE-018";

impl Reader {
    pub(super) fn verb(&mut self, entry: Entry<'_>) -> Option<Verb> {
        Some(match entry.key.text() {
            "infer" => Verb::Infer(Box::new(self.infer(entry)?)),
            "exec" => Verb::Exec(Box::new(self.exec(entry)?)),
            "invoke" => Verb::Invoke(Box::new(self.invoke(entry)?)),
            _ => Verb::Agent(Box::new(self.agent(entry)?)),
        })
    }

    fn infer(&mut self, entry: Entry<'_>) -> Option<Infer> {
        let map = self.block(entry, Context::Infer)?;
        Some(Infer {
            prompting: self.prompting(map),
            max_tokens: self.field(map, "max_tokens", Self::count),
            thinking: self.field(map, "thinking", Self::thinking),
            vision: self
                .field(map, "vision", |reader, entry| {
                    reader.list(entry, Self::image)
                })
                .unwrap_or_default(),
        })
    }

    fn agent(&mut self, entry: Entry<'_>) -> Option<Agent> {
        let map = self.block(entry, Context::Agent)?;
        let skill = |reader: &mut Self, entry| {
            Some(Skill {
                path: reader.name(entry)?,
                ..Skill::default()
            })
        };
        Some(Agent {
            prompting: self.prompting(map),
            tools: self
                .field(map, "tools", |reader, entry| {
                    reader.list(entry, Self::tool_pattern)
                })
                .unwrap_or_default(),
            skills: self
                .field(map, "skills", |reader, entry| reader.list(entry, skill))
                .unwrap_or_default(),
            max_turns: self.field(map, "max_turns", Self::count),
            max_tokens_total: self.field(map, "max_tokens_total", Self::count),
        })
    }

    /// A pattern may match tools that exist only elsewhere, so only its namespace is judged.
    fn tool_pattern(&mut self, entry: Entry<'_>) -> Option<Template> {
        let template = self.template(entry)?;
        let Some(pattern) = template.as_literal() else {
            return Some(template);
        };
        let id = pattern.strip_prefix('!').unwrap_or(pattern);
        let fixed_start = id.split(['*', '?', '[']).next().unwrap_or_default();
        let is_foreign = fixed_start
            .split_once(':')
            .is_some_and(|(namespace, _)| !matches!(namespace, "nika" | "mcp"));
        if is_foreign || fixed_start == pattern {
            self.tool(entry.value.name());
        }
        Some(template)
    }

    fn prompting(&mut self, map: Node<'_>) -> Prompting {
        Prompting {
            prompt: self.field(map, "prompt", Self::prompt).unwrap_or_default(),
            system: self.field(map, "system", Self::prompt),
            model: self.field(map, "model", Self::template),
            temperature: self.field(map, "temperature", Self::temperature),
            schema: self.field(map, "schema", Self::schema).map(Box::new),
        }
    }

    fn prompt(&mut self, entry: Entry<'_>) -> Option<Template> {
        if entry.value.get("file").is_none() {
            return self.template(entry);
        }
        Some(Template::unread(
            self.file(entry.value)?,
            entry.value.span(),
        ))
    }

    fn schema(&mut self, entry: Entry<'_>) -> Option<Schema> {
        let map = self.map(entry)?;
        if map.get("file").is_none() {
            return Some(read_schema(map, &mut self.findings));
        }
        Some(Schema {
            span: map.span(),
            value: Value::Bool(true),
            shape: Type::Unknown,
            file: Some(self.file(map)?),
        })
    }

    fn file(&mut self, map: Node<'_>) -> Option<Name> {
        self.only_keys(map, &["file"]);
        self.field(map, "file", Self::filled)
    }

    fn temperature(&mut self, entry: Entry<'_>) -> Option<Data> {
        let fits = |value: &Value| {
            value
                .as_f64()
                .is_some_and(|number| (0.0..=2.0).contains(&number))
        };
        self.number(entry, "a number from 0 to 2", fits)
    }

    fn count(&mut self, entry: Entry<'_>) -> Option<Data> {
        self.number(entry, "a whole number from 1 up", |value| {
            value.as_u64() > Some(0)
        })
    }

    fn number(&mut self, entry: Entry<'_>, wanted: &str, fits: fn(&Value) -> bool) -> Option<Data> {
        if !Template::is_in(entry.value.text()) {
            self.scalar(entry, wanted, |value| fits(value).then_some(()))?;
        }
        Some(self.trimmed_data(entry.value))
    }

    fn thinking(&mut self, entry: Entry<'_>) -> Option<Thinking> {
        let map = self.block(entry, Context::Thinking)?;
        let budget_tokens = self.field(map, "budget_tokens", Self::whole);
        let enabled = self
            .field(map, "enabled", Self::flag)
            .unwrap_or(budget_tokens.is_some());
        enabled.then_some(Thinking { budget_tokens })
    }

    /// The schema leaves this map open, for providers' own options.
    fn image(&mut self, entry: Entry<'_>) -> Option<Vision> {
        let map = self.map(entry)?;
        let Some(source) = map.entry("source") else {
            return self.refuse(
                map.span(),
                "an image needs `source`, which is `file` or `url`",
            );
        };
        let (make, key) = self.choice(source, &words::IMAGE_SOURCES)?.value;
        match map.entry(key) {
            Some(place) => self.template(place).map(make),
            None => self.refuse(source.value.span(), format!("this source needs `{key}`")),
        }
    }

    fn exec(&mut self, entry: Entry<'_>) -> Option<Exec> {
        let map = self.block(entry, Context::Exec)?;
        let capture = self.field(map, "capture", |reader, entry| {
            reader.choice(entry, &words::CAPTURES)
        });
        let capture = capture.map(|capture| capture.value).unwrap_or_default();
        let decode = self.field(map, "decode", |reader, entry| {
            reader.choice(entry, &words::DECODES)
        });
        if let (Capture::Structured, Some(decode)) = (capture, decode) {
            let finding = Diagnostic::new(
                "NIKA-PARSE-025",
                decode.span,
                "a structured capture is already an object, and takes no `decode`",
            );
            self.report(finding.with_help("remove one of them; `returns` can type the object"));
        }
        let variable =
            |reader: &mut Self, entry: Entry<'_>| Some((entry.key.name(), reader.template(entry)?));
        Some(Exec {
            cwd: self.field(map, "cwd", Self::template),
            env: self
                .field(map, "env", |reader, entry| reader.each(entry, variable))
                .unwrap_or_default(),
            stdin: self.field(map, "stdin", Self::template),
            program: self.program(entry)?,
            capture,
            decode,
        })
    }

    fn program(&mut self, exec: Entry<'_>) -> Option<Program> {
        let entry = self.one_of(exec, &["command", "shell"], [MISSING, SHAPE])?;
        if entry.key.text() == "shell" {
            self.filled(entry)
                .filter(|_| entry.value.kind() == Kind::String)?;
            return self.template(entry).map(Program::Shell);
        }
        if entry.value.kind() == Kind::String {
            let fix = Fix::suggested(
                "Run it with `shell`",
                vec![Edit::replace(entry.key.span(), "shell")],
            );
            let help = "list the program and its arguments, as in `[\"git\", \"status\"]`, or use `shell` for a shell line";
            self.report(self.mismatch(entry, "a list").with_help(help).with_fix(fix));
            return None;
        }
        self.filled_list(entry, Self::template)
            .map(Program::Command)
    }

    fn invoke(&mut self, entry: Entry<'_>) -> Option<Invoke> {
        let map = self.block(entry, Context::Invoke)?;
        let args = map.entry("args").and_then(|args| self.fields(args));
        let callee = self.one_of(entry, &["tool", "workflow"], [MISSING, SHAPE])?;
        let name = self.name(callee)?;
        let target = match callee.key.text() {
            "tool" => self.tool(name),
            _ => self.callee(name),
        };
        Some(Invoke {
            target: target?,
            // While its first argument is being typed, a call still has its target.
            args: args.unwrap_or_default(),
        })
    }

    fn tool(&mut self, name: Name) -> Option<Target> {
        let is_mcp = name
            .strip_prefix("mcp:")
            .and_then(|path| path.split_once('/'))
            .is_some_and(|(server, tool)| {
                server.starts_with(|c: char| c != '-')
                    && !tool.is_empty()
                    && server
                        .bytes()
                        .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
                    && tool
                        .bytes()
                        .all(|byte| byte.is_ascii_alphanumeric() || b"_/-".contains(&byte))
            });
        if is_mcp || catalogue::builtin(&name).is_some() {
            return Some(Target::Tool(name));
        }
        let builtins = catalogue::builtins().map(|builtin| builtin.name);
        let finding = if name.starts_with("nika:") {
            Diagnostic::new(
                "NIKA-INVOKE-001",
                name.span,
                format!("there is no builtin `{name}`"),
            )
            .answering_to(SHAPE)
        } else {
            Diagnostic::new(
                SHAPE,
                name.span,
                format!("`{name}` is not the id of a tool"),
            )
            .with_help(if name.starts_with("mcp:") {
                "in `mcp:SERVER/TOOL`, SERVER has lowercase letters, digits and `-`, and TOOL has letters, digits, `_`, `-` and `/`"
            } else {
                "a tool is `nika:NAME` or `mcp:SERVER/TOOL`, written out in full"
            })
        };
        self.report(match migrate::successor(&name) {
            Some(help) => finding.with_help(help),
            None => finding.suggesting(&name, builtins),
        });
        None
    }

    fn callee(&mut self, name: Name) -> Option<Target> {
        let problem = match name.strip_prefix("registry:") {
            _ if Template::is_in(&name) => {
                "the workflow to call is written out, and cannot be an expression"
            }
            Some(package) if is_pinned(package) => return Some(Target::Registry(name)),
            Some(_) => "a workflow from a registry is pinned, as in `registry:owner/name@1.2.0`",
            None if name.trim().is_empty() || name.contains("://") => {
                "the workflow to call is a path, or a `registry:` reference"
            }
            None => {
                return Some(Target::Workflow(Child {
                    path: name,
                    workflow: None,
                }));
            }
        };
        self.report(Diagnostic::new("NIKA-COMP-001", name.span, problem));
        None
    }
}

fn is_pinned(package: &str) -> bool {
    let is_word = |word: &str| {
        !word.is_empty()
            && word
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"._+-".contains(&byte))
    };
    let parts = package
        .split_once('/')
        .and_then(|(owner, rest)| Some((owner, rest.split_once('@')?)));
    parts.is_some_and(|(owner, (name, version))| [owner, name, version].into_iter().all(is_word))
}

/// The JSON Schema that `map` holds.
pub(crate) fn read_schema(map: Node<'_>, findings: &mut Vec<Diagnostic>) -> Schema {
    let value = map.to_json();
    if let Some((path, problem)) = schema_problem(&value) {
        let steps = path.iter().scan(map, |node, key| {
            node.entry(key).inspect(|entry| *node = entry.value)
        });
        let span = steps.last().map_or(map.span(), focus);
        findings.push(Diagnostic::new(
            SHAPE,
            span,
            format!("this is not a valid JSON Schema: {problem}"),
        ));
    }
    Schema {
        span: map.span(),
        shape: Type::outline(&value),
        value,
        file: None,
    }
}
