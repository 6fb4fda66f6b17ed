//! The one judge of request ids: a request runs once, and a retry gets what became of it.

mod evidence;
mod record;

use std::collections::BTreeSet;
use std::path::Path;

use holdpoint_protocol::reply::{Code, Reply};
use holdpoint_protocol::request::Request;
use holdpoint_protocol::{Digest, Report};

pub use self::evidence::{Evidence, Standing};
use crate::claims::Lease;
use crate::disk::Files;
use crate::receipt::{self, Receipt};
use crate::{Store, quote};

/// The bound on a request id, which every journal and receipt of its run repeats.
pub const MAX_ID_BYTES: usize = 4096;

/// One project's requests.
#[derive(Clone, Copy)]
pub struct Requests<'a> {
    store: &'a Store,
    files: &'a Files,
}

/// What a request that is not refused comes to.
#[derive(Clone, Debug, PartialEq)]
pub enum Judged {
    /// The run id is now reserved for the lease's run, which should start.
    Fresh,
    /// The result of the first submission, or its current state.
    Known(Box<Report>),
}

/// What `recover` did.
#[derive(Clone, Debug)]
pub enum Recovered {
    /// The receipt was written again from the journal.
    Rebuilt(Box<Evidence>),
    /// Nothing had run, so the id is free again.
    Freed,
    /// There was nothing that could be mended without running something.
    Unchanged(Box<Evidence>),
}

impl<'a> Requests<'a> {
    pub(crate) fn new(store: &'a Store) -> Self {
        let files = store.files();
        Self { store, files }
    }

    /// Reserves `request` for the run that `lease` holds and that will write `trace`, or answers
    /// as [`Self::lookup`] does. `file` is the workflow, for a reply's next step.
    pub fn judge(
        self,
        request: &Request,
        lease: &Lease,
        trace: &Path,
        file: &Path,
    ) -> Result<Judged, Reply> {
        if request.id.len() > MAX_ID_BYTES {
            let message = format!("a request id is at most {MAX_ID_BYTES} bytes long");
            return Err(Reply::new(Code::Unsupported, message, "use a shorter id"));
        }
        // Only `recover` frees an id, so the loser of the race all but always finds the winner.
        for _ in 0..3 {
            if let Some(report) = self.lookup(request, file)? {
                return Ok(Judged::Known(Box::new(report)));
            }
            if self.reserve(request, lease.nonce(), trace)? {
                return Ok(Judged::Fresh);
            }
        }
        let message = "the request's record can be neither created nor read";
        Err(Reply::new(Code::StorageUnavailable, message, "try again"))
    }

    /// The result or the current state of a request that was made before. Reserves nothing.
    pub fn lookup(self, request: &Request, file: &Path) -> Result<Option<Report>, Reply> {
        let Some(evidence) = self.inspect(request.run)? else {
            return Ok(None);
        };
        let is_tampered = matches!(evidence.standing, Standing::Tampered(_));
        if !is_tampered && evidence.request.parts != request.parts {
            return Err(conflict(&evidence.request, request));
        }
        match evidence.refusal(file) {
            Some(reply) => Err(reply),
            None => Ok(Some(evidence.report())),
        }
    }

    /// Mends what can be mended without running anything. `None` if there is no such request.
    pub fn recover(self, run: Digest) -> crate::Result<Option<Recovered>> {
        let Some(seen) = self.inspect(run)? else {
            return Ok(None);
        };
        let unchanged = |evidence| Recovered::Unchanged(Box::new(evidence));
        if !matches!(seen.standing, Standing::Unsealed | Standing::NeverStarted) {
            return Ok(Some(unchanged(seen)));
        }
        let Some(lease) = self.store.claims().lease(seen.nonce)? else {
            return Ok(self.inspect(run)?.map(unchanged));
        };
        let evidence = self.gather(run, false)?;
        let Some(evidence) = evidence.filter(|evidence| evidence.nonce == lease.nonce()) else {
            return Ok(self.inspect(run)?.map(unchanged));
        };
        let summary = evidence.summary.as_ref();
        match (
            &evidence.standing,
            summary.and_then(Receipt::of),
            &evidence.trace,
        ) {
            (Standing::NeverStarted, ..) => {
                self.unreserve(run)?;
                Ok(Some(Recovered::Freed))
            }
            (Standing::Unsealed, Some(receipt), Some(trace)) => {
                self.store.journals().make_durable(trace)?;
                self.files.remove(&receipt::path_of(trace))?;
                self.store.issue(&receipt, trace)?;
                let evidence = self.gather(run, false)?;
                Ok(evidence.map(Box::new).map(Recovered::Rebuilt))
            }
            _ => Ok(Some(unchanged(evidence))),
        }
    }
}

/// The reply to `retry`, which reuses the id of `first` for other content.
pub fn conflict(first: &Request, retry: &Request) -> Reply {
    let names = first.parts.keys().chain(retry.parts.keys());
    let names = names.filter(|name| first.parts.get(*name) != retry.parts.get(*name));
    let names: BTreeSet<_> = names.map(String::as_str).collect();
    let message = format!(
        "request {} was first made with other content; what differs: {}",
        quote(&retry.id),
        Vec::from_iter(names).join(", "),
    );
    let next = "send the request as it first was, or use a new request id";
    Reply::new(Code::RequestConflict, message, next)
}
