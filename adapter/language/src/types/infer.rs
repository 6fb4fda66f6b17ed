//! The types of expressions, and of paths into typed values.

use std::borrow::Cow;
use std::cell::Cell;

use holdpoint_protocol::call::{Capture, Decode};
use serde_json::Value;

use super::{Object, Type};
use crate::expr::{
    Data, DataKind, Expr, ExprKind, Function, Reference, Root, Step, StepKind, Template,
};
use crate::laws::graph;
use crate::model::{Exec, Output, Status, Verb};
use crate::{Task, Workflow};

/// How many parts the types of outputs may have in all, for one question. Each output may read a
/// child in its turn, so the work would multiply with every level.
const MAX_INFERRED_PARTS: usize = 10_000;

/// A step that no value of a type allows.
pub(crate) struct BadStep<'a> {
    /// Its position among the steps that were taken.
    pub(crate) position: usize,
    /// The type that it was taken into.
    pub(crate) ty: Cow<'a, Type>,
}

impl Type {
    /// The type of a literal.
    pub fn of_value(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(_) => Self::Bool,
            Value::Number(number) if number.is_f64() => Self::NUMBER,
            Value::Number(_) => Self::INTEGER,
            Value::String(_) => Self::STRING,
            Value::Array(items) => Self::array(Self::union(items.iter().map(Self::of_value))),
            Value::Object(entries) => Self::record(
                entries
                    .iter()
                    .map(|(key, value)| (key.as_str(), Self::of_value(value))),
            ),
        }
    }

    /// The type at the end of `steps`.
    pub(crate) fn walk(&self, steps: &[Step]) -> Result<Cow<'_, Self>, BadStep<'_>> {
        let mut ty = Cow::Borrowed(self);
        for (position, step) in steps.iter().enumerate() {
            let next = match &ty {
                Cow::Borrowed(ty) => ty.step(step),
                Cow::Owned(ty) => ty.step(step).map(|next| Cow::Owned(next.into_owned())),
            };
            ty = next.ok_or(BadStep { position, ty })?;
        }
        Ok(ty)
    }

    fn step(&self, step: &Step) -> Option<Cow<'_, Self>> {
        let unknown = Cow::Owned(Self::Unknown);
        match (self, &step.kind) {
            (Self::Array(inner), StepKind::Index(_)) | (Self::Map(inner), _) => {
                Some(Cow::Borrowed(inner))
            }
            (Self::Object(object), StepKind::Key(name)) => match object.fields.get(name.as_str()) {
                Some(field) => Some(Cow::Borrowed(&field.ty)),
                None => object.open.then_some(unknown),
            },
            // An index that is computed may turn out to be a key.
            (Self::Object(_), StepKind::Index(index)) if index.as_literal().is_none() => {
                Some(unknown)
            }
            (Self::Unknown, _) => Some(unknown),
            (Self::Union(members), _) => {
                let mut found: Vec<_> = members
                    .iter()
                    .filter_map(|member| member.step(step))
                    .collect();
                if found.len() < 2 {
                    return found.pop();
                }
                Some(Cow::Owned(Self::union(
                    found.into_iter().map(Cow::into_owned),
                )))
            }
            _ => None,
        }
    }

    fn at(&self, steps: &[Step]) -> Self {
        self.walk(steps).map(Cow::into_owned).unwrap_or_default()
    }

    /// How many types and words it is made of.
    fn parts(&self) -> usize {
        1 + match self {
            Self::Array(inner) | Self::Map(inner) => inner.parts(),
            Self::Object(object) => object.fields.values().map(|field| field.ty.parts()).sum(),
            Self::Union(members) => members.iter().map(Self::parts).sum(),
            Self::Enum(words) => words.len(),
            _ => 0,
        }
    }
}

impl Workflow {
    /// The type of `expr` as it stands in `task`, or in the envelope.
    pub fn type_of(&self, task: Option<&Task>, expr: &Expr) -> Type {
        Typer::new(self, task, &Reach::inferred()).expr(expr)
    }

    /// The type of a value such as a binding, as it stands in `task`.
    pub fn type_of_data(&self, task: Option<&Task>, data: &Data) -> Type {
        Typer::new(self, task, &Reach::inferred()).data(data)
    }

    /// The type of one of its outputs.
    pub fn type_of_output(&self, output: &Output) -> Type {
        Reach::inferred().output(self, output)
    }

    /// The object that the workflow returns.
    pub fn output_type(&self) -> Type {
        Reach::inferred().outputs(self)
    }

    /// What the checker may hold against `data`.
    pub(crate) fn checked_type_of(&self, task: &Task, data: &Data) -> Type {
        Typer::new(self, Some(task), &Reach::Declared).data(data)
    }

    /// What the checker may hold against a caller: only the types that `outputs` declares.
    pub(crate) fn checked_output_type(&self) -> Type {
        Reach::Declared.outputs(self)
    }
}

