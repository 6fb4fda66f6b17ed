//! Starts a resident, and stops it in order.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use holdpoint_protocol::approval::Door;
use holdpoint_protocol::resident::DEFAULT_TOKEN_FILE;
use holdpoint_runtime::{Caller, Runtime};
use holdpoint_store::Store;
use tokio::net::TcpListener;
use tokio::runtime::Builder;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::timeout;

use crate::board::Board;
use crate::ledger::{Ledger, StorageError, Tables};
use crate::shared::{Shared, Stop};
use crate::state::StateRoot;
use crate::state::token::Token;
use crate::workflows::Workflows;
use crate::{Error, http, log, reindex, schedule, worker};

/// How long running jobs have to finish once the resident is told to stop.
const TIME_TO_FINISH: Duration = Duration::from_secs(10);
/// How long their calls in flight have after that.
const TIME_TO_PARK: Duration = Duration::from_secs(15);
const TIME_TO_CLOSE: Duration = Duration::from_secs(1);

/// What to serve, and where.
pub struct Config {
    /// The project in which jobs run.
    pub root: PathBuf,
    /// The jobs' ambient environment.
    pub env: BTreeMap<String, String>,
    pub bind: SocketAddr,
    /// Lets `bind` be beyond loopback.
    pub allow_remote: bool,
    pub workflows: PathBuf,
    pub state_root: PathBuf,
    /// By default, a file under the `HOME` of `env`.
    pub token_file: Option<PathBuf>,
    /// How many jobs run at once.
    pub workers: u32,
    /// How many jobs may wait before submissions are refused.
    pub max_queued: u32,
    /// How long a gate's ticket can be answered, in place of the default.
    pub approval_ttl_seconds: Option<u64>,
}

/// A resident that holds its lease, has stamped its stores, and listens.
pub struct Resident {
    shared: Arc<Shared>,
    listener: TcpListener,
    signals: StopSignals,
    url: String,
    warning: Option<String>,
    token_file: PathBuf,
    workers: u32,
    server: tokio::runtime::Runtime,
    state: StateRoot,
}

