//! Standard input and output as streams of messages.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileTypeExt;

use futures_util::{FutureExt, SinkExt, StreamExt};
use holdpoint_protocol::dap::requests::CancelArguments;
use holdpoint_protocol::dap::{Codec, Malformed, Outgoing, Request};
use holdpoint_protocol::framing::{FramingError, MAX_MESSAGE_BYTES};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::unix::pipe;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio_util::codec::{FramedRead, FramedWrite};

/// How many messages are read ahead in search of a `cancel`, unless they outweigh the largest one.
const MAX_QUEUED: usize = 256;

/// Everything from outside that can wake the adapter.
pub(super) enum Input {
    Request(Request),
    Malformed(Malformed),
    Broken(FramingError),
    /// The input ended, or a signal asked the process to.
    Closed,
}

pub(super) struct Inbox {
    frames: FramedRead<Box<dyn AsyncRead + Unpin>, Codec>,
    queue: VecDeque<Input>,
    pub(super) signals: Signals,
}

/// The signals that ask the process to end.
pub(super) struct Signals([Signal; 3]);

pub(super) struct Outbox(FramedWrite<Box<dyn AsyncWrite + Unpin>, Codec>);

impl Inbox {
    pub(super) fn open() -> io::Result<Self> {
        let reader: Box<dyn AsyncRead + Unpin> = match pollable(io::stdin())? {
            Some(fd) => Box::new(pipe::Receiver::from_owned_fd_unchecked(fd)?),
            None => Box::new(tokio::io::stdin()),
        };
        Ok(Self {
            frames: FramedRead::new(reader, Codec::default()),
            queue: VecDeque::new(),
            signals: Signals([
                signal(SignalKind::terminate())?,
                signal(SignalKind::interrupt())?,
                signal(SignalKind::hangup())?,
            ]),
        })
    }

    /// Cancel-safe.
    pub(super) async fn next(&mut self) -> Input {
        match self.queue.pop_front() {
            Some(input) => input,
            None => self.read().await,
        }
    }

    /// Whether a `cancel` for `request` has arrived behind it.
    pub(super) fn holds_cancel_of(&mut self, request: &Request) -> bool {
        while self.has_room()
            && let Some(input) = self.read().now_or_never()
        {
            self.queue.push_back(input);
        }
        self.queue.iter().any(|input| input.cancels(request))
    }

    /// Reads ahead until `request` is cancelled, which may be never.
    pub(super) async fn cancel_of(&mut self, request: &Request) {
        while self.has_room() {
            let input = self.read().await;
            let is_cancelled = input.cancels(request);
            self.queue.push_back(input);
            if is_cancelled {
                return;
            }
        }
        std::future::pending::<()>().await;
    }

    fn has_room(&self) -> bool {
        self.queue.len() < MAX_QUEUED
            && self.queue.iter().map(Input::size).sum::<usize>() < MAX_MESSAGE_BYTES
            && !matches!(self.queue.back(), Some(Input::Closed | Input::Broken(_)))
    }

    async fn read(&mut self) -> Input {
        tokio::select! {
            biased;
            frame = self.frames.next() => match frame {
                Some(Ok(Ok(request))) => Input::Request(request),
                Some(Ok(Err(malformed))) => Input::Malformed(malformed),
                Some(Err(error)) => Input::Broken(error),
                None => Input::Closed,
            },
            () = self.signals.next() => Input::Closed,
        }
    }
}

impl Signals {
    /// Cancel-safe.
    pub(super) async fn next(&mut self) {
        let [terminate, interrupt, hangup] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            _ = hangup.recv() => {}
        }
    }
}

impl Input {
    fn size(&self) -> usize {
        match self {
            Self::Request(request) => request.size(),
            _ => 0,
        }
    }

    fn cancels(&self, request: &Request) -> bool {
        let Self::Request(other) = self else {
            return false;
        };
        let names_it = |cancel: CancelArguments| cancel.request_id == Some(request.seq);
        other.command == "cancel" && other.arguments().is_ok_and(names_it)
    }
}

impl Outbox {
    pub(super) fn open() -> io::Result<Self> {
        let writer: Box<dyn AsyncWrite + Unpin> = match pollable(io::stdout())? {
            Some(fd) => Box::new(pipe::Sender::from_owned_fd_unchecked(fd)?),
            None => Box::new(tokio::io::stdout()),
        };
        Ok(Self(FramedWrite::new(writer, Codec::default())))
    }

    /// Sends `messages` with as few writes as their size allows.
    pub(super) async fn send(&mut self, messages: Vec<Outgoing>) -> io::Result<()> {
        for message in messages {
            self.0.feed(message).await?;
        }
        self.0.flush().await
    }
}

/// A non-blocking handle on `stream`, if it is a pipe or a socket, as an editor's is.
///
/// Tokio's own standard streams go through another thread, which costs more than a request does.
fn pollable(stream: impl AsFd) -> io::Result<Option<OwnedFd>> {
    let file = File::from(stream.as_fd().try_clone_to_owned()?);
    let kind = file.metadata()?.file_type();
    if !(kind.is_fifo() || kind.is_socket()) {
        return Ok(None);
    }
    rustix::io::ioctl_fionbio(&file, true)?;
    Ok(Some(file.into()))
}
