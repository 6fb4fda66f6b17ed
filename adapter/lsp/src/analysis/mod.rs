//! What can be said about a checked workflow, in byte offsets.
//!
//! Invariant: no LSP and no I/O.

mod callee;
pub(crate) mod completion;
mod cursor;
pub(crate) mod definition;
pub(crate) mod dependencies;
mod expectation;
pub(crate) mod hover;
mod island;
pub(crate) mod links;
pub(crate) mod markup;
pub(crate) mod outline;
mod producer;
pub(crate) mod rename;
pub(crate) mod runs;
pub(crate) mod signature;
pub(crate) mod structure;
pub(crate) mod symbol;
mod templates;
pub(crate) mod tokens;
mod unread;
pub(crate) mod values;
mod vocabulary;

/// Whether the letters of `query` appear in `name` in order, in any case.
pub(crate) fn is_match(query: &str, name: &str) -> bool {
    let mut letters = name.chars();
    (query.chars()).all(|wanted| letters.any(|letter| letter.eq_ignore_ascii_case(&wanted)))
}
