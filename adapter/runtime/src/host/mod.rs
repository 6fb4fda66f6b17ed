//! One live run: the engine, its journal and its calls, driven by whoever polls it.
//!
//! Each round tells the engine what has finished, journals what it says, syncs once if anything
//! calls for that, and only then starts calls and hands out notices.

mod calls;
mod children;
mod ending;
mod flights;
mod gates;
mod journal;
mod progress;
mod queue;
mod retry;
mod stepping;

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::Path;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use holdpoint_effects::Effects;
use holdpoint_engine::{Command, HoldId, JobId, Output, Run};
use holdpoint_language::Checked;
use holdpoint_protocol::journal::{Event, Frame, Inherited, Prologue, Sources};
use holdpoint_protocol::reply::Reply;
use holdpoint_protocol::{Digest, Report, Step};
use holdpoint_store::claims::Lease;
use holdpoint_store::journal::Writer;

use self::calls::Launching;
use self::ending::{Phase, Winding};
use self::flights::Flights;
use self::journal::Journal;
pub use self::progress::Stream;
use self::progress::Streams;
use self::queue::Queue;
pub use self::retry::Retry;
use self::stepping::Reviewed;
use crate::start::Makings;
use crate::{Launch, Refusal, Runtime, Workflow};

/// How many rounds may pass before the caller's other work gets a turn.
const ROUNDS_PER_TURN: u32 = 64;

/// One live run. Dropping it ends its calls, and leaves a journal that resumes.
pub struct Host {
    runtime: Runtime,
    /// How the run is taken up again, if it goes on in a new journal.
    relaunch: Launch,
    makings: Makings,
    run: Run,
    effects: Arc<Effects>,
    journal: Journal,
    phase: Phase,
    notices: VecDeque<Notice>,
    queue: Queue,
    /// Calls that are journaled as started, and wait for that to be durable.
    launching: Vec<Launching>,
    flights: Flights,
    streams: Streams,
    /// The tickets that this journal shows.
    journaled: HashSet<Digest>,
    reviewed: HashMap<JobId, Reviewed>,
    /// The refusal of an answer that came with the resume, to be reported at the end.
    refusal: Option<Reply>,
    /// When the run was due to start.
    scheduled_for: Option<jiff::Timestamp>,
    /// How far `nika:wait` has moved a virtual clock.
    waited: jiff::SignedDuration,
    has_said_waiting: bool,
    /// A cancel came when the journal was already closed, so it is for the next one, if any.
    is_cancel_pending: bool,
    rounds: u32,
    /// Last, so that it outlives the calls when the host is dropped.
    lease: Option<Lease>,
}

/// What a host tells whoever drives it. Secrets are masked throughout.
#[derive(Debug)]
pub enum Notice {
    /// It is journaled, and synced if it must be. `line` is the journal's own text.
    Frame {
        frame: Frame,
        line: String,
    },
    /// A piece of a model's reply or of a command's output. It is not journaled.
    Progress {
        step: Step,
        stream: Stream,
        text: String,
    },
    Held(HoldId),
    /// Nothing more happens until a hold is released or a gate is answered.
    Waiting,
    /// The lease is released, and every call is over. An error is the reply that stopped the run.
    Ended(Result<Report, Reply>),
}

/// What a new journal begins with.
pub(crate) struct Opening {
    pub(crate) lease: Lease,
    pub(crate) writer: Writer,
    pub(crate) inherited: Option<Inherited>,
    pub(crate) compat: Option<String>,
    /// What the person should know about this start.
    pub(crate) notices: Vec<String>,
}

