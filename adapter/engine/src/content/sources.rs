//! The inputs and constants behind an output that has yet to settle.
//!
//! A ticket cannot bind such an output, so it binds these: otherwise another input, given with the
//! answer, would change what the answer releases.

use std::collections::BTreeSet;

use holdpoint_language::TaskId;
use holdpoint_language::expr::{Place, Root, Scope};
use holdpoint_protocol::approval::Bound;
use serde_json::json;

use super::place_of;
use crate::run::InstanceId;
use crate::scope::Outer;
use crate::{Run, graph};

/// The inputs and constants that `producers` read, or any task before them.
pub(super) fn behind(run: &Run, id: InstanceId, producers: &[TaskId]) -> Bound {
    let workflow = &*run.instances[id].workflow;
    let (mut inputs, mut constants) = (BTreeSet::new(), BTreeSet::new());
    for task in graph::leading_to(workflow, producers, |_| true) {
        workflow[task].each_reference(&mut |_, reference| {
            inputs.extend(
                reference
                    .name_under(&Root::Inputs)
                    .map(|name| name.as_str()),
            );
            constants.extend(reference.name_under(&Root::Const).map(|name| name.as_str()));
        });
    }
    let outer = Outer {
        values: &run.view(id),
        item: None,
    };
    let place = place_of(run, id);
    let inputs = inputs
        .into_iter()
        .map(|name| (format!("inputs.{name}{place}"), Place::Input(name)));
    let constants = constants
        .into_iter()
        .map(|name| (format!("const.{name}{place}"), Place::Const(name)));
    inputs
        .chain(constants)
        .map(|(label, value)| (label, run.hash_input(json!(outer.get(value)))))
        .collect()
}
