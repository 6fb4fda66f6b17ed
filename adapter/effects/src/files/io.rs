//! Reads, writes and removes permitted files.
//!
//! Every folder on the way is opened without following links, so one that is swapped for a link
//! after the path was judged gives an error, never another file.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, RenameFlags};
use rustix::io::Errno;
use uuid::Uuid;

use super::PermittedPath;

/// The largest file that a builtin reads or writes.
pub(crate) const MAX_FILE_BYTES: usize = 64 << 20;

/// Enough of a file to tell its kind.
const START_BYTES: usize = 8 << 10;

const NO_LINKS: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC);

/// What a write does when the file is there already.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Existing {
    Replace,
    Refuse,
}

impl PermittedPath {
    pub(crate) fn as_path(&self) -> &Path {
        &self.0
    }

    pub(crate) fn into_path(self) -> PathBuf {
        self.0
    }

    /// The bytes of a regular file of at most `limit` bytes.
    pub(crate) fn read(&self, limit: usize) -> io::Result<Vec<u8>> {
        read_rest(self.open()?, Vec::new(), limit)
    }

    /// The same, unless its first bytes, whatever its size, are not `wanted`.
    pub(crate) fn read_if(
        &self,
        limit: usize,
        wanted: impl FnOnce(&[u8]) -> bool,
    ) -> io::Result<Option<Vec<u8>>> {
        let (file, size) = self.open()?;
        let mut start = Vec::with_capacity(size.min(START_BYTES));
        (&file).take(START_BYTES as u64).read_to_end(&mut start)?;
        wanted(&start)
            .then(|| read_rest((file, size), start, limit))
            .transpose()
    }

    /// A regular file, and the size that it states.
    fn open(&self) -> io::Result<(File, usize)> {
        let (folder, name) = self.open_folder(false)?;
        // Without `NONBLOCK`, opening a named pipe waits for a writer.
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | NO_LINKS;
        let file = fs::openat(folder, name, flags, Mode::empty())?;
        let status = fs::fstat(&file)?;
        require_regular(&status)?;
        Ok((file.into(), status.st_size.try_into().unwrap_or(usize::MAX)))
    }

    /// Fails unless a regular file is there.
    pub(crate) fn require_file(&self) -> io::Result<()> {
        let (folder, name) = self.open_folder(false)?;
        require_regular(&fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?)
    }

    /// Puts `bytes` there whole or not at all, and durably. Missing folders are made, and a file
    /// that is replaced keeps its mode.
    pub(crate) fn write(&self, bytes: &[u8], existing: Existing) -> io::Result<()> {
        let (folder, name) = self.open_folder(true)?;
        let old = fs::statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW).ok();
        if old.is_some() {
            // A rename asks only the folder, and would replace a file that is write-protected.
            fs::accessat(&folder, name, fs::Access::WRITE_OK, AtFlags::empty())?;
        }
        let mode = old.map(|status| Mode::from_raw_mode(status.st_mode & 0o777));
        let draft = format!(".holdpoint-{}.tmp", Uuid::new_v4().simple());
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | NO_LINKS;
        let first_mode = mode.unwrap_or(Mode::from_raw_mode(0o666));
        let mut file = File::from(fs::openat(&folder, &draft, flags, first_mode)?);
        let mut publish = || -> io::Result<()> {
            // The umask has narrowed the mode that the draft was made with.
            mode.map_or(Ok(()), |mode| fs::fchmod(&file, mode))?;
            file.write_all(bytes)?;
            file.sync_all()?;
            let flags = match existing {
                Existing::Replace => RenameFlags::empty(),
                Existing::Refuse => RenameFlags::NOREPLACE,
            };
            Ok(fs::renameat_with(&folder, &draft, &folder, name, flags)?)
        };
        publish().inspect_err(|_| _ = fs::unlinkat(&folder, &draft, AtFlags::empty()))?;
        sync(&folder)
    }

    pub(crate) fn remove(&self) -> io::Result<()> {
        let (folder, name) = self.open_folder(false)?;
        fs::unlinkat(&folder, name, AtFlags::empty())?;
        sync(&folder)
    }

    /// The folder that holds the file, and the file's name in it.
    fn open_folder(&self, create: bool) -> io::Result<(OwnedFd, &OsStr)> {
        let (path, name) = (self.0.parent().zip(self.0.file_name())).ok_or(Errno::ISDIR)?;
        let flags = OFlags::PATH | OFlags::DIRECTORY | NO_LINKS;
        let mut folder = fs::open("/", flags, Mode::empty())?;
        for step in path.iter().skip(1) {
            let open = || fs::openat(&folder, step, flags, Mode::empty());
            folder = match open() {
                Err(Errno::NOENT) if create => {
                    match fs::mkdirat(&folder, step, Mode::from_raw_mode(0o777)) {
                        // Another task has just made it.
                        Ok(()) | Err(Errno::EXIST) => sync(&folder)?,
                        Err(error) => return Err(error.into()),
                    }
                    open()?
                }
                opened => opened?,
            };
        }
        Ok((folder, name))
    }
}

fn read_rest((file, size): (File, usize), mut bytes: Vec<u8>, limit: usize) -> io::Result<Vec<u8>> {
    check_size(size, limit)?;
    bytes.reserve(size.saturating_sub(bytes.len()));
    // The file may grow meanwhile, and those under `/proc` state no size.
    file.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    check_size(bytes.len(), limit)?;
    Ok(bytes)
}

/// Makes a change to the folder's entries survive a crash.
fn sync(folder: &OwnedFd) -> io::Result<()> {
    let readable = fs::openat(folder, ".", OFlags::RDONLY | NO_LINKS, Mode::empty())?;
    Ok(fs::fsync(readable)?)
}

fn require_regular(status: &fs::Stat) -> io::Result<()> {
    match FileType::from_raw_mode(status.st_mode) {
        FileType::RegularFile => Ok(()),
        FileType::Directory => Err(io::Error::other("it is a folder")),
        FileType::Symlink => Err(io::Error::other("it is a link")),
        _ => Err(io::Error::other("it is not a regular file")),
    }
}

pub(crate) fn check_size(size: usize, limit: usize) -> io::Result<()> {
    if size > limit {
        let reason = format!(
            "it is larger than the limit of {} MiB",
            limit.div_ceil(1 << 20)
        );
        return Err(io::Error::new(ErrorKind::FileTooLarge, reason));
    }
    Ok(())
}
