//! `holdpoint request`.

use crate::exit::Exit;

#[derive(clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_args: Args) -> anyhow::Result<Exit> {
    anyhow::bail!("`holdpoint request` is not implemented")
}
