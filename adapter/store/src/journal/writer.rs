//! Appends frames to a journal.
//!
//! Invariant: what is written can be read back, and after a failure nothing more is written, so a
//! torn line is always the last.

use std::io;
use std::path::{Path, PathBuf};

use holdpoint_protocol::Digest;
use holdpoint_protocol::journal::{Event, Frame, Prologue, Provenance};
use holdpoint_protocol::storable::{self, RESERVED_KEY, Unstorable};
use memchr::memmem;

use super::{MAX_DEPTH, MAX_JOURNAL_BYTES, MAX_LINE_BYTES, MAX_VALUE_BYTES, blob, genesis, line};
use crate::disk::Append;
use crate::error::During;
use crate::receipt::{Receipt, Tally};
use crate::{Error, Flaw, Result, Store};

/// Past this size a journal keeps only short lines, so that it stays within the spec's bound.
const ROOMY_JOURNAL_BYTES: u64 = MAX_JOURNAL_BYTES / 2;
const SHORT_LINE_BYTES: usize = 8 << 10;

/// A journal being written. Frames are buffered until [`Self::flush`] or [`Self::sync`].
#[derive(Debug)]
pub struct Writer {
    store: Store,
    path: PathBuf,
    file: Option<Box<dyn Append>>,
    buffer: Vec<u8>,
    blobs: Vec<(PathBuf, Vec<u8>)>,
    head: Digest,
    frames: u32,
    bytes: u64,
    /// Makes this journal's frame ids unlike another's.
    id_seed: uuid::Uuid,
    prologue: Option<Box<Prologue>>,
    tally: Option<Tally>,
    marker: Marker,
    has_unsynced_bytes: bool,
    /// Files whose names the next sync must make durable.
    unsynced_names: Vec<PathBuf>,
    failure: Option<Failure>,
}

/// This journal's entry in the index of waiting gates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Marker {
    Unneeded,
    Due,
    Written,
}

#[derive(Debug)]
enum Failure {
    Overflow(Flaw),
    Disk(String),
}

impl Writer {
    pub(super) fn new(store: Store, path: PathBuf) -> Self {
        Self {
            store,
            path,
            file: None,
            buffer: Vec::new(),
            blobs: Vec::new(),
            head: genesis(),
            frames: 0,
            bytes: 0,
            id_seed: uuid::Uuid::new_v4(),
            prologue: None,
            tally: None,
            marker: Marker::Unneeded,
            has_unsynced_bytes: false,
            unsynced_names: Vec::new(),
            failure: None,
        }
    }

    /// Buffers `frame` and returns its line. One that is beyond a bound fails the next flush.
    pub fn append(&mut self, frame: &Frame) -> String {
        let start = self.buffer.len();
        let flaw = self.encode(frame).err();
        let text = String::from_utf8(self.buffer[start..].to_vec()).unwrap_or_default();
        if self.failure.is_none() {
            self.failure = flaw.map(Failure::Overflow);
        }
        if self.failure.is_some() {
            self.buffer.truncate(start);
            return text;
        }
        self.buffer.push(b'\n');
        self.head = Digest::of(&text);
        self.frames += 1;
        self.bytes += text.len() as u64 + 1;
        self.note(&frame.event);
        text
    }

    /// Hands the buffered frames to the system: readers see them, and they outlive this process.
    ///
    /// A resume's journal appears whole or not at all, so append what it inherits before this.
    pub fn flush(&mut self) -> Result<()> {
        self.attempt(Self::write)
    }

    /// Flushes, and makes every frame so far survive a power cut. Free if nothing is new.
    pub fn sync(&mut self) -> Result<()> {
        self.flush()?;
        self.attempt(Self::make_durable)
    }

