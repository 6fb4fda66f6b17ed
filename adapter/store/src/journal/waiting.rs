//! The gates that wait in a project, found without reading its history.
//!
//! A journal is marked before it shows a gate, and unmarked once it ends or is resumed. The marks
//! only say where to look: the journals and the claim root say what waits.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use holdpoint_protocol::approval::Gate;
use holdpoint_protocol::journal::Event;

use super::line::Line;
use super::{Journals, Summary};
use crate::{Result, receipt};

impl Journals<'_> {
    /// The tickets of this project that take an answer, oldest run first. Each one's `trace` is
    /// its run's newest journal.
    pub fn waiting_gates(self) -> Result<Vec<Gate>> {
        let mut seen = HashSet::new();
        let mut runs = Vec::new();
        for path in self.marked()?.iter().rev() {
            // One damaged journal must not hide the gates of every other run.
            let (trace, gates) = self.shown_in(path).unwrap_or_default();
            let mut gates = self.still_waiting(gates, &trace)?;
            gates.retain(|gate| seen.insert(gate.digest));
            runs.push(gates);
        }
        Ok(runs.into_iter().rev().flatten().collect())
    }

    /// The tickets that take an answer at one journal's gates.
    pub fn waiting_in(self, summary: &Summary) -> Result<Vec<Gate>> {
        let listing = &summary.listing;
        let trace = listing.superseded_by.as_ref().unwrap_or(&listing.path);
        self.still_waiting(summary.gates.clone(), trace)
    }

    pub(super) fn mark(self, journal: &Path) -> Result<PathBuf> {
        let marker = self.marker(journal);
        self.files.touch(&marker)?;
        Ok(marker)
    }

    pub(crate) fn unmark(self, journal: &Path) -> Result<()> {
        self.files.remove(&self.marker(journal))
    }

    fn marker(self, journal: &Path) -> PathBuf {
        let name = journal.file_stem().unwrap_or_default();
        self.store.waiting_index().join(name)
    }

    /// The journals that may have a gate waiting, oldest first.
    pub fn marked(self) -> Result<Vec<PathBuf>> {
        let Some(mut names) = self.files.list(&self.store.waiting_index())? else {
            // The journals came here without their index.
            let mut paths = self.paths()?;
            paths.retain(|path| !matches!(self.files.exists(&receipt::path_of(path)), Ok(true)));
            return Ok(paths);
        };
        for name in &mut names {
            name.push(format!(".{}", super::EXTENSION));
        }
        Ok(self.in_order(names))
    }

    /// The run's newest journal in this project, and the gates that `path` leaves undecided.
    fn shown_in(self, path: &Path) -> Result<(PathBuf, Vec<Gate>)> {
        let mut listing = self.opening(path)?;
        if listing.is_child() {
            return Ok(Default::default());
        }
        let last = self.read_end(&mut listing)?;
        let last = Line::parse(&last, 0).map(|line| line.frame().event);
        let gates = match last {
            Ok(Event::Paused(paused)) if !paused.gates.is_empty() => paused.gates,
            _ => self.summary(path)?.gates,
        };
        self.find_successor(&mut listing);
        let is_here = |trace: &PathBuf| trace.starts_with(self.store.traces());
        let newest = listing.superseded_by.filter(is_here);
        Ok((newest.unwrap_or(listing.path), gates))
    }

    fn still_waiting(self, gates: Vec<Gate>, trace: &Path) -> Result<Vec<Gate>> {
        let mut waiting = Vec::new();
        for gate in gates {
            if let Some(mut live) = self.store.claims().live_ticket(gate)? {
                trace.clone_into(&mut live.trace);
                waiting.push(live);
            }
        }
        Ok(waiting)
    }
}
