//! Jobs and their events, for people.

use std::fmt::Write;

use holdpoint_protocol::approval::Gate;
use holdpoint_protocol::journal::Event;
use holdpoint_protocol::resident::{Job, JobEvent, JobPage, JobStatus};

use crate::render::{self, BAD, BOLD, DIM, GOOD, Inert, WARN};

pub(super) fn job(job: &Job) -> String {
    let style = match job.status {
        JobStatus::Succeeded => GOOD,
        JobStatus::Failed | JobStatus::Interrupted => BAD,
        JobStatus::Paused | JobStatus::Cancelled => WARN,
        JobStatus::Queued | JobStatus::Running => BOLD,
    };
    let (id, status, workflow) = (Inert(&job.id), job.status, Inert(&job.workflow));
    let repeat = if job.replayed {
        " · submitted before"
    } else {
        ""
    };
    let mut text = format!("{id} {style}{status}{style:#} · {workflow}{repeat}\n");
    let mut row = |label: &str, value: String| {
        writeln!(text, "  {DIM}{label:<9}{DIM:#}{}", Inert(value)).ok();
    };
    if let Some(slot) = &job.slot {
        row("slot", format!("{} at {}", slot.schedule, slot.at));
    }
    for (name, value) in job.outputs.iter().flatten() {
        row("output", format!("{name} = {value}"));
    }
    if let Some(error) = &job.error {
        row("error", error.to_string());
        if let Some(next) = &error.next {
            row("next", next.clone());
        }
    }
    if let Some(trace) = &job.trace {
        row("journal", render::path(trace));
    }
    text.extend(job.gates.iter().map(render::gate::parked));
    text
}

pub(super) fn page(page: &JobPage) -> String {
    let rows = page.jobs.iter().map(|job| {
        let created = format!("{:.0}", job.created_at);
        [
            job.id.clone(),
            job.status.to_string(),
            created,
            job.workflow.clone(),
            waits_for(job),
        ]
    });
    let mut text = render::table(["JOB", "STATUS", "CREATED", "WORKFLOW", "WAITS FOR"], rows);
    if let Some(next) = page.next {
        writeln!(text, "{DIM}there are more: add --cursor {next}{DIM:#}").ok();
    }
    text
}

fn waits_for(job: &Job) -> String {
    if job.status == JobStatus::Interrupted {
        return "recovery: see `jobs show`".to_owned();
    }
    let gates = job.gates.iter();
    let gates = gates.map(|gate| format!("gate {} ({})", gate.task, gate.digest.short()));
    gates.collect::<Vec<_>>().join(", ")
}

pub(super) fn gates(gates: &[Gate]) -> String {
    if gates.is_empty() {
        return "no job is waiting for an answer\n".to_owned();
    }
    let shown: Vec<_> = gates.iter().map(render::gate::listed).collect();
    shown.join("\n")
}

/// What a person who follows the job wants to see of an event, if anything.
pub(super) fn event(event: JobEvent) -> Option<String> {
    Some(match event.into_frame()?.event {
        Event::ApprovalRequested(gate) if gate.shown => render::gate::parked(&gate),
        Event::ApprovalDecided(decision) => render::gate::decided(&decision),
        Event::Settled(settled) if !settled.reused => {
            let class = settled.outcome.class.as_str();
            format!("{} {DIM}· {class}{DIM:#}\n", Inert(&settled.task))
        }
        _ => return None,
    })
}
