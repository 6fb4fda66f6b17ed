//! Follows a run that another process holds, and carries answers to it.

use std::collections::VecDeque;
use std::path::Path;
use std::time::Duration;

use holdpoint_client::{Client, Endpoint, Events};
use holdpoint_protocol::Status;
use holdpoint_protocol::approval::{Decision, Nonce};
use holdpoint_protocol::journal::Event;
use holdpoint_protocol::reply::Reply;
use holdpoint_protocol::resident::{AnswerBody, JobEvent};
use holdpoint_runtime::{Answer, Given, Runtime};
use holdpoint_store::journal::Reader;

use crate::Error;

const POLL_INTERVAL: Duration = Duration::from_millis(25);

pub(crate) struct Feed {
    origin: Origin,
    /// What has been read, and not yet shown.
    pub(crate) backlog: VecDeque<Event>,
    /// Set once nothing more will come.
    pub(crate) closed: Option<Status>,
}

enum Origin {
    Journal(Tail),
    Job {
        client: Client,
        id: String,
        events: Events,
    },
}

/// The end of a run's newest journal.
struct Tail {
    runtime: Runtime,
    nonce: Nonce,
    reader: Reader,
    /// What the last frame made of the run.
    status: Status,
    is_held: bool,
}

impl Feed {
    /// Follows the run of which `journal` is any journal.
    pub(crate) fn of_run(runtime: Runtime, journal: &Path) -> Result<Self, Error> {
        let journals = runtime.store().journals();
        let listing = journals.listing(journal).map_err(Reply::from)?;
        let nonce = listing.nonce().ok_or_else(|| {
            Error::invalid("another engine wrote that journal: open it with `replay`")
        })?;
        let mut tail = Tail {
            reader: journals.follow(journal),
            runtime,
            nonce,
            status: Status::Running,
            is_held: true,
        };
        let mut backlog = VecDeque::new();
        let closed = tail.read(&mut backlog).map_err(Reply::from)?;
        Ok(Self::new(Origin::Journal(tail), backlog, closed))
    }

    pub(crate) async fn of_job(endpoint: &Endpoint, id: &str) -> Result<Self, Error> {
        let client = Client::connect(endpoint).await?;
        let journal = client.journal(id).await?;
        let events = client.events(id, journal.cursor());
        let frames = journal.frames.into_iter().filter_map(JobEvent::into_frame);
        let backlog = frames.map(|frame| frame.event).collect();
        let status = journal.job.status.of_run();
        let closed = (!matches!(status, Status::Running | Status::Paused)).then_some(status);
        let id = id.to_owned();
        Ok(Self::new(
            Origin::Job { client, id, events },
            backlog,
            closed,
        ))
    }

    fn new(origin: Origin, backlog: VecDeque<Event>, closed: Option<Status>) -> Self {
        Self {
            origin,
            backlog,
            closed,
        }
    }

    pub(crate) fn journal(&self) -> Option<&Path> {
        match &self.origin {
            Origin::Journal(tail) => Some(tail.reader.path()),
            Origin::Job { .. } => None,
        }
    }

    /// Whether the run is paused, with no process to go on with it.
    pub(crate) fn is_parked(&self) -> bool {
        matches!(&self.origin, Origin::Journal(tail) if !tail.is_held && tail.status == Status::Paused)
    }

    /// Waits a little for news, and adds any to the backlog. Cancel-safe.
    pub(crate) async fn poll(&mut self) -> Result<(), Error> {
        if self.closed.is_some() {
            return std::future::pending().await;
        }
        let Origin::Job { client, id, events } = &mut self.origin else {
            tokio::time::sleep(POLL_INTERVAL).await;
            return self.read_journal();
        };
        match events.next().await? {
            Some(event) => self
                .backlog
                .extend(event.into_frame().map(|frame| frame.event)),
            None => self.closed = Some(client.job(id).await?.status.of_run()),
        }
        Ok(())
    }

    /// Reads what is new in a local journal. A resident's events come by themselves.
    pub(crate) fn read_journal(&mut self) -> Result<(), Error> {
        if let (Origin::Journal(tail), None) = (&mut self.origin, self.closed) {
            self.closed = tail.read(&mut self.backlog).map_err(Reply::from)?;
        }
        Ok(())
    }

    pub(crate) async fn answer(&mut self, ticket: &str, answer: Answer) -> Result<Decision, Error> {
        match &self.origin {
            Origin::Journal(tail) => Ok(tail.runtime.answer(ticket, &answer)?),
            Origin::Job { client, .. } => {
                let (value, typed) = match answer.value {
                    Given::Json(value) => (value, false),
                    Given::Text(text) => (text.into(), true),
                };
                let body = AnswerBody {
                    value,
                    typed,
                    reason: answer.reason,
                    actor: Some(answer.caller.actor),
                };
                Ok(client.answer(ticket, &body).await?)
            }
        }
    }
}

impl Tail {
    /// Reads what is new, and returns the run's status if nothing more will come.
    fn read(&mut self, backlog: &mut VecDeque<Event>) -> holdpoint_store::Result<Option<Status>> {
        let store = self.runtime.store().clone();
        // Asked first: whatever a holder wrote, it wrote before it let go.
        self.is_held = store.claims().is_held(self.nonce)?;
        let newest = store.claims().whereabouts(self.nonce)?;
        self.read_to_end(backlog)?;
        if let Some(newest) = newest.filter(|newest| newest != self.reader.path()) {
            self.reader = store.journals().follow(&newest);
            self.read_to_end(backlog)?;
        }
        Ok(match self.status {
            Status::Running if !self.is_held => Some(Status::Interrupted),
            status => status.is_finished().then_some(status),
        })
    }

    fn read_to_end(&mut self, backlog: &mut VecDeque<Event>) -> holdpoint_store::Result<()> {
        while let Some(frame) = self.reader.next_frame()? {
            self.status = match &frame.event {
                Event::Paused(_) => Status::Paused,
                Event::Ended(ending) => ending.status,
                _ => Status::Running,
            };
            backlog.push_back(frame.event);
        }
        Ok(())
    }
}
