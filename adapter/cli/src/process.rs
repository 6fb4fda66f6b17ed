//! What commands take from the process around them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Context;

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

/// Runs `work` on this thread alone, since starting workers costs more than most commands do.
pub(crate) fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.enable_all().build()?;
    let result = runtime.block_on(work);
    // A read of standard input cannot be cancelled, and must not hold up the exit.
    runtime.shutdown_background();
    result
}
