//! Steps through what has already happened.
//!
//! A step follows the tree of steps, not the order of frames, so parallel work does not make the
//! cursor jump about, and passing a fan-out costs the same whatever its size.

use holdpoint_protocol::journal::{Event, TaskStarted};
use holdpoint_protocol::{Class, Step};

use super::{RUN, Record, Timeline};
use crate::breakpoints::Sight;
use crate::point::{Moment, Phase, Point, When};

impl Timeline {
    /// Just before the first task.
    pub(crate) fn beginning(&self) -> Option<Point> {
        let first = self.records[RUN].parts.first()?;
        Some(self.records[*first].entry())
    }

    /// Just before the task that began last.
    pub(crate) fn last_task(&self) -> Option<Point> {
        let last = self.records[RUN].parts.last()?;
        Some(self.records[*last].entry())
    }

    /// Just before `step` began.
    pub(crate) fn entry(&self, step: &Step) -> Option<Point> {
        self.record(step).map(Record::entry)
    }

    /// One step earlier: the start of the attempt, else the step before, else the enclosing one.
    pub(crate) fn step_back(&self, from: &Point) -> Option<Point> {
        let Some(record) = self.record(&from.step) else {
            let parent = from.step.parent();
            let parent = parent.map_or(Some(&self.records[RUN]), |step| self.record(&step))?;
            return self.before_part(parent, parent.parts.len());
        };
        let own_start = match from.phase {
            Phase::Before if from.attempt > 1 => Some(from.attempt - 1),
            Phase::Before | Phase::Asking(_) => None,
            Phase::Running | Phase::Failed(_) | Phase::Settled => Some(from.attempt),
        };
        match own_start {
            Some(attempt) => Some(self.attempt(record, attempt).unwrap_or(record.entry())),
            None => self.before_part(&self.records[record.parent], record.rank),
        }
    }

    /// The step after `step`, or after the nearest step around it that has one after it.
    pub(crate) fn step_over(&self, step: &Step) -> Option<Point> {
        let mut id = *self.ids.get(step)?;
        while id != RUN {
            let record = &self.records[id];
            // A cancelled step is not listed, so the part that came next has its rank.
            let mut parts = self.records[record.parent].parts[record.rank..].iter();
            if let Some(&next) = parts.find(|&&part| part != id) {
                return Some(self.records[next].entry());
            }
            id = record.parent;
        }
        None
    }

    /// The next part or attempt of the step at `from`, if it has one.
    pub(crate) fn step_in(&self, from: &Point) -> Option<Point> {
        let record = self.record(&from.step)?;
        let seen = from.moment()?.frames_seen();
        let begun = (record.parts).partition_point(|&part| self.records[part].first < seen);
        let part = record.parts.get(begun).map(|&id| self.records[id].entry());
        let attempt = self.attempt(record, from.attempt.saturating_add(1));
        part.into_iter().chain(attempt).min_by_key(Point::moment)
    }

    /// The moments of `step` and of its parts that come after `from`, in order.
    pub(crate) fn moments_within(&self, step: &Step, from: Moment) -> Vec<Moment> {
        let mut unvisited: Vec<_> = self.ids.get(step).copied().into_iter().collect();
        let mut moments = Vec::new();
        while let Some(id) = unvisited.pop() {
            let record = &self.records[id];
            unvisited.extend(&record.parts);
            let frames = record.frames.iter();
            moments.extend(frames.flat_map(|&frame| [Moment::before(frame), Moment::after(frame)]));
        }
        moments.retain(|&moment| moment > from);
        moments.sort_unstable();
        moments
    }

