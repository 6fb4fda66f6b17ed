//! The receipt of a finished run, which binds its journal's last line.
//!
//! Invariant: a receipt is a function of its journal alone, so a lost one can be rebuilt exactly.

use std::path::{Path, PathBuf};

use holdpoint_protocol::approval::Nonce;
use holdpoint_protocol::journal::{Ending, Prologue};
use holdpoint_protocol::{Digest, Status};
use serde::{Deserialize, Serialize};

use crate::disk::without_padding;
use crate::error::During;
use crate::journal::Summary;
use crate::{Result, Store};

const RECEIPT_FORMAT: u32 = 1;
/// The spec's bound on an artifact.
const MAX_RECEIPT_BYTES: usize = 1 << 20;

#[derive(Debug, Serialize)]
pub(crate) struct Receipt<'a> {
    #[serde(rename = "receipt_format")]
    format: u32,
    workflow: &'a str,
    semantic_hash: &'a str,
    engine_version: &'a str,
    pub(crate) run_nonce: Option<Nonce>,
    actor: Option<&'a str>,
    pub(crate) request: Option<Requested<'a>>,
    #[serde(flatten)]
    tally: Tally,
    trace: Trace,
}

#[derive(Debug, Serialize)]
pub(crate) struct Requested<'a> {
    id: &'a str,
    pub(crate) run: Digest,
    fingerprint: Digest,
}

/// What a receipt repeats of the run's last frame.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Tally {
    status: Status,
    tokens: u64,
    cost_usd: Option<f64>,
    unpriced_calls: u64,
}

#[derive(Debug, Serialize, Deserialize)]
struct Trace {
    journal: String,
    events: u64,
    head: Digest,
}

/// Where the receipt of `journal` is.
pub(crate) fn path_of(journal: &Path) -> PathBuf {
    journal.with_extension("receipt.json")
}

/// Whether `found` is what a crash may leave of the receipt `whole`. It then vouches for nothing.
pub(crate) fn is_cut_short(found: &[u8], whole: &[u8]) -> bool {
    let kept = without_padding(found);
    kept.len() < whole.len() && whole.starts_with(kept)
}

impl Tally {
    pub(crate) fn of(ending: &Ending) -> Self {
        Self {
            status: ending.status,
            tokens: ending.tokens,
            cost_usd: ending.cost_usd,
            unpriced_calls: ending.unpriced_calls,
        }
    }
}

impl<'a> Receipt<'a> {
    pub(crate) fn new(
        journal: &Path,
        prologue: &'a Prologue,
        tally: Tally,
        head: Digest,
        events: u64,
    ) -> Self {
        let run = prologue.holdpoint.as_ref();
        // A child's journal is a record only: the request's result is its parent's.
        let top = run.filter(|run| run.parent_trace.is_none());
        let request = top.and_then(|run| run.request.as_ref());
        let journal = journal.file_name().unwrap_or_default();
        Self {
            format: RECEIPT_FORMAT,
            workflow: &prologue.workflow,
            semantic_hash: &prologue.semantic_hash,
            engine_version: &prologue.engine_version,
            run_nonce: run.map(|run| run.run_nonce),
            actor: run.map(|run| run.actor.as_str()),
            request: request.map(|request| Requested {
                id: &request.id,
                run: request.run,
                fingerprint: request.fingerprint(),
            }),
            tally,
            trace: Trace {
                journal: journal.to_string_lossy().into_owned(),
                events,
                head,
            },
        }
    }

    /// `None` if the journal is not finished.
    pub(crate) fn of(summary: &'a Summary) -> Option<Self> {
        let (listing, tally) = (&summary.listing, Tally::of(summary.ending.as_ref()?));
        let (head, events) = (summary.head, summary.frames);
        Some(Self::new(
            &listing.path,
            &listing.prologue,
            tally,
            head,
            events,
        ))
    }

    pub(crate) fn bytes(&self) -> Vec<u8> {
        let mut bytes = serde_json::to_vec_pretty(self).unwrap_or_default();
        bytes.push(b'\n');
        bytes
    }
}

impl Store {
    /// Writes `receipt` beside `journal`, and its hash to its request's record.
    ///
    /// Neither is synced: a crash may lose either or cut it short, and `request recover` then
    /// rebuilds it from the journal, which is.
    pub(crate) fn issue(&self, receipt: &Receipt<'_>, journal: &Path) -> Result<()> {
        let (path, bytes) = (path_of(journal), receipt.bytes());
        let requests = self.requests();
        requests.record_receipt(receipt, journal, Digest::of(&bytes))?;
        let written = self.files().create(&path)?.append(&bytes);
        written.during("write", &path)
    }

    pub(crate) fn read_receipt(&self, journal: &Path) -> Result<Option<Vec<u8>>> {
        self.files().read(&path_of(journal), MAX_RECEIPT_BYTES)
    }

    /// The last line that the receipt beside `journal` vouches for, if there is one to read.
    pub(crate) fn receipt_head(&self, journal: &Path) -> Option<Digest> {
        #[derive(Deserialize)]
        struct Vouched {
            trace: Trace,
        }

        let bytes = self.read_receipt(journal).ok()??;
        let receipt: Vouched = serde_json::from_slice(&bytes).ok()?;
        Some(receipt.trace.head)
    }
}
