//! One folder of journals, in which each journal's opening is read at most once.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use holdpoint_protocol::approval::Gate;
use holdpoint_store::Store;

use super::LastRun;
use super::last_run::Follower;
use super::subjects::Subjects;
use crate::stamp::Stamp;

/// The most gates that are shown in one file, newest first.
const MAX_GATES: usize = 20;

pub(super) struct Project {
    store: Store,
    stamp: Option<Stamp>,
    /// Oldest first.
    journals: Vec<PathBuf>,
    subjects: Subjects,
    /// The index of waiting gates, and the journals in it. A journal enters the index before it
    /// shows its first gate, and shows later ones with no change there.
    watched: Vec<(PathBuf, Stamp)>,
    /// For each file that was asked about since the folder changed, its newest journal.
    newest: HashMap<PathBuf, Option<PathBuf>>,
    followers: BTreeMap<PathBuf, Follower>,
    gates: Vec<Gate>,
    are_gates_stale: bool,
    revision: u64,
}

impl Project {
    pub(super) fn new(root: &Path, store: Store) -> Self {
        Self {
            store,
            stamp: None,
            journals: Vec::new(),
            subjects: Subjects::new(root),
            watched: Vec::new(),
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

    /// Notices a journal that has come or gone, and a run that may have come to a gate.
    pub(super) fn refresh(&mut self) {
        let folder = self.store.traces();
        if !self.stamp.is_some_and(|stamp| stamp.holds_for(folder)) {
            self.stamp = Some(Stamp::of(folder));
            self.journals = self.store.journals().paths().unwrap_or_default();
            self.newest.clear();
        } else if (self.watched.iter()).all(|(path, stamp)| stamp.holds_for(path)) {
            return;
        }
        let watch = |path: PathBuf| {
            let stamp = Stamp::of(&path);
            (path, stamp)
        };
        self.watched = vec![watch(self.store.waiting_index())];
        let marked = self.store.journals().marked().unwrap_or_default();
        self.watched.extend(marked.into_iter().map(watch));
        self.are_gates_stale = true;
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

    /// The gates that wait in `file` or in what it calls, each with its task in `file`.
    pub(super) fn gates(&mut self, file: &Path) -> Vec<(String, Gate)> {
        if !self.are_gates_stale {
            let known = self.known_gates(file);
            let claims = self.store.claims();
            let is_answered = |gate: &Gate| claims.is_claimed(gate.digest).unwrap_or(false);
            if !known.iter().any(|(_, gate)| is_answered(gate)) {
                return known;
            }
        }
        let gates = self.store.journals().waiting_gates().unwrap_or_default();
        self.revision += u64::from(gates != self.gates);
        (self.gates, self.are_gates_stale) = (gates, false);
        self.known_gates(file)
    }

    fn known_gates(&mut self, file: &Path) -> Vec<(String, Gate)> {
        let here = self.gates.iter().rev().filter_map(|gate| {
            let task = self.subjects.task_in(file, &self.store, gate)?;
            Some((task.to_owned(), gate.clone()))
        });
        here.take(MAX_GATES).collect()
    }

    pub(super) fn keep_only(&mut self, files: &[PathBuf]) {
        self.followers.retain(|file, _| files.contains(file));
    }
}
