//! A model call made ready for any wire format: images read, tools listed, results as text.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use holdpoint_protocol::Failure;
use holdpoint_protocol::model::{Image, Message, ModelCall, ModelReply};
use serde_json::Value;

use super::contract::Misfit;
use super::offer::Offer;
use super::provider_failure;
use crate::builtins::read_bytes;
use crate::files::with_files;
use crate::{Context, Effects};

/// No provider takes a larger image.
const MAX_IMAGE_BYTES: usize = 20 << 20;
/// The most that the images of one call may weigh as they are sent.
const MAX_ATTACHED_BYTES: usize = 100 << 20;

pub(super) struct Request<'a> {
    pub call: &'a ModelCall,
    pub images: Vec<Attachment<'a>>,
    pub offer: Offer,
    /// What followed the prompt.
    pub turns: Vec<Turn<'a>>,
    pub concessions: Concessions,
}

pub(super) enum Attachment<'a> {
    Inline {
        media_type: &'static str,
        base64: String,
    },
    /// For the provider to fetch.
    Url(&'a str),
}

pub(super) enum Turn<'a> {
    Assistant(Cow<'a, ModelReply>),
    /// The results of all the calls of the turn before.
    Results(Vec<ToolResult<'a>>),
    User(String),
}

pub(super) struct ToolResult<'a> {
    pub id: Cow<'a, str>,
    pub tool: Cow<'a, str>,
    pub content: Cow<'a, Value>,
    pub is_error: bool,
}

impl ToolResult<'_> {
    pub(super) fn text(&self) -> String {
        self.content
            .as_str()
            .map_or_else(|| self.content.to_string(), str::to_owned)
    }
}

impl<'a> Request<'a> {
    pub(super) async fn new(
        effects: &Effects,
        context: &Context,
        call: &'a ModelCall,
    ) -> Result<Self, Failure> {
        let mut images = Vec::new();
        let mut attached = 0;
        for image in &call.vision {
            let image = attach(effects, context, image).await?;
            if let Attachment::Inline { base64, .. } = &image {
                attached += base64.len();
            }
            if attached > MAX_ATTACHED_BYTES {
                let limit = MAX_ATTACHED_BYTES >> 20;
                return Err(provider_failure(format!(
                    "the images come to more than {limit} MiB in base64"
                )));
            }
            images.push(image);
        }
        Ok(Self {
            call,
            images,
            offer: Offer::new(effects, context, call).await?,
            turns: turns(&call.transcript),
            concessions: Concessions::default(),
        })
    }

    /// The system prompt. It states the schema too, which not every server shows to its model.
    pub(super) fn system(&self) -> Option<String> {
        let format = self.call.schema.as_ref().map(|schema| {
            format!("Give your final answer as JSON alone, matching this JSON Schema:\n{schema}")
        });
        match (&self.call.system, format) {
            (Some(system), Some(format)) => Some(format!("{system}\n\n{format}")),
            (system, format) => format.or_else(|| system.clone()),
        }
    }

    /// The schema for the provider to enforce. Beside tools, it would stop many models calling them.
    pub(super) fn native_schema(&self) -> Option<&Value> {
        let is_wanted =
            self.offer.tools.is_empty() && !self.concessions.has(Concession::NoNativeSchema);
        self.call.schema.as_ref().filter(|_| is_wanted)
    }

    pub(super) fn temperature(&self) -> Option<f64> {
        self.call
            .temperature
            .filter(|_| !self.concessions.has(Concession::NoTemperature))
    }

    pub(super) fn ask_for_repair(&mut self, reply: ModelReply, Misfit(fault): &Misfit) {
        let complaint =
            format!("Your answer does not match the schema: {fault}. Answer again, corrected.");
        // Providers insist that every call is followed by its result.
        let results = reply.tool_calls.iter().map(|requested| ToolResult {
            id: requested.id.clone().into(),
            tool: requested.call.tool.clone().into(),
            content: Cow::Owned(format!("Not run. {complaint}").into()),
            is_error: true,
        });
        let results: Vec<_> = results.collect();
        let answer = if results.is_empty() {
            Turn::User(complaint)
        } else {
            Turn::Results(results)
        };
        self.turns
            .extend([Turn::Assistant(Cow::Owned(reply)), answer]);
    }
}

