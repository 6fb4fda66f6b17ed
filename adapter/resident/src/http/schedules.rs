//! Puts, gets and deletes schedules, under their revisions.

use axum::Json;
use axum::body::Body;
use axum::http::header::ETAG;
use axum::http::{HeaderMap, HeaderName, StatusCode};
use holdpoint_protocol::resident::{
    Applied, Draft, ErrorBody, Problem, Schedule, ScheduleList, Slot,
};
use jiff::Timestamp;

use super::extract::{self, Id};
use super::{ApiError, Result, State};
use crate::ledger::{Precondition, Put, Stored};
use crate::schedule::Times;
use crate::shared::{Shared, blocking};

const MAX_ID_BYTES: usize = 128;
const NEXT_SLOTS_SHOWN: usize = 5;
const PAST_SLOTS_SHOWN: u32 = 200;

type Tagged<T> = ([(HeaderName, String); 1], Json<T>);

/// Create or update a schedule.
///
/// Create with `If-None-Match: *`, and update with `If-Match`. The draft that the schedule has
/// already is accepted under any precondition, so a repeat is safe.
#[utoipa::path(put, path = "/v1/schedules/{id}", request_body = Draft,
    params(
        ("id" = String, Path, pattern = "^[A-Za-z0-9][A-Za-z0-9._-]*$", max_length = 128),
        ("If-Match" = Option<String>, Header, nullable = false, description = "The schedule's ETag."),
        ("If-None-Match" = Option<String>, Header, nullable = false, description = "A star."),
    ),
    responses(
        (status = 200, description = "The schedule now has this draft.", body = Applied,
            headers(("ETag" = String, description = "The revision."))),
        (status = 404, description = "There is no such workflow.", body = ErrorBody),
        (status = 409, description = "There are too many schedules.", body = ErrorBody),
        (status = 412, description = "The revision is stale, or none is named.", body = ErrorBody),
        (status = 422, description = "The draft could never run.", body = ErrorBody),
    ),
)]
pub(super) async fn put_schedule(
    shared: State,
    Id(id): Id,
    headers: HeaderMap,
    body: Body,
) -> Result<Tagged<Applied>> {
    let draft: Draft = extract::json(body).await?;
    check_id(&id)?;
    let precondition = precondition(&headers)?;
    let now = Timestamp::now();
    let first_slot = check(&shared, &id, &draft, now).await;
    let put = shared.ledger.run(move |it| {
        let put = it.put_schedule(id.clone(), draft, &precondition, first_slot, now)?;
        Ok((put, it.latest_slots(&id, PAST_SLOTS_SHOWN)?))
    });
    let (put, slots) = put.await?;
    let (changed, stored) = match put {
        Put::Changed(stored) => (true, stored),
        Put::Unchanged(stored) => (false, stored),
        Put::Refused(refusal) => return Err(refusal),
        Put::Stale => return Err(stale()),
        Put::NoPrecondition => {
            let message = "send `If-None-Match: *` to create, or `If-Match: ETAG` to update";
            let status = StatusCode::PRECONDITION_FAILED;
            return Err(ApiError::new(status, "precondition_required", message));
        }
        Put::TooMany => {
            let message = "the resident holds 1,000 schedules already";
            return Err(ApiError::new(
                StatusCode::CONFLICT,
                "too_many_schedules",
                message,
            ));
        }
    };
    let schedule = show(stored, slots);
    Ok((etag(&schedule), Json(Applied { changed, schedule })))
}

/// Get a schedule, its next slots and what became of its latest.
#[utoipa::path(get, path = "/v1/schedules/{id}", params(("id" = String, Path)), responses(
    (status = 200, description = "The schedule.", body = Schedule,
        headers(("ETag" = String, description = "The revision."))),
))]
pub(super) async fn get_schedule(shared: State, Id(id): Id) -> Result<Tagged<Schedule>> {
    let found = shared
        .ledger
        .run(move |it| Ok((it.schedule(&id)?, it.latest_slots(&id, PAST_SLOTS_SHOWN)?)));
    let (stored, slots) = found.await?;
    let schedule = show(stored.ok_or_else(no_schedule)?, slots);
    Ok((etag(&schedule), Json(schedule)))
}

