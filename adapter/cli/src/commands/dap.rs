//! `holdpoint dap`: the debug adapter, on standard input and output.

use crate::exit::Exit;
use crate::process;

#[derive(clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_args: Args) -> anyhow::Result<Exit> {
    let serving = holdpoint_debugger::dap::serve(process::root()?, process::environment());
    process::block_on(async { Ok(serving.await?) })?;
    Ok(Exit::DONE)
}
