//! Evaluates expressions over values that a [`Scope`] lends.

use std::borrow::Cow;

use holdpoint_protocol::{Category, Failure};
use serde_json::{Number, Value};

use super::size::Size;
use super::value::{describe, mistyped};
use super::{Expr, ExprKind, Function, Reference, Root, Step, StepKind};
use crate::suggest;

/// Lends the values that references name.
pub trait Scope {
    /// The value at `place`, or `None` if nothing is there.
    fn get(&self, place: Place<'_>) -> Option<Cow<'_, Value>>;
}

/// The start of a reference. The evaluator takes the remaining steps itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place<'a> {
    Input(&'a str),
    Const(&'a str),
    Secret(&'a str),
    With(&'a str),
    /// `tasks.<name>.<field>`: a field of the record, or an `extract` binding.
    Task {
        name: &'a str,
        field: &'a str,
    },
    /// `group.<name>`: the list of its members' records.
    Group(&'a str),
    /// `run.<name>`.
    Run(&'a str),
    Item,
    Index,
    /// All of `tasks.<name>`. Only a debugger's expression asks for it.
    Record(&'a str),
    /// A root with no step, such as all of `with`, or a name that the language does not define.
    Whole(&'a Root),
}

type Evaluated<'a> = Result<Cow<'a, Value>, Failure>;

const UNRESOLVED: &str = "NIKA-VAR-001";

impl Expr {
    /// The expression's value, borrowed from `scope` where it is a part of something there.
    pub fn eval<'a>(&'a self, scope: &'a dyn Scope) -> Result<Cow<'a, Value>, Failure> {
        let value = match &self.kind {
            ExprKind::Literal(value) => return Ok(Cow::Borrowed(value)),
            ExprKind::Reference(reference) => return reference.eval(scope),
            ExprKind::Select(base, steps) => {
                return descend(base.eval(scope)?, steps, scope, &|_| "the value".to_owned());
            }
            ExprKind::Conditional(parts) => {
                let [condition, yes, no] = &**parts;
                return if condition.eval_bool(scope)? { yes } else { no }.eval(scope);
            }
            ExprKind::List(items) => {
                let mut size = Size::default();
                let items = items.iter().map(|item| size.take(item.eval(scope)?));
                items.collect::<Result<_, _>>()?
            }
            ExprKind::Not(operand) => (!operand.eval_bool(scope)?).into(),
            ExprKind::And(operands) => decide(operands, false, scope)?.into(),
            ExprKind::Or(operands) => decide(operands, true, scope)?.into(),
            ExprKind::Relation(relation, left, right) => {
                let (left, right) = (operand(left, right, scope)?, operand(right, left, scope)?);
                relation.holds(&left, &right)?.into()
            }
            ExprKind::Call(function, arguments) => call(*function, arguments, scope)?,
            ExprKind::Invalid => return Err(invalid()),
        };
        Ok(Cow::Owned(value))
    }

    /// The value of a condition, which must be a boolean.
    pub fn eval_bool(&self, scope: &dyn Scope) -> Result<bool, Failure> {
        let value = self.eval(scope)?;
        let wrong = || {
            mistyped(format!(
                "a condition is a boolean, not {}",
                describe(&value)
            ))
        };
        value.as_bool().ok_or_else(wrong)
    }
}

impl Reference {
    fn eval<'a>(&'a self, scope: &'a dyn Scope) -> Evaluated<'a> {
        let named = self.root.is_namespace();
        let first = self.steps.first().filter(|_| named);
        let name = first.map(|step| step.key_in(scope)).transpose()?;
        let second = self.steps.get(1).filter(|_| self.root == Root::Tasks);
        let field = second.map(|step| step.key_in(scope)).transpose()?;
        let place = match (&self.root, name.as_deref(), field.as_deref()) {
            (Root::Inputs, Some(name), _) => Place::Input(name),
            (Root::Const, Some(name), _) => Place::Const(name),
            (Root::Secrets, Some(name), _) => Place::Secret(name),
            (Root::With, Some(name), _) => Place::With(name),
            (Root::Group, Some(name), _) => Place::Group(name),
            (Root::Run, Some(name), _) => Place::Run(name),
            (Root::Tasks, Some(name), Some(field)) => Place::Task { name, field },
            (Root::Tasks, Some(name), None) => Place::Record(name),
            (Root::Item, ..) => Place::Item,
            (Root::Index, ..) => Place::Index,
            (root, ..) => Place::Whole(root),
        };
        let taken = usize::from(first.is_some()) + usize::from(second.is_some());
        let Some(value) = scope.get(place) else {
            let hint = match place {
                Place::Input(_) => ": it was not supplied, and has no default",
                _ => "",
            };
            return Err(unresolved(format!(
                "`{}` has no value{hint}",
                self.prefix(taken)
            )));
        };
        let subject = |done| format!("`{}`", self.prefix(taken + done));
        descend(value, &self.steps[taken..], scope, &subject)
    }
}

impl Step {
    fn key_in<'a>(&'a self, scope: &'a dyn Scope) -> Result<Cow<'a, str>, Failure> {
        match &self.kind {
            StepKind::Key(name) => Ok(Cow::Borrowed(name)),
            StepKind::Index(index) => match &*index.eval(scope)? {
                Value::String(key) => Ok(Cow::Owned(key.clone())),
                other => Err(mistyped(format!(
                    "a name is a string, not {}",
                    describe(other)
                ))),
            },
        }
    }
}

/// Takes `steps` into `value`. `subject` names what the first so many of them lead to.
fn descend<'a>(
    value: Cow<'a, Value>,
    steps: &'a [Step],
    scope: &'a dyn Scope,
    subject: &dyn Fn(usize) -> String,
) -> Evaluated<'a> {
    match value {
        Cow::Borrowed(value) => select(value, steps, scope, subject).map(Cow::Borrowed),
        owned if steps.is_empty() => Ok(owned),
        Cow::Owned(value) => select(&value, steps, scope, subject)
            .cloned()
            .map(Cow::Owned),
    }
}

fn select<'v>(
    mut value: &'v Value,
    steps: &[Step],
    scope: &dyn Scope,
    subject: &dyn Fn(usize) -> String,
) -> Result<&'v Value, Failure> {
    for (done, step) in steps.iter().enumerate() {
        let found = match &step.kind {
            StepKind::Key(name) => member(value, name),
            StepKind::Index(index) => match &*index.eval(scope)? {
                Value::String(key) => member(value, key),
                Value::Number(number) if !number.is_f64() => element(value, number),
                other => {
                    let found = describe(other);
                    return Err(mistyped(format!(
                        "an index is an integer or a string, not {found}"
                    )));
                }
            },
        };
        value = found.map_err(|problem| unresolved(format!("{} {problem}", subject(done))))?;
    }
    Ok(value)
}

fn member<'v>(value: &'v Value, key: &str) -> Result<&'v Value, String> {
    let Value::Object(object) = value else {
        return Err(format!(
            "is {}, so it has no field `{key}`",
            describe(value)
        ));
    };
    object.get(key).ok_or_else(|| {
        let known = suggest::list(object.keys().map(String::as_str));
        format!("has no field `{key}` (it has {known})")
    })
}

fn element<'v>(value: &'v Value, index: &Number) -> Result<&'v Value, String> {
    let Value::Array(items) = value else {
        return Err(format!("is {}, so it has no item {index}", describe(value)));
    };
    let position = index.as_u64().and_then(|index| usize::try_from(index).ok());
    let item = position.and_then(|position| items.get(position));
    item.ok_or_else(|| format!("has no item {index} (its size is {})", items.len()))
}

