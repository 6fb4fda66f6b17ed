//! Settles what a crash left unknown, by a person's word.

use std::path::Path;
use std::sync::Arc;

use holdpoint_engine::{Memory, UnknownStep, check_storable};
use holdpoint_protocol::approval::ReleaseOutcome;
use holdpoint_protocol::journal::{Provenance, Started};
use holdpoint_protocol::reply::{Code, Reply};
use holdpoint_store::{quote, resume_command};

use crate::start::Makings;
use crate::{Refusal, Resume};

/// Applies `--assume` and `--from`. Gives the releases whose outcomes were assumed, to be recorded
/// once nothing can refuse the resume.
pub(super) fn obey(
    resume: &Resume,
    makings: &Makings,
    memory: &mut Memory,
) -> Result<Vec<(Started, ReleaseOutcome)>, Refusal> {
    let mut assumed = Vec::new();
    for (step, value) in &resume.assume {
        check_storable(value)
            .map_err(|error| Refusal::Usage(format!("--assume {step}: {}", error.message)))?;
        let inside: Vec<_> = memory
            .unsettled()
            .filter(|started| started.task.is_within(step))
            .cloned()
            .collect();
        let [started] = <[Started; 1]>::try_from(inside).map_err(|inside| {
            let names: Vec<_> = inside.iter().map(|started| started.task.as_str()).collect();
            Refusal::Usage(if names.is_empty() {
                format!("`{step}` is not a side effect of unknown outcome, so there is nothing to assume")
            } else {
                format!("`{step}` has several side effects of unknown outcome; name each: {}", names.join(", "))
            })
        })?;
        let value = Arc::new(makings.secrets.mask(value.clone()));
        memory.assume(&started.task, Arc::clone(&value));
        let input_hash = started.input_hash;
        assumed.push((started, ReleaseOutcome::Succeeded { input_hash, value }));
    }
    for step in &resume.from {
        let forgotten = memory.forget(&makings.prepared.checked.workflow, step);
        forgotten.map_err(|unknown| cannot_run_from(&unknown))?;
    }
    Ok(assumed)
}

pub(crate) fn cannot_run_from(unknown: &UnknownStep) -> Refusal {
    Refusal::Usage(format!("cannot run from `{}`: {unknown}", unknown.0))
}

/// The reply to side effects that started and never settled. `trace` is the journal to resume.
pub(crate) fn recovery_required(unknown: &[&Started], run: &Provenance, trace: &Path) -> Reply {
    let names: Vec<_> = unknown
        .iter()
        .map(|started| format!("`{}` ({})", started.task, started.note))
        .collect();
    let message = format!(
        "outcome unknown: {} started and never settled, so it may or may not have happened",
        names.join(", ")
    );
    let flags = |flag: &str, suffix: &str| -> String {
        let words = unknown
            .iter()
            .flat_map(|started| [flag.to_owned(), quote(&format!("{}{suffix}", started.task))]);
        words.collect::<Vec<_>>().join(" ")
    };
    let command = resume_command(run, trace);
    let next = format!(
        "if it did not happen, `{command} {}` runs it again; if it did, `{command} {}` goes on with that output",
        flags("--from", ""),
        flags("--assume", "=VALUE"),
    );
    Reply::new(Code::RecoveryRequired, message, next)
}
