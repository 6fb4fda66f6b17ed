//! Brings the memory of an old journal up to date with its run's newest one.

use std::collections::BTreeSet;

use holdpoint_language::Workflow;
use holdpoint_protocol::journal::{CallReturned, Settlement};
use holdpoint_protocol::{Cause, Step, Timestamp};

use super::{Memory, covers, within};
use crate::graph;

impl Memory {
    /// Takes in what the same run went on to do after `since`, in the journal that `later` folds.
    /// An old copy of a journal then repeats none of it.
    pub fn catch_up(&mut self, workflow: &Workflow, mut later: Self, since: Timestamp) {
        self.take_due_cleanups(workflow, &later, since);
        self.take_gates_from(&mut later, since);
        for (step, returned) in &later.returned {
            // A result bears no time. One that was asked for again there is the newer one.
            let is_newer = later.is_again(step) && !later.settled.contains_key(step);
            let own = self.settled.get(step);
            let is_same_call = own.is_some_and(|own| own.input_hash == Some(returned.input_hash));
            if is_newer && is_same_call {
                self.settled.remove(step);
            }
            if is_newer || !(is_same_call || self.is_again(step)) {
                self.keep(returned.clone());
            }
        }
        for settled in later.settled.into_values() {
            if self.is_news(&settled, since) {
                self.supersede(settled);
            }
        }
        for (step, started) in later.unsettled {
            self.settled.remove(&step);
            self.returned.remove(&step);
            self.unsettled.insert(step, started);
        }
        self.again.extend(later.again);
    }

    fn is_news(&self, settled: &Settlement, since: Timestamp) -> bool {
        let step = &settled.task;
        // An older success may have reached the newest journal by way of another copy.
        let was_missed = || {
            let is_known = self.settled.contains_key(step) || self.is_unsettled(step);
            settled.outcome.cause == Cause::Normal && !is_known && !self.is_again(step)
        };
        !settled.overridden && (settled.ended_at >= since || was_missed())
    }

    /// The result of another call is kept, since this journal's inputs may make that call again.
    fn supersede(&mut self, later: Settlement) {
        self.unsettled.remove(&later.task);
        if let Some(own) = self.settled.remove(&later.task)
            && own.input_hash != later.input_hash
            && own.impact.is_some()
            && own.outcome.cause == Cause::Normal
            && !own.overridden
            && let (Some(input_hash), Some(value)) = (own.input_hash, own.outcome.payload.value)
        {
            self.keep(CallReturned {
                task: own.task,
                input_hash,
                value,
            });
        }
        self.settle(later);
    }

    /// Forgets each cleanup whose task has run again in `later`, where the cleanup has yet to.
    fn take_due_cleanups(&mut self, workflow: &Workflow, later: &Self, since: Timestamp) {
        for cleanup in later.again.iter().filter(|it| !later.has_results_in(it)) {
            let has_run_again = |task: &Step| {
                let ended = later.settled.get(task).map(|settled| settled.ended_at);
                ended >= Some(since)
                    || within(&later.unsettled, task).any(|step| !self.is_unsettled(step))
            };
            let tasks = graph::cleaned_up_by(workflow, cleanup).unwrap_or_default();
            if tasks.iter().any(has_run_again) {
                self.renew(cleanup);
            }
        }
    }

    /// A gate finds its decision in the claim root when it is reached, so `later` loses its results.
    /// One inside a step that ended badly is not reached again, and must still guard what follows.
    fn take_gates_from(&mut self, later: &mut Self, since: Timestamp) {
        let news = later.settled.values().filter(|it| self.is_news(it, since));
        let ended_badly = news.filter(|it| it.outcome.cause != Cause::Normal);
        let ended_badly: BTreeSet<_> = ended_badly.map(|it| it.task.clone()).collect();
        for (step, known) in std::mem::take(&mut later.gates) {
            if covers(&ended_badly, &step) {
                self.gates.insert(step, known);
            } else {
                later.settled.remove(&step);
                later.returned.remove(&step);
            }
        }
    }
}
