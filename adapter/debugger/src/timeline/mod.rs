//! One journal's frames, indexed by step.
//!
//! Invariant: frames are only appended, and nothing here folds them again. Looking at another
//! moment is a matter of ignoring the frames after it.

mod travel;
mod view;

use std::collections::{BTreeSet, HashMap};

use holdpoint_protocol::approval::Gate;
use holdpoint_protocol::journal::{Ending, Event, Prologue, Provenance, Sources};
use holdpoint_protocol::{Class, Digest, Step};

pub(crate) use self::view::{Spending, View};
use crate::point::{Moment, Point};

/// The record of the run itself, whose parts are its tasks.
const RUN: usize = 0;

pub(crate) struct Timeline {
    events: Vec<Event>,
    records: Vec<Record>,
    ids: HashMap<Step, usize>,
    /// The records of the calls that have started and not ended.
    calling: BTreeSet<usize>,
    /// The frame that showed each ticket.
    tickets: HashMap<Digest, usize>,
    /// The frames of the tickets that still wait.
    waiting: BTreeSet<usize>,
    /// What had been spent after each frame that spent something.
    spending: Vec<(usize, Spending)>,
}

/// Where one step is in the journal.
struct Record {
    step: Step,
    parent: usize,
    /// Its place among its parent's parts.
    rank: usize,
    /// The first frame about it or about a part of it.
    first: usize,
    /// The frames about the step itself.
    frames: Vec<usize>,
    /// Its iterations, turns, calls or tasks, in the order in which they began.
    parts: Vec<usize>,
}

impl Default for Timeline {
    fn default() -> Self {
        Self {
            events: Vec::new(),
            records: vec![Record::new("".into(), RUN, 0, 0)],
            ids: HashMap::new(),
            calling: BTreeSet::new(),
            tickets: HashMap::new(),
            waiting: BTreeSet::new(),
            spending: Vec::new(),
        }
    }
}

impl Timeline {
    pub(crate) fn push(&mut self, event: Event) {
        let frame = self.events.len();
        // A notice about the run as a whole names no step.
        if let Some(step) = event.step().filter(|step| !step.as_str().is_empty()) {
            // A dead path is never stepped through, in the past any more than in the present.
            let is_dead =
                matches!(&event, Event::Settled(s) if s.outcome.class == Class::Cancelled);
            let id = self.enter(step, frame, !is_dead);
            self.records[id].frames.push(frame);
            match &event {
                Event::TaskStarted(start) if start.impact.is_some() => self.calling.insert(id),
                Event::Settled(_) | Event::AttemptFailed(_) => self.calling.remove(&id),
                _ => false,
            };
        }
        match &event {
            Event::ApprovalRequested(gate) => {
                self.stop_waiting(&gate.digest);
                self.tickets.insert(gate.digest, frame);
                self.waiting.insert(frame);
            }
            Event::ApprovalDecided(decision) => self.stop_waiting(&decision.digest),
            Event::ApprovalRetired(retirement) => self.stop_waiting(&retirement.digest),
            Event::Settled(settled) if !settled.reused => {
                if let Some(usage) = settled.usage {
                    self.spending
                        .push((frame, self.now().spending().and(usage)));
                }
            }
            Event::Ended(_) => self.waiting.clear(),
            _ => {}
        }
        self.events.push(event);
    }

