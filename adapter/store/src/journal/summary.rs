//! The one read-only account of what a journal says.

use std::collections::BTreeMap;
use std::path::Path;

use holdpoint_protocol::approval::{Decision, Gate};
use holdpoint_protocol::journal::{Ending, Event, Settlement, Sources, Started, TaskStarted};
use holdpoint_protocol::{Digest, Report, Status, Step};
use indexmap::IndexMap;

use super::{Journals, Listing};
use crate::Result;

/// A whole journal, folded. Its chain has been checked.
#[derive(Clone, Debug)]
pub struct Summary {
    pub listing: Listing,
    pub sources: Option<Sources>,
    /// Each step's last settlement, in the order in which the steps first settled.
    pub steps: IndexMap<Step, Settlement>,
    /// Steps that started and have not settled.
    pub unsettled: BTreeMap<Step, TaskStarted>,
    effects: BTreeMap<Step, Started>,
    /// Gates that were shown and that this journal does not see decided. See
    /// [`Journals::waiting_in`] for those that still take an answer.
    pub gates: Vec<Gate>,
    pub decisions: Vec<Decision>,
    pub ending: Option<Ending>,
    pub frames: u64,
    pub head: Digest,
    /// A crash cut the last line short.
    pub is_torn: bool,
}

impl Journals<'_> {
    pub fn summary(self, path: &Path) -> Result<Summary> {
        let mut reader = self.reader(path)?;
        let mut listing = Listing::open(path, reader.next_frame()?)?;
        self.find_successor(&mut listing);
        // Asked before reading on, so that a run that ends meanwhile is not called interrupted.
        let is_held = listing.superseded_by.is_none() && self.is_held(&listing);
        let mut summary = Summary {
            listing,
            sources: None,
            steps: IndexMap::new(),
            unsettled: BTreeMap::new(),
            effects: BTreeMap::new(),
            gates: Vec::new(),
            decisions: Vec::new(),
            ending: None,
            frames: 0,
            head: reader.head(),
            is_torn: false,
        };
        let mut gates = BTreeMap::new();
        while let Some(frame) = reader.next_frame()? {
            summary.listing.reach(frame.at, frame.event.kind());
            fold_gates(&mut gates, &frame.event);
            summary.fold(frame.event);
        }
        if is_held && summary.listing.status == Status::Interrupted {
            summary.listing.status = Status::Running;
        }
        summary.gates = gates.into_values().filter(|gate| gate.shown).collect();
        summary.frames = reader.frames();
        summary.head = reader.head();
        summary.is_torn = reader.is_torn();
        Ok(summary)
    }
}

impl Summary {
    /// Side effects that started, in this journal or an earlier one, and never gave a result.
    /// Unless the run is running, their outcome is unknown.
    pub fn unsettled_effects(&self) -> impl Iterator<Item = &Started> {
        self.effects.values()
    }

    /// The run's result, or its state so far.
    pub fn report(&self) -> Report {
        let ending = self.ending.as_ref();
        Report {
            status: self.listing.status,
            outputs: ending.map(|end| end.outputs.clone()).unwrap_or_default(),
            trace: self.listing.path.clone(),
            replayed: false,
            error: ending.and_then(|ending| ending.error.clone()),
            gates: self.gates.clone(),
        }
    }

    fn fold(&mut self, event: Event) {
        event.track_effects(&mut self.effects);
        match event {
            Event::Sources(sources) => self.sources = Some(*sources),
            Event::TaskStarted(started) => {
                self.unsettled.insert(started.task.clone(), *started);
            }
            Event::Settled(settled) => {
                self.unsettled.remove(&settled.task);
                self.steps.insert(settled.task.clone(), *settled);
            }
            Event::ApprovalDecided(decision) => self.decisions.push(*decision),
            Event::Ended(ending) => self.ending = Some(*ending),
            _ => {}
        }
    }
}

/// A retired ticket stays, since the claim root may know its successor when the journal does not.
fn fold_gates(gates: &mut BTreeMap<Step, Gate>, event: &Event) {
    let keyed = |gate: &Gate| (gate.task.clone(), gate.clone());
    match event {
        Event::Inherited(memory) => {
            let undecided = memory.gates.iter().filter(|known| known.decision.is_none());
            gates.extend(undecided.map(|known| keyed(&known.gate)));
        }
        Event::ApprovalRequested(gate) => gates.extend([keyed(gate)]),
        Event::ApprovalDecided(decision) => drop(gates.remove(&decision.task)),
        Event::Settled(settled) => drop(gates.remove(&settled.task)),
        Event::Paused(paused) if !paused.gates.is_empty() => {
            *gates = paused.gates.iter().map(keyed).collect();
        }
        Event::Ended(_) => gates.clear(),
        _ => {}
    }
}
