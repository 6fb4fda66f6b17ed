//! What every part of a running resident holds.

use std::sync::Arc;

use holdpoint_protocol::resident::Job;
use holdpoint_runtime::Runtime;
use tokio_util::sync::CancellationToken;

use crate::board::Board;
use crate::ledger::{Ledger, StorageError};
use crate::state::token::Token;
use crate::workflows::Workflows;

pub(crate) struct Shared {
    pub(crate) runtime: Runtime,
    pub(crate) workflows: Arc<Workflows>,
    pub(crate) ledger: Ledger,
    pub(crate) board: Arc<Board>,
    pub(crate) token: Token,
    /// Who starts jobs, and answers gates unless an answer names someone.
    pub(crate) user: String,
    pub(crate) max_queued: u32,
    pub(crate) approval_ttl_seconds: Option<u64>,
    pub(crate) stop: Stop,
}

/// The stages of stopping, in order.
#[derive(Default)]
pub(crate) struct Stop {
    /// No connection is accepted, and no job is started.
    pub(crate) draining: CancellationToken,
    /// Running jobs start no further step.
    pub(crate) parking: CancellationToken,
    /// Event streams are cut off.
    pub(crate) closing: CancellationToken,
}

impl Shared {
    /// A job's record, with the journal that it is writing now.
    pub(crate) async fn job(&self, id: &str) -> Result<Option<Job>, StorageError> {
        let id = id.to_owned();
        let mut job = self.ledger.run(move |it| it.job(&id)).await?;
        if let Some(job) = job.as_mut().filter(|job| job.status.is_active())
            && let Some(trace) = self.board.find(&job.id).and_then(|live| live.trace())
        {
            job.trace = Some(trace);
        }
        Ok(job)
    }
}

/// Does work that may block, away from the thread that serves HTTP.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(value) => value,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down, and is about to drop this task too.
        Err(_) => std::future::pending().await,
    }
}
