//! A place in a run, in its present or its past.

use holdpoint_protocol::{Digest, Failure, Step};
use holdpoint_runtime::HoldId;

/// A step, how far it has got, and when.
#[derive(Clone, Debug)]
pub(crate) struct Point {
    pub(crate) step: Step,
    pub(crate) attempt: u32,
    pub(crate) phase: Phase,
    pub(crate) when: When,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Phase {
    Before,
    Running,
    /// The attempt has failed.
    Failed(Box<Failure>),
    /// The gate has shown this ticket.
    Asking(Digest),
    Settled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum When {
    /// The present of a live run, which moves as calls in flight settle.
    Now,
    /// The present, with the step waiting at this hold.
    Held(HoldId),
    Then(Moment),
}

/// Just before a frame of the journal, or just after it. Moments are ordered by time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Moment(usize);

impl Point {
    pub(crate) fn new(step: Step, phase: Phase, when: When) -> Self {
        Self {
            step,
            attempt: 1,
            phase,
            when,
        }
    }

    pub(crate) fn in_attempt(self, attempt: u32) -> Self {
        Self { attempt, ..self }
    }

    /// Another step, under way at the same time as this one.
    pub(crate) fn beside(&self, step: Step) -> Self {
        let when = self.moment().map_or(When::Now, When::Then);
        Self::new(step, Phase::Running, when)
    }

    pub(crate) fn moment(&self) -> Option<Moment> {
        match self.when {
            When::Then(moment) => Some(moment),
            When::Now | When::Held(_) => None,
        }
    }

    pub(crate) fn hold(&self) -> Option<HoldId> {
        match self.when {
            When::Held(hold) => Some(hold),
            When::Now | When::Then(_) => None,
        }
    }
}

impl Moment {
    pub(crate) fn before(frame: usize) -> Self {
        Self(2 * frame)
    }

    pub(crate) fn after(frame: usize) -> Self {
        Self(2 * frame + 1)
    }

    pub(crate) fn frame(self) -> usize {
        self.0 / 2
    }

    pub(crate) fn is_before(self) -> bool {
        self.0.is_multiple_of(2)
    }

    /// How many frames had been written.
    pub(crate) fn frames_seen(self) -> usize {
        self.0.div_ceil(2)
    }

    pub(crate) fn next(self) -> Self {
        Self(self.0 + 1)
    }

    /// From this moment up to `end`, which is left out.
    pub(crate) fn until(self, end: Self) -> impl DoubleEndedIterator<Item = Self> {
        (self.0..end.0).map(Self)
    }
}
