//! Reads a waiting system call: what it asks for, and what its caller's pointers point to.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::net::{IpAddr, SocketAddr};
use std::os::fd::RawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use rustix::fs::{AtFlags, Mode, OFlags, RenameFlags};

use super::listener::Notice;

/// Paths are absolute, with no link resolved yet.
pub(super) enum Call {
    Open {
        path: PathBuf,
        flags: OFlags,
        mode: Mode,
    },
    MakeFolder {
        path: PathBuf,
        mode: Mode,
    },
    Remove {
        path: PathBuf,
        flags: AtFlags,
    },
    Rename {
        from: PathBuf,
        to: PathBuf,
        flags: RenameFlags,
    },
    Link {
        from: PathBuf,
        to: PathBuf,
    },
    Symlink {
        target: PathBuf,
        path: PathBuf,
    },
    Connect {
        socket: RawFd,
        address: SocketAddr,
    },
}

type Reader = fn(&Caller) -> Option<Call>;

/// The calls that the broker is asked about, each with the way to read its arguments.
#[rustfmt::skip]
const READERS: &[(i64, Reader)] = &[
    (libc::SYS_connect, |c| Some(Call::Connect { socket: c.int(0).cast_signed(), address: c.address(1)? })),
    (libc::SYS_openat, |c| Some(Call::Open { path: c.path_at(0)?, flags: OFlags::from_bits_retain(c.int(2)), mode: c.mode(3) })),
    (libc::SYS_mkdirat, |c| Some(Call::MakeFolder { path: c.path_at(0)?, mode: c.mode(2) })),
    (libc::SYS_unlinkat, |c| Some(Call::Remove { path: c.path_at(0)?, flags: AtFlags::from_bits_retain(c.int(2)) })),
    (libc::SYS_renameat, |c| Some(Call::Rename { from: c.path_at(0)?, to: c.path_at(2)?, flags: RenameFlags::empty() })),
    (libc::SYS_renameat2, |c| Some(Call::Rename { from: c.path_at(0)?, to: c.path_at(2)?, flags: RenameFlags::from_bits_retain(c.int(4)) })),
    (libc::SYS_linkat, |c| Some(Call::Link { from: c.path_at(0)?, to: c.path_at(2)? })),
    (libc::SYS_symlinkat, |c| Some(Call::Symlink { target: c.text(0)?, path: c.path_at(1)? })),
];

/// The older forms, which newer architectures lack.
#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
const OLD_READERS: &[(i64, Reader)] = &[
    (libc::SYS_open, |c| Some(Call::Open { path: c.path(0)?, flags: OFlags::from_bits_retain(c.int(1)), mode: c.mode(2) })),
    (libc::SYS_creat, |c| Some(Call::Open { path: c.path(0)?, flags: OFlags::CREATE | OFlags::WRONLY | OFlags::TRUNC, mode: c.mode(1) })),
    (libc::SYS_mkdir, |c| Some(Call::MakeFolder { path: c.path(0)?, mode: c.mode(1) })),
    (libc::SYS_unlink, |c| Some(Call::Remove { path: c.path(0)?, flags: AtFlags::empty() })),
    (libc::SYS_rmdir, |c| Some(Call::Remove { path: c.path(0)?, flags: AtFlags::REMOVEDIR })),
    (libc::SYS_rename, |c| Some(Call::Rename { from: c.path(0)?, to: c.path(1)?, flags: RenameFlags::empty() })),
    (libc::SYS_link, |c| Some(Call::Link { from: c.path(0)?, to: c.path(1)? })),
    (libc::SYS_symlink, |c| Some(Call::Symlink { target: c.text(0)?, path: c.path(1)? })),
];
#[cfg(not(target_arch = "x86_64"))]
const OLD_READERS: &[(i64, Reader)] = &[];

pub(super) fn brokered() -> impl Iterator<Item = i64> {
    READERS.iter().chain(OLD_READERS).map(|(number, _)| *number)
}

