//! Stores schedules under revisions.

use holdpoint_protocol::Digest;
use holdpoint_protocol::resident::{Draft, Slot};
use jiff::Timestamp;
use rusqlite::{Row, params};

use super::{Json, Sql, Tables, json};

const MAX_SCHEDULES: u32 = 1000;

/// A schedule as it is stored.
#[derive(Clone)]
pub(crate) struct Stored {
    pub(crate) id: String,
    pub(crate) revision: String,
    pub(crate) saved_at: Timestamp,
    /// The time when `next_at` was worked out.
    pub(crate) checked_at: Timestamp,
    /// The earliest slot that has no record yet.
    pub(crate) next_at: Option<Timestamp>,
    pub(crate) last_job: Option<String>,
    pub(crate) draft: Draft,
}

impl Stored {
    pub(super) fn read(row: &Row<'_>) -> Sql<Self> {
        Ok(Self {
            id: row.get(0)?,
            revision: row.get(1)?,
            saved_at: moment(row.get(2)?),
            checked_at: moment(row.get(3)?),
            next_at: row.get::<_, Option<i64>>(4)?.map(moment),
            last_job: row.get(5)?,
            draft: json(row, 6)?,
        })
    }
}

fn moment(microsecond: i64) -> Timestamp {
    Timestamp::from_microsecond(microsecond).unwrap_or(Timestamp::MAX)
}

/// What a writer believes of the schedule that it changes.
pub(crate) enum Precondition {
    Unstated,
    Absent,
    Exists,
    /// It is at one of these revisions.
    At(Vec<String>),
}

impl Precondition {
    pub(crate) fn holds(&self, stored: Option<&Stored>) -> bool {
        match (self, stored) {
            (Self::Unstated, _) | (Self::Absent, None) | (Self::Exists, Some(_)) => true,
            (Self::At(revisions), Some(stored)) => revisions.contains(&stored.revision),
            _ => false,
        }
    }
}

/// What became of a draft.
pub(crate) enum Put<E> {
    Changed(Stored),
    Unchanged(Stored),
    Refused(E),
    NoPrecondition,
    Stale,
    TooMany,
}

impl Tables {
    /// `first_slot` is what checking the draft gave. The same draft is never refused.
    pub(crate) fn put_schedule<E>(
        &self,
        id: String,
        draft: Draft,
        precondition: &Precondition,
        first_slot: Result<Timestamp, E>,
        now: Timestamp,
    ) -> Sql<Put<E>> {
        let before = match self.schedule(&id)? {
            Some(stored) if stored.draft == draft => return Ok(Put::Unchanged(stored)),
            before => before,
        };
        let first_slot = match first_slot {
            Err(refusal) => return Ok(Put::Refused(refusal)),
            _ if matches!(precondition, Precondition::Unstated) => return Ok(Put::NoPrecondition),
            _ if !precondition.holds(before.as_ref()) => return Ok(Put::Stale),
            Ok(first_slot) => first_slot,
        };
        if before.is_none() && self.count("SELECT count(*) FROM schedules", [])? >= MAX_SCHEDULES {
            return Ok(Put::TooMany);
        }
        if !draft.active {
            self.skip_queued_slots(&id, "the schedule was made inactive")?;
        }
        // An edit that leaves the times alone must not lose a slot that is just due.
        let next_at = match &before {
            _ if !draft.active => None,
            Some(it) if it.draft.active && it.draft.when == draft.when => it.next_at,
            _ => Some(first_slot),
        };
        // A revision never comes back, even if its draft does.
        let seed = serde_json::json!([before.as_ref().map(|it| &it.revision), now, draft]);
        let stored = Stored {
            id,
            revision: Digest::of_json("holdpoint/revision/1", &seed).short(),
            saved_at: now,
            checked_at: now,
            next_at,
            last_job: before.and_then(|it| it.last_job),
            draft,
        };
        self.save_schedule(&stored)?;
        self.board.schedules.notify_one();
        Ok(Put::Changed(stored))
    }

    pub(super) fn save_schedule(&self, stored: &Stored) -> Sql<()> {
        let values = params![
            stored.id,
            stored.revision,
            stored.saved_at.as_microsecond(),
            stored.checked_at.as_microsecond(),
            stored.next_at.map(Timestamp::as_microsecond),
            stored.last_job,
            Json(&stored.draft),
        ];
        self.execute(
            "REPLACE INTO schedules VALUES (?, ?, ?, ?, ?, ?, ?)",
            values,
        )?;
        Ok(())
    }

    pub(crate) fn schedule(&self, id: &str) -> Sql<Option<Stored>> {
        self.first("SELECT * FROM schedules WHERE id = ?", [id], Stored::read)
    }

    pub(crate) fn schedules(&self) -> Sql<Vec<Stored>> {
        self.all("SELECT * FROM schedules ORDER BY id", [], Stored::read)
    }

    pub(crate) fn latest_slots(&self, id: &str, limit: u32) -> Sql<Vec<Slot>> {
        let sql = "SELECT record FROM slots WHERE schedule = ? ORDER BY at DESC LIMIT ?";
        self.all(sql, params![id, limit], |row| json(row, 0))
    }

    pub(crate) fn delete_schedule(&self, id: &str) -> Sql<()> {
        self.execute("DELETE FROM slots WHERE schedule = ?", [id])?;
        self.execute("DELETE FROM schedules WHERE id = ?", [id])?;
        Ok(())
    }
}
