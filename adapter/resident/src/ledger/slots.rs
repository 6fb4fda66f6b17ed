//! Records slots, applies the overlap policy, and turns slots into jobs.
//!
//! Invariant: a slot's record and its job are written together, and the job's id derives from
//! the slot. So a slot fires at most once, even if its schedule is deleted and made again.

use std::fmt::Write;

use holdpoint_protocol::Digest;
use holdpoint_protocol::journal::Missed;
use holdpoint_protocol::request::Request;
use holdpoint_protocol::resident::{Job, JobSlot, Overlap, Slot, SlotOutcome};
use jiff::Timestamp;
use rusqlite::params;

use super::jobs::job_id;
use super::{Json, NewJob, Sql, Stored, Tables, json};
use crate::schedule::{Due, Plan};

/// How many slots of one schedule may wait behind its job.
const MAX_QUEUED_SLOTS: usize = 100;

impl Tables {
    /// The schedules that have a slot due, have one free to fire, or saw the clock go back.
    pub(crate) fn schedules_to_advance(&self, now: Timestamp) -> Sql<Vec<String>> {
        let sql = "SELECT id FROM schedules WHERE next_at <= ?1 OR checked_at > ?1
                   OR EXISTS (SELECT 1 FROM slots INDEXED BY queued_slots
                              WHERE schedule = schedules.id AND queued)
                      AND (SELECT status FROM jobs WHERE jobs.id = last_job)
                          IN ('succeeded', 'failed', 'cancelled')";
        self.all(sql, [now.as_microsecond()], |row| row.get(0))
    }

    /// The earliest slot of any schedule after `now`.
    pub(crate) fn next_slot(&self, now: Timestamp) -> Sql<Option<Timestamp>> {
        let sql = "SELECT next_at FROM schedules WHERE next_at > ? ORDER BY next_at LIMIT 1";
        let next = self.first(sql, [now.as_microsecond()], |row| row.get(0))?;
        Ok(next.and_then(|next| Timestamp::from_microsecond(next).ok()))
    }

    /// Carries out a plan for `seen`, unless the schedule has been changed since.
    ///
    /// `work` is what a slot would run now, or why it cannot.
    pub(crate) fn advance(
        &self,
        seen: &Stored,
        plan: &Plan,
        work: &Result<NewJob, String>,
    ) -> Sql<()> {
        let stored = self.schedule(&seen.id)?;
        let Some(mut stored) = stored.filter(|it| it.revision == seen.revision) else {
            return Ok(());
        };
        if let Some(skipped) = &plan.skipped {
            self.record_slot(&stored.id, skipped, None)?;
        }
        let last_job = stored.last_job.as_deref().map(|id| self.job(id));
        let ahead = last_job.transpose()?.flatten();
        let ahead = ahead.filter(|job| !job.status.is_settled());
        for due in &plan.due {
            self.take_slot(&stored, due, ahead.as_ref(), work.is_ok())?;
        }
        if ahead.is_none() {
            self.fire_oldest(&mut stored, work)?;
        }
        stored.next_at = plan.next_at;
        stored.checked_at = plan.now;
        self.save_schedule(&stored)
    }

    /// Queues or skips a slot. Slots that come due together, as in a catch-up, run in turn.
    fn take_slot(&self, stored: &Stored, due: &Due, ahead: Option<&Job>, sound: bool) -> Sql<()> {
        use SlotOutcome::{Queued, Skipped};

        let id = &stored.id;
        let recorded = "SELECT count(*) FROM slots WHERE schedule = ? AND at = ?";
        if self.count(recorded, params![id, due.at.as_microsecond()])? > 0 {
            return Ok(());
        }
        let (outcome, reason) = match (ahead, stored.draft.overlap) {
            (None, _) if due.missed.is_some() => (Queued, "missed, and caught up".to_owned()),
            (None, _) => (Queued, "due".to_owned()),
            (Some(job), Overlap::Replace) if sound => {
                self.skip_queued_slots(id, "a later slot replaced it")?;
                self.cancel(&job.id)?;
                (Queued, format!("replaces job {}", job.id))
            }
            (Some(job), Overlap::Replace) => {
                let why = "the workflow is broken, so it does not replace job";
                (Skipped, format!("{why} {}", job.id))
            }
            (Some(job), Overlap::Skip) => (Skipped, in_the_way(job)),
            (Some(job), Overlap::Queue) if self.queued_slots(id)?.len() < MAX_QUEUED_SLOTS => {
                (Queued, format!("due while {}", in_the_way(job)))
            }
            (Some(job), Overlap::Queue) => {
                let why = in_the_way(job);
                (Skipped, format!("{MAX_QUEUED_SLOTS} slots wait, and {why}"))
            }
        };
        let slot = Slot {
            at: due.at,
            count: 1,
            outcome,
            reason,
            job: None,
        };
        self.record_slot(id, &slot, due.missed.as_ref())
    }

