//! The flags that commands for the resident share, and the connection that they make.

use std::collections::BTreeMap;
use std::path::PathBuf;

use holdpoint_client::{Client, Endpoint, Error};
use holdpoint_protocol::json::parse_exact;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::commands::run::pair;
use crate::exit::{Exit, Usage};
use crate::{process, render};

/// The resident's codes for a mistake in the command, as opposed to a refusal.
const MISTAKES: [&str; 8] = [
    "invalid_input",
    "invalid_request",
    "invalid_schedule",
    "invalid_workflow",
    "job_not_found",
    "malformed_request",
    "schedule_not_found",
    "workflow_not_found",
];

#[derive(clap::Args)]
#[command(next_help_heading = "The resident")]
pub(crate) struct Remote {
    /// Its URL [default: the one in the state root]
    #[arg(long, global = true, env = "HOLDPOINT_URL")]
    url: Option<String>,

    /// Its bearer token [default: ~/.nika/resident-token]
    #[arg(long, global = true, value_name = "F", env = "HOLDPOINT_TOKEN_FILE")]
    token_file: Option<PathBuf>,

    /// Its state root [default: .holdpoint]
    #[arg(long, global = true, value_name = "DIR")]
    state_root: Option<PathBuf>,

    /// Print its answer as JSON
    #[arg(long, global = true)]
    pub(crate) json: bool,
}

#[derive(clap::Args)]
pub(crate) struct Args<C: clap::Subcommand> {
    #[command(subcommand)]
    command: Option<C>,

    #[command(flatten)]
    remote: Remote,
}

impl<C: clap::Subcommand> Args<C> {
    /// Connects, and has `work` carry out the command that was given, or else `default`.
    pub(crate) fn call(
        self,
        default: C,
        work: impl AsyncFnOnce(C, &Client, &Remote) -> anyhow::Result<Exit>,
    ) -> anyhow::Result<Exit> {
        let Self { command, remote } = self;
        let endpoint = Endpoint {
            url: remote.url.clone(),
            state_root: remote.state_root.clone(),
            token_file: remote.token_file.clone(),
        };
        let done = process::block_on(async {
            let client = Client::connect(&endpoint).await?;
            work(command.unwrap_or(default), &client, &remote).await
        });
        done.map_err(|error| remote.as_local(error))
    }
}

impl Remote {
    /// Prints `value` as JSON, or else as `text` shows it.
    pub(crate) fn show<T: Serialize>(
        &self,
        value: &T,
        text: impl FnOnce(&T) -> String,
    ) -> anyhow::Result<Exit> {
        if self.json {
            render::print_json(value)?;
        } else {
            render::print(&text(value))?;
        }
        Ok(Exit::DONE)
    }

    /// Gives the resident's refusal the form and the exit status that it has at any other door.
    fn as_local(&self, error: anyhow::Error) -> anyhow::Error {
        let Some(Error::Refused(problem)) = error.downcast_ref() else {
            return error;
        };
        if self.json {
            render::print_json(&serde_json::json!({"error": problem})).ok();
        }
        match problem.reply() {
            Some(reply) => reply.into(),
            None if MISTAKES.contains(&problem.code.as_str()) => {
                let next = problem
                    .next
                    .as_ref()
                    .map(|next| format!("\n  next: {next}"));
                Usage(problem.message.clone() + &next.unwrap_or_default()).into()
            }
            None => error,
        }
    }
}

#[derive(clap::Args)]
pub(crate) struct Inputs {
    /// Give an input. May be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair)]
    var: Vec<(String, String)>,

    /// Give inputs as a JSON object
    #[arg(long, value_name = "JSON", value_parser = object)]
    inputs: Option<Map<String, Value>>,
}

impl Inputs {
    pub(crate) fn split(self) -> (Map<String, Value>, BTreeMap<String, String>) {
        let vars = self.var.into_iter().collect();
        (self.inputs.unwrap_or_default(), vars)
    }
}

fn object(text: &str) -> Result<Map<String, Value>, serde_json::Error> {
    serde_json::from_value(parse_exact(text)?)
}
