//! Holds jobs to their `timeout:`.
//!
//! A job's clock runs only while a call or a backoff inside it does, so time spent at a breakpoint
//! or at a gate never counts.

use std::time::Duration;

use holdpoint_protocol::{Failure, Timestamp};

use super::job::Stop;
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
            let tightest = run.jobs.get(id).and_then(|_| run.tightest(id));
            if let Some((owner, limit)) = tightest.map(|(owner, budget)| (owner, budget.limit)) {
                run.jobs[owner].budget = None;
                run.stop(owner, &Stop::Fail(Box::new(Failure::timeout(limit))));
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
        self.tightest(id).map(|(_, budget)| budget.left(now))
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

    fn tightest(&self, id: JobId) -> Option<(JobId, &Budget)> {
        let around = self.jobs.ancestry(id);
        let budgets = around.filter_map(|id| Some((id, self.jobs[id].budget.as_ref()?)));
        budgets.min_by_key(|(_, budget)| budget.left(self.now))
    }

    fn each_budget(&mut self, id: JobId, change: impl Fn(&mut Budget)) {
        let mut next = Some(id);
        while let Some(job) = next.map(|id| &mut self.jobs[id]) {
            job.budget.iter_mut().for_each(&change);
            next = job.parent;
        }
    }
}
