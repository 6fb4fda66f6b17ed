//! Corrects a journal by what its run did elsewhere: in later journals, and in the claim root.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use holdpoint_engine::Memory;
use holdpoint_protocol::Step;
use holdpoint_protocol::approval::{Nonce, ReleaseOutcome};
use holdpoint_protocol::request::Request;
use holdpoint_store::claims::{Claims, ReleaseState};
use holdpoint_store::journal::Listing;
use holdpoint_store::requests::Standing;
use holdpoint_store::resume_command;

use super::Past;
use crate::start::Makings;
use crate::tickets::Tickets;
use crate::{Refusal, Runtime, releases};

impl Runtime {
    /// Brings `memory`, which is that of `past`, up to date for the journal that `next` describes.
    /// If that cannot be done, gives what the person should know. `from` are the steps to run again.
    pub(super) fn correct(
        &self,
        past: &Past,
        from: &[Step],
        next: &mut Makings,
        memory: &mut Memory,
    ) -> Result<Option<&'static str>, Refusal> {
        let Some(run) = past.run() else {
            return Ok(Some(
                "this is another engine's journal, so every task runs again",
            ));
        };
        if run.claim_root != next.provenance.claim_root {
            memory.forget_gates();
            return Ok(Some(
                "this journal was written under another claim root, whose decisions cannot be checked here, so its gates ask afresh",
            ));
        }
        let newest = self.newest_journal(run.run_nonce, None)?;
        let newest = newest.filter(|newest| *newest != past.path);
        let mut once_unknown = from.to_vec();
        once_unknown.retain(|step| memory.is_unsettled(step));
        if let Some(request) = &run.request
            && ((newest.is_none() && !past.has_ended) || self.is_open(request, past)?)
        {
            next.provenance.request = Some(request.clone());
        }
        // The claim root guards what was approved even if that journal is gone or damaged.
        let later = newest
            .as_ref()
            .and_then(|newest| Past::read(&self.store, newest).ok());
        // What was done in a copy of the project was not done in this one.
        let is_here = |later: &Past| later.run().is_some_and(|run| run.root == self.root());
        if let Some(later) = later.filter(is_here) {
            let workflow = &next.prepared.checked.workflow;
            memory.catch_up(workflow, later.memory, past.last_frame_at);
        }
        confirm_decisions(self.tickets(), memory)?;
        consult_releases(self.store.claims(), memory)?;
        // The same `--from`, given twice, would otherwise repeat a step.
        let now_known = once_unknown.iter().find(|step| memory.has_succeeded(step));
        if let Some((step, newest)) = now_known.zip(newest) {
            return Err(Refusal::Usage(format!(
                "`{step}` has succeeded since this journal was written; the run went on in a later one: `{}`",
                resume_command(run, &newest)
            )));
        }
        Ok(None)
    }

    /// The newest journal of a run. `first` may be its first, and is tried before any search.
    pub(crate) fn newest_journal(
        &self,
        nonce: Nonce,
        first: Option<&Path>,
    ) -> Result<Option<PathBuf>, Refusal> {
        if let Some(noted) = self.store.claims().whereabouts(nonce)? {
            return Ok(Some(noted));
        }
        // A power cut can take the note of a first journal, which is not worth a sync in every run.
        let journals = self.store.journals();
        let is_ours = |listing: &Listing| listing.nonce() == Some(nonce) && !listing.is_child();
        let found = match first.and_then(|first| journals.listing(first).ok()) {
            Some(first) => Some(first),
            None => journals.list()?.into_iter().flatten().rfind(is_ours),
        };
        Ok(found.map(|listing| listing.path))
    }

    /// Whether `request` has yet to get its one result. What is run after that is no longer the
    /// request. Its record decides, since a copy of a journal may have an end that was never synced.
    fn is_open(&self, request: &Request, past: &Past) -> Result<bool, Refusal> {
        let Some(evidence) = self.store.requests().inspect(request.run)? else {
            return Ok(!past.has_ended);
        };
        if evidence.recorded_receipt.is_some() || evidence.standing == Standing::Removed {
            return Ok(false);
        }
        let Some(ended) = evidence.summary.filter(|summary| summary.ending.is_some()) else {
            return Ok(true);
        };
        // Its writer may have died before it synced the end, which nothing could then make again.
        self.store.journals().make_durable(&ended.listing.path)?;
        Ok(false)
    }
}

/// No later line vouches for a journal's last one, so its decisions count only as the claim root
/// has them.
fn confirm_decisions(tickets: Tickets, memory: &mut Memory) -> Result<(), Refusal> {
    let decided = memory.gates().filter(|known| known.decision.is_some());
    for gate in decided.map(|known| known.gate.clone()).collect::<Vec<_>>() {
        memory.confirm_decision(&gate.task, tickets.decision_of(&gate)?.as_ref());
    }
    Ok(())
}

/// A release's outcome is recorded before the journal's frame, so it may know more.
fn consult_releases(claims: Claims, memory: &mut Memory) -> Result<(), Refusal> {
    for started in memory.unsettled().cloned().collect::<Vec<_>>() {
        let states = started.releases.iter().map(|it| claims.release_state(it));
        let mut states = states.collect::<Result<Vec<_>, _>>()?.into_iter();
        let Some(outcome) = states.find_map(|state| match state {
            ReleaseState::Settled(outcome) => Some(outcome),
            ReleaseState::Absent | ReleaseState::Unsettled => None,
        }) else {
            continue;
        };
        match &outcome {
            ReleaseOutcome::Succeeded { value, .. } => {
                memory.assume(&started.task, Arc::clone(value));
            }
            ReleaseOutcome::Failed { error, .. } if error.uncertain => continue,
            ReleaseOutcome::Failed { .. } => memory.dismiss(&started.task),
        }
        releases::settle(claims, &started.releases, &outcome)?;
    }
    Ok(())
}
