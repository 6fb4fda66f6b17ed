//! The whole workflow, and lookups in it.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::definition::Digests;
use super::{Constant, Input, Output, RunSettings, Secret, Task, TaskId};
use crate::expr::{Root, Template};
use crate::permits::Permits;
use crate::yaml::Document;
use crate::{Name, Spanned};

/// Declarations by name, in source order.
pub(crate) type Named<T> = IndexMap<String, T, FxBuildHasher>;

/// One workflow file, with every file that it names already read.
#[derive(Clone, Debug, Default)]
pub struct Workflow {
    /// As it was given to the check. A child's is its parent's folder joined to what that wrote.
    pub path: PathBuf,
    /// The text and its YAML tree.
    pub document: Arc<Document>,
    /// The value of `nika`.
    pub name: Name,
    /// The default model of `infer` and `agent`.
    pub model: Option<Template>,
    pub inputs: Named<Input>,
    pub constants: Named<Constant>,
    pub secrets: Named<Secret>,
    /// `None` when the file has no block, which grants as little as an empty one.
    pub permits: Option<Spanned<Permits>>,
    pub run: RunSettings,
    /// In source order. Index the workflow with a [`TaskId`] to get one.
    pub tasks: Vec<Task>,
    pub outputs: Named<Output>,
    /// Each group's members, in source order.
    pub groups: Named<Vec<TaskId>>,
    /// The tasks by wave, and in source order within a wave, so that each follows its producers.
    /// Cleanup that nothing waits for comes last. Tasks on or behind a cycle are left out.
    pub order: Vec<TaskId>,
    pub(crate) ids: FxHashMap<String, TaskId>,
    pub(crate) digests: OnceLock<Digests>,
}

impl Workflow {
    pub fn text(&self) -> &str {
        self.document.text()
    }

    pub fn task_id(&self, name: &str) -> Option<TaskId> {
        self.ids.get(name).copied()
    }

    pub fn task(&self, name: &str) -> Option<&Task> {
        self.task_id(name).map(|id| &self[id])
    }

    /// The names that can follow `root` in `task`, or in the envelope.
    pub fn names_under<'a>(&'a self, root: &Root, task: Option<&'a Task>) -> Vec<&'a str> {
        fn keys<T>(named: &Named<T>) -> Vec<&str> {
            named.keys().map(String::as_str).collect()
        }
        match root {
            Root::Inputs => keys(&self.inputs),
            Root::Const => keys(&self.constants),
            Root::Secrets => keys(&self.secrets),
            Root::Group => keys(&self.groups),
            Root::Tasks => self.tasks.iter().map(|task| task.name.as_str()).collect(),
            Root::With => task
                .iter()
                .flat_map(|task| &task.with)
                .map(|binding| binding.name.as_str())
                .collect(),
            Root::Run => vec!["scheduled_for", "missed"],
            Root::Item | Root::Index | Root::Unknown(_) => Vec::new(),
        }
    }

    /// For each task, whether `task` could wait for it without making a cycle.
    pub fn possible_producers(&self, task: &Task) -> Vec<bool> {
        let mut possible = vec![true; self.tasks.len()];
        let mut pending = vec![task.id];
        while let Some(id) = pending.pop() {
            if std::mem::take(&mut possible[id.index()]) {
                pending.extend(self[id].dependants.iter().chain(&self[id].cleanups));
            }
        }
        possible
    }

    /// The task whose key or body touches `offset`.
    pub fn task_at(&self, offset: usize) -> Option<&Task> {
        let after = self.tasks.partition_point(|task| task.span.start <= offset);
        self.tasks[..after]
            .last()
            .filter(|task| task.span.touches(offset))
    }
}

impl std::ops::Index<TaskId> for Workflow {
    type Output = Task;

    fn index(&self, id: TaskId) -> &Task {
        &self.tasks[id.index()]
    }
}
