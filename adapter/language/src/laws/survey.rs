//! What a workflow's tasks need from `permits:`, and the kinds of effect that each can have.

use std::borrow::Cow;

use super::needs;
use crate::catalogue::{self, Access};
use crate::permits::{self, Grant, Permits};
use crate::{Span, TaskId, Workflow};

/// A workflow with the needs of all its tasks.
pub(crate) struct Survey<'a> {
    pub(crate) workflow: &'a Workflow,
    pub(crate) permits: Cow<'a, Permits>,
    /// In the order of the tasks. A workflow that is called many times has its needs listed once.
    pub(crate) needs: Vec<Need>,
    first_callers: Vec<TaskId>,
    effects: Vec<Effects>,
}

#[derive(Clone, Debug)]
pub(crate) struct Need {
    pub(crate) task: TaskId,
    pub(crate) span: Span,
    pub(crate) grant: Grant,
    pub(crate) basis: Basis,
    /// The path is a folder, in which the task uses files that it does not name.
    pub(crate) is_folder: bool,
    /// The need is that of a workflow which the task calls.
    pub(crate) in_child: bool,
}

/// How a need is known.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Basis {
    /// From what the author wrote or vouched for.
    Written,
    /// From the default of this input, which a caller may replace.
    Default(String),
    /// A skill, a prompt or a schema, which is judged before it is loaded.
    Loaded,
    /// In outline, with `*` for what is computed. Only the run can judge it.
    Outline,
    /// Not at all. The grant holds the template as it was written.
    Unknown,
}

/// The kinds of effect that a task can have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Effects(u8);

impl Effects {
    pub(crate) const EXEC: Self = Self(1);
    pub(crate) const READ: Self = Self(2);
    pub(crate) const WRITE: Self = Self(4);
    pub(crate) const FETCH: Self = Self(8);
    pub(crate) const NOTIFY: Self = Self(16);
    pub(crate) const MCP: Self = Self(32);
    pub(crate) const NET: Self = Self::FETCH.with(Self::NOTIFY);
    /// Brings in content that the author did not write.
    pub(crate) const INGRESS: Self = Self::EXEC.with(Self::FETCH).with(Self::MCP);
    /// Can change the world, or send data to it.
    pub(crate) const EGRESS: Self = Self::INGRESS.with(Self::WRITE).with(Self::NOTIFY);

    pub(crate) const fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(crate) fn any(self, kinds: Self) -> bool {
        self.0 & kinds.0 != 0
    }

    fn of(grant: &Grant) -> Self {
        let of_access = |access: &Access| match access {
            Access::Read | Access::Walk => Self::READ,
            Access::Write | Access::WriteInto => Self::WRITE,
            Access::Request => Self::NOTIFY,
        };
        match grant {
            Grant::Program(_) | Grant::AnyProgram => Self::EXEC,
            Grant::Tool(tool) if tool == "nika:fetch" => Self::FETCH,
            Grant::Tool(tool) => catalogue::builtin(tool).map_or(Self::MCP, |builtin| {
                let accesses = builtin.args.iter().flat_map(|arg| arg.access);
                accesses.map(of_access).fold(Self::default(), Self::with)
            }),
            Grant::Read(_) | Grant::Write(_) | Grant::Host(_) => Self::default(),
        }
    }
}

impl<'a> Survey<'a> {
    pub(crate) fn of(workflow: &'a Workflow) -> Self {
        let needs = needs::of(workflow);
        let mut effects = vec![Effects::default(); workflow.tasks.len()];
        for need in &needs {
            let effects = &mut effects[need.task.index()];
            *effects = effects.with(Effects::of(&need.grant));
        }
        let declared = workflow
            .permits
            .as_ref()
            .map(|permits| Cow::Borrowed(&permits.value));
        Self {
            workflow,
            permits: declared.unwrap_or_default(),
            needs,
            first_callers: needs::first_callers(workflow).collect(),
            effects,
        }
    }

    /// What the task can do, itself or through its agent's tools or the workflow that it calls.
    pub(crate) fn effects(&self, task: TaskId) -> Effects {
        self.effects[self.first_callers[task.index()].index()]
    }

    pub(crate) fn needs(&self, task: TaskId) -> &[Need] {
        let task = self.first_callers[task.index()];
        let start = self.needs.partition_point(|need| need.task < task);
        &self.needs[start..self.needs.partition_point(|need| need.task <= task)]
    }
}

impl Need {
    pub(crate) fn is_met_by(&self, permits: &Permits) -> bool {
        match (&self.grant, &self.basis) {
            (Grant::Program(_), Basis::Unknown) => permits.exec != permits::Exec::Denied,
            (Grant::Read(_), Basis::Unknown | Basis::Outline) => !permits.read.is_empty(),
            (Grant::Write(_), Basis::Unknown | Basis::Outline) => !permits.write.is_empty(),
            (Grant::Host(_), Basis::Unknown) => !permits.hosts.is_empty(),
            (Grant::Read(folder), _) if self.is_folder => permits.read.reaches(folder),
            (Grant::Write(folder), _) if self.is_folder => permits.write.reaches(folder),
            (grant, _) => permits.allows(grant),
        }
    }

    /// Whether the checker refuses the workflow if this is not met, rather than leave it to the run.
    pub(crate) fn is_static(&self) -> bool {
        match self.basis {
            Basis::Written | Basis::Default(_) => true,
            Basis::Unknown => matches!(self.grant, Grant::Program(_)),
            Basis::Loaded | Basis::Outline => false,
        }
    }

    /// The entry that would meet this need, unless it cannot be told.
    pub(crate) fn entry(&self) -> Option<Grant> {
        let inside = |folder: &str| format!("{}/**", folder.trim_end_matches('/'));
        Some(match &self.grant {
            Grant::Program(_) if self.basis == Basis::Unknown => Grant::AnyProgram,
            _ if self.basis == Basis::Unknown => return None,
            Grant::Read(folder) if self.is_folder => Grant::Read(inside(folder)),
            Grant::Write(folder) if self.is_folder => Grant::Write(inside(folder)),
            grant => grant.clone(),
        })
    }
}
