//! One step while it is under way.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use holdpoint_language::TaskId;
use holdpoint_language::laws::Decision;
use holdpoint_protocol::call::{Call, Impact, ToolCall};
use holdpoint_protocol::journal::{Settlement, TaskStarted};
use holdpoint_protocol::model::Usage;
use holdpoint_protocol::{Cancellation, Digest, Failure, Outcome, Step, Timestamp};
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::InstanceId;
use super::agent::Agent;
use super::fan_out::FanOut;
use super::timeout::{Budget, Deadline};
use crate::lineage::Lineage;
use crate::{AfterFailure, HoldId};

/// Names a step while it is under way. No id is used twice in a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct JobId(u64);

/// Orders steps depth first: the position of each enclosing step, and then its own.
pub(super) type Rank = Vec<usize>;

pub(super) struct Job {
    pub(super) step: Step,
    pub(super) instance: InstanceId,
    pub(super) task: TaskId,
    pub(super) role: Role,
    /// The job that this one is a part of.
    pub(super) parent: Option<JobId>,
    /// Its position among its siblings.
    pub(super) position: usize,
    pub(super) state: State,
    pub(super) body: Body,
    pub(super) attempt: u32,
    pub(super) lineage: Lineage,
    /// What it passes on instead, when a gate inside it takes over from those before it.
    pub(super) passes_on: Option<Lineage>,
    pub(super) budget: Option<Budget>,
    /// The timeout that its present call or backoff was given.
    pub(super) deadline: Option<Deadline>,
    /// Why it is being ended from outside, while its parts wind down.
    pub(super) stopping: Option<Stop>,
    pub(super) hold: Option<HoldId>,
    /// The call that a debugger put in place of the rendered one.
    pub(super) call_override: Option<Box<Call>>,
    /// For a container that an earlier journal settled: its start, journaled only once something
    /// inside it really runs.
    pub(super) unannounced: Option<Box<TaskStarted>>,
    /// How an earlier journal settled it.
    pub(super) past: Option<Box<Settlement>>,
    pub(super) facts: Facts,
}

/// What its settlement will say, beside the outcome.
#[derive(Default)]
pub(super) struct Facts {
    pub(super) started_at: Option<Timestamp>,
    pub(super) note: String,
    pub(super) input_hash: Option<Digest>,
    pub(super) impact: Option<Impact>,
    pub(super) usage: Option<Usage>,
    pub(super) why: Option<String>,
    pub(super) reused: bool,
    pub(super) overridden: bool,
}

#[derive(Clone)]
pub(super) enum Role {
    Task,
    Iteration { index: usize, items: Arc<[Value]> },
    Turn,
    ToolCall(Box<ToolCall>),
}

pub(super) enum State {
    /// Before an attempt.
    Ready,
    /// Its call waits for the host to begin it.
    Offered {
        call: Box<Call>,
        permits: Vec<Decision>,
    },
    Calling,
    /// It waits for the parts of its body, or for a person.
    Open,
    /// Its `extract` programs are at work on what will be this outcome.
    Extracting(Box<Outcome>),
    /// Held after a failed attempt.
    Failed {
        error: Box<Failure>,
        next: AfterFailure,
        propagated: bool,
    },
    BackingOff,
    /// Its `on_error.recover` reads a task that has yet to settle.
    Recovering(Box<Failure>),
}

pub(super) enum Body {
    /// One call, or nothing yet.
    Single,
    Gate,
    FanOut(Box<FanOut>),
    Agent(Box<Agent>),
    Child(InstanceId),
}

#[derive(Clone)]
pub(super) enum Stop {
    Cancel(Cancellation),
    Fail(Box<Failure>),
}

impl Job {
    pub(super) fn new(step: Step, instance: InstanceId, task: TaskId, role: Role) -> Self {
        Self {
            step,
            instance,
            task,
            role,
            parent: None,
            position: 0,
            state: State::Ready,
            body: Body::Single,
            attempt: 1,
            lineage: Lineage::default(),
            passes_on: None,
            budget: None,
            deadline: None,
            stopping: None,
            hold: None,
            call_override: None,
            unannounced: None,
            past: None,
            facts: Facts::default(),
        }
    }

