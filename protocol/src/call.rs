//! Calls to the world outside a run, with every expression already rendered.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::model::ModelCall;

/// What a step asks for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Call {
    Exec(CommandCall),
    /// An `infer`, or one turn of an agent.
    Infer(ModelCall),
    Invoke(ToolCall),
    /// A whole agent loop, which opens with this call.
    Agent(ModelCall),
    /// A child workflow, by the path that its caller wrote.
    Workflow {
        path: String,
        args: Map<String, Value>,
    },
}

impl Call {
    /// The verb and its target, such as `exec · git`.
    pub fn note(&self) -> String {
        let (verb, target) = match self {
            Self::Exec(call) => match &call.program {
                Program::Command(argv) => ("exec", argv.first().map_or("", String::as_str)),
                Program::Shell(_) => ("exec", "shell"),
            },
            Self::Infer(call) => ("infer", call.model.as_str()),
            Self::Invoke(call) => ("invoke", call.tool.as_str()),
            Self::Agent(call) => ("agent", call.model.as_str()),
            Self::Workflow { path, .. } => ("invoke", path.as_str()),
        };
        [verb, " · ", target].concat()
    }
}

/// A process to run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommandCall {
    #[serde(flatten)]
    pub program: Program,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    /// The task's own variables, applied over the composed environment.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stdin: Option<String>,
    #[serde(default)]
    pub capture: Capture,
    #[serde(default)]
    pub decode: Decode,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Program {
    /// An argument vector, run with no shell.
    Command(Vec<String>),
    /// A line for `/bin/sh -c`.
    Shell(String),
}

/// Which of a process's streams becomes its output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Capture {
    #[default]
    Stdout,
    Stderr,
    Combined,
    /// `{stdout, stderr, exit_code}`; a non-zero exit is then data, not a failure.
    Structured,
}

/// How captured bytes become a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decode {
    #[default]
    Text,
    Json,
    Jsonl,
    Bytes,
}

/// A builtin (`nika:read`) or an MCP tool (`mcp:server/tool`) with its arguments.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub tool: String,
    pub args: Map<String, Value>,
}

/// What repeating a call would do to the world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Impact {
    /// The result depends on the arguments alone.
    Pure,
    /// Observes files, the network, the clock or chance, and changes nothing.
    ReadOnly,
    /// Costs money and changes nothing else.
    Model,
    /// May change the world, so it is never repeated unasked.
    SideEffect,
}
