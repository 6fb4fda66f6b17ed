//! `holdpoint run`: starts a workflow, or resumes a run.

use std::convert::identity;
use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use holdpoint_protocol::Step;
use holdpoint_protocol::json::parse_exact;
use holdpoint_runtime::{Given, Launch, RequestId, Resume, Start, Workflow};
use serde_json::Value;

use crate::drive::{Begun, Operator};
use crate::exit::Exit;

const EXAMPLES: &str = "\
On a terminal, a gate asks you. Anywhere else it takes its default, or the run pauses with status 4.

Examples:
  holdpoint run ship.nika --var version=1.4.0
  holdpoint run --resume latest --answer approve=yes
  holdpoint run --resume latest --from build";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The workflow. A resume uses the one that its journal names, unless given another
    #[arg(required_unless_present = "resume")]
    file: Option<PathBuf>,

    #[command(flatten)]
    starting: Starting,

    #[command(flatten)]
    operator: Operator,

    #[command(flatten)]
    resuming: Resuming,

    #[command(flatten)]
    request: Request,
}

// What any run is started with, here or in the debugger.
#[derive(clap::Args)]
pub(super) struct Starting {
    /// Give an input. May be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair)]
    var: Vec<(String, String)>,

    /// Use this model in place of the workflow's; mock/echo needs no key
    #[arg(long, value_name = "PROVIDER/MODEL")]
    model: Option<String>,

    /// Stop asking models once the run has cost this many dollars
    #[arg(long, value_name = "N", value_parser = dollars, allow_negative_numbers = true)]
    max_cost_usd: Option<f64>,

    /// How long a gate's ticket can be answered [default: 900]
    #[arg(long, value_name = "SECONDS")]
    approval_ttl: Option<u64>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Resuming")]
struct Resuming {
    /// Go on from this journal, or from `latest`, reusing what has settled
    #[arg(long, value_name = "TRACE")]
    resume: Option<PathBuf>,

    /// Answer a gate that the journal is waiting at. May be repeated
    #[arg(long, value_name = "TASK=VALUE", value_parser = pair, requires = "resume")]
    answer: Vec<(String, String)>,

    #[command(flatten)]
    recovering: Recovering,

    /// Accept a journal that this version of another engine wrote
    #[arg(long, value_name = "VERSION", requires = "resume")]
    resume_compat: Option<String>,
}

// What a resume is told of earlier steps, here or in the debugger.
#[derive(clap::Args)]
pub(super) struct Recovering {
    /// Run this task, iteration or tool call again. May be repeated
    #[arg(long, value_name = "TASK", requires = "resume")]
    from: Vec<String>,

    /// Say that a side effect of unknown outcome did happen, with this output. May be repeated
    #[arg(long, value_name = "TASK=VALUE", value_parser = assumption, requires = "resume")]
    assume: Vec<(String, Value)>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Requests")]
struct Request {
    /// Run once under this id: a repeat gets the first run's result
    // An empty one is a variable that was not set, and would make every run the same request.
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    request_id: Option<String>,

    /// Refuse to start the request unless Git's head is this commit
    #[arg(long, value_name = "SHA", requires = "request_id")]
    expect_head: Option<String>,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    args.operator.drive(|runtime, caller, attended| {
        let workflow = args.file.map_or(Workflow::OfJournal, Workflow::File);
        let mut launch = Launch::new(workflow, caller);
        args.starting.apply(&mut launch);
        launch.request = args.request.into_id();
        launch.resume = args.resuming.into_resume();
        launch.attended = attended;
        Ok(match runtime.start(launch)? {
            Start::Live(host) => Begun::Live(host),
            Start::Known(report) => Begun::Known(report),
        })
    })
}

impl Starting {
    pub(super) fn apply(self, launch: &mut Launch) {
        launch.text_inputs = self.var;
        launch.model = self.model;
        launch.max_cost_usd = self.max_cost_usd;
        launch.approval_ttl_seconds = self.approval_ttl;
    }
}

impl Resuming {
    fn into_resume(self) -> Option<Resume> {
        Some(Resume {
            answers: by_step(self.answer, Given::Text),
            compat: self.resume_compat,
            ..self.recovering.into_resume(self.resume?)
        })
    }
}

impl Recovering {
    pub(super) fn into_resume(self, trace: PathBuf) -> Resume {
        let from = self.from.iter().map(|task| task.as_str().into());
        Resume {
            from: from.collect(),
            assume: by_step(self.assume, identity),
            ..Resume::of(trace)
        }
    }
}

impl Request {
    fn into_id(self) -> Option<RequestId> {
        Some(RequestId::Named {
            id: self.request_id?,
            expect_head: self.expect_head,
        })
    }
}

fn by_step<T, U>(pairs: Vec<(String, T)>, read: impl Fn(T) -> U) -> Vec<(Step, U)> {
    let by_step = |(task, given): (String, T)| (task.as_str().into(), read(given));
    pairs.into_iter().map(by_step).collect()
}

/// A task and its output, which is JSON, or else text.
pub(super) fn assumption(text: &str) -> Result<(String, Value), String> {
    let (task, output) = pair(text)?;
    match parse_exact(&output) {
        Ok(value) => Ok((task, value)),
        Err(inexact) if inexact.is_data() => Err(inexact.to_string()),
        Err(_) => Ok((task, Value::String(output))),
    }
}

pub(super) fn pair(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.to_owned(), value.to_owned())),
        _ => Err("expected a name, then `=`, then a value"),
    }
}

pub(super) fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.parse().ok();
    amount
        .filter(|amount: &f64| amount.is_finite() && *amount >= 0.0)
        .ok_or("expected an amount of zero or more, such as 0.50")
}
