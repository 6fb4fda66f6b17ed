//! `holdpoint debug`: steps through a run in the terminal.

use std::io;
use std::path::PathBuf;

use holdpoint_client::Endpoint;
use holdpoint_debugger::terminal::{Channel, Screen, Stop, Terminal};
use holdpoint_debugger::{Error, Settings, Subject};
use holdpoint_protocol::approval::{Door, Gate};
use holdpoint_runtime::{Caller, Launch, Workflow};

use super::run::{Recovering, Starting};
use crate::exit::{Exit, Usage};
use crate::process;
use crate::render::{self, BOLD, DIM, Inert, InertLines, WARN};

const EXAMPLES: &str = "\
It stops before the first task. Type `help` for the commands. At the end of input the run is parked.

Examples:
  holdpoint debug ship.nika --var version=1.4.0
  holdpoint debug --resume latest
  holdpoint debug --replay latest";

/// The flags that mean nothing to a run that is only watched.
const LIVE: [&str; 6] = [
    "var",
    "model",
    "max_cost_usd",
    "approval_ttl",
    "from",
    "assume",
];

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The workflow
    #[arg(required_unless_present = "existing")]
    file: Option<PathBuf>,

    #[command(flatten)]
    starting: Starting,

    /// Show each file write as a diff, and wait for `apply` or `discard`
    #[arg(long)]
    review_writes: bool,

    /// Go on from this journal, or from `latest`
    #[arg(long, value_name = "TRACE", group = "existing")]
    resume: Option<PathBuf>,

    #[command(flatten)]
    recovering: Recovering,

    /// Step through this journal, or `latest`, and run nothing
    #[arg(long, value_name = "TRACE", group = "existing", conflicts_with_all = LIVE)]
    replay: Option<PathBuf>,

    /// Follow the run of this journal, or `latest`, which another process holds
    #[arg(
        long,
        value_name = "TRACE",
        group = "existing",
        conflicts_with = "file",
        conflicts_with_all = LIVE
    )]
    attach: Option<PathBuf>,

    /// Follow a job of this project's resident
    #[arg(long, value_name = "ID", group = "existing", conflicts_with = "file")]
    #[arg(conflicts_with_all = LIVE)]
    job: Option<String>,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let (root, env) = (process::root()?, process::environment());
    let review_writes = args.review_writes;
    let subject = args.into_subject(Caller::user(&env, Door::Terminal));
    let settings = Settings {
        stop_on_entry: Some(true),
        review_writes,
        ..Settings::new(subject, root, env, Door::Terminal)
    };
    process::block_on(async {
        let terminal = Terminal::open(settings)
            .await
            .map_err(|error| match error {
                Error::Refused(refusal) => anyhow::Error::from(refusal),
                Error::Invalid(message) => Usage(message).into(),
                other => other.into(),
            })?;
        Ok(Exit(terminal.run(&mut Transcript::default()).await?))
    })
}

impl Args {
    fn into_subject(self, caller: Caller) -> Subject {
        if let Some(journal) = self.replay {
            let workflow = self.file;
            return Subject::Replay { journal, workflow };
        } else if let Some(journal) = self.attach {
            return Subject::Run(journal);
        } else if let Some(id) = self.job {
            let endpoint = Endpoint::default();
            return Subject::Job { endpoint, id };
        }
        let workflow = self.file.map_or(Workflow::OfJournal, Workflow::File);
        let mut launch = Launch::new(workflow, caller);
        self.starting.apply(&mut launch);
        launch.resume = self.resume.map(|trace| self.recovering.into_resume(trace));
        Subject::Launch(Box::new(launch))
    }
}

/// Standard output, as one record of the session.
#[derive(Default)]
struct Transcript {
    /// A stream stopped short of the end of its line.
    is_mid_line: bool,
}

impl Transcript {
    fn print_lines(&mut self, text: &str) -> io::Result<()> {
        let start = if std::mem::take(&mut self.is_mid_line) {
            "\n"
        } else {
            ""
        };
        render::print(&format!("{start}{text}"))
    }
}

impl Screen for Transcript {
    fn output(&mut self, channel: Channel, text: &str) -> io::Result<()> {
        if channel == Channel::Debugger {
            return self.print_lines(&InertLines(text).to_string());
        }
        self.is_mid_line = !text.ends_with('\n');
        render::print(&format!("{DIM}{}{DIM:#}", InertLines(text)))
    }

    fn gate(&mut self, gate: &Gate, commands: &str) -> io::Result<()> {
        self.print_lines(&format!(
            "{}  {}\n",
            render::gate::asked(gate),
            Inert(commands)
        ))
    }

    fn stop(&mut self, stop: &Stop<'_>) -> io::Result<()> {
        let (reason, description) = (stop.reason, Inert(stop.description));
        self.print_lines(&format!("{WARN}stopped ({reason}){WARN:#} {description}\n"))?;
        if let Some((file, number, text)) = stop.line {
            let (file, text) = (Inert(file), Inert(text));
            self.print_lines(&format!(
                "{DIM}{file}:{number} |{DIM:#} {BOLD}{text}{BOLD:#}\n"
            ))?;
        }
        match stop.hint {
            Some(hint) => self.print_lines(&format!("  {DIM}{hint}{DIM:#}\n")),
            None => Ok(()),
        }
    }

    fn error(&mut self, error: &Error) -> io::Result<()> {
        self.print_lines(&match error.reply() {
            Some(reply) => render::reply(reply),
            None => render::error(&anyhow::anyhow!("{error}")),
        })
    }
}
