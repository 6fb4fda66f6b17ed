//! One task: its boundary, its policies and its place in the graph.

use std::time::Duration;

use holdpoint_protocol::{Category, Failure};
use serde_json::Value;

use super::{Edge, EdgeKind, Predicate, Verb};
use crate::catalogue::PROMPT_TOOL;
use crate::expr::{Data, Field, Reference, Scope, Template, describe};
use crate::types::Type;
use crate::{Name, Span, Spanned};

/// A task's position in [`Workflow::tasks`](super::Workflow::tasks).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TaskId(usize);

#[derive(Clone, Debug, Default)]
pub struct Task {
    pub id: TaskId,
    /// Its key.
    pub name: Name,
    /// From its key to the end of its body.
    pub span: Span,
    /// The [`Node::id`](crate::yaml::Node::id) of its body.
    pub node: usize,
    pub verb: Verb,
    /// The key that names the verb.
    pub verb_span: Span,
    pub with: Vec<Field>,
    pub after: Vec<After>,
    pub group: Option<Name>,
    /// A boolean scalar, or a string that is one expression.
    pub when: Option<Box<Data>>,
    pub for_each: Option<Box<ForEach>>,
    pub retry: Option<Box<Retry>>,
    pub on_error: Option<Box<OnError>>,
    pub timeout: Option<Spanned<Duration>>,
    pub extract: Vec<Extract>,
    pub returns: Option<Box<Spanned<Type>>>,
    pub lift: Vec<Lift>,

    /// The edges that schedule it: those of `with`, then those of `after`.
    pub edges: Vec<Edge>,
    /// The tasks that have an edge from it, each once, in source order.
    pub dependants: Vec<TaskId>,
    /// The producers that it cleans up after (`after: {x: unwind}`).
    pub unwinds: Vec<TaskId>,
    /// The tasks that clean up after it, in source order.
    pub cleanups: Vec<TaskId>,
    /// The tasks that `on_error.recover` reads, each once.
    pub recovery_sources: Vec<TaskId>,
    /// The length of the longest chain of edges that leads to it.
    pub wave: usize,
}

/// An entry of `after`.
#[derive(Clone, Debug)]
pub struct After {
    pub task: Name,
    pub predicate: Spanned<Predicate>,
}

#[derive(Clone, Debug)]
pub struct ForEach {
    /// The `for_each` key.
    pub span: Span,
    pub items: Data,
    pub max_parallel: Option<usize>,
    /// The most items that the collection may have.
    pub max_items: Option<usize>,
    pub fail_fast: bool,
}

/// A retry policy, with the defaults filled in.
#[derive(Clone, Debug)]
pub struct Retry {
    /// The `retry` key.
    pub span: Span,
    pub max_attempts: u32,
    pub backoff_ms: u64,
    pub strategy: Backoff,
    pub backoff_max_ms: u64,
    pub jitter: bool,
    /// When present, exactly these codes are retried, transient or not.
    pub on_codes: Option<Vec<Name>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backoff {
    Fixed,
    Linear,
    Exponential,
}

#[derive(Clone, Debug)]
pub struct OnError {
    /// The `on_error` key.
    pub span: Span,
    pub action: Recovery,
    /// When present, the action applies to these codes alone.
    pub on_codes: Option<Vec<Name>>,
}

#[derive(Clone, Debug)]
pub enum Recovery {
    Recover(Data),
    Skip,
}

/// A named jq program over the task's output.
#[derive(Clone, Debug)]
pub struct Extract {
    pub name: Name,
    pub program: Name,
}

/// An author's exemption from one law.
#[derive(Clone, Debug)]
pub struct Lift {
    pub span: Span,
    pub law: Law,
    /// The value that is trusted, as in `inputs.path`. Only [`Law::Taint`] has one.
    pub from: Option<Name>,
    pub because: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Law {
    Taint,
    DataAsCode,
}

/// The part of a task in which a template stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Surface {
    /// The binding at this index of [`Task::with`].
    With(usize),
    When,
    /// `for_each.items`.
    Items,
    /// Any field of the verb.
    Body,
    /// `on_error.recover`.
    Recover,
}

impl TaskId {
    pub fn new(index: usize) -> Self {
        Self(index)
    }

