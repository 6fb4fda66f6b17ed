//! The workflow files that a journal's run went through, each looked up once.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use holdpoint_language::{beside, parse};
use holdpoint_protocol::approval::Gate;
use holdpoint_protocol::journal::Event;
use holdpoint_store::Store;

pub(super) struct Subjects {
    root: PathBuf,
    /// By journal. Another engine's has none.
    known: HashMap<PathBuf, Option<Subject>>,
}

struct Subject {
    file: PathBuf,
    /// Where the project was when it ran.
    root: PathBuf,
    /// For each chain of calling tasks that was asked about, the file that each one calls.
    calls: HashMap<Vec<String>, Vec<PathBuf>>,
}

impl Subjects {
    pub(super) fn new(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            known: HashMap::new(),
        }
    }

    /// The file that `journal` ran.
    pub(super) fn of(&mut self, store: &Store, journal: &Path) -> Option<&Path> {
        Some(&self.subject(store, journal)?.file)
    }

    /// The task of `file` that is `gate`, or that calls the workflow in which it waits.
    pub(super) fn task_in<'a>(
        &mut self,
        file: &Path,
        store: &Store,
        gate: &'a Gate,
    ) -> Option<&'a str> {
        if self.of(store, &gate.trace)? == file {
            return gate.task.tasks().next();
        }
        let callers = gate.task.caller()?.tasks().map(str::to_owned).collect();
        let Subject { root, calls, .. } = self.known.get_mut(&gate.trace)?.as_mut()?;
        let files = calls.entry(callers).or_insert_with_key(|callers| {
            let files = called(store, &gate.trace, callers).unwrap_or_default();
            files
                .iter()
                .map(|file| relocate(file, root, &self.root))
                .collect()
        });
        let mut places = gate.task.tasks().skip(1).zip(files);
        places.find_map(|(task, called)| (called == file).then_some(task))
    }

    fn subject(&mut self, store: &Store, journal: &Path) -> Option<&Subject> {
        if !self.known.contains_key(journal) {
            // A journal that has no first line yet is looked at again next time.
            let first = store.journals().follow(journal).next()?;
            let run = first.ok().and_then(|frame| match frame.event {
                Event::WorkflowStarted(prologue) => prologue.holdpoint,
                _ => None,
            });
            let subject = run.map(|run| Subject {
                file: relocate(&run.file, &run.root, &self.root),
                root: run.root,
                calls: HashMap::new(),
            });
            self.known.insert(journal.to_owned(), subject);
        }
        self.known.get(journal)?.as_ref()
    }
}

/// The file that each of `callers` calls, by the text that ran. Each is a task of the file before.
fn called(store: &Store, journal: &Path, callers: &[String]) -> Option<Vec<PathBuf>> {
    let mut frames = store.journals().follow(journal).map_while(Result::ok);
    let sources = frames.find_map(|frame| match frame.event {
        Event::Sources(sources) => Some(sources.files),
        _ => None,
    })?;
    let mut source = sources.first()?;
    let files = callers.iter().map(|task| {
        let workflow = parse(&source.text).0;
        let path = beside(&source.path, &workflow.task(task)?.verb.child()?.path);
        source = sources.iter().find(|source| source.path == path)?;
        Some(path)
    });
    files.collect()
}

/// The project may have been moved or cloned since the run, and the file named through a link.
fn relocate(file: &Path, old_root: &Path, root: &Path) -> PathBuf {
    let file = root.join(file.strip_prefix(old_root).unwrap_or(file));
    file.canonicalize().unwrap_or(file)
}
