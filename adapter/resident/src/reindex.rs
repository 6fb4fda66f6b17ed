//! Finds the project's jobs in its journals, for a state root that has lost its database.
//!
//! A journal knows all of a job but what was never begun, so the queue and the schedules are not
//! found here. Nothing is written, and nothing is run.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use holdpoint_protocol::Timestamp;
use holdpoint_protocol::journal::Sources;
use holdpoint_protocol::reply::{Code, Reply};
use holdpoint_protocol::resident::{Job, JobStatus};
use holdpoint_store::journal::{Listing, Summary};
use holdpoint_store::requests::Standing as Run;
use holdpoint_store::{Error, Store};

use crate::ledger::{Accepted, Found, Standing, slot_of};
use crate::workflows::digest_of;

/// Where a job's journals begin and end.
struct Span {
    began: Timestamp,
    newest: PathBuf,
}

/// Every job that has a journal, oldest first. `folder` is the one whose workflows are served.
pub(crate) fn jobs(store: Store, folder: PathBuf) -> Result<impl Iterator<Item = Found>, Error> {
    let (mut spans, mut places) = (Vec::new(), HashMap::new());
    for path in store.journals().paths()? {
        // One with no first frame has done nothing, and says of no job.
        let listing = store.journals().listing(&path).ok();
        let Some(listing) = listing.filter(|listing| !listing.is_child()) else {
            continue;
        };
        let Some(job) = listing.run().and_then(|run| run.job.clone()) else {
            continue;
        };
        let place = *places.entry(job).or_insert(spans.len());
        match spans.get_mut(place) {
            None => spans.push(Span {
                began: listing.started_at,
                newest: path,
            }),
            Some(span) if listing.superseded_by.is_none() => span.newest = path,
            Some(_) => {}
        }
    }
    Ok((spans.into_iter()).filter_map(move |span| read(&store, &folder, span)))
}

fn read(store: &Store, folder: &Path, span: Span) -> Option<Found> {
    let listing = store.journals().listing(&span.newest).ok()?;
    let run = listing.prologue.holdpoint?;
    let request = run.request?;
    let evidence = store.requests().inspect(request.run).ok().flatten();
    let evidence = evidence.filter(|evidence| evidence.request == request);
    let (judged, summary) = evidence.map_or((None, None), |it| (Some(it.standing), it.summary));
    let summary = summary.map_or_else(|| store.journals().summary(&span.newest), Ok);
    let (standing, sources) = match summary {
        Ok(summary) => (
            standing_of(store, &summary, judged.as_ref()),
            summary.sources,
        ),
        Err(error) => {
            let standing = Standing {
                error: Some(Reply::from(error).into()),
                trace: Some(span.newest),
                ..Standing::new(JobStatus::Interrupted)
            };
            (standing, None)
        }
    };
    let Sources {
        files,
        inputs,
        scheduled,
    } = sources.unwrap_or_default();
    let workflow = run.file.strip_prefix(folder).unwrap_or(&run.file);
    let slot = slot_of(&request, scheduled.missed);
    let mut job = Job::queued(
        run.job?,
        workflow.display().to_string(),
        slot,
        moment(span.began)?,
    );
    job.updated_at = moment(listing.updated_at)?;
    Standing::apply_to(standing, &mut job);
    let accepted = Accepted {
        request,
        sources: digest_of(&files),
        inputs,
        max_cost_usd: run.max_cost_usd,
    };
    Some(Found {
        job,
        accepted,
        files,
    })
}

fn standing_of(store: &Store, summary: &Summary, judged: Option<&Run>) -> Standing {
    let report = summary.report();
    let is_finished = report.status.is_finished();
    let (status, error) = match refuse_foreign(store, &summary.listing) {
        // Only its receipt vouches for a journal's last line, so any other result is left to a turn.
        _ if is_finished && judged != Some(&Run::Finished) => (JobStatus::Queued, None),
        Err(reply) if !is_finished => (JobStatus::Interrupted, Some(reply.into())),
        _ => return report.into(),
    };
    Standing {
        error,
        trace: Some(report.trace),
        ..Standing::new(status)
    }
}

/// Refuses an unfinished run that began or went on in another folder, which may yet finish it.
pub(crate) fn refuse_foreign(store: &Store, listing: &Listing) -> Result<(), Reply> {
    let Some(run) = listing.run() else {
        return Ok(());
    };
    let began = store.for_project(&run.root);
    let went_on = listing.superseded_by.as_deref().and_then(Path::parent);
    let mut folders = went_on.into_iter().chain([began.traces()]);
    let Some(other) = folders.find(|folder| *folder != store.traces()) else {
        return Ok(());
    };
    let message = format!(
        "this job's run belongs to {}, and may have gone on there",
        other.display()
    );
    let job = run.job.as_deref().unwrap_or("ID");
    let next = format!("if it should go on here, run `holdpoint jobs recover {job}`");
    Err(Reply::new(Code::RecoveryRequired, message, next))
}

fn moment(at: Timestamp) -> Option<jiff::Timestamp> {
    jiff::Timestamp::from_nanosecond(at.0.into()).ok()
}
