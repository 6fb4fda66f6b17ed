//! Requests, responses and events, around arguments and bodies of any type.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::mend;
use crate::json::{MAX_REQUEST_VALUES, has_too_many_values};
use crate::reply::Reply;

/// A client's request, with its arguments still to be read.
#[derive(Clone, Debug, Deserialize)]
pub struct Request {
    pub seq: i64,
    pub command: String,
    arguments: Option<Box<RawValue>>,
}

/// A frame that holds no request.
#[derive(Debug, thiserror::Error)]
#[error("a message was ignored, because it is not a request: {0}")]
pub struct Malformed(serde_json::Error);

/// Why a request's arguments cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum WrongArguments {
    #[error("they hold more than the limit of {MAX_REQUEST_VALUES} values")]
    TooMany,
    #[error(transparent)]
    Unreadable(#[from] serde_json::Error),
    #[error(transparent)]
    Unfit(#[from] serde_path_to_error::Error<serde_json::Error>),
}

impl Request {
    pub(super) fn parse(content: &[u8]) -> Result<Self, Malformed> {
        serde_json::from_slice(content).map_err(Malformed)
    }

    /// Reads the arguments. Absent and null ones read as `{}`, and unknown fields are ignored.
    pub fn arguments<T: DeserializeOwned>(&self) -> Result<T, WrongArguments> {
        if has_too_many_values(self.text()) {
            return Err(WrongArguments::TooMany);
        }
        let mut arguments = serde_json::from_str(self.text())?;
        mend::arguments(&self.command, &mut arguments);
        Ok(serde_path_to_error::deserialize(arguments)?)
    }

    /// About how many bytes it holds.
    pub fn size(&self) -> usize {
        self.command.len() + self.text().len()
    }

    fn text(&self) -> &str {
        self.arguments.as_deref().map_or("{}", RawValue::get)
    }
}

/// The body of a response or an event. The default is none, as an acknowledgement has.
#[derive(Clone, Debug, Default)]
pub struct Body(Option<Value>);

impl Body {
    /// From one of the `dap` crate's types.
    pub fn standard(body: &impl Serialize) -> Self {
        let mut body = json!(body);
        mend::body(&mut body);
        Self((!body.is_null()).then_some(body))
    }

    /// From one of the types in [`custom`](super::custom), which may carry users' data.
    pub fn custom(body: &impl Serialize) -> Self {
        Self(Some(json!(body)))
    }
}

/// Why a request failed.
#[derive(Clone, Debug)]
pub struct Rejection {
    /// The response's `message`: the sentence, or one of the protocol's own short forms.
    pub message: String,
    pub sentence: String,
    /// Whether the editor should show the sentence unasked.
    pub show_user: bool,
    /// Its `code` and `next` become the error's variables.
    pub reply: Option<Reply>,
}

/// A message for the client, still without its sequence number.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Outgoing(Kind);

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Kind {
    Response {
        request_seq: i64,
        success: bool,
        command: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        message: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        body: Option<Value>,
    },
    Event {
        event: &'static str,
        #[serde(skip_serializing_if = "Option::is_none")]
        body: Option<Value>,
    },
}

impl Outgoing {
    pub fn response(request: Request, result: Result<Body, Rejection>) -> Self {
        let (message, body) = match result {
            Ok(body) => (None, body.0),
            Err(rejection) => {
                let body = json!({"error": rejection.error()});
                (Some(rejection.message), Some(body))
            }
        };
        Self(Kind::Response {
            request_seq: request.seq,
            success: message.is_none(),
            command: request.command,
            message,
            body,
        })
    }

    pub fn event(event: &'static str, body: Body) -> Self {
        let body = body.0;
        Self(Kind::Event { event, body })
    }

    pub(super) fn to_json(&self, seq: u32) -> serde_json::Result<Vec<u8>> {
        #[derive(Serialize)]
        struct Numbered<'a> {
            seq: u32,
            #[serde(flatten)]
            message: &'a Outgoing,
        }
        serde_json::to_vec(&Numbered { seq, message: self })
    }
}

impl Rejection {
    fn error(&self) -> Value {
        let mut error = json!({"id": 1, "format": self.sentence, "showUser": self.show_user});
        // Clients read braces in `format` as placeholders, and users' text must stay text.
        if self.sentence.contains('{') {
            error["format"] = "{sentence}".into();
            error["variables"]["sentence"] = self.sentence.as_str().into();
        }
        if let Some(reply) = &self.reply {
            error["variables"]["code"] = json!(reply.code);
            error["variables"]["next"] = reply.next.as_str().into();
        }
        error
    }
}
