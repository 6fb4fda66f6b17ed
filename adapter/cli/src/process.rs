//! What commands take from the process around them.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::Context;
use holdpoint_runtime::Runtime;
use rustix::termios;

/// The project's root, which is the working directory.
pub(crate) fn root() -> anyhow::Result<PathBuf> {
    std::env::current_dir().context("cannot read the working directory")
}

/// The environment. A variable that is not Unicode cannot be named by a workflow, and is left out.
pub(crate) fn environment() -> BTreeMap<String, String> {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect()
}

/// The door to this project's runs.
pub(crate) fn runtime() -> anyhow::Result<Runtime> {
    Ok(Runtime::new(&root()?, environment())?)
}

/// Whether a person can be asked: on a terminal, and not as one of its background jobs.
pub(crate) fn is_attended() -> bool {
    let foreground = termios::tcgetpgrp(io::stdin());
    let in_background = foreground.is_ok_and(|group| group != rustix::process::getpgrp());
    io::stdin().is_terminal() && io::stderr().is_terminal() && !in_background
}

pub(crate) fn discard_typed_input() {
    termios::tcflush(io::stdin(), termios::QueueSelector::IFlush).ok();
}

/// The width of standard error, if it is a terminal that can redraw a line.
pub(crate) fn terminal_columns() -> Option<usize> {
    let columns = termios::tcgetwinsize(io::stderr()).ok()?.ws_col;
    let is_dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
    (columns > 0 && !is_dumb).then_some(columns.into())
}

/// Runs `work` on this thread alone, since starting workers costs more than most commands do.
pub(crate) fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.enable_all().build()?;
    let result = runtime.block_on(work);
    // A read of standard input cannot be cancelled, and must not hold up the exit.
    runtime.shutdown_background();
    result
}
