//! Runs a step again from the file as now saved, reusing whatever has not changed.

use holdpoint_protocol::{Class, Step};
use holdpoint_runtime::{Resume, Retry};

use super::{Goal, Session};
use crate::Error;
use crate::run::Driver;

/// How many of the steps that will run again are named.
const MAX_NAMED: usize = 20;

impl Session {
    /// What [`Self::retry`] would do.
    pub(crate) fn preview_retry(&mut self, step: &Step) -> Result<String, Error> {
        if matches!(self.run.driver, Driver::Replay(_)) {
            return Ok(format!("will fork: {}", describe_fork(step)));
        }
        let from = self.forced_by(step);
        Ok(describe(&self.run.host_mut()?.plan_retry(&from)?, step))
    }

    /// Stops before `step`, so nothing has run again until the person goes on. From a replay,
    /// this forks the run that the journal records.
    pub(crate) fn retry(&mut self, step: &Step) -> Result<String, Error> {
        self.stop()?;
        let from = self.forced_by(step);
        if let Driver::Replay(journal) = &self.run.driver {
            let resume = Resume {
                from,
                ..Resume::of(journal.clone())
            };
            self.resume(resume, Goal::Retrying(step.clone()))?;
            return Ok(format!("forked: {}", describe_fork(step)));
        }
        let host = self.run.host_mut()?;
        let plan = host.plan_retry(&from)?;
        let description = describe(&plan, step);
        host.retry(plan);
        self.pursue(Goal::Retrying(step.clone()));
        Ok(description)
    }

    /// An unfinished step runs again anyway, and naming it would cost it its finished parts.
    fn forced_by(&self, step: &Step) -> Vec<Step> {
        let now = self.run.timeline.now();
        let has_succeeded = now.status(step) == Class::Success.as_str();
        let is_one_call = now.parts(step).next().is_none() && now.start(step).is_some();
        Vec::from_iter((has_succeeded || is_one_call).then(|| step.clone()))
    }
}

fn describe_fork(step: &Step) -> String {
    format!("{step} will run again, with what depends on it")
}

fn describe(plan: &Retry, step: &Step) -> String {
    let is_covered = plan.again.iter().any(|again| again.is_within(step));
    let again: Vec<_> = (!is_covered)
        .then_some(step)
        .into_iter()
        .chain(&plan.again)
        .collect();
    let named: Vec<_> = again
        .iter()
        .take(MAX_NAMED)
        .map(|step| step.as_str())
        .collect();
    let more = match again.len() - named.len() {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    format!(
        "will run again: {}{more} · reused: {}",
        named.join(", "),
        plan.reused
    )
}
