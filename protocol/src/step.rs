//! The name of one piece of a run's work.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// Names a task, an iteration, an agent turn or a tool call, through any child workflows.
///
/// | Step | Names |
/// |---|---|
/// | `draft` | a task |
/// | `draft[3]` | its fourth iteration |
/// | `research#2` | an agent's second turn |
/// | `research#2.1` | the first tool call of that turn |
/// | `audit/scan` | task `scan` of the workflow that `audit` calls |
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Step(Arc<str>);

impl Step {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn iteration(&self, index: usize) -> Self {
        format!("{self}[{index}]").as_str().into()
    }

    /// Turns count from one.
    pub fn turn(&self, turn: u32) -> Self {
        format!("{self}#{turn}").as_str().into()
    }

    /// A tool call of this turn, counting from one.
    pub fn tool_call(&self, call: usize) -> Self {
        format!("{self}.{call}").as_str().into()
    }

    /// A task of the workflow that this step calls.
    pub fn child_task(&self, task: &str) -> Self {
        format!("{self}/{task}").as_str().into()
    }

    /// The step that this one is a part of.
    pub fn parent(&self) -> Option<Self> {
        self.0.rfind(SEPARATORS).map(|at| self.0[..at].into())
    }

    /// The step that called the workflow in which this one runs.
    pub fn caller(&self) -> Option<Self> {
        self.0.rsplit_once('/').map(|(caller, _)| caller.into())
    }

    /// The id of the task that this step is or belongs to, in its own workflow.
    pub fn task(&self) -> &str {
        task_of(self.local())
    }

    /// The id of each calling task, outermost first, and then [`Self::task`].
    pub fn tasks(&self) -> impl Iterator<Item = &str> {
        self.0.split('/').map(task_of)
    }

    /// The iteration that this step is or belongs to, in its own workflow.
    pub fn index(&self) -> Option<usize> {
        let (_, rest) = self.local().split_once('[')?;
        rest.split_once(']')?.0.parse().ok()
    }

    /// Whether this is a whole task, and not a part of one.
    pub fn is_task(&self) -> bool {
        !self.local().contains(SEPARATORS)
    }

    /// Whether this is an agent's turn or tool call.
    pub fn is_inside_agent(&self) -> bool {
        self.local().contains('#')
    }

    /// Whether this step is `other` or a part of it.
    pub fn is_within(&self, other: &Self) -> bool {
        let rest = self.0.strip_prefix(other.as_str());
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(SEPARATORS))
    }

    /// This step as the workflow that `caller` called would name it.
    pub fn relative_to(&self, caller: &Self) -> Option<Self> {
        let rest = self.0.strip_prefix(caller.as_str())?;
        rest.strip_prefix('/').map(Self::from)
    }

    fn local(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }
}

const SEPARATORS: [char; 4] = ['[', '#', '.', '/'];

fn task_of(segment: &str) -> &str {
    segment.split(SEPARATORS).next().unwrap_or_default()
}

impl From<&str> for Step {
    fn from(name: &str) -> Self {
        Self(name.into())
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl fmt::Debug for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parents_lead_back_to_the_outermost_task() {
        let inner = Step::from("audit").iteration(2).child_task("scan");
        let call = inner.turn(3).tool_call(1);
        let chain: Vec<_> = std::iter::successors(Some(call), Step::parent).collect();
        let names: Vec<_> = chain.iter().map(Step::as_str).collect();
        let expected = "audit[2]/scan#3.1 audit[2]/scan#3 audit[2]/scan audit[2] audit";
        assert_eq!(names.join(" "), expected);
        assert_eq!(chain[0].tasks().collect::<Vec<_>>(), ["audit", "scan"]);
        assert_eq!((chain[0].index(), chain[3].index()), (None, Some(2)));
    }

    #[test]
    fn a_shared_prefix_is_not_containment() {
        assert!(Step::from("pay[10]").is_within(&"pay".into()));
        assert!(!Step::from("payroll").is_within(&"pay".into()));
        assert!(!Step::from("ask#10").is_within(&"ask#1".into()));
    }
}
