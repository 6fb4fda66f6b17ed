//! Drives a run from the command line, for `run` and `answer` alike.

mod lines;
mod progress;
mod prompt;
mod status;

use std::io;
use std::time::Duration;

use holdpoint_protocol::Report;
use holdpoint_protocol::approval::{Decision, Door};
use holdpoint_protocol::journal::Frame;
use holdpoint_runtime::{Caller, Host, Notice, Refusal, Runtime};
use tokio::signal::unix::{Signal, SignalKind, signal};

use self::lines::Lines;
pub(crate) use self::lines::print_refusal;
use self::progress::Progress;
use self::prompt::Prompt;
use crate::exit::Exit;
use crate::process;

/// How many notices a run that never waits may give before signals are looked at.
const BURST: usize = 512;

/// How often a view may redraw what is under way.
const TICK: Duration = Duration::from_millis(100);

// Who is at the command line, and how they want to be told.
#[derive(clap::Args)]
pub(crate) struct Operator {
    /// Print the journal's frames as lines of JSON, then `run_settled` or `refused`
    #[arg(long)]
    json: bool,

    /// Who is responsible, for the journal [default: $USER]
    #[arg(long, value_name = "WHO")]
    actor: Option<String>,
}

/// What the runtime made of a command.
pub(crate) enum Begun {
    Live(Box<Host>),
    /// A repeated request, for which nothing runs.
    Known(Report),
    /// An answer that another process will act on.
    Delivered(Decision),
}

/// Shows a run. Only the closing methods can fail: a reader that leaves does not stop a run.
trait View {
    fn frame(&mut self, frame: Frame, line: &str);
    /// The run is about to wait, so whatever is buffered must be seen.
    fn flush(&mut self);
    /// A command or a model has produced some text.
    fn streamed(&mut self, _text: &str) {}
    fn tick(&mut self, _host: &Host) {}
    /// The person has asked for the run to be cancelled.
    fn cancelling(&mut self) {}
    fn settled(&mut self, report: &Report) -> io::Result<()>;
    fn delivered(&mut self, decision: &Decision) -> io::Result<()>;
}

impl Operator {
    /// Shows what `begin` starts, to its end. `begin` is told whether a person is present.
    pub(crate) fn drive(
        self,
        begin: impl FnOnce(&Runtime, Caller, bool) -> Result<Begun, Refusal>,
    ) -> anyhow::Result<Exit> {
        let mut caller = Caller::user(&process::environment(), Door::Terminal);
        if let Some(actor) = self.actor {
            caller.actor = actor;
        }
        if self.json {
            let prompt = Prompt::new(caller, false);
            process::block_on(show(Lines::new(), prompt, begin)).inspect_err(print_refusal)
        } else {
            let prompt = Prompt::new(caller, process::is_attended());
            process::block_on(show(Progress::default(), prompt, begin))
        }
    }
}

async fn show(
    mut view: impl View,
    prompt: Prompt,
    begin: impl FnOnce(&Runtime, Caller, bool) -> Result<Begun, Refusal>,
) -> anyhow::Result<Exit> {
    let interrupts = Interrupts::listen()?;
    let report = match begin(&process::runtime()?, prompt.caller(), prompt.is_attended())? {
        Begun::Live(mut host) => follow(&mut host, &mut view, prompt, interrupts).await?,
        Begun::Known(report) => report,
        Begun::Delivered(decision) => {
            view.delivered(&decision)?;
            return Ok(Exit::DONE);
        }
    };
    view.settled(&report)?;
    Ok(report.status.into())
}

async fn follow(
    host: &mut Host,
    view: &mut impl View,
    mut prompt: Prompt,
    mut interrupts: Interrupts,
) -> anyhow::Result<Report> {
    let mut ticks = tokio::time::interval_at(tokio::time::Instant::now() + TICK, TICK);
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    let mut burst = 0;
    loop {
        burst = (burst + 1) % BURST;
        let ready = if burst == 0 {
            tokio::task::yield_now().await;
            None
        } else {
            host.try_next()
        };
        let notice = if let Some(notice) = ready {
            notice
        } else {
            // Progress is held back while a question is open, so that it cannot scroll away.
            if !prompt.is_open() {
                view.flush();
                prompt.ask();
            }
            let asking = prompt.is_open();
            tokio::select! {
                biased;
                () = interrupts.next() => {
                    host.cancel();
                    view.cancelling();
                    continue;
                }
                typed = prompt.line(), if asking => {
                    prompt.submit(host, typed);
                    continue;
                }
                _ = ticks.tick(), if !asking => {
                    view.tick(host);
                    continue;
                }
                notice = host.next() => notice,
            }
        };
        match notice {
            Notice::Frame { frame, line } => {
                prompt.observe(&frame.event);
                view.frame(frame, &line);
            }
            Notice::Progress { text, .. } => view.streamed(&text),
            // The person has left, so nobody here would end the wait.
            Notice::Waiting if !prompt.is_attended() => host.park(),
            Notice::Held(_) | Notice::Waiting => {}
            Notice::Ended(ending) => {
                view.flush();
                // With nothing in flight, this takes the status line away.
                view.tick(host);
                return Ok(ending?);
            }
        }
    }
}

/// Ctrl-C and `SIGTERM`, which both cancel the run.
struct Interrupts {
    interrupt: Signal,
    terminate: Signal,
}

impl Interrupts {
    fn listen() -> io::Result<Self> {
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
        })
    }

    async fn next(&mut self) {
        tokio::select! {
            _ = self.interrupt.recv() => {}
            _ = self.terminate.recv() => {}
        }
    }
}
