//! Runs steps again from the file as it is now saved, in the same session.

use std::collections::HashSet;

use holdpoint_engine::Output;
use holdpoint_protocol::Step;
use holdpoint_protocol::journal::Event;

use super::Host;
use super::ending::Winding;
use crate::resume::Past;
use crate::{Launch, Prepared, Refusal, Workflow};

/// What a retry would do.
#[derive(Default)]
pub struct Retry {
    /// The steps that have run, and will or may run again.
    pub again: Vec<Step>,
    /// How many settled steps are reused at once.
    pub reused: usize,
    pub(super) from: Vec<Step>,
    /// `None` keeps the workflow as it is.
    pub(super) prepared: Option<Prepared>,
}

impl Host {
    /// Checks the file as it is now saved, and works out what running `from` again would repeat.
    /// The run is left as it was.
    pub fn plan_retry(&self, from: &[Step]) -> Result<Retry, Refusal> {
        let runtime = &self.runtime;
        let prepared = runtime.prepare(&Workflow::File(self.makings.provenance.file.clone()))?;
        let mut past = Past::read(&runtime.store, self.trace())?;
        past.judge_workflow(&prepared.identity.workflow, &[])?;
        let mut memory = std::mem::take(&mut past.memory);
        let launch = Launch {
            stepping: true,
            pins: self.run.settings().pins.clone(),
            ..self.relaunch.clone()
        };
        let earlier = past.run().zip(past.sources.as_ref());
        let makings = runtime.makings(
            &launch,
            prepared.clone(),
            self.makings.provenance.run_nonce,
            earlier,
        )?;

        // A side effect that timed out, and is held there, runs again too. It is listed like the rest.
        let in_flight = self.in_flight();
        let unknown = memory
            .unsettled()
            .map(|started| &started.task)
            .filter(|step| !in_flight.contains(step));
        let mut from: Vec<_> = from.iter().chain(unknown).cloned().collect();
        from.dedup();
        let settled: Vec<_> = memory
            .settled()
            .filter(|step| !from.contains(step))
            .cloned()
            .collect();
        for step in &from {
            memory
                .forget(&prepared.checked.workflow, step)
                .map_err(|unknown| Refusal::Usage(unknown.to_string()))?;
        }
        let mut rehearsal = runtime.engine(&launch, &makings, memory);
        let reused: HashSet<_> = std::iter::from_fn(|| rehearsal.next_output())
            .filter_map(|output| match output {
                Output::Event(Event::Settled(settled)) if settled.reused => Some(settled.task),
                _ => None,
            })
            .collect();
        let again = from
            .iter()
            .cloned()
            .chain(settled.into_iter().filter(|step| !reused.contains(step)))
            .collect();
        Ok(Retry {
            again,
            reused: reused.len(),
            from,
            prepared: Some(prepared),
        })
    }

    /// Lets the calls that matter finish, and goes on in a new journal. Every hold is void.
    pub fn retry(&mut self, retry: Retry) {
        self.wind_down(Winding::Restart(Box::new(retry)));
    }
}