impl Host {
    pub(crate) fn open(
        runtime: &Runtime,
        launch: &Launch,
        makings: Makings,
        run: Run,
        opening: Opening,
    ) -> Result<Box<Self>, Refusal> {
        let Opening {
            lease,
            writer,
            inherited,
            compat,
            mut notices,
        } = opening;
        runtime
            .store
            .register(&lease, writer.path(), &makings.provenance)?;
        let prologue = Prologue {
            resume_compat: compat,
            holdpoint: Some(makings.provenance.clone()),
            ..Prologue::clone(&makings.prepared.identity)
        };
        if prologue.sandbox == "noop" && makings.prepared.runs_commands() {
            notices.push(
                "this system has no sandbox, so commands are not confined to their permits"
                    .to_owned(),
            );
        }
        let sources = Sources {
            files: makings.prepared.sources(),
            inputs: makings.secrets.mask(makings.given.clone()),
            scheduled: makings.scheduled.clone(),
        };
        let mut host = Box::new(Self {
            runtime: runtime.clone(),
            relaunch: Launch {
                job: launch.job.clone(),
                attended: launch.attended,
                stepping: launch.stepping,
                ..Launch::new(
                    Workflow::Prepared(makings.prepared.clone()),
                    launch.caller.clone(),
                )
            },
            scheduled_for: makings.scheduled.scheduled_for.parse().ok(),
            makings,
            run,
            effects: Arc::new(Effects::new((*runtime.setup).clone())),
            journal: Journal::new(writer),
            phase: Phase::Running,
            notices: VecDeque::new(),
            queue: Queue::default(),
            launching: Vec::new(),
            flights: Flights::default(),
            streams: Streams::new(),
            journaled: HashSet::new(),
            reviewed: HashMap::new(),
            refusal: None,
            waited: jiff::SignedDuration::ZERO,
            has_said_waiting: false,
            is_cancel_pending: false,
            rounds: 0,
            lease: Some(lease),
        });
        host.record(Event::WorkflowStarted(Box::new(prologue)));
        host.record(Event::Sources(Box::new(sources)));
        if let Some(inherited) = inherited {
            host.record(Event::Inherited(Box::new(inherited)));
        }
        for message in notices {
            host.warn(Step::from(""), message);
        }
        // A journal that cannot be written is refused here, before an answer is consumed.
        host.journal.flush()?;
        Ok(host)
    }

    /// Drives the run to its next notice. Cancel-safe. After [`Notice::Ended`] it never returns.
    pub async fn next(&mut self) -> Notice {
        std::future::poll_fn(|context| self.poll_next(context)).await
    }

    /// The next notice, if it takes no waiting.
    pub fn try_next(&mut self) -> Option<Notice> {
        match self.poll_next(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(notice) => Some(notice),
            Poll::Pending => None,
        }
    }

    pub fn checked(&self) -> &Arc<Checked> {
        &self.makings.prepared.checked
    }

    /// The journal that is being written.
    pub fn trace(&self) -> &Path {
        self.journal.path()
    }

    /// The calls and backoffs that are under way or about to be.
    pub fn in_flight(&self) -> Vec<Step> {
        let jobs = self.flights.jobs().chain(self.queue.jobs());
        let mut jobs: Vec<_> = jobs.collect();
        jobs.sort_unstable();
        jobs.into_iter()
            .filter_map(|job| self.run.step(job).cloned())
            .collect()
    }

    fn poll_next(&mut self, context: &mut Context) -> Poll<Notice> {
        loop {
            if let Some(notice) = self.notices.pop_front() {
                return Poll::Ready(notice);
            }
            if matches!(self.phase, Phase::Over) {
                return Poll::Pending;
            }
            self.work();
            if !self.notices.is_empty() {
                continue;
            }
            self.rounds += 1;
            if self.rounds.is_multiple_of(ROUNDS_PER_TURN) {
                context.waker().wake_by_ref();
                return Poll::Pending;
            }
            if self.land(context) || self.watch_claims(context) || self.when_idle(context) {
                continue;
            }
            // Whoever follows the journal sees all that has happened before the run waits.
            match self.journal.flush() {
                Ok(()) => return Poll::Pending,
                Err(error) => self.halt(error.into()),
            }
        }
    }

    /// Does all that the engine asks for, short of waiting.
    fn work(&mut self) {
        loop {
            while let Some(output) = self.run.next_output() {
                self.has_said_waiting = false;
                match output {
                    Output::Event(event) => self.record(event),
                    Output::Command(command) => self.obey(command),
                }
            }
            if !self.begin_next_call() {
                break;
            }
        }
        // Sync first: after a crash, the journal must show that these calls may have been made.
        match self.journal.commit(&mut self.notices) {
            Ok(()) => self.launch(),
            Err(error) => {
                self.abandon_launches();
                self.halt(error.into());
            }
        }
    }

    fn obey(&mut self, command: Command) {
        let outcome = match command {
            Command::Offer(job) => return self.queue.push(job),
            Command::Extract {
                job,
                programs,
                input,
            } => return self.extract(job, programs, input),
            Command::Sleep {
                job,
                delay,
                timeout,
            } => return self.sleep(job, delay, timeout),
            Command::Hurry(job) => return self.hurry(job),
            Command::Held(hold) => return self.journal.follow_with(Notice::Held(hold)),
            Command::Restart => return self.wind_down(Winding::Restart(Box::default())),
            Command::Abort(job) => self.abort(job),
            Command::Ask(gate) => self.find_ticket(&gate),
            Command::Retire(gate) => self.retire(*gate),
        };
        if let Err(reply) = outcome {
            self.halt(reply);
        }
    }
}
