//! What a resume may reuse: folded from a journal (`fold`), and then corrected (`catch_up`, `amend`).

mod amend;
mod catch_up;
mod fold;

use std::collections::{BTreeMap, BTreeSet};

use holdpoint_protocol::journal::{CallReturned, Inherited, KnownGate, Settlement, Started};
use holdpoint_protocol::{Class, Step};

pub use self::amend::UnknownStep;

/// What earlier journals of a run did. Its values are masked, as they were stored.
#[derive(Clone, Debug, Default)]
pub struct Memory {
    pub(crate) settled: BTreeMap<Step, Settlement>,
    /// Results that outlive their step's failure or override, so that no call is made twice.
    pub(crate) returned: BTreeMap<Step, CallReturned>,
    pub(crate) gates: BTreeMap<Step, KnownGate>,
    pub(crate) unsettled: BTreeMap<Step, Started>,
    again: BTreeSet<Step>,
}

impl Memory {
    /// The side effects that started and never settled.
    pub fn unsettled(&self) -> impl Iterator<Item = &Started> {
        self.unsettled.values()
    }

    /// The steps that a resume would reuse if nothing had changed.
    pub fn settled(&self) -> impl Iterator<Item = &Step> {
        self.settled.keys()
    }

    pub fn gates(&self) -> impl Iterator<Item = &KnownGate> {
        self.gates.values()
    }

    pub fn to_inherited(&self) -> Inherited {
        Inherited {
            settled: self.settled.values().cloned().collect(),
            returned: self.returned.values().cloned().collect(),
            gates: self.gates.values().cloned().collect(),
            unsettled: self.unsettled.values().cloned().collect(),
            again: self.again.iter().cloned().collect(),
        }
    }

    /// Whether `step` is to run again, by a person's word or as a cleanup that is due.
    pub(crate) fn is_again(&self, step: &Step) -> bool {
        !self.again.is_empty() && covers(&self.again, step)
    }

    pub(crate) fn is_decided(&self, gate: &Step) -> bool {
        let known = self.gates.get(gate);
        known.is_some_and(|known| known.decision.is_some())
    }

    pub fn is_unsettled(&self, step: &Step) -> bool {
        self.unsettled.contains_key(step)
    }

    /// Notes that `step` has been reused whole, so that nothing inside it will run.
    pub(crate) fn pass_over(&mut self, step: &Step) {
        take_within(&mut self.unsettled, step);
    }

    /// Whether the call of `step` is known to have given a result.
    pub fn has_succeeded(&self, step: &Step) -> bool {
        let settled = self.settled.get(step);
        settled.is_some_and(|it| it.outcome.class == Class::Success)
            || self.returned.contains_key(step)
    }

    pub(crate) fn has_results_in(&self, step: &Step) -> bool {
        let mut results = within(&self.settled, step).chain(within(&self.returned, step));
        results.next().is_some()
    }

    /// Has `step` run again, with all that is inside it.
    pub(crate) fn renew(&mut self, step: &Step) {
        take_within(&mut self.settled, step);
        take_within(&mut self.returned, step);
        self.again.insert(step.clone());
    }

    /// Takes out the gates that are `step` or lie inside it.
    pub(crate) fn take_gates(&mut self, step: &Step) -> Vec<KnownGate> {
        take_within(&mut self.gates, step)
    }
}

impl From<Inherited> for Memory {
    fn from(inherited: Inherited) -> Self {
        Self {
            settled: by_step(inherited.settled, |settled| &settled.task),
            returned: by_step(inherited.returned, |returned| &returned.task),
            gates: by_step(inherited.gates, |known| &known.gate.task),
            unsettled: by_step(inherited.unsettled, |started| &started.task),
            again: inherited.again.into_iter().collect(),
        }
    }
}

fn by_step<T>(items: Vec<T>, step: fn(&T) -> &Step) -> BTreeMap<Step, T> {
    let entry = |item| (step(&item).clone(), item);
    items.into_iter().map(entry).collect()
}

/// The keys that are `step` or a part of it.
fn within<'a, T>(map: &'a BTreeMap<Step, T>, step: &'a Step) -> impl Iterator<Item = &'a Step> {
    let from_step = map.range(step..).map(|(key, _)| key);
    from_step
        .take_while(|key| key.as_str().starts_with(step.as_str()))
        .filter(|key| key.is_within(step))
}

fn take_within<T>(map: &mut BTreeMap<Step, T>, step: &Step) -> Vec<T> {
    let keys: Vec<_> = within(map, step).cloned().collect();
    keys.iter().filter_map(|key| map.remove(key)).collect()
}

/// Whether `step` is one of `steps`, or a part of one.
fn covers(steps: &BTreeSet<Step>, step: &Step) -> bool {
    std::iter::successors(Some(step.clone()), Step::parent).any(|step| steps.contains(&step))
}
