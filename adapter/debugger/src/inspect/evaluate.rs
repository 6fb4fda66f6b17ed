//! Evaluates expressions as the task at a point would, with the debugger's own names added.

use std::borrow::Cow;
use std::sync::Arc;

use holdpoint_engine::scope::{Outer, TaskScope, Values};
use holdpoint_language::expr::{self, Expr, Place, Root, Scope};
use holdpoint_language::{TaskId, Workflow};
use holdpoint_protocol::Failure;
use holdpoint_protocol::journal::Settlement;
use serde_json::{Map, Value};

use super::{Inputs, Section, Shared, Spot};
use crate::Error;

pub(crate) fn parse(text: &str) -> Result<Expr, Error> {
    expr::parse(text).map_err(|finding| Error::Invalid(finding.message))
}

/// A name in `expr` that is neither the language's nor a scope's.
pub(crate) fn unknown_name(expr: &Expr) -> Option<&str> {
    let mut unknown = None;
    expr.each_reference(&mut |reference| {
        if let Root::Unknown(name) = &reference.root
            && Section::with_root(name).is_none()
        {
            unknown.get_or_insert(&**name);
        }
    });
    unknown
}

impl Spot<'_> {
    pub(crate) fn evaluate(&self, expr: &Expr) -> Result<Shared, Failure> {
        self.in_scope(|task| {
            let scope = Debugged { spot: self, task };
            expr.eval(&scope).map(|value| self.keep(Some(expr), value))
        })
    }

    fn keep(&self, expr: Option<&Expr>, value: Cow<'_, Value>) -> Shared {
        match value {
            Cow::Borrowed(value) => self.share(expr, value),
            Cow::Owned(value) => value.into(),
        }
    }

    /// Lends what the task's own expressions see.
    pub(super) fn in_scope<T>(&self, read: impl FnOnce(&TaskScope<'_>) -> T) -> T {
        let index = self.point.step.index();
        let items = index.and_then(|_| self.items());
        let item = index.and_then(|index| Some((index, items.as_ref()?.get(index)?)));
        let outer = Outer { values: self, item };
        read(&TaskScope::bind_known(&outer, self.site.task))
    }

    /// What the task fans out over: as it was when it began, if it has.
    pub(super) fn items(&self) -> Option<Shared> {
        let each = self.site.task.for_each.as_ref()?;
        let task = self.task_step(self.point.step.task());
        let memo = &self.run.memo.items;
        if let Some(items) = memo.borrow().get(&task) {
            return Some(items.clone());
        }
        let entry = self.run.timeline.entry(&task);
        let point = (entry.clone()).unwrap_or_else(|| self.point.beside(task.clone()));
        let then = Spot::new(self.run, &point);
        let items = then.in_scope(|scope| {
            let items = each.items.eval(scope).ok()?;
            Some(then.keep(each.items.as_expr(), items))
        })?;
        if entry.is_some() {
            memo.borrow_mut().insert(task, items.clone());
        }
        Some(items)
    }

    fn bind_inputs(&self) -> Inputs {
        let (caller, memo) = (self.point.step.caller(), &self.run.memo.inputs);
        if let Some(inputs) = memo.borrow().get(&caller) {
            return Arc::clone(inputs);
        }
        let mut inputs = match caller.clone() {
            Some(caller) => self.beside(caller).arguments(),
            None => (self.run.timeline.sources()).map_or_else(Map::new, |s| s.inputs.clone()),
        };
        for (name, input) in &self.site.workflow.inputs {
            if let Some(default) = &input.default {
                inputs.entry(name).or_insert_with(|| default.value.clone());
            } else if self.run.timeline.sources().is_some() {
                // Only our own journals keep what was given, so elsewhere this is not known.
                inputs.entry(name).or_insert(Value::Null);
            }
        }
        let inputs = Arc::new(inputs);
        memo.borrow_mut().insert(caller, Arc::clone(&inputs));
        inputs
    }
}

impl Values for Spot<'_> {
    fn workflow(&self) -> &Workflow {
        self.site.workflow
    }

    fn inputs(&self) -> &Map<String, Value> {
        self.inputs.get_or_init(|| self.bind_inputs())
    }

    /// The debugger never holds a secret's value, so no expression can reveal one.
    fn secret(&self, name: &str) -> Option<Cow<'_, Value>> {
        let declared = self.site.workflow.secrets.contains_key(name);
        declared.then(|| Cow::Owned(format!("«secret {name}»").into()))
    }

    fn settlement(&self, task: TaskId) -> Option<&Settlement> {
        let name = &self.site.workflow[task].name;
        self.view.settlement(&self.task_step(name))
    }

    fn run_fact(&self, name: &str) -> Option<Value> {
        self.section(Section::Run).get_mut(name).map(Value::take)
    }
}

/// A task's scope, in which each scope that an editor shows and each argument has a name too.
struct Debugged<'a> {
    spot: &'a Spot<'a>,
    task: &'a TaskScope<'a>,
}

impl Scope for Debugged<'_> {
    fn get(&self, place: Place<'_>) -> Option<Cow<'_, Value>> {
        let value = match place {
            Place::Whole(Root::Run) => self.spot.section(Section::Run),
            Place::Whole(Root::Secrets) => self.spot.section(Section::Secrets),
            Place::Whole(Root::Unknown(name)) => match Section::with_root(name) {
                Some(section) => self.spot.section(section),
                None => self.spot.arguments().remove(&**name)?,
            },
            _ => return self.task.get(place),
        };
        Some(Cow::Owned(value))
    }
}