impl Resident {
    pub fn open(config: Config) -> Result<Self, Error> {
        let address = config.bind;
        if !address.ip().is_loopback() && !config.allow_remote {
            return Err(Error::BeyondLoopback(address));
        }
        let folder = &config.workflows;
        let folder = folder.canonicalize().map_err(Error::at(folder))?;
        let token_file = token_file(&config)?;
        let state = StateRoot::open(&config.state_root)?;
        let token = Token::load(&token_file)?;
        let token_file = token_file.canonicalize().map_err(Error::at(&token_file))?;
        let user = Caller::user(&config.env, Door::Http).actor;
        let runtime = Runtime::new(&config.root, config.env)
            .map_err(|refusal| Error::Runtime(refusal.to_string()))?
            .protecting(vec![token_file.clone()], vec![state.path().to_owned()]);
        let board = Arc::new(Board::default());
        let server = Builder::new_current_thread()
            .enable_all()
            .max_blocking_threads(8)
            .build()
            .map_err(Error::System)?;
        let path = state.database()?;
        let opened = open_ledger(&path, &board, &state, runtime.store(), &folder);
        let opened = server.block_on(opened);
        let (ledger, found) = opened.map_err(|cause| Error::Storage { path, cause })?;
        // After the database, so that a first start that fails is not taken for a loss of it.
        state.stamp()?;
        let warning = (found > 0 || state.has_lost_its_database()).then(|| {
            format!(
                "the resident's database was missing, so its index was rebuilt from the journals \
                 (jobs found: {found}). Set any schedules again, and submit again any job that \
                 was still queued: no key runs twice"
            )
        });
        let _entered = server.enter();
        let signals = StopSignals::watch().map_err(Error::System)?;
        let listening = http::listen(address);
        let (listener, url) = listening.map_err(|cause| Error::Listen { address, cause })?;
        state.publish(&url)?;
        let shared = Arc::new(Shared {
            workflows: Arc::new(Workflows::new(folder, runtime.clone())),
            runtime,
            ledger,
            board,
            token,
            user,
            max_queued: config.max_queued,
            approval_ttl_seconds: config.approval_ttl_seconds,
            stop: Stop::default(),
        });
        Ok(Self {
            shared,
            listener,
            signals,
            url,
            warning,
            token_file,
            workers: config.workers,
            server,
            state,
        })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn token_file(&self) -> &Path {
        &self.token_file
    }

    /// What was lost since the last start, if anything was.
    pub fn warning(&self) -> Option<&str> {
        self.warning.as_deref()
    }

    /// Serves until SIGTERM or SIGINT, and then drains. A second signal cuts the draining short.
    pub fn serve(mut self) -> Result<(), Error> {
        // A host's thread spends much of its time in a sync, and the kernel merges syncs that
        // overlap. With more threads than this, submissions wait for a core.
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let hosts = Builder::new_multi_thread()
            .worker_threads((3 * cores).clamp(4, 16))
            .thread_name("host")
            .enable_all()
            .build()
            .map_err(Error::System)?;
        let shared = &self.shared;
        let jobs = worker::dispatch(Arc::clone(shared), hosts.handle().clone(), self.workers);
        let mut jobs = self.server.spawn(jobs);
        let connections = self
            .server
            .spawn(http::serve(Arc::clone(shared), self.listener));
        self.server.block_on(async {
            tokio::select! {
                () = schedule::keep(shared) => {}
                () = worker::watch_gates(shared) => {}
                () = self.signals.next() => {}
            }
            shared.stop.draining.cancel();
            let drain = async {
                if timeout(TIME_TO_FINISH, &mut jobs).await.is_err() {
                    shared.stop.parking.cancel();
                    let _ = timeout(TIME_TO_PARK, jobs).await;
                }
            };
            tokio::select! {
                () = drain => {}
                () = self.signals.next() => {}
            }
            shared.stop.closing.cancel();
            let _ = timeout(TIME_TO_CLOSE, connections).await;
        });
        // Dropping a host ends its children. The next resident treats its job as after a crash.
        hosts.shutdown_timeout(TIME_TO_CLOSE);
        self.server.shutdown_background();
        self.shared.ledger.close();
        drop(self.state);
        Ok(())
    }
}

/// Opens the database, and says how many jobs it had to learn of from the journals.
async fn open_ledger(
    path: &Path,
    board: &Arc<Board>,
    state: &StateRoot,
    store: &Store,
    folder: &Path,
) -> Result<(Ledger, usize), StorageError> {
    let ledger = Ledger::open(path, Arc::clone(board))?;
    let mut found = 0;
    if !state.was_served() {
        // Any job in the journals is another state root's.
        ledger.run(|it| it.index(std::iter::empty())).await?;
    } else if !ledger.run(Tables::is_indexed).await? {
        match reindex::jobs(store.clone(), folder.to_owned()) {
            Ok(jobs) => found = ledger.run(|it| it.index(jobs)).await?,
            // The next start tries again.
            Err(error) => log::say(format_args!("cannot look for earlier jobs: {error}")),
        }
    }
    ledger.run(Tables::reopen).await?;
    Ok((ledger, found))
}

fn token_file(config: &Config) -> Result<PathBuf, Error> {
    let path = match (&config.token_file, config.env.get("HOME")) {
        (Some(path), _) => path.clone(),
        (None, Some(home)) => Path::new(home).join(DEFAULT_TOKEN_FILE),
        (None, None) => return Err(Error::NoHome),
    };
    std::path::absolute(&path).map_err(Error::at(&path))
}

struct StopSignals {
    terminate: Signal,
    interrupt: Signal,
}

impl StopSignals {
    fn watch() -> std::io::Result<Self> {
        Ok(Self {
            terminate: signal(SignalKind::terminate())?,
            interrupt: signal(SignalKind::interrupt())?,
        })
    }

    async fn next(&mut self) {
        tokio::select! {
            _ = self.terminate.recv() => {}
            _ = self.interrupt.recv() => {}
        }
    }
}
