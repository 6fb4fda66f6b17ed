//! Drives the built `holdpoint` binary in a scratch project.
//!
//! These helpers panic, with the evidence, where a library would return an error.

#![expect(clippy::missing_panics_doc, reason = "a panic is how a test fails")]

mod framing;
mod json;
mod model;
mod output;
mod process;
mod project;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use framing::{framed, read_framed};
pub use json::{column, list, read_json, text};
pub use model::{ModelServer, Response};
pub use output::{Frame, Output, Run};
pub use process::{Process, Signal};
pub use project::Project;

/// How long anything may take before a test calls it a hang.
pub const PATIENCE: Duration = Duration::from_mins(1);

/// The binary under test, which Cargo names to the tests of its package.
pub fn binary() -> PathBuf {
    path_from("CARGO_BIN_EXE_holdpoint")
}

/// The root of this repository.
pub fn repository() -> &'static Path {
    let support = Path::new(env!("CARGO_MANIFEST_DIR"));
    support.ancestors().nth(2).unwrap()
}

/// A clone of the Nika specification. Mark its tests `#[ignore = "needs NIKA_SPEC_DIR"]`.
pub fn spec_dir() -> PathBuf {
    path_from("NIKA_SPEC_DIR")
}

/// The Debug Adapter Protocol's JSON Schema. Mark its tests `#[ignore = "needs DAP_SCHEMA"]`.
pub fn dap_schema() -> PathBuf {
    path_from("DAP_SCHEMA")
}

fn path_from(variable: &str) -> PathBuf {
    let value = std::env::var_os(variable);
    value
        .unwrap_or_else(|| panic!("{variable} is not set"))
        .into()
}

/// Every file under `folder`, in order. A missing folder has none.
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name();
    let files = entries.into_iter().flatten();
    files
        .filter(|entry| entry.file_type().is_file())
        .map(walkdir::DirEntry::into_path)
        .collect()
}

/// Polls for something that announces itself with no message, such as a file that appears.
#[track_caller]
pub fn wait_until(what: &str, mut happened: impl FnMut() -> bool) {
    let start = Instant::now();
    while !happened() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}
