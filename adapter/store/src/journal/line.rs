//! The spec's frame grammar: one frame as one line of JSON.

use std::borrow::Cow;
use std::ops::Range;

use holdpoint_protocol::journal::{Event, Frame};
use holdpoint_protocol::{Digest, Timestamp};
use serde::de::Error as _;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use uuid::Uuid;

use super::blob::Blob;
use super::pairs;
use crate::Flaw;

/// A line as it is read, its values still as text. Members that we do not know are ignored.
#[derive(Deserialize)]
pub(super) struct Line<'a> {
    pub(super) chain: Digest,
    #[serde(default)]
    pub(super) timestamp: Timestamp,
    #[serde(borrow)]
    pub(super) kind: Cow<'a, str>,
    #[serde(default, borrow)]
    pub(super) fields: Vec<Field<'a>>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Field<'a> {
    #[serde(borrow)]
    pub(super) key: Cow<'a, str>,
    #[serde(borrow)]
    pub(super) value: Option<&'a RawValue>,
    /// Where the value is, when it is too large for the line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) blob: Option<Box<Blob>>,
}

/// What [`write`] wrote.
pub(super) struct Written {
    /// Where in the buffer the list of fields is.
    pub(super) fields: Range<usize>,
    pub(super) depth: usize,
}

impl<'a> Line<'a> {
    /// `number` is only for the error.
    pub(super) fn parse(text: &'a [u8], number: u64) -> Result<Self, Flaw> {
        // Checking the whole line's encoding once is far quicker than checking each string's.
        let line = str::from_utf8(text).map_err(serde_json::Error::custom);
        line.and_then(serde_json::from_str).map_err(|cause| {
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

    pub(super) fn frame(&self) -> Frame {
        let fields = self.fields.iter();
        let fields = fields.map(|field| (&*field.key, field.value.unwrap_or(RawValue::NULL)));
        Frame {
            at: self.timestamp,
            event: Event::parse(&self.kind, fields),
        }
    }
}

/// Appends the line of `frame`, with no newline. Its members are sorted, as the spec's are.
pub(super) fn write(
    frame: &Frame,
    chain: Digest,
    id: Uuid,
    to: &mut Vec<u8>,
) -> serde_json::Result<Written> {
    member(to, r#"{"chain":"#, &chain)?;
    to.extend_from_slice(br#","correlation":null,"fields":"#);
    let start = to.len();
    let depth = pairs::write(&frame.event, to)?;
    let fields = start..to.len();
    member(to, r#","id":{"uuid":"#, &id)?;
    member(to, r#"},"kind":"#, &frame.event.kind())?;
    member(to, r#","run":null,"timestamp":"#, &frame.at.0)?;
    to.push(b'}');
    Ok(Written { fields, depth })
}

fn member(to: &mut Vec<u8>, lead: &str, value: &impl Serialize) -> serde_json::Result<()> {
    to.extend_from_slice(lead.as_bytes());
    serde_json::to_writer(to, value)
}