    /// Everything that has happened so far.
    pub(crate) fn now(&self) -> View<'_> {
        View::new(self, self.events.len())
    }

    /// What had happened at `point`.
    pub(crate) fn at(&self, point: &Point) -> View<'_> {
        point
            .moment()
            .map_or(self.now(), |moment| self.then(moment))
    }

    pub(crate) fn then(&self, moment: Moment) -> View<'_> {
        View::new(self, moment.frames_seen())
    }

    /// The moment before the frame that will come next.
    pub(crate) fn end(&self) -> Moment {
        Moment::before(self.events.len())
    }

    /// The moment after the newest frame.
    pub(crate) fn latest(&self) -> Moment {
        Moment::after(self.events.len().saturating_sub(1))
    }

    pub(crate) fn newest(&self) -> Option<&Event> {
        self.events.last()
    }

    pub(crate) fn prologue(&self) -> Option<&Prologue> {
        match self.events.first()? {
            Event::WorkflowStarted(prologue) => Some(prologue),
            _ => None,
        }
    }

    /// Absent from another engine's journal.
    pub(crate) fn provenance(&self) -> Option<&Provenance> {
        self.prologue()?.holdpoint.as_ref()
    }

    pub(crate) fn sources(&self) -> Option<&Sources> {
        match self.events.get(1)? {
            Event::Sources(sources) => Some(sources),
            _ => None,
        }
    }

    /// Whether an earlier journal of the run showed the gate `step`.
    pub(crate) fn has_asked_before(&self, step: &Step) -> bool {
        let Some(Event::Inherited(inherited)) = self.events.get(2) else {
            return false;
        };
        let mut gates = inherited.gates.iter().map(|known| &known.gate);
        gates.any(|gate| gate.shown && gate.task == *step)
    }

    /// How the run ended. Another engine may write more after that.
    pub(crate) fn ending(&self) -> Option<&Ending> {
        let epilogue = self.events.iter().rev();
        epilogue
            .take_while(|event| event.step().is_none())
            .find_map(|event| match event {
                Event::Ended(ending) => Some(&**ending),
                _ => None,
            })
    }

    /// The gates whose tickets are neither decided nor retired, oldest first.
    pub(crate) fn waiting_gates(&self) -> impl Iterator<Item = &Gate> {
        self.waiting.iter().filter_map(|&frame| self.gate_at(frame))
    }

    /// The gate that showed this ticket, if it still waits.
    pub(crate) fn waiting_gate(&self, ticket: &Digest) -> Option<&Gate> {
        self.gate_at(*self.waiting.get(self.tickets.get(ticket)?)?)
    }

    /// The steps whose calls are under way.
    pub(crate) fn calls_in_flight(&self) -> impl Iterator<Item = &Step> {
        self.calling.iter().map(|&id| &self.records[id].step)
    }

    /// The steps of the run's own tasks that have begun.
    pub(crate) fn tasks(&self) -> impl Iterator<Item = &Step> {
        let parts = self.records[RUN].parts.iter();
        parts.map(|&id| &self.records[id].step)
    }

    fn gate_at(&self, frame: usize) -> Option<&Gate> {
        match &self.events[frame] {
            Event::ApprovalRequested(gate) => Some(gate),
            _ => None,
        }
    }

    fn record(&self, step: &Step) -> Option<&Record> {
        self.ids.get(step).map(|&id| &self.records[id])
    }

    fn stop_waiting(&mut self, ticket: &Digest) {
        if let Some(frame) = self.tickets.get(ticket) {
            self.waiting.remove(frame);
        }
    }

    /// The record of `step`, made now with those of its ancestors if this is the first sight of it.
    fn enter(&mut self, step: &Step, frame: usize, is_listed: bool) -> usize {
        if let Some(&id) = self.ids.get(step) {
            return id;
        }
        let mut lineage = lineage(step);
        let mut parent = RUN;
        while let Some(step) = lineage.pop() {
            parent = *self.ids.entry(step).or_insert_with_key(|step| {
                let (id, rank) = (self.records.len(), self.records[parent].parts.len());
                if is_listed || !lineage.is_empty() {
                    self.records[parent].parts.push(id);
                }
                self.records
                    .push(Record::new(step.clone(), parent, rank, frame));
                id
            });
        }
        parent
    }
}

/// `step`, then each step that it is a part of.
pub(crate) fn lineage(step: &Step) -> Vec<Step> {
    /// Far deeper than workflows may nest. It bounds the work that a made-up journal can cause.
    const MAX_DEPTH: usize = 256;
    let ancestors = std::iter::successors(Some(step.clone()), Step::parent);
    ancestors.take(MAX_DEPTH).collect()
}

impl Record {
    fn new(step: Step, parent: usize, rank: usize, first: usize) -> Self {
        Self {
            step,
            parent,
            rank,
            first,
            frames: Vec::new(),
            parts: Vec::new(),
        }
    }
}
