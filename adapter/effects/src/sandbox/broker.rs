//! Carries out, for a confined command, the system calls that its permits allow.
//!
//! The broker acts on its own copy of a path, and follows no link once it has judged it, so the
//! command gains nothing by changing either. Whatever it declines is left for Landlock to judge.

use std::net::{SocketAddr, TcpStream};
use std::os::fd::{OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{self, AtFlags, CWD, Mode, OFlags, ResolveFlags};
use rustix::io::Errno;

use super::listener::{Answer, Listener};
use super::reach::Reach;
use super::syscall::{Call, Caller};

pub(super) fn serve(listener: &Listener, reach: &Reach, proxy: Option<SocketAddr>) {
    let broker = Broker {
        listener,
        reach,
        proxy,
    };
    loop {
        let notice = match listener.next() {
            Ok(notice) => notice,
            // The caller died, or took a signal, before its call was read.
            Err(Errno::NOENT | Errno::INTR) if !listener.is_abandoned() => continue,
            Err(_) => return,
        };
        let answer = match broker.carry_out(&Caller::new(&notice)) {
            Some(Ok(answer)) => answer,
            Some(Err(error)) => Answer::Failed(error),
            None if notice.number == libc::SYS_connect => Answer::Failed(Errno::ACCESS),
            None => Answer::Proceed,
        };
        listener.answer(&notice, answer);
    }
}

struct Broker<'a> {
    listener: &'a Listener,
    reach: &'a Reach,
    proxy: Option<SocketAddr>,
}

impl Broker<'_> {
    /// Nothing, when the broker declines.
    fn carry_out(&self, caller: &Caller) -> Option<Result<Answer, Errno>> {
        let writable = |path: &Path| Entry::find(&locate(path)?, |path| self.reach.may_write(path));
        let outcome = match caller.call()? {
            Call::Open { path, flags, mode } => return self.open(caller, &path, flags, mode),
            Call::Connect { socket, address } => self.connect(caller, socket, address)?,
            Call::MakeFolder { path, mode } => {
                let entry = Entry::find(&locate(&path)?, |path| self.reach.may_make_folder(path))?;
                fs::mkdirat(&entry.folder, &entry.name, caller.masked(mode)?)
            }
            Call::Remove { path, flags } => {
                let entry = writable(&path)?;
                fs::unlinkat(&entry.folder, &entry.name, flags)
            }
            Call::Rename { from, to, flags } => {
                let (from, to) = (writable(&from)?, writable(&to)?);
                fs::renameat_with(&from.folder, &from.name, &to.folder, &to.name, flags)
            }
            // A second name for a file is a way to write it.
            Call::Link { from, to } => {
                let (from, to) = (writable(&from)?, writable(&to)?);
                fs::linkat(
                    &from.folder,
                    &from.name,
                    &to.folder,
                    &to.name,
                    AtFlags::empty(),
                )
            }
            Call::Symlink { target, path } => {
                let entry = writable(&path)?;
                fs::symlinkat(target, &entry.folder, &entry.name)
            }
        };
        Some(outcome.map(|()| Answer::Done))
    }

    fn open(
        &self,
        caller: &Caller,
        path: &Path,
        flags: OFlags,
        mode: Mode,
    ) -> Option<Result<Answer, Errno>> {
        if flags.contains(OFlags::PATH) || flags.contains(OFlags::TMPFILE) {
            return None;
        }
        let creates = flags.contains(OFlags::CREATE);
        let writes = creates || flags.intersects(OFlags::WRONLY | OFlags::RDWR | OFlags::TRUNC);
        let follows = !flags.intersects(OFlags::NOFOLLOW | OFlags::EXCL);
        let real = match path.canonicalize() {
            Ok(real) if follows => real,
            _ if creates && path.as_os_str().as_bytes().ends_with(b"/") => return None,
            _ => locate(path)?,
        };
        let entry = Entry::find(&real, |real| match real.symlink_metadata() {
            Ok(found) if found.is_dir() => !writes && self.reach.may_list(real),
            // Opening a pipe or a device could keep the broker waiting.
            Ok(found) if !found.is_file() => false,
            Err(_) if !creates => false,
            _ if writes => self.reach.may_write(real),
            _ => self.reach.may_read(real),
        })?;
        let mode = if creates {
            caller.masked(mode)?
        } else {
            Mode::empty()
        };
        let file = fs::openat(
            &entry.folder,
            &entry.name,
            flags | OFlags::NOFOLLOW | OFlags::CLOEXEC,
            mode,
        );
        Some(file.map(|file| Answer::Opened {
            file,
            close_on_exec: flags.contains(OFlags::CLOEXEC),
        }))
    }

    /// Replaces the caller's socket with one that is connected to the proxy.
    fn connect(
        &self,
        caller: &Caller,
        socket: RawFd,
        address: SocketAddr,
    ) -> Option<Result<(), Errno>> {
        let proxy = self.proxy.filter(|&proxy| proxy == address)?;
        let flags = caller.descriptor_flags(socket)?;
        let stream = TcpStream::connect(proxy).ok()?;
        stream
            .set_nonblocking(flags.contains(OFlags::NONBLOCK))
            .ok()?;
        let given = self.listener.give(
            caller.notice,
            &stream.into(),
            Some(socket),
            flags.contains(OFlags::CLOEXEC),
        );
        Some(given.map(drop))
    }
}

/// A path with every link resolved but the last.
fn locate(path: &Path) -> Option<PathBuf> {
    Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
}

/// A name in a folder that is held open.
struct Entry {
    folder: OwnedFd,
    name: PathBuf,
}

impl Entry {
    fn find(real: &Path, is_allowed: impl FnOnce(&Path) -> bool) -> Option<Self> {
        // What `/proc` shows depends on who opens it.
        if real.starts_with("/proc") || !is_allowed(real) {
            return None;
        }
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let folder = fs::openat2(
            CWD,
            real.parent()?,
            flags,
            Mode::empty(),
            ResolveFlags::NO_SYMLINKS,
        )
        .ok()?;
        Some(Self {
            folder,
            name: real.file_name()?.into(),
        })
    }
}
