//! Notices that a file or a folder has changed, without reading it.

use std::path::Path;
use std::time::{Duration, SystemTime};

/// A file system's clock is coarse, so two writes this close together may leave the same time.
const CLOCK_TICK: Duration = Duration::from_millis(50);

/// The state of a path at one moment. Take it before reading what is there.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stamp {
    state: Option<(SystemTime, u64)>,
    is_reliable: bool,
}

impl Stamp {
    pub(crate) fn of(path: &Path) -> Self {
        let state = state_of(path);
        let age = state.and_then(|(modified, _)| modified.elapsed().ok());
        Self {
            state,
            is_reliable: age.is_none_or(|age| age > CLOCK_TICK),
        }
    }

    /// Whether `path` is surely as it was.
    pub(crate) fn holds_for(self, path: &Path) -> bool {
        self.is_reliable && self.state == state_of(path)
    }
}

fn state_of(path: &Path) -> Option<(SystemTime, u64)> {
    let metadata = path.metadata().ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}
