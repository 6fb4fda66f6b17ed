//! Values too large for a line, kept in files beside the journal and bound by digest.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use holdpoint_protocol::Digest;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::MAX_VALUE_BYTES;
use super::line::Field;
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

/// Moves out the largest values until the rest fit in `room`. Returns the files to write.
pub(super) fn spill(fields: &mut [Field], room: usize, journal: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let folder = folder_of_blobs(journal);
    let folder = folder.file_name().unwrap_or_default().to_string_lossy();
    let encode = |field: &Field| serde_json::to_vec(&field.value).unwrap_or_default();
    let mut encoded: Vec<_> = fields.iter_mut().map(|f| (encode(f), f)).collect();
    encoded.sort_by_key(|(text, _)| Reverse(text.len()));
    let mut inline: usize = encoded.iter().map(|(text, _)| text.len()).sum();

    let mut files = Vec::new();
    for (text, field) in encoded {
        if inline <= room {
            break;
        }
        inline -= text.len();
        let blob = Blob {
            folder: folder.to_string(),
            sha256: Digest::of(&text),
            bytes: text.len(),
        };
        files.push((blob.path(folder_of(journal)), text));
        field.value = Value::Null;
        field.blob = Some(Box::new(blob));
    }
    files
}

/// Puts back the values that line number `line` of `journal` keeps outside itself.
pub(super) fn restore(
    fields: &mut [Field],
    store: &Store,
    journal: &Path,
    line: u64,
) -> Result<()> {
    for field in fields {
        if let Some(blob) = field.blob.take() {
            field.value = blob.load(store, journal, line)?;
        }
    }
    Ok(())
}

impl Blob {
    fn path(&self, beside: &Path) -> PathBuf {
        // Only the last component counts, so that a journal cannot lead a reader elsewhere.
        let folder = Path::new(&self.folder).file_name().unwrap_or_default();
        beside.join(folder).join(format!("{}.json", self.sha256))
    }

    fn load(&self, store: &Store, journal: &Path, line: u64) -> Result<Value> {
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
