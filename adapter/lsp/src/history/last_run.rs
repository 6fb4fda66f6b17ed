//! Folds one journal, as it grows, into a line for each task.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use holdpoint_protocol::journal::{Event, Settlement};
use holdpoint_protocol::{Class, Status, Step, Timestamp, preview};
use holdpoint_store::Store;
use holdpoint_store::journal::Reader;

/// How many bytes of an output or an error are kept.
const DETAIL_BYTES: usize = 600;

#[derive(Clone, Debug)]
pub(crate) struct LastRun {
    pub(crate) trace: PathBuf,
    pub(crate) started_at: Timestamp,
    pub(crate) status: Status,
    /// Another workflow called this one, and only that can be resumed.
    pub(crate) is_child: bool,
    /// The text that ran.
    pub(crate) text: Option<Arc<str>>,
    pub(crate) tasks: HashMap<String, TaskRun>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct TaskRun {
    /// Absent until it settles.
    class: Option<Class>,
    pub(crate) duration_ms: Option<u64>,
    /// The start of its output, its error, or the reason why it did not run.
    pub(crate) detail: Option<String>,
}

pub(super) struct Follower {
    /// Spent once the journal has proved unsound.
    reader: Option<Reader>,
    journal: PathBuf,
    run: Option<Arc<LastRun>>,
}

impl Follower {
    pub(super) fn new(store: &Store, journal: &Path) -> Self {
        Self {
            reader: Some(store.journals().follow(journal)),
            journal: journal.to_owned(),
            run: None,
        }
    }

    pub(super) fn journal(&self) -> &Path {
        &self.journal
    }

    pub(super) fn run(&self) -> Option<Arc<LastRun>> {
        self.run.clone()
    }

    /// Reads what has been written since last time, and says whether anything has changed.
    pub(super) fn catch_up(&mut self, store: &Store) -> bool {
        let Some(reader) = &mut self.reader else {
            return false;
        };
        let first = reader.next();
        let was = self.run.as_ref().map(|run| run.status);
        // A run that is killed changes its status without writing anything.
        if first.is_none() && was.is_some_and(|status| status != Status::Running) {
            return false;
        }
        let has_grown = first.is_some();
        let listing = store.journals().listing(&self.journal);
        let events = first.into_iter().chain(reader);
        let folded = listing.and_then(|listing| {
            let run = self.run.get_or_insert_with(|| {
                Arc::new(LastRun {
                    trace: listing.path.clone(),
                    started_at: listing.started_at,
                    status: listing.status,
                    is_child: listing.is_child(),
                    text: None,
                    tasks: HashMap::new(),
                })
            });
            let run = Arc::make_mut(run);
            run.status = listing.status;
            for frame in events {
                run.fold(frame?.event);
            }
            Ok(run.status)
        });
        let Ok(status) = folded else {
            (self.reader, self.run) = (None, None);
            return true;
        };
        has_grown || was != Some(status)
    }
}

impl LastRun {
    /// How `task` stands. One that has started and not settled stands as the run does.
    pub(crate) fn status_of(&self, task: &TaskRun) -> &'static str {
        task.class.map_or(self.status.as_str(), Class::as_str)
    }

    fn fold(&mut self, event: Event) {
        let is_top = |step: &Step| step.parent().is_none();
        match event {
            Event::Sources(sources) => {
                self.text = sources.files.first().map(|file| Arc::clone(&file.text));
            }
            Event::TaskStarted(started) if is_top(&started.task) => {
                self.tasks
                    .insert(started.task.to_string(), TaskRun::default());
            }
            Event::Settled(settled) if is_top(&settled.task) => {
                self.tasks
                    .insert(settled.task.to_string(), TaskRun::settled(&settled));
            }
            _ => {}
        }
    }
}

impl TaskRun {
    fn settled(settlement: &Settlement) -> Self {
        let outcome = &settlement.outcome;
        let cut = |text: &str| text[..text.floor_char_boundary(DETAIL_BYTES)].to_owned();
        let detail = match (outcome.class, outcome.error()) {
            (Class::Success, _) => Some(preview::start_of(outcome.value(), DETAIL_BYTES)),
            (_, Some(error)) => Some(format!("{}: {}", error.code, cut(&error.message))),
            (_, None) => settlement.why.as_deref().map(cut),
        };
        let has_run = matches!(outcome.class, Class::Success | Class::Failure);
        Self {
            class: Some(outcome.class),
            duration_ms: has_run.then_some(settlement.duration_ms),
            detail,
        }
    }
}
