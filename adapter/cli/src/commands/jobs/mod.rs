//! `holdpoint jobs`: submits, follows and steers the resident's jobs.

pub(super) mod remote;
mod view;

use holdpoint_client::Client;
use holdpoint_protocol::approval::{Door, Nonce};
use holdpoint_protocol::resident::{
    AnswerBody, JobFilter, JobStatus, OneOrMany, Recovery, Submission,
};
use holdpoint_runtime::Caller;
use serde_json::Value;

use self::remote::{Inputs, Remote};
use super::run::pair;
use crate::exit::Exit;
use crate::{process, render};

const EXAMPLES: &str = "\
Examples:
  holdpoint jobs submit ship.nika --var version=1.4.0 --key ship-1.4.0 --follow
  holdpoint jobs ls --status paused";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// With none, lists the latest jobs
    #[command(subcommand)]
    command: Option<Command>,

    #[command(flatten)]
    remote: Remote,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Submit a workflow as a job
    Submit {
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
    },
    /// List jobs, newest first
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
    Recover {
        id: String,
        /// Run this task, iteration or tool call again. May be repeated
        #[arg(long, value_name = "TASK")]
        from: Vec<String>,
        /// Say that it did happen, with this output. May be repeated
        #[arg(long, value_name = "TASK=VALUE", value_parser = pair)]
        assume: Vec<(String, String)>,
    },
    /// List the gates at which jobs wait
    Gates,
    /// Answer a job's gate through the resident
    Answer {
        /// The ticket. A unique prefix will do
        digest: String,
        /// yes or no, one of the choices, or text: whichever the gate asks for
        #[arg(allow_negative_numbers = true)]
        value: String,
        /// Why, for the journal
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
}

#[derive(clap::Args, Default)]
struct Listing {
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

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let command = args.command.unwrap_or(Command::Ls(Listing::default()));
    let remote = &args.remote;
    remote.call(async |client| command.run(&client, remote).await)
}

impl Command {
    async fn run(self, client: &Client, remote: &Remote) -> anyhow::Result<Exit> {
        match self {
            Self::Submit {
                workflow,
                inputs,
                key,
                follow: follows,
            } => {
                let (inputs, vars) = inputs.split();
                let key = key.unwrap_or_else(|| Nonce::random().to_string());
                let job = client
                    .submit(
                        &key,
                        &Submission {
                            workflow,
                            inputs,
                            vars,
                        },
                    )
                    .await?;
                let shown = remote.show(&job, view::job)?;
                if follows {
                    return follow(client, remote, &job.id, 0).await;
                }
                Ok(shown)
            }
            Self::Ls(Listing {
                status,
                limit,
                cursor,
            }) => {
                let page = client
                    .jobs(&JobFilter {
                        status,
                        limit,
                        cursor,
                    })
                    .await?;
                remote.show(&page, view::page)
            }
            Self::Show { id } => remote.show(&client.job(&id).await?, view::job),
            Self::Follow { id, after } => follow(client, remote, &id, after).await,
            Self::Cancel { id } => remote.show(&client.cancel(&id).await?, view::job),
            Self::Recover { id, from, assume } => {
                let output = |text: String| text.parse().unwrap_or(Value::String(text));
                let assume = assume.into_iter().map(|(task, text)| (task, output(text)));
                let recovery = Recovery {
                    from: OneOrMany::Many(from),
                    assume: assume.collect(),
                };
                remote.show(&client.recover(&id, &recovery).await?, view::job)
            }
            Self::Gates => remote.show(&client.gates().await?, |gates| {
                let shown: Vec<_> = gates.iter().map(render::gate::listed).collect();
                shown.join("\n")
            }),
            Self::Answer {
                digest,
                value,
                reason,
            } => {
                let answer = AnswerBody {
                    value: value.into(),
                    typed: true,
                    reason,
                    actor: Some(Caller::user(&process::environment(), Door::Http).actor),
                };
                remote.show(
                    &client.answer(&digest, &answer).await?,
                    render::gate::decided,
                )
            }
        }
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
