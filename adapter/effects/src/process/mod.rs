//! Starts a child process that cannot outlive its owner.
//!
//! The child's parent is a supervisor: this same executable, run again. It holds one end of a
//! socket, and when the other end closes, because the [`Process`] was dropped or Holdpoint was
//! killed, it ends the child and everything that the child started.

mod supervisor;

use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream as StdUnixStream;
use std::path::PathBuf;

use holdpoint_protocol::Failure;
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::net::unix::pipe;

pub(crate) use self::supervisor::supervise_if_asked;
use crate::Environment;
use crate::sandbox::Jail;

/// The first argument of a supervisor.
const SUPERVISOR_FLAG: &str = "--supervise-child";

/// What a supervisor is asked to run.
#[derive(Serialize, Deserialize)]
pub(crate) struct Launch {
    pub argv: Vec<String>,
    pub cwd: PathBuf,
    pub env: Environment,
    pub jail: Option<Jail>,
}

/// What a supervisor reports, once no process of the child's is left.
#[derive(Serialize, Deserialize)]
pub(crate) enum Ending {
    Exited(i32),
    Signalled(i32),
    NotStarted(String),
    /// The permits cannot be made into a sandbox.
    Refused(Failure),
}

pub(crate) struct Process {
    control: UnixStream,
}

pub(crate) struct Pipes {
    pub stdin: pipe::Sender,
    pub stdout: pipe::Receiver,
    pub stderr: pipe::Receiver,
}

/// Where a child's standard error goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Errors {
    Apart,
    /// Into its standard output, in the order written.
    Merged,
}

impl Process {
    pub(crate) async fn start(launch: &Launch, errors: Errors) -> io::Result<(Self, Pipes)> {
        let mut orders = serde_json::to_vec(launch)?;
        orders.push(b'\n');
        let (control, pipes) = spawn_supervisor(errors)?;
        control.set_nonblocking(true)?;
        let mut control = UnixStream::from_std(control)?;
        control.write_all(&orders).await?;
        Ok((Self { control }, pipes))
    }

    pub(crate) async fn wait(&mut self) -> io::Result<Ending> {
        let mut report = Vec::new();
        self.control.read_to_end(&mut report).await?;
        serde_json::from_slice(&report).map_err(|_| io::Error::other("its supervisor was ended"))
    }

    /// Ends the child, and waits until it is gone.
    pub(crate) async fn end(&mut self) {
        // Either error means that the supervisor has left already.
        let _ = self.control.shutdown().await;
        let _ = self.wait().await;
    }
}

fn spawn_supervisor(errors: Errors) -> io::Result<(StdUnixStream, Pipes)> {
    let (control, their_control) = StdUnixStream::pair()?;
    let (their_stdin, stdin) = io::pipe()?;
    let (stdout, their_stdout) = io::pipe()?;
    let (stderr, mut their_stderr) = io::pipe()?;
    if errors == Errors::Merged {
        their_stderr = their_stdout.try_clone()?;
    }
    send_descriptor(&control, their_stdin.as_fd())?;
    // This path names the running executable even after an upgrade has replaced its file.
    // Tokio reaps the supervisor once it has exited.
    tokio::process::Command::new("/proc/self/exe")
        .arg0("holdpoint")
        .arg(SUPERVISOR_FLAG)
        .env_clear()
        .stdin(OwnedFd::from(their_control))
        .stdout(their_stdout)
        .stderr(their_stderr)
        .spawn()?;
    let pipes = Pipes {
        stdin: pipe::Sender::from_owned_fd(stdin.into())?,
        stdout: pipe::Receiver::from_owned_fd(stdout.into())?,
        stderr: pipe::Receiver::from_owned_fd(stderr.into())?,
    };
    Ok((control, pipes))
}

/// The socket takes the place of the supervisor's standard input, so the child's travels over it.
fn send_descriptor(socket: &StdUnixStream, descriptor: BorrowedFd) -> io::Result<()> {
    let descriptors = [descriptor];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut ancillary = SendAncillaryBuffer::new(&mut space);
    ancillary.push(SendAncillaryMessage::ScmRights(&descriptors));
    rustix::net::sendmsg(
        socket,
        &[IoSlice::new(b"\0")],
        &mut ancillary,
        SendFlags::NOSIGNAL,
    )?;
    Ok(())
}
