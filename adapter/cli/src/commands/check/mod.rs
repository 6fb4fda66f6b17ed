//! `holdpoint check`: reports what is wrong with workflows, without running them.

mod fix;

use std::fmt::Write;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use holdpoint_language::yaml::MAX_DOCUMENT_BYTES;
use holdpoint_language::{Checked, Diagnostic, Disk, Files, Span, Workflow, laws, projection};
use holdpoint_protocol::reply::Reply;
use serde::Serialize;

use crate::exit::{self, Exit, Usage};
use crate::render::{self, BAD, GOOD, Inert, InertLines, findings};

#[derive(clap::Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub(crate) struct Args {
    /// The workflows, or `-` for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Print each file's verdict as one line of JSON
    #[arg(long)]
    json: bool,
    /// Show the edits that mend the findings, and apply them if you agree
    #[arg(long)]
    fix: bool,
    /// Apply the edits without asking
    #[arg(long, short, requires = "fix")]
    yes: bool,
    /// Print the `permits:` block that the workflow needs
    #[arg(long, conflicts_with = "fix")]
    infer_permits: bool,
}

#[derive(Serialize)]
struct FileVerdict<'a> {
    #[serde(flatten)]
    verdict: projection::Verdict<'a>,
    file: String,
    /// Why `--fix` applied nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<&'a Reply>,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let offer = || fix::offer(&args.files, args.yes, args.json);
    let reply = args.fix.then(offer).transpose()?.flatten();
    let mut status = Exit::DONE;
    for path in &args.files {
        // One file that cannot be read must not hide the findings in the others.
        let passed = match load(path) {
            Ok(checked) => report(&checked, &args, reply.as_ref())?,
            Err(unreadable) => exit::report(&unreadable.into()) == Exit::DONE,
        };
        if !passed {
            status = Exit::FINDINGS;
        }
    }
    Ok(status)
}

/// Reads and checks the workflow at `path`.
pub(super) fn load(path: &Path) -> Result<Checked, Usage> {
    let text = if is_stdin(path) {
        // Enough past the limit for the checker to refuse it.
        io::read_to_string(io::stdin().take(2 * MAX_DOCUMENT_BYTES as u64))
    } else {
        Disk.read(path)
    };
    let (code, message) = match text {
        Ok(text) => return Ok(holdpoint_language::check(path, &text, &Disk)),
        Err(error) if error.kind() == io::ErrorKind::InvalidData => {
            ("NIKA-YAML-011", "the file is not UTF-8".to_owned())
        }
        Err(error) if error.kind() == io::ErrorKind::FileTooLarge => {
            ("NIKA-YAML-010", error.to_string())
        }
        Err(error) => return Err(Usage(format!("cannot read {}: {error}", path.display()))),
    };
    let mut workflow = Workflow::default();
    path.clone_into(&mut workflow.path);
    Ok(Checked {
        workflow: workflow.into(),
        errors: vec![Diagnostic::new(code, Span::default(), message)],
        lints: Vec::new(),
        sources: Vec::new(),
    })
}

fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

/// Prints what was asked for, and says whether the file passes.
fn report(checked: &Checked, args: &Args, fix: Option<&Reply>) -> io::Result<bool> {
    let path = &checked.workflow.path;
    let infers = args.infer_permits
        && checked
            .errors
            .iter()
            .all(|error| laws::MISSING_PERMITS.contains(&error.code));
    if args.json {
        let (verdict, file) = (projection::verdict(checked), path.display().to_string());
        render::print_json(&FileVerdict { verdict, file, fix })?;
    } else if infers {
        let heading = (args.files.len() > 1).then(|| format!("# {}\n", render::path(path)));
        render::print(&(heading.unwrap_or_default() + &needed_permits(&checked.workflow)))?;
    } else {
        render::print(
            &[
                findings::lints(checked),
                findings::errors(checked),
                summary(checked),
            ]
            .concat(),
        )?;
    }
    Ok(infers || checked.is_valid())
}

fn needed_permits(workflow: &Workflow) -> String {
    let inferred = laws::infer_permits(workflow);
    let mut text = InertLines(inferred.to_yaml()).to_string();
    for note in &inferred.review {
        writeln!(text, "# {}", Inert(note)).ok();
    }
    text
}

fn summary(checked: &Checked) -> String {
    let count =
        |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    let path = render::path(&checked.workflow.path);
    let mut text = match checked.errors.len() {
        0 => format!(
            "{GOOD}✔{GOOD:#} {path} is valid: {}",
            count(checked.workflow.tasks.len(), "task")
        ),
        errors => format!("{BAD}✖{BAD:#} {path} has {}", count(errors, "error")),
    };
    if !checked.lints.is_empty() {
        write!(text, ", {}", count(checked.lints.len(), "warning")).ok();
    }
    if let Some(first) = checked.errors.first() {
        write!(text, "\n  `holdpoint explain {}` says more", first.code).ok();
        if fix::can_mend(checked) {
            text.push_str("; `holdpoint check --fix` offers edits");
        }
    }
    text + "\n"
}
