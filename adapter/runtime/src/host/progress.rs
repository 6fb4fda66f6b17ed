//! Relays what calls say while they run, with their secrets masked.

use std::task::{Context, Poll};

use holdpoint_effects::{Progress, Sink};
use holdpoint_engine::JobId;
use holdpoint_protocol::Step;
use holdpoint_protocol::journal::{Event, Logged, PermitChecked};
use rustc_hash::FxHashMap;
use tokio::sync::mpsc;

use super::{Host, Notice};

/// Where a piece of progress comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stream {
    Model,
    Stdout,
    Stderr,
}

/// The channel needs no bound of its own: each call's output has one.
pub(super) struct Streams {
    sender: mpsc::UnboundedSender<(JobId, Step, Progress)>,
    receiver: mpsc::UnboundedReceiver<(JobId, Step, Progress)>,
    /// The ends of streams that may be the start of a secret.
    held_back: FxHashMap<(JobId, Stream), String>,
}

impl Streams {
    pub(super) fn new() -> Self {
        let (sender, receiver) = mpsc::unbounded_channel();
        Self {
            sender,
            receiver,
            held_back: FxHashMap::default(),
        }
    }

    pub(super) fn sink(&self, job: JobId, step: Step) -> Sink {
        let sender = self.sender.clone();
        // A call may outlive its host by a moment, and nobody is then listening.
        Sink::new(move |progress| drop(sender.send((job, step.clone(), progress))))
    }
}

impl Host {
    /// Passes on all that calls have said so far. Whether there was anything.
    pub(super) fn relay_progress(&mut self, context: &mut Context) -> bool {
        let mut has_relayed = false;
        loop {
            // `poll_recv` alone may leave messages behind when the task has used up its turn.
            let said = self.streams.receiver.try_recv().ok();
            let Poll::Ready(Some((job, step, progress))) = said.map_or_else(
                || self.streams.receiver.poll_recv(context),
                |said| Poll::Ready(Some(said)),
            ) else {
                return has_relayed;
            };
            has_relayed = true;
            self.relay(job, step, progress);
        }
    }

    /// Shows what was held back of a call that is over.
    pub(super) fn end_streams(&mut self, job: JobId, step: &Step) {
        for stream in [Stream::Model, Stream::Stdout, Stream::Stderr] {
            if let Some(text) = self.streams.held_back.remove(&(job, stream)) {
                let text = self.makings.secrets.mask(text);
                self.journal.follow_with(Notice::Progress {
                    step: step.clone(),
                    stream,
                    text,
                });
            }
        }
    }

    fn relay(&mut self, job: JobId, task: Step, progress: Progress) {
        let event = match progress {
            Progress::Tokens(text) => return self.stream(job, task, Stream::Model, &text),
            Progress::Stdout(text) => return self.stream(job, task, Stream::Stdout, &text),
            Progress::Stderr(text) => return self.stream(job, task, Stream::Stderr, &text),
            Progress::Log {
                level,
                message,
                data,
            } => Event::Logged(Logged {
                task,
                level,
                message,
                data,
            }),
            Progress::Emit { event, payload } => Event::Logged(Logged {
                task,
                level: "event".to_owned(),
                message: event,
                data: Some(payload),
            }),
            Progress::Egress {
                host,
                port,
                allowed,
                bytes,
            } => Event::PermitChecked(PermitChecked {
                task,
                plane: "net.http".to_owned(),
                gate: format!("{host}:{port}"),
                decision: if allowed { "allow" } else { "deny" }.to_owned(),
                why: format!("a command's connection through the egress proxy, of {bytes} bytes"),
            }),
        };
        self.record(self.makings.secrets.mask(event));
    }

    fn stream(&mut self, job: JobId, step: Step, stream: Stream, text: &str) {
        let mut pending = self
            .streams
            .held_back
            .remove(&(job, stream))
            .unwrap_or_default();
        pending.push_str(text);
        let text = self.makings.secrets.take_showable(&mut pending);
        if !pending.is_empty() {
            self.streams.held_back.insert((job, stream), pending);
        }
        if !text.is_empty() {
            self.journal
                .follow_with(Notice::Progress { step, stream, text });
        }
    }
}
