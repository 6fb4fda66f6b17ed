//! Every change of a job's status.
//!
//! ```text
//! queued ──▶ running ──▶ succeeded, failed, cancelled
//!   ▲           │
//!   ├─ paused ◀─┤        a gate is answered, or the job is cancelled
//!   ├─ interrupted       the job is recovered, or cancelled
//!   └───────────┘        the resident stops
//! ```

use std::path::PathBuf;
use std::sync::Arc;

use holdpoint_protocol::approval::Gate;
use holdpoint_protocol::resident::{Job, JobStatus, Problem, Recovery};
use holdpoint_protocol::{Digest, Report};
use jiff::Timestamp;
use rusqlite::{Row, params};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Accepted, Json, Sql, Tables, json};
use crate::board::Live;

/// What the next worker to take a job must know.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Intent {
    /// A worker has had it before, so it may have a run.
    pub(crate) taken: bool,
    pub(crate) cancel: bool,
    pub(crate) recovery: Option<Recovery>,
}

/// A job's turn with a worker.
pub(crate) struct Turn {
    pub(crate) job: Job,
    pub(crate) intent: Intent,
    pub(crate) accepted: Accepted,
    pub(crate) live: Arc<Live>,
}

/// Where a turn left a job.
#[derive(Clone)]
pub(crate) struct Standing {
    pub(crate) status: JobStatus,
    pub(crate) outputs: Option<Map<String, Value>>,
    pub(crate) error: Option<Problem>,
    pub(crate) gates: Vec<Gate>,
    pub(crate) trace: Option<PathBuf>,
}

impl Standing {
    pub(crate) fn new(status: JobStatus) -> Self {
        Self {
            status,
            outputs: None,
            error: None,
            gates: Vec::new(),
            trace: None,
        }
    }

    pub(crate) fn apply_to(self, job: &mut Job) {
        job.status = self.status;
        job.outputs = self.outputs;
        job.error = self.error;
        job.gates = self.gates;
        job.trace = self.trace.or(job.trace.take());
    }
}

impl From<Report> for Standing {
    fn from(report: Report) -> Self {
        Self {
            status: match report.status.into() {
                // It was parked between two steps, and waits for nobody.
                JobStatus::Paused if report.gates.is_empty() => JobStatus::Queued,
                // Its next turn finds out what can be done.
                JobStatus::Running | JobStatus::Interrupted => JobStatus::Queued,
                status => status,
            },
            outputs: report.status.is_finished().then_some(report.outputs),
            error: (report.error).map(|failure| Problem::new(failure.code, failure.message)),
            gates: report.gates,
            trace: Some(report.trace),
        }
    }
}

struct Entry {
    number: i64,
    /// The status in the table.
    stored: JobStatus,
    job: Job,
    intent: Intent,
}

impl Entry {
    fn read(row: &Row<'_>) -> Sql<Self> {
        let job: Job = json(row, 1)?;
        Ok(Self {
            number: row.get(0)?,
            stored: job.status,
            job,
            intent: json(row, 2)?,
        })
    }

    fn requeue(&mut self) {
        self.job.status = JobStatus::Queued;
        self.job.gates.clear();
        self.job.error = None;
    }
}

impl Tables {
    /// Picks up where the last resident left off.
    pub(crate) fn reopen(&self) -> Sql<()> {
        for mut entry in self.entries(JobStatus::Running)? {
            entry.requeue();
            self.save(&mut entry)?;
        }
        self.announce_paused()
    }

    pub(super) fn announce_paused(&self) -> Sql<()> {
        for entry in self.entries(JobStatus::Paused)? {
            self.board.announce(&entry.job);
        }
        Ok(())
    }

