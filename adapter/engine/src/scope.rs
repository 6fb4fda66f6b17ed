//! What a task's expressions can see, over any source of settlements.
//!
//! A live run and a debugger's view of a journal both implement [`Values`], so an expression means
//! the same in each.

use std::borrow::Cow;

use holdpoint_language::expr::{Data, Field, Place, Reference, Root, Scope};
use holdpoint_language::{Task, TaskId, Workflow};
use holdpoint_protocol::Failure;
use holdpoint_protocol::journal::Settlement;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use serde_json::{Map, Value, json};

/// The state of one workflow of a run, at one moment.
pub trait Values {
    fn workflow(&self) -> &Workflow;

    /// Every input, defaults included.
    fn inputs(&self) -> &Map<String, Value>;

    fn secret(&self, name: &str) -> Option<Cow<'_, Value>>;

    /// `None` until the task has settled.
    fn settlement(&self, task: TaskId) -> Option<&Settlement>;

    /// `run.<name>`.
    fn run_fact(&self, _name: &str) -> Option<Value> {
        None
    }
}

/// Everything but `with`: what bindings and the workflow's outputs are evaluated in.
#[derive(Clone, Copy)]
pub struct Outer<'a> {
    pub values: &'a dyn Values,
    /// The index and the item, inside an iteration.
    pub item: Option<(usize, &'a Value)>,
}

/// What a task's body sees.
pub struct TaskScope<'a> {
    outer: &'a Outer<'a>,
    task: &'a Task,
    with: IndexMap<&'a str, Cow<'a, Value>, FxBuildHasher>,
}

impl<'a> TaskScope<'a> {
    /// Evaluates the bindings of `task`. Outside an iteration, those that need one are left out.
    pub fn bind(outer: &'a Outer<'a>, task: &'a Task) -> Result<Self, Failure> {
        let bindings = task.with.iter();
        let with = bindings
            .filter(|binding| outer.item.is_some() || !reads(&binding.value, is_loop_local))
            .map(|binding| Ok((binding.name.as_str(), binding.value.eval(outer)?)));
        Ok(Self {
            outer,
            task,
            with: with.collect::<Result<_, Failure>>()?,
        })
    }

    /// Evaluates those bindings of `task` that can be, and leaves out the rest.
    pub fn bind_known(outer: &'a Outer<'a>, task: &'a Task) -> Self {
        let with = task.with.iter().filter_map(|binding| {
            let unknown = reads(&binding.value, |reference| !outer.knows(reference));
            let value = binding.value.eval(outer).ok().filter(|_| !unknown)?;
            Some((binding.name.as_str(), value))
        });
        Self {
            outer,
            task,
            with: with.collect(),
        }
    }

    pub fn workflow(&self) -> &'a Workflow {
        self.outer.values.workflow()
    }

    /// The bindings, in their written order.
    pub fn with(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.with.iter().map(|(name, value)| (*name, &**value))
    }

    /// Whether what `reference` starts at has a value yet.
    pub fn knows(&self, reference: &Reference) -> bool {
        let mut read = bindings_read(self.task, reference);
        read.all(|binding| self.with.contains_key(binding.name.as_str()))
            && self.outer.knows(reference)
    }
}

impl Scope for TaskScope<'_> {
    fn get(&self, place: Place<'_>) -> Option<Cow<'_, Value>> {
        match place {
            Place::With(name) => self.with.get(name).map(|value| Cow::Borrowed(&**value)),
            Place::Whole(Root::With) => Some(object(
                self.with().map(|(name, value)| (name, value.clone())),
            )),
            _ => self.outer.get(place),
        }
    }
}

impl<'a> Outer<'a> {
    fn knows(&self, reference: &Reference) -> bool {
        let name = reference.name().map_or("", |name| name.as_str());
        match reference.root {
            Root::Item | Root::Index => self.item.is_some(),
            Root::Tasks => self.settled(name).is_some(),
            Root::Group => self.members(name).is_some(),
            _ => true,
        }
    }

    fn settled(&self, name: &str) -> Option<(&'a Task, &'a Settlement)> {
        let task = self.values.workflow().task(name)?;
        Some((task, self.values.settlement(task.id)?))
    }

    fn members(&self, group: &str) -> Option<Vec<(&'a Task, &'a Settlement)>> {
        let workflow = self.values.workflow();
        let members = workflow.groups.get(group)?.iter();
        members
            .map(|&id| Some((&workflow[id], self.values.settlement(id)?)))
            .collect()
    }

