//! Where the values in a task come from: through its bindings, to inputs, secrets and other tasks.

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::expr::{Data, Reference, Root, Template};
use crate::model::Law;
use crate::{Name, Task};

/// A task with more bindings than this looks them up by hash.
const FEW_BINDINGS: usize = 8;

/// Follows references within one task.
pub(crate) struct Origins<'a> {
    pub(crate) task: &'a Task,
    bindings: OnceCell<FxHashMap<&'a str, &'a Data>>,
}

impl<'a> Origins<'a> {
    pub(crate) fn of(task: &'a Task) -> Self {
        Self {
            task,
            bindings: OnceCell::new(),
        }
    }

    pub(crate) fn binding(&self, name: &str) -> Option<&'a Data> {
        if self.task.with.len() <= FEW_BINDINGS {
            return self.task.binding(name);
        }
        let index = || {
            self.task
                .with
                .iter()
                .map(|field| (field.name.as_str(), &field.value))
                .collect()
        };
        self.bindings.get_or_init(index).get(name).copied()
    }

    /// What a reference stands for: for a bare `with.x` bound to one reference, that one.
    pub(crate) fn unalias(&self, reference: &'a Reference) -> &'a Reference {
        let name = reference
            .name_under(&Root::With)
            .filter(|_| reference.steps.len() == 1);
        let bound = name.and_then(|name| self.binding(name)?.as_expr()?.as_reference());
        bound.unwrap_or(reference)
    }

    /// Every reference whose value can end up in the verb's fields.
    pub(crate) fn of_body(&self) -> Vec<&'a Reference> {
        let mut found = Vec::new();
        self.task.verb.each_template(&mut |template| {
            template.each_reference(&mut |reference| found.push(reference));
        });
        self.follow(found, |_| true)
    }

    /// Every reference whose value can end up in `data`.
    pub(crate) fn of_data(&self, data: &'a Data) -> Vec<&'a Reference> {
        let mut found = Vec::new();
        data.each_reference(&mut |reference| found.push(reference));
        self.follow(found, |_| true)
    }

    /// Every reference whose value can end up in `template`.
    pub(crate) fn of_template(&self, template: &'a Template) -> Vec<&'a Reference> {
        self.follow(references(template), |_| true)
    }

    /// The first value in `template` that the author neither wrote nor vouched for with a lift.
    pub(crate) fn untrusted(&self, template: &'a Template) -> Option<&'a Reference> {
        let unlifted = self.follow(references(template), |reference| !self.is_lifted(reference));
        unlifted
            .into_iter()
            .find(|reference| is_untrusted(reference))
    }

    fn is_lifted(&self, reference: &Reference) -> bool {
        let mut lifts = self.task.lift.iter().filter(|lift| lift.law == Law::Taint);
        lifts.any(|lift| {
            lift.from
                .as_ref()
                .is_some_and(|from| starts_with(reference, from))
        })
    }

    /// Adds to `pending` what its bindings and `item` read in turn, leaving out all not to `keep`.
    fn follow(
        &self,
        mut pending: Vec<&'a Reference>,
        keep: impl Fn(&Reference) -> bool,
    ) -> Vec<&'a Reference> {
        let mut opened = FxHashSet::default();
        let (mut next, mut opened_all) = (0, false);
        while let Some(&reference) = pending.get(next) {
            next += 1;
            let mut open = |data: &'a Data| {
                if keep(reference) && opened.insert(data.span) {
                    data.each_reference(&mut |inner| pending.push(inner));
                }
            };
            match (&reference.root, reference.name()) {
                (Root::With, Some(name)) => self.binding(name).into_iter().for_each(open),
                (Root::With, None) if !std::mem::replace(&mut opened_all, true) => {
                    self.task.with.iter().for_each(|field| open(&field.value));
                }
                (Root::Item, _) => self.task.for_each.iter().for_each(|each| open(&each.items)),
                _ => {}
            }
        }
        pending.retain(|reference| keep(reference));
        pending
    }
}

/// Whether the caller or the world chooses the value, rather than the author.
pub(crate) fn is_untrusted(reference: &Reference) -> bool {
    matches!(reference.root, Root::Inputs | Root::Tasks | Root::Group)
}

/// Whether `reference` reads the value at the dotted `path`, or a part of it.
pub(crate) fn starts_with(reference: &Reference, path: &str) -> bool {
    let mut keys = keys(reference);
    path.split('.').all(|wanted| keys.next() == Some(wanted))
}

/// A reference up to its first computed step, as in `inputs.path`.
pub(crate) fn dotted(reference: &Reference) -> String {
    keys(reference).collect::<Vec<_>>().join(".")
}

/// The task whose status, and nothing else, `reference` reads.
pub(crate) fn observed_status(reference: &Reference) -> Option<&Name> {
    let is_status = reference.steps.len() == 2 && reference.field()?.value == "status";
    reference.name_under(&Root::Tasks).filter(|_| is_status)
}

fn keys(reference: &Reference) -> impl Iterator<Item = &str> {
    let steps = reference
        .steps
        .iter()
        .map_while(|step| Some(step.key()?.as_str()));
    std::iter::once(reference.root.as_str()).chain(steps)
}

fn references(template: &Template) -> Vec<&Reference> {
    let mut found = Vec::new();
    template.each_reference(&mut |reference| found.push(reference));
    found
}
