//! The whole static check of a workflow and of the files that it names.

mod attachments;
mod compose;
mod deadlock;
mod fix;
mod graph;
mod hoist;
mod inside;
mod no_break;
mod paths;
mod references;
mod returns;
mod session;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::Arc;

pub use self::fix::{Fixed, fix};
pub use self::session::beside;
use self::session::{Session, Trees};
use crate::{Diagnostic, Files, Source, Span, Workflow, yaml};

/// How many findings have their line searched for an invisible cause.
const MAX_INSPECTED: usize = 50;

/// A workflow and everything that was found in it.
#[derive(Clone, Debug)]
pub struct Checked {
    pub workflow: Arc<Workflow>,
    /// The errors, in source order. Those of a child are reported at the task that calls it.
    pub errors: Vec<Diagnostic>,
    /// Advice that never makes a workflow invalid.
    pub lints: Vec<Diagnostic>,
    /// The workflow's own text, then every file that was read for it or for its children.
    pub sources: Vec<Source>,
}

impl Checked {
    pub fn is_valid(&self) -> bool {
        self.errors.is_empty()
    }
}

/// Checks `text`, the workflow at `path`, and reads from `files` whatever it names.
pub fn check(path: &Path, text: &str, files: &dyn Files) -> Checked {
    Checker::default().check(path, text.into(), files)
}

/// Checks a workflow as it is edited. Each result is that of [`check`], but of its files' YAML only
/// what has changed since the last one is parsed again.
#[derive(Debug, Default)]
pub struct Checker {
    trees: Trees,
}

impl Checker {
    pub fn check(&mut self, path: &Path, text: Arc<str>, files: &dyn Files) -> Checked {
        let mut session = Session::new(path, files, std::mem::take(&mut self.trees));
        let mut lints = Vec::new();
        let (workflow, errors) = session.check(path, text, Some(&mut lints));
        drop_echoes(&workflow, &mut lints);
        self.trees = std::mem::take(&mut session.trees);
        let own = Source {
            path: path.to_owned(),
            text: workflow.document.shared_text(),
        };
        Checked {
            workflow: Arc::new(workflow),
            errors,
            lints,
            sources: [own].into_iter().chain(session.into_sources()).collect(),
        }
    }
}

/// Builds the model and its graph, reading no file and applying no law.
pub fn parse(text: &str) -> (Workflow, Vec<Diagnostic>) {
    model(yaml::parse(text))
}

/// [`parse`], which goes faster for being given an `earlier` version of the workflow.
pub fn reparse(text: &str, earlier: &Workflow) -> (Workflow, Vec<Diagnostic>) {
    model(yaml::reparse(text.into(), Some(&earlier.document)))
}

fn model(parsed: (yaml::Document, Vec<Diagnostic>)) -> (Workflow, Vec<Diagnostic>) {
    let (mut workflow, mut findings) = crate::parse::read(parsed);
    resolve(&mut workflow, &mut findings);
    tidy(&workflow, &mut findings);
    (workflow, findings)
}

fn resolve(workflow: &mut Workflow, findings: &mut Vec<Diagnostic>) {
    graph::link(workflow, findings);
    deadlock::check(workflow, findings);
    references::check(workflow, findings);
    returns::check(workflow, findings);
}

fn tidy(workflow: &Workflow, findings: &mut Vec<Diagnostic>) {
    drop_echoes(workflow, findings);
    findings.sort_by_key(|finding| finding.span.start);
    findings.dedup_by(|a, b| (a.code, a.span, &a.message) == (b.code, b.span, &b.message));
    for finding in findings.iter_mut().take(MAX_INSPECTED) {
        no_break::explain(&workflow.document, finding);
    }
    for finding in findings.iter_mut().filter(|finding| finding.task.is_none()) {
        finding.task = workflow
            .task_at(finding.span.start)
            .map(|task| task.name.value.clone());
    }
}

/// Drops the findings that may only be about what a line that did not parse took with it: those in
/// the same task or top-level block, and those about a name that the line holds.
fn drop_echoes(workflow: &Workflow, findings: &mut Vec<Diagnostic>) {
    let (text, damage) = (workflow.text(), workflow.document.damage());
    if damage.is_empty() {
        return;
    }
    let blocks = workflow
        .document
        .root()
        .into_iter()
        .flat_map(yaml::Node::entries);
    let blocks = blocks.filter(|block| block.key.text() != "tasks" || workflow.tasks.is_empty());
    let mut starts: Vec<usize> = blocks.map(|block| block.key.span().start).collect();
    starts.extend(workflow.tasks.iter().map(|task| task.span.start));
    starts.sort_unstable();
    let region = |span: Span| starts.partition_point(|&start| start <= span.start);
    let mut damaged: Vec<usize> = damage.iter().map(|&span| region(span)).collect();
    damaged.sort_unstable();
    let words = damage
        .iter()
        .flat_map(|span| text[span.range()].split(|c: char| !c.is_alphanumeric() && c != '_'));
    let lost: rustc_hash::FxHashSet<&str> = words.filter(|word| !word.is_empty()).collect();
    let permits_are_damaged = workflow
        .document
        .root()
        .and_then(|root| root.entry("permits"))
        .is_some_and(|permits| damaged.contains(&region(permits.span())));
    findings.retain(|finding| match finding.code {
        "NIKA-PARSE-001" => true,
        code if code.starts_with("NIKA-YAML") => true,
        "NIKA-SEC-004" | "NIKA-AUTH-006" if permits_are_damaged => false,
        "NIKA-VAR-001" | "NIKA-DAG-002" | "NIKA-DAG-008"
            if lost.contains(&text[finding.span.range()]) =>
        {
            false
        }
        _ => damaged.binary_search(&region(finding.span)).is_err(),
    });
}
