//! YAML as a tree with exact byte spans, under the language's restricted profile.

mod build;
mod offsets;
mod profile;
mod recover;
#[cfg(test)]
mod tests;
mod tree;

use std::sync::Arc;

pub use offsets::OffsetMap;
pub use tree::{Document, Entry, Kind, Node, Style};

use crate::{Diagnostic, Span};

/// The largest document, in bytes.
pub const MAX_DOCUMENT_BYTES: usize = 1 << 20;
/// The largest scalar, in bytes.
pub const MAX_SCALAR_BYTES: usize = 1 << 16;
/// The deepest nesting of maps and lists.
pub const MAX_DEPTH: usize = 64;

/// Parses `text`. A line that is not YAML is reported and passed over, so the rest has a tree.
pub fn parse(text: impl Into<Arc<str>>) -> (Document, Vec<Diagnostic>) {
    let text = text.into();
    let (mut document, mut findings) = if text.len() > MAX_DOCUMENT_BYTES {
        let document = Document {
            damage: vec![Span::new(0, text.len())],
            ..Document::default()
        };
        (document, vec![profile::too_large(&text)])
    } else {
        let (document, mut findings) = recover::parse(&text);
        profile::check_encoding(&text, &mut findings);
        (document, findings)
    };
    document.text = text;
    profile::check_nodes(&document, &mut findings);
    (document, findings)
}
