//! One turn of a job: starts, resumes or cancels its run, and drives it until it stops.
//!
//! What to do is read from the run's own records and never from the queue, so a turn is right
//! after a crash at any moment.

use std::path::{Path, PathBuf};
use std::pin::pin;
use std::time::Duration;

use holdpoint_protocol::Report;
use holdpoint_protocol::approval::Door;
use holdpoint_protocol::reply::{Code, Reply};
use holdpoint_protocol::resident::{JobStatus, Problem};
use holdpoint_runtime::{
    Caller, Host, Launch, Notice, Refusal, RequestId, Resume, Scheduled, Start, Workflow,
};
use holdpoint_store::journal::Summary;
use holdpoint_store::quote;
use holdpoint_store::requests::Standing as Run;

use crate::board::Live;
use crate::ledger::{Standing, Turn};
use crate::reindex::refuse_foreign;
use crate::shared::Shared;
use crate::workflows::problem_of;

const HELD_RETRY: Duration = Duration::from_millis(100);

pub(super) async fn take(shared: &Shared, turn: &Turn) -> Standing {
    loop {
        let outcome = match begin(shared, turn).await {
            Ok(Begun::Live(host)) => drive(shared, turn, host).await.map_err(Refusal::Reply),
            Ok(Begun::Over(standing)) => return standing,
            Ok(Begun::Again) => continue,
            Err(refusal) => Err(refusal),
        };
        match outcome {
            Ok(report) => return report.into(),
            Err(Refusal::Reply(reply)) if reply.code == Code::RunHeld => {
                let wait = tokio::time::sleep(HELD_RETRY);
                if shared
                    .stop
                    .draining
                    .run_until_cancelled(wait)
                    .await
                    .is_none()
                {
                    return Standing::new(JobStatus::Queued);
                }
            }
            Err(refusal) => return refused(shared, turn, problem_of(refusal)),
        }
    }
}

enum Begun {
    Live(Box<Host>),
    Over(Standing),
    /// The run's records have changed, and must be read again.
    Again,
}

async fn begin(shared: &Shared, turn: &Turn) -> Result<Begun, Refusal> {
    let runtime = &shared.runtime;
    let (requests, request) = (runtime.store().requests(), &turn.accepted.request);
    let stored = |error: holdpoint_store::Error| Refusal::Reply(error.into());
    let resumed = match requests.inspect(request.run).map_err(stored)? {
        None if turn.job.trace.is_some() => return Err(Refusal::Reply(lost())),
        None if turn.intent.cancel => return Ok(Begun::Over(Standing::new(JobStatus::Cancelled))),
        None => None,
        Some(run) => match run.standing {
            Run::Running => return Err(Refusal::Reply(held())),
            Run::Unsealed | Run::NeverStarted => {
                requests.recover(request.run).map_err(stored)?;
                tokio::time::sleep(HELD_RETRY).await;
                return Ok(Begun::Again);
            }
            Run::Paused | Run::Interrupted if run.request == *request => {
                // Once the job has been seen with its journal, only a person queues a foreign one.
                let is_unasked = turn.job.trace.is_none() && !turn.intent.cancel;
                if let Some(summary) = run.summary.filter(|_| is_unasked) {
                    refuse_foreign(runtime.store(), &summary.listing).map_err(Refusal::Reply)?;
                }
                run.trace
            }
            // The judge says whether it is this job's result, or why it cannot be.
            _ => {
                let known = requests.lookup(request, Path::new(&turn.job.workflow));
                let report = known.map_err(Refusal::Reply)?;
                return Ok(report.map_or(Begun::Again, |report| Begun::Over(report.into())));
            }
        },
    };
    let started = match resumed {
        Some(trace) if turn.intent.cancel => runtime.cancel(&trace, caller(shared)),
        resumed => {
            let workflow = workflow(shared, turn).await?;
            runtime.start(launch(shared, turn, workflow, resumed))
        }
    };
    match started? {
        Start::Live(host) => Ok(Begun::Live(host)),
        Start::Known(report) if report.status.is_finished() => Ok(Begun::Over(report.into())),
        Start::Known(_) => Err(Refusal::Reply(held())),
    }
}

/// The workflow as it was when the job was accepted.
async fn workflow(shared: &Shared, turn: &Turn) -> Result<Workflow, Refusal> {
    if let Some(capture) = shared.workflows.cached(&turn.accepted.sources) {
        return Ok(Workflow::Prepared(capture.prepared.clone()));
    }
    let id = turn.job.id.clone();
    let sources = shared.ledger.run(move |it| it.sources(&id)).await;
    let sources = sources.map_err(|error| Refusal::Reply(error.into()))?;
    // Its journal could not be read when the index was rebuilt.
    if sources.is_empty() {
        return Ok(Workflow::OfJournal);
    }
    let capture = shared.workflows.prepare(&Workflow::Captured(sources))?;
    Ok(Workflow::Prepared(capture.prepared.clone()))
}

