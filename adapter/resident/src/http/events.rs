//! Tells a job's history: whole, or as a stream of events.
//!
//! Each reader pulls from the journals at its own pace, so a slow one holds up nobody.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Json;
use axum::http::HeaderMap;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::{Stream, TryStreamExt, stream};
use holdpoint_protocol::reply::Reply;
use holdpoint_protocol::resident::{ErrorBody, JobEvent, JobJournal, JobStatus, Problem};
use tokio::sync::watch;

use super::extract::{self, JobId};
use super::{ApiError, Result, State};
use crate::board::{Live, lock};
use crate::history::History;
use crate::shared::{Shared, blocking};

const HEARTBEAT: Duration = Duration::from_secs(10);
/// The most events that are held in memory for one reader.
const BATCH: usize = 128;

/// Follow a job's events.
///
/// Each event's `id` is its sequence number, and its data is a `JobEvent`. Heartbeats are
/// comments. The stream ends when the job settles or is interrupted.
#[utoipa::path(get, path = "/v1/jobs/{id}/events",
    params(
        ("id" = String, Path),
        ("Last-Event-ID" = Option<u64>, Header, nullable = false, description = "Send only later events."),
    ),
    responses(
        (status = 200, description = "Server-sent events.", content_type = "text/event-stream"),
        (status = 409, description = "A journal of the job is missing or changed.", body = ErrorBody),
    ),
)]
pub(super) async fn follow_job(
    shared: State,
    JobId(id): JobId,
    headers: HeaderMap,
) -> Result<Sse<impl Stream<Item = Result<Event, Problem>>>> {
    let cursor = extract::header(&headers, "Last-Event-ID")?.map_or(Ok(0), str::parse::<i64>);
    let cursor = cursor.ok().and_then(|cursor| u64::try_from(cursor).ok());
    let cursor =
        cursor.ok_or_else(|| ApiError::malformed("`Last-Event-ID` is an event's number"))?;
    let mut reader = Reader::new(shared.0, id, cursor);
    // The first read is made here, so that its failure gets a status.
    let first = reader.read().await?.ok_or_else(ApiError::no_job)?;
    let batches = stream::try_unfold((reader, Some(first)), |(mut reader, first)| async {
        let batch = match first {
            Some(events) => Some(events),
            None => reader.next().await?,
        };
        let events = |batch: Vec<_>| stream::iter(batch.into_iter().map(|it| Ok(encode(&it))));
        Ok::<_, Problem>(batch.map(|batch| (events(batch), (reader, None))))
    });
    Ok(Sse::new(batches.try_flatten()).keep_alive(KeepAlive::new().interval(HEARTBEAT)))
}

/// Get a job's frames so far, and its sources.
#[utoipa::path(get, path = "/v1/jobs/{id}/journal", params(("id" = String, Path)), responses(
    (status = 200, description = "The journal.", body = JobJournal),
    (status = 409, description = "A journal of the job is missing or changed.", body = ErrorBody),
))]
pub(super) async fn get_journal(shared: State, JobId(id): JobId) -> Result<Json<JobJournal>> {
    let job = shared.job(&id).await?.ok_or_else(ApiError::no_job)?;
    let sources = shared.ledger.run(move |it| it.sources(&id)).await?;
    let (mut history, seen) = (History::new(shared.runtime.store(), 0), job.clone());
    let frames = blocking(move || history.read(&seen, usize::MAX));
    Ok(Json(JobJournal {
        job,
        sources,
        frames: frames.await?,
    }))
}

fn encode(event: &JobEvent) -> Event {
    let data = serde_json::to_string(event).unwrap_or_default();
    Event::default().id(event.sequence.to_string()).data(data)
}

struct Reader {
    shared: Arc<Shared>,
    id: String,
    history: Arc<Mutex<History>>,
    changes: watch::Receiver<Option<PathBuf>>,
    state: Progress,
    _live: Arc<Live>,
}

enum Progress {
    /// There may be more to read at once.
    Behind,
    CaughtUp,
    Done,
}

impl Reader {
    fn new(shared: Arc<Shared>, id: String, cursor: u64) -> Self {
        let live = shared.board.join(&id);
        Self {
            history: Arc::new(Mutex::new(History::new(shared.runtime.store(), cursor))),
            shared,
            id,
            changes: live.changes(),
            state: Progress::Behind,
            _live: live,
        }
    }

    /// Waits until there may be more, and reads it. `None` ends the stream.
    async fn next(&mut self) -> Result<Option<Vec<JobEvent>>, Problem> {
        match self.state {
            Progress::Done => return Ok(None),
            Progress::Behind => {}
            Progress::CaughtUp => tokio::select! {
                biased;
                _ = self.changes.changed() => {}
                // An error cuts the connection, which tells a client to come back.
                () = self.shared.stop.closing.cancelled() => {
                    return Err(Problem::new("stopping", "the resident is stopping"));
                }
            },
        }
        self.read().await
    }

    /// Reads what is there now. `None` means that there is no such job.
    async fn read(&mut self) -> Result<Option<Vec<JobEvent>>, Problem> {
        self.changes.mark_unchanged();
        // The record comes first: if it says that the job has stopped, its journals are whole.
        let Some(job) = self.shared.job(&self.id).await.map_err(Reply::from)? else {
            return Ok(None);
        };
        let (history, seen) = (Arc::clone(&self.history), job.clone());
        let mut events = blocking(move || lock(&history).read(&seen, BATCH)).await?;
        self.state = match job.status {
            _ if events.len() >= BATCH => Progress::Behind,
            JobStatus::Queued | JobStatus::Running | JobStatus::Paused => Progress::CaughtUp,
            JobStatus::Interrupted => Progress::Done,
            JobStatus::Succeeded | JobStatus::Failed | JobStatus::Cancelled => {
                events.extend(lock(&self.history).closing(&job));
                Progress::Done
            }
        };
        Ok(Some(events))
    }
}
