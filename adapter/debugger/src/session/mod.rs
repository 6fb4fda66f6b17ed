//! One debug session: when the run stops, and when it goes on.
//!
//! A front end calls [`Session::advance`], shows the [`Update`]s, and waits for its user or for
//! [`Session::wait`]. Nothing here knows which front end that is.
//!
//! Invariant: continuing never answers a gate, and answering one never continues.

mod ending;
mod follow;
mod gates;
mod narrate;
mod opening;
mod overrides;
mod restart;
mod retry;
mod review;
mod schedule;
mod settings;
mod stop;
mod streams;
mod threads;
mod travel;

use std::collections::VecDeque;

use holdpoint_protocol::approval::Gate;
use holdpoint_protocol::journal::Event;
use holdpoint_protocol::{Report, Step};
use holdpoint_runtime::{HoldId, Notice};
use tokio::time::Instant;

pub(crate) use self::gates::{Addressee, describe_decision, describe_gate, how_to_answer};
pub use self::settings::{Settings, Subject};
pub(crate) use self::stop::{Reason, Stop};
use self::streams::Streams;
pub(crate) use self::threads::CURSOR;
use self::threads::Threads;
use crate::Error;
use crate::breakpoints::Breakpoints;
use crate::point::{Moment, Point};
use crate::run::{Driver, Run};

/// How much is done between two looks at the user's input.
const NOTICES_PER_TURN: usize = 512;

#[derive(Default)]
pub(crate) struct Session {
    pub(crate) run: Run,
    pub(crate) breakpoints: Breakpoints,
    settings: Option<Settings>,
    is_configured: bool,
    /// The result of a repeated request, kept until the front end is ready for it.
    known: Option<Report>,
    state: State,
    /// Where a live run stands while its past is shown.
    present: Option<Stop>,
    /// Stops that are called for, and have yet to be shown.
    due: VecDeque<Stop>,
    /// The holds to consider under the present goal.
    arrivals: VecDeque<HoldId>,
    /// The first moment of a followed run that breakpoints have not seen.
    unseen: Moment,
    /// The gate that is shown before any other: the one that was just left unanswered.
    favourite: Option<Step>,
    /// When a waiting gate is shown, even though calls are still in flight.
    gate_deadline: Option<Instant>,
    streams: Streams,
    threads: Threads,
    updates: Vec<Update>,
}

#[derive(Default)]
enum State {
    /// Until the session is both opened and configured.
    #[default]
    Preparing,
    Running(Goal),
    Stopped(Stop),
    Ended,
}

/// What the run is let go on for. A breakpoint or a gate may stop it sooner.
#[derive(Clone, Debug, PartialEq)]
enum Goal {
    Continue,
    /// All of this step runs, and nothing else.
    Over(Step),
    /// Stops at this step's first part.
    Into(Step),
    /// Stops at whatever is ready first.
    Next(Reason),
    Pause,
    /// The run is winding down to begin a new journal, and then heads for this step.
    Retrying(Step),
    /// Only what encloses this step is started.
    Toward(Step),
    /// The run is cancelled, and its clean-up is let through.
    Cancel,
    /// As `Cancel`, and then a new run starts.
    Relaunch,
    Park,
}

/// A way of going on from a stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Motion {
    Continue,
    Over,
    Into,
    Out,
    Back,
    Reverse,
}

/// Something that a front end should show.
#[derive(Clone, Debug)]
pub(crate) enum Update {
    /// See [`Session::stop`].
    Stopped,
    Resumed,
    Output {
        channel: Channel,
        text: String,
        /// The step whose source line it belongs to.
        step: Option<Step>,
    },
    /// The question of the gate that is about to be the stop.
    Asked(Box<Gate>),
    /// What the stop shows has changed under it.
    Changed,
    GatesChanged,
    /// The console deleted a breakpoint that the editor had set.
    BreakpointRemoved(u32),
    /// The write at the cursor was previewed again.
    Review,
    /// A new journal began, perhaps of another text.
    Began,
    /// A task of the outermost workflow has a new status.
    Task(Step),
    /// With the run's exit status, unless it goes on without the debugger.
    Ended(Option<u8>),
}

/// Who is speaking.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Channel {
    /// The debugger, in whole lines.
    Debugger,
    /// A model's tokens, a command's output or the workflow's log, as they come.
    Stdout,
    Stderr,
}

impl Session {
    pub(crate) fn stop(&self) -> Result<&Stop, Error> {
        match &self.state {
            State::Stopped(stop) => Ok(stop),
            State::Running(_) => Err(Error::NotStopped),
            State::Preparing | State::Ended => Err(Error::NoRun),
        }
    }

    pub(crate) fn cursor(&self) -> Result<Point, Error> {
        self.stop().map(|stop| stop.point.clone())
    }