/// One side of a relation. Beside `null`, an input that was not supplied reads as null.
fn operand<'a>(expr: &'a Expr, other: &Expr, scope: &'a dyn Scope) -> Evaluated<'a> {
    let is_input =
        |reference: &Reference| reference.root == Root::Inputs && reference.steps.len() == 1;
    let tests_presence = other.as_literal() == Some(&Value::Null);
    match expr.eval(scope) {
        Err(_) if tests_presence && expr.as_reference().is_some_and(is_input) => {
            Ok(Cow::Owned(Value::Null))
        }
        result => result,
    }
}

/// As in CEL, an operand that is `decisive` settles the result even if another one failed.
fn decide(operands: &[Expr], decisive: bool, scope: &dyn Scope) -> Result<bool, Failure> {
    let mut outcome = Ok(!decisive);
    for operand in operands {
        match operand.eval_bool(scope) {
            Ok(value) if value == decisive => return Ok(decisive),
            Err(failure) if outcome.is_ok() => outcome = Err(failure),
            _ => {}
        }
    }
    outcome
}

fn call(function: Function, arguments: &[Expr], scope: &dyn Scope) -> Result<Value, Failure> {
    let refuse = |wanted: &str, found: &Value| {
        let (name, found) = (function.as_str(), describe(found));
        mistyped(format!("`{name}` takes {wanted}, not {found}"))
    };
    match (function, arguments) {
        (Function::Has, [subject]) => match subject.eval(scope) {
            Ok(value) => Ok((!value.is_null()).into()),
            Err(failure) if failure.code == UNRESOLVED => Ok(false.into()),
            Err(failure) => Err(failure),
        },
        (Function::Size, [subject]) => match &*subject.eval(scope)? {
            Value::String(text) => Ok(text.chars().count().into()),
            Value::Array(items) => Ok(items.len().into()),
            Value::Object(object) => Ok(object.len().into()),
            other => Err(refuse("a string, a list or an object", other)),
        },
        (_, [subject, needle]) => match (&*subject.eval(scope)?, &*needle.eval(scope)?) {
            (Value::String(text), Value::String(needle)) => Ok(Value::Bool(match function {
                Function::StartsWith => text.starts_with(needle),
                Function::EndsWith => text.ends_with(needle),
                _ => text.contains(needle),
            })),
            (Value::String(_), other) | (other, _) => Err(refuse("strings", other)),
        },
        _ => Err(invalid()),
    }
}

fn unresolved(message: String) -> Failure {
    Failure::new(UNRESOLVED, Category::VariableError, message)
}

fn invalid() -> Failure {
    Failure::new(
        "NIKA-VAR-005",
        Category::ValidationError,
        "the expression did not parse",
    )
}
