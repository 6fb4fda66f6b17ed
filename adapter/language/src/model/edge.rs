//! Edges between tasks, and the outcomes that each lets through.

use super::{Status, TaskId};
use crate::Span;

/// A set of statuses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StatusSet(u8);

/// The value of an `after` entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Predicate {
    Success,
    Failure,
    Skipped,
    Terminal,
    Unwind,
}

/// An edge into a task. There is one for each reference, so a producer may have several.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    pub from: TaskId,
    pub kind: EdgeKind,
    /// The index in [`Task::with`](super::Task::with) of the binding that made it.
    pub binding: Option<usize>,
    /// The reference, or the key under `after`.
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EdgeKind {
    Value,
    TerminalObservation,
    FailureObservation,
    FanIn,
    /// Never [`Predicate::Unwind`], which schedules nothing.
    Control(Predicate),
}

impl Edge {
    /// The statuses of the producer that admit the consumer.
    pub fn pass_set(&self) -> StatusSet {
        self.kind.pass_set()
    }
}

impl EdgeKind {
    /// The edge made by reading `tasks.<name>.<field>`.
    pub fn for_field(field: &str) -> Self {
        match field {
            "status" | "cause" | "duration_ms" | "started_at" | "ended_at" => {
                Self::TerminalObservation
            }
            "error" => Self::FailureObservation,
            _ => Self::Value,
        }
    }

    pub fn pass_set(self) -> StatusSet {
        use Status::{Failure, Skipped, Success};
        StatusSet::of(match self {
            Self::Value => &[Success, Skipped],
            Self::FailureObservation => &[Failure, Skipped],
            Self::Control(Predicate::Success) => &[Success],
            Self::Control(Predicate::Failure) => &[Failure],
            Self::Control(Predicate::Skipped) => &[Skipped],
            Self::Control(Predicate::Terminal | Predicate::Unwind)
            | Self::TerminalObservation
            | Self::FanIn => &Status::ALL,
        })
    }

    /// Its name in the graph document.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Value => "value",
            Self::TerminalObservation => "terminal-observation",
            Self::FailureObservation => "failure-observation",
            Self::FanIn => "fan-in",
            Self::Control(_) => "control",
        }
    }
}

impl StatusSet {
    pub const EMPTY: Self = Self(0);
    pub const ALL: Self = Self(0b1111);

    pub fn of(statuses: &[Status]) -> Self {
        statuses.iter().copied().fold(Self::EMPTY, Self::with)
    }

    pub fn with(self, status: Status) -> Self {
        Self(self.0 | 1 << status as u8)
    }

    pub fn contains(self, status: Status) -> bool {
        self.with(status) == self
    }

    pub fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn is_empty(self) -> bool {
        self == Self::EMPTY
    }

    pub fn iter(self) -> impl Iterator<Item = Status> {
        Status::ALL
            .into_iter()
            .filter(move |&status| self.contains(status))
    }
}

impl Predicate {
    pub const ALL: [Self; 5] = [
        Self::Success,
        Self::Failure,
        Self::Skipped,
        Self::Terminal,
        Self::Unwind,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Success => "success",
            Self::Failure => "failure",
            Self::Skipped => "skipped",
            Self::Terminal => "terminal",
            Self::Unwind => "unwind",
        }
    }
}
