//! Watches the clock, and advances each schedule when its time comes.

mod plan;
mod times;

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

pub(crate) use self::plan::{Due, Plan};
pub(crate) use self::times::Times;
use crate::ledger::StorageError;
use crate::log;
use crate::shared::{Shared, blocking};

/// Timers stand still in a suspend and ignore a changed clock, so none is set for longer.
const LONGEST_SLEEP: Duration = Duration::from_secs(5);

/// Fires slots until it is dropped.
pub(crate) async fn keep(shared: &Arc<Shared>) {
    let started = Timestamp::now();
    loop {
        let sleep = tick(shared, started).await.unwrap_or_else(|error| {
            log::storage_failed(&error);
            LONGEST_SLEEP
        });
        let _ = tokio::time::timeout(sleep, shared.board.schedules.notified()).await;
    }
}

/// Advances every schedule that needs it, and returns how long to sleep.
async fn tick(shared: &Arc<Shared>, started: Timestamp) -> Result<Duration, StorageError> {
    let now = Timestamp::now();
    let ledger = &shared.ledger;
    for id in ledger.run(move |it| it.schedules_to_advance(now)).await? {
        if let Err(error) = advance(shared, id.clone(), started).await {
            log::say(format_args!("schedule {id}: {error}"));
        }
    }
    let next = ledger.run(move |it| it.next_slot(now)).await?;
    let until = |next: Timestamp| next.duration_since(Timestamp::now()).try_into();
    Ok(next.map_or(LONGEST_SLEEP, |next| {
        until(next).map_or(Duration::ZERO, |wait| LONGEST_SLEEP.min(wait))
    }))
}

async fn advance(shared: &Arc<Shared>, id: String, started: Timestamp) -> Result<(), StorageError> {
    let Some(stored) = shared.ledger.run(move |it| it.schedule(&id)).await? else {
        return Ok(());
    };
    let work = shared.workflows.job_of(&stored.draft).await;
    let work = work.map_err(|refusal| refusal.to_string());
    let (stored, plan) = blocking(move || {
        let now = Timestamp::now();
        let plan = match Times::read(&stored.draft.when) {
            Ok(times) => Plan::new(&stored, &times, started, now),
            Err(error) => Plan::unreadable(&stored, error.to_string(), now),
        };
        (stored, plan)
    })
    .await;
    let advanced = shared
        .ledger
        .run(move |it| it.advance(&stored, &plan, &work));
    advanced.await
}