    fn fire_oldest(&self, stored: &mut Stored, work: &Result<NewJob, String>) -> Sql<()> {
        let work = match work {
            Ok(work) => work,
            Err(why) => return self.skip_queued_slots(&stored.id, why),
        };
        for (mut slot, missed) in self.queued_slots(&stored.id)? {
            let request = slot_request(&stored.id, slot.at);
            if let Some(job) = self.job(&job_id(&request))? {
                self.skip_slot(
                    &stored.id,
                    slot,
                    &format!("it fired before, as job {}", job.id),
                )?;
                continue;
            }
            let origin = JobSlot {
                schedule: stored.id.clone(),
                at: slot.at,
                missed,
            };
            slot.outcome = SlotOutcome::Fired;
            slot.job = Some(self.insert(request, work.clone(), Some(origin))?.id);
            stored.last_job.clone_from(&slot.job);
            return self.dequeue_slot(&stored.id, &slot);
        }
        Ok(())
    }

    pub(super) fn skip_queued_slots(&self, id: &str, reason: &str) -> Sql<()> {
        let mut slots = self.queued_slots(id)?.into_iter();
        slots.try_for_each(|(slot, _)| self.skip_slot(id, slot, reason))
    }

    fn skip_slot(&self, id: &str, mut slot: Slot, reason: &str) -> Sql<()> {
        slot.outcome = SlotOutcome::Skipped;
        reason.clone_into(&mut slot.reason);
        self.dequeue_slot(id, &slot)
    }

    /// Oldest first, each with the missed slots that it makes up for.
    fn queued_slots(&self, id: &str) -> Sql<Vec<(Slot, Option<Missed>)>> {
        let sql = "SELECT record, missed FROM slots INDEXED BY queued_slots
                   WHERE schedule = ? AND queued ORDER BY at";
        self.all(sql, [id], |row| Ok((json(row, 0)?, json(row, 1)?)))
    }

    fn record_slot(&self, id: &str, slot: &Slot, missed: Option<&Missed>) -> Sql<()> {
        let queued = slot.outcome == SlotOutcome::Queued;
        let values = params![
            id,
            slot.at.as_microsecond(),
            queued,
            Json(missed),
            Json(slot)
        ];
        self.execute("INSERT OR IGNORE INTO slots VALUES (?, ?, ?, ?, ?)", values)?;
        Ok(())
    }

    fn dequeue_slot(&self, id: &str, slot: &Slot) -> Sql<()> {
        let sql = "UPDATE slots SET queued = FALSE, record = ? WHERE schedule = ? AND at = ?";
        self.execute(sql, params![Json(slot), id, slot.at.as_microsecond()])?;
        Ok(())
    }
}

/// Its run id has a domain of its own, so that no caller's key can take a slot's place.
fn slot_request(schedule: &str, at: Timestamp) -> Request {
    let id = format!("{schedule}@{at}");
    Request {
        run: Digest::of_json("holdpoint/slot-id/1", &id.as_str().into()),
        ..Request::keyed(&id, &[])
    }
}

/// The slot that made `request`, if one did.
pub(crate) fn slot_of(request: &Request, missed: Option<Missed>) -> Option<JobSlot> {
    let (schedule, at) = request.id.split_once('@')?;
    let at = at.parse().ok()?;
    (slot_request(schedule, at) == *request).then(|| JobSlot {
        schedule: schedule.to_owned(),
        at,
        missed,
    })
}

fn in_the_way(job: &Job) -> String {
    let mut reason = format!("job {} is {}", job.id, job.status);
    if let Some(gate) = job.gates.first() {
        let _ = write!(reason, " at gate `{}` ({})", gate.task, gate.digest.short());
    }
    reason
}