    /// What a breakpoint could stop for at `moment`.
    pub(crate) fn sights(&self, moment: Moment) -> impl Iterator<Item = (Point, Sight)> + use<> {
        let event = &self.events[moment.frame()];
        let record = event.step().and_then(|step| self.record(step));
        let sights = record.map_or([None, None], |record| {
            let when = When::Then(moment);
            let at = |phase| Point::new(record.step.clone(), phase, when);
            if moment.is_before() {
                let sight = sight_before(event, record.first == moment.frame());
                let attempt = start_of(event).map_or(1, |start| start.attempt);
                [
                    sight.map(|sight| (at(Phase::Before).in_attempt(attempt), sight)),
                    None,
                ]
            } else {
                let settled = matches!(event, Event::Settled(_));
                let settled = settled.then(|| (at(Phase::Settled), Sight::Settled));
                [self.failure(record, moment), settled]
            }
        });
        sights.into_iter().flatten()
    }

    /// A failure is seen once: at its attempt if the step goes on, and else at the settlement.
    fn failure(&self, record: &Record, moment: Moment) -> Option<(Point, Sight)> {
        let is_failure =
            |event: &Event| matches!(event, Event::Settled(s) if s.outcome.class == Class::Failure);
        let (error, attempt, class) = match &self.events[moment.frame()] {
            Event::AttemptFailed(failed) => {
                let later = record.frames.iter().find(|&&frame| frame > moment.frame());
                let is_last = later.is_some_and(|&frame| {
                    matches!(&self.events[frame], Event::Settled(s) if s.outcome.error().is_some())
                });
                // A debugger that was stopped at this failure left the journal there.
                let was_left = later.is_none() && matches!(self.newest(), Some(Event::Paused(_)));
                let class = was_left.then_some(Class::Failure);
                (!is_last).then_some((&failed.error, failed.attempt, class))?
            }
            Event::Settled(settled) => {
                let outcome = &settled.outcome;
                let attempt = outcome.payload.attempts.unwrap_or(1);
                (outcome.error()?, attempt, Some(outcome.class))
            }
            _ => return None,
        };
        let view = self.then(moment);
        let mut parts = view.parts(&record.step);
        if parts.any(|part| view.history(part).next().is_some_and(is_failure)) {
            return None;
        }
        let sight = Sight::Failure {
            category: error.category,
            settles_as: class,
        };
        let phase = Phase::Failed(Box::new(error.clone()));
        let point = Point::new(record.step.clone(), phase, When::Then(moment));
        Some((point.in_attempt(attempt), sight))
    }

    fn attempt(&self, record: &Record, attempt: u32) -> Option<Point> {
        let is_start = |frame: &&usize| {
            start_of(&self.events[**frame]).is_some_and(|start| start.attempt == attempt)
        };
        let when = When::Then(Moment::before(*record.frames.iter().find(is_start)?));
        Some(Point::new(record.step.clone(), Phase::Before, when).in_attempt(attempt))
    }

    /// The part of `parent` before the one at `rank`, or else `parent` itself.
    fn before_part(&self, parent: &Record, rank: usize) -> Option<Point> {
        match parent.parts[..rank].last() {
            Some(&previous) => Some(self.records[previous].entry()),
            None if std::ptr::eq(parent, &raw const self.records[RUN]) => None,
            None => Some(parent.entry()),
        }
    }
}

impl Record {
    fn entry(&self) -> Point {
        let when = When::Then(Moment::before(self.first));
        Point::new(self.step.clone(), Phase::Before, when)
    }
}

fn start_of(event: &Event) -> Option<&TaskStarted> {
    match event {
        Event::TaskStarted(start) => Some(start),
        _ => None,
    }
}

/// A step that was skipped or reused, or that failed before its call, has no frame for its start.
fn sight_before(event: &Event, is_first: bool) -> Option<Sight> {
    match event {
        Event::TaskStarted(start) => Some(Sight::start(start.call.as_ref(), start.impact)),
        Event::Settled(settled) if is_first => match settled.outcome.class {
            Class::Cancelled => None,
            Class::Skipped => Some(Sight::Skip),
            Class::Success | Class::Failure => Some(Sight::start(None, None)),
        },
        Event::AttemptFailed(_) if is_first => Some(Sight::start(None, None)),
        _ => None,
    }
}
