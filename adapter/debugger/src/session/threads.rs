//! Threads: the cursor, then each other gate that waits and each call in flight.

use std::collections::HashMap;

use holdpoint_protocol::Step;

use super::Session;
use crate::Error;
use crate::point::{Phase, Point, When};
use crate::run::Driver;

/// The thread on which every stop is announced.
pub(crate) const CURSOR: usize = 1;
/// A wide fan-out would drown the list.
const MAX_OTHERS: usize = 100;

/// Gives each step that has been listed an id that stays its own.
#[derive(Default)]
pub(super) struct Threads {
    ids: HashMap<Step, usize>,
    steps: Vec<Step>,
}

impl Session {
    /// Each thread's id and name.
    pub(crate) fn threads(&mut self) -> Vec<(usize, String)> {
        let cursor = self.stop().ok().map(|stop| stop.point.step.clone());
        let is_past =
            self.present.is_some() || matches!(self.run.shown().driver, Driver::Replay(_));
        let gates = self
            .run
            .gates()
            .map(|gate| (&gate.task, "waits for an answer"));
        let calls = self
            .run
            .timeline
            .calls_in_flight()
            .map(|step| (step, "running"));
        let others = (gates.chain(calls.filter(|_| !is_past)))
            .filter(|(step, _)| Some(*step) != cursor.as_ref())
            .take(MAX_OTHERS)
            .map(|(step, state)| (self.threads.id_of(step), format!("{step} · {state}")));
        let name = Some(self.run.name()).filter(|name| !name.is_empty());
        let cursor = (CURSOR, name.unwrap_or("workflow").to_owned());
        std::iter::once(cursor).chain(others).collect()
    }

    /// Where a thread stands at this stop.
    pub(crate) fn thread(&self, id: usize) -> Result<Point, Error> {
        let cursor = self.cursor()?;
        if id == CURSOR {
            return Ok(cursor);
        }
        let listed = id
            .checked_sub(CURSOR + 1)
            .and_then(|index| self.threads.steps.get(index));
        let step = listed.ok_or(Error::Stale("thread"))?;
        let approval = self.run.timeline.now().approval(step);
        let phase = approval.map_or(Phase::Running, |(gate, _)| Phase::Asking(gate.digest));
        Ok(Point::new(step.clone(), phase, When::Now))
    }
}

impl Threads {
    fn id_of(&mut self, step: &Step) -> usize {
        *self.ids.entry(step.clone()).or_insert_with(|| {
            self.steps.push(step.clone());
            CURSOR + self.steps.len()
        })
    }
}