    fn whole(&self, root: &Root) -> Option<Cow<'a, Value>> {
        let workflow = self.values.workflow();
        Some(match root {
            Root::Inputs => Cow::Owned(self.values.inputs().clone().into()),
            Root::Const => {
                let constants = workflow.constants.iter();
                object(constants.map(|(name, constant)| (name.as_str(), constant.value.clone())))
            }
            Root::Tasks => object(workflow.tasks.iter().filter_map(|task| {
                Some((task.name.as_str(), record(self.values.settlement(task.id)?)))
            })),
            _ => return None,
        })
    }
}

impl Scope for Outer<'_> {
    fn get(&self, place: Place<'_>) -> Option<Cow<'_, Value>> {
        let values = self.values;
        match place {
            Place::Input(name) => values.inputs().get(name).map(Cow::Borrowed),
            Place::Const(name) => {
                Some(Cow::Borrowed(&values.workflow().constants.get(name)?.value))
            }
            Place::Secret(name) => values.secret(name),
            Place::Run(name) => values.run_fact(name).map(Cow::Owned),
            Place::Item => self.item.map(|(_, item)| Cow::Borrowed(item)),
            Place::Index => self.item.map(|(index, _)| Cow::Owned(index.into())),
            Place::Task {
                name,
                field: wanted,
            } => {
                let (task, settled) = self.settled(name)?;
                // A binding of a task that did not succeed is defined, and null.
                let declared = || {
                    task.extract
                        .iter()
                        .any(|binding| binding.name.as_str() == wanted)
                };
                field(settled, wanted).or_else(|| declared().then_some(Cow::Owned(Value::Null)))
            }
            Place::Record(name) => Some(Cow::Owned(record(self.settled(name)?.1))),
            Place::Group(name) => {
                let records = self.members(name)?.into_iter().map(|(task, settled)| {
                    let [status, output, duration_ms, error] =
                        ["status", "output", "duration_ms", "error"]
                            .map(|name| field(settled, name));
                    json!({
                        "id": task.name.as_str(),
                        "status": status,
                        "output": output,
                        "duration_ms": duration_ms,
                        "error": error,
                    })
                });
                Some(Cow::Owned(records.collect()))
            }
            Place::Whole(root) => self.whole(root),
            Place::With(_) => None,
        }
    }
}

/// `tasks.<task>.<name>`: a field of the record, or an `extract` binding.
pub fn field<'a>(settled: &'a Settlement, name: &str) -> Option<Cow<'a, Value>> {
    let outcome = &settled.outcome;
    Some(Cow::Owned(match name {
        "output" => return Some(Cow::Borrowed(outcome.value())),
        "status" => outcome.class.as_str().into(),
        "cause" => outcome.cause.as_str().into(),
        "error" => outcome.error().map_or(Value::Null, |error| {
            let mut record = json!(error);
            record["task_id"] = settled.task.task().into();
            record["attempt"] = outcome.payload.attempts.unwrap_or(1).into();
            record
        }),
        "started_at" | "ended_at" if !settled.has_started() => Value::Null,
        "started_at" => settled.started_at().to_string().into(),
        "ended_at" => settled.ended_at.to_string().into(),
        "duration_ms" => settled.duration_ms.into(),
        binding => return settled.bindings.as_ref()?.get(binding).map(Cow::Borrowed),
    }))
}

/// All of `tasks.<task>`.
pub fn record(settled: &Settlement) -> Value {
    let bindings = settled.bindings.iter().flat_map(|bindings| bindings.keys());
    let names = Task::RECORD_FIELDS
        .into_iter()
        .chain(bindings.map(String::as_str));
    let fields = names.filter_map(|name| Some((name, field(settled, name)?.into_owned())));
    object(fields).into_owned()
}

fn object<'a, 'n>(entries: impl Iterator<Item = (&'n str, Value)>) -> Cow<'a, Value> {
    Cow::Owned(entries.collect())
}

/// Whether `data`, which stands in `task`, differs from one iteration to the next.
pub(crate) fn is_per_item(task: &Task, data: &Data) -> bool {
    reads(data, |reference| {
        is_loop_local(reference)
            || bindings_read(task, reference).any(|binding| reads(&binding.value, is_loop_local))
    })
}

/// The bindings of `task` that `reference` may read: all of them for `with` or `with[key]`.
pub(crate) fn bindings_read<'a>(
    task: &'a Task,
    reference: &Reference,
) -> impl Iterator<Item = &'a Field> {
    let bindings = match reference.root {
        Root::With => &task.with[..],
        _ => &[],
    };
    let name = reference.name().map(|name| name.as_str());
    let bindings = bindings.iter();
    bindings.filter(move |binding| name.is_none_or(|name| binding.name.as_str() == name))
}

fn is_loop_local(reference: &Reference) -> bool {
    matches!(reference.root, Root::Item | Root::Index)
}

fn reads(data: &Data, matches: impl Fn(&Reference) -> bool) -> bool {
    let mut found = false;
    data.each_reference(&mut |reference| found |= matches(reference));
    found
}
