//! What follows a failed attempt: `retry`, then `on_error`, then failure.

use std::sync::Arc;
use std::time::Duration;

use holdpoint_language::Name;
use holdpoint_language::model::{Recovery, Retry};
use holdpoint_protocol::journal::{AttemptFailed, Event, Retrying};
use holdpoint_protocol::{Category, Class, Digest, Failure, Outcome, Timestamp};

use super::job::{Role, State};
use super::{Command, JobId, Run, Work};
use crate::AfterFailure;
use crate::limits::check_storable;

/// The longest that a server's `Retry-After` may hold a run up.
const MAX_RETRY_AFTER: Duration = Duration::from_mins(5);

impl Run {
    /// Ends the present attempt with `error`.
    pub(super) fn fail_attempt(&mut self, id: JobId, error: Failure, propagated: bool) {
        let job = &self.jobs[id];
        let retry = self.task_of(id).retry.as_deref();
        let next = match job.role {
            Role::ToolCall(_) if error.category != Category::SecurityError => {
                AfterFailure::FeedBack
            }
            Role::ToolCall(_) | Role::Turn => {
                // Its agent's policies apply, so that is where a debugger stops.
                self.journal_failure(id, &error);
                return self.act_on_failure(id, error, AfterFailure::Fail);
            }
            _ if job.stopping.is_some() => AfterFailure::Fail,
            _ if retry.is_some_and(|retry| retries(retry, job.attempt, &error)) => {
                AfterFailure::Retry
            }
            _ => self.last_resort(id, &error),
        };
        self.hold_failure(id, error, next, propagated);
    }

    /// Ends an attempt whose call succeeded, and so is not made again.
    pub(super) fn fail_for_good(&mut self, id: JobId, error: Failure) {
        let next = self.last_resort(id, &error);
        self.hold_failure(id, error, next, false);
    }

    /// Journals a failure, and lets a debugger look before `next` follows.
    pub(super) fn hold_failure(
        &mut self,
        id: JobId,
        error: Failure,
        next: AfterFailure,
        propagated: bool,
    ) {
        if self.jobs[id].unannounced.is_some() && next == AfterFailure::Fail {
            return self.act_on_failure(id, error, next);
        }
        self.journal_failure(id, &error);
        if self.settings.stepping {
            self.jobs[id].state = State::Failed {
                error: Box::new(error),
                next,
                propagated,
            };
            self.hold_job(id);
        } else {
            self.act_on_failure(id, error, next);
        }
    }

    pub(super) fn act_on_failure(&mut self, id: JobId, error: Failure, next: AfterFailure) {
        match next {
            AfterFailure::Retry => self.back_off(id, &error),
            AfterFailure::Recover => self.recover(id, error),
            AfterFailure::Skip => self.settle(id, Outcome::skipped(Some(error)), None),
            AfterFailure::Fail | AfterFailure::FeedBack => {
                self.settle(id, Outcome::failure(error, self.jobs[id].attempt), None);
            }
        }
    }

    /// A backoff is over.
    pub fn woke(&mut self, id: JobId, now: Timestamp) {
        self.at(now, |run| {
            if matches!(run.jobs.state(id), Some(State::BackingOff)) {
                run.stop_clocks(id);
                let job = &mut run.jobs[id];
                job.state = State::Ready;
                job.attempt += 1;
                run.agenda.push_back(Work::Arrive(id));
            }
        });
    }

    /// A task that the job's `recover` reads has settled.
    pub(super) fn resume_recovery(&mut self, id: JobId) {
        if let Some(State::Recovering(error)) = self.jobs.state(id) {
            self.recover(id, (**error).clone());
        }
    }

    fn journal_failure(&mut self, id: JobId, error: &Failure) {
        // A step that fails before it calls did so last time too, and is no news of its container.
        if self.jobs[id].unannounced.is_some() {
            self.announce(id);
        }
        let job = &self.jobs[id];
        let (task, attempt, error) = (job.step.clone(), job.attempt, error.clone());
        self.emit(Event::AttemptFailed(AttemptFailed {
            task,
            attempt,
            error,
        }));
    }