/// Delete a schedule. Its jobs are left alone.
#[utoipa::path(delete, path = "/v1/schedules/{id}",
    params(
        ("id" = String, Path),
        ("If-Match" = Option<String>, Header, nullable = false, description = "The schedule's ETag."),
    ),
    responses(
        (status = 200, description = "The schedule as it was.", body = Schedule),
        (status = 412, description = "The revision is stale.", body = ErrorBody),
    ),
)]
pub(super) async fn delete_schedule(
    shared: State,
    Id(id): Id,
    headers: HeaderMap,
) -> Result<Json<Schedule>> {
    let precondition = precondition(&headers)?;
    let deleted = shared.ledger.run(move |it| match it.schedule(&id)? {
        None => Ok(Err(no_schedule())),
        Some(stored) if !precondition.holds(Some(&stored)) => Ok(Err(stale())),
        Some(stored) => it.delete_schedule(&id).map(|()| Ok(stored)),
    });
    Ok(Json(show(deleted.await??, Vec::new())))
}

/// List every schedule, each with its latest slot.
#[utoipa::path(get, path = "/v1/schedules", responses(
    (status = 200, description = "The schedules, by id.", body = ScheduleList),
))]
pub(super) async fn list_schedules(shared: State) -> Result<Json<ScheduleList>> {
    let found = shared.ledger.run(|it| {
        let with_slot = |stored: Stored| Ok((it.latest_slots(&stored.id, 1)?, stored));
        it.schedules()?.into_iter().map(with_slot).collect()
    });
    let found: Vec<_> = found.await?;
    let shown = found.into_iter().map(|(slots, stored)| show(stored, slots));
    let schedules = blocking(|| shown.collect()).await;
    Ok(Json(ScheduleList { schedules }))
}

fn check_id(id: &str) -> Result<()> {
    let plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    let opens_well = id.starts_with(|c: char| c.is_ascii_alphanumeric());
    if opens_well && id.len() <= MAX_ID_BYTES && id.chars().all(plain) {
        return Ok(());
    }
    Err(ApiError::malformed(format!(
        "a schedule's id is a letter or digit, then those or `._-`, {MAX_ID_BYTES} at most in all"
    )))
}

/// Checks that a draft could run, and gives its first slot.
async fn check(shared: &Shared, id: &str, draft: &Draft, now: Timestamp) -> Result<Timestamp> {
    if let Err(unfit) = shared.workflows.job_of(draft).await {
        // A schedule whose workflow has broken can still be switched off.
        let id = id.to_owned();
        if draft.active
            || shared
                .ledger
                .run(move |it| it.schedule(&id))
                .await?
                .is_none()
        {
            return Err(unfit.into());
        }
    }
    let invalid = |message: String| ApiError::from(Problem::new("invalid_schedule", message));
    if draft.max_cost_usd.is_some_and(|cap| cap < 0.0) {
        return Err(invalid("`maxCostUsd` cannot be negative".to_owned()));
    }
    let when = draft.when.clone();
    let first = blocking(move || Times::read(&when)?.first(now)).await;
    first.map_err(|error| invalid(error.to_string()))
}

fn precondition(headers: &HeaderMap) -> Result<Precondition> {
    let absent = extract::header(headers, "If-None-Match")?;
    Ok(match (extract::header(headers, "If-Match")?, absent) {
        (Some("*"), _) => Precondition::Exists,
        (Some(tags), _) => {
            let revisions = tags.split(',').map(|tag| tag.trim().trim_matches('"'));
            Precondition::At(revisions.map(str::to_owned).collect())
        }
        (None, Some("*")) => Precondition::Absent,
        (None, _) => Precondition::Unstated,
    })
}

fn show(stored: Stored, slots: Vec<Slot>) -> Schedule {
    let draft = stored.draft;
    let next = Times::read(&draft.when).map(|times| {
        let next = times.starting(stored.next_at);
        next.take(NEXT_SLOTS_SHOWN).collect()
    });
    Schedule {
        id: stored.id,
        revision: stored.revision,
        workflow: draft.workflow,
        inputs: draft.inputs,
        vars: draft.vars,
        when: draft.when,
        missed: draft.missed,
        overlap: draft.overlap,
        max_cost_usd: draft.max_cost_usd,
        active: draft.active,
        next: next.unwrap_or_default(),
        slots,
    }
}

fn etag(schedule: &Schedule) -> [(HeaderName, String); 1] {
    [(ETAG, format!("\"{}\"", schedule.revision))]
}

fn no_schedule() -> ApiError {
    ApiError::not_found("schedule_not_found", "there is no schedule with that id")
}

fn stale() -> ApiError {
    let message = "the schedule is not as your precondition says: get it again, and use its ETag";
    ApiError::new(StatusCode::PRECONDITION_FAILED, "stale_revision", message)
}
