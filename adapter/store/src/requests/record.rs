//! A request's record: its reservation, and then each thing that became of its run.

use std::path::{Path, PathBuf};

use holdpoint_protocol::Digest;
use holdpoint_protocol::approval::Nonce;
use holdpoint_protocol::journal::Provenance;
use holdpoint_protocol::request::Request;
use serde::{Deserialize, Serialize};

use super::Requests;
use crate::disk::Log;
use crate::receipt::Receipt;
use crate::{Error, Result};

/// One line of a record. Journals go by their file names, so that a project can be moved.
#[derive(Serialize, Deserialize)]
#[serde(tag = "entry", rename_all = "snake_case")]
enum Entry {
    Reserved {
        request: Request,
        fingerprint: Digest,
        nonce: Nonce,
        journal: PathBuf,
    },
    Resumed {
        journal: PathBuf,
    },
    Sealed {
        journal: PathBuf,
        receipt: Digest,
    },
    /// The tombstone.
    Removed {
        journal: PathBuf,
    },
}

/// What a record comes to.
pub(super) struct Record {
    pub(super) request: Request,
    pub(super) nonce: Nonce,
    /// The journal that answers for the request. `None` if none was ever written.
    pub(super) current: Option<Attempt>,
}

/// One journal of a request's run.
pub(super) struct Attempt {
    pub(super) trace: PathBuf,
    pub(super) receipt: Option<Digest>,
    pub(super) is_removed: bool,
}

impl Requests<'_> {
    /// Adds a reservation to the request's record. False if another is ahead of it.
    ///
    /// The record's first whole line wins. So a crash that tears it has reserved nothing, and no
    /// file need be staged, synced and renamed.
    pub(super) fn reserve(self, request: &Request, nonce: Nonce, trace: &Path) -> Result<bool> {
        let path = self.record_path(request.run);
        let entry = Entry::Reserved {
            request: request.clone(),
            fingerprint: request.fingerprint(),
            nonce,
            journal: name_of(trace),
        };
        self.store.prepare()?;
        let (files, path) = (self.files, &path);
        let log = Log { files, path };
        log.append_durably(&entry)?;
        is_reserved_for(&log, nonce)
    }

    pub(super) fn unreserve(self, run: Digest) -> Result<()> {
        let path = self.record_path(run);
        self.files.remove(&path)?;
        self.files.sync_name(&path)
    }

    pub(crate) fn record_trace(self, run: &Provenance, trace: &Path) -> Result<()> {
        let journal = name_of(trace);
        self.add_durably(run, &Entry::Resumed { journal })
    }

    pub(crate) fn record_removal(self, run: &Provenance, trace: &Path) -> Result<()> {
        let journal = name_of(trace);
        self.add_durably(run, &Entry::Removed { journal })
    }

    pub(crate) fn record_receipt(self, of: &Receipt<'_>, trace: &Path, hash: Digest) -> Result<()> {
        let (Some(request), Some(nonce)) = (&of.request, of.run_nonce) else {
            return Ok(());
        };
        let entry = Entry::Sealed {
            journal: name_of(trace),
            receipt: hash,
        };
        self.if_ours(request.run, nonce, |log| log.append(&entry))
    }

    pub(super) fn record(self, run: Digest) -> Result<Option<Record>> {
        let (files, path) = (self.files, &self.record_path(run));
        let mut entries = self.entries(run, &Log { files, path })?.into_iter();
        let Some(first) = entries.next() else {
            return Ok(None);
        };
        let Entry::Reserved {
            request,
            nonce,
            journal,
            ..
        } = first
        else {
            return Err(Error::Damaged {
                path: path.clone(),
                cause: "it does not open with a reservation".to_owned(),
            });
        };
        let attempts = self.attempts(&journal, entries);
        let current = self.current(attempts)?;
        Ok(Some(Record {
            request,
            nonce,
            current,
        }))
    }

    /// A record with no whole entry is being written, or was torn before anything ran, unless a
    /// journal names its run: a reservation is durable before its journal exists.
    fn entries(self, run: Digest, record: &Log<'_>) -> Result<Vec<Entry>> {
        match record.read_if_there()? {
            Some(entries) if entries.is_empty() => {}
            entries => return Ok(entries.unwrap_or_default()),
        }
        let journals = self.store.journals();
        for trace in journals.paths()?.iter().rev() {
            let opening = journals.opening(trace).ok();
            let request = opening.and_then(|it| it.prologue.holdpoint?.request);
            // Read after the journal, which may be a racer's. It also ends a race's search early.
            let entries = record.read()?;
            if !entries.is_empty() {
                return Ok(entries);
            }
            if request.is_some_and(|request| request.run == run) {
                return Err(Error::Damaged {
                    path: record.path.to_owned(),
                    cause: format!(
                        "it is cut short, and its request ran in {}",
                        trace.display()
                    ),
                });
            }
        }
        Ok(Vec::new())
    }

    fn attempts(self, first: &Path, entries: impl Iterator<Item = Entry>) -> Vec<Attempt> {
        let attempt = |journal: &Path| Attempt {
            trace: self.store.traces().join(name_of(journal)),
            receipt: None,
            is_removed: false,
        };
        let mut attempts = vec![attempt(first)];
        for entry in entries {
            let (Entry::Reserved { journal, .. }
            | Entry::Resumed { journal }
            | Entry::Sealed { journal, .. }
            | Entry::Removed { journal }) = &entry;
            let known = attempts.iter_mut().rfind(|it| it.trace.ends_with(journal));
            match (known, &entry) {
                (None, Entry::Resumed { .. }) => attempts.push(attempt(journal)),
                (Some(known), Entry::Removed { .. }) => known.is_removed = true,
                (Some(known), Entry::Sealed { receipt, .. }) => known.receipt = Some(*receipt),
                _ => {}
            }
        }
        attempts
    }

    /// The first receipt is the request's result for good, whatever is forked from it later. Until there
    /// is one, the newest journal speaks, leaving out any that a crash kept from being written.
    fn current(self, mut attempts: Vec<Attempt>) -> Result<Option<Attempt>> {
        if let Some(first) = attempts
            .iter()
            .position(|attempt| attempt.receipt.is_some())
        {
            return Ok(Some(attempts.swap_remove(first)));
        }
        while let Some(last) = attempts.pop() {
            if last.is_removed || self.files.exists(&last.trace)? {
                return Ok(Some(last));
            }
        }
        Ok(None)
    }

    fn add_durably(self, run: &Provenance, entry: &Entry) -> Result<()> {
        let Some(request) = run.request.as_ref().filter(|_| run.parent_trace.is_none()) else {
            return Ok(());
        };
        self.if_ours(request.run, run.run_nonce, |log| log.append_durably(entry))
    }

    /// A journal that was copied from another project names a request that is not reserved here.
    fn if_ours(self, run: Digest, nonce: Nonce, add: impl Fn(Log<'_>) -> Result<()>) -> Result<()> {
        let (files, path) = (self.files, &self.record_path(run));
        let log = Log { files, path };
        if is_reserved_for(&log, nonce)? {
            add(log)?;
        }
        Ok(())
    }

    fn record_path(self, run: Digest) -> PathBuf {
        self.store.request_records().join(format!("{run}.jsonl"))
    }
}

fn is_reserved_for(record: &Log<'_>, ours: Nonce) -> Result<bool> {
    let entries = record.read()?;
    Ok(matches!(entries.first(), Some(Entry::Reserved { nonce, .. }) if *nonce == ours))
}

fn name_of(journal: &Path) -> PathBuf {
    journal.file_name().unwrap_or_default().into()
}
