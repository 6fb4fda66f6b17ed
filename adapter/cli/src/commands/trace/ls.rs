//! `holdpoint trace ls`.

use std::io::Write;

use holdpoint_protocol::Status;
use holdpoint_store::Store;

use super::Heading;
use crate::exit::Exit;
use crate::render::{self, Inert, WARN};

pub(super) fn run(store: &Store, json: bool) -> anyhow::Result<Exit> {
    let listings = store.journals().list()?;
    for error in listings.iter().filter_map(|listing| listing.as_ref().err()) {
        writeln!(
            anstream::stderr(),
            "{WARN}warning{WARN:#}: {}",
            Inert(error)
        )?;
    }
    let headings: Vec<_> = listings.iter().flatten().map(Heading::of).collect();
    if json {
        render::print_json(&headings)?;
    } else if headings.is_empty() {
        render::print("no runs yet in this project\n")?;
    } else {
        let root = store.traces().ancestors().nth(2).unwrap_or(store.traces());
        let rows = headings.iter().map(|run| {
            let trace = run.trace.strip_prefix(root).unwrap_or(run.trace);
            let took = render::duration(run.duration_ms);
            [
                run.state(),
                run.workflow.to_owned(),
                took,
                trace.display().to_string(),
            ]
        });
        render::print(&render::table(
            ["STATUS", "WORKFLOW", "TOOK", "TRACE"],
            rows,
        ))?;
        let is_stranded = |run: &Heading<'_>| {
            run.status == Status::Interrupted && run.superseded_by.or(run.parent_trace).is_none()
        };
        if headings.iter().any(is_stranded) {
            render::report("`holdpoint run --resume TRACE` goes on with an interrupted run\n");
        }
    }
    Ok(Exit::DONE)
}
