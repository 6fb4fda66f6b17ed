//! Lets a guarded side effect succeed at most once under one decision.

use std::sync::Arc;

use holdpoint_engine::Offer;
use holdpoint_protocol::approval::{Release, ReleaseOutcome};
use holdpoint_protocol::{Category, Digest, Failure, Step};
use holdpoint_store::Result;
use holdpoint_store::claims::{Claims, ReleaseState};
use serde_json::Value;

/// What the claim root says of an offered side effect.
pub(crate) enum Verdict {
    /// It may start: these releases have been recorded for it.
    Released(Vec<Release>),
    /// It has succeeded already, with this result.
    Done(Arc<Value>),
    /// These gates' decisions are used up, for this reason.
    AskAgain(Vec<Step>, String),
    /// It was started under these releases, and nobody knows how that ended.
    Unknown(Vec<Release>),
}

/// Judges `offer` under each of its guards, and records its releases if all of them allow it.
/// The caller holds the run's lease, so nothing else releases under these decisions meanwhile.
pub(crate) fn judge(claims: Claims, offer: &Offer) -> Result<Verdict> {
    let (mut free, mut unknown, mut spent) = (Vec::new(), Vec::new(), Vec::new());
    let mut happened = "";
    for guard in &offer.guards {
        let first = Release {
            decision: guard.decision,
            effect: offer.step.clone(),
            attempt: 1,
        };
        let (release, state) = last_attempt(claims, first, offer.input_hash)?;
        happened = match state {
            ReleaseState::Absent => {
                free.push(release);
                continue;
            }
            ReleaseState::Unsettled if !offer.is_again => {
                unknown.push(release);
                continue;
            }
            ReleaseState::Settled(ReleaseOutcome::Succeeded { input_hash, value })
                if input_hash == offer.input_hash && !offer.is_again =>
            {
                return Ok(Verdict::Done(value));
            }
            ReleaseState::Settled(ReleaseOutcome::Succeeded { .. }) => "has already run",
            ReleaseState::Settled(ReleaseOutcome::Failed { error, .. }) if !error.uncertain => {
                "has changed since it failed"
            }
            ReleaseState::Settled(ReleaseOutcome::Failed { .. }) | ReleaseState::Unsettled => {
                "may already have run"
            }
        };
        spent.push(guard.gate.clone());
    }
    if !unknown.is_empty() {
        return Ok(Verdict::Unknown(unknown));
    }
    if !spent.is_empty() {
        return Ok(Verdict::AskAgain(
            spent,
            format!("`{}` {happened} under its last answer", offer.step),
        ));
    }
    for (made, release) in free.iter().enumerate() {
        match claims.release(release) {
            Ok(true) => {}
            lost => {
                abandon(claims, &free[..made]);
                return lost.map(|_| Verdict::Unknown(vec![release.clone()]));
            }
        }
    }
    Ok(Verdict::Released(free))
}

pub(crate) fn settle(claims: Claims, releases: &[Release], outcome: &ReleaseOutcome) -> Result<()> {
    releases
        .iter()
        .try_for_each(|release| claims.settle_release(release, outcome))
}

/// Records that a side effect was released and then never started.
pub(crate) fn abandon(claims: Claims, releases: &[Release]) {
    let error = Failure::new(
        "NIKA-IMPL-001",
        Category::InternalError,
        "the run stopped before this started",
    );
    // If this cannot be written either, the release stays unsettled, which errs on the safe side.
    let _ = settle(
        claims,
        releases,
        &ReleaseOutcome::Failed {
            error,
            input_hash: None,
        },
    );
}

/// The first attempt, from `release` on, that is not a definite failure of the same `call`.
fn last_attempt(
    claims: Claims,
    mut release: Release,
    call: Digest,
) -> Result<(Release, ReleaseState)> {
    loop {
        match claims.release_state(&release)? {
            ReleaseState::Settled(ReleaseOutcome::Failed { error, input_hash })
                if !error.uncertain && input_hash.is_none_or(|failed| failed == call) =>
            {
                release.attempt += 1;
            }
            state => return Ok((release, state)),
        }
    }
}
