//! What can be seen from a point of a run: its stack, its scopes and the values of expressions.
//!
//! Invariant: nothing here changes the run, and nothing is built that grows with the workflow.

mod arguments;
mod evaluate;
mod preview;
mod scopes;
mod shared;
mod stack;
mod variables;
mod why;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;

use holdpoint_protocol::Step;
use holdpoint_runtime::{Hold, HoldKind, Plan};
use serde_json::{Map, Value};

pub(crate) use self::arguments::with_arguments;
pub(crate) use self::evaluate::{parse, unknown_name};
pub(crate) use self::preview::{brief, preview, whole};
pub(crate) use self::scopes::Section;
pub(crate) use self::shared::{Shared, pointer_to, written_keys};
pub(crate) use self::stack::StackFrame;
pub(crate) use self::variables::{Children, Variable};
pub(crate) use self::why::describe_override;
use crate::point::Point;
use crate::program::Site;
use crate::run::Run;
use crate::timeline::View;

type Inputs = Arc<Map<String, Value>>;

/// A run, seen from one point.
pub(crate) struct Spot<'a> {
    run: &'a Run,
    pub(crate) point: Point,
    pub(crate) site: Site<'a>,
    pub(crate) view: View<'a>,
    hold: OnceCell<Option<Hold>>,
    inputs: OnceCell<Inputs>,
}

/// Values that every iteration of a fan-out would otherwise work out again.
#[derive(Default)]
pub(crate) struct Memo {
    /// By the step that called the workflow.
    inputs: RefCell<HashMap<Option<Step>, Inputs>>,
    /// By the task that fans out over them.
    items: RefCell<HashMap<Step, Shared>>,
}

impl<'a> Spot<'a> {
    pub(crate) fn new(run: &'a Run, point: &Point) -> Self {
        Self {
            run,
            point: point.clone(),
            site: run.program.site(&point.step),
            view: run.timeline.at(point),
            hold: OnceCell::new(),
            inputs: OnceCell::new(),
        }
    }

    /// The step of the task called `name`, in the workflow that this point is in.
    pub(crate) fn task_step(&self, name: &str) -> Step {
        let caller = self.point.step.caller();
        caller.map_or_else(|| name.into(), |caller| caller.child_task(name))
    }

    /// What the step will do, if it is held before it runs.
    pub(crate) fn plan(&self) -> Option<&Plan> {
        let render = || self.run.host()?.hold(self.point.hold()?);
        match &self.hold.get_or_init(render).as_ref()?.kind {
            HoldKind::Before(plan) => Some(plan),
            _ => None,
        }
    }

    /// The view from another step at the same time.
    fn beside(&self, step: Step) -> Self {
        Self::new(self.run, &self.point.beside(step))
    }
}
