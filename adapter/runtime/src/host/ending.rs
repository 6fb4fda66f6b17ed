//! How a host lets go of its run: finished, parked, halted, or on into a new journal.

use std::task::{Context, Poll};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use holdpoint_protocol::approval::{Door, Gate};
use holdpoint_protocol::journal::{Ending, Event, Paused};
use holdpoint_protocol::reply::{Code, Reply};
use holdpoint_protocol::{Report, Status};
use holdpoint_store::claims::Lease;
use holdpoint_store::resume_command;
use serde_json::Map;

use super::{Host, Notice, Retry};
use crate::resume::{Past, Purpose, Resumption};
use crate::{Launch, Refusal, Resume, Workflow};

pub(super) enum Phase {
    Running,
    /// Nothing more starts, and the calls that are under way may finish.
    Draining(Winding),
    /// The journal is closed, and the run's servers are being stopped.
    Closing(Winding, BoxFuture<'static, ()>),
    Over,
}

/// Why the host is letting go.
pub(super) enum Winding {
    Finish(Box<Ending>),
    /// Only gates are left, and nobody is here to answer.
    AtGates,
    /// Its driver asked it to.
    Park,
    Restart(Box<Retry>),
    /// The journal is left without an end, as after a crash.
    Halt(Reply),
}

impl Phase {
    pub(super) fn is_halted(&self) -> bool {
        matches!(
            self,
            Self::Draining(Winding::Halt(_)) | Self::Closing(..) | Self::Over
        )
    }
}

impl Host {
    /// Ends the calls that are under way, runs the cleanups, and retires the tickets. Cancelling
    /// again ends the cleanups too.
    pub fn cancel(&mut self) {
        match self.phase {
            Phase::Over | Phase::Draining(Winding::Finish(_)) => return,
            Phase::Closing(..) => {
                self.is_cancel_pending = true;
                return;
            }
            Phase::Draining(Winding::Halt(_)) => {
                // Whatever is cut short stays unsettled in the journal, which is the truth.
                return self.drop_flights(self.flights.jobs().collect());
            }
            Phase::Running => {}
            // What was dropped for parking is ended again by the engine, to no harm.
            Phase::Draining(_) => self.phase = Phase::Running,
        }
        self.run.cancel(self.runtime.world.now());
    }

    /// Starts nothing more, lets the calls that matter finish, and leaves a journal that resumes.
    pub fn park(&mut self) {
        self.wind_down(Winding::Park);
    }

    /// Stops the run on a reply, before its next effect.
    pub(super) fn halt(&mut self, reply: Reply) {
        self.wind_down(Winding::Halt(reply));
    }

    pub(super) fn wind_down(&mut self, winding: Winding) {
        let gives_way = match &self.phase {
            Phase::Closing(..) | Phase::Over | Phase::Draining(Winding::Halt(_)) => false,
            Phase::Draining(Winding::Finish(_)) => matches!(winding, Winding::Halt(_)),
            // A run that ends while it drains for a retry is still retried.
            Phase::Draining(Winding::Restart(_)) => {
                matches!(winding, Winding::Halt(_) | Winding::Park)
            }
            Phase::Draining(Winding::Park) => !matches!(winding, Winding::Restart(_)),
            Phase::Running | Phase::Draining(Winding::AtGates) => true,
        };
        if gives_way {
            self.phase = Phase::Draining(winding);
        }
    }

    /// Decides what follows when no call has anything to report. Whether anything does.
    pub(super) fn when_idle(&mut self, context: &mut Context) -> bool {
        match std::mem::replace(&mut self.phase, Phase::Running) {
            Phase::Running if !self.flights.is_empty() => return false,
            Phase::Running if self.run.break_deadlock(self.runtime.world.now()) => {}
            Phase::Running if self.waits_for_people() => {
                let is_news = !std::mem::replace(&mut self.has_said_waiting, true);
                if is_news {
                    if let Err(error) = self.journal.flush() {
                        self.halt(error.into());
                        return true;
                    }
                    self.notices.push_back(Notice::Waiting);
                }
                return is_news;
            }
            Phase::Running if self.gates().is_empty() => {
                let message = "the run has no step that can go on, and waits for nobody";
                self.halt(Reply::new(
                    Code::Unsupported,
                    message,
                    "this is a fault in Holdpoint: please report it",
                ));
            }
            Phase::Running => {
                if !self.adopt_claims() {
                    self.wind_down(Winding::AtGates);
                }
            }
            Phase::Draining(winding) if self.flights.is_empty() => self.close(winding),
            Phase::Draining(winding) => {
                self.phase = Phase::Draining(winding);
                let dispensable = self.flights.dispensable();
                let has_any = !dispensable.is_empty();
                self.drop_flights(dispensable);
                return has_any;
            }
            Phase::Closing(winding, mut shutdown) => match shutdown.poll_unpin(context) {
                Poll::Ready(()) => self.let_go(winding),
                Poll::Pending => {
                    self.phase = Phase::Closing(winding, shutdown);
                    return false;
                }
            },
            Phase::Over => {
                self.phase = Phase::Over;
                return false;
            }
        }
        true
    }

