//! Submits, lists, cancels and recovers jobs.

use std::path::PathBuf;
use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::extract::Query;
use axum::extract::rejection::QueryRejection;
use axum::http::{HeaderMap, StatusCode};
use holdpoint_protocol::reply::{Code, Reply};
use holdpoint_protocol::request::Request;
use holdpoint_protocol::resident::{
    ErrorBody, Job, JobFilter, JobPage, JobStatus, Problem, Recovery, Submission,
};
use holdpoint_store::requests::conflict;
use tokio::time::{Instant, timeout_at};

use super::extract::{self, JobId};
use super::{ApiError, Result, State};
use crate::ledger::Admission;
use crate::shared::{Shared, blocking};

const MAX_KEY_BYTES: usize = 255;
const DEFAULT_PAGE: u32 = 100;
const MAX_PAGE: u32 = 1000;
/// How long a request waits for a worker to act on it, before it gives the record as it stands.
const PATIENCE: Duration = Duration::from_secs(5);

/// Submit a job.
///
/// The key alone names the job, and the body's bytes say whether a repeat is the same request.
/// A refused submission does not use up its key.
#[utoipa::path(post, path = "/v1/jobs", request_body = Submission,
    params(("Idempotency-Key" = String, Header, min_length = 1, max_length = 255,
        pattern = "^[!-~]([ -~]*[!-~])?$", example = "hello-1")),
    responses(
        (status = 202, description = "The job is new, and safe on disk.", body = Job),
        (status = 200, description = "The same request was made before.", body = Job),
        (status = 404, description = "There is no such workflow.", body = ErrorBody),
        (status = 409, description = "The key was used with another body.", body = ErrorBody),
        (status = 422, description = "The workflow or its inputs are invalid.", body = ErrorBody),
    ),
)]
pub(super) async fn submit_job(
    shared: State,
    headers: HeaderMap,
    body: Body,
) -> Result<(StatusCode, Json<Job>)> {
    let body = extract::bytes(body).await?;
    let key = extract::header(&headers, "Idempotency-Key")?;
    let Some(key) = key.filter(|key| (1..=MAX_KEY_BYTES).contains(&key.len())) else {
        let message = format!("send an `Idempotency-Key` of 1 to {MAX_KEY_BYTES} characters");
        return Err(ApiError::malformed(message));
    };
    let request = Request::keyed(key, &body);
    let checked = match extract::parse(&body) {
        Ok(submission) => shared.workflows.job(submission).await.map_err(Into::into),
        Err(refusal) => Err(refusal),
    };
    let (offered, max_queued) = (request.clone(), shared.max_queued);
    let admission = shared
        .ledger
        .run(move |it| it.admit(offered, checked, max_queued));
    match admission.await? {
        Admission::New(job) => Ok((StatusCode::ACCEPTED, Json(job))),
        Admission::Known(mut job, first) => {
            let judged = judge_repeat(&shared, &job, &first, &request).await;
            judged.map_err(Problem::from)?;
            job.replayed = true;
            Ok((StatusCode::OK, Json(job)))
        }
        Admission::Refused(refusal) => Err(refusal),
        Admission::QueueFull => {
            let message = format!("{max_queued} jobs are waiting already");
            Err(ApiError::unavailable("queue_full", message))
        }
    }
}

/// A settled job's result is given again only if its receipt and its journal still stand.
async fn judge_repeat(
    shared: &Shared,
    job: &Job,
    first: &Request,
    repeat: &Request,
) -> Result<(), Reply> {
    if job.status.is_settled() {
        let (store, request) = (shared.runtime.store().clone(), repeat.clone());
        let file = PathBuf::from(&job.workflow);
        let judged = blocking(move || store.requests().lookup(&request, &file)).await;
        // A job whose run could not be ended in its journal has been settled all the same.
        if let Some(reply) = judged.err().filter(|it| it.code != Code::RecoveryRequired) {
            return Err(reply);
        }
    }
    if first.parts == repeat.parts {
        Ok(())
    } else {
        Err(conflict(first, repeat))
    }
}

