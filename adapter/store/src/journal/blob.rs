//! Values too large for a line, kept in files beside the journal and bound by digest.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use holdpoint_protocol::Digest;
use holdpoint_protocol::journal::Frame;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::MAX_VALUE_BYTES;
use super::line::{Field, Line};
use crate::disk::folder_of;
use crate::{Error, Flaw, Result, Store};

/// A field's reference to its value.
#[derive(Serialize, Deserialize)]
pub(super) struct Blob {
    /// Named here, so that a copy of the journal under another name still finds its values.
    folder: String,
    sha256: Digest,
    bytes: usize,
}

/// The folder of the large values that `journal` wrote.
pub(crate) fn folder_of_blobs(journal: &Path) -> PathBuf {
    journal.with_extension("blobs")
}

/// Moves the largest values out of `list`, the text of a line's fields, until the rest fit in
/// `room`. Returns the new text, and adds the files to write to `files`.
pub(super) fn spill(
    list: &[u8],
    room: usize,
    journal: &Path,
    files: &mut Vec<(PathBuf, Vec<u8>)>,
) -> serde_json::Result<Vec<u8>> {
    let folder = folder_of_blobs(journal);
    let folder = folder.file_name().unwrap_or_default().to_string_lossy();
    let mut fields: Vec<Field<'_>> = serde_json::from_slice(list)?;
    let mut by_size: Vec<_> = fields.iter_mut().collect();
    by_size.sort_by_key(|field| Reverse(field.value.map(|value| value.get().len())));

    let mut inline = list.len();
    for field in by_size {
        let Some(text) = field.value.take_if(|_| inline > room).map(RawValue::get) else {
            break;
        };
        inline -= text.len();
        let blob = Blob {
            folder: folder.to_string(),
            sha256: Digest::of(text),
            bytes: text.len(),
        };
        files.push((blob.path(folder_of(journal)), text.into()));
        field.blob = Some(Box::new(blob));
    }
    serde_json::to_vec(&fields)
}

/// The frame of `line`, number `number` of `journal`, with the values that it keeps outside itself.
pub(super) fn restore(line: Line<'_>, store: &Store, journal: &Path, number: u64) -> Result<Frame> {
    let blobs = line.fields.iter().filter_map(|field| field.blob.as_ref());
    let values = blobs.map(|blob| blob.load(store, journal, number));
    let values: Vec<_> = values.collect::<Result<_>>()?;
    let mut line = line;
    let spilled = line.fields.iter_mut().filter(|field| field.blob.is_some());
    for (field, value) in spilled.zip(&values) {
        field.value = Some(value);
    }
    Ok(line.frame())
}

impl Blob {
    fn path(&self, beside: &Path) -> PathBuf {
        // Only the last component counts, so that a journal cannot lead a reader elsewhere.
        let folder = Path::new(&self.folder).file_name().unwrap_or_default();
        beside.join(folder).join(format!("{}.json", self.sha256))
    }

    fn load(&self, store: &Store, journal: &Path, line: u64) -> Result<Box<RawValue>> {
        let unsound = |flaw| Error::Unsound {
            path: journal.to_owned(),
            flaw,
        };
        if self.bytes > MAX_VALUE_BYTES {
            return Err(unsound(Flaw::ValueTooLarge { line }));
        }
        // A copy of a journal may have left its values behind in the project.
        for file in [self.path(folder_of(journal)), self.path(store.traces())] {
            if let Some(text) = store.files().read(&file, self.bytes)? {
                let is_intact = Digest::of(&text) == self.sha256;
                let value = is_intact.then(|| serde_json::from_slice(&text).ok());
                let changed = || unsound(Flaw::ValueChanged { line, file });
                return value.flatten().ok_or_else(changed);
            }
        }
        let file = self.path(folder_of(journal));
        Err(unsound(Flaw::ValueMissing { line, file }))
    }
}
