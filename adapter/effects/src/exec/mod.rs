//! The `exec` verb: runs one process within its permits, and makes a value of what it wrote.

mod output;

use std::io;

use holdpoint_language::permits::check_blocklist;
use holdpoint_protocol::call::{Capture, CommandCall, Program};
use holdpoint_protocol::{Category, Failure};
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::sync::Semaphore;

use crate::process::{Ending, Errors, Launch, Pipes, Process};
use crate::sandbox::{self, Jail, Proxy};
use crate::{Context, Effects, Progress, Setup, excerpt};

/// Keeps a wide fan-out within the process's open files.
static RUNNING: Semaphore = Semaphore::const_new(128);

/// A process that has ended, and what it wrote.
struct Finished {
    ending: Ending,
    stdout: Vec<u8>,
    stderr: Vec<u8>,
}

pub(crate) async fn run(
    effects: &Effects,
    context: &Context,
    call: &CommandCall,
) -> Result<Value, Failure> {
    check_blocklist(&call.program)?;
    let setup = effects.setup();
    let _running = RUNNING.acquire().await;
    let is_sandboxed = sandbox::is_available();
    let proxy = if is_sandboxed && !context.permits.hosts.is_empty() {
        Some(
            Proxy::bind(context, effects.http.resolver())
                .await
                .map_err(|error| not_started(call, error))?,
        )
    } else {
        None
    };
    let jail = is_sandboxed.then(|| Jail::new(setup, &context.permits, proxy.as_ref()));
    let launch = launch(setup, context, call, jail);
    let running = finish(&launch, context, call);
    let finished = match &proxy {
        Some(proxy) => proxy.serve_during(running).await?,
        None => running.await?,
    };
    conclude(call, finished).map_err(|failure| {
        // A refused connection says more than the exit status that it led to.
        let refusal = proxy
            .and_then(Proxy::into_refusal)
            .filter(|_| !failure.uncertain);
        refusal.unwrap_or(failure)
    })
}

fn launch(setup: &Setup, context: &Context, call: &CommandCall, jail: Option<Jail>) -> Launch {
    // A sandbox brings a scratch folder of its own.
    let ambient = |name: &str| {
        setup
            .env
            .get(name)
            .filter(|_| jail.is_none() || name != "TMPDIR")
            .cloned()
    };
    Launch {
        argv: match &call.program {
            Program::Command(argv) => argv.clone(),
            Program::Shell(line) => ["/bin/sh", "-c", line].map(str::to_owned).into(),
        },
        cwd: setup.root.join(call.cwd.as_deref().unwrap_or_default()),
        env: context.permits.compose_env(ambient, &call.env),
        jail,
    }
}

async fn finish(
    launch: &Launch,
    context: &Context,
    call: &CommandCall,
) -> Result<Finished, Failure> {
    let errors = if call.capture == Capture::Combined {
        Errors::Merged
    } else {
        Errors::Apart
    };
    let (
        mut process,
        Pipes {
            mut stdin,
            stdout,
            stderr,
        },
    ) = Process::start(launch, errors)
        .await
        .map_err(|error| not_started(call, error))?;
    let feed = async move {
        // A program is free not to read its input.
        let _ = stdin
            .write_all(call.stdin.as_deref().unwrap_or_default().as_bytes())
            .await;
        io::Result::Ok(())
    };
    let outcome = tokio::try_join!(
        feed,
        output::collect(stdout, |text| context.progress.send(Progress::Stdout(text))),
        output::collect(stderr, |text| context.progress.send(Progress::Stderr(text))),
        process.wait(),
    );
    match outcome {
        Ok(((), stdout, stderr, ending)) => Ok(Finished {
            ending,
            stdout,
            stderr,
        }),
        Err(error) => {
            process.end().await;
            Err(failed(format!("{} was stopped: {error}", name(call))).uncertain(true))
        }
    }
}

fn conclude(
    call: &CommandCall,
    Finished {
        ending,
        stdout,
        stderr,
    }: Finished,
) -> Result<Value, Failure> {
    let (status, signal) = match ending {
        Ending::Exited(status) => (status, None),
        // As a shell reports it.
        Ending::Signalled(signal) => (128 + signal, Some(signal)),
        Ending::NotStarted(cause) => return Err(not_started(call, cause)),
        Ending::Refused(failure) => return Err(failure),
    };
    if call.capture == Capture::Structured {
        let (stdout, stderr) = (
            String::from_utf8_lossy(&stdout),
            String::from_utf8_lossy(&stderr),
        );
        return Ok(json!({"stdout": stdout, "stderr": stderr, "exit_code": status}));
    }
    if status != 0 {
        let said = excerpt::tail(if stderr.is_empty() { &stdout } else { &stderr });
        return Err(unsuccessful(call, status, signal, &said));
    }
    let captured = if call.capture == Capture::Stderr {
        stderr
    } else {
        stdout
    };
    // The program did its work, so running it again is no safe cure.
    output::decode(captured, call.decode)
        .map_err(|cause| failed(format!("the output of {} {cause}", name(call))).uncertain(true))
}

fn unsuccessful(call: &CommandCall, status: i32, signal: Option<i32>, said: &str) -> Failure {
    let how = signal.map_or_else(
        || format!("exited with status {status}"),
        |signal| format!("was killed by signal {signal}"),
    );
    let separator = if said.is_empty() { "" } else { ": " };
    let is_denied = said.to_lowercase().contains("permission denied") && sandbox::is_available();
    let hint = if is_denied {
        " (a command reaches only what `permits:` lists)"
    } else {
        ""
    };
    failed(format!("{} {how}{separator}{said}{hint}", name(call)))
        .with_detail("exit_code", status)
        .uncertain(signal.is_some())
}

fn failed(message: String) -> Failure {
    Failure::new("NIKA-EXEC-001", Category::ProcessError, message)
}

fn not_started(call: &CommandCall, cause: impl std::fmt::Display) -> Failure {
    let message = format!("{} could not start: {cause}", name(call));
    Failure::new("NIKA-EXEC-002", Category::ProcessError, message)
}

fn name(call: &CommandCall) -> String {
    match &call.program {
        Program::Command(argv) => format!("`{}`", argv.first().map_or("", String::as_str)),
        Program::Shell(_) => "the shell line".to_owned(),
    }
}
