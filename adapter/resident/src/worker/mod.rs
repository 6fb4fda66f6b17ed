//! Hands queued jobs to workers, and queues paused ones again when they are answered.

mod turn;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use holdpoint_protocol::resident::Problem;
use tokio::runtime::Handle;
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::ledger::{Standing, StorageError, Turn};
use crate::log;
use crate::shared::{Shared, blocking};

/// With this many jobs running the hosts have work in hand, so a commit can wait for company.
const BUSY: usize = 16;
const GATHERING: Duration = Duration::from_millis(4);
const STORAGE_RETRY: Duration = Duration::from_secs(2);
const GATE_POLL: Duration = Duration::from_millis(200);
/// However many jobs are paused, looking for answers takes at most this share of one core.
const GATE_POLL_SHARE: u32 = 50;

/// Keeps up to `workers` jobs running on `hosts`. Returns when the resident drains and the last
/// has stopped.
///
/// One commit records the turns that have ended and takes the jobs that follow them.
pub(crate) async fn dispatch(shared: Arc<Shared>, hosts: Handle, workers: u32) {
    let workers = workers as usize;
    let mut running = JoinSet::new();
    let mut ended = Vec::new();
    loop {
        ended.extend(std::iter::from_fn(|| running.try_join_next()).flatten());
        let is_draining = shared.stop.draining.is_cancelled();
        let free = (!is_draining).then(|| workers.saturating_sub(running.len()));
        let recorded = change_turns(&shared, &ended, free).await;
        if recorded.is_ok() {
            for (turn, standing) in ended.drain(..) {
                log::turn_ended(&turn.job, &standing);
            }
        }
        match recorded.and_then(|taken| taken) {
            Ok(turns) => {
                for turn in turns {
                    running.spawn_on(work(Arc::clone(&shared), turn), &hosts);
                }
            }
            Err(error) => {
                log::storage_failed(&error);
                sleep(STORAGE_RETRY).await;
                continue;
            }
        }
        tokio::select! {
            Some(turn) = running.join_next() => ended.extend(turn),
            () = shared.board.queue.notified(), if !is_draining => {}
            () = shared.stop.draining.cancelled(), if !is_draining => {}
            else => return,
        }
        if running.len() >= BUSY {
            sleep(GATHERING).await;
        }
    }
}

/// Records where each turn left its job, and then takes jobs for the `free` workers, if any start.
///
/// The inner error is a failure to take jobs, which leaves the ended turns recorded.
async fn change_turns(
    shared: &Shared,
    ended: &[(Turn, Standing)],
    free: Option<usize>,
) -> Result<Result<Vec<Turn>, StorageError>, StorageError> {
    let ended = ended.iter();
    let ended = ended.map(|(turn, standing)| (turn.job.id.clone(), standing.clone()));
    let (ended, runtime): (Vec<_>, _) = (ended.collect(), shared.runtime.clone());
    let changed = shared.ledger.run(move |it| {
        for (id, standing) in ended {
            // Asked here, so that an answer either is seen now or finds the job paused.
            let answered = standing.gates.iter().any(|gate| runtime.is_answered(gate));
            it.end_turn(&id, standing, answered)?;
        }
        let taken = free.map_or(Ok(Vec::new()), |free| it.atomically(|it| it.take(free)));
        Ok(taken.map_err(StorageError::from))
    });
    changed.await
}

async fn work(shared: Arc<Shared>, turn: Turn) -> (Turn, Standing) {
    let hosted = AssertUnwindSafe(turn::take(&shared, &turn)).catch_unwind();
    let standing = hosted.await.unwrap_or_else(|_| {
        let why = Problem::new("internal_error", "Holdpoint failed while running this job");
        turn::refused(&shared, &turn, why)
    });
    (turn, standing)
}

/// Notices answers that came by another door, which only claims them. Runs until it is dropped.
pub(crate) async fn watch_gates(shared: &Arc<Shared>) {
    let mut pause = GATE_POLL;
    loop {
        sleep(pause).await;
        let paused = shared.board.paused();
        if paused.is_empty() {
            continue;
        }
        let runtime = shared.runtime.clone();
        let (answered, took) = blocking(move || {
            let began = Instant::now();
            let gates = paused.iter().flat_map(|gates| gates.iter());
            let answered = gates.filter(|gate| runtime.is_answered(gate));
            let answered: Vec<_> = answered.map(|gate| gate.digest).collect();
            (answered, began.elapsed())
        })
        .await;
        pause = GATE_POLL.max(took * GATE_POLL_SHARE);
        for ticket in answered {
            if let Err(error) = shared.ledger.run(move |it| it.wake(ticket)).await {
                log::storage_failed(&error);
            }
        }
    }
}
