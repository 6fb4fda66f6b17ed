//! The `holdpoint` binary: arguments and rendering. Every judgement is made in the crates below.

mod commands;
mod exit;
mod process;
mod render;

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const EXIT_STATUS: &str = "\
Exit status: 0 done, 1 the run failed, 2 findings or usage, 3 refused, 4 paused, 130 cancelled.";

/// Debug, check and run Nika workflows. An approved action runs once.
#[derive(Parser)]
#[command(name = "holdpoint", version, after_help = EXIT_STATUS)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    holdpoint_effects::run_helper_if_asked();
    let outcome = Cli::parse().command.run();
    outcome.unwrap_or_else(|error| exit::report(&error)).into()
}
