//! The `holdpoint` binary: arguments and rendering. Every judgement is made in the crates below.

mod commands;
mod drive;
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
    let outcome = parse().command.run();
    outcome.unwrap_or_else(|error| exit::report(&error)).into()
}

/// A program that reads a run's JSON gets its closing line even for a mistake in the flags.
fn parse() -> Cli {
    Cli::try_parse().unwrap_or_else(|error| {
        let words: Vec<_> = std::env::args_os().skip(1).collect();
        let drives = words
            .first()
            .is_some_and(|word| word == "run" || word == "answer");
        if error.use_stderr() && drives && words.iter().any(|word| word == "--json") {
            drive::print_refusal(&exit::Usage(error.to_string()).into());
        }
        error.exit()
    })
}
