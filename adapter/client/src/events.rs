//! Follows a job's event stream, across lost connections and restarts of the resident.

use std::time::Duration;

use eventsource_stream::Eventsource;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use holdpoint_protocol::resident::{Job, JobEvent};

use crate::Error;
use crate::connection::{Connection, fetch, send};

const RETRY_DELAY: Duration = Duration::from_millis(250);
/// Half a minute of tries: long enough for a resident to restart.
const MAX_RETRIES: u32 = 120;

/// A job's events, in order, with no gap and no repeat.
///
/// A lost connection is made again from the last event that was read, after a new handshake.
pub struct Events(BoxStream<'static, Result<JobEvent, Error>>);

impl Events {
    pub(crate) fn new(connection: Connection, job: String, cursor: u64) -> Self {
        let follower = Follower {
            connection,
            job,
            cursor,
            link: Link::New,
        };
        let events = stream::try_unfold(follower, |mut follower| async {
            Ok(follower.next().await?.map(|event| (event, follower)))
        });
        Self(events.fuse().boxed())
    }

    /// Waits for the next event, however long the job is paused. Cancel-safe.
    ///
    /// `None` means that the job has settled or is interrupted, or follows an error.
    pub async fn next(&mut self) -> Result<Option<JobEvent>, Error> {
        self.0.try_next().await
    }
}

struct Follower {
    connection: Connection,
    job: String,
    cursor: u64,
    link: Link,
}

enum Link {
    New,
    /// Yields the data of each event.
    Open(BoxStream<'static, Result<String, Error>>),
    /// The resident ended the stream, which it does once the job is settled or interrupted.
    Ended,
    Lost,
    Done,
}

impl Follower {
    async fn next(&mut self) -> Result<Option<JobEvent>, Error> {
        let mut retries = 0;
        while !matches!(self.link, Link::Done) {
            match self.advance().await {
                Ok(Some(event)) => return Ok(Some(event)),
                Ok(None) if matches!(self.link, Link::Open(_)) => retries = 0,
                Ok(None) => {}
                Err(Error::Unreachable(_)) if retries < MAX_RETRIES => {
                    retries += 1;
                    self.link = Link::Lost;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }

    async fn advance(&mut self) -> Result<Option<JobEvent>, Error> {
        self.link = match &mut self.link {
            Link::New => self.open().await?,
            Link::Open(stream) => match stream.try_next().await? {
                Some(data) => return self.accept(&data).map(Some),
                None => Link::Ended,
            },
            Link::Ended => self.after_the_end().await?,
            Link::Lost => {
                tokio::time::sleep(RETRY_DELAY).await;
                // The resident that comes back may be another version.
                self.connection.handshake().await?;
                self.open().await?
            }
            Link::Done => Link::Done,
        };
        Ok(None)
    }

    async fn open(&mut self) -> Result<Link, Error> {
        let request = self.connection.get(&["jobs", &self.job, "events"]);
        let response = send(request.header("last-event-id", self.cursor)).await?;
        let events = response.bytes_stream().eventsource();
        let data = events
            .map_ok(|event| event.data)
            .map_err(|error| Error::Unreachable(error.to_string()));
        Ok(Link::Open(data.boxed()))
    }

    fn accept(&mut self, data: &str) -> Result<JobEvent, Error> {
        let event: JobEvent =
            serde_json::from_str(data).map_err(|error| Error::Unexpected(error.to_string()))?;
        if self.cursor.checked_add(1) != Some(event.sequence) {
            let gap = format!("event {} after event {}", event.sequence, self.cursor);
            return Err(Error::Unexpected(gap));
        }
        self.cursor = event.sequence;
        if event.is_last() {
            self.link = Link::Done;
        }
        Ok(event)
    }

    /// A resident that stops cuts its streams off, so a clean end means that all was sent. Only
    /// a job that has been recovered since has more to say.
    async fn after_the_end(&mut self) -> Result<Link, Error> {
        let job: Job = fetch(self.connection.get(&["jobs", &self.job])).await?;
        Ok(if job.status.is_active() {
            Link::Lost
        } else {
            Link::Done
        })
    }
}
