//! Confines a command to its permits, on Linux.
//!
//! - Landlock denies every file but for whole trees: the system's, and those that permits name.
//! - Seccomp denies every socket but TCP, and hands `connect` and the calls that name a file to a
//!   broker, a thread of the supervisor.
//! - The broker does on the command's behalf what permits allow and Landlock cannot say, such as
//!   creating one named file, or any that matches `*.log`. It connects to the proxy alone.
//! - The proxy, in Holdpoint's own process, reaches the permitted hosts.
//!
//! The broker only ever adds to what the kernel allows, so without it a command has less, not more.

mod broker;
mod filter;
mod listener;
mod proxy;
mod reach;
mod syscall;
mod system;
mod trees;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::{Arc, LazyLock, mpsc};
use std::{io, thread};

use holdpoint_language::permits::{Grant, Permits};
use holdpoint_protocol::{Category, Failure};
use rustix::process::DumpableBehavior;
use rustix::thread::CapabilitySet;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

pub(crate) use self::proxy::Proxy;
use self::reach::Reach;
use crate::{Environment, Setup};

/// What confines commands on this machine: `landlock`, or `noop` when nothing does.
pub fn sandbox_backend() -> &'static str {
    if is_available() { "landlock" } else { "noop" }
}

pub(crate) fn is_available() -> bool {
    static AVAILABLE: LazyLock<bool> = LazyLock::new(trees::kernel_has_landlock);
    *AVAILABLE
}

/// The orders for a sandbox, as its supervisor is sent them.
#[derive(Serialize, Deserialize)]
pub(crate) struct Jail {
    root: PathBuf,
    read: Vec<String>,
    write: Vec<String>,
    forbidden: Vec<PathBuf>,
    read_only: Vec<PathBuf>,
    /// Where the run's own environment says that tools are. A task's `env:` widens nothing.
    ambient: Environment,
    may_run_git: bool,
    proxy: Option<SocketAddr>,
}

impl Jail {
    pub(crate) fn new(setup: &Setup, permits: &Permits, proxy: Option<&Proxy>) -> Self {
        let names = ["PATH", "HOME", "TMPDIR", "CARGO_HOME", "RUSTUP_HOME"].into_iter();
        let ambient =
            names.filter_map(|name| Some((name.to_owned(), setup.env.get(name)?.clone())));
        Self {
            root: setup.root.clone(),
            read: permits.read.entries().to_vec(),
            write: permits.write.entries().to_vec(),
            forbidden: setup.forbidden.clone(),
            read_only: setup.read_only.clone(),
            ambient: ambient.collect(),
            may_run_git: permits.allows(&Grant::Program("git".to_owned())),
            proxy: proxy.map(Proxy::address),
        }
    }
}

/// A jail made ready, in the supervisor.
pub(crate) struct Sandbox {
    reach: Arc<Reach>,
    /// What every command may read.
    system: Vec<PathBuf>,
    proxy: Option<SocketAddr>,
    scratch: TempDir,
}

impl Sandbox {
    pub(crate) fn new(jail: &Jail, program: &str) -> Result<Self, Failure> {
        let temporary = jail
            .ambient
            .get("TMPDIR")
            .filter(|folder| !folder.is_empty());
        let temporary = temporary.map_or("/tmp", String::as_str);
        let scratch = TempDir::with_prefix_in("holdpoint-", temporary).map_err(|error| {
            let message = format!("cannot make the command's scratch folder: {error}");
            Failure::new("NIKA-EXEC-002", Category::ProcessError, message)
        })?;
        let reach = Arc::new(Reach::new(jail, scratch.path())?);
        Ok(Self {
            reach,
            system: system::readable(jail, program),
            proxy: jail.proxy,
            scratch,
        })
    }

    pub(crate) fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        if command.get_envs().all(|(name, _)| name != "TMPDIR") {
            command.env("TMPDIR", self.scratch.path());
        }
        if let Some(proxy) = self.proxy {
            command.envs(proxy::variables(proxy));
        }
        shed_privileges()?;
        let (send_listener, listener) = mpsc::channel();
        let (reach, proxy) = (Arc::clone(&self.reach), self.proxy);
        thread::Builder::new().spawn(move || {
            if let Ok(listener) = listener.recv() {
                broker::serve(&listener, &reach, proxy);
            }
        })?;
        // Landlock and seccomp bind the calling thread and what it starts, and leave the rest free.
        let confined = move || {
            trees::confine(&self.reach, &self.system).map_err(io::Error::other)?;
            if let Some(listener) = filter::confine().map_err(io::Error::other)? {
                send_listener
                    .send(listener)
                    .map_err(|_| io::Error::other("the broker has ended"))?;
            }
            command.spawn()
        };
        thread::scope(|scope| {
            let spawner = thread::Builder::new().spawn_scoped(scope, confined)?;
            spawner
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }
}

/// Closes the supervisor to its child, and leaves `root` only its say over permitted files.
fn shed_privileges() -> io::Result<()> {
    rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    let kept = CapabilitySet::CHOWN | CapabilitySet::DAC_OVERRIDE | CapabilitySet::FOWNER;
    let mut sets = rustix::thread::capabilities(None)?;
    sets.effective &= kept;
    sets.permitted &= kept;
    sets.inheritable &= kept;
    Ok(rustix::thread::set_capabilities(None, sets)?)
}
