//! A disk as the store uses it: folders appear when needed, absence is no error, and an error
//! names its path.

use std::ffi::OsString;
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Append, Disk, Lock, Source};
use crate::error::During;
use crate::journal::MAX_VALUE_BYTES;
use crate::{Error, Result};

/// The format of every record in the claim root and of a request's record.
const RECORD_VERSION: u32 = 1;

#[derive(Clone, Debug)]
pub(crate) struct Files(Arc<dyn Disk>);

impl Files {
    pub(crate) fn new(disk: Arc<dyn Disk>) -> Self {
        Self(disk)
    }

    pub(crate) fn disk(&self) -> Arc<dyn Disk> {
        Arc::clone(&self.0)
    }

    pub(crate) fn create_folder(&self, path: &Path) -> Result<()> {
        self.0.create_folder(path).during("create", path)
    }

    pub(crate) fn create(&self, path: &Path) -> Result<Box<dyn Append>> {
        let created = self.in_folder(path, || self.0.create(path));
        created.during("create", path)
    }

    /// Creates an empty file. False if it was there already.
    pub(crate) fn touch(&self, path: &Path) -> Result<bool> {
        won(self.in_folder(path, || self.0.create(path))).during("create", path)
    }

    /// Opens a file to add to its end, creating it if need be.
    pub(crate) fn create_or_extend(&self, path: &Path) -> Result<Box<dyn Append>> {
        let opened = match self.in_folder(path, || self.0.create(path)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => self.0.extend(path),
            created => created,
        };
        opened.during("write", path)
    }

    pub(crate) fn extend(&self, path: &Path) -> Result<Box<dyn Append>> {
        self.0.extend(path).during("write", path)
    }

    /// False if the name was taken. The name is durable only after [`Self::sync_name`].
    pub(crate) fn publish(&self, path: &Path, bytes: &[u8]) -> Result<bool> {
        won(self.in_folder(path, || self.0.publish(path, bytes))).during("write", path)
    }

    pub(crate) fn replace(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        let replaced = self.in_folder(path, || self.0.replace(path, bytes));
        replaced.during("write", path)
    }

    /// Does nothing if `new` is there already.
    pub(crate) fn link(&self, existing: &Path, new: &Path) -> Result<()> {
        won(self.in_folder(new, || self.0.link(existing, new))).during("create", new)?;
        Ok(())
    }

    /// Makes it durable that `path` is there, or that it is gone.
    pub(crate) fn sync_name(&self, path: &Path) -> Result<()> {
        let folder = folder_of(path);
        self.0.sync_folder(folder).during("sync", folder)
    }

    pub(crate) fn open(&self, path: &Path) -> Result<Option<Box<dyn Source>>> {
        found(self.0.open(path)).during("read", path)
    }

    /// Reads one byte past `limit` at most, so that the caller can tell a file that is too long.
    pub(crate) fn read(&self, path: &Path, limit: usize) -> Result<Option<Vec<u8>>> {
        let Some(source) = self.open(path)? else {
            return Ok(None);
        };
        let mut bytes = Vec::with_capacity(limit.min(4096));
        let read = source.take(limit as u64 + 1).read_to_end(&mut bytes);
        read.during("read", path)?;
        Ok(Some(bytes))
    }

    pub(crate) fn read_record<T: DeserializeOwned>(&self, path: &Path) -> Result<Option<T>> {
        let bytes = self.read(path, MAX_VALUE_BYTES)?;
        let record = bytes.map(|bytes| Versioned::decode(&bytes, path));
        record.transpose()
    }

    pub(crate) fn exists(&self, path: &Path) -> Result<bool> {
        self.0.exists(path).during("read", path)
    }

    pub(crate) fn list(&self, path: &Path) -> Result<Option<Vec<OsString>>> {
        found(self.0.list(path)).during("list", path)
    }

    pub(crate) fn remove(&self, path: &Path) -> Result<()> {
        found(self.0.remove(path)).during("remove", path)?;
        Ok(())
    }

    pub(crate) fn remove_folder(&self, path: &Path) -> Result<()> {
        found(self.0.remove_folder(path)).during("remove", path)?;
        Ok(())
    }

    pub(crate) fn lock(&self, path: &Path) -> Result<Option<Box<dyn Lock>>> {
        let locked = self.in_folder(path, || self.0.lock(path));
        locked.during("lock", path)
    }

    pub(crate) fn is_locked(&self, path: &Path) -> Result<bool> {
        self.0.is_locked(path).during("probe", path)
    }

    /// The folder is nearly always there, so it is made only once `write` has missed it.
    fn in_folder<T>(&self, path: &Path, write: impl Fn() -> io::Result<T>) -> io::Result<T> {
        if let Some(written) = found(write())? {
            return Ok(written);
        }
        self.0.create_folder(folder_of(path))?;
        write()
    }
}

/// A record, with the version of its format.
#[derive(Serialize, Deserialize)]
pub(crate) struct Versioned<T> {
    version: u32,
    record: T,
}

impl<T: Serialize> Versioned<T> {
    /// One line of JSON.
    pub(crate) fn encode(record: T, path: &Path) -> Result<Vec<u8>> {
        let version = RECORD_VERSION;
        let bytes = serde_json::to_vec(&Self { version, record });
        let mut bytes = bytes.map_err(io::Error::other).during("write", path)?;
        bytes.push(b'\n');
        Ok(bytes)
    }
}

impl<T: DeserializeOwned> Versioned<T> {
    /// The version is judged first, so that a newer record is never called damaged.
    pub(crate) fn decode(bytes: &[u8], path: &Path) -> Result<T> {
        #[derive(Deserialize)]
        struct Stamp {
            version: u32,
        }

        let damaged = |cause: serde_json::Error| Error::Damaged {
            path: path.to_owned(),
            cause: cause.to_string(),
        };
        let Stamp { version } = serde_json::from_slice(bytes).map_err(damaged)?;
        if version > RECORD_VERSION {
            let path = path.to_owned();
            return Err(Error::Newer { path, version });
        }
        let decoded: Self = serde_json::from_slice(bytes).map_err(damaged)?;
        Ok(decoded.record)
    }
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    let parent = path.parent().filter(|dir| !dir.as_os_str().is_empty());
    parent.unwrap_or(Path::new("."))
}

fn found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

fn won<T>(result: io::Result<T>) -> io::Result<bool> {
    match result {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        result => result.map(|_| true),
    }
}
