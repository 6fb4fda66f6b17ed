//! A small file of records, one to a line, that only grows.
//!
//! Each record is added by one write, so all readers agree on their order, however many processes
//! add to the file at once.

use std::path::Path;

use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::{Append, Files, Versioned};
use crate::error::During;
use crate::{Error, Result};

/// Room for a hundred thousand resumes of one run.
const MAX_BYTES: usize = 16 << 20;

pub(crate) struct Log<'a> {
    pub(crate) files: &'a Files,
    pub(crate) path: &'a Path,
}

impl Log<'_> {
    pub(crate) fn append(&self, entry: &impl Serialize) -> Result<()> {
        self.write(&mut *self.files.extend(self.path)?, entry)
    }

    /// Creates the file if need be, and makes the entry and the file's name durable.
    pub(crate) fn append_durably(&self, entry: &impl Serialize) -> Result<()> {
        let mut file = self.files.create_or_extend(self.path)?;
        self.write(&mut *file, entry)?;
        file.sync().during("sync", self.path)?;
        self.files.sync_name(self.path)
    }

    /// Every whole entry, oldest first. There are none if there is no such file.
    ///
    /// A line that a crash cut short is passed over. Other damage is an error, unless it leaves
    /// some entry whole.
    pub(crate) fn read<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        self.read_if_there().map(Option::unwrap_or_default)
    }

    /// As [`Self::read`], but `None` if there is no such file.
    pub(crate) fn read_if_there<T: DeserializeOwned>(&self) -> Result<Option<Vec<T>>> {
        let Some(bytes) = self.files.read(self.path, MAX_BYTES)? else {
            return Ok(None);
        };
        let (mut entries, mut damage) = (Vec::new(), None);
        for line in bytes.split(|&byte| byte == b'\n').map(without_padding) {
            match Versioned::decode(line, self.path) {
                Ok(entry) => entries.push(entry),
                Err(_) if is_cut_short(line) => {}
                Err(error @ Error::Damaged { .. }) => damage = Some(error),
                Err(error) => return Err(error),
            }
        }
        damage
            .filter(|_| entries.is_empty())
            .map_or(Ok(Some(entries)), Err)
    }

    fn write(&self, file: &mut dyn Append, entry: &impl Serialize) -> Result<()> {
        // The leading newline ends any line that a crash tore.
        let line = [b"\n", &Versioned::encode(entry, self.path)?[..]].concat();
        file.append(&line).during("write", self.path)
    }
}

/// `bytes` without the zeros that a power cut leaves where a file's length outlived its data.
pub(crate) fn without_padding(bytes: &[u8]) -> &[u8] {
    let last = bytes.iter().rposition(|&byte| byte != 0);
    &bytes[..last.map_or(0, |last| last + 1)]
}

fn is_cut_short(line: &[u8]) -> bool {
    serde_json::from_slice::<IgnoredAny>(line).is_err_and(|error| error.is_eof())
}
