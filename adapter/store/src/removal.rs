//! Removes a finished run's files, when a person asks.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use holdpoint_protocol::Status;
use holdpoint_protocol::approval::Nonce;
use holdpoint_protocol::reply::{Code, Reply};

use crate::journal::{Listing, folder_of_blobs};
use crate::shell::quote_path;
use crate::{Error, Flaw, Store, receipt};

/// The journals of one run: those that a person named, and all that the project has, oldest first.
#[derive(Default)]
struct Run {
    named: Vec<Listing>,
    kept: Vec<Listing>,
}

impl Store {
    /// Removes each of `traces` with the earlier journals of its run, their children, receipts and
    /// large values. Returns the journals that went.
    ///
    /// Nothing is removed if any of those runs is running, paused or unresolved. A request leaves
    /// a tombstone, and the claim root is left alone, so nothing can happen twice.
    pub fn remove(&self, traces: &[PathBuf]) -> Result<Vec<PathBuf>, Reply> {
        let mut runs: BTreeMap<Nonce, Run> = BTreeMap::new();
        let mut strays = Vec::new();
        for trace in traces {
            match self.journals().listing(trace) {
                Ok(listing) => match listing.nonce() {
                    Some(nonce) => runs.entry(nonce).or_default().named.push(listing),
                    None if listing.status.is_finished() => strays.push(listing.path),
                    None => return Err(unfinished(&listing)),
                },
                // A crash at the very start leaves a file with no frame, and so no run to protect.
                Err(Error::Unsound {
                    flaw: Flaw::NoPrologue,
                    path,
                }) if self.is_here(&path) => strays.push(path),
                Err(error) => return Err(error.into()),
            }
        }
        for listing in self.journals().list()?.into_iter().flatten() {
            if let Some(run) = listing.nonce().and_then(|nonce| runs.get_mut(&nonce)) {
                run.kept.push(listing);
            }
        }
        let doomed = runs
            .iter()
            .map(|(nonce, run)| Ok((*nonce, self.doomed(run)?)));
        let doomed: Vec<_> = doomed.collect::<Result<_, Reply>>()?;

        strays
            .iter()
            .try_for_each(|path| self.remove_journal(path))?;
        let mut removed = strays;
        // One lease at a time, since there may be more runs than file descriptors.
        for (nonce, journals) in doomed {
            let lease = self.claims().lease(nonce)?;
            let _lease = lease.ok_or_else(|| running(journals[0]))?;
            for listing in journals {
                if let Some(run) = listing.run().filter(|_| self.is_here(&listing.path)) {
                    self.requests().record_removal(run, &listing.path)?;
                }
                self.remove_journal(&listing.path)?;
                removed.push(listing.path.clone());
            }
        }
        removed.sort_unstable();
        Ok(removed)
    }

    /// The journals that go, of which there is at least one, if the run allows it.
    fn doomed<'a>(&self, run: &'a Run) -> Result<Vec<&'a Listing>, Reply> {
        let is_parent = |listing: &&Listing| !listing.is_child();
        let newest = run.kept.iter().rfind(is_parent);
        if let Some(newest) = newest.or_else(|| run.named.iter().rfind(is_parent))
            && !newest.status.is_finished()
        {
            return Err(unfinished(newest));
        }

        let named: HashSet<_> = run.named.iter().map(|it| it.path.as_path()).collect();
        let is_named = |listing: &Listing| named.contains(listing.path.as_path());
        let last = run
            .kept
            .iter()
            .rposition(|it| is_named(it) && !it.is_child());
        let earlier = last.map_or(&[][..], |last| &run.kept[..=last]);
        let mut doomed: Vec<_> = earlier.iter().filter(is_parent).collect();
        let parents: HashSet<_> = doomed.iter().map(|it| name_of(&it.path)).collect();
        let follows = |it: &Listing| parent_of(it).is_some_and(|it| parents.contains(name_of(it)));
        doomed.extend(run.kept.iter().filter(|it| follows(it)));

        let mut taken: HashSet<_> = doomed.iter().map(|it| it.path.as_path()).collect();
        for listing in run.named.iter().filter(|it| taken.insert(&it.path)) {
            if let Some(parent) = parent_of(listing)
                && self.files().exists(parent)?
            {
                let message = "this is a child workflow's journal, which goes with its parent's";
                let next = format!("holdpoint trace rm {}", quote_path(parent));
                return Err(Reply::new(Code::Unsupported, message, next));
            }
            doomed.push(listing);
        }
        Ok(doomed)
    }

    /// Whether the journal is this project's own, and not a copy kept elsewhere.
    fn is_here(&self, journal: &Path) -> bool {
        journal.parent() == Some(self.traces())
    }

    /// The journal goes last, so that a removal that is cut short can be asked for again.
    fn remove_journal(&self, journal: &Path) -> crate::Result<()> {
        self.files().remove(&receipt::path_of(journal))?;
        self.files().remove_folder(&folder_of_blobs(journal))?;
        self.files().remove(journal)?;
        if self.is_here(journal) {
            self.journals().unmark(journal)?;
        }
        Ok(())
    }
}

fn parent_of(listing: &Listing) -> Option<&Path> {
    listing.run()?.parent_trace.as_deref()
}

/// Journals are matched by name, since their project may have moved.
fn name_of(journal: &Path) -> &OsStr {
    journal.file_name().unwrap_or_default()
}

fn running(listing: &Listing) -> Reply {
    let message = format!("the run of {} is running", listing.path.display());
    Reply::new(Code::RunHeld, message, "wait for it to finish")
}

fn unfinished(listing: &Listing) -> Reply {
    let state = match listing.status {
        Status::Running => return running(listing),
        Status::Paused => "is paused",
        _ => "was interrupted and is unresolved",
    };
    let path = listing.path.display();
    let message = format!("the run of {path} {state}, and only a finished run can be removed");
    Reply::new(Code::RecoveryRequired, message, listing.resume_command())
}
