//! The accounts of cleanups, which run again only if their task has made a call since.
//!
//! Names say which that is: `c3` cleans up after `t3`, and `d3` after `c3`.

use std::collections::{BTreeMap, BTreeSet};

use holdpoint_protocol::Step;

#[derive(Default)]
pub(crate) struct Cleanups {
    /// The steps with a side effect that no cleanup has followed, and the process that made it.
    untidy: BTreeMap<Step, String>,
    /// The tasks that have started a call since their cleanup last succeeded.
    taken_up: BTreeSet<Step>,
    /// The tasks whose cleanups have ever started.
    tidied: BTreeSet<Step>,
}

impl Cleanups {
    /// `process` makes the side effect `step`.
    pub(crate) fn call(&mut self, step: &Step, process: &str) {
        if let Some(task) = cleaned_by(step) {
            self.untidy.remove(&task);
        }
        self.untidy
            .extend(around(step).map(|step| (step, process.to_owned())));
    }

    /// The side effect `step` succeeds. Whether it is a cleanup that was due.
    pub(crate) fn succeed(&mut self, step: &Step) -> bool {
        cleaned_by(step).is_some_and(|task| self.taken_up.remove(&task))
    }

    /// A journal says that the call `step` starts. Whether that makes a cleanup due a second time.
    pub(crate) fn start(&mut self, step: &Step) -> bool {
        self.tidied.extend(cleaned_by(step));
        self.taken_up.extend(around(step));
        around(step).any(|task| self.tidied.contains(&task))
    }

    /// Whether `step` is a cleanup that has not succeeded since its task last started a call.
    pub(crate) fn is_due(&self, step: &Step) -> bool {
        cleaned_by(step).is_some_and(|task| self.taken_up.contains(&task))
    }

    /// The process whose side effect the cleanup `step` has yet to follow.
    pub(crate) fn owed_to(&self, step: &Step) -> Option<&str> {
        self.untidy.get(&cleaned_by(step)?).map(String::as_str)
    }
}

/// The task that `step` cleans up after, if it is a cleanup or a part of one.
pub(crate) fn cleaned_by(step: &Step) -> Option<Step> {
    std::iter::successors(Some(step.clone()), Step::caller).find_map(|step| {
        let task = match step.task().split_at_checked(1)? {
            ("c", number) => format!("t{number}"),
            ("d", number) => format!("c{number}"),
            _ => return None,
        };
        let inside = |caller: Step| caller.child_task(&task);
        Some(step.caller().map_or_else(|| task.as_str().into(), inside))
    })
}

/// `step`, and each step that it is a part of.
fn around(step: &Step) -> impl Iterator<Item = Step> {
    std::iter::successors(Some(step.clone()), Step::parent)
}
