//! `holdpoint request`: what became of a request id.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use holdpoint_language::{Disk, Files};
use holdpoint_protocol::request::Request;
use holdpoint_protocol::{Digest, Status, Step};
use holdpoint_store::journal::Summary;
use holdpoint_store::quote;
use holdpoint_store::requests::{Evidence, Recovered};
use serde::Serialize;

use crate::exit::{Exit, Usage};
use crate::render::{self, BOLD, DIM, Inert};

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
    /// Show the evidence about a request, and the one safe next step
    Inspect(Target),
    /// Rebuild a missing receipt from its journal, without running anything
    Recover(Target),
}

#[derive(clap::Args)]
struct Target {
    /// The workflow that was requested
    file: PathBuf,
    /// The id that was given to --request-id
    id: String,
}

/// The evidence, as it is printed.
#[derive(Serialize)]
struct Inspected<'a> {
    request_id: &'a str,
    run_id: Digest,
    fingerprint: Digest,
    state: &'static str,
    message: String,
    held: bool,
    trace: Option<&'a Path>,
    status: Option<Status>,
    events: Option<u64>,
    recorded_receipt: Option<Digest>,
    found_receipt: Option<Digest>,
    outcome_unknown: Vec<&'a Step>,
    next: String,
}

pub(crate) fn run(Args { action, json }: Args) -> anyhow::Result<Exit> {
    perform(&action, json).inspect_err(|error| {
        if json {
            crate::drive::print_refusal(error);
        }
    })
}

fn perform(action: &Action, json: bool) -> anyhow::Result<Exit> {
    let store = super::trace::store()?;
    let (Action::Inspect(target) | Action::Recover(target)) = action;
    let run = target.run_id()?;
    let unknown = || {
        let (id, file) = (quote(&target.id), target.file.display());
        Usage(format!(
            "no request {id} has been made of {file} in this project"
        ))
    };
    if let Action::Inspect(_) = action {
        let evidence = store.requests().inspect(run)?.ok_or_else(unknown)?;
        return print(&Inspected::of(&evidence, &target.file), json);
    }
    match store.requests().recover(run)?.ok_or_else(unknown)? {
        Recovered::Rebuilt(evidence) => {
            let mut inspected = Inspected::of(&evidence, &target.file);
            inspected.message = format!("the receipt was rebuilt: {}", inspected.message);
            print(&inspected, json)
        }
        Recovered::Freed => {
            let message = "nothing had run, so the id is free again";
            let next = "send the request again";
            if json {
                let freed = serde_json::json!({"state": "freed", "message": message, "next": next});
                render::print_json(&freed)?;
            } else {
                render::print(&format!("{message}\n{BOLD}next{BOLD:#}: {next}\n"))?;
            }
            Ok(Exit::DONE)
        }
        Recovered::Unchanged(evidence) => match evidence.refusal(&target.file) {
            Some(reply) => Err(reply.into()),
            None => print(&Inspected::of(&evidence, &target.file), json),
        },
    }
}

impl Target {
    /// Only the workflow's name counts, so a file that no longer checks still finds its requests.
    fn run_id(&self) -> Result<Digest, Usage> {
        let text = Disk.read(&self.file);
        let text = text.map_err(|e| Usage(format!("cannot read {}: {e}", self.file.display())))?;
        let (workflow, _) = holdpoint_language::parse(&text);
        Ok(Request::run_id(&workflow.name, &self.id))
    }
}

impl<'a> Inspected<'a> {
    fn of(evidence: &'a Evidence, file: &Path) -> Self {
        let summary = evidence.summary.as_ref();
        let stopped = summary.filter(|_| !evidence.is_held).into_iter();
        let unknown = stopped.flat_map(Summary::unsettled_effects);
        Self {
            request_id: &evidence.request.id,
            run_id: evidence.request.run,
            fingerprint: evidence.request.fingerprint(),
            state: evidence.standing.as_str(),
            message: evidence.describe(),
            held: evidence.is_held,
            trace: evidence.trace.as_deref(),
            status: summary.map(|summary| summary.listing.status),
            events: summary.map(|summary| summary.frames),
            recorded_receipt: evidence.recorded_receipt,
            found_receipt: evidence.found_receipt,
            outcome_unknown: unknown.map(|step| &step.task).collect(),
            next: evidence.next_step(file),
        }
    }
}

fn print(it: &Inspected<'_>, json: bool) -> anyhow::Result<Exit> {
    if json {
        render::print_json(it)?;
        return Ok(Exit::DONE);
    }
    let chain = it.events.zip(it.status);
    let chain =
        chain.map(|(events, status)| format!("{events} events, sound, {}", status.as_str()));
    let digest = |digest: Option<Digest>| digest.map(|digest| digest.to_string());
    let facts = [
        ("run id", digest(Some(it.run_id))),
        ("fingerprint", digest(Some(it.fingerprint))),
        (
            "lease",
            Some(if it.held { "held" } else { "released" }.into()),
        ),
        ("journal", it.trace.map(render::path)),
        ("chain", chain),
        ("receipt recorded", digest(it.recorded_receipt)),
        ("receipt found", digest(it.found_receipt)),
    ];
    let mut text = format!("{}\n", Inert(&it.message));
    for (label, fact) in facts {
        writeln!(
            text,
            "  {DIM}{label:16}{DIM:#}  {}",
            fact.as_deref().unwrap_or("none")
        )?;
    }
    for step in &it.outcome_unknown {
        writeln!(text, "  {DIM}outcome unknown {DIM:#}  {}", Inert(step))?;
    }
    writeln!(text, "{BOLD}next{BOLD:#}: {}", Inert(&it.next))?;
    render::print(&text)?;
    Ok(Exit::DONE)
}
