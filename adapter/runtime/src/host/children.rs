//! Gives each call of a child workflow a journal of its own.
//!
//! The parent's journal holds the whole run, so that one sync and one chain cover it. A child's is
//! written from those frames when the call settles, and the parent then commits to its head.

use holdpoint_engine::called_by;
use holdpoint_protocol::journal::{
    ChildJournal, Ending, Event, Frame, Prologue, Provenance, Settlement,
};
use holdpoint_protocol::model::Usage;
use holdpoint_protocol::{Class, Status, Step, Timestamp};
use holdpoint_store::Result;

use super::Host;
use crate::manifest;

impl Host {
    /// Keeps `frame` for the child that it is about, and closes the child that it settles.
    pub(super) fn record_for_child(&mut self, frame: &mut Frame) -> Result<()> {
        if let Event::Settled(settled) = &mut frame.event
            && let Some(frames) = self.journal.children.remove(&settled.task)
            && !settled.reused
        {
            settled.child = self.write_child(settled, frames, frame.at)?.map(Box::new);
        }
        if let Some(caller) = frame.event.step().and_then(Step::caller) {
            let mut own = frame.clone();
            if let Some(step) = own.event.step_mut() {
                *step = step.relative_to(&caller).unwrap_or_else(|| step.clone());
            }
            self.journal.children.entry(caller).or_default().push(own);
        }
        Ok(())
    }

    fn write_child(
        &self,
        call: &Settlement,
        frames: Vec<Frame>,
        now: Timestamp,
    ) -> Result<Option<ChildJournal>> {
        let Some(workflow) = called_by(&self.checked().workflow, &call.task) else {
            return Ok(None);
        };
        let provenance = Provenance {
            file: workflow.path.clone(),
            parent_trace: Some(self.trace().to_owned()),
            request: None,
            resumed_from: None,
            ..self.makings.provenance.clone()
        };
        let prologue = Prologue {
            holdpoint: Some(provenance),
            ..manifest::identity(workflow)
        };
        let semantic_hash = prologue.semantic_hash.clone();
        let ending = ending_of(call, prologue.workflow.clone(), &frames);

        let mut writer = self.runtime.store.journals().create(now);
        let at = frames.first().map_or(now, |first| first.at);
        writer.append(&Frame {
            at,
            event: Event::WorkflowStarted(Box::new(prologue)),
        });
        for frame in frames.into_iter().chain([Frame {
            at: now,
            event: Event::Ended(Box::new(ending)),
        }]) {
            writer.append(&frame);
        }
        writer.seal()?;
        Ok(Some(ChildJournal {
            trace: writer.path().to_owned(),
            chain_head: writer.head(),
            semantic_hash,
        }))
    }
}

/// The child's own end, whatever its caller's `on_error` made of it.
fn ending_of(call: &Settlement, workflow: String, frames: &[Frame]) -> Ending {
    let outcome = &call.outcome;
    let error = outcome
        .error()
        .or(outcome.payload.recovered_from.as_deref())
        .cloned();
    let status = match (outcome.class, &error) {
        (Class::Cancelled, _) => Status::Cancelled,
        (_, Some(_)) => Status::Failure,
        (_, None) => Status::Success,
    };
    let outputs = outcome
        .value()
        .as_object()
        .filter(|_| status == Status::Success);
    let usages: Vec<_> = (frames.iter())
        .filter_map(|frame| {
            if let Event::Settled(settled) = &frame.event {
                settled.usage
            } else {
                None
            }
        })
        .collect();
    Ending {
        status,
        workflow,
        outputs: outputs.cloned().unwrap_or_default(),
        error,
        failed_task: None,
        tokens: usages.iter().map(Usage::tokens).sum(),
        cost_usd: usages
            .iter()
            .filter_map(|usage| usage.cost_usd)
            .reduce(|a, b| a + b),
        unpriced_calls: usages
            .iter()
            .filter(|usage| usage.cost_usd.is_none())
            .count() as u64,
    }
}
