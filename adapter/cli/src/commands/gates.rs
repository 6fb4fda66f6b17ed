//! `holdpoint gates`: what waits for an answer in this project.

use crate::exit::Exit;
use crate::{process, render};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Print a JSON array of the gates, with every released call in full
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let gates = process::runtime()?.gates()?;
    if args.json {
        render::print_json(&gates)?;
    } else if gates.is_empty() {
        render::report("no run is waiting for an answer\n");
    } else {
        let shown: Vec<_> = gates.iter().map(render::gate::listed).collect();
        render::print(&shown.join("\n"))?;
    }
    Ok(Exit::DONE)
}
