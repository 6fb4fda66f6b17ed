//! `holdpoint lsp`: the language server, on standard input and output.

use holdpoint_lsp::Ending;

use crate::exit::Exit;
use crate::process;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Accepted because some editors always pass it
    #[arg(long = "stdio", hide = true)]
    _stdio: bool,
}

pub(crate) fn run(_args: Args) -> anyhow::Result<Exit> {
    let home = std::env::var_os("HOME").map(Into::into);
    process::block_on(async {
        let ending = holdpoint_lsp::serve(home).await?;
        Ok(match ending {
            Ending::Orderly => Exit::DONE,
            Ending::Abrupt => holdpoint_protocol::Status::Failure.into(),
        })
    })
}
