//! Numbers the frames of a job's journals.
//!
//! Invariant: an event's number never changes. Each resume's journal names the one before it,
//! which is never written again, and a frame is synced before it is given out.

use std::path::{Path, PathBuf};

use holdpoint_protocol::reply::{Code, Reply};
use holdpoint_protocol::resident::{Job, JobEvent, Problem};
use holdpoint_store::journal::Reader;
use holdpoint_store::{Error, Store};

/// Beyond this many resumes, journals are taken to name each other in a circle.
const MAX_JOURNALS: usize = 100_000;

/// A cursor in one job's history.
pub(crate) struct History {
    store: Store,
    /// The job's journals, oldest first, as far as they are known.
    journals: Vec<PathBuf>,
    /// How many of them have been opened.
    opened: usize,
    reader: Option<Reader>,
    /// The number of the last frame that was read.
    sequence: u64,
    /// Events up to this one are passed over.
    after: u64,
}

impl History {
    pub(crate) fn new(store: &Store, after: u64) -> Self {
        Self {
            store: store.clone(),
            journals: Vec::new(),
            opened: 0,
            reader: None,
            sequence: 0,
            after,
        }
    }

    /// The next events: `limit` of them, or fewer at the present end. Blocks.
    pub(crate) fn read(&mut self, job: &Job, limit: usize) -> Result<Vec<JobEvent>, Problem> {
        self.discover(job)?;
        Ok(self.read_known(limit).map_err(Reply::from)?)
    }

    /// The event that follows a settled job's last frame, unless the cursor is past it.
    pub(crate) fn closing(&self, job: &Job) -> Option<JobEvent> {
        (self.sequence >= self.after).then(|| JobEvent::settled(self.sequence + 1, job))
    }

    /// Walks back from the job's newest journal to the last that is known.
    fn discover(&mut self, job: &Job) -> Result<(), Reply> {
        let mut found = Vec::new();
        let mut next = job.trace.as_deref().map(|trace| self.here(trace));
        while let Some(path) = next.take_if(|path| !self.journals.contains(path)) {
            let listing = self.store.journals().listing(&path)?;
            let resumed = listing.run().and_then(|run| run.resumed_from.as_deref());
            next = resumed.map(|trace| self.here(trace));
            found.push(path);
            if found.len() > MAX_JOURNALS {
                return Err(tangled());
            }
        }
        if !found.is_empty() && next.as_ref() != self.journals.last() {
            return Err(tangled());
        }
        self.journals.extend(found.into_iter().rev());
        Ok(())
    }

    fn read_known(&mut self, limit: usize) -> Result<Vec<JobEvent>, Error> {
        let journals = self.store.journals();
        let mut events = Vec::new();
        loop {
            if let Some(reader) = &mut self.reader {
                let before = events.len();
                while events.len() < limit
                    && let Some(frame) = reader.next_frame()?
                {
                    self.sequence += 1;
                    if self.sequence > self.after {
                        events.push(JobEvent::of_frame(self.sequence, &frame));
                    }
                }
                if events.len() > before {
                    journals.make_durable(reader.path())?;
                }
            }
            match self.journals.get(self.opened) {
                Some(next) if events.len() < limit => self.reader = Some(journals.reader(next)?),
                _ => return Ok(events),
            }
            self.opened += 1;
        }
    }

    /// Where a journal is now, though the project may have moved since it was named.
    fn here(&self, journal: &Path) -> PathBuf {
        let name = journal.file_name().unwrap_or_default();
        self.store.traces().join(name)
    }
}

fn tangled() -> Reply {
    let message = "the job's journals do not follow one from another";
    Reply::new(
        Code::JournalUnsound,
        message,
        "check them with `holdpoint trace verify`",
    )
}
