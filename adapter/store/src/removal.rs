//! Removes a finished run's files, when a person asks.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use holdpoint_protocol::Status;
use holdpoint_protocol::reply::{Code, Reply};

use crate::journal::{Listing, folder_of_blobs};
use crate::shell::quote_path;
use crate::{Error, Flaw, Store, receipt};

impl Store {
    /// Removes each of `traces` with the earlier journals of its run, their children, receipts and
    /// large values. Returns the journals that went.
    ///
    /// Nothing is removed if any of those runs is running, paused or unresolved. A request leaves
    /// a tombstone, and the claim root is left alone, so nothing can happen twice.
    pub fn remove(&self, traces: &[PathBuf]) -> Result<Vec<PathBuf>, Reply> {
        let mut named = Vec::new();
        let mut removed = Vec::new();
        for trace in traces {
            match self.journals().listing(trace) {
                Ok(listing) => named.push(listing),
                // A crash at the very start leaves a file with no frame, and so no run to protect.
                Err(Error::Unsound {
                    flaw: Flaw::NoPrologue,
                    path,
                }) if path.parent() == Some(self.traces()) => removed.push(path),
                Err(error) => return Err(error.into()),
            }
        }

        let mut leases = Vec::new();
        let mut nonces = HashSet::new();
        for listing in &named {
            if let Some(nonce) = listing.nonce().filter(|nonce| nonces.insert(*nonce)) {
                leases.push(
                    self.claims()
                        .lease(nonce)?
                        .ok_or_else(|| running(listing))?,
                );
            }
        }
        let mut all: Vec<_> = self.journals().list()?.into_iter().flatten().collect();
        all.retain(|listing| listing.nonce().is_some_and(|nonce| nonces.contains(&nonce)));
        let mut doomed = Vec::new();
        for listing in &named {
            doomed.extend(self.doomed_with(listing, &all)?);
        }

        for listing in &doomed {
            if let Some(run) = listing.run().filter(|_| self.is_here(listing)) {
                self.requests().record_removal(run, &listing.path)?;
            }
        }
        removed.extend(doomed.iter().map(|listing| listing.path.clone()));
        removed.sort_unstable();
        removed.dedup();
        for journal in &removed {
            self.remove_journal(journal)?;
        }
        Ok(removed)
    }

    /// What goes with `named`, if its run allows it.
    fn doomed_with<'a>(
        &self,
        named: &'a Listing,
        all: &'a [Listing],
    ) -> Result<Vec<&'a Listing>, Reply> {
        if let Some(parent) = named.run().and_then(|run| run.parent_trace.as_ref())
            && self.files().exists(parent)?
        {
            let message = "this is a child workflow's journal, which goes with its parent's";
            let next = format!("holdpoint trace rm {}", quote_path(parent));
            return Err(Reply::new(Code::Unsupported, message, next));
        }
        let run: Vec<_> = all
            .iter()
            .filter(|it| it.nonce() == named.nonce())
            .collect();
        let newest = run.iter().rfind(|listing| !listing.is_child());
        let newest = newest.copied().unwrap_or(named);
        if !newest.status.is_finished() && !newest.is_child() {
            return Err(unfinished(newest));
        }

        let mut doomed = vec![named];
        let is_named = |it: &&Listing| it.path.file_name() == named.path.file_name();
        if let Some(position) = run
            .iter()
            .position(is_named)
            .filter(|_| self.is_here(named))
        {
            doomed = vec![run[position]];
            doomed.extend(run[..position].iter().filter(|it| !it.is_child()));
        }
        // A child is named after its parent, so one pass in order finds every generation.
        let mut parents: HashSet<_> = doomed.iter().map(|it| it.path.file_name()).collect();
        for listing in run.into_iter().filter(|_| self.is_here(named)) {
            let parent = listing.run().and_then(|run| run.parent_trace.as_ref());
            if parent.is_some_and(|parent| parents.contains(&parent.file_name())) {
                parents.insert(listing.path.file_name());
                doomed.push(listing);
            }
        }
        Ok(doomed)
    }

    /// Whether the journal is this project's own, and not a copy kept elsewhere.
    fn is_here(&self, listing: &Listing) -> bool {
        listing.path.parent() == Some(self.traces())
    }

    /// The journal goes last, so that a removal that is cut short can be asked for again.
    fn remove_journal(&self, journal: &Path) -> crate::Result<()> {
        self.files().remove(&receipt::path_of(journal))?;
        self.files().remove_folder(&folder_of_blobs(journal))?;
        self.files().remove(journal)?;
        if journal.parent() == Some(self.traces()) {
            self.journals().unmark(journal)?;
        }
        Ok(())
    }
}

fn running(listing: &Listing) -> Reply {
    let message = format!("the run of {} is running", listing.path.display());
    Reply::new(Code::RunHeld, message, "wait for it to finish")
}

fn unfinished(listing: &Listing) -> Reply {
    let state = match listing.status {
        Status::Paused => "is paused",
        _ => "was interrupted and is unresolved",
    };
    let path = listing.path.display();
    let message = format!("the run of {path} {state}, and only a finished run can be removed");
    Reply::new(Code::RecoveryRequired, message, listing.resume_command())
}
