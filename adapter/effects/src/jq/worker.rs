//! Kept processes that run jq programs, so that a runaway ends only its worker.
//!
//! A worker reads one request a line and answers each with a line.

use std::io::{self, BufRead, Write};
use std::process::{self, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use jaq_json::Val;
use rustix::process::{Resource, Rlimit, getppid, setrlimit};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::Semaphore;

use super::Error;
use super::evaluate::{self, Programs};

const ARGUMENT: &str = "--jq-worker";
const MAX_WORKERS: usize = 4;
const MAX_TIME: Duration = Duration::from_secs(10);
const MAX_MEMORY: u64 = 1 << 30;
const MAX_STACK: usize = 64 << 20;

type Reply = Result<Value, Error>;

/// Whether this executable's `main` lets it serve as a worker. That of a unit test does not.
static AVAILABLE: AtomicBool = AtomicBool::new(false);

pub(super) fn is_available() -> bool {
    AVAILABLE.load(Ordering::Relaxed)
}

/// Workers that start when first needed.
pub(super) struct Workers {
    idle: Mutex<Vec<Worker>>,
    turns: Semaphore,
}

impl Default for Workers {
    fn default() -> Self {
        Self {
            idle: Mutex::default(),
            turns: Semaphore::new(MAX_WORKERS),
        }
    }
}

impl Workers {
    /// Dropping the future ends the worker, since only one that has answered is put back.
    pub(super) async fn run(&self, program: &str, input: &Value, now: f64) -> Reply {
        let _turn = self.turns.acquire().await;
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = idle().pop();
        let mut worker = kept
            .map_or_else(Worker::start, Ok)
            .map_err(|error| Error::Failed(format!("its worker did not start: {error}")))?;
        match tokio::time::timeout(MAX_TIME, worker.ask(program, input, now)).await {
            Ok(Ok(reply)) => {
                idle().push(worker);
                reply
            }
            Ok(Err(_)) => Err(worker.cause_of_death().await),
            Err(_) => Err(Error::Limit(format!(
                "it ran for more than {} seconds",
                MAX_TIME.as_secs()
            ))),
        }
    }
}

struct Worker {
    process: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
    last_words: ChildStderr,
}

impl Worker {
    fn start() -> io::Result<Self> {
        // This name still works once an upgrade has replaced the file.
        let mut process = Command::new("/proc/self/exe")
            .arg(ARGUMENT)
            .env_clear()
            // The binary's allocator would reserve a gigabyte at once, which is the whole limit.
            .env("MIMALLOC_ARENA_RESERVE", "32MiB")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            // Ctrl-C in a terminal is for the run, whose `unwind` tasks may still need a worker.
            .process_group(0)
            .kill_on_drop(true)
            .spawn()?;
        Ok(Self {
            requests: process.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?,
            replies: BufReader::new(process.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?),
            last_words: process.stderr.take().ok_or(io::ErrorKind::BrokenPipe)?,
            process,
        })
    }

    async fn ask(&mut self, program: &str, input: &Value, now: f64) -> io::Result<Reply> {
        let mut line = serde_json::to_vec(&(program, input, now))?;
        line.push(b'\n');
        self.requests.write_all(&line).await?;
        line.clear();
        self.replies.read_until(b'\n', &mut line).await?;
        Ok(serde_json::from_slice(&line)?)
    }

    /// Rust aborts alike for want of stack and of memory; only its message tells them apart.
    async fn cause_of_death(mut self) -> Error {
        let _ = self.process.kill().await;
        let mut message = String::new();
        let _ = self.last_words.read_to_string(&mut message).await;
        if message.contains("stack") {
            Error::Limit(format!("it recursed past {} MiB of stack", MAX_STACK >> 20))
        } else if message.contains("memory allocation") {
            Error::Limit(format!("it needs over {} GiB of memory", MAX_MEMORY >> 30))
        } else {
            Error::Failed("its worker ended unexpectedly".into())
        }
    }
}

/// Serves as a worker and exits, if this process was started as one.
pub(crate) fn serve_if_asked() {
    if std::env::args_os()
        .nth(1)
        .is_none_or(|first| first != ARGUMENT)
    {
        AVAILABLE.store(true, Ordering::Relaxed);
        return;
    }
    let parent = getppid();
    // A panic becomes a reply. Printing it too would in time fill a pipe that nobody drains.
    std::panic::set_hook(Box::new(|_| {}));
    let server = thread::Builder::new()
        .stack_size(MAX_STACK)
        .spawn(|| process::exit(i32::from(serve().is_err())));
    // A worker that is busy does not see its input close, and must not outlive a killed parent.
    while server.as_ref().is_ok_and(|server| !server.is_finished()) && getppid() == parent {
        thread::sleep(Duration::from_millis(100));
    }
    process::exit(1);
}

fn serve() -> io::Result<()> {
    for (resource, limit) in [(Resource::Core, 0), (Resource::Data, MAX_MEMORY)] {
        let limit = Rlimit {
            current: Some(limit),
            maximum: Some(limit),
        };
        // Refused only when the limit in force is lower still.
        let _ = setrlimit(resource, limit);
    }
    let programs = Programs::default();
    let mut replies = io::stdout().lock();
    for request in io::stdin().lock().split(b'\n') {
        let reply: Reply = serde_json::from_slice::<(String, Val, f64)>(&request?)
            .map_err(|error| Error::Failed(format!("its input cannot be read: {error}")))
            .and_then(|(text, input, now)| evaluate::run_on(&*programs.get(&text)?, input, now));
        let mut line = serde_json::to_vec(&reply)?;
        line.push(b'\n');
        replies.write_all(&line)?;
    }
    Ok(())
}
