//! `holdpoint doctor`: observes the resident and what runs depend on. It changes nothing.

mod checks;

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use holdpoint_protocol::resident::DEFAULT_STATE_ROOT;
use holdpoint_store::Store;
use rustix::fs::Access;

use self::checks::{ClaimRoot, Level};
use crate::exit::Exit;
use crate::{process, render};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Where the resident keeps its state
    #[arg(long, value_name = "DIR", default_value = DEFAULT_STATE_ROOT)]
    state_root: PathBuf,

    /// Print the checks as JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let env = process::environment();
    let store = Store::open(&process::root()?, env.get("HOME").map(Path::new));
    let resident = holdpoint_resident::observe(&args.state_root);
    let gates = store.journals().waiting_gates().map(|gates| gates.len());

    let mut all = Vec::new();
    all.extend(match &resident {
        Ok(facts) => facts.as_ref().map(checks::resident),
        Err(error) => Some(checks::unreadable_stores(error)),
    });
    all.push(checks::claim_root(&claim_root(&store)));
    all.push(checks::sandbox(holdpoint_effects::sandbox_backend()));
    all.push(checks::gates(gates.map_err(|error| error.to_string())));
    all.push(checks::provider_keys(&holdpoint_effects::provider_keys(
        &env,
    )));

    let healthy = all.iter().all(|check| check.level != Level::Fail);
    if args.json {
        let resident = resident.ok().flatten();
        let report = serde_json::json!({"ok": healthy, "checks": all, "resident": resident});
        render::print_json(&report)?;
    } else {
        render::print(&checks::render(&all))?;
    }
    Ok(if healthy { Exit::DONE } else { Exit::REFUSED })
}

fn claim_root(store: &Store) -> ClaimRoot<'_> {
    let Ok(path) = store.claim_root() else {
        return ClaimRoot::NoHome;
    };
    // One that has yet to be made needs only a place where it can be.
    let nearest = path
        .ancestors()
        .find_map(|at| Some((at, at.metadata().ok()?)));
    let usable = |at| rustix::fs::access(at, Access::WRITE_OK | Access::EXEC_OK).is_ok();
    match nearest {
        Some((at, found)) if !found.is_dir() || !usable(at) => ClaimRoot::Blocked(at),
        Some((at, found)) if at == path && found.mode() & 0o077 != 0 => ClaimRoot::Shared(path),
        Some((at, _)) if at == path => ClaimRoot::Private(path),
        _ => ClaimRoot::Absent(path),
    }
}
