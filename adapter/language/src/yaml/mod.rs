//! YAML as a tree with exact byte spans, under the language's restricted profile.

mod build;
mod offsets;
mod profile;
mod recover;
mod reuse;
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
    reparse(text.into(), None)
}

/// [`parse`], which goes faster for being given the tree of an `earlier` version of the text.
pub fn reparse(text: Arc<str>, earlier: Option<&Document>) -> (Document, Vec<Diagnostic>) {
    if text.len() > MAX_DOCUMENT_BYTES {
        let findings = vec![profile::too_large(&text)];
        let document = Document {
            damage: vec![Span::new(0, text.len())],
            input: Arc::clone(&text),
            unsound_from: Some(0),
            text,
            ..Document::default()
        };
        return (document, findings);
    }
    let (document, mut findings) = recover::parse(&text, earlier);
    profile::check_encoding(&text, &mut findings);
    profile::check_nodes(&document, &mut findings);
    (document, findings)
}
