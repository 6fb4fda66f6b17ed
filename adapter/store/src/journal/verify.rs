//! The verifier: walks a journal that nobody vouches for, and names what it is.

use std::fmt;
use std::path::Path;

use holdpoint_protocol::Digest;
use holdpoint_protocol::call::Impact;
use holdpoint_protocol::journal::Event;
use serde::Serialize;

use super::ends::SEAL;
use super::{Journals, Reader};
use crate::{Error, Flaw, Result};

/// What a journal turned out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Clean,
    /// The chain holds, but the run had effects and recorded no permit decision.
    Finding,
    /// The chain holds, but the run's end is not in it.
    Incomplete,
    Forged,
    /// The journal is beyond a bound, or is not one, so it was not judged.
    Refused,
}

/// A verdict and its evidence. Displays as one line that starts with the verdict.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Verification {
    pub verdict: Verdict,
    /// How many frames were sound, and the hash of the last of them.
    pub events: u64,
    pub head: Digest,
    /// A crash cut the last line short.
    pub torn: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

/// What a walk has seen.
#[derive(Default)]
struct Evidence {
    has_end: bool,
    has_effects: bool,
    has_witness: bool,
}

impl Journals<'_> {
    /// Fails only if the file cannot be read: whatever is wrong inside it is a verdict.
    pub fn verify(self, path: &Path) -> Result<Verification> {
        let mut reader = self.reader(path)?;
        let (verdict, detail) = match self.walk(&mut reader) {
            Ok(seen) if !seen.has_end => {
                let detail = "no frame ends the run: it is still running, or it was killed";
                (Verdict::Incomplete, Some(detail.to_owned()))
            }
            Ok(seen) if seen.has_effects && !seen.has_witness => {
                let detail = "the run had effects, and no permit_checked frame witnesses them";
                (Verdict::Finding, Some(detail.to_owned()))
            }
            Ok(_) => (Verdict::Clean, None),
            Err(Error::Unsound { flaw, .. }) => (Verdict::of(&flaw), Some(flaw.to_string())),
            Err(error) => return Err(error),
        };
        Ok(Verification {
            verdict,
            events: reader.frames(),
            head: reader.head(),
            torn: verdict.chain_holds() && reader.is_torn(),
            detail,
        })
    }

    fn walk(self, reader: &mut Reader) -> Result<Evidence> {
        let mut seen = Evidence::default();
        while let Some(frame) = reader.next_frame()? {
            seen.add(&frame.event);
        }
        if reader.frames() == 0 {
            return Err(reader.unsound(Flaw::NoPrologue));
        }
        // No later line vouches for the last one, but a receipt does.
        let found = reader.head();
        match self.store.receipt_head(reader.path()) {
            Some(expected) if seen.has_end && expected != found => {
                Err(reader.unsound(Flaw::OtherHead { expected, found }))
            }
            _ => Ok(seen),
        }
    }
}

impl Evidence {
    fn add(&mut self, event: &Event) {
        match event.kind() {
            "permit_checked" => self.has_witness = true,
            "workflow_completed" | "workflow_failed" | "workflow_cancelled" | "workflow_paused"
            | SEAL => self.has_end = true,
            _ => {}
        }
        if let Event::TaskStarted(started) = event {
            // Other engines do not record an impact, and name the verb in the note.
            self.has_effects |= match started.impact {
                Some(impact) => impact == Impact::SideEffect,
                None => started.input_hash.is_none() && names_an_effect(&started.note),
            };
        }
    }
}

fn names_an_effect(note: &str) -> bool {
    const EFFECTS: [&str; 6] = [
        "exec",
        "invoke · mcp:",
        "invoke · nika:write",
        "invoke · nika:edit",
        "invoke · nika:fetch",
        "invoke · nika:notify",
    ];
    EFFECTS.iter().any(|effect| note.starts_with(effect))
}

impl Verdict {
    /// Whether every whole line is as it was written.
    pub fn chain_holds(self) -> bool {
        !matches!(self, Self::Forged | Self::Refused)
    }

    fn of(flaw: &Flaw) -> Self {
        match flaw {
            Flaw::Malformed { line: 1, .. }
            | Flaw::ByteOrderMark
            | Flaw::NoPrologue
            | Flaw::NewerFormat(_)
            | Flaw::LineTooLong { .. }
            | Flaw::TooLarge
            | Flaw::ValueTooLarge { .. }
            | Flaw::Unstorable { .. }
            | Flaw::ValueMissing { .. } => Self::Refused,
            Flaw::Malformed { .. }
            | Flaw::Blank { .. }
            | Flaw::BrokenChain { .. }
            | Flaw::Crlf { .. }
            | Flaw::ValueChanged { .. }
            | Flaw::OtherHead { .. } => Self::Forged,
        }
    }
}

impl fmt::Display for Verification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = match self.verdict {
            Verdict::Clean => "OK",
            Verdict::Finding => "FINDING",
            Verdict::Incomplete => "INCOMPLETE",
            Verdict::Forged => "FORGED",
            Verdict::Refused => "REFUSED",
        };
        let mut parts = Vec::new();
        if self.verdict.chain_holds() {
            let (events, head) = (self.events, self.head);
            parts.push(format!("{events} events · chain intact · head {head}"));
        }
        parts.extend(self.detail.clone());
        parts.extend(self.torn.then(|| "the final line is torn".to_owned()));
        write!(f, "{word} — {}", parts.join(" · "))
    }
}