    /// Syncs, and if the last frame ended the run, writes its receipt. Call it under the lease.
    pub fn seal(&mut self) -> Result<()> {
        self.sync()?;
        let (Some(prologue), Some(tally)) = (&self.prologue, self.tally) else {
            return Ok(());
        };
        if self.marker == Marker::Written {
            self.store.journals().unmark(&self.path)?;
        }
        let receipt = Receipt::new(&self.path, prologue, tally, self.head, self.frames.into());
        self.store.issue(&receipt, &self.path)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The hash of the last line that was appended.
    pub fn head(&self) -> Digest {
        self.head
    }

    /// How many bytes wait for a flush.
    pub fn buffered(&self) -> usize {
        let blobs = self.blobs.iter().map(|(_, text)| text.len());
        self.buffer.len() + blobs.sum::<usize>()
    }

    fn encode(&mut self, frame: &Frame) -> Result<(), Flaw> {
        let number = u64::from(self.frames) + 1;
        let mut counter = [0; 10];
        counter[..6].copy_from_slice(&self.id_seed.as_bytes()[..6]);
        counter[6..].copy_from_slice(&self.frames.to_be_bytes());
        let id = uuid::Builder::from_unix_timestamp_millis(frame.at.as_millis(), &counter);
        let id = id.into_uuid();

        let unwritable = |cause: serde_json::Error| Flaw::Malformed {
            line: number,
            cause: cause.to_string(),
        };
        let start = self.buffer.len();
        let written = line::write(frame, self.head, id, &mut self.buffer).map_err(unwritable)?;
        check_storable(
            &frame.event,
            &self.buffer[written.fields.clone()],
            written.depth,
        )
        .map_err(|cause| Flaw::Unstorable {
            line: number,
            cause,
        })?;
        let room = if self.bytes < ROOMY_JOURNAL_BYTES {
            MAX_LINE_BYTES
        } else {
            SHORT_LINE_BYTES
        };
        if self.buffer.len() - start > room {
            let (fields, mut blobs) = (&self.buffer[written.fields.clone()], Vec::new());
            // Half is left for the references and the rest of the line.
            let short = blob::spill(fields, room / 2, &self.path, &mut blobs);
            self.buffer
                .splice(written.fields, short.map_err(unwritable)?);
            if blobs.iter().any(|(_, text)| text.len() > MAX_VALUE_BYTES) {
                return Err(Flaw::ValueTooLarge { line: number });
            }
            self.blobs.extend(blobs);
        }

        let length = self.buffer.len() - start;
        if length > MAX_LINE_BYTES {
            Err(Flaw::LineTooLong { line: number })
        } else if self.bytes + length as u64 >= MAX_JOURNAL_BYTES {
            Err(Flaw::TooLarge)
        } else {
            Ok(())
        }
    }

    /// Keeps what the receipt and the index of waiting gates need.
    fn note(&mut self, event: &Event) {
        self.tally = None;
        let has_gate = match event {
            Event::WorkflowStarted(prologue) => {
                self.prologue = Some(prologue.clone());
                false
            }
            Event::Ended(ending) => {
                self.tally = Some(Tally::of(ending));
                false
            }
            Event::ApprovalRequested(gate) => gate.shown,
            Event::Paused(paused) => !paused.gates.is_empty(),
            Event::Inherited(memory) => memory.gates.iter().any(|gate| gate.decision.is_none()),
            _ => false,
        };
        let is_child = || self.run().is_some_and(|run| run.parent_trace.is_some());
        if has_gate && self.marker == Marker::Unneeded && !is_child() {
            self.marker = Marker::Due;
        }
    }

    fn run(&self) -> Option<&Provenance> {
        self.prologue.as_ref()?.holdpoint.as_ref()
    }

    fn attempt(&mut self, operation: fn(&mut Self) -> Result<()>) -> Result<()> {
        if !matches!(self.failure, Some(Failure::Disk(_)))
            && let Err(error) = operation(self)
        {
            // A sync that has failed may have dropped its data, so a later one proves nothing.
            self.failure = Some(Failure::Disk(error.to_string()));
            return Err(error);
        }
        let Some(failure) = &self.failure else {
            return Ok(());
        };
        let path = self.path.clone();
        Err(match failure {
            Failure::Overflow(flaw) => {
                let flaw = flaw.clone();
                Error::Overflow { path, flaw }
            }
            Failure::Disk(cause) => {
                let cause = cause.clone();
                Error::Closed { path, cause }
            }
        })
    }

    fn write(&mut self) -> Result<()> {
        if self.buffer.is_empty() {
            return Ok(());
        }
        self.store.prepare()?;
        self.write_blobs()?;
        if self.marker == Marker::Due {
            let marker = self.store.journals().mark(&self.path)?;
            self.unsynced_names.push(marker);
            self.marker = Marker::Written;
        }
        if self.file.is_none()
            && let Some(resumed) = self.run().and_then(|run| run.resumed_from.clone())
        {
            return self.take_over(&resumed);
        }
        let file = if let Some(file) = self.file.take() {
            file
        } else {
            self.unsynced_names.push(self.path.clone());
            self.store.files().create(&self.path)?
        };
        let appended = self.file.insert(file).append(&self.buffer);
        self.has_unsynced_bytes = true;
        self.buffer.clear();
        appended.during("write", &self.path)
    }

    /// A value must be durable before any line that names it can be.
    fn write_blobs(&mut self) -> Result<()> {
        let blobs = std::mem::take(&mut self.blobs);
        for (path, text) in &blobs {
            self.store.files().publish(path, text)?;
        }
        let first = blobs.first();
        first.map_or(Ok(()), |(path, _)| self.store.files().sync_name(path))
    }

    /// Opens a resume's journal in one step. Cut short, it would be the run's newest journal and
    /// yet have forgotten what the run has done.
    fn take_over(&mut self, resumed: &Path) -> Result<()> {
        if !self.store.files().publish(&self.path, &self.buffer)? {
            return Err(io::ErrorKind::AlreadyExists.into()).during("create", &self.path);
        }
        self.buffer.clear();
        self.file = Some(self.store.files().extend(&self.path)?);
        self.unsynced_names.push(self.path.clone());
        self.make_durable()?;
        self.store.journals().unmark(resumed)
    }

    fn make_durable(&mut self) -> Result<()> {
        if let Some(file) = &mut self.file
            && std::mem::take(&mut self.has_unsynced_bytes)
        {
            file.sync().during("sync", &self.path)?;
        }
        let mut names = self.unsynced_names.drain(..);
        names.try_for_each(|path| self.store.files().sync_name(&path))
    }
}

/// Refuses a frame whose `fields`, which nest `depth` deep, could not be read back.
fn check_storable(event: &Event, fields: &[u8], depth: usize) -> Result<(), Unstorable> {
    // Inside a string the quote would be escaped, so this finds only keys.
    let opens_object = |at| fields[..at].ends_with(b"{\"");
    if memmem::find_iter(fields, RESERVED_KEY).any(opens_object) {
        return Err(Unstorable::ReservedKey);
    }
    match event {
        _ if depth > MAX_DEPTH => Err(Unstorable::TooDeep(MAX_DEPTH)),
        // An outcome is written as text, and is parsed all the same.
        Event::Settled(settled) => storable::check(settled.outcome.value(), MAX_DEPTH),
        _ => Ok(()),
    }
}
