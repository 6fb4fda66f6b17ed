//! The chain law: each line names the SHA-256 of the line before it.

use holdpoint_protocol::Digest;
use holdpoint_protocol::journal::Frame;

use super::line::Line;
use crate::Flaw;

/// What the first line chains to.
pub fn genesis() -> Digest {
    Digest::of("nika-trace-v1")
}

/// A walk along a journal's lines.
#[derive(Debug)]
pub(super) struct Chain {
    pub(super) head: Digest,
    pub(super) lines: u64,
    /// The hash of the last line without its carriage return, if it ended in one.
    head_as_lf: Option<Digest>,
}

impl Chain {
    pub(super) fn new() -> Self {
        Self {
            head: genesis(),
            lines: 0,
            head_as_lf: None,
        }
    }

    /// Takes `text` as the next line, if it is one and chains to the last.
    pub(super) fn link<'a>(&mut self, text: &'a [u8]) -> Result<Line<'a>, Flaw> {
        let number = self.lines + 1;
        let line = Line::parse(text, number)?;
        if Some(line.chain) == self.head_as_lf {
            return Err(Flaw::Crlf { line: number });
        }
        if line.chain != self.head {
            return Err(Flaw::BrokenChain {
                line: number,
                expected: self.head,
                found: line.chain,
            });
        }
        if number == 1 && line.kind != "workflow_started" {
            return Err(Flaw::NoPrologue);
        }
        self.head = Digest::of(text);
        self.head_as_lf = text.strip_suffix(b"\r").map(Digest::of);
        self.lines = number;
        Ok(line)
    }
}

/// Reads frames that another process sent as [`Entry::inlined`](super::Entry::inlined) lines.
///
/// Inlining changes a line's bytes, so the chain is the sender's to check, and is not checked here.
#[derive(Debug, Default)]
pub struct Decoder {
    lines: u64,
}

impl Decoder {
    pub fn decode(&mut self, line: &str) -> Result<Frame, Flaw> {
        self.lines += 1;
        Line::parse(line.as_bytes(), self.lines).map(|line| line.frame())
    }
}
