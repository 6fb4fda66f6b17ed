//! The kernel's interface for answering another process's system calls (`seccomp_unotify(2)`).
#![expect(unsafe_code, reason = "no crate that we use wraps this interface")]

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};

use rustix::io::Errno;
use seccompiler::sock_filter;

pub(super) struct Listener(OwnedFd);

/// A system call that waits for its answer.
pub(super) struct Notice {
    id: u64,
    /// The thread that made it.
    pub caller: u32,
    pub number: i64,
    pub arguments: [u64; 6],
}

pub(super) enum Answer {
    /// The kernel runs the call, and Landlock judges it.
    Proceed,
    Done,
    Failed(Errno),
    /// The call returns a new descriptor for this file.
    Opened {
        file: OwnedFd,
        close_on_exec: bool,
    },
}

impl Listener {
    /// Puts a filter on the calling thread, which must have given up new privileges.
    pub(super) fn install(program: &[sock_filter]) -> io::Result<Self> {
        let program = libc::sock_fprog {
            len: program.len().try_into().map_err(io::Error::other)?,
            filter: program.as_ptr().cast_mut().cast(),
        };
        // A signal must not restart a call that the broker has already carried out.
        let flags =
            libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        // SAFETY: both `sock_filter` types have the kernel's layout, and the kernel only copies them.
        let descriptor = unsafe {
            libc::syscall(
                libc::SYS_seccomp,
                libc::SECCOMP_SET_MODE_FILTER,
                flags,
                &raw const program,
            )
        };
        match RawFd::try_from(descriptor) {
            // SAFETY: the kernel has just opened this descriptor for us.
            Ok(descriptor @ 0..) => Ok(Self(unsafe { OwnedFd::from_raw_fd(descriptor) })),
            _ => Err(io::Error::last_os_error()),
        }
    }

    pub(super) fn next(&self) -> Result<Notice, Errno> {
        let data = libc::seccomp_data {
            nr: 0,
            arch: 0,
            instruction_pointer: 0,
            args: [0; 6],
        };
        let mut notice = libc::seccomp_notif {
            id: 0,
            pid: 0,
            flags: 0,
            data,
        };
        // SAFETY: this request takes a zeroed `seccomp_notif`.
        unsafe { self.control(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notice) }?;
        Ok(Notice {
            id: notice.id,
            caller: notice.pid,
            number: notice.data.nr.into(),
            arguments: notice.data.args,
        })
    }

    /// Whether every process under the filter has ended.
    pub(super) fn is_abandoned(&self) -> bool {
        let mut query = libc::pollfd {
            fd: self.0.as_raw_fd(),
            events: 0,
            revents: 0,
        };
        // SAFETY: the pointer is to one `pollfd`, as the count says.
        unsafe { libc::poll(&raw mut query, 1, 0) };
        query.revents & libc::POLLHUP != 0
    }

    pub(super) fn answer(&self, notice: &Notice, answer: Answer) {
        let mut response = libc::seccomp_notif_resp {
            id: notice.id,
            val: 0,
            error: 0,
            flags: 0,
        };
        match answer {
            Answer::Proceed => response.flags = flag(libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE),
            Answer::Done => {}
            Answer::Failed(error) => response.error = -error.raw_os_error(),
            Answer::Opened {
                file,
                close_on_exec,
            } => match self.give(notice, &file, None, close_on_exec) {
                Ok(descriptor) => response.val = descriptor.into(),
                Err(error) => response.error = -error.raw_os_error(),
            },
        }
        // SAFETY: this request takes a `seccomp_notif_resp`. It fails only if the caller has died.
        let _ = unsafe { self.control(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) };
    }

    /// Gives the caller a descriptor for `file`: a new one, or one that it is `replacing`.
    pub(super) fn give(
        &self,
        notice: &Notice,
        file: &OwnedFd,
        replacing: Option<RawFd>,
        close_on_exec: bool,
    ) -> Result<RawFd, Errno> {
        let mut request = libc::seccomp_notif_addfd {
            id: notice.id,
            flags: replacing.map_or(0, |_| flag(libc::SECCOMP_ADDFD_FLAG_SETFD)),
            srcfd: file.as_raw_fd().cast_unsigned(),
            newfd: replacing.unwrap_or(0).cast_unsigned(),
            newfd_flags: if close_on_exec {
                libc::O_CLOEXEC.cast_unsigned()
            } else {
                0
            },
        };
        // SAFETY: this request takes a `seccomp_notif_addfd`.
        unsafe { self.control(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut request) }
    }

    /// # Safety
    ///
    /// `T` must be the type that `request` reads and writes.
    unsafe fn control<T>(&self, request: libc::Ioctl, argument: &mut T) -> Result<i32, Errno> {
        // SAFETY: the descriptor is open, and the caller vouches for the argument.
        match unsafe { libc::ioctl(self.0.as_raw_fd(), request, std::ptr::from_mut(argument)) } {
            -1 => Err(Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::IO)),
            result => Ok(result),
        }
    }
}

#[expect(
    clippy::cast_possible_truncation,
    reason = "libc declares these bits wider than their field"
)]
const fn flag(bit: libc::c_ulong) -> u32 {
    bit as u32
}
