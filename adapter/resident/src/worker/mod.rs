//! Hands queued jobs to workers, and queues paused ones again when they are answered.

mod turn;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use holdpoint_protocol::resident::Problem;
use tokio::task::JoinSet;

use crate::ledger::Turn;
use crate::shared::{Shared, blocking, warn};

const STORAGE_RETRY: Duration = Duration::from_secs(2);
const GATE_POLL: Duration = Duration::from_millis(200);
/// However many jobs are paused, looking for answers takes at most this share of one core.
const GATE_POLL_SHARE: u32 = 50;

/// Keeps up to `workers` jobs running. Returns when the resident drains and the last has stopped.
pub(crate) async fn dispatch(shared: Arc<Shared>, workers: u32) {
    let mut running = JoinSet::new();
    let mut backlog = true;
    while !shared.stop.draining.is_cancelled() {
        tokio::select! {
            // Woken at once for the jobs that the last resident left.
            () = std::future::ready(()), if backlog && running.is_empty() => {}
            () = shared.board.queue.notified() => {}
            Some(_) = running.join_next() => if !backlog { continue },
            () = shared.stop.draining.cancelled() => break,
        }
        while running.try_join_next().is_some() {}
        let free = workers.saturating_sub(running.len().try_into().unwrap_or(u32::MAX));
        match shared.ledger.run(move |it| it.take(free)).await {
            Ok(turns) => {
                backlog = turns.len() >= free as usize;
                for turn in turns {
                    running.spawn(work(Arc::clone(&shared), turn));
                }
            }
            Err(error) => {
                warn(&error);
                tokio::time::sleep(STORAGE_RETRY).await;
                shared.board.queue.notify_one();
            }
        }
    }
    running.join_all().await;
}

async fn work(shared: Arc<Shared>, turn: Turn) {
    let hosted = AssertUnwindSafe(turn::take(&shared, &turn)).catch_unwind();
    let standing = hosted.await.unwrap_or_else(|_| {
        let why = Problem::new("internal_error", "Holdpoint failed while running this job");
        turn::refused(&shared, &turn, why)
    });
    loop {
        let (id, standing) = (turn.job.id.clone(), standing.clone());
        let runtime = shared.runtime.clone();
        let ended = shared.ledger.run(move |it| {
            // Asked here, so that an answer either is seen now or finds the job paused.
            let answered = standing.gates.iter().any(|gate| runtime.is_answered(gate));
            it.end_turn(&id, standing, answered)
        });
        match ended.await {
            Ok(()) => return,
            Err(error) => warn(&error),
        }
        tokio::time::sleep(STORAGE_RETRY).await;
    }
}

/// Notices answers that came by another door, which only claims them. Runs until it is dropped.
pub(crate) async fn watch_gates(shared: &Arc<Shared>) {
    let mut pause = GATE_POLL;
    loop {
        tokio::time::sleep(pause).await;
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
                warn(&error);
            }
        }
    }
}
