//! Decides which of a schedule's slots are due, and applies the policy for missed ones.
//!
//! Invariant: no I/O and no clock. The time is an argument.

use std::collections::VecDeque;

use holdpoint_protocol::journal;
use holdpoint_protocol::resident::{Missed, Slot, SlotOutcome};
use jiff::{SignedDuration, Timestamp};

use super::Times;
use crate::ledger::Stored;

/// A slot that is noticed this late, as after a suspend, was missed.
const LATE: SignedDuration = SignedDuration::from_secs(60);
/// How many missed slots `catch-up` fires.
const MAX_CATCH_UP: usize = 100;
/// How many skipped slots one record stands for, which bounds the work of one plan.
const MAX_STRETCH: u32 = 50_000;

/// What to do about a schedule at one moment.
pub(crate) struct Plan {
    pub(crate) now: Timestamp,
    /// The missed slots that will not fire.
    pub(crate) skipped: Option<Slot>,
    pub(crate) due: Vec<Due>,
    pub(crate) next_at: Option<Timestamp>,
}

pub(crate) struct Due {
    pub(crate) at: Timestamp,
    /// The missed slots that this one makes up for, itself included.
    pub(crate) missed: Option<journal::Missed>,
}

impl Plan {
    /// `started` is when this resident started.
    pub(crate) fn new(stored: &Stored, times: &Times, started: Timestamp, now: Timestamp) -> Self {
        let mut plan = Self {
            now,
            skipped: None,
            due: Vec::new(),
            next_at: None,
        };
        // After the clock goes back, slots come round again. Those on record do not fire twice.
        let first = if stored.draft.active && stored.checked_at > now {
            stored.next_at.into_iter().chain(times.after(now)).min()
        } else {
            stored.next_at
        };
        let keep = match stored.draft.missed {
            Missed::Skip => 0,
            Missed::CatchUpOnce => 1,
            Missed::CatchUp => MAX_CATCH_UP,
        };
        let outlived_a_resident = stored.saved_at < started && started <= now;
        let mut due = VecDeque::new();
        for at in times.starting(first) {
            if at > now {
                plan.next_at = Some(at);
                break;
            }
            let missed = now.duration_since(at) >= LATE || (outlived_a_resident && at < started);
            due.push_back((at, missed));
            if missed
                && due.len() > keep
                && let Some((oldest, _)) = due.pop_front()
                && plan.skip(oldest) == MAX_STRETCH
            {
                plan.next_at = times.after(oldest);
                return plan;
            }
        }
        // The one run of `catch-up-once` stands for the slots that were skipped before it.
        let covered =
            (plan.skipped.as_ref()).filter(|_| stored.draft.missed == Missed::CatchUpOnce);
        let due = due.into_iter().map(|(at, missed)| Due {
            at,
            missed: missed.then(|| journal::Missed {
                first: format!("{:.3}", covered.map_or(at, |stretch| stretch.at)),
                last: format!("{at:.3}"),
                count: 1 + covered.map_or(0, |stretch| u64::from(stretch.count)),
            }),
        });
        plan.due = due.collect();
        plan
    }

    /// The plan for a cadence that can no longer be read, as when its zone has left the system.
    ///
    /// Its slot is skipped with the reason, and it is tried again in an hour.
    pub(crate) fn unreadable(stored: &Stored, why: String, now: Timestamp) -> Self {
        let retry = now.checked_add(SignedDuration::from_hours(1)).ok();
        Self {
            now,
            skipped: stored.next_at.map(|at| skipped(at, 1, why)),
            due: Vec::new(),
            next_at: stored.next_at.and(retry),
        }
    }

    /// Adds a slot to the skipped stretch, and returns the stretch's length.
    fn skip(&mut self, at: Timestamp) -> u32 {
        let why = "missed: its time passed before the resident could fire it";
        let stretch = self
            .skipped
            .get_or_insert_with(|| skipped(at, 0, why.to_owned()));
        stretch.count += 1;
        stretch.count
    }
}

fn skipped(at: Timestamp, count: u32, reason: String) -> Slot {
    Slot {
        at,
        count,
        outcome: SlotOutcome::Skipped,
        reason,
        job: None,
    }
}
