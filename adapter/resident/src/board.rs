//! How the parts of the resident wake each other. Nothing here needs to survive a restart.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use holdpoint_protocol::Digest;
use holdpoint_protocol::approval::Gate;
use holdpoint_protocol::resident::{Job, JobStatus};
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;

#[derive(Default)]
pub(crate) struct Board {
    /// A job was queued.
    pub(crate) queue: Notify,
    /// A schedule changed, or one of its jobs settled.
    pub(crate) schedules: Notify,
    /// The jobs that someone runs or watches.
    live: Mutex<HashMap<String, Weak<Live>>>,
    /// The gates of each paused job.
    paused: Mutex<BTreeMap<String, Arc<[Gate]>>>,
}

/// Joins a job's worker to those who watch it, for as long as any of them holds it.
pub(crate) struct Live {
    /// The job's newest journal. It is marked as changed whenever there may be more to read.
    trace: watch::Sender<Option<PathBuf>>,
    pub(crate) cancel: CancellationToken,
    job: String,
    board: Arc<Board>,
}

impl Board {
    pub(crate) fn join(self: &Arc<Self>, job: &str) -> Arc<Live> {
        let mut jobs = lock(&self.live);
        if let Some(live) = jobs.get(job).and_then(Weak::upgrade) {
            return live;
        }
        let live = Arc::new(Live {
            trace: watch::Sender::new(None),
            cancel: CancellationToken::new(),
            job: job.to_owned(),
            board: Arc::clone(self),
        });
        jobs.insert(job.to_owned(), Arc::downgrade(&live));
        live
    }

    pub(crate) fn find(&self, job: &str) -> Option<Arc<Live>> {
        lock(&self.live).get(job).and_then(Weak::upgrade)
    }

    /// Wakes whoever cares about a job's new record.
    pub(crate) fn announce(&self, job: &Job) {
        if job.status == JobStatus::Paused {
            lock(&self.paused).insert(job.id.clone(), job.gates.as_slice().into());
        } else {
            lock(&self.paused).remove(&job.id);
        }
        if job.status == JobStatus::Queued {
            self.queue.notify_one();
        }
        if job.status.is_settled() && job.slot.is_some() {
            self.schedules.notify_one();
        }
        if let Some(live) = self.find(&job.id) {
            live.trace.send_modify(|_| {});
        }
    }

    /// The gates of each paused job.
    pub(crate) fn paused(&self) -> Vec<Arc<[Gate]>> {
        lock(&self.paused).values().cloned().collect()
    }

    /// The job that is paused at a ticket.
    pub(crate) fn paused_at(&self, ticket: Digest) -> Option<String> {
        let paused = lock(&self.paused);
        let mut jobs = paused.iter();
        let found = jobs.find(|(_, gates)| gates.iter().any(|gate| gate.digest == ticket));
        found.map(|(job, _)| job.clone())
    }
}

impl Live {
    pub(crate) fn changes(&self) -> watch::Receiver<Option<PathBuf>> {
        self.trace.subscribe()
    }

    pub(crate) fn trace(&self) -> Option<PathBuf> {
        self.trace.borrow().clone()
    }

    pub(crate) fn wrote(&self, journal: &Path) {
        self.trace.send_modify(|trace| {
            if trace.as_ref().map(|path| path.as_os_str()) != Some(journal.as_os_str()) {
                *trace = Some(journal.to_owned());
            }
        });
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        let mut jobs = lock(&self.board.live);
        // Someone may have joined anew since the last holder let go.
        if jobs
            .get(&self.job)
            .is_some_and(|live| live.strong_count() == 0)
        {
            jobs.remove(&self.job);
        }
    }
}

/// Locks a map that no panic can leave half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
