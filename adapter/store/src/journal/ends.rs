//! What a journal's first and last lines say, which is enough to list it.
//!
//! The chain is not walked here, so a listing proves nothing.

use std::collections::HashMap;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use holdpoint_protocol::approval::Nonce;
use holdpoint_protocol::journal::{Event, Frame, Prologue, Provenance};
use holdpoint_protocol::{Status, Timestamp};

use super::line::Line;
use super::{Journals, MAX_LINE_BYTES};
use crate::error::During;
use crate::shell::{quote_path, resume_command};
use crate::{Error, Flaw, Result};

/// A journal at a glance.
#[derive(Clone, Debug)]
pub struct Listing {
    pub path: PathBuf,
    pub prologue: Prologue,
    pub started_at: Timestamp,
    /// The time of the last frame.
    pub updated_at: Timestamp,
    pub status: Status,
    /// The journal in which the run went on.
    pub superseded_by: Option<PathBuf>,
}

impl Listing {
    /// Absent from another engine's journal.
    pub fn run(&self) -> Option<&Provenance> {
        self.prologue.holdpoint.as_ref()
    }

    pub fn nonce(&self) -> Option<Nonce> {
        self.run().map(|run| run.run_nonce)
    }

    pub fn is_child(&self) -> bool {
        self.run().is_some_and(|run| run.parent_trace.is_some())
    }

    /// The command that resumes this journal.
    pub fn resume_command(&self) -> String {
        match self.run() {
            Some(run) => resume_command(run, &self.path),
            None => format!("holdpoint run FILE --resume {}", quote_path(&self.path)),
        }
    }

    /// A journal of which only the first frame has been read.
    pub(super) fn open(path: &Path, first: Option<Frame>) -> Result<Self> {
        match first {
            Some(Frame {
                at,
                event: Event::WorkflowStarted(prologue),
            }) => Ok(Self {
                path: path.to_owned(),
                prologue: *prologue,
                started_at: at,
                updated_at: at,
                status: Status::Interrupted,
                superseded_by: None,
            }),
            _ => Err(Error::Unsound {
                path: path.to_owned(),
                flaw: Flaw::NoPrologue,
            }),
        }
    }

    /// Takes a frame of `kind` as the last so far.
    pub(super) fn reach(&mut self, at: Timestamp, kind: &str) {
        self.updated_at = at;
        self.status = match kind {
            "workflow_completed" => Status::Success,
            "workflow_failed" => Status::Failure,
            "workflow_cancelled" => Status::Cancelled,
            "workflow_paused" => Status::Paused,
            SEAL => self.status,
            _ => Status::Interrupted,
        };
    }
}

/// Other engines may put this frame after the one that ends the run.
pub(super) const SEAL: &str = "run_sealed";

impl Journals<'_> {
    /// Every journal of the project, oldest first, children included. One that cannot be read is
    /// there as its error.
    pub fn list(self) -> Result<Vec<Result<Listing>>> {
        let paths = self.paths()?;
        let mut listings: Vec<_> = paths.iter().map(|path| self.ends(path)).collect();
        let mut next: HashMap<Nonce, PathBuf> = HashMap::new();
        for listing in listings.iter_mut().rev().flatten() {
            if let Some(nonce) = listing.nonce().filter(|_| !listing.is_child()) {
                listing.superseded_by = next.insert(nonce, listing.path.clone());
            }
            if listing.superseded_by.is_none() {
                self.settle_status(listing)?;
            }
        }
        Ok(listings)
    }

    /// One journal at a glance.
    pub fn listing(self, path: &Path) -> Result<Listing> {
        let mut listing = self.ends(path)?;
        self.find_successor(&mut listing);
        if listing.superseded_by.is_none() {
            self.settle_status(&mut listing)?;
        }
        Ok(listing)
    }

    pub(super) fn find_successor(self, listing: &mut Listing) {
        let nonce = listing.nonce().filter(|_| !listing.is_child());
        let newest = nonce.and_then(|nonce| self.store.claims().whereabouts(nonce).ok()?);
        listing.superseded_by = newest.filter(|new| new.file_name() != listing.path.file_name());
    }

    /// Without a claim root to ask, nothing is known to hold the run.
    pub(super) fn is_held(self, listing: &Listing) -> bool {
        let is_held = |nonce| self.store.claims().is_held(nonce).unwrap_or(false);
        listing.nonce().is_some_and(is_held)
    }

    /// Tells a running journal from an interrupted one.
    fn settle_status(self, listing: &mut Listing) -> Result<()> {
        if listing.status != Status::Interrupted {
            return Ok(());
        }
        if self.is_held(listing) {
            listing.status = Status::Running;
            return Ok(());
        }
        // The holder may have finished since the end was read.
        self.read_end(listing).map(drop)
    }

    pub(crate) fn opening(self, path: &Path) -> Result<Listing> {
        Listing::open(path, self.reader(path)?.next_frame()?)
    }

    fn ends(self, path: &Path) -> Result<Listing> {
        let mut listing = self.opening(path)?;
        self.read_end(&mut listing)?;
        Ok(listing)
    }

    /// Brings `listing` up to the journal's last whole line, and returns that line's text.
    pub(super) fn read_end(self, listing: &mut Listing) -> Result<Vec<u8>> {
        let path = listing.path.clone();
        let source = self.files.open(&path)?;
        let mut source = source.ok_or_else(|| Error::NoJournal(path.clone()))?;
        let length = source.seek(SeekFrom::End(0)).during("read", &path)?;
        // The wider look has room for a torn line, a seal and the frame before them.
        for window in [4 << 10, 64 << 10, 3 * (MAX_LINE_BYTES as u64 + 1)] {
            let start = length.saturating_sub(window);
            let mut tail = Vec::with_capacity(4 << 10);
            source.seek(SeekFrom::Start(start)).during("read", &path)?;
            let read = source.by_ref().take(length - start).read_to_end(&mut tail);
            read.during("read", &path)?;
            let lines = tail.rsplit(|&byte| byte == b'\n');
            let mut lines = lines.filter_map(|text| Some((Line::parse(text, 0).ok()?, text)));
            if let Some((line, text)) = lines.find(|(line, _)| line.kind != SEAL) {
                listing.reach(line.timestamp, &line.kind);
                return Ok(text.to_vec());
            }
        }
        Ok(Vec::new())
    }
}
