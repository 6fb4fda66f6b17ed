//! Loads the workflows that tasks call, and keeps the call graph finite.

use std::path::Path;
use std::sync::Arc;

use super::session::{Session, beside, reason};
use crate::model::{Target, Verb};
use crate::{Diagnostic, Name, Source, Workflow};

/// The longest chain of workflows, each calling the next.
pub(super) const MAX_CALL_DEPTH: usize = 16;
/// How many of a child's errors each caller repeats.
const REPEATED: usize = 3;
const UNBOUNDED: &str = "NIKA-COMP-003";

/// A child that has been checked.
pub(super) struct Callee {
    workflow: Arc<Workflow>,
    /// The first few.
    errors: Vec<Diagnostic>,
    /// The longest chain of calls that starts with it.
    height: usize,
}

impl Session<'_> {
    pub(super) fn load_children(
        &mut self,
        workflow: &mut Workflow,
        findings: &mut Vec<Diagnostic>,
    ) {
        for task in &mut workflow.tasks {
            let Verb::Invoke(invoke) = &mut task.verb else {
                continue;
            };
            let Target::Workflow(child) = &mut invoke.target else {
                continue;
            };
            match self.callee(&beside(&workflow.path, &child.path), &child.path) {
                Ok(callee) => {
                    child.workflow = Some(Arc::clone(&callee.workflow));
                    findings.extend(
                        callee
                            .errors
                            .iter()
                            .map(|error| error.reported_at(&child.path)),
                    );
                }
                Err(finding) => findings.push(*finding),
            }
        }
    }

    fn callee(&mut self, path: &Path, written: &Name) -> Result<Arc<Callee>, Box<Diagnostic>> {
        let refuse = |code, message: String| Box::new(Diagnostic::new(code, written.span, message));
        if let Some(first) = self.stack.iter().position(|open| open == path) {
            let names = self.stack[first..].iter().chain([&self.stack[first]]);
            let names: Vec<_> = names
                .map(|path| path.file_name().unwrap_or_default().to_string_lossy())
                .collect();
            return Err(refuse(
                UNBOUNDED,
                format!("the calls form a cycle: {}", names.join(" → ")),
            ));
        }
        let known = self.callees.get(path).cloned();
        if self.stack.len() + known.as_ref().map_or(1, |callee| callee.height) > MAX_CALL_DEPTH {
            return Err(refuse(
                UNBOUNDED,
                format!("workflows call each other at most {MAX_CALL_DEPTH} deep"),
            ));
        }
        if let Some(callee) = known {
            return Ok(callee);
        }
        let text = self.read(path).map_err(|error| {
            refuse(
                "NIKA-COMP-001",
                format!("`{written}` cannot be read: {}", reason(&error)),
            )
        })?;
        let (workflow, mut errors) = self.check(path, Arc::clone(&text), None);
        // A cycle is every caller's own fault, so it is never among those left out.
        errors.sort_by_key(|error| error.code != UNBOUNDED);
        let file = Source {
            path: path.to_owned(),
            text,
        };
        let children = workflow
            .tasks
            .iter()
            .filter_map(|task| task.verb.child()?.workflow.as_ref());
        let below = children
            .filter_map(|child| self.callees.get(&child.path))
            .map(|callee| callee.height)
            .max();
        let callee = Arc::new(Callee {
            errors: errors
                .into_iter()
                .take(REPEATED)
                .map(|error| error.found_in(&file))
                .collect(),
            height: below.unwrap_or(0) + 1,
            workflow: Arc::new(workflow),
        });
        self.callees.insert(path.to_owned(), Arc::clone(&callee));
        Ok(callee)
    }
}
