//! Holds jobs to their `timeout:`.
//!
//! A job's clock runs only while a call or a backoff inside it does, so time spent at a breakpoint
//! or at a gate never counts.

use std::time::Duration;

use holdpoint_protocol::{Failure, Timestamp};

use super::job::{State, Stop};
use super::{JobId, Run};

/// What a cleanup with no `timeout:` of its own gets.
const CLEANUP_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) struct Budget {
    limit: Duration,
    spent: Duration,
    /// The calls and backoffs under way inside the job, and since when there has been one.
    busy: usize,
    since: Timestamp,
}

/// The budget that runs out first, of those around a call or a backoff.
#[derive(Clone, Copy)]
pub(super) struct Deadline {
    owner: JobId,
    limit: Duration,
}

impl Budget {
    fn left(&self, now: Timestamp) -> Duration {
        let running = if self.busy > 0 {
            now.since(self.since)
        } else {
            Duration::ZERO
        };
        self.limit.saturating_sub(self.spent + running)
    }
}

impl Run {
    /// The call or backoff of `id` has outlasted the `timeout` that it was given.
    pub fn timed_out(&mut self, id: JobId, now: Timestamp) {
        self.at(now, |run| {
            let Some(Deadline { owner, limit }) = run.deadline_of(id) else {
                return;
            };
            let timeout = Stop::Fail(Box::new(Failure::timeout(limit)));
            if run.jobs[owner].budget.take().is_some() {
                run.stop(owner, &timeout);
            }
            // Stopping spares a cleanup, and lets a side effect finish, but this call is gone.
            if run.deadline_of(id).is_some() {
                run.stop(id, &timeout);
            }
        });
    }

    /// Gives a job that is about to run its verb one budget for all its attempts.
    pub(super) fn set_budget(&mut self, id: JobId) {
        let job = &mut self.jobs[id];
        let task = &self.instances[job.instance].workflow[job.task];
        let declared = task.timeout.as_ref().map(|timeout| timeout.value);
        if let Some(limit) = declared.or(task.is_cleanup().then_some(CLEANUP_TIMEOUT))
            && !job.is_inside_agent()
        {
            job.budget.get_or_insert(Budget {
                limit,
                spent: Duration::ZERO,
                busy: 0,
                since: self.now,
            });
        }
    }

    /// Notes that a call or backoff of `id` begins, and gives the time that it may take.
    pub(super) fn start_clocks(&mut self, id: JobId) -> Option<Duration> {
        let now = self.now;
        self.each_budget(id, |budget| {
            if budget.busy == 0 {
                budget.since = now;
            }
            budget.busy += 1;
        });
        let (deadline, left) = self.tightest(id).unzip();
        self.jobs[id].deadline = deadline;
        left
    }

    pub(super) fn stop_clocks(&mut self, id: JobId) {
        let now = self.now;
        self.each_budget(id, |budget| {
            budget.busy -= 1;
            if budget.busy == 0 {
                budget.spent += now.since(budget.since);
            }
        });
    }

    /// `None` unless a call or backoff of `id` is under way, with a timeout.
    fn deadline_of(&self, id: JobId) -> Option<Deadline> {
        let job = self.jobs.get(id)?;
        let is_timed = matches!(job.state, State::Calling | State::BackingOff);
        job.deadline.filter(|_| is_timed)
    }

    /// The nearest deadline around `id`, and the time that is left until it.
    fn tightest(&self, id: JobId) -> Option<(Deadline, Duration)> {
        let deadlines = self.jobs.ancestry(id).filter_map(|owner| {
            let budget = self.jobs[owner].budget.as_ref()?;
            let limit = budget.limit;
            Some((Deadline { owner, limit }, budget.left(self.now)))
        });
        deadlines.min_by_key(|&(_, left)| left)
    }

    fn each_budget(&mut self, id: JobId, change: impl Fn(&mut Budget)) {
        let mut next = Some(id);
        while let Some(job) = next.map(|id| &mut self.jobs[id]) {
            job.budget.iter_mut().for_each(&change);
            next = job.parent;
        }
    }
}
