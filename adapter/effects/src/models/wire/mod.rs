//! The three wire formats. Each writes a request, and reads a reply event by event into a draft.
//!
//! Replies are read leniently: the servers that claim a format differ in every optional field.

mod anthropic;
mod gemini;
mod openai;

use holdpoint_protocol::json::Shape;
use holdpoint_protocol::model::ModelReply;
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::providers::Endpoint;
use super::request::Request;

#[derive(Clone, Copy)]
pub(super) enum Wire {
    OpenAi,
    Anthropic,
    Gemini,
}

impl Wire {
    /// The endpoint, below the root of a provider's API.
    pub(super) fn path(self, model: &str) -> String {
        match self {
            Self::OpenAi => "chat/completions".to_owned(),
            Self::Anthropic => "messages".to_owned(),
            Self::Gemini => {
                let model: String =
                    url::form_urlencoded::byte_serialize(model.as_bytes()).collect();
                format!("models/{model}:streamGenerateContent?alt=sse")
            }
        }
    }

    pub(super) fn authorize(self, post: RequestBuilder, key: Option<&str>) -> RequestBuilder {
        let post = match self {
            Self::Anthropic => post.header("anthropic-version", "2023-06-01"),
            Self::OpenAi | Self::Gemini => post,
        };
        match (self, key) {
            (_, None) => post,
            (Self::OpenAi, Some(key)) => post.bearer_auth(key),
            (Self::Anthropic, Some(key)) => post.header("x-api-key", key),
            (Self::Gemini, Some(key)) => post.header("x-goog-api-key", key),
        }
    }

    pub(super) fn body(self, endpoint: &Endpoint, request: &Request) -> Value {
        match self {
            Self::OpenAi => openai::body(endpoint, request),
            Self::Anthropic => anthropic::body(endpoint, request),
            Self::Gemini => gemini::body(request),
        }
    }

    /// Reads an event of a stream, or a whole reply.
    pub(super) fn read(self, event: &Value, draft: &mut Draft) {
        match self {
            Self::OpenAi => openai::read(event, draft),
            Self::Anthropic => anthropic::read(event, draft),
            Self::Gemini => gemini::read(event, draft),
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::OpenAi => "openai",
            Self::Anthropic => "anthropic",
            Self::Gemini => "gemini",
        }
    }

    /// The parts that an earlier reply needs sent back, unless another format wrote them.
    fn kept_parts(self, reply: &ModelReply) -> Option<&Vec<Value>> {
        reply.provider_state.as_ref()?[self.name()].as_array()
    }
}

/// A reply as far as it has arrived.
#[derive(Default)]
pub(super) struct Draft {
    pub text: String,
    pub calls: Vec<DraftCall>,
    pub stop: Option<Stop>,
    pub tokens: Option<Tokens>,
    /// What the provider says that it charged.
    pub charged_usd: Option<f64>,
    /// The reply in the provider's own shape.
    parts: Vec<Value>,
    /// The number of values in those parts.
    pub kept_values: usize,
    /// The parts hold reasoning, which must accompany the results of the calls that it led to.
    has_reasoning: bool,
}

impl Draft {
    pub(super) fn is_empty(&self) -> bool {
        self.text.trim().is_empty() && self.calls.is_empty()
    }

    fn keep(&mut self, part: &Value) {
        self.kept_values += 1 + Shape::of(&part.to_string()).values;
        self.parts.push(part.clone());
    }

    /// A server that does not set a model's reasoning apart leaves it in tags before the answer.
    pub(super) fn drop_thoughts(&mut self) {
        if let Some(thoughts) = self.text.trim_start().strip_prefix("<think>") {
            let answer = thoughts.split_once("</think>").unwrap_or_default().1;
            self.text = answer.trim_start().to_owned();
        }
    }

    pub(super) fn provider_state(&self, wire: Wire) -> Option<Value> {
        (self.has_reasoning && !self.calls.is_empty()).then(|| json!({wire.name(): self.parts}))
    }
}

#[derive(Default)]
pub(super) struct DraftCall {
    /// Where a stream files the pieces of this call.
    index: Option<u64>,
    pub id: Option<String>,
    pub name: String,
    /// JSON text.
    pub arguments: String,
}

/// Why a model stopped, with the provider's word for it.
pub(super) enum Stop {
    Finished,
    CutOff(String),
    Refused(String),
    Failed(String),
}

#[derive(Clone, Copy, Default)]
pub(super) struct Tokens {
    /// Cached ones included.
    pub input: u64,
    pub cached_input: u64,
    /// Thinking included.
    pub output: u64,
}

/// Sets an optional field of a request.
fn set(object: &mut Value, key: &str, value: Option<impl Into<Value>>) {
    if let Some(value) = value {
        object[key] = value.into();
    }
}

/// Adds a streamed piece to a text field of an object.
fn append(object: &mut Value, key: &str, piece: &str) {
    if let Some(object) = object.as_object_mut() {
        match object.entry(key).or_insert(Value::Null) {
            Value::String(text) => text.push_str(piece),
            other => *other = piece.into(),
        }
    }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn non_empty(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}
