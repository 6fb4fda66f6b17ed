//! Values that are looked at where the journal has them, since an output may be very large.

use std::ops::Deref;
use std::sync::Arc;

use holdpoint_language::expr::{Expr, Field, Reference, Root, StepKind};
use serde_json::Value;

use super::Spot;

/// A value, or a part of one. Cloning it copies none of its content.
#[derive(Clone, Debug, Default)]
pub(crate) struct Shared {
    root: Arc<Value>,
    /// A JSON pointer into `root`.
    pointer: String,
}

impl Shared {
    /// The field or the item that `key` names. It is null if there is none.
    pub(super) fn part(&self, key: &str) -> Self {
        Self {
            root: Arc::clone(&self.root),
            pointer: pointer_to(&self.pointer, key),
        }
    }
}

impl Deref for Shared {
    type Target = Value;

    fn deref(&self) -> &Value {
        self.root.pointer(&self.pointer).unwrap_or(&Value::Null)
    }
}

impl From<Arc<Value>> for Shared {
    fn from(root: Arc<Value>) -> Self {
        let pointer = String::new();
        Self { root, pointer }
    }
}

impl From<Value> for Shared {
    fn from(value: Value) -> Self {
        Arc::new(value).into()
    }
}

impl Spot<'_> {
    /// `value`, which `expr` gave. It is copied unless it is a part of an output or of an item.
    pub(super) fn share(&self, expr: Option<&Expr>, value: &Value) -> Shared {
        let found = expr.and_then(|expr| self.locate(expr.as_reference()?));
        let found = found.filter(|found| std::ptr::eq(&raw const **found, value));
        found.unwrap_or_else(|| value.clone().into())
    }

    fn locate(&self, reference: &Reference) -> Option<Shared> {
        let keys = written_keys(reference)?;
        let (whole, keys) = match (&reference.root, keys.as_slice()) {
            (Root::Tasks, [task, field, keys @ ..]) if field == "output" => {
                let settled = self.view.settlement(&self.task_step(task))?;
                (settled.outcome.payload.value.clone()?.into(), keys)
            }
            (Root::With, [name, keys @ ..]) => {
                let bound = Field::find(&self.site.task.with, name)?.as_expr()?;
                let bound = bound.as_reference().filter(|r| r.root != Root::With)?;
                (self.locate(bound)?, keys)
            }
            (Root::Item, keys) => (self.item()?, keys),
            _ => return None,
        };
        Some(keys.iter().fold(whole, |value, key| value.part(key)))
    }

    pub(super) fn item(&self) -> Option<Shared> {
        let index = self.point.step.index()?;
        Some(self.items()?.part(&index.to_string()))
    }
}

/// The names and indices of `reference`, unless one of them is computed.
pub(crate) fn written_keys(reference: &Reference) -> Option<Vec<String>> {
    let keys = reference.steps.iter().map(|step| match &step.kind {
        StepKind::Key(name) => Some(name.value.clone()),
        StepKind::Index(index) => Some(index.as_literal()?.as_u64()?.to_string()),
    });
    keys.collect()
}

/// The JSON pointer to `key` in what `parent` points to.
pub(crate) fn pointer_to(parent: &str, key: &str) -> String {
    format!("{parent}/{}", key.replace('~', "~0").replace('/', "~1"))
}
