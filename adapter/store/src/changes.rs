//! Change sets: edits to people's files that apply only to the bytes that were previewed.

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use holdpoint_protocol::Digest;
use holdpoint_protocol::reply::{Code, Reply};
use similar::TextDiff;
use tempfile::NamedTempFile;

use crate::Result;
use crate::disk::folder_of;
use crate::error::During;

/// The bound on a file that a change set reads.
const MAX_FILE_BYTES: u64 = 256 << 20;
/// After this long the diff settles for being right, and no longer tries to be short.
const DIFF_PATIENCE: Duration = Duration::from_millis(500);

/// Edits that have been previewed, and that apply together or not at all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ChangeSet {
    changes: Vec<Change>,
}

/// One file, as it was at the preview and as it will be. `None` is its absence.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub path: PathBuf,
    pub before: Option<Vec<u8>>,
    pub after: Option<Vec<u8>>,
}

/// Holds the change set that waits for consent, so that one consent applies it once.
#[derive(Debug, Default)]
pub struct Pending(Option<ChangeSet>);

impl ChangeSet {
    /// Adds a change whose `before` the caller has already read.
    pub fn push(&mut self, change: Change) {
        self.changes.push(change);
    }

    /// Reads the file now, and adds its change to `after`, or its removal.
    pub fn propose(&mut self, path: &Path, after: Option<Vec<u8>>) -> Result<()> {
        let (path, before) = (path.to_owned(), read(path)?);
        self.push(Change {
            path,
            before,
            after,
        });
        Ok(())
    }

    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    /// The preview, as a unified diff.
    pub fn diff(&self) -> String {
        self.changes.iter().map(Change::diff).collect()
    }

    /// Checks that every file is still as it was at the preview.
    pub fn verify(&self) -> Result<(), Reply> {
        let mut changed = Vec::new();
        for change in &self.changes {
            if read(&change.path)? != change.before {
                changed.push(change.path.display().to_string());
            }
        }
        if changed.is_empty() {
            return Ok(());
        }
        let files = changed.join(", ");
        let message = format!("{files} changed since this preview — nothing was applied");
        let next = "preview the change again";
        Err(Reply::new(Code::ChangedSincePreview, message, next))
    }

    /// Checks every witness, and only then writes. Files keep their modes, and links their targets.
    pub fn apply(&self) -> Result<(), Reply> {
        self.verify()?;
        // All is written aside first, so that a full disk leaves every file as it was.
        let staged = self.changes.iter().map(Change::stage);
        let staged: Vec<_> = staged.collect::<Result<_>>()?;
        self.verify()?;
        for (target, file) in staged {
            let done = match file {
                Some(file) => file.persist(&target).map(drop).map_err(io::Error::from),
                None if target.exists() => fs::remove_file(&target),
                None => continue,
            };
            let synced = done.and_then(|()| File::open(folder_of(&target))?.sync_all());
            synced.during("write", &target)?;
        }
        Ok(())
    }
}

impl Change {
    /// The digest of the bytes that were previewed. `None` witnesses that there was no file.
    pub fn witness(&self) -> Option<Digest> {
        self.before.as_ref().map(Digest::of)
    }

    pub fn diff(&self) -> String {
        let path = self.path.to_string_lossy();
        let name = |side: &Option<Vec<u8>>| side.as_ref().map_or("/dev/null", |_| &path);
        let (old, new) = (name(&self.before), name(&self.after));
        let [before, after] = [&self.before, &self.after]
            .map(|side| str::from_utf8(side.as_deref().unwrap_or_default()));
        let (Ok(before), Ok(after)) = (before, after) else {
            return format!("Binary files {old} and {new} differ\n");
        };
        let mut config = TextDiff::configure();
        let diff = config.timeout(DIFF_PATIENCE).diff_lines(before, after);
        format!("--- {old}\n+++ {new}\n{}", diff.unified_diff())
    }

    /// The file to replace, and its replacement. A removal has none.
    fn stage(&self) -> Result<(PathBuf, Option<NamedTempFile>)> {
        let Some(bytes) = &self.after else {
            return Ok((self.path.clone(), None));
        };
        let target = fs::canonicalize(&self.path).unwrap_or_else(|_| self.path.clone());
        let file = write_beside(&target, bytes).during("write", &self.path)?;
        Ok((target, Some(file)))
    }
}

impl Pending {
    /// Replaces whatever was waiting.
    pub fn offer(&mut self, changes: ChangeSet) {
        self.0 = Some(changes);
    }

    pub fn get(&self) -> Option<&ChangeSet> {
        self.0.as_ref()
    }

    /// Takes what waits, to apply or discard it.
    pub fn take(&mut self) -> Result<ChangeSet, Reply> {
        self.0.take().ok_or_else(Reply::nothing_pending)
    }

    /// Applies what waits. A stale change set is dropped, since it must be previewed again.
    pub fn consent(&mut self) -> Result<ChangeSet, Reply> {
        let changes = self.take()?;
        changes.apply()?;
        Ok(changes)
    }
}

fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    let bytes = fs::metadata(path).and_then(|metadata| {
        if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
            let cause = format!("it is not a plain file of at most {MAX_FILE_BYTES} bytes");
            return Err(io::Error::other(cause));
        }
        let mut bytes = Vec::new();
        File::open(path)?
            .take(MAX_FILE_BYTES)
            .read_to_end(&mut bytes)?;
        Ok(bytes)
    });
    match bytes {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        bytes => bytes.map(Some).during("read", path),
    }
}

fn write_beside(target: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let folder = folder_of(target);
    fs::create_dir_all(folder)?;
    let mut builder = tempfile::Builder::new();
    // The umask narrows this, as it would for any new file.
    builder.permissions(Permissions::from_mode(0o666));
    let mut file = builder.tempfile_in(folder)?;
    if let Ok(metadata) = fs::metadata(target) {
        file.as_file().set_permissions(metadata.permissions())?;
    }
    file.write_all(bytes)?;
    file.as_file().sync_data()?;
    Ok(file)
}