    /// A part of this job, which is `id`.
    pub(super) fn part(&self, id: JobId, step: Step, role: Role, position: usize) -> Self {
        Self {
            parent: Some(id),
            position,
            lineage: self.lineage.clone(),
            ..Self::new(step, self.instance, self.task, role)
        }
    }

    pub(super) fn item(&self) -> Option<(usize, &Value)> {
        match &self.role {
            Role::Iteration { index, items } => Some((*index, items.get(*index)?)),
            _ => None,
        }
    }

    pub(super) fn is_inside_agent(&self) -> bool {
        matches!(self.role, Role::Turn | Role::ToolCall(_))
    }
}

/// The jobs under way. Indexing is for ids that the engine holds; a host's may be stale.
#[derive(Default)]
pub(super) struct Jobs {
    live: FxHashMap<JobId, Box<Job>>,
    held: FxHashMap<HoldId, JobId>,
    issued: u64,
}

impl Jobs {
    pub(super) fn insert(&mut self, job: Job) -> JobId {
        self.issued += 1;
        self.live.insert(JobId(self.issued), Box::new(job));
        JobId(self.issued)
    }

    pub(super) fn get(&self, id: JobId) -> Option<&Job> {
        self.live.get(&id).map(AsRef::as_ref)
    }

    pub(super) fn count(&self) -> usize {
        self.live.len()
    }

    /// `None` once the job has settled.
    pub(super) fn state(&self, id: JobId) -> Option<&State> {
        self.get(id).map(|job| &job.state)
    }

    /// Moves an offered job on to calling, and gives what it was offered with.
    pub(super) fn take_offer(&mut self, id: JobId) -> Option<(Box<Call>, Vec<Decision>)> {
        let state = &mut self.live.get_mut(&id)?.state;
        match std::mem::replace(state, State::Calling) {
            State::Offered { call, permits } => Some((call, permits)),
            other => {
                *state = other;
                None
            }
        }
    }

    pub(super) fn remove(&mut self, id: JobId) -> Option<Box<Job>> {
        self.live.remove(&id)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Job> {
        self.live.values().map(AsRef::as_ref)
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Job> {
        self.live.values_mut().map(AsMut::as_mut)
    }

    /// `id`, and then each job that it is inside.
    pub(super) fn ancestry(&self, id: JobId) -> impl Iterator<Item = JobId> {
        std::iter::successors(Some(id), |&id| self[id].parent)
    }

    pub(super) fn rank(&self, id: JobId) -> Rank {
        let mut rank: Rank = self.ancestry(id).map(|id| self[id].position).collect();
        rank.reverse();
        rank
    }

    pub(super) fn fresh_hold(&mut self) -> HoldId {
        self.issued += 1;
        HoldId(self.issued)
    }

    pub(super) fn hold(&mut self, id: JobId) -> HoldId {
        let hold = self.fresh_hold();
        self[id].hold = Some(hold);
        self.held.insert(hold, id);
        hold
    }

    /// Whether it was held.
    pub(super) fn unhold(&mut self, id: JobId) -> bool {
        let hold = self[id].hold.take();
        hold.is_some_and(|hold| self.held.remove(&hold).is_some())
    }

    pub(super) fn held(&self, hold: HoldId) -> Option<JobId> {
        self.held.get(&hold).copied()
    }
}

impl Index<JobId> for Jobs {
    type Output = Job;

    fn index(&self, id: JobId) -> &Job {
        &self.live[&id]
    }
}

impl IndexMut<JobId> for Jobs {
    fn index_mut(&mut self, id: JobId) -> &mut Job {
        self.live
            .get_mut(&id)
            .expect("the engine names only jobs that are under way")
    }
}