    pub fn index(self) -> usize {
        self.0
    }
}

impl Task {
    /// The fields of every task's record, which no binding may be named after.
    pub const RECORD_FIELDS: [&str; 6] = [
        "output",
        "status",
        "error",
        "started_at",
        "ended_at",
        "duration_ms",
    ];

    /// The fields that `tasks.<name>.` can be followed by.
    pub fn readable_fields(&self) -> impl Iterator<Item = &str> + Clone {
        let bindings = self.extract.iter().map(|binding| binding.name.as_str());
        Self::RECORD_FIELDS
            .into_iter()
            .chain(["cause"])
            .chain(bindings)
    }

    /// The edge that reading `field` of this task makes. A binding may be called `cause`.
    pub(crate) fn edge_for(&self, field: &str) -> EdgeKind {
        if field == "cause"
            && self
                .extract
                .iter()
                .any(|binding| binding.name.value == field)
        {
            return EdgeKind::Value;
        }
        EdgeKind::for_field(field)
    }

    /// Whether it is cleanup, which runs when its producer ends and is outside the schedule.
    pub fn is_cleanup(&self) -> bool {
        let unwinds = |after: &After| *after.predicate == Predicate::Unwind;
        self.after.iter().any(unwinds)
    }

    /// The workflow that it calls, if that could be loaded.
    pub fn callee(&self) -> Option<&super::Workflow> {
        self.verb.child()?.workflow.as_deref()
    }

    /// Whether it asks a person, and waits for the answer.
    pub fn is_gate(&self) -> bool {
        self.verb
            .tool()
            .is_some_and(|tool| tool.value == PROMPT_TOOL)
    }

    /// The value of the `with` binding called `name`.
    pub fn binding(&self, name: &str) -> Option<&Data> {
        Field::find(&self.with, name)
    }

    /// The value of `on_error.recover`.
    pub fn recover(&self) -> Option<&Data> {
        match &self.on_error.as_ref()?.action {
            Recovery::Recover(value) => Some(value),
            Recovery::Skip => None,
        }
    }

    /// Calls `visit` on every template of the task.
    pub fn each_template<'a>(&'a self, visit: &mut impl FnMut(Surface, &'a Template)) {
        let bindings = self.with.iter().enumerate();
        let boundary = bindings
            .map(|(index, binding)| (Surface::With(index), Some(&binding.value)))
            .chain([
                (Surface::When, self.when.as_deref()),
                (
                    Surface::Items,
                    self.for_each.as_ref().map(|each| &each.items),
                ),
                (Surface::Recover, self.recover()),
            ]);
        for (surface, data) in boundary {
            if let Some(data) = data {
                data.each_template(&mut |template| visit(surface, template));
            }
        }
        self.verb
            .each_template(&mut |template| visit(Surface::Body, template));
    }

    /// Calls `visit` on every reference that the task reads.
    pub fn each_reference<'a>(&'a self, visit: &mut impl FnMut(Surface, &'a Reference)) {
        self.each_template(&mut |surface, template| {
            template.each_reference(&mut |reference| visit(surface, reference));
        });
    }
}

impl ForEach {
    /// The collection, which must be a list of no more than `max_items`.
    pub fn eval(&self, scope: &dyn Scope) -> Result<Vec<Value>, Failure> {
        let problem = match (self.items.eval(scope)?.into_owned(), self.max_items) {
            (Value::Array(items), Some(most)) if items.len() > most => {
                format!(
                    "`for_each` has {} items, and `max_items` is {most}",
                    items.len()
                )
            }
            (Value::Array(items), _) => return Ok(items),
            (other, _) => format!("`for_each` takes a list, not {}", describe(&other)),
        };
        Err(Failure::new(
            "NIKA-VAR-006",
            Category::VariableError,
            problem,
        ))
    }
}

impl Retry {
    /// The pause after attempt number `attempt` (from 1) has failed, before any jitter.
    pub fn delay(&self, attempt: u32) -> Duration {
        let factor = match self.strategy {
            Backoff::Fixed => 1,
            Backoff::Linear => u64::from(attempt),
            Backoff::Exponential => 2_u64.saturating_pow(attempt.saturating_sub(1)),
        };
        Duration::from_millis(
            self.backoff_ms
                .saturating_mul(factor)
                .min(self.backoff_max_ms),
        )
    }
}
