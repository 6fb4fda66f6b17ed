//! Tells the operator, on standard error, of what no caller is there to hear of.
//!
//! A resident outlives its terminal, so a stream that is closed or unread must not stop it: a
//! thread of its own writes, and lines are dropped while it cannot keep up.

use std::fmt::Display;
use std::io::Write;
use std::sync::LazyLock;
use std::sync::mpsc::{SyncSender, sync_channel};

use holdpoint_protocol::inert::Inert;
use holdpoint_protocol::resident::{Job, JobStatus};
use jiff::Timestamp;

use crate::ledger::{Standing, StorageError};

const MAX_WAITING_LINES: usize = 1024;

static LINES: LazyLock<SyncSender<String>> = LazyLock::new(|| {
    let (sender, lines) = sync_channel(MAX_WAITING_LINES);
    std::thread::spawn(move || {
        for line in lines {
            let _ = writeln!(std::io::stderr(), "{line}");
        }
    });
    sender
});

pub(crate) fn storage_failed(error: &StorageError) {
    say(format_args!("{error}: {}", error.remedy()));
}

/// Says so if a turn has left its job failed, or in need of a person.
pub(crate) fn turn_ended(job: &Job, standing: &Standing) {
    let why = match (standing.status, &standing.error, standing.gates.first()) {
        (JobStatus::Failed | JobStatus::Interrupted, Some(error), _) => error.to_string(),
        (JobStatus::Paused, _, Some(gate)) => {
            let ticket = gate.digest.short();
            format!("at `{}`: holdpoint answer {ticket} VALUE", gate.task)
        }
        _ => return,
    };
    let (id, workflow, status) = (&job.id, &job.workflow, standing.status);
    say(format_args!("job {id} · {workflow} · {status} · {why}"));
}

pub(crate) fn say(text: impl Display) {
    // Users' text must neither forge a line nor steer a terminal.
    let _ = LINES.try_send(format!("{:.0} {}", Timestamp::now(), Inert(text)));
}
