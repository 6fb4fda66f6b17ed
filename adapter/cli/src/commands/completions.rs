//! `holdpoint completions`: a shell's completion script.

use clap::CommandFactory;

use crate::exit::Exit;
use crate::{Cli, render};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(holdpoint completions bash)")]
pub(crate) struct Args {
    /// The shell that will read the script
    shell: clap_complete::Shell,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    // The generator panics if it cannot write, so it is not given the real output.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "holdpoint", &mut script);
    render::print(str::from_utf8(&script)?)?;
    Ok(Exit::DONE)
}