impl Task {
    /// What `returns` or `schema` says of the output of one run of the verb.
    pub fn declared_type(&self) -> Option<&Type> {
        let schema = || Some(&self.verb.prompting()?.schema.as_ref()?.shape);
        self.returns
            .as_ref()
            .map(|returns| &returns.value)
            .or_else(schema)
    }

    /// The type of `tasks.<name>.<field>`.
    pub fn field_type(&self, field: &str) -> Type {
        Reach::inferred().field(self, field)
    }

    /// What the verb gives when nothing is declared.
    pub(crate) fn undeclared_type(&self) -> Type {
        Reach::Declared.verb(self)
    }
}

/// Whether a gate's answer, and a child's output that declares no type, are given one.
enum Reach {
    /// They are not: the language makes no error of them.
    Declared,
    Inferred {
        parts_left: Cell<usize>,
    },
}

impl Reach {
    fn inferred() -> Self {
        Self::Inferred {
            parts_left: Cell::new(MAX_INFERRED_PARTS),
        }
    }

    fn field(&self, task: &Task, field: &str) -> Type {
        let each = match field {
            "status" => {
                return Type::Enum(
                    Status::ALL
                        .iter()
                        .map(|status| status.as_str().to_owned())
                        .collect(),
                );
            }
            "cause" => return Type::STRING,
            "started_at" | "ended_at" => return Type::Timestamp,
            "duration_ms" => return Type::INTEGER,
            "error" => return error_type(),
            "output" => task
                .declared_type()
                .cloned()
                .unwrap_or_else(|| self.verb(task)),
            _ => Type::Unknown,
        };
        if task.for_each.is_some() {
            Type::array(each)
        } else {
            each
        }
    }

    fn record(&self, task: &Task) -> Type {
        let fields = task.readable_fields();
        Type::record(fields.map(|field| (field, self.field(task, field))))
    }

    /// The type at `steps` into a task's record. Only what they lead to is inferred.
    fn in_record(&self, task: &Task, steps: &[Step]) -> Type {
        let key = |position| Some(Step::key(steps.get(position)?)?.as_str());
        let Some(field) = task.readable_fields().find(|&field| key(0) == Some(field)) else {
            return self.record(task).at(steps);
        };
        let is_plain = field == "output" && task.for_each.is_none() && task.returns.is_none();
        match (task.callee().filter(|_| is_plain), key(1)) {
            (Some(child), Some(name)) => {
                let output = child.outputs.get(name);
                output.map_or(Type::Unknown, |it| self.output(child, it).at(&steps[2..]))
            }
            _ => self.field(task, field).at(&steps[1..]),
        }
    }

    fn verb(&self, task: &Task) -> Type {
        match (&task.verb, self) {
            (Verb::Infer(_), _) => Type::STRING,
            (Verb::Exec(exec), _) => exec_type(exec),
            (_, Self::Inferred { .. }) if task.is_gate() => answer_type(task),
            (_, Self::Inferred { parts_left }) if parts_left.get() == 0 => Type::Unknown,
            _ => task
                .callee()
                .map(|child| self.outputs(child))
                .unwrap_or_default(),
        }
    }

    fn outputs(&self, workflow: &Workflow) -> Type {
        let outputs = workflow.outputs.iter();
        Type::record(outputs.map(|(name, output)| (name.as_str(), self.output(workflow, output))))
    }

    fn output(&self, workflow: &Workflow, output: &Output) -> Type {
        let Self::Inferred { parts_left } = self else {
            return output.ty.clone().unwrap_or_default();
        };
        let ty = match &output.ty {
            _ if parts_left.get() == 0 => Type::Unknown,
            Some(ty) => ty.clone(),
            None => Typer::new(workflow, None, self).template(&output.value),
        };
        parts_left.update(|left| left.saturating_sub(ty.parts()));
        ty
    }
}

fn exec_type(exec: &Exec) -> Type {
    let decode = exec.decode.map(|decode| decode.value).unwrap_or_default();
    match (exec.capture, decode) {
        (Capture::Structured, _) => Type::record([
            ("stdout", Type::STRING),
            ("stderr", Type::STRING),
            ("exit_code", Type::INTEGER),
        ]),
        (_, Decode::Text) => Type::STRING,
        (_, Decode::Bytes) => Type::Bytes,
        (_, Decode::Jsonl) => Type::array(Type::Unknown),
        (_, Decode::Json) => Type::Unknown,
    }
}

fn answer_type(gate: &Task) -> Type {
    match graph::arg(gate, "mode").and_then(Data::as_str) {
        _ if graph::is_confirmation(gate) => Type::Bool,
        Some("input" | "choice") => Type::STRING,
        _ => Type::Unknown,
    }
}

fn error_type() -> Type {
    let text = ["code", "category", "message", "task_id"].map(|name| (name, Type::STRING));
    let rest = [
        ("transient", Type::Bool),
        ("attempt", Type::INTEGER),
        ("details", Type::Unknown),
    ];
    match Type::record(text.into_iter().chain(rest)) {
        Type::Object(object) => Type::Object(Object {
            open: true,
            ..object
        }),
        other => other,
    }
}