fn launch(shared: &Shared, turn: &Turn, workflow: Workflow, resumed: Option<PathBuf>) -> Launch {
    let mut launch = Launch::new(workflow, caller(shared));
    launch.job = Some(turn.job.id.clone());
    launch.max_cost_usd = turn.accepted.max_cost_usd;
    launch.approval_ttl_seconds = shared.approval_ttl_seconds;
    launch.scheduled = turn.job.slot.as_ref().map(|slot| Scheduled {
        scheduled_for: format!("{:.3}", slot.at),
        missed: slot.missed.clone(),
    });
    if let Some(trace) = resumed {
        let recovery = turn.intent.recovery.clone().unwrap_or_default();
        let from = recovery.from.as_slice().iter();
        let assume = recovery.assume.into_iter();
        launch.resume = Some(Resume {
            trace,
            from: from.map(|step| step.as_str().into()).collect(),
            assume: assume
                .map(|(step, value)| (step.as_str().into(), value))
                .collect(),
            ..Resume::default()
        });
    } else {
        launch.inputs.clone_from(&turn.accepted.inputs);
        launch.request = Some(RequestId::Keyed(turn.accepted.request.clone()));
    }
    launch
}

async fn drive(shared: &Shared, turn: &Turn, mut host: Box<Host>) -> Result<Report, Reply> {
    // Each is asked for once: a second cancel would abort the run's own cleanup.
    let (mut cancelled, mut parked) = (turn.intent.cancel, false);
    loop {
        tokio::select! {
            biased;
            () = turn.live.cancel.cancelled(), if !cancelled => {
                cancelled = true;
                host.cancel();
            }
            () = shared.stop.parking.cancelled(), if !parked && !cancelled => {
                parked = true;
                host.park();
            }
            notice = next(&mut host, &turn.live) => match notice {
                Notice::Ended(ended) => return ended,
                // A long run of quick steps must not keep its thread from other jobs.
                _ => tokio::task::coop::consume_budget().await,
            },
        }
    }
}

/// Wakes the job's readers when the host waits too, since only then has it flushed every frame.
async fn next(host: &mut Host, live: &Live) -> Notice {
    std::future::poll_fn(|context| {
        let polled = pin!(host.next()).poll(context);
        live.wrote(host.trace());
        polled
    })
    .await
}

/// A job fails only if its run could never begin. Otherwise it can be recovered or cancelled.
pub(super) fn refused(shared: &Shared, turn: &Turn, mut why: Problem) -> Standing {
    let request = &turn.accepted.request;
    let run = shared.runtime.store().requests().inspect(request.run);
    let run = run.ok().flatten().filter(|run| run.request == *request);
    let summary = run.and_then(|run| run.summary);
    let trace = summary.as_ref().map(|summary| summary.listing.path.clone());
    let code = why.reply().map(|reply| reply.code);
    let has_begun = trace.is_some() || turn.job.trace.is_some();
    let may_pass = matches!(
        code,
        Some(Code::StorageUnavailable | Code::ClaimUnavailable)
    );
    let status = if turn.intent.cancel {
        JobStatus::Cancelled
    } else if has_begun || may_pass {
        JobStatus::Interrupted
    } else {
        JobStatus::Failed
    };
    // A recovery that is refused leaves the same outcomes unknown.
    if matches!(code, None | Some(Code::RecoveryRequired)) {
        let next = summary.and_then(|summary| how_to_recover(&turn.job.id, &summary));
        why.next = next.or(why.next);
    }
    Standing {
        error: Some(why),
        trace,
        ..Standing::new(status)
    }
}

/// The commands that settle the job's side effects of unknown outcome, if it has any.
fn how_to_recover(job: &str, summary: &Summary) -> Option<String> {
    let command = |flag: &str, suffix: &str| {
        let steps = summary.unsettled_effects();
        let flags =
            steps.map(|step| format!("{flag} {}", quote(&format!("{}{suffix}", step.task))));
        format!(
            "holdpoint jobs recover {job} {}",
            flags.collect::<Vec<_>>().join(" ")
        )
    };
    summary.unsettled_effects().next()?;
    Some(format!(
        "if it did not happen, `{}` runs it again; if it did, `{}` goes on with that output",
        command("--from", ""),
        command("--assume", "=VALUE"),
    ))
}

fn caller(shared: &Shared) -> Caller {
    Caller {
        actor: shared.user.clone(),
        door: Door::Http,
    }
}

fn held() -> Reply {
    Reply::new(Code::RunHeld, "another process holds the run", "wait")
}

fn lost() -> Reply {
    let message = "the job has run before, and the record of that run is gone";
    Reply::new(
        Code::JournalUnsound,
        message,
        "restore .nika/traces, or cancel the job",
    )
}
