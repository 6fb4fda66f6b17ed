//! Advisory file locks: the one module that calls `fs2`.
//!
//! The calls are fully qualified because `std` has methods of the same names.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use fs2::FileExt;

/// A probe lasts microseconds, so only a stopped process outlasts this many pauses.
const MAX_PAUSES: u32 = 50_000;
const PAUSE: Duration = Duration::from_micros(100);

/// An exclusive lock on a file, which dies with its process.
#[derive(Debug)]
pub struct FileLock(File);

impl FileLock {
    /// Locks `path`, creating it if need be. `None` if another holds it.
    pub fn acquire(path: &Path) -> io::Result<Option<Self>> {
        let mut options = OpenOptions::new();
        let file = options.append(true).create(true).mode(0o600).open(path)?;
        for _ in 0..MAX_PAUSES {
            if won(FileExt::try_lock_exclusive(&file))? {
                return Ok(Some(Self(file)));
            }
            if has_holder(&file)? {
                return Ok(None);
            }
            // Only a probe was in the way.
            std::thread::sleep(PAUSE);
        }
        let cause = "another process keeps a shared lock on it";
        Err(io::Error::new(io::ErrorKind::TimedOut, cause))
    }

    /// Whether some process holds the lock. This never makes [`Self::acquire`] fail.
    pub fn is_held(path: &Path) -> io::Result<bool> {
        match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            file => has_holder(&file?),
        }
    }
}

impl super::Lock for FileLock {}

impl Drop for FileLock {
    fn drop(&mut self) {
        // Closing is not enough: a child that has forked and has yet to exec shares the lock.
        let _ = FileExt::unlock(&self.0);
    }
}

/// A holder's lock is exclusive and a probe's is shared, so only a holder refuses a probe.
fn has_holder(file: &File) -> io::Result<bool> {
    if !won(FileExt::try_lock_shared(file))? {
        return Ok(true);
    }
    FileExt::unlock(file)?;
    Ok(false)
}

fn won(attempt: io::Result<()>) -> io::Result<bool> {
    match attempt {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(false),
        attempt => attempt.map(|()| true),
    }
}
