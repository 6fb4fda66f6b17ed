//! `holdpoint schedules`: manages the resident's schedules.

use std::fmt::Write;

use holdpoint_client::{Client, Error};
use holdpoint_protocol::resident::{Applied, Draft, Missed, Overlap, Schedule, Slot, When};
use jiff::tz::TimeZone;
use serde::de::DeserializeOwned;

use super::jobs::remote::{self, Inputs};
use crate::exit::Exit;
use crate::render::{self, BOLD, DIM, Inert};

const EXAMPLES: &str = "\
Examples:
  holdpoint schedules set digest digest.nika --cadence 'TZ=Europe/Paris 0 9 * * 1-5'
  holdpoint schedules set launch ship.nika --at 2030-01-15T08:00:00Z --missed catch-up-once";

const SLOTS_SHOWN: usize = 20;

pub(crate) type Args = remote::Args<Command>;

#[derive(clap::Subcommand)]
#[command(after_help = EXAMPLES)]
pub(crate) enum Command {
    /// Create a schedule, or replace one
    Set(Box<Set>),
    /// List the schedules (the default)
    #[command(alias = "list")]
    Ls,
    /// Show a schedule, its next slots and what became of its latest
    Show { id: String },
    /// Stop a schedule from firing
    Pause { id: String },
    /// Let a schedule fire again, from now on
    Resume { id: String },
    /// Delete a schedule. Its jobs are left alone
    Rm { id: String },
}

#[derive(clap::Args)]
pub(crate) struct Set {
    id: String,
    /// A path under the resident's workflows folder
    workflow: String,
    /// A time zone and five cron fields
    #[arg(long, value_name = "EXPRESSION", required_unless_present = "at")]
    cadence: Option<String>,
    /// Fire once, at this RFC 3339 time
    #[arg(long, value_name = "TIME", conflicts_with = "cadence")]
    at: Option<jiff::Timestamp>,
    #[command(flatten)]
    inputs: Inputs,
    /// For slots that pass while the resident is away: skip, catch-up-once or catch-up
    #[arg(long, value_name = "POLICY", default_value = "skip", value_parser = named::<Missed>)]
    missed: Missed,
    /// For a slot that is due before the last job has settled: skip, queue or replace
    #[arg(long, value_name = "POLICY", default_value = "skip", value_parser = named::<Overlap>)]
    overlap: Overlap,
    /// The most that each job may spend on models, in dollars
    #[arg(long, value_name = "N", value_parser = super::run::dollars)]
    max_cost_usd: Option<f64>,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    args.call(Command::Ls, async |command, client, remote| match command {
        Command::Set(draft) => remote.show(&set(client, *draft).await?, applied),
        Command::Ls => remote.show(&client.schedules().await?, |all| list(all)),
        Command::Show { id } => remote.show(&client.schedule(&id).await?, show),
        Command::Pause { id } => remote.show(&activate(client, &id, false).await?, applied),
        Command::Resume { id } => remote.show(&activate(client, &id, true).await?, applied),
        Command::Rm { id } => remote.show(&client.delete_schedule(&id).await?, |schedule| {
            format!("deleted {}\n", Inert(&schedule.id))
        }),
    })
}

async fn set(client: &Client, set: Set) -> Result<Applied, Error> {
    let before = match client.schedule(&set.id).await {
        Err(Error::Refused(problem)) if problem.code == "schedule_not_found" => None,
        found => Some(found?),
    };
    let (inputs, vars) = set.inputs.split();
    let expression = set.cadence.unwrap_or_default();
    let draft = Draft {
        workflow: set.workflow,
        inputs,
        vars,
        when: (set.at).map_or(When::Cadence { expression }, |at| When::Once { at }),
        missed: set.missed,
        overlap: set.overlap,
        max_cost_usd: set.max_cost_usd,
        active: before.as_ref().is_none_or(|schedule| schedule.active),
    };
    let revision = before.as_ref().map(|schedule| schedule.revision.as_str());
    client.put_schedule(&set.id, &draft, revision).await
}

async fn activate(client: &Client, id: &str, active: bool) -> Result<Applied, Error> {
    let schedule = client.schedule(id).await?;
    let revision = schedule.revision.clone();
    let draft = Draft {
        active,
        ..schedule.into_draft()
    };
    client.put_schedule(id, &draft, Some(&revision)).await
}

fn named<T: DeserializeOwned>(name: &str) -> serde_json::Result<T> {
    serde_json::from_value(name.into())
}

fn applied(applied: &Applied) -> String {
    let unchanged = if applied.changed { "" } else { "unchanged: " };
    format!("{unchanged}{}", show(&applied.schedule))
}

fn show(schedule: &Schedule) -> String {
    let (id, workflow) = (Inert(&schedule.id), Inert(&schedule.workflow));
    let paused = if schedule.active { "" } else { " · paused" };
    let when = Inert(&schedule.when);
    let mut text = format!("{BOLD}{id}{BOLD:#} · {workflow} · {when}{paused}\n");
    for next in &schedule.next {
        writeln!(text, "  {DIM}next{DIM:#} {}", time(schedule, *next)).ok();
    }
    if !schedule.slots.is_empty() {
        let rows = schedule.slots.iter().take(SLOTS_SHOWN).map(|slot| {
            let job = slot.job.clone().unwrap_or_default();
            [
                time(schedule, slot.at),
                outcome(slot),
                job,
                slot.reason.clone(),
            ]
        });
        text += &render::table(["SLOT", "OUTCOME", "JOB", "REASON"], rows);
    }
    text
}

fn list(schedules: &[Schedule]) -> String {
    let rows = schedules.iter().map(|schedule| {
        let next = match schedule.next.first() {
            Some(next) => time(schedule, *next),
            None if schedule.active => "never".to_owned(),
            None => "paused".to_owned(),
        };
        let last = schedule.slots.first().map(outcome).unwrap_or_default();
        let (id, workflow) = (schedule.id.clone(), schedule.workflow.clone());
        [id, workflow, schedule.when.to_string(), next, last]
    });
    render::table(["SCHEDULE", "WORKFLOW", "WHEN", "NEXT", "LAST"], rows)
}

/// A slot as the clocks of its cadence's zone show it.
fn time(schedule: &Schedule, at: jiff::Timestamp) -> String {
    let zone = schedule.when.zone_and_fields();
    match zone.and_then(|(zone, _)| TimeZone::get(zone).ok()) {
        Some(zone) => (at.to_zoned_datetime(zone).strftime("%a %F %R %Z")).to_string(),
        None => at.to_string(),
    }
}

fn outcome(slot: &Slot) -> String {
    match slot.count {
        1 => slot.outcome.to_string(),
        count => format!("{} ×{count}", slot.outcome),
    }
}
