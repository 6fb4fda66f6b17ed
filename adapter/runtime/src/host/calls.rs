//! Starts the calls that the engine offers, under their guards, and reports how they land.

use std::sync::Arc;
use std::task::{Context as TaskContext, Poll};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::{BoxFuture, Either, FutureExt, select};
use holdpoint_effects::{Context, Sink};
use holdpoint_engine::{Begun, JobId, Offer, Returned, check_storable};
use holdpoint_language::permits::Permits;
use holdpoint_protocol::approval::{Release, ReleaseOutcome};
use holdpoint_protocol::call::Call;
use holdpoint_protocol::journal::Started;
use holdpoint_protocol::reply::Reply;
use holdpoint_protocol::{Category, Digest, Failure};
use serde_json::{Map, Value};

use super::Host;
use super::ending::Phase;
use super::flights::{Flight, Landing};
use crate::manifest::VIRTUAL_CLOCK;
use crate::releases::{self, Verdict};
use crate::resume::recovery_required;

/// How long a side effect may go on once its fan-out has failed. One that is cut short leaves its
/// outcome unknown, and most need no longer than this.
const GRACE: Duration = Duration::from_secs(1);

pub(super) struct Launching {
    job: JobId,
    offer: Offer,
    releases: Vec<Release>,
    begun: Begun,
}

impl Host {
    /// Takes up one offered call. Whether there was one to take.
    pub(super) fn begin_next_call(&mut self) -> bool {
        let next = matches!(self.phase, Phase::Running).then(|| self.queue.pop());
        let Some(job) = next.flatten() else {
            return false;
        };
        let Some(offer) = self.run.offer(job, self.runtime.world.now()) else {
            return true;
        };
        if self.queue.has_room_for(job, &offer)
            && let Err(reply) = self.begin(job, offer)
        {
            self.halt(reply);
        }
        true
    }

    /// Starts the calls whose frames have been committed.
    pub(super) fn launch(&mut self) {
        for Launching {
            job,
            offer,
            releases,
            begun,
        } in std::mem::take(&mut self.launching)
        {
            let context = Context {
                progress: self.streams.sink(job, offer.step.clone()),
                cost_cap_usd: begun.cost_cap_usd,
                lifts_data_as_code: begun.lifts_data_as_code,
                seed: self
                    .makings
                    .prepared
                    .identity
                    .seed
                    .map(|seed| Digest::of(format!("{seed} {}", offer.step)).to_u64()),
                ..self.context(begun.permits)
            };
            self.advance_virtual_clock(&begun.call);
            let call = match self.reviewed.remove(&job) {
                Some(reviewed) => async move { reviewed.apply() }.boxed(),
                None => self
                    .runtime
                    .world
                    .call(Arc::clone(&self.effects), context, begun.call),
            };
            let landing = within(
                begun
                    .timeout
                    .map(|timeout| self.runtime.world.sleep(timeout)),
                call,
            );
            self.flights
                .start(job, Flight::Call { offer, releases }, landing);
        }
    }

    /// Gives up the calls whose frames could not be committed.
    pub(super) fn abandon_launches(&mut self) {
        for launching in std::mem::take(&mut self.launching) {
            releases::abandon(self.runtime.store.claims(), &launching.releases);
        }
    }

    pub(super) fn extract(
        &mut self,
        job: JobId,
        programs: Vec<(String, String)>,
        input: Arc<Value>,
    ) {
        let (effects, context) = (Arc::clone(&self.effects), self.context(Arc::default()));
        let bindings = async move {
            let mut bindings = Map::new();
            for (name, program) in programs {
                let value = effects.extract(&context, &name, &program, &input).await?;
                bindings.insert(name, value);
            }
            Ok(bindings)
        };
        self.flights
            .start(job, Flight::Extraction, bindings.map(Landing::Extracted));
    }

    pub(super) fn sleep(&mut self, job: JobId, delay: Duration, timeout: Option<Duration>) {
        let (duration, landing) = match timeout {
            Some(timeout) if timeout <= delay => (timeout, Landing::TimedOut),
            _ => (delay, Landing::Woke),
        };
        let duration = if self.has_virtual_clock() {
            Duration::ZERO
        } else {
            duration
        };
        self.flights.start(
            job,
            Flight::Backoff,
            self.runtime.world.sleep(duration).map(|()| landing),
        );
    }

    pub(super) fn hurry(&mut self, job: JobId) {
        let grace = self.runtime.world.sleep(GRACE);
        self.flights.graces.push(grace.map(move |()| job).boxed());
    }

    pub(super) fn abort(&mut self, job: JobId) -> Result<(), Reply> {
        if let Some(at) = self
            .launching
            .iter()
            .position(|launching| launching.job == job)
        {
            let Launching {
                offer, releases, ..
            } = self.launching.remove(at);
            releases::abandon(self.runtime.store.claims(), &releases);
            self.queue.ended(&offer);
        }
        match self.flights.abort(job) {
            Some(flight) => self.close_flight(job, &flight, None),
            None => Ok(()),
        }
    }

