//! The commands. Each is one module, with its `Args` and a `run` that takes them.

#![allow(
    clippy::needless_pass_by_value,
    reason = "every command's `run` has one signature"
)]

mod answer;
mod check;
mod completions;
mod dap;
mod debug;
mod doctor;
mod explain;
mod gates;
mod inspect;
mod jobs;
mod lsp;
mod request;
mod run;
mod schedules;
mod serve;
mod trace;

use crate::exit::Exit;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Step through a workflow in the terminal
    Debug(debug::Args),
    /// Run a workflow, or resume a run
    Run(run::Args),
    /// List the gates that wait for an answer
    Gates(gates::Args),
    /// Answer a gate, and run on
    Answer(answer::Args),
    /// Check workflows without running them
    Check(check::Args),
    /// Print a workflow's graph
    Inspect(inspect::Args),
    /// Explain an error code or a lint
    Explain(explain::Args),
    /// List, show, verify and remove the journals of runs
    Trace(trace::Args),
    /// Inspect or recover a run by its request id
    Request(request::Args),
    /// Run jobs and schedules in the background
    Serve(serve::Args),
    /// Submit and follow the resident's jobs
    Jobs(jobs::Args),
    /// Manage the resident's schedules
    Schedules(schedules::Args),
    /// Check the resident, the claim root, the sandbox and provider keys
    Doctor(doctor::Args),
    /// Speak the Debug Adapter Protocol on standard input and output
    Dap(dap::Args),
    /// Speak the Language Server Protocol on standard input and output
    Lsp(lsp::Args),
    /// Print a completion script for a shell
    Completions(completions::Args),
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<Exit> {
        match self {
            Self::Debug(args) => debug::run(args),
            Self::Run(args) => run::run(args),
            Self::Gates(args) => gates::run(args),
            Self::Answer(args) => answer::run(args),
            Self::Check(args) => check::run(args),
            Self::Inspect(args) => inspect::run(args),
            Self::Explain(args) => explain::run(args),
            Self::Trace(args) => trace::run(args),
            Self::Request(args) => request::run(args),
            Self::Serve(args) => serve::run(args),
            Self::Jobs(args) => jobs::run(args),
            Self::Schedules(args) => schedules::run(args),
            Self::Doctor(args) => doctor::run(args),
            Self::Dap(args) => dap::run(args),
            Self::Lsp(args) => lsp::run(args),
            Self::Completions(args) => completions::run(args),
        }
    }
}
