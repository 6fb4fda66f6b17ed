//! What a template will say, as far as constants and the defaults of inputs tell before a run.

use std::borrow::Cow;
use std::cell::Cell;

use serde_json::Value;

use super::origin::Origins;
use crate::Workflow;
use crate::expr::{Expr, Part, Place, Scope, Template, to_text};

/// A template's text, with `*` for each part that only a run can tell.
pub(crate) struct Resolved<'a> {
    pub(crate) text: Cow<'a, str>,
    pub(crate) is_whole: bool,
}

pub(crate) struct Resolver<'a> {
    workflow: &'a Workflow,
    origins: &'a Origins<'a>,
    item: Option<Value>,
    /// A binding cannot read another, so one that tries is not followed.
    in_binding: Cell<bool>,
    /// Whether something unknown was asked for. `has()` would take that for a plain "no".
    missed: Cell<bool>,
}

impl<'a> Resolver<'a> {
    pub(crate) fn new(workflow: &'a Workflow, origins: &'a Origins<'a>) -> Self {
        Self {
            workflow,
            origins,
            item: None,
            in_binding: Cell::new(false),
            missed: Cell::new(false),
        }
    }

    /// The same, for one item of the task's fan-out.
    pub(super) fn for_item(&self, item: &Value) -> Self {
        Self {
            item: Some(item.clone()),
            ..Self::new(self.workflow, self.origins)
        }
    }

    pub(crate) fn text<'t>(&self, template: &'t Template) -> Resolved<'t> {
        if let Some(text) = template.as_literal() {
            return Resolved {
                text: text.into(),
                is_whole: true,
            };
        }
        let (mut text, mut is_whole) = (String::new(), true);
        for part in template.parts() {
            match part {
                Part::Text(part) => text.push_str(part),
                Part::Expr(expr) => {
                    let value = self.value(expr);
                    is_whole &= value.is_some();
                    match value {
                        Some(value) => text.push_str(&to_text(&value)),
                        None if text.ends_with('*') => {}
                        None => text.push('*'),
                    }
                }
            }
        }
        Resolved {
            text: text.into(),
            is_whole,
        }
    }

    /// The text, if all of it is known.
    pub(crate) fn whole<'t>(&self, template: &'t Template) -> Option<Cow<'t, str>> {
        let resolved = self.text(template);
        resolved.is_whole.then_some(resolved.text)
    }

    pub(super) fn value<'e>(&'e self, expr: &'e Expr) -> Option<Cow<'e, Value>> {
        self.missed.set(false);
        expr.eval(self).ok().filter(|_| !self.missed.get())
    }

    fn lookup(&self, place: Place) -> Option<Cow<'_, Value>> {
        match place {
            Place::Const(name) => Some(Cow::Borrowed(&self.workflow.constants.get(name)?.value)),
            Place::Input(name) => Some(Cow::Borrowed(
                &self.workflow.inputs.get(name)?.default.as_ref()?.value,
            )),
            Place::Item => self.item.as_ref().map(Cow::Borrowed),
            Place::With(name) if !self.in_binding.get() => {
                let binding = self.origins.binding(name)?;
                self.in_binding.set(true);
                let value = binding.eval(self).ok();
                self.in_binding.set(false);
                value
            }
            _ => None,
        }
    }
}

impl Scope for Resolver<'_> {
    fn get(&self, place: Place<'_>) -> Option<Cow<'_, Value>> {
        let value = self.lookup(place);
        self.missed.set(self.missed.get() || value.is_none());
        // Null rather than nothing, since wording a failure costs more than the rest of the work.
        value.or(Some(Cow::Owned(Value::Null)))
    }
}
