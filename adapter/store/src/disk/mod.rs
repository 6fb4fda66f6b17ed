//! Every operation that the store asks of a file system.

mod files;
mod lock;
mod log;
#[cfg(feature = "simulation")]
mod memory;
mod real;

use std::ffi::OsString;
use std::fmt::Debug;
use std::io::{self, Read, Seek};
use std::path::Path;

pub(crate) use self::files::{Files, Versioned, folder_of};
pub use self::lock::FileLock;
pub(crate) use self::log::{Log, without_padding};
#[cfg(feature = "simulation")]
pub use self::memory::{Fault, Machine, MemoryDisk, Sabotage};
pub use self::real::RealDisk;

/// A file system. All that it creates is for its owner alone.
///
/// A file's bytes survive a power cut once the file is synced, and its name once its folder is.
pub trait Disk: Debug + Send + Sync {
    /// Creates a folder, and any above it.
    fn create_folder(&self, path: &Path) -> io::Result<()>;
    /// Creates an empty file, or fails with `AlreadyExists`.
    fn create(&self, path: &Path) -> io::Result<Box<dyn Append>>;
    /// Opens a file that exists, to add to its end.
    fn extend(&self, path: &Path) -> io::Result<Box<dyn Append>>;
    /// Syncs `bytes`, and only then gives them the name `path`, or fails with `AlreadyExists`.
    fn publish(&self, path: &Path, bytes: &[u8]) -> io::Result<()>;
    /// Puts `bytes` at `path` in one step, with no sync.
    fn replace(&self, path: &Path, bytes: &[u8]) -> io::Result<()>;
    /// Gives a file a second name, or fails with `AlreadyExists`.
    fn link(&self, existing: &Path, new: &Path) -> io::Result<()>;
    /// Makes the folder's entries durable, and the folder itself, as Linux's file systems do.
    fn sync_folder(&self, path: &Path) -> io::Result<()>;
    fn open(&self, path: &Path) -> io::Result<Box<dyn Source>>;
    fn exists(&self, path: &Path) -> io::Result<bool>;
    /// The names in a folder, in any order.
    fn list(&self, path: &Path) -> io::Result<Vec<OsString>>;
    fn remove(&self, path: &Path) -> io::Result<()>;
    /// Removes a folder and all that is in it.
    fn remove_folder(&self, path: &Path) -> io::Result<()>;
    /// Locks a file, creating it if need be. `None` if another holds it.
    fn lock(&self, path: &Path) -> io::Result<Option<Box<dyn Lock>>>;
    /// Whether the file is locked. Asking never makes [`Self::lock`] fail.
    fn is_locked(&self, path: &Path) -> io::Result<bool>;
}

/// A file that is open for adding to its end.
pub trait Append: Debug + Send + Sync {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()>;
    fn sync(&mut self) -> io::Result<()>;
}

/// A file that is open for reading. Reading on after its end gives what has been added since.
pub trait Source: Read + Seek + Send + Sync {}

impl<T: Read + Seek + Send + Sync> Source for T {}

/// Holds a lock until it is dropped or its process dies.
pub trait Lock: Debug + Send + Sync {}
