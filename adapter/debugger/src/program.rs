//! The workflow files that ran, and where in them a step is.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::SystemTime;
use std::{fmt, fs};

use holdpoint_language::{Disk, Files, Task, Workflow};
use holdpoint_protocol::Step;
use line_index::{LineIndex, TextSize};

/// The workflow being debugged and its children.
#[derive(Default)]
pub(crate) struct Program {
    workflow: Arc<Workflow>,
    /// Every text that has been loaded, since an editor may still show an older one.
    files: Vec<File>,
    /// The text that now runs, by the path that the checker knows it by.
    current: HashMap<PathBuf, usize>,
    /// Stands for a task that a journal names and its workflow lacks.
    missing: Task,
}

/// One text of one workflow file.
pub(crate) struct File {
    /// No other text in this process has it, so editors may cache a text by it.
    pub(crate) number: usize,
    pub(crate) path: PathBuf,
    pub(crate) identity: PathBuf,
    pub(crate) workflow: Arc<Workflow>,
    lines: OnceCell<LineIndex>,
    /// The stamp of the file on disk when it was last compared, and whether it held this text.
    compared: Cell<Option<((SystemTime, u64), bool)>>,
}

/// The task that a step is, or is a part of.
#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub(crate) file: Option<&'a File>,
    pub(crate) workflow: &'a Workflow,
    pub(crate) task: &'a Task,
}

/// A place in a file. Both numbers count from one.
#[derive(Clone, Copy)]
pub(crate) struct Location<'a> {
    pub(crate) file: &'a File,
    pub(crate) line: u32,
    pub(crate) column: u32,
}

impl Program {
    /// Makes `workflow` the one that runs. Its paths are relative to `root`.
    pub(crate) fn load(&mut self, workflow: &Arc<Workflow>, root: &Path) {
        if Arc::ptr_eq(&self.workflow, workflow) {
            return;
        }
        self.workflow = Arc::clone(workflow);
        self.current.clear();
        let mut unvisited = vec![workflow];
        while let Some(workflow) = unvisited.pop() {
            if !self.current.contains_key(&workflow.path) {
                self.current.insert(workflow.path.clone(), self.files.len());
                let path = root.join(&workflow.path).components().collect();
                let file = File::new(path, Arc::clone(workflow));
                self.files.push(file);
                let children = workflow.tasks.iter().filter_map(|task| task.verb.child());
                unvisited.extend(children.filter_map(|child| child.workflow.as_ref()));
            }
        }
    }

    pub(crate) fn workflow(&self) -> &Workflow {
        &self.workflow
    }

    pub(crate) fn main_file(&self) -> Option<&File> {
        self.file_of(&self.workflow)
    }

    /// The texts that now run, the workflow's own first.
    pub(crate) fn files(&self) -> &[File] {
        &self.files[self.files.len() - self.current.len()..]
    }

    pub(crate) fn file_known_as(&self, identity: &Path) -> Option<&File> {
        self.files().iter().find(|file| file.identity == identity)
    }

    /// Any text that has run, by its [`File::number`].
    pub(crate) fn numbered(&self, number: usize) -> Option<&File> {
        self.files.iter().find(|file| file.number == number)
    }

    pub(crate) fn site(&self, step: &Step) -> Site<'_> {
        let (workflow, task) = self.find(step).unwrap_or((&self.workflow, &self.missing));
        Site {
            file: self.file_of(workflow),
            workflow,
            task,
        }
    }

    /// The task that `step` names, if there is one, and the workflow that has it.
    pub(crate) fn find(&self, step: &Step) -> Option<(&Workflow, &Task)> {
        let mut names = step.tasks();
        let mut found = (&*self.workflow, self.workflow.task(names.next()?)?);
        for name in names {
            let child = found.1.callee()?;
            found = (child, child.task(name)?);
        }
        Some(found)
    }

    fn file_of(&self, workflow: &Workflow) -> Option<&File> {
        self.files.get(*self.current.get(&workflow.path)?)
    }
}

impl File {
    fn new(path: PathBuf, workflow: Arc<Workflow>) -> Self {
        static NEXT_NUMBER: AtomicUsize = AtomicUsize::new(1);
        Self {
            number: NEXT_NUMBER.fetch_add(1, Ordering::Relaxed),
            identity: identity(&path),
            path,
            workflow,
            lines: OnceCell::new(),
            compared: Cell::new(None),
        }
    }

    /// The file at `path` as it is saved, whether or not it runs or even checks.
    pub(crate) fn read(path: &Path) -> std::io::Result<Self> {
        let (workflow, _) = holdpoint_language::parse(&Disk.read(path)?);
        Ok(Self::new(path.to_owned(), Arc::new(workflow)))
    }

    pub(crate) fn name(&self) -> Cow<'_, str> {
        self.path.file_name().unwrap_or_default().to_string_lossy()
    }

    /// Whether the file on disk still holds this text. It is read only when its stamp changes.
    pub(crate) fn is_saved(&self) -> bool {
        let stamp = fs::metadata(&self.path).and_then(|meta| Ok((meta.modified()?, meta.len())));
        let Ok(stamp) = stamp else { return false };
        let known = self.compared.get().filter(|(then, _)| *then == stamp);
        let compare = || {
            Disk.read(&self.path)
                .is_ok_and(|text| text == self.workflow.text())
        };
        let is_saved = known.map_or_else(compare, |(_, is_saved)| is_saved);
        self.compared.set(Some((stamp, is_saved)));
        is_saved
    }

    pub(crate) fn location(&self, offset: usize) -> Location<'_> {
        let offset = TextSize::try_from(offset).ok();
        let place = offset.and_then(|offset| self.lines().try_line_col(offset));
        let (line, column) = place.map_or((0, 0), |place| (place.line, place.col));
        Location {
            file: self,
            line: line + 1,
            column: column + 1,
        }
    }

    /// The line of the task's key.
    pub(crate) fn line_of(&self, task: &Task) -> u32 {
        self.location(task.name.span.start).line
    }

    /// The text of a line, without its ending.
    pub(crate) fn line(&self, line: u32) -> Option<&str> {
        let range = self.lines().line(line.checked_sub(1)?)?;
        Some(self.workflow.text()[range].trim_end())
    }

    /// The first task that has some of its text on `line`.
    pub(crate) fn task_on(&self, line: u32) -> Option<&Task> {
        let range = self.lines().line(line.checked_sub(1)?)?;
        let (start, end) = (usize::from(range.start()), usize::from(range.end()));
        // A block scalar's span may run on into the indentation of the line after it.
        let text = &self.workflow.text()[start..end];
        let start = start + text.len() - text.trim_start_matches(' ').len();
        let tasks = &self.workflow.tasks;
        let task = tasks.get(tasks.partition_point(|task| task.span.end <= start))?;
        (task.span.start < end).then_some(task)
    }

    fn lines(&self) -> &LineIndex {
        self.lines
            .get_or_init(|| LineIndex::new(self.workflow.text()))
    }
}

impl<'a> Site<'a> {
    /// The task's key.
    pub(crate) fn location(self) -> Option<Location<'a>> {
        Some(self.file?.location(self.task.name.span.start))
    }
}

/// One name for a file, however a path to it is spelt.
pub(crate) fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

impl fmt::Display for Location<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.name(), self.line)
    }
}