    /// Marks as running every urgent job, and the `free` oldest of the others.
    pub(crate) fn take(&self, free: usize) -> Sql<Vec<Turn>> {
        let urgent = "SELECT number, record, intent, accepted FROM jobs WHERE urgent LIMIT ?";
        let oldest = "SELECT number, record, intent, accepted FROM jobs WHERE status = 'queued'
                      ORDER BY number LIMIT ?";
        let mut turns = Vec::new();
        for (sql, limit) in [
            (urgent, u32::MAX),
            (oldest, free.try_into().unwrap_or(u32::MAX)),
        ] {
            let read = |row: &Row<'_>| Ok((Entry::read(row)?, json(row, 3)?));
            for (mut entry, accepted) in self.all(sql, [limit], read)? {
                // A recovery is spent by being taken: after another crash, a person decides again.
                let next = Intent {
                    taken: true,
                    cancel: entry.intent.cancel,
                    recovery: None,
                };
                let intent = std::mem::replace(&mut entry.intent, next);
                entry.job.status = JobStatus::Running;
                self.save(&mut entry)?;
                turns.push(Turn {
                    live: self.board.join(&entry.job.id),
                    job: entry.job,
                    intent,
                    accepted,
                });
            }
        }
        Ok(turns)
    }

    /// `answered` says that one of the gates at which the job paused has its answer already.
    pub(crate) fn end_turn(&self, id: &str, standing: Standing, answered: bool) -> Sql<()> {
        let Some(mut entry) = self.entry(id)? else {
            return Ok(());
        };
        standing.apply_to(&mut entry.job);
        // A cancellation that came just as the run stopped has yet to be carried out.
        if (answered || entry.intent.cancel) && !entry.job.status.is_settled() {
            entry.requeue();
        }
        self.save(&mut entry)
    }

    /// Queues again the job that is paused at this ticket, if one is.
    pub(crate) fn wake(&self, ticket: Digest) -> Sql<()> {
        let Some(id) = self.board.paused_at(ticket) else {
            return Ok(());
        };
        match self.entry(&id)? {
            Some(mut entry) if entry.job.status == JobStatus::Paused => {
                entry.requeue();
                self.save(&mut entry)
            }
            _ => Ok(()),
        }
    }

    /// A job that has a run is cancelled by a worker, so that its journal says so.
    pub(crate) fn cancel(&self, id: &str) -> Sql<Option<Job>> {
        let Some(mut entry) = self.entry(id)? else {
            return Ok(None);
        };
        if entry.job.status.is_settled() || entry.intent.cancel {
            return Ok(Some(entry.job));
        }
        entry.intent.cancel = true;
        match entry.job.status {
            JobStatus::Running => self.board.join(id).cancel.cancel(),
            JobStatus::Queued if !entry.intent.taken => entry.job.status = JobStatus::Cancelled,
            _ => entry.requeue(),
        }
        self.save(&mut entry)?;
        Ok(Some(entry.job))
    }

    /// Queues a job again if it is interrupted. Returns it as it was.
    pub(crate) fn recover(&self, id: &str, recovery: Recovery) -> Sql<Option<Job>> {
        let Some(mut entry) = self.entry(id)? else {
            return Ok(None);
        };
        let before = entry.job.clone();
        if before.status == JobStatus::Interrupted {
            entry.intent.recovery = Some(recovery);
            entry.requeue();
            self.save(&mut entry)?;
        }
        Ok(Some(before))
    }

    fn entry(&self, id: &str) -> Sql<Option<Entry>> {
        let sql = "SELECT number, record, intent FROM jobs WHERE id = ?";
        self.first(sql, [id], Entry::read)
    }

    fn entries(&self, status: JobStatus) -> Sql<Vec<Entry>> {
        let sql = "SELECT number, record, intent FROM jobs WHERE status = ?";
        self.all(sql, [status.to_string()], Entry::read)
    }

    fn save(&self, entry: &mut Entry) -> Sql<()> {
        entry.job.updated_at = Timestamp::now();
        let Entry { job, intent, .. } = &*entry;
        let awaited = intent.cancel || intent.recovery.is_some();
        let urgent = awaited && job.status == JobStatus::Queued;
        let status = job.status.to_string();
        self.execute(
            "UPDATE jobs SET status = ?, urgent = ?, record = ?, intent = ? WHERE number = ?",
            params![status, urgent, Json(job), Json(intent), entry.number],
        )?;
        self.moved(Some(entry.stored), job);
        Ok(())
    }
}
