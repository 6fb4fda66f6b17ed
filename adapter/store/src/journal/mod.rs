//! Journals: one hash-chained file of frames for each start or resume of a run.

mod blob;
mod chain;
mod ends;
mod line;
mod pairs;
mod reader;
mod summary;
mod verify;
mod waiting;
mod writer;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use holdpoint_protocol::Timestamp;

pub(crate) use self::blob::folder_of_blobs;
pub use self::chain::{Decoder, genesis};
pub use self::ends::Listing;
pub use self::reader::{Entry, Journal, Reader};
pub use self::summary::Summary;
pub use self::verify::{Verdict, Verification};
pub use self::writer::Writer;
use crate::disk::Files;
use crate::error::During;
use crate::{Error, Result, Store};

/// The spec's bound on one line.
pub const MAX_LINE_BYTES: usize = 1 << 20;
/// The spec's bound on a whole journal, without the large values beside it.
pub const MAX_JOURNAL_BYTES: u64 = 256 << 20;
/// The bound on one large value.
pub const MAX_VALUE_BYTES: usize = 512 << 20;
/// The bound on a value's nesting, which leaves the JSON parser room for the frame around it.
pub const MAX_DEPTH: usize = 120;

const EXTENSION: &str = "ndjson";

/// One project's journals. Those that take a path read a journal wherever it is.
#[derive(Clone, Copy)]
pub struct Journals<'a> {
    store: &'a Store,
    files: &'a Files,
}

impl<'a> Journals<'a> {
    pub(crate) fn new(store: &'a Store) -> Self {
        let files = store.files();
        Self { store, files }
    }

    /// Names a new journal for the wall-clock time `now`. No file exists until its first flush.
    pub fn create(self, now: Timestamp) -> Writer {
        let now = now.0 / 1000;
        let later = |last: u64| now.max(last + 1);
        let last = self.store.last_journal_micros();
        let last = last.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |at| Some(later(at)));
        let micros = later(last.unwrap_or_default());

        // The id opens with the microseconds, so that names sort by time within a second too.
        let second = Timestamp(micros.saturating_mul(1000)).to_string();
        let second = second.split('.').next().unwrap_or_default();
        let (random, ..) = uuid::Uuid::new_v4().as_fields();
        let id = format!("{:05x}{:05x}", micros % 1_000_000, random >> 12);
        let name = format!("{}Z-{id}.{EXTENSION}", second.replace(':', "-"));
        Writer::new(self.store.clone(), self.store.traces().join(name))
    }

    /// Every journal of the project, oldest first. Copies under other names come before the rest.
    pub fn paths(self) -> Result<Vec<PathBuf>> {
        let names = self.files.list(self.store.traces())?;
        Ok(self.in_order(names.unwrap_or_default()))
    }

    /// The newest journal that is not a child workflow's.
    pub fn latest(self) -> Result<Option<PathBuf>> {
        let is_run = |path: &PathBuf| self.opening(path).is_ok_and(|run| !run.is_child());
        Ok(self.paths()?.into_iter().rev().find(is_run))
    }

    /// The journal that a person means by `name`: `latest`, a path, a journal's name, or its id.
    pub fn resolve(self, name: &Path) -> Result<PathBuf> {
        let found = if name == Path::new("latest") {
            self.latest()?
        } else if self.files.exists(name)? {
            std::path::absolute(name).ok()
        } else {
            let is_named = |path: &PathBuf| {
                let stem = path.file_stem().unwrap_or_default().to_string_lossy();
                let id = stem.rsplit('-').next().unwrap_or_default();
                path.ends_with(name) || [Path::new(&*stem), Path::new(id)].contains(&name)
            };
            self.paths()?.into_iter().rev().find(is_named)
        };
        found.ok_or_else(|| Error::NoJournal(name.to_owned()))
    }

    /// Syncs a journal whose writer may have died before it could, so that it can be built on.
    pub fn make_durable(self, path: &Path) -> Result<()> {
        self.files.extend(path)?.sync().during("sync", path)?;
        self.files.sync_name(path)
    }

    fn in_order(self, mut names: Vec<OsString>) -> Vec<PathBuf> {
        names.retain(|name| Path::new(name).extension().is_some_and(|e| e == EXTENSION));
        let is_dated = |name: &[u8]| name.first().is_some_and(u8::is_ascii_digit);
        names.sort_unstable_by(|a, b| {
            let (a, b) = (a.as_encoded_bytes(), b.as_encoded_bytes());
            (is_dated(a), a).cmp(&(is_dated(b), b))
        });
        let traces = self.store.traces();
        names.iter().map(|name| traces.join(name)).collect()
    }
}