    fn drop_flights(&mut self, jobs: Vec<holdpoint_engine::JobId>) {
        if let Err(reply) = jobs.into_iter().try_for_each(|job| self.abort(job)) {
            self.halt(reply);
        }
    }

    fn close(&mut self, mut winding: Winding) {
        if !matches!(winding, Winding::Finish(_) | Winding::Halt(_)) && !self.run.has_ended() {
            let gates = self.gates().into_iter().cloned().collect();
            self.record(Event::Paused(Box::new(Paused { gates })));
        }
        if let (Err(error), false) = (self.journal.seal(), matches!(winding, Winding::Halt(_))) {
            winding = Winding::Halt(error.into());
        }
        let effects = self.effects.clone();
        self.phase = Phase::Closing(winding, async move { effects.shutdown().await }.boxed());
    }

    fn let_go(&mut self, winding: Winding) {
        self.phase = Phase::Over;
        let lease = self.lease.take();
        // A terminal is still there after its person has left. A debugger's run waits for a
        // `continue`, and the resident takes its jobs up again by itself.
        let is_terminal = self.relaunch.caller.door == Door::Terminal && !self.relaunch.stepping;
        let may_go_on = is_terminal || matches!(winding, Winding::AtGates);
        let ended = match (winding, lease) {
            (Winding::Finish(ending), _) => {
                let Ending {
                    status,
                    outputs,
                    error,
                    ..
                } = *ending;
                Ok(Report {
                    outputs,
                    error,
                    ..self.report(status)
                })
            }
            (Winding::Halt(reply), _) => Err(self.with_way_on(reply)),
            (Winding::Restart(retry), Some(lease)) => match self.go_on(lease, *retry) {
                Ok(()) => return,
                Err(refusal) => Err(refusal.into_reply()),
            },
            (Winding::AtGates | Winding::Park, lease) if may_go_on => {
                drop(lease);
                match self.last_look() {
                    Ok(true) => return,
                    Ok(false) => Ok(self.report(Status::Paused)),
                    Err(refusal) => Err(refusal.into_reply()),
                }
            }
            _ => Ok(self.report(Status::Paused)),
        };
        let ended = ended.and_then(|report| self.refusal.take().map_or(Ok(report), Err));
        self.notices.push_back(Notice::Ended(ended));
    }

    /// To try again after a disk has failed is to resume: a fresh start would repeat what has run.
    fn with_way_on(&self, mut reply: Reply) -> Reply {
        let run = &self.makings.provenance;
        let is_disk = matches!(
            reply.code,
            Code::StorageUnavailable | Code::ClaimUnavailable
        );
        if is_disk && run.job.is_none() {
            let resume = resume_command(run, self.trace());
            reply.next = format!("{}: `{resume}` goes on where the run stopped", reply.next);
        }
        reply
    }

    /// An answerer that found the lease held relies on this process, so look once more after letting
    /// go of it. Whether the run goes on here.
    fn last_look(&mut self) -> Result<bool, Refusal> {
        let claims = self.runtime.store.claims();
        let nonce = self.makings.provenance.run_nonce;
        if !self
            .gates()
            .into_iter()
            .any(|gate| self.runtime.is_answered(gate))
        {
            return Ok(false);
        }
        let Some(lease) = claims.lease(nonce)? else {
            return Ok(false);
        };
        if claims
            .whereabouts(nonce)?
            .is_some_and(|newest| newest != self.trace())
        {
            return Ok(false);
        }
        self.go_on(lease, Retry::default()).map(|()| true)
    }

    /// Becomes the host of the run's next journal.
    fn go_on(&mut self, lease: Lease, retry: Retry) -> Result<(), Refusal> {
        let mut launch = Launch {
            pins: self.run.settings().pins.clone(),
            ..self.relaunch.clone()
        };
        if let Some(prepared) = retry.prepared {
            launch.workflow = Workflow::Prepared(prepared);
        }
        let past = Past::read(&self.runtime.store, self.trace())?;
        let resumption = Resumption {
            past,
            lease,
            intents: Vec::new(),
            purpose: Purpose::Continue,
        };
        let mut next = self.runtime.take_up(
            &launch,
            &Resume {
                from: retry.from,
                ..Resume::default()
            },
            resumption,
        )?;
        next.refusal = self.refusal.take();
        if self.is_cancel_pending {
            next.cancel();
        }
        *self = *next;
        Ok(())
    }

    fn report(&self, status: Status) -> Report {
        let trace = self.trace().to_owned();
        let gates = self
            .gates()
            .into_iter()
            .map(|gate| Gate {
                trace: trace.clone(),
                ..gate.clone()
            })
            .collect();
        Report {
            status,
            outputs: Map::new(),
            trace,
            replayed: false,
            error: None,
            gates,
        }
    }
}
