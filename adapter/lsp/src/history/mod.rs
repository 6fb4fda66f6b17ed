//! What journals say of a workflow file: its last run, and the gates that wait in it.
//!
//! Everything here blocks on the disk, so it runs off the thread that takes edits. While nothing
//! changes, a question costs a few `stat` calls and one for each run at a gate, however many
//! runs are stored.

mod last_run;
mod project;
mod subjects;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use holdpoint_protocol::approval::Gate;
use holdpoint_store::Store;

pub(crate) use self::last_run::{LastRun, TaskRun};
use self::project::Project;

/// The runs of one file.
#[derive(Debug, Default)]
pub(crate) struct Runs {
    pub(crate) last: Option<Arc<LastRun>>,
    /// The gates that take an answer, by the task in this file that holds them.
    gates: BTreeMap<String, Vec<Gate>>,
}

impl Runs {
    pub(crate) fn gates_at(&self, task: &str) -> &[Gate] {
        self.gates.get(task).map_or(&[], Vec::as_slice)
    }
}

/// What has been read so far, by project root.
pub(crate) struct History {
    home: Option<PathBuf>,
    projects: BTreeMap<PathBuf, Project>,
}

impl History {
    pub(crate) fn new(home: Option<PathBuf>) -> Self {
        let projects = BTreeMap::new();
        Self { home, projects }
    }

    /// The runs of `file`, a canonical path. A run's journal is kept where it was started, which
    /// may be any folder above the file.
    pub(crate) fn runs_of(&mut self, file: &Path) -> Runs {
        let mut runs = Runs::default();
        for root in file.ancestors().skip(1) {
            let store = Store::open(root, self.home.as_deref());
            if !self.projects.contains_key(root) && !store.traces().is_dir() {
                continue;
            }
            let project = self.projects.entry(root.to_owned());
            let project = project.or_insert_with(|| Project::new(root, store));
            project.refresh();
            let found = project.last_run(file).into_iter().chain(runs.last);
            runs.last = found.max_by_key(|run| run.started_at);
            for (task, gate) in project.gates(file) {
                runs.gates.entry(task).or_default().push(gate);
            }
        }
        runs
    }

    /// Catches up with the runs of `files`, and forgets those of any other. The number that it
    /// returns grows whenever an answer of [`Self::runs_of`] may have changed.
    pub(crate) fn follow(&mut self, files: &[PathBuf]) -> u64 {
        for project in self.projects.values_mut() {
            project.keep_only(files);
        }
        for file in files {
            self.runs_of(file);
        }
        self.projects.values().map(Project::revision).sum()
    }
}