fn member_type() -> Type {
    let task = Task::default();
    let fields =
        ["status", "output", "duration_ms", "error"].map(|field| (field, task.field_type(field)));
    Type::record([("id", Type::STRING)].into_iter().chain(fields))
}

#[derive(Clone, Copy)]
struct Typer<'a> {
    workflow: &'a Workflow,
    task: Option<&'a Task>,
    reach: &'a Reach,
    /// How many more of `with` and `item` may be followed. A broken task can define each by the other.
    hops: u8,
}

impl<'a> Typer<'a> {
    fn new(workflow: &'a Workflow, task: Option<&'a Task>, reach: &'a Reach) -> Self {
        Self {
            workflow,
            task,
            reach,
            hops: 3,
        }
    }

    fn data(self, data: &Data) -> Type {
        match &data.kind {
            DataKind::Scalar(value) => Type::of_value(value),
            DataKind::Text(template) => self.template(template),
            DataKind::List(items) => {
                Type::array(Type::union(items.iter().map(|item| self.data(item))))
            }
            DataKind::Map(fields) => Type::record(
                fields
                    .iter()
                    .map(|field| (field.name.as_str(), self.data(&field.value))),
            ),
        }
    }

    fn template(self, template: &Template) -> Type {
        template
            .as_expr()
            .map_or(Type::STRING, |expr| self.expr(expr))
    }

    fn expr(self, expr: &Expr) -> Type {
        match &expr.kind {
            ExprKind::Literal(value) => Type::of_value(value),
            ExprKind::List(items) => {
                Type::array(Type::union(items.iter().map(|item| self.expr(item))))
            }
            ExprKind::Reference(reference) => self.reference(reference).unwrap_or_default(),
            ExprKind::Select(base, steps) => self.expr(base).at(steps),
            ExprKind::Conditional(parts) => {
                Type::union(parts[1..].iter().map(|branch| self.expr(branch)))
            }
            ExprKind::Call(Function::Size, _) => Type::INTEGER,
            ExprKind::Not(_)
            | ExprKind::Relation(..)
            | ExprKind::And(_)
            | ExprKind::Or(_)
            | ExprKind::Call(..) => Type::Bool,
            ExprKind::Invalid => Type::Unknown,
        }
    }

    fn reference(self, reference: &Reference) -> Option<Type> {
        let Reference { root, steps, .. } = reference;
        Some(match (root, steps.split_first()) {
            (Root::Item, _) => match self.local(&self.task?.for_each.as_ref()?.items) {
                Type::Array(item) => item.at(steps),
                _ => Type::Unknown,
            },
            (Root::Index, _) => Type::INTEGER.at(steps),
            (Root::Unknown(_), _) => Type::Unknown,
            (Root::Tasks, Some((first, rest))) => self
                .reach
                .in_record(self.workflow.task(first.key()?)?, rest),
            // It would take in every child.
            (Root::Tasks, None) if matches!(self.reach, Reach::Inferred { .. }) => Type::Unknown,
            (_, Some((first, rest))) => self.entry(root, first.key()?)?.at(rest),
            (_, None) => {
                let names = self.workflow.names_under(root, self.task);
                Type::record(
                    names
                        .into_iter()
                        .map(|name| (name, self.entry(root, name).unwrap_or_default())),
                )
            }
        })
    }

    fn entry(self, root: &Root, name: &str) -> Option<Type> {
        let workflow = self.workflow;
        Some(match (root, name) {
            (Root::Inputs, _) => workflow.inputs.get(name)?.ty.clone(),
            (Root::Const, _) => {
                let constant = workflow.constants.get(name)?;
                constant
                    .ty
                    .clone()
                    .unwrap_or_else(|| Type::of_value(&constant.value))
            }
            (Root::Secrets, _) => Type::STRING,
            (Root::With, _) => self.local(self.task?.binding(name)?),
            (Root::Tasks, _) => self.reach.record(workflow.task(name)?),
            (Root::Group, _) => Type::array(member_type()),
            (Root::Run, "scheduled_for") => Type::Timestamp,
            (Root::Run, "missed") => {
                let missed = [
                    ("first", Type::Timestamp),
                    ("last", Type::Timestamp),
                    ("count", Type::INTEGER),
                ];
                Type::union([Type::record(missed), Type::Null])
            }
            _ => return None,
        })
    }

    /// A value with many references would multiply the work at each hop, so only a lone one hops on.
    fn local(self, data: &Data) -> Type {
        let is_lone = data
            .as_expr()
            .and_then(Expr::as_reference)
            .is_some_and(|lone| !lone.steps.is_empty() || lone.root == Root::Item);
        match self.hops.checked_sub(1) {
            Some(hops) => Self {
                hops: if is_lone { hops } else { 0 },
                ..self
            }
            .data(data),
            None => Type::Unknown,
        }
    }
}
