//! The four verbs, with their fields still to be rendered.

use std::sync::Arc;

use holdpoint_protocol::call::{Capture, Decode};
use holdpoint_protocol::model::Thinking;
use serde_json::Value;

use super::Workflow;
use crate::expr::{Data, Field, Template};
use crate::types::Type;
use crate::{Name, Span, Spanned};

#[derive(Clone, Debug, Default)]
pub enum Verb {
    Infer(Box<Infer>),
    Exec(Box<Exec>),
    Invoke(Box<Invoke>),
    Agent(Box<Agent>),
    /// The task has no usable verb, which has been reported.
    #[default]
    Missing,
}

/// What `infer` and `agent` have in common.
#[derive(Clone, Debug, Default)]
pub struct Prompting {
    pub prompt: Template,
    pub system: Option<Template>,
    pub model: Option<Template>,
    /// A number, or a template that gives one.
    pub temperature: Option<Data>,
    pub schema: Option<Box<Schema>>,
}

/// A JSON Schema for a model's reply. It is never interpolated.
#[derive(Clone, Debug)]
pub struct Schema {
    pub span: Span,
    pub value: Value,
    /// As much of it as a path into the reply can be checked against.
    pub shape: Type,
    /// The path as written, when it comes from `{file: path}`.
    pub file: Option<Name>,
}

#[derive(Clone, Debug)]
pub struct Infer {
    pub prompting: Prompting,
    /// An integer, or a template that gives one.
    pub max_tokens: Option<Data>,
    /// Present when thinking is enabled.
    pub thinking: Option<Thinking>,
    pub vision: Vec<Vision>,
}

#[derive(Clone, Debug)]
pub enum Vision {
    File(Template),
    Url(Template),
}

#[derive(Clone, Debug)]
pub struct Agent {
    pub prompting: Prompting,
    /// The whitelist's patterns, in their written order.
    pub tools: Vec<Template>,
    pub skills: Vec<Skill>,
    /// An integer, or a template that gives one.
    pub max_turns: Option<Data>,
    /// An integer, or a template that gives one.
    pub max_tokens_total: Option<Data>,
}

/// An Agent Skill. All but the path is empty until its file has been read.
#[derive(Clone, Debug, Default)]
pub struct Skill {
    pub path: Name,
    pub name: String,
    pub description: String,
    pub body: String,
}

#[derive(Clone, Debug)]
pub struct Exec {
    pub program: Program,
    pub cwd: Option<Template>,
    pub env: Vec<(Name, Template)>,
    pub stdin: Option<Template>,
    pub capture: Capture,
    /// Absent means text.
    pub decode: Option<Spanned<Decode>>,
}

#[derive(Clone, Debug)]
pub enum Program {
    /// Never empty.
    Command(Vec<Template>),
    Shell(Template),
}

#[derive(Clone, Debug)]
pub struct Invoke {
    pub target: Target,
    pub args: Vec<Field>,
}

#[derive(Clone, Debug)]
pub enum Target {
    /// `nika:read` or `mcp:server/tool`.
    Tool(Name),
    Workflow(Child),
    /// `registry:owner/name@version`. It checks, and Holdpoint cannot run it.
    Registry(Name),
}

/// A workflow that a task calls.
#[derive(Clone, Debug)]
pub struct Child {
    /// As written.
    pub path: Name,
    /// Always present in a workflow that checks.
    pub workflow: Option<Arc<Workflow>>,
}

impl Verb {
    /// The key that names it, or nothing for a missing verb.
    pub fn as_str(&self) -> &'static str {
        match self {
            Self::Infer(_) => "infer",
            Self::Exec(_) => "exec",
            Self::Invoke(_) => "invoke",
            Self::Agent(_) => "agent",
            Self::Missing => "",
        }
    }

    pub fn prompting(&self) -> Option<&Prompting> {
        match self {
            Self::Infer(infer) => Some(&infer.prompting),
            Self::Agent(agent) => Some(&agent.prompting),
            _ => None,
        }
    }

    pub fn as_invoke(&self) -> Option<&Invoke> {
        match self {
            Self::Invoke(invoke) => Some(invoke),
            _ => None,
        }
    }

    /// The tool that it invokes.
    pub fn tool(&self) -> Option<&Name> {
        match &self.as_invoke()?.target {
            Target::Tool(tool) => Some(tool),
            _ => None,
        }
    }

    /// The workflow file that it invokes.
    pub fn child(&self) -> Option<&Child> {
        match &self.as_invoke()?.target {
            Target::Workflow(child) => Some(child),
            _ => None,
        }
    }

    /// Calls `visit` on every template among its fields.
    pub fn each_template<'a>(&'a self, visit: &mut impl FnMut(&'a Template)) {
        if let Some(prompting) = self.prompting() {
            visit(&prompting.prompt);
            prompting
                .system
                .iter()
                .chain(&prompting.model)
                .for_each(&mut *visit);
            each_in(&prompting.temperature, visit);
        }
        match self {
            Self::Infer(infer) => {
                each_in(&infer.max_tokens, visit);
                for Vision::File(template) | Vision::Url(template) in &infer.vision {
                    visit(template);
                }
            }
            Self::Agent(agent) => {
                agent.tools.iter().for_each(&mut *visit);
                each_in(agent.max_turns.iter().chain(&agent.max_tokens_total), visit);
            }
            Self::Exec(exec) => {
                let env = exec.env.iter().map(|(_, value)| value);
                let program = exec.program.templates().iter();
                program
                    .chain(&exec.cwd)
                    .chain(env)
                    .chain(&exec.stdin)
                    .for_each(visit);
            }
            Self::Invoke(invoke) => each_in(invoke.args.iter().map(|arg| &arg.value), visit),
            Self::Missing => {}
        }
    }
}

fn each_in<'a>(values: impl IntoIterator<Item = &'a Data>, visit: &mut impl FnMut(&'a Template)) {
    for value in values {
        value.each_template(visit);
    }
}

impl Schema {
    /// Whether it has a `$ref` that is not a pointer into itself.
    pub(crate) fn refers_outside(&self) -> bool {
        refers_outside(&self.value)
    }
}

fn refers_outside(schema: &Value) -> bool {
    match schema {
        Value::Array(items) => items.iter().any(refers_outside),
        Value::Object(keywords) => keywords.iter().any(|(key, value)| match value {
            Value::String(target) => key == "$ref" && !target.starts_with('#'),
            inner => refers_outside(inner),
        }),
        _ => false,
    }
}

impl Program {
    /// The arguments of a command, or a shell's one line.
    pub fn templates(&self) -> &[Template] {
        match self {
            Self::Command(arguments) => arguments,
            Self::Shell(line) => std::slice::from_ref(line),
        }
    }
}

impl Invoke {
    pub fn arg(&self, name: &str) -> Option<&Data> {
        Field::find(&self.args, name)
    }
}

impl Agent {
    /// The turns allowed when `max_turns` is absent.
    pub const DEFAULT_MAX_TURNS: u64 = 10;

    /// The system prompt to send: the rendered `system`, then a section with the skills.
    pub fn system_with_skills(&self, system: Option<String>) -> Option<String> {
        if self.skills.is_empty() {
            return system;
        }
        let mut blocks: Vec<String> = system.into_iter().collect();
        blocks.push("## Skills".to_owned());
        for skill in &self.skills {
            blocks.push(format!("### {}", skill.name));
            blocks.extend([skill.description.clone(), skill.body.clone()]);
        }
        blocks.retain(|block| !block.is_empty());
        Some(blocks.join("\n\n"))
    }
}
