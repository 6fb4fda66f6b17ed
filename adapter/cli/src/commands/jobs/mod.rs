//! `holdpoint jobs`: submits, follows and steers the resident's jobs.

pub(super) mod remote;
mod view;

use holdpoint_client::{Client, Error};
use holdpoint_protocol::approval::{Decision, Door, Nonce};
use holdpoint_protocol::resident::{
    AnswerBody, Job, JobFilter, JobPage, JobStatus, OneOrMany, Recovery, Submission,
};
use holdpoint_runtime::Caller;
use serde_json::Value;

use self::remote::{Inputs, Remote};
use super::run::assumption;
use crate::exit::Exit;
use crate::{process, render};

const EXAMPLES: &str = "\
Examples:
  holdpoint jobs submit ship.nika --var version=1.4.0 --key ship-1.4.0 --follow
  holdpoint jobs ls --status paused

A unique prefix of a job's id will do, from six digits on.";

pub(crate) type Args = remote::Args<Command>;

#[derive(clap::Subcommand)]
#[command(after_help = EXAMPLES)]
pub(crate) enum Command {
    /// Submit a workflow as a job
    Submit(Submit),
    /// List jobs, newest first (the default)
    #[command(alias = "list")]
    Ls(Listing),
    /// Show a job
    Show { id: String },
    /// Print a job's events until it ends, and exit with its status
    Follow {
        id: String,
        /// Begin after this event
        #[arg(long, value_name = "N", default_value_t = 0)]
        after: u64,
    },
    /// Cancel a job
    Cancel { id: String },
    /// Say what became of an interrupted job's unknown side effects
    Recover(Recover),
    /// List the gates at which jobs wait
    Gates,
    /// Answer a job's gate through the resident
    Answer(Answer),
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    args.call(Command::Ls(Listing::default()), Command::run)
}

impl Command {
    async fn run(self, client: &Client, remote: &Remote) -> anyhow::Result<Exit> {
        match self {
            Self::Submit(submit) => submit.run(client, remote).await,
            Self::Ls(listing) => remote.show(&listing.fetch(client).await?, view::page),
            Self::Show { id } => remote.show(&client.job(&id).await?, view::job),
            Self::Follow { id, after } => follow(client, remote, &id, after).await,
            Self::Cancel { id } => remote.show(&client.cancel(&id).await?, view::job),
            Self::Recover(recover) => remote.show(&recover.send(client).await?, view::job),
            Self::Gates => remote.show(&client.gates().await?, |gates| view::gates(gates)),
            Self::Answer(answer) => remote.show(&answer.send(client).await?, render::gate::decided),
        }
    }
}

#[derive(clap::Args)]
pub(crate) struct Submit {
    /// A path under the resident's workflows folder
    workflow: String,
    #[command(flatten)]
    inputs: Inputs,
    /// Run once under this key: a repeat gets the same job [default: a random key]
    #[arg(long)]
    key: Option<String>,
    /// Follow the job to its end, and exit with its status
    #[arg(long)]
    follow: bool,
}

impl Submit {
    async fn run(self, client: &Client, remote: &Remote) -> anyhow::Result<Exit> {
        let (inputs, vars) = self.inputs.split();
        let submission = Submission {
            workflow: self.workflow,
            inputs,
            vars,
        };
        let key = self.key.unwrap_or_else(|| Nonce::random().to_string());
        let job = client.submit(&key, &submission).await?;
        let shown = remote.show(&job, view::job)?;
        if self.follow {
            return follow(client, remote, &job.id, 0).await;
        }
        Ok(shown)
    }
}

#[derive(clap::Args, Default)]
pub(crate) struct Listing {
    /// Only queued, running, paused, succeeded, failed, cancelled or interrupted jobs
    #[arg(long)]
    status: Option<JobStatus>,
    /// How many to list [default: 100]
    #[arg(long, value_name = "N")]
    limit: Option<u32>,
    /// Go on from an earlier page
    #[arg(long)]
    cursor: Option<i64>,
}

impl Listing {
    async fn fetch(self, client: &Client) -> Result<JobPage, Error> {
        let filter = JobFilter {
            status: self.status,
            limit: self.limit,
            cursor: self.cursor,
        };
        client.jobs(&filter).await
    }
}

#[derive(clap::Args)]
pub(crate) struct Recover {
    id: String,
    /// Run this task, iteration or tool call again. May be repeated
    #[arg(long, value_name = "TASK")]
    from: Vec<String>,
    /// Say that it did happen, with this output. May be repeated
    #[arg(long, value_name = "TASK=VALUE", value_parser = assumption)]
    assume: Vec<(String, Value)>,
}

impl Recover {
    async fn send(self, client: &Client) -> Result<Job, Error> {
        let recovery = Recovery {
            from: OneOrMany::Many(self.from),
            assume: self.assume.into_iter().collect(),
        };
        client.recover(&self.id, &recovery).await
    }
}

#[derive(clap::Args)]
pub(crate) struct Answer {
    /// The ticket. A unique prefix will do
    digest: String,
    /// yes or no, one of the choices, or text: whichever the gate asks for
    #[arg(allow_negative_numbers = true)]
    value: String,
    /// Why, for the journal
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

impl Answer {
    async fn send(self, client: &Client) -> Result<Decision, Error> {
        let answer = AnswerBody {
            value: self.value.into(),
            typed: true,
            reason: self.reason,
            actor: Some(Caller::user(&process::environment(), Door::Http).actor),
        };
        client.answer(&self.digest, &answer).await
    }
}

async fn follow(client: &Client, remote: &Remote, id: &str, after: u64) -> anyhow::Result<Exit> {
    let mut events = client.events(id, after);
    while let Some(event) = events.next().await? {
        if remote.json {
            render::print_json(&event)?;
        } else if let Some(text) = view::event(event) {
            render::print(&text)?;
        }
    }
    let job = client.job(id).await?;
    if !remote.json {
        render::print(&view::job(&job))?;
    }
    Ok(job.status.of_run().into())
}