fn turns(transcript: &[Message]) -> Vec<Turn<'_>> {
    let mut turns = Vec::new();
    for message in transcript {
        match message {
            Message::Assistant(reply) => turns.push(Turn::Assistant(Cow::Borrowed(reply))),
            Message::Tool {
                id,
                tool,
                content,
                is_error,
            } => {
                let result = ToolResult {
                    id: id.into(),
                    tool: tool.into(),
                    content: Cow::Borrowed(content),
                    is_error: *is_error,
                };
                match turns.last_mut() {
                    Some(Turn::Results(results)) => results.push(result),
                    _ => turns.push(Turn::Results(vec![result])),
                }
            }
        }
    }
    turns
}

async fn attach<'a>(
    effects: &Effects,
    context: &Context,
    image: &'a Image,
) -> Result<Attachment<'a>, Failure> {
    let path = match image {
        Image::Url { url } => return Ok(Attachment::Url(url)),
        Image::File { path } => path,
    };
    let owned = path.clone();
    let bytes = with_files(&effects.setup, &context.permits, move |files| {
        read_bytes(files, &owned)
    })
    .await?;
    if bytes.len() > MAX_IMAGE_BYTES {
        return Err(provider_failure(format!(
            "{path} is larger than {} MiB",
            MAX_IMAGE_BYTES >> 20
        )));
    }
    let media_type = match bytes[..] {
        [0x89, b'P', b'N', b'G', ..] => "image/png",
        [0xff, 0xd8, 0xff, ..] => "image/jpeg",
        [b'G', b'I', b'F', b'8', ..] => "image/gif",
        [b'R', b'I', b'F', b'F', ..] if bytes.get(8..12) == Some(b"WEBP") => "image/webp",
        _ => {
            return Err(provider_failure(format!(
                "{path} is not a PNG, JPEG, GIF or WebP image"
            )));
        }
    };
    Ok(Attachment::Inline {
        media_type,
        base64: BASE64_STANDARD.encode(bytes),
    })
}

/// A way to word a request for a server that rejects the usual one.
///
/// What a server accepts differs from model to model and changes by the month, so no table says
/// it. The server names the parameter that it rejects, and a rejected request costs nothing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Concession {
    /// Reasoning models fix their own temperature.
    NoTemperature,
    /// The schema is still in the system prompt, and the reply is still checked.
    NoNativeSchema,
    NoStreamOptions,
    /// `max_completion_tokens` for `max_tokens`.
    NewTokenLimit,
    /// Adaptive thinking for a fixed budget, or the reverse.
    OtherThinking,
}

#[derive(Default)]
pub(super) struct Concessions(Vec<Concession>);

impl Concessions {
    /// The words by which a rejection asks for each.
    const CUES: [(Concession, &[&str]); 5] = [
        (Concession::NoTemperature, &["temperature"]),
        (
            Concession::NoNativeSchema,
            &["response_format", "output_config.format", "schema"],
        ),
        (Concession::NoStreamOptions, &["stream_options"]),
        (Concession::NewTokenLimit, &["max_completion_tokens"]),
        (Concession::OtherThinking, &["adaptive"]),
    ];

    pub(super) fn has(&self, concession: Concession) -> bool {
        self.0.contains(&concession)
    }

    /// Makes the concessions that a rejection asks for, and says whether any is new.
    pub(super) fn grant(&mut self, rejection: &str) -> bool {
        let (before, rejection) = (self.0.len(), rejection.to_lowercase());
        for (concession, cues) in Self::CUES {
            if !self.has(concession) && cues.iter().any(|cue| rejection.contains(cue)) {
                self.0.push(concession);
            }
        }
        self.0.len() > before
    }
}
