//! What a step is downstream of: the gates that guard it, and the overrides that fed it.

use std::collections::BTreeSet;
use std::sync::Arc;

use holdpoint_protocol::Step;

/// Flows along every edge. It is nearly always empty or shared, so passing it on costs nothing.
#[derive(Clone, Debug, Default)]
pub(crate) struct Lineage(Option<Arc<Sets>>);

#[derive(Clone, Debug, Default)]
struct Sets {
    gates: BTreeSet<Step>,
    overrides: BTreeSet<Step>,
}

impl Lineage {
    pub(crate) fn gates(&self) -> impl Iterator<Item = &Step> {
        self.0.iter().flat_map(|sets| &sets.gates)
    }

    pub(crate) fn overrides(&self) -> impl Iterator<Item = &Step> {
        self.0.iter().flat_map(|sets| &sets.overrides)
    }

    pub(crate) fn add_gate(&mut self, gate: Step) {
        self.sets().gates.insert(gate);
    }

    /// A gate guards what follows it in place of the gates before it.
    pub(crate) fn pass_gate(&mut self, gate: Step) {
        self.sets().gates = BTreeSet::from([gate]);
    }

    pub(crate) fn add_override(&mut self, step: Step) {
        self.sets().overrides.insert(step);
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        match (&self.0, &other.0) {
            (_, None) => {}
            (None, Some(_)) => self.clone_from(other),
            (Some(ours), Some(theirs)) if Arc::ptr_eq(ours, theirs) => {}
            (Some(_), Some(theirs)) => {
                let ours = self.sets();
                ours.gates.extend(theirs.gates.iter().cloned());
                ours.overrides.extend(theirs.overrides.iter().cloned());
            }
        }
    }

    fn sets(&mut self) -> &mut Sets {
        Arc::make_mut(self.0.get_or_insert_default())
    }
}
