//! `holdpoint trace`: the journals of this project's runs.

mod ls;
mod show;

use std::fmt::Write;
use std::path::{Path, PathBuf};

use holdpoint_protocol::Status;
use holdpoint_store::Store;
use holdpoint_store::journal::{Listing, Verification};
use serde::Serialize;

use crate::exit::{Exit, Usage};
use crate::process;
use crate::render::{self, Inert};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List journals, oldest first
    Ls,
    /// Show what a run did, and what it waits for
    Show {
        /// A journal's path or id
        #[arg(default_value = "latest")]
        trace: PathBuf,
    },
    /// Check a journal's hash chain
    Verify {
        /// A journal's path or id
        #[arg(default_value = "latest")]
        trace: PathBuf,
    },
    /// Remove finished runs, each with its earlier journals, children, receipts and large values
    Rm {
        /// Journals' paths or ids
        #[arg(required = true, value_name = "TRACE")]
        traces: Vec<PathBuf>,
    },
}

pub(crate) fn run(Args { action, json }: Args) -> anyhow::Result<Exit> {
    let store = store()?;
    match action {
        Action::Ls => ls::run(&store, json),
        Action::Show { trace } => show::run(&store, &resolve(&store, &trace)?, json),
        Action::Verify { trace } => verify(&store, &resolve(&store, &trace)?, json),
        Action::Rm { traces } => remove(&store, &traces, json),
    }
}

/// This project's store, for the commands that start nothing.
pub(super) fn store() -> anyhow::Result<Store> {
    let home = std::env::var_os("HOME").map(PathBuf::from);
    Ok(Store::open(&process::root()?, home.as_deref()))
}

fn verify(store: &Store, trace: &Path, json: bool) -> anyhow::Result<Exit> {
    #[derive(Serialize)]
    struct Verified<'a> {
        #[serde(flatten)]
        verification: &'a Verification,
        trace: &'a Path,
    }

    let verification = &store.journals().verify(trace)?;
    if json {
        render::print_json(&Verified {
            verification,
            trace,
        })?;
    } else {
        render::print(&format!("{}\n", Inert(verification)))?;
    }
    let holds = verification.verdict.chain_holds();
    Ok(if holds { Exit::DONE } else { Exit::FINDINGS })
}

fn remove(store: &Store, names: &[PathBuf], json: bool) -> anyhow::Result<Exit> {
    let traces = names.iter().map(|name| resolve(store, name));
    let removed = store.remove(&traces.collect::<anyhow::Result<Vec<_>>>()?)?;
    if json {
        render::print_json(&serde_json::json!({"removed": removed}))?;
    } else {
        let mut text = String::new();
        for trace in &removed {
            writeln!(text, "removed {}", render::path(trace))?;
        }
        render::print(&text)?;
    }
    Ok(Exit::DONE)
}

fn resolve(store: &Store, name: &Path) -> anyhow::Result<PathBuf> {
    match store.journals().resolve(name) {
        Err(error @ holdpoint_store::Error::NoJournal(_)) => Err(Usage(format!(
            "{error}; `holdpoint trace ls` lists this project's"
        ))
        .into()),
        found => Ok(found?),
    }
}

/// What `ls` and `show` both say of a journal.
#[derive(Serialize)]
struct Heading<'a> {
    trace: &'a Path,
    workflow: &'a str,
    status: Status,
    started_at: String,
    duration_ms: u64,
    engine_version: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    actor: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    request_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    resumed_from: Option<&'a Path>,
    #[serde(skip_serializing_if = "Option::is_none")]
    superseded_by: Option<&'a Path>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent_trace: Option<&'a Path>,
}

impl<'a> Heading<'a> {
    fn of(listing: &'a Listing) -> Self {
        let run = listing.run();
        Self {
            trace: &listing.path,
            workflow: &listing.prologue.workflow,
            status: listing.status,
            started_at: listing.started_at.to_string(),
            duration_ms: listing
                .updated_at
                .as_millis()
                .saturating_sub(listing.started_at.as_millis()),
            engine_version: &listing.prologue.engine_version,
            actor: run.map(|run| run.actor.as_str()),
            request_id: run.and_then(|run| Some(run.request.as_ref()?.id.as_str())),
            resumed_from: run.and_then(|run| run.resumed_from.as_deref()),
            superseded_by: listing.superseded_by.as_deref(),
            parent_trace: run.and_then(|run| run.parent_trace.as_deref()),
        }
    }

    /// The status, with what keeps this journal from speaking for its run.
    fn state(&self) -> String {
        let aside = match (self.superseded_by, self.parent_trace) {
            (Some(_), _) => " (resumed)",
            (_, Some(_)) => " (child)",
            _ => "",
        };
        format!("{}{aside}", self.status.as_str())
    }
}
