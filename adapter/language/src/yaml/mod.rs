//! YAML as a tree with exact byte spans, under the language's restricted profile.

mod tree;

pub use tree::{Document, Entry, Kind, Node, Style};

/// The largest document, in bytes.
pub const MAX_DOCUMENT_BYTES: usize = 1 << 20;
