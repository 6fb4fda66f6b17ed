//! One folder of journals, in which each journal's opening is read at most once.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use holdpoint_protocol::approval::Gate;
use holdpoint_protocol::journal::Event;
use holdpoint_store::Store;

use super::LastRun;
use super::last_run::Follower;
use crate::stamp::Stamp;

/// The most gates that are shown in one file, newest first.
const MAX_GATES: usize = 20;

pub(super) struct Project {
    store: Store,
    stamp: Option<Stamp>,
    /// Oldest first.
    journals: Vec<PathBuf>,
    subjects: Subjects,
    /// For each file that was asked about since the folder changed, its newest journal.
    newest: HashMap<PathBuf, Option<PathBuf>>,
    followers: BTreeMap<PathBuf, Follower>,
    gates: Vec<Gate>,
    are_gates_stale: bool,
    revision: u64,
}

/// The workflow file that each journal ran.
struct Subjects {
    root: PathBuf,
    known: HashMap<PathBuf, Option<PathBuf>>,
}

impl Project {
    pub(super) fn new(root: &Path, store: Store) -> Self {
        Self {
            store,
            stamp: None,
            journals: Vec::new(),
            subjects: Subjects {
                root: root.to_owned(),
                known: HashMap::new(),
            },
            newest: HashMap::new(),
            followers: BTreeMap::new(),
            gates: Vec::new(),
            are_gates_stale: true,
            revision: 0,
        }
    }

    pub(super) fn revision(&self) -> u64 {
        self.revision
    }

    /// Lists the folder again, if a journal has come or gone.
    pub(super) fn refresh(&mut self) {
        let folder = self.store.traces();
        if !self.stamp.is_some_and(|stamp| stamp.holds_for(folder)) {
            self.stamp = Some(Stamp::of(folder));
            self.journals = self.store.journals().paths().unwrap_or_default();
            self.newest.clear();
            self.are_gates_stale = true;
        }
    }

    pub(super) fn last_run(&mut self, file: &Path) -> Option<Arc<LastRun>> {
        let newest = self.newest.entry(file.to_owned()).or_insert_with(|| {
            let mut journals = self.journals.iter().rev();
            journals
                .find(|journal| self.subjects.of(&self.store, journal) == Some(file))
                .cloned()
        });
        let Some(journal) = newest else {
            self.revision += u64::from(self.followers.remove(file).is_some());
            return None;
        };
        if self
            .followers
            .get(file)
            .is_none_or(|follower| follower.journal() != journal)
        {
            self.followers
                .insert(file.to_owned(), Follower::new(&self.store, journal));
        }
        let follower = self.followers.get_mut(file)?;
        if follower.catch_up(&self.store) {
            self.revision += 1;
            self.are_gates_stale = true;
        }
        follower.run()
    }

    /// The gates that wait in any run of `file`.
    pub(super) fn gates(&mut self, file: &Path) -> Vec<Gate> {
        let is_answered =
            |gate: &Gate| self.store.claims().is_claimed(gate.digest).unwrap_or(false);
        let mut is_here = |gate: &&Gate| self.subjects.of(&self.store, &gate.trace) == Some(file);
        if self.are_gates_stale
            || self
                .gates
                .iter()
                .rev()
                .filter(&mut is_here)
                .take(MAX_GATES)
                .any(is_answered)
        {
            let gates = self.store.journals().waiting_gates().unwrap_or_default();
            self.revision += u64::from(gates != self.gates);
            (self.gates, self.are_gates_stale) = (gates, false);
        }
        self.gates
            .iter()
            .rev()
            .filter(is_here)
            .take(MAX_GATES)
            .cloned()
            .collect()
    }

    pub(super) fn keep_only(&mut self, files: &[PathBuf]) {
        self.followers.retain(|file, _| files.contains(file));
    }
}

impl Subjects {
    fn of(&mut self, store: &Store, journal: &Path) -> Option<&Path> {
        if !self.known.contains_key(journal) {
            // A journal that has no first line yet is looked at again next time.
            let first = store.journals().follow(journal).next()?;
            let run = first.ok().and_then(|frame| match frame.event {
                Event::WorkflowStarted(prologue) => prologue.holdpoint,
                _ => None,
            });
            // The project may have been moved or cloned since, and the file named through a link.
            let file = run.map(|run| {
                self.root
                    .join(run.file.strip_prefix(&run.root).unwrap_or(&run.file))
            });
            let file = file.map(|file| file.canonicalize().unwrap_or(file));
            self.known.insert(journal.to_owned(), file);
        }
        self.known.get(journal)?.as_deref()
    }
}