/// The thread that waits in a call.
pub(super) struct Caller<'a> {
    pub notice: &'a Notice,
    /// Its folder in `/proc`.
    folder: PathBuf,
}

impl<'a> Caller<'a> {
    pub(super) fn new(notice: &'a Notice) -> Self {
        Self {
            notice,
            folder: format!("/proc/{}", notice.caller).into(),
        }
    }

    /// A copy of the request, which the caller can no longer change.
    pub(super) fn call(&self) -> Option<Call> {
        let (_, read) = READERS
            .iter()
            .chain(OLD_READERS)
            .find(|(number, _)| *number == self.notice.number)?;
        read(self)
    }

    /// `mode` as the caller's umask leaves it.
    pub(super) fn masked(&self, mode: Mode) -> Option<Mode> {
        Some(mode - Mode::from_bits_truncate(self.octal("status", "Umask:")?))
    }

    pub(super) fn descriptor_flags(&self, descriptor: RawFd) -> Option<OFlags> {
        self.octal(&format!("fdinfo/{descriptor}"), "flags:")
            .map(OFlags::from_bits_retain)
    }

    fn octal(&self, file: &str, label: &str) -> Option<u32> {
        let bytes = fs::read(self.folder.join(file)).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        u32::from_str_radix(
            text.lines()
                .find_map(|line| line.strip_prefix(label))?
                .trim(),
            8,
        )
        .ok()
    }

    #[expect(
        clippy::cast_possible_truncation,
        reason = "an `int` is the low half of its register"
    )]
    fn int(&self, argument: usize) -> u32 {
        self.notice.arguments[argument] as u32
    }

    fn mode(&self, argument: usize) -> Mode {
        Mode::from_bits_truncate(self.int(argument))
    }

    /// Fewer than `length` bytes, where the caller's memory ends.
    fn bytes(&self, argument: usize, length: usize) -> Option<Vec<u8>> {
        let memory = File::open(self.folder.join("mem")).ok()?;
        let mut bytes = vec![0; length];
        let read = memory
            .read_at(&mut bytes, self.notice.arguments[argument])
            .ok()?;
        bytes.truncate(read);
        Some(bytes)
    }

    fn text(&self, argument: usize) -> Option<PathBuf> {
        let bytes = self.bytes(argument, libc::PATH_MAX as usize)?;
        let text = std::ffi::CStr::from_bytes_until_nul(&bytes)
            .ok()?
            .to_bytes();
        (!text.is_empty()).then(|| OsStr::from_bytes(text).into())
    }

    fn path(&self, argument: usize) -> Option<PathBuf> {
        self.absolute(libc::AT_FDCWD, self.text(argument)?)
    }

    /// The path that follows the descriptor of its folder.
    fn path_at(&self, argument: usize) -> Option<PathBuf> {
        self.absolute(self.int(argument).cast_signed(), self.text(argument + 1)?)
    }

    fn absolute(&self, folder: RawFd, path: PathBuf) -> Option<PathBuf> {
        let link = match folder {
            _ if path.is_absolute() => return Some(path),
            libc::AT_FDCWD => "cwd".to_owned(),
            _ => format!("fd/{folder}"),
        };
        Some(fs::read_link(self.folder.join(link)).ok()?.join(path))
    }

    fn address(&self, argument: usize) -> Option<SocketAddr> {
        let bytes = self.bytes(argument, size_of::<libc::sockaddr_in6>())?;
        let (&[family_0, family_1, port_0, port_1], rest) = bytes.split_first_chunk()?;
        let ip = match u16::from_ne_bytes([family_0, family_1]).into() {
            libc::AF_INET => IpAddr::from(*rest.first_chunk::<4>()?),
            libc::AF_INET6 => IpAddr::from(*rest.get(4..)?.first_chunk::<16>()?),
            _ => return None,
        };
        Some(SocketAddr::new(
            ip.to_canonical(),
            u16::from_be_bytes([port_0, port_1]),
        ))
    }
}
