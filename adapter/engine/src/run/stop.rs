//! Ends jobs from outside: a cancelled run, a timeout, or a fan-out that fails fast.

use holdpoint_protocol::call::Impact;
use holdpoint_protocol::{Cancellation, Outcome, Timestamp};

use super::instance::Progress;
use super::job::{Body, Role, State, Stop};
use super::{Command, InstanceId, JobId, Run};

impl Run {
    /// Ends every task that is under way, and starts none but their cleanups. Cancelling again ends
    /// the cleanups too.
    pub fn cancel(&mut self, now: Timestamp) {
        self.at(now, |run| {
            run.stop_instance(0, Cancellation::Operator);
            run.withdraw_all_gates();
        });
    }

    /// Ends a side effect that has not finished since [`Command::Hurry`].
    pub fn cut_short(&mut self, id: JobId, now: Timestamp) {
        self.at(now, |run| {
            run.stop(id, &Stop::Cancel(Cancellation::Upstream));
        });
    }

    /// Ends the job, at once if it is a single call, and otherwise when its parts have wound down.
    pub(super) fn stop(&mut self, id: JobId, stop: &Stop) {
        if self.jobs.get(id).is_none() {
            return;
        }
        let job = &mut self.jobs[id];
        let mut stop = stop.clone();
        let by = match &mut stop {
            Stop::Cancel(by) => *by,
            Stop::Fail(error) => {
                let is_acting = job.facts.impact == Some(Impact::SideEffect);
                error.uncertain = is_acting && matches!(job.state, State::Calling);
                Cancellation::Upstream
            }
        };
        let is_doomed_sibling = matches!(
            (&job.role, &stop),
            (Role::Iteration { .. }, Stop::Cancel(Cancellation::Upstream))
        );
        let may_finish = is_doomed_sibling
            && job.stopping.is_none()
            && job.facts.impact == Some(Impact::SideEffect);
        job.stopping.get_or_insert(stop);
        match (&job.state, &job.body) {
            (State::Open, Body::FanOut(_) | Body::Agent(_)) => return self.stop_parts(id, by),
            (State::Open, &Body::Child(instance)) => return self.stop_instance(instance, by),
            (State::Open, _) => {
                let gate = job.step.clone();
                self.withdraw_gate(&gate);
            }
            (State::Calling, _) if may_finish => return self.command(Command::Hurry(id)),
            (State::Calling | State::BackingOff, _) => {
                self.stop_clocks(id);
                self.command(Command::Abort(id));
            }
            (State::Extracting(_), _) => self.command(Command::Abort(id)),
            _ => {}
        }
        self.conclude_if_stopping(id);
    }

    /// Cancels the iterations, or the agent's step, that are under way inside `id`.
    pub(super) fn stop_parts(&mut self, id: JobId, by: Cancellation) {
        let parts: Vec<_> = match &self.jobs[id].body {
            Body::FanOut(fan_out) => fan_out.live().collect(),
            Body::Agent(agent) => agent.current().into_iter().collect(),
            _ => Vec::new(),
        };
        for part in parts {
            self.stop(part, &Stop::Cancel(by));
        }
    }

    /// Ends a job that was told to stop and has nothing left under way. Whether it was told to.
    pub(super) fn conclude_if_stopping(&mut self, id: JobId) -> bool {
        self.unhold_job(id);
        match self.jobs[id].stopping.take() {
            None => return false,
            Some(Stop::Fail(error)) => self.fail_attempt(id, *error, false),
            Some(Stop::Cancel(by)) => {
                let job = &mut self.jobs[id];
                let why = match (by, &job.role) {
                    (Cancellation::Operator, _) => "the run was cancelled",
                    (_, Role::Iteration { .. }) => "its fan-out ended early",
                    _ => "the step around it ended early",
                };
                job.facts.why = Some(why.to_owned());
                // An earlier process started it, so there may be something to clean up.
                if let Some(started) = self.memory.unsettled.get(&job.step) {
                    job.facts.note.clone_from(&started.note);
                }
                self.settle(id, Outcome::cancelled(by), None);
            }
        }
        true
    }

    fn stop_instance(&mut self, id: InstanceId, by: Cancellation) {
        let instance = &mut self.instances[id];
        let insists = instance.stopping.replace(by) == Some(Cancellation::Operator);
        let tasks = instance.workflow.tasks.iter().zip(&instance.slots);
        let running = tasks.filter_map(|(task, slot)| match slot.progress {
            Progress::Running(job) if insists || !task.is_cleanup() => Some(job),
            _ => None,
        });
        for job in running.collect::<Vec<_>>() {
            self.stop(job, &Stop::Cancel(by));
        }
    }
}
