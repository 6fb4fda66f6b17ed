//! Writes a run's frames, and knows which of them must be durable before anything goes on.

use std::collections::{HashMap, VecDeque};
use std::path::Path;

use holdpoint_protocol::Step;
use holdpoint_protocol::call::Impact;
use holdpoint_protocol::journal::{Event, Frame, Logged};
use holdpoint_store::Result;
use holdpoint_store::journal::Writer;

use super::ending::Winding;
use super::{Host, Notice};

/// How much may be buffered when no sync is due.
const MAX_BUFFERED_BYTES: usize = 256 * 1024;

pub(super) struct Journal {
    writer: Writer,
    is_sync_due: bool,
    has_failed: bool,
    /// What may be told once the frames so far are as durable as they must be.
    uncommitted: Vec<Notice>,
    /// The frames of each child workflow that is under way, by the step that called it.
    pub(super) children: HashMap<Step, Vec<Frame>>,
}

impl Journal {
    pub(super) fn new(writer: Writer) -> Self {
        Self {
            writer,
            is_sync_due: false,
            has_failed: false,
            uncommitted: Vec::new(),
            children: HashMap::new(),
        }
    }

    pub(super) fn path(&self) -> &Path {
        self.writer.path()
    }

    /// Keeps `notice` in its place among the frames.
    pub(super) fn follow_with(&mut self, notice: Notice) {
        self.uncommitted.push(notice);
    }

    /// Syncs if that is due, and adds to `told` the notices that waited for it.
    pub(super) fn commit(&mut self, told: &mut VecDeque<Notice>) -> Result<()> {
        if self.has_failed {
            self.uncommitted.clear();
        } else if std::mem::take(&mut self.is_sync_due) {
            self.attempt(Writer::sync)?;
        } else if self.writer.buffered() > MAX_BUFFERED_BYTES {
            self.attempt(Writer::flush)?;
        }
        told.extend(self.uncommitted.drain(..));
        Ok(())
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        if self.has_failed {
            Ok(())
        } else {
            self.attempt(Writer::flush)
        }
    }

    /// Syncs, and writes the receipt if the run has ended.
    pub(super) fn seal(&mut self) -> Result<()> {
        self.is_sync_due = false;
        self.attempt(Writer::seal)
    }

    fn attempt(&mut self, write: fn(&mut Writer) -> Result<()>) -> Result<()> {
        write(&mut self.writer).inspect_err(|_| self.has_failed = true)
    }

    fn append(&mut self, frame: Frame) {
        self.is_sync_due |= must_be_durable(&frame.event);
        let line = self.writer.append(&frame);
        self.uncommitted.push(Notice::Frame { frame, line });
    }
}

impl Host {
    /// Journals an event whose secrets are masked.
    pub(super) fn record(&mut self, event: Event) {
        let mut frame = Frame {
            at: self.runtime.world.now(),
            event,
        };
        if let Err(error) = self.record_for_child(&mut frame) {
            self.halt(error.into());
        }
        if let Event::Ended(ending) = &frame.event {
            self.wind_down(Winding::Finish(ending.clone()));
        }
        self.journal.append(frame);
    }

    pub(super) fn warn(&mut self, task: Step, message: String) {
        self.record(Event::Logged(Logged {
            task,
            level: "warn".to_owned(),
            message,
            data: None,
        }));
    }
}

/// A side effect is durable before it starts, and its result, like a model's, before it is used.
/// A ticket is before it is shown, and a decision or an end before it is reported.
fn must_be_durable(event: &Event) -> bool {
    match event {
        Event::TaskStarted(started) => started.impact == Some(Impact::SideEffect),
        Event::Settled(settled) => {
            !settled.reused && matches!(settled.impact, Some(Impact::Model | Impact::SideEffect))
        }
        Event::CallReturned(_)
        | Event::AttemptFailed(_)
        | Event::ApprovalRequested(_)
        | Event::ApprovalDecided(_)
        | Event::Paused(_)
        | Event::Ended(_) => true,
        _ => false,
    }
}