    pub(crate) fn is_running(&self) -> bool {
        matches!(self.state, State::Running(_))
    }

    pub(crate) fn is_continuing(&self) -> bool {
        matches!(self.state, State::Running(Goal::Continue))
    }

    pub(crate) fn take_updates(&mut self) -> Vec<Update> {
        std::mem::take(&mut self.updates)
    }

    /// Goes on from the stop. A run that is already going may be told to continue.
    pub(crate) fn go(&mut self, motion: Motion) -> Result<(), Error> {
        if self.is_running() && motion == Motion::Continue {
            return Ok(());
        }
        let stop = self.stop()?.clone();
        self.run.look_for_answers();
        match (motion, stop.point.moment()) {
            (Motion::Back | Motion::Reverse, _) => self.go_back(stop, motion),
            (_, Some(moment)) => self.go_forward(&stop.point, moment, motion),
            (_, None) => self.go_live(stop, motion),
        }
        Ok(())
    }

    /// Starts nothing more. Calls in flight go on.
    pub(crate) fn pause(&mut self) {
        if let State::Running(
            goal @ (Goal::Continue
            | Goal::Over(_)
            | Goal::Into(_)
            | Goal::Next(_)
            | Goal::Toward(_)),
        ) = &mut self.state
        {
            *goal = Goal::Pause;
        }
    }

    /// Does what can be done without waiting. True if there is more, as in a long run of pure steps.
    pub(crate) fn advance(&mut self) -> bool {
        if matches!(self.state, State::Preparing | State::Ended) {
            return false;
        }
        for _ in 0..NOTICES_PER_TURN {
            let is_busy = match &mut self.run.driver {
                // Decisions are made only between notices, when the journal and the holds agree.
                Driver::Live(host) => match host.try_next() {
                    Some(notice) => {
                        self.notice(notice);
                        true
                    }
                    None => self.schedule(),
                },
                Driver::Replay(_) | Driver::Followed(_) => self.follow(),
                Driver::None => false,
            };
            if !is_busy {
                return false;
            }
        }
        true
    }

    /// Waits until [`Self::advance`], which said whether it `is_busy`, may have more to do.
    /// Cancel-safe.
    pub(crate) async fn wait(&mut self, is_busy: bool) {
        if is_busy {
            return tokio::task::yield_now().await;
        }
        let is_active = !matches!(self.state, State::Preparing | State::Ended);
        let deadline = self.gate_deadline;
        match &mut self.run.driver {
            Driver::Live(host) if is_active => {
                let notice = match deadline {
                    Some(deadline) => tokio::time::timeout_at(deadline, host.next()).await.ok(),
                    None => Some(host.next().await),
                };
                if let Some(notice) = notice {
                    self.notice(notice);
                }
            }
            Driver::Followed(feed) if is_active => {
                if let Err(error) = feed.poll().await {
                    self.abandon(&error);
                }
            }
            _ => std::future::pending().await,
        }
    }

    fn notice(&mut self, notice: Notice) {
        match notice {
            Notice::Frame { frame, .. } => self.absorb(frame.event),
            Notice::Progress { step, stream, text } => self.relay(step, stream, &text),
            Notice::Held(hold) => self.arrivals.push_back(hold),
            Notice::Waiting => {}
            Notice::Ended(result) => self.conclude(result),
        }
    }

    /// Takes in a frame that has just been written.
    fn absorb(&mut self, event: Event) {
        let begins = matches!(event, Event::WorkflowStarted(_));
        if let (Event::Settled(_) | Event::AttemptFailed(_), Some(step)) = (&event, event.step()) {
            self.close_streams(step);
        }
        self.run.record(event);
        if begins {
            self.begin_journal();
        }
        self.narrate();
        self.watch_outputs();
        self.show_renewed_gate();
    }

    /// Every hold and every position is void.
    fn begin_journal(&mut self) {
        self.present = None;
        self.due.clear();
        self.arrivals.clear();
        self.unseen = Moment::default();
        self.breakpoints.forget_hits();
        self.updates.push(Update::Began);
        match &self.state {
            State::Running(Goal::Retrying(step)) => self.pursue(Goal::Toward(step.clone())),
            State::Stopped(_) => self.pursue(Goal::Next(Reason::Step)),
            _ => {}
        }
    }

    fn pursue(&mut self, goal: Goal) {
        if matches!(self.state, State::Stopped(_)) {
            self.updates.push(Update::Resumed);
        }
        self.run.show_newest();
        self.gate_deadline = None;
        self.state = State::Running(goal);
    }

    fn halt(&mut self, stop: Stop) {
        self.gate_deadline = None;
        self.introduce(&stop);
        self.state = State::Stopped(stop);
        self.updates.push(Update::Stopped);
    }
}
