//! What the disk says of a request, and the one safe next step.

use std::path::{Path, PathBuf};

use holdpoint_protocol::approval::Nonce;
use holdpoint_protocol::reply::{Code, Reply};
use holdpoint_protocol::request::Request;
use holdpoint_protocol::{Digest, Report, Status};

use super::Requests;
use super::record::{Attempt, Record};
use crate::journal::Summary;
use crate::receipt::{self, Receipt};
use crate::shell::quote_path;
use crate::{Error, Flaw, Result, quote};

/// All that is known of a request.
#[derive(Clone, Debug)]
pub struct Evidence {
    pub request: Request,
    pub nonce: Nonce,
    /// Some process holds the run's lease.
    pub is_held: bool,
    /// The journal that answers for the request.
    pub trace: Option<PathBuf>,
    /// Absent if the journal is missing or unsound.
    pub summary: Option<Summary>,
    /// The receipt's hash, as the request's record holds it.
    pub recorded_receipt: Option<Digest>,
    /// The hash of the receipt that is beside the journal.
    pub found_receipt: Option<Digest>,
    pub standing: Standing,
}

/// Where a request stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Standing {
    /// Says what has changed.
    Tampered(String),
    Removed,
    Running,
    Paused,
    Finished,
    /// The journal is finished, and its receipt is missing or cut short.
    Unsealed,
    /// The journal has no end, and nothing holds the run.
    Interrupted,
    /// The id is reserved, nothing holds the run, and no journal has a frame.
    NeverStarted,
}

impl Requests<'_> {
    /// The evidence about the request whose id derives `run`. Writes nothing.
    pub fn inspect(self, run: Digest) -> Result<Option<Evidence>> {
        let Some(Record { nonce, .. }) = self.record(run)? else {
            return Ok(None);
        };
        // A holder writes all that it will before it lets go, so what is read after a probe that
        // finds none is whole.
        let is_held = || self.store.claims().is_held(nonce);
        let evidence = self.gather(run, is_held()?)?;
        let looks_abandoned = evidence.as_ref().is_some_and(Evidence::needs_recovery);
        if looks_abandoned && is_held()? {
            return self.gather(run, true);
        }
        Ok(evidence)
    }

    pub(super) fn gather(self, run: Digest, is_held: bool) -> Result<Option<Evidence>> {
        let Some(record) = self.record(run)? else {
            return Ok(None);
        };
        let mut evidence = Evidence {
            request: record.request,
            nonce: record.nonce,
            is_held,
            trace: None,
            summary: None,
            recorded_receipt: None,
            found_receipt: None,
            standing: Standing::NeverStarted,
        };
        if let Some(attempt) = record.current {
            evidence.standing = self.examine(attempt, &mut evidence)?;
        }
        if is_held && !matches!(evidence.standing, Standing::Tampered(_) | Standing::Removed) {
            evidence.standing = Standing::Running;
        }
        Ok(Some(evidence))
    }

    fn examine(self, attempt: Attempt, evidence: &mut Evidence) -> Result<Standing> {
        let trace = evidence.trace.insert(attempt.trace);
        evidence.recorded_receipt = attempt.receipt;
        if attempt.is_removed {
            return Ok(Standing::Removed);
        }
        // The receipt is read first: it is written last, so its journal is then whole.
        let found = self.store.read_receipt(trace)?;
        evidence.found_receipt = found.as_ref().map(Digest::of);
        let was_sealed = attempt.receipt.is_some() || found.is_some();
        let mut summary = match self.store.journals().summary(trace) {
            Ok(summary) => summary,
            Err(Error::Unsound {
                flaw: Flaw::NoPrologue,
                ..
            }) if !was_sealed => return Ok(Standing::NeverStarted),
            Err(error @ (Error::Unsound { .. } | Error::NoJournal(_))) => {
                return Ok(Standing::Tampered(error.to_string()));
            }
            Err(error) => return Err(error),
        };
        summary.gates = self.store.journals().waiting_in(&summary)?;
        let summary = evidence.summary.insert(summary);
        let due = Receipt::of(summary).map(|receipt| receipt.bytes());
        if let (Some(found), Some(due)) = (&found, &due)
            && receipt::is_cut_short(found, due)
        {
            evidence.found_receipt = None;
        }
        let (found, due) = (evidence.found_receipt, due.map(Digest::of));
        let differ = |a: Option<Digest>, b: Option<Digest>| a.zip(b).is_some_and(|(a, b)| a != b);
        let receipt = receipt::path_of(trace);

        Ok(if differ(found, attempt.receipt.or(due)) {
            Standing::Tampered(format!("the receipt {} has changed", receipt.display()))
        } else if differ(due, attempt.receipt)
            || (found.is_some() && (due.is_none() || summary.is_torn))
        {
            let trace = trace.display();
            Standing::Tampered(format!("the journal {trace} has changed since its receipt"))
        } else if found.and(attempt.receipt).is_some() {
            Standing::Finished
        } else if due.is_some() {
            Standing::Unsealed
        } else if summary.listing.status == Status::Paused {
            Standing::Paused
        } else {
            Standing::Interrupted
        })
    }
}

