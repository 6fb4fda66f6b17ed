//! The state machine, and what crosses its edge.
//!
//! A run is a tree. An *instance* is one workflow with its inputs; each admitted task of it is a
//! *job*; and a job may hold others: iterations, an agent's turns and tool calls, or a child's
//! instance. A job is prepared (`prepare`), reused if an earlier journal has it (`recall`), and
//! otherwise attempted (`attempt`, `dispatch`, `failure`) until it settles (`settle`) into its owner.

mod agent;
mod attempt;
mod child;
mod deadlock;
mod dispatch;
mod ending;
mod failure;
mod fan_out;
mod gate;
mod holds;
mod inspect;
mod instance;
mod job;
mod ledger;
mod overrides;
mod prepare;
mod recall;
mod schedule;
mod settle;
mod stop;
mod timeout;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use holdpoint_language::{Task, TaskId, Workflow};
use holdpoint_protocol::approval::Gate;
use holdpoint_protocol::journal::{Event, Scheduled};
use holdpoint_protocol::{Digest, Step, Timestamp};
use serde_json::{Map, Value};

pub use self::dispatch::{Begun, Offer, Returned};
use self::gate::Approvals;
pub use self::gate::{Ask, Guard};
use self::instance::Instance;
pub(crate) use self::instance::InstanceId;
pub use self::job::JobId;
use self::job::{Jobs, Rank, State};
use self::ledger::Ledger;
pub use self::overrides::{OverrideError, check_pin};
use crate::{HoldId, Memory, Secrets};

/// One run of a workflow.
pub struct Run {
    pub(crate) settings: Settings,
    pub(crate) secrets: Arc<Secrets>,
    memory: Memory,
    now: Timestamp,
    phase: Phase,
    pub(crate) instances: Vec<Instance>,
    jobs: Jobs,
    /// Work that follows from the last input. A queue, since a chain may be 100,000 tasks long.
    agenda: VecDeque<Work>,
    outputs: VecDeque<Output>,
    approvals: Approvals,
    holds: BTreeMap<Rank, HoldId>,
    /// The digest of each override in force, for tickets to bind.
    pub(crate) overrides: BTreeMap<Step, Digest>,
    /// The cleanups that have ended since their tasks last made a call.
    cleaned: BTreeSet<Step>,
    ledger: Ledger,
}

/// What holds for a whole run, beside its workflow and inputs.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub root: PathBuf,
    /// Takes the place of each workflow's default model.
    pub model: Option<String>,
    pub max_cost_usd: Option<f64>,
    pub scheduled: Scheduled,
    /// Spreads retries apart.
    pub seed: u64,
    /// Every step waits for [`Run::release`].
    pub stepping: bool,
    /// Outputs that stand in for steps, which then do not run.
    pub pins: BTreeMap<Step, Value>,
}

/// What a run asks of its host, in order.
#[derive(Debug)]
pub enum Output {
    /// To be journaled. Its secrets are masked.
    Event(Event),
    Command(Command),
}

#[derive(Debug)]
pub enum Command {
    /// A call is ready: see [`Run::offer`].
    Offer(JobId),
    /// Evaluate these jq programs by name, and report to [`Run::extracted`].
    Extract {
        job: JobId,
        programs: Vec<(String, String)>,
        input: Arc<Value>,
    },
    /// Wait, and report to [`Run::woke`], or to [`Run::timed_out`] if `timeout` comes first.
    Sleep {
        job: JobId,
        delay: Duration,
        timeout: Option<Duration>,
    },
    /// Drop the job's call, extraction or sleep, and report nothing.
    Abort(JobId),
    /// The job's side effect is no longer wanted, but its outcome is worth knowing. Let it finish
    /// for a moment, and then call [`Run::cut_short`].
    Hurry(JobId),
    /// A gate needs a ticket: see [`Run::ask`].
    Ask(Step),
    /// Nothing waits for this ticket any longer.
    Retire(Box<Gate>),
    /// A gate that asked again got another answer, so what was made of the first is out of date.
    /// The run must go on from its journal.
    Restart,
    Held(HoldId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    Running,
    /// Every task has settled, and a debugger has yet to let the run end.
    Finishing(HoldId),
    Ended,
}

#[derive(Clone, Copy, Debug)]
enum Work {
    /// Every producer of the task has settled.
    Admit(InstanceId, TaskId),
    /// The job is ready for its first or next attempt.
    Arrive(JobId),
    /// The task and its cleanups are over, and its dependants may learn so.
    Publish(InstanceId, TaskId),
}

impl Run {
    /// Begins a run of a workflow that checks, with every input bound. Whatever `memory` already
    /// holds is settled by the time this returns.
    pub fn new(
        workflow: Arc<Workflow>,
        inputs: Map<String, Value>,
        settings: Settings,
        secrets: Arc<Secrets>,
        memory: Memory,
        now: Timestamp,
    ) -> Self {
        let pins = settings.pins.iter();
        let overrides = pins
            .map(|(step, value)| (step.clone(), overrides::digest(value)))
            .collect();
        let mut run = Self {
            settings,
            secrets,
            memory,
            now,
            phase: Phase::Running,
            instances: Vec::new(),
            jobs: Jobs::default(),
            agenda: VecDeque::new(),
            outputs: VecDeque::new(),
            approvals: Approvals::default(),
            holds: BTreeMap::new(),
            overrides,
            cleaned: BTreeSet::new(),
            ledger: Ledger::default(),
        };
        run.at(now, |run| run.open(Instance::root(workflow, inputs)));
        run
    }

    pub fn next_output(&mut self) -> Option<Output> {
        self.outputs.pop_front()
    }

    pub fn has_ended(&self) -> bool {
        self.phase == Phase::Ended
    }

    /// The step of a job that is under way.
    pub fn step(&self, job: JobId) -> Option<&Step> {
        Some(&self.jobs.get(job)?.step)
    }

    /// The steps that are about to make a call, in no order.
    pub fn steps_to_run(&self) -> impl Iterator<Item = &Step> {
        let jobs = self.jobs.iter();
        jobs.filter(|job| matches!(job.state, State::Ready | State::Offered { .. }))
            .map(|job| &job.step)
    }

    /// Whether a side effect of unknown outcome lies inside a step that has been reused whole, such
    /// as a child that timed out. It cannot then run again in this journal.
    pub fn has_passed(&self, unsettled: &Step) -> bool {
        !self.memory.is_unsettled(unsettled)
    }

    /// Takes one input at the time `now`, and does all that follows from it.
    fn at<T>(&mut self, now: Timestamp, input: impl FnOnce(&mut Self) -> T) -> T {
        self.now = now;
        let result = input(self);
        while let Some(work) = self.agenda.pop_front() {
            match work {
                Work::Admit(instance, task) => self.admit(instance, task),
                Work::Arrive(job) => self.arrive(job),
                Work::Publish(instance, task) => self.publish(instance, task),
            }
        }
        result
    }

    fn task_of(&self, id: JobId) -> &Task {
        let job = &self.jobs[id];
        &self.instances[job.instance].workflow[job.task]
    }

    fn emit(&mut self, event: Event) {
        self.outputs
            .push_back(Output::Event(self.secrets.mask(event)));
    }

    fn command(&mut self, command: Command) {
        self.outputs.push_back(Output::Command(command));
    }
}
