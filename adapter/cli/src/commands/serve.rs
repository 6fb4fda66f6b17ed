//! `holdpoint serve`: runs the resident until it is told to stop.

use std::net::{SocketAddr, ToSocketAddrs};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use holdpoint_protocol::resident::{DEFAULT_ADDRESS, DEFAULT_STATE_ROOT};
use holdpoint_resident::{Config, Resident};

use crate::exit::Exit;
use crate::process;
use crate::render::{self, WARN};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Listen here. Port 0 takes any free port
    #[arg(long, value_name = "ADDR", default_value = DEFAULT_ADDRESS, value_parser = address)]
    bind: SocketAddr,

    /// Let --bind be beyond loopback. The resident speaks plain HTTP
    #[arg(long)]
    allow_remote: bool,

    /// Serve the workflows under this folder
    #[arg(long, value_name = "DIR", default_value = ".")]
    workflows: PathBuf,

    /// The bearer token, generated if the file does not exist [default: ~/.nika/resident-token]
    #[arg(long, value_name = "F")]
    token_file: Option<PathBuf>,

    /// Keep the queue and the schedules here
    #[arg(long, value_name = "DIR", default_value = DEFAULT_STATE_ROOT)]
    state_root: PathBuf,

    /// Run this many jobs at once
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = clap::value_parser!(u32).range(1..=1024))]
    workers: u32,

    /// Refuse submissions while this many jobs wait
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(1..))]
    max_queued: u32,

    /// How long a gate's ticket can be answered [default: 900]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..))]
    approval_ttl: Option<u64>,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let resident = Resident::open(Config {
        root: process::root()?,
        env: process::environment(),
        bind: args.bind,
        allow_remote: args.allow_remote,
        workflows: args.workflows,
        state_root: args.state_root,
        token_file: args.token_file,
        workers: args.workers,
        max_queued: args.max_queued,
        approval_ttl_seconds: args.approval_ttl,
    })?;
    let token = render::path(resident.token_file());
    let mode = resident.token_file().metadata()?.permissions().mode();
    let exposed = format!("other users can reach the token: chmod 600 {token}");
    let exposed = (mode & 0o077 != 0).then_some(exposed.as_str());
    for warning in exposed.into_iter().chain(resident.warning()) {
        render::report(&format!("{WARN}warning{WARN:#}: {warning}\n"));
    }
    let url = resident.url();
    render::print(&format!("listening on {url}\nthe token is in {token}\n")).ok();
    resident.serve()?;
    Ok(Exit::DONE)
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let found = text.to_socket_addrs().ok().and_then(|mut all| all.next());
    found.ok_or_else(|| format!("expected a host and a port, such as {DEFAULT_ADDRESS}"))
}