impl Evidence {
    /// The run's result, or its state so far.
    pub fn report(&self) -> Report {
        let report = self.summary.as_ref().map(Summary::report);
        let mut report = report.unwrap_or_else(|| Report {
            status: Status::Interrupted,
            outputs: serde_json::Map::new(),
            trace: self.trace.clone().unwrap_or_default(),
            replayed: false,
            error: None,
            gates: Vec::new(),
        });
        match self.standing {
            Standing::Running => report.status = Status::Running,
            Standing::Finished => report.replayed = true,
            _ => {}
        }
        report
    }

    /// The reply to an identical retry, unless that gets a report.
    pub fn refusal(&self, file: &Path) -> Option<Reply> {
        let code = match self.standing {
            Standing::Tampered(_) => Code::ReceiptTampered,
            Standing::Removed => Code::RequestRemoved,
            _ if self.needs_recovery() => Code::RecoveryRequired,
            _ => return None,
        };
        Some(Reply::new(code, self.describe(), self.next_step(file)))
    }

    /// What the standing means, as a sentence.
    pub fn describe(&self) -> String {
        let state = match &self.standing {
            Standing::Tampered(what) => &format!("cannot be trusted: {what}"),
            Standing::Removed => "has run, and its journal has since been removed",
            Standing::Running => "is running",
            Standing::Paused => "is paused",
            Standing::Finished => "has finished, and its receipt matches its journal",
            Standing::Unsealed => "has finished, but has no receipt",
            Standing::Interrupted => "was interrupted before it finished",
            Standing::NeverStarted => "was interrupted before it wrote a journal",
        };
        format!("request {} {state}", quote(&self.request.id))
    }

    /// The one safe next step. `file` is the workflow that the request names.
    pub fn next_step(&self, file: &Path) -> String {
        let id = quote(&self.request.id);
        let dashes = if id.starts_with('-') { "-- " } else { "" };
        let recover = format!(
            "holdpoint request recover {dashes}{} {id}",
            quote_path(file)
        );
        let gate = self.summary.as_ref().and_then(|run| run.gates.first());
        match (&self.standing, gate, &self.summary) {
            (Standing::Tampered(_), ..) => {
                "restore the changed file from a copy, or use a new request id".to_owned()
            }
            (Standing::Removed, ..) => "use a new request id to run it again".to_owned(),
            (Standing::Running | Standing::Paused, Some(gate), _) => {
                format!("holdpoint answer {} VALUE", gate.digest.short())
            }
            (Standing::Running, ..) => "wait for it, then send the request again".to_owned(),
            (Standing::Finished, ..) => "send the request again to get its result".to_owned(),
            (Standing::Paused | Standing::Interrupted, _, Some(summary)) => {
                summary.listing.resume_command()
            }
            _ => recover,
        }
    }

    fn needs_recovery(&self) -> bool {
        use Standing::{Interrupted, NeverStarted, Unsealed};
        matches!(self.standing, Unsealed | Interrupted | NeverStarted)
    }
}

impl Standing {
    pub fn as_str(&self) -> &'static str {
        match self {
            Self::Tampered(_) => "tampered",
            Self::Removed => "removed",
            Self::Running => "running",
            Self::Paused => "paused",
            Self::Finished => "finished",
            Self::Unsealed => "receipt_missing",
            Self::Interrupted => "interrupted",
            Self::NeverStarted => "never_started",
        }
    }
}