/// List jobs, newest first.
#[utoipa::path(get, path = "/v1/jobs", params(JobFilter), responses(
    (status = 200, description = "One page.", body = JobPage),
))]
pub(super) async fn list_jobs(
    shared: State,
    filter: Result<Query<JobFilter>, QueryRejection>,
) -> Result<Json<JobPage>> {
    let Query(filter) = filter.map_err(|rejection| ApiError::malformed(rejection.body_text()))?;
    let limit = filter.limit.unwrap_or(DEFAULT_PAGE);
    if !(1..=MAX_PAGE).contains(&limit) {
        return Err(ApiError::malformed(format!("`limit` is 1 to {MAX_PAGE}")));
    }
    let before = filter.cursor.unwrap_or(i64::MAX);
    let page = shared
        .ledger
        .run(move |it| it.page(filter.status, before, limit));
    Ok(Json(page.await?))
}

/// Get a job.
#[utoipa::path(get, path = "/v1/jobs/{id}", params(("id" = String, Path)), responses(
    (status = 200, description = "The job's current record.", body = Job),
))]
pub(super) async fn get_job(shared: State, JobId(id): JobId) -> Result<Json<Job>> {
    shared
        .job(&id)
        .await?
        .map(Json)
        .ok_or_else(ApiError::no_job)
}

/// Cancel a job.
#[utoipa::path(post, path = "/v1/jobs/{id}/cancel", params(("id" = String, Path)), responses(
    (status = 200, description = "The job's current record, unchanged if it had settled.", body = Job),
))]
pub(super) async fn cancel_job(shared: State, JobId(id): JobId) -> Result<Json<Job>> {
    let job = shared.ledger.run(move |it| it.cancel(&id)).await?;
    let job = job.ok_or_else(ApiError::no_job)?;
    let settled = until(&shared, &job.id, |job| job.status.is_settled());
    Ok(Json(settled.await?))
}

/// Recover an interrupted job.
///
/// Name each step whose outcome is unknown: in `from` to run it again, or in `assume` with the
/// output that it had.
#[utoipa::path(post, path = "/v1/jobs/{id}/recover", request_body = Recovery,
    params(("id" = String, Path)),
    responses(
        (status = 200, description = "The job goes on.", body = Job),
        (status = 409, description = "It is not interrupted, or an outcome is still unknown.", body = ErrorBody),
        (status = 422, description = "The workflow has no such step.", body = ErrorBody),
    ),
)]
pub(super) async fn recover_job(shared: State, JobId(id): JobId, body: Body) -> Result<Json<Job>> {
    let recovery: Recovery = extract::json(body).await?;
    let before = shared.ledger.run(move |it| it.recover(&id, recovery));
    let before = before.await?.ok_or_else(ApiError::no_job)?;
    if before.status != JobStatus::Interrupted {
        let message = format!(
            "this job is {}, so there is nothing to recover",
            before.status
        );
        return Err(ApiError::new(
            StatusCode::CONFLICT,
            "not_interrupted",
            message,
        ));
    }
    let taken_up = |job: &Job| !job.status.is_active() || job.trace != before.trace;
    match until(&shared, &before.id, taken_up).await? {
        Job {
            status: JobStatus::Interrupted,
            error: Some(problem),
            ..
        } => Err(problem.into()),
        job => Ok(Json(job)),
    }
}

/// The job's record once it is `done`, or when patience runs out.
async fn until(shared: &Shared, id: &str, done: impl Fn(&Job) -> bool) -> Result<Job> {
    let deadline = Instant::now() + PATIENCE;
    let live = shared.board.join(id);
    let mut changes = live.changes();
    loop {
        let job = shared.job(id).await?.ok_or_else(ApiError::no_job)?;
        if done(&job) || timeout_at(deadline, changes.changed()).await.is_err() {
            return Ok(job);
        }
    }
}