    fn last_resort(&self, id: JobId, error: &Failure) -> AfterFailure {
        let on_error = self.task_of(id).on_error.as_deref();
        let applies =
            |codes: &Option<Vec<Name>>| codes.as_ref().is_none_or(|codes| lists(codes, error));
        match on_error.filter(|on_error| applies(&on_error.on_codes) && !is_refusal(error)) {
            Some(on_error) if matches!(on_error.action, Recovery::Skip) => AfterFailure::Skip,
            Some(_) => AfterFailure::Recover,
            None => AfterFailure::Fail,
        }
    }

    fn back_off(&mut self, id: JobId, error: &Failure) {
        let job = &self.jobs[id];
        let retry = self.task_of(id).retry.as_deref();
        let mut delay = retry
            .map(|retry| retry.delay(job.attempt))
            .unwrap_or_default();
        if retry.is_some_and(|retry| retry.jitter) {
            let chance = Digest::of(format!(
                "{} {} {}",
                self.settings.seed, job.step, job.attempt
            ));
            delay = delay.mul_f64(0.5 + f64::from(chance.as_bytes()[0]) / 512.0);
        }
        let delay = delay.max(retry_after(error).unwrap_or_default());

        let delay_ms = u64::try_from(delay.as_millis()).unwrap_or(u64::MAX);
        let (task, attempt) = (job.step.clone(), job.attempt + 1);
        self.emit(Event::Retrying(Retrying {
            task,
            attempt,
            delay_ms,
        }));
        self.jobs[id].state = State::BackingOff;
        let timeout = self.start_clocks(id);
        self.command(Command::Sleep {
            job: id,
            delay,
            timeout,
        });
    }

    /// Gives the job its fallback, once the tasks that this reads have settled.
    pub(super) fn recover(&mut self, id: JobId, error: Failure) {
        let job = &self.jobs[id];
        let instance = &self.instances[job.instance];
        let sources = &instance.workflow[job.task].recovery_sources;
        let ended = |source| {
            instance
                .settlement(source)
                .map(|settled| settled.outcome.class)
        };
        if let Some(&source) = sources.iter().find(|&&source| ended(source).is_none()) {
            let instance = job.instance;
            self.instances[instance].slots[source.index()]
                .recovering
                .push(id);
            self.jobs[id].state = State::Recovering(Box::new(error));
            return;
        }
        let is_usable = sources
            .iter()
            .all(|&source| ended(source) == Some(Class::Success));
        let fallback = self.with_renderer(job, |task, renderer| {
            task.recover()
                .map(|fallback| renderer.data(fallback))
                .transpose()
        });
        if is_usable
            && let Ok(Some(fallback)) = fallback
            && check_storable(&fallback).is_ok()
        {
            self.accept(id, Arc::new(fallback), Some(error));
        } else {
            self.jobs[id].facts.why = Some("`on_error.recover` had no value to give".to_owned());
            self.act_on_failure(id, error, AfterFailure::Fail);
        }
    }
}

fn retries(retry: &Retry, attempt: u32, error: &Failure) -> bool {
    let applies = retry
        .on_codes
        .as_ref()
        .map_or(error.transient, |codes| lists(codes, error));
    applies && attempt < retry.max_attempts && !error.is_timeout() && !is_refusal(error)
}

/// How long the server that failed asked to be left alone.
fn retry_after(error: &Failure) -> Option<Duration> {
    let seconds = error.detail("retry_after_secs")?.as_f64()?;
    let asked = Duration::try_from_secs_f64(seconds).ok()?;
    Some(asked.min(MAX_RETRY_AFTER))
}

fn lists(codes: &[Name], error: &Failure) -> bool {
    codes.iter().any(|code| code.as_str() == error.code)
}

/// What the approval law refuses, no policy of the workflow may catch.
fn is_refusal(error: &Failure) -> bool {
    error.code == super::gate::APPROVAL_LAW
}