    /// Tells the engine of all that has finished. Whether anything had, or had something to say.
    pub(super) fn land(&mut self, context: &mut TaskContext) -> bool {
        let mut has_landed = false;
        while let Some((job, flight, landing)) = self.flights.poll(context) {
            has_landed = true;
            self.relay_progress(context);
            let result = if let Landing::Called(result) = &landing {
                Some(result)
            } else {
                None
            };
            if let Err(reply) = self.close_flight(job, &flight, result) {
                self.halt(reply);
            }
            let now = self.runtime.world.now();
            match landing {
                Landing::Called(result) => self.run.completed(job, result, now),
                Landing::Extracted(bindings) => self.run.extracted(job, bindings, now),
                Landing::Woke => self.run.woke(job, now),
                Landing::TimedOut => self.run.timed_out(job, now),
            }
        }
        while let Poll::Ready(Some(job)) = self.flights.graces.poll_next_unpin(context) {
            has_landed = true;
            self.run.cut_short(job, self.runtime.world.now());
        }
        self.relay_progress(context) || has_landed
    }

    fn begin(&mut self, job: JobId, offer: Offer) -> Result<(), Reply> {
        let now = self.runtime.world.now();
        match releases::judge(self.runtime.store.claims(), &offer)? {
            Verdict::Done(value) => self.run.adopt(job, value, now),
            Verdict::AskAgain(gates, why) => self.run.ask_again(job, &gates, &why),
            Verdict::Released(releases) => {
                if let Some(begun) = self.run.begin(job, releases.clone(), now) {
                    self.queue.started(&offer);
                    self.launching.push(Launching {
                        job,
                        offer,
                        releases,
                        begun,
                    });
                }
            }
            // It is journaled as started, so that this journal resumes as the one that crashed would.
            Verdict::Unknown(releases) => {
                let begun = self.run.begin(job, releases.clone(), now);
                let note = begun
                    .map(|begun| self.makings.secrets.mask(begun.call.note()))
                    .unwrap_or_default();
                let started = Started {
                    task: offer.step,
                    note,
                    input_hash: offer.input_hash,
                    releases,
                };
                return Err(recovery_required(
                    &[&started],
                    &self.makings.provenance,
                    self.trace(),
                ));
            }
        }
        Ok(())
    }

    /// Records how a guarded call ended. One with no `result` was cut short.
    fn close_flight(
        &mut self,
        job: JobId,
        flight: &Flight,
        result: Option<&Result<Returned, Failure>>,
    ) -> Result<(), Reply> {
        let Flight::Call { offer, releases } = flight else {
            return Ok(());
        };
        self.queue.ended(offer);
        self.end_streams(job, &offer.step);
        if releases.is_empty() {
            return Ok(());
        }
        let secrets = &self.makings.secrets;
        let outcome = match result {
            Some(Ok(Returned::Value(value))) if check_storable(value).is_ok() => {
                ReleaseOutcome::Succeeded {
                    input_hash: offer.input_hash,
                    value: Arc::new(secrets.mask(value.clone())),
                }
            }
            Some(Err(error)) => ReleaseOutcome::Failed {
                error: secrets.mask(error.clone()),
                input_hash: Some(offer.input_hash),
            },
            _ => {
                let error = Failure::new(
                    "NIKA-CANCEL-001",
                    Category::Cancelled,
                    "the call gave no result",
                );
                ReleaseOutcome::Failed {
                    error: error.uncertain(true),
                    input_hash: Some(offer.input_hash),
                }
            }
        };
        Ok(releases::settle(
            self.runtime.store.claims(),
            releases,
            &outcome,
        )?)
    }

    /// What every call of this run is told.
    pub(super) fn context(&self, permits: Arc<Permits>) -> Context {
        let epoch = self
            .has_virtual_clock()
            .then_some(jiff::Timestamp::UNIX_EPOCH);
        Context {
            permits,
            now: epoch.and_then(|epoch| epoch.checked_add(self.waited).ok()),
            started: epoch.or(self.scheduled_for),
            progress: Sink::default(),
            cost_cap_usd: None,
            seed: None,
            lifts_data_as_code: false,
        }
    }

    fn has_virtual_clock(&self) -> bool {
        self.makings.prepared.identity.clock == VIRTUAL_CLOCK
    }

    fn advance_virtual_clock(&mut self, call: &Call) {
        if let (Call::Invoke(call), true) = (call, self.has_virtual_clock())
            && call.tool == "nika:wait"
            && let Some(Ok(duration)) = call
                .args
                .get("duration")
                .and_then(Value::as_str)
                .map(str::parse)
        {
            self.waited = self.waited.saturating_add(duration);
        }
    }
}

async fn within(
    deadline: Option<BoxFuture<'static, ()>>,
    call: BoxFuture<'static, Result<Returned, Failure>>,
) -> Landing {
    let Some(deadline) = deadline else {
        return Landing::Called(call.await);
    };
    match select(call, deadline).await {
        Either::Left((result, _)) => Landing::Called(result),
        Either::Right(_) => Landing::TimedOut,
    }
}
