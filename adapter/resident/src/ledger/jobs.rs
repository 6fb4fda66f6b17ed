//! Adds jobs to the index, and looks them up.

use std::sync::Arc;

use holdpoint_protocol::Digest;
use holdpoint_protocol::journal::Source;
use holdpoint_protocol::request::Request;
use holdpoint_protocol::resident::{Job, JobPage, JobSlot, JobStatus};
use jiff::Timestamp;
use rusqlite::params;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::queue::Intent;
use super::{Json, Sql, Tables, json};
use crate::workflows::Capture;

/// A page of jobs ends early once its records are this large.
const MAX_PAGE_BYTES: usize = 4 << 20;

/// What a job was accepted to run. It never changes.
#[derive(Serialize, Deserialize)]
pub(crate) struct Accepted {
    pub(crate) request: Request,
    pub(crate) sources: Digest,
    pub(crate) inputs: Map<String, Value>,
    pub(crate) max_cost_usd: Option<f64>,
}

/// A workflow and inputs that have been checked.
#[derive(Clone)]
pub(crate) struct NewJob {
    pub(crate) workflow: String,
    pub(crate) capture: Arc<Capture>,
    pub(crate) inputs: Map<String, Value>,
    pub(crate) max_cost_usd: Option<f64>,
}

/// A job as its journals tell it.
pub(crate) struct Found {
    pub(crate) job: Job,
    pub(crate) accepted: Accepted,
    pub(crate) files: Vec<Source>,
}

/// What became of a submission.
pub(crate) enum Admission<E> {
    New(Job),
    /// The key is taken, by this job and this request.
    Known(Job, Request),
    Refused(E),
    QueueFull,
}

impl Tables {
    /// A known key comes first: a repeat is answered even if its workflow has since broken.
    pub(crate) fn admit<E>(
        &self,
        request: Request,
        checked: Result<NewJob, E>,
        max_queued: u32,
    ) -> Sql<Admission<E>> {
        let sql = "SELECT record, accepted FROM jobs WHERE id = ?";
        let known = self.first(sql, [job_id(&request)], |row| {
            let accepted: Accepted = json(row, 1)?;
            Ok(Admission::Known(json(row, 0)?, accepted.request))
        })?;
        Ok(match (known, checked) {
            (Some(known), _) => known,
            (None, Err(refusal)) => Admission::Refused(refusal),
            (None, Ok(_)) if self.queued()? >= max_queued => Admission::QueueFull,
            (None, Ok(new)) => Admission::New(self.insert(request, new, None)?),
        })
    }

    pub(super) fn insert(&self, request: Request, new: NewJob, slot: Option<JobSlot>) -> Sql<Job> {
        let job = Job::queued(job_id(&request), new.workflow, slot, Timestamp::now());
        let accepted = Accepted {
            request,
            sources: new.capture.digest,
            inputs: new.inputs,
            max_cost_usd: new.max_cost_usd,
        };
        self.add(&job, &Intent::default(), &accepted, &new.capture.sources)?;
        Ok(job)
    }

    /// Whether the jobs in the project's journals have been added, which is done once.
    pub(crate) fn is_indexed(&self) -> Sql<bool> {
        Ok(self.count("PRAGMA user_version", [])? > 0)
    }

    /// Adds the jobs that the index lacks, and says how many those were.
    pub(crate) fn index(&self, found: impl Iterator<Item = Found>) -> Sql<usize> {
        let mut added = 0;
        for found in found {
            if self.job(&found.job.id)?.is_none() {
                let intent = Intent {
                    taken: true,
                    ..Intent::default()
                };
                self.add(&found.job, &intent, &found.accepted, &found.files)?;
                added += 1;
            }
        }
        self.connection.pragma_update(None, "user_version", 1)?;
        Ok(added)
    }

    fn add(&self, job: &Job, intent: &Intent, accepted: &Accepted, files: &[Source]) -> Sql<()> {
        let digest = accepted.sources.to_string();
        if self.count("SELECT count(*) FROM sources WHERE digest = ?", [&digest])? == 0 {
            self.execute(
                "INSERT INTO sources VALUES (?, ?)",
                params![digest, Json(files)],
            )?;
        }
        let status = job.status.to_string();
        self.execute(
            "INSERT INTO jobs VALUES (NULL, ?, ?, FALSE, ?, ?, ?)",
            params![job.id, status, Json(job), Json(intent), Json(accepted)],
        )?;
        self.moved(None, job);
        Ok(())
    }

    /// The id of the one job whose id starts with `prefix`, if there is just one.
    pub(crate) fn complete_id(&self, prefix: &str) -> Sql<Option<String>> {
        // Every digit of an id sorts before the tilde.
        let sql = "SELECT id FROM jobs WHERE id >= ?1 AND id < ?1 || '~' LIMIT 2";
        let mut ids: Vec<String> = self.all(sql, [prefix], |row| row.get(0))?;
        Ok(ids.pop().filter(|_| ids.is_empty()))
    }

    pub(crate) fn job(&self, id: &str) -> Sql<Option<Job>> {
        self.first("SELECT record FROM jobs WHERE id = ?", [id], |row| {
            json(row, 0)
        })
    }

    /// The files that a job runs.
    pub(crate) fn sources(&self, id: &str) -> Sql<Vec<Source>> {
        let sql = "SELECT files FROM jobs JOIN sources ON digest = accepted ->> 'sources'
                   WHERE id = ?";
        let files = self.first(sql, [id], |row| json(row, 0))?;
        files.ok_or(rusqlite::Error::QueryReturnedNoRows)
    }

    pub(crate) fn page(&self, status: Option<JobStatus>, before: i64, limit: u32) -> Sql<JobPage> {
        // Two statements, so that each has an index that gives its order.
        let mut statement = self.connection.prepare_cached(if status.is_some() {
            "SELECT number, record FROM jobs WHERE status = ?1 AND number < ?2 ORDER BY 1 DESC"
        } else {
            "SELECT number, record FROM jobs WHERE number < ?2 ORDER BY 1 DESC"
        })?;
        let mut rows = statement.query(params![status.map(|it| it.to_string()), before])?;
        let (mut jobs, mut bytes, mut last) = (Vec::new(), 0, None);
        while let Some(row) = rows.next()? {
            if jobs.len() >= limit as usize || bytes > MAX_PAGE_BYTES {
                return Ok(JobPage { jobs, next: last });
            }
            last = Some(row.get(0)?);
            bytes += row.get_ref(1)?.as_bytes().map_or(0, <[u8]>::len);
            jobs.push(json(row, 1)?);
        }
        Ok(JobPage { jobs, next: None })
    }

    fn queued(&self) -> Sql<u32> {
        let queued = match self.queued.get() {
            Some(queued) => queued,
            None => self.count("SELECT count(*) FROM jobs WHERE status = 'queued'", [])?,
        };
        self.queued.set(Some(queued));
        Ok(queued)
    }

    /// Keeps all that is derived from a job's status in step with it.
    pub(super) fn moved(&self, from: Option<JobStatus>, job: &Job) {
        let joined = u32::from(job.status == JobStatus::Queued);
        let left = u32::from(from == Some(JobStatus::Queued));
        self.queued
            .update(|queued| queued.and_then(|queued| (queued + joined).checked_sub(left)));
        self.board.announce(job);
    }
}

/// Half of the run id: short enough to read, and still beyond collision.
pub(super) fn job_id(request: &Request) -> String {
    hex::encode(&request.run.as_bytes()[..16])
}
