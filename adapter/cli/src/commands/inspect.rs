//! `holdpoint inspect`: prints a workflow's graph.

use std::io::Write;
use std::path::PathBuf;

use holdpoint_language::projection;

use super::check;
use crate::exit::Exit;
use crate::render::{self, findings};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The workflow, or `-` for standard input
    file: PathBuf,
    #[arg(long, value_enum, default_value_t = Format::Json)]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// The language's graph document
    Json,
    /// A flowchart
    Mermaid,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let checked = check::load(&args.file)?;
    if !checked.is_valid() {
        anstream::stderr().write_all(findings::errors(&checked).as_bytes())?;
        return Ok(Exit::FINDINGS);
    }
    let graph = projection::graph(&checked.workflow);
    match args.format {
        Format::Json => render::print_json(&graph)?,
        Format::Mermaid => render::print(&graph.to_mermaid())?,
    }
    Ok(Exit::DONE)
}
