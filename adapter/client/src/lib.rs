//! A client for the Holdpoint resident.
//!
//! [`Client::connect`] reads `/health` first, and makes no further request to a resident of
//! another generation. It needs a Tokio runtime.
//!
//! ```no_run
//! use holdpoint_client::{Client, Endpoint};
//! use holdpoint_protocol::resident::Submission;
//!
//! # async fn example() -> Result<(), holdpoint_client::Error> {
//! let client = Client::connect(&Endpoint::default()).await?;
//! let submission = Submission { workflow: "hello.nika".into(), ..Submission::default() };
//! let job = client.submit("hello-1", &submission).await?;
//!
//! let mut events = client.events(&job.id, 0);
//! while let Some(event) = events.next().await? {
//!     println!("{} {}", event.sequence, event.kind);
//! }
//! # Ok(())
//! # }
//! ```

#![warn(missing_docs)]

mod connection;
mod endpoint;
mod error;
mod events;

use holdpoint_protocol::approval::{Decision, Gate};
use holdpoint_protocol::resident::{
    AnswerBody, Applied, Draft, Health, Job, JobFilter, JobJournal, JobPage, Recovery, Schedule,
    ScheduleList, Submission,
};
use reqwest::Method;
use reqwest::header::{IF_MATCH, IF_NONE_MATCH};

use self::connection::{Connection, fetch};
pub use self::endpoint::Endpoint;
pub use self::error::Error;
pub use self::events::Events;

/// A resident of this generation. Clones share their connections.
#[derive(Clone)]
pub struct Client {
    connection: Connection,
    health: Health,
}

impl Client {
    /// Finds the resident, checks its generation, and then reads the token.
    pub async fn connect(endpoint: &Endpoint) -> Result<Self, Error> {
        let connection = Connection::new(endpoint.url()?)?;
        let health = connection.handshake().await?;
        let token = endpoint.token(connection.url())?;
        Ok(Self {
            connection: connection.with_token(token),
            health,
        })
    }

    /// What the resident said of itself.
    pub fn health(&self) -> &Health {
        &self.health
    }

    /// Submits a job. Repeating it under the same key gives the same job, with `replayed` set.
    pub async fn submit(&self, key: &str, submission: &Submission) -> Result<Job, Error> {
        let request = self.connection.request(Method::POST, &["jobs"]);
        fetch(request.header("idempotency-key", key).json(submission)).await
    }

    /// One page of jobs, newest first.
    pub async fn jobs(&self, filter: &JobFilter) -> Result<JobPage, Error> {
        fetch(self.connection.get(&["jobs"]).query(filter)).await
    }

    /// A job's current record.
    pub async fn job(&self, id: &str) -> Result<Job, Error> {
        fetch(self.connection.get(&["jobs", id])).await
    }

    /// Cancels a job. One that has settled is returned unchanged.
    pub async fn cancel(&self, id: &str) -> Result<Job, Error> {
        fetch(self.connection.post(&["jobs", id, "cancel"])).await
    }

    /// Says what became of an interrupted job's unknown side effects, so that it goes on.
    pub async fn recover(&self, id: &str, recovery: &Recovery) -> Result<Job, Error> {
        let request = self.connection.post(&["jobs", id, "recover"]);
        fetch(request.json(recovery)).await
    }

    /// A job's frames so far, and its sources. Follow on with [`Self::events`] from its cursor.
    pub async fn journal(&self, id: &str) -> Result<JobJournal, Error> {
        fetch(self.connection.get(&["jobs", id, "journal"])).await
    }

    /// Follows a job's events that come after the sequence number `after`; 0 gives them all.
    pub fn events(&self, id: &str, after: u64) -> Events {
        Events::new(self.connection.clone(), id.to_owned(), after)
    }

    /// The gates at which jobs wait.
    pub async fn gates(&self) -> Result<Vec<Gate>, Error> {
        fetch(self.connection.get(&["gates"])).await
    }

    /// Answers the ticket whose digest starts with `digest`. Its job then goes on.
    pub async fn answer(&self, digest: &str, answer: &AnswerBody) -> Result<Decision, Error> {
        let request = self.connection.post(&["gates", digest, "answer"]);
        fetch(request.json(answer)).await
    }

    /// Every schedule, by id.
    pub async fn schedules(&self) -> Result<Vec<Schedule>, Error> {
        let list: ScheduleList = fetch(self.connection.get(&["schedules"])).await?;
        Ok(list.schedules)
    }

    /// A schedule, with its next slots and what became of its latest.
    pub async fn schedule(&self, id: &str) -> Result<Schedule, Error> {
        fetch(self.connection.get(&["schedules", id])).await
    }

    /// Creates a schedule, or with a `revision` updates the schedule that is still at it.
    pub async fn put_schedule(
        &self,
        id: &str,
        draft: &Draft,
        revision: Option<&str>,
    ) -> Result<Applied, Error> {
        let request = self.connection.request(Method::PUT, &["schedules", id]);
        let request = match revision {
            Some(revision) => request.header(IF_MATCH, format!("\"{revision}\"")),
            None => request.header(IF_NONE_MATCH, "*"),
        };
        fetch(request.json(draft)).await
    }

    /// Deletes a schedule, and returns it as it was. Its jobs are left alone.
    pub async fn delete_schedule(&self, id: &str) -> Result<Schedule, Error> {
        fetch(self.connection.request(Method::DELETE, &["schedules", id])).await
    }
}
