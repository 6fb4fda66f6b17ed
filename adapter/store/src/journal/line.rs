//! The spec's frame grammar: one frame as one line of JSON.

use std::borrow::Cow;
use std::io::Write;

use holdpoint_protocol::journal::{Event, Frame};
use holdpoint_protocol::{Digest, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use uuid::Uuid;

use super::blob::Blob;
use crate::Flaw;

/// A line as it is read. Members that we do not know are ignored.
#[derive(Deserialize)]
pub(super) struct Line<'a> {
    pub(super) chain: Digest,
    #[serde(default)]
    pub(super) timestamp: Timestamp,
    #[serde(borrow)]
    pub(super) kind: Cow<'a, str>,
    #[serde(default)]
    pub(super) fields: Vec<Field>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Field {
    pub(super) key: String,
    #[serde(default)]
    pub(super) value: Value,
    /// Where the value is, when it is too large for the line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) blob: Option<Box<Blob>>,
}

impl<'a> Line<'a> {
    /// `number` is only for the error.
    pub(super) fn parse(text: &'a [u8], number: u64) -> Result<Self, Flaw> {
        serde_json::from_slice(text).map_err(|cause| {
            if number == 1 && text.starts_with("\u{feff}".as_bytes()) {
                return Flaw::ByteOrderMark;
            }
            if text.trim_ascii().is_empty() {
                return Flaw::Blank { line: number };
            }
            if text.windows(3).any(|bytes| bytes == b"}\r{") {
                return Flaw::Crlf { line: number + 1 };
            }
            let cause = cause.to_string().replace(" line 1 column ", " column ");
            Flaw::Malformed {
                line: number,
                cause,
            }
        })
    }

    pub(super) fn into_frame(self) -> Frame {
        let fields = self.fields.into_iter();
        let fields: Map<_, _> = fields.map(|field| (field.key, field.value)).collect();
        Frame {
            at: self.timestamp,
            event: Event::from_fields(&self.kind, fields),
        }
    }

    /// Appends the line's text, with no newline. Its members are sorted, as the spec's are.
    pub(super) fn write(&self, id: Uuid, to: &mut Vec<u8>) {
        // These values always serialize, and a vector always takes the bytes.
        let _ = write!(
            to,
            r#"{{"chain":"{}","correlation":null,"fields":"#,
            self.chain
        );
        let _ = serde_json::to_writer(&mut *to, &self.fields);
        let _ = write!(to, r#","id":{{"uuid":"{id}"}},"kind":"#);
        let _ = serde_json::to_writer(&mut *to, &self.kind);
        let _ = write!(to, r#","run":null,"timestamp":{}}}"#, self.timestamp.0);
    }
}

impl Field {
    pub(super) fn all_of(event: &Event) -> Vec<Self> {
        let inline = |(key, value)| Self {
            key,
            value,
            blob: None,
        };
        event.fields().into_iter().map(inline).collect()
    }
}
