//! One exchange with a language model, in no provider's wire format.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::call::ToolCall;

/// What is sent to a model: a single prompt, or an agent's transcript so far.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelCall {
    /// `provider/name`.
    pub model: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system: Option<String>,
    pub prompt: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub vision: Vec<Image>,
    /// The turns that followed the prompt.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub transcript: Vec<Message>,
    /// The tools on offer, as an agent's whitelist patterns in their written order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<String>,
    /// The JSON Schema that a final reply must match.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thinking: Option<Thinking>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "source", rename_all = "snake_case")]
pub enum Image {
    File { path: String },
    Url { url: String },
}

/// Asks for extended thinking.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Thinking {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub budget_tokens: Option<u64>,
}

/// One entry of an agent's transcript.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum Message {
    Assistant(ModelReply),
    /// The result of the call with this `id`, or its error.
    Tool {
        id: String,
        tool: String,
        content: Value,
        is_error: bool,
    },
}

/// What a model answered.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelReply {
    pub text: String,
    /// The final reply as a value that matches the call's schema, when it had one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub structured: Option<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<RequestedCall>,
    /// What the provider needs back on the next turn, such as signed thinking blocks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider_state: Option<Value>,
    pub usage: Usage,
}

/// A tool call that a model asks for, under the tool's Nika name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RequestedCall {
    pub id: String,
    #[serde(flatten)]
    pub call: ToolCall,
}

/// What a model call consumed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// Absent when the model's price is unknown, which is never the same as free.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
}

impl Usage {
    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}
