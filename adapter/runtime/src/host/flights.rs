//! What a run is waiting for: calls, extractions and backoffs.

use std::task::{Context, Poll};

use futures_util::StreamExt;
use futures_util::future::{AbortHandle, BoxFuture, FutureExt, abortable};
use futures_util::stream::FuturesUnordered;
use holdpoint_engine::{JobId, Offer, Returned};
use holdpoint_protocol::Failure;
use holdpoint_protocol::approval::Release;
use holdpoint_protocol::call::Impact;
use rustc_hash::FxHashMap;
use serde_json::{Map, Value};

#[derive(Default)]
pub(super) struct Flights {
    futures: FuturesUnordered<BoxFuture<'static, Option<(JobId, Landing)>>>,
    by_job: FxHashMap<JobId, (Flight, AbortHandle)>,
    /// Each gives the job whose time to finish is up.
    pub(super) graces: FuturesUnordered<BoxFuture<'static, JobId>>,
    /// Wakes a run whose gates may be answered elsewhere.
    pub(super) claim_timer: Option<BoxFuture<'static, ()>>,
}

pub(super) enum Flight {
    Call {
        offer: Offer,
        releases: Vec<Release>,
    },
    Extraction,
    Backoff,
}

pub(super) enum Landing {
    Called(Result<Returned, Failure>),
    Extracted(Result<Map<String, Value>, Failure>),
    Woke,
    TimedOut,
}

impl Flight {
    /// Whether dropping it loses nothing, since a resume can do it again for free.
    fn is_dispensable(&self) -> bool {
        match self {
            Self::Call { offer, .. } => matches!(offer.impact, Impact::Pure | Impact::ReadOnly),
            Self::Backoff => true,
            Self::Extraction => false,
        }
    }
}

impl Flights {
    pub(super) fn start(
        &mut self,
        job: JobId,
        flight: Flight,
        future: impl Future<Output = Landing> + Send + 'static,
    ) {
        let (future, handle) = abortable(future);
        self.futures.push(
            future
                .map(move |landing| Some((job, landing.ok()?)))
                .boxed(),
        );
        self.by_job.insert(job, (flight, handle));
    }

    pub(super) fn abort(&mut self, job: JobId) -> Option<Flight> {
        let (flight, handle) = self.by_job.remove(&job)?;
        handle.abort();
        Some(flight)
    }

    pub(super) fn dispensable(&self) -> Vec<JobId> {
        let flights = self.by_job.iter();
        flights
            .filter(|(_, (flight, _))| flight.is_dispensable())
            .map(|(&job, _)| job)
            .collect()
    }

    pub(super) fn jobs(&self) -> impl Iterator<Item = JobId> {
        self.by_job.keys().copied()
    }

    /// An aborted call counts until its future has been dropped, which is what ends its process.
    pub(super) fn is_empty(&self) -> bool {
        self.futures.is_empty()
    }

    pub(super) fn poll(&mut self, context: &mut Context) -> Option<(JobId, Flight, Landing)> {
        while let Poll::Ready(Some(landed)) = self.futures.poll_next_unpin(context) {
            if let Some((job, landing)) = landed
                && let Some((flight, _)) = self.by_job.remove(&job)
            {
                return Some((job, flight, landing));
            }
        }
        None
    }
}
