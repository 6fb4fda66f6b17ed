//! The syntax tree of an expression.

use std::fmt;

use serde_json::Value;

use crate::{Name, Span};

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub span: Span,
    pub kind: ExprKind,
}

/// Parentheses leave no node.
#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    Literal(Value),
    List(Vec<Expr>),
    Reference(Reference),
    /// Steps into a value that is not a reference, as in `(a ? b : c).d`.
    Select(Box<Expr>, Vec<Step>),
    Not(Box<Expr>),
    Relation(Relation, Box<Expr>, Box<Expr>),
    /// Two operands or more.
    And(Vec<Expr>),
    Or(Vec<Expr>),
    /// The condition, then the values for true and for false.
    Conditional(Box<[Expr; 3]>),
    /// A method's receiver is its first argument.
    Call(Function, Vec<Expr>),
    /// Text that did not parse, which has been reported.
    Invalid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Size,
    Has,
    Contains,
    StartsWith,
    EndsWith,
}

/// A root and the steps after it: `tasks.fetch.output.items[0]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    pub root: Root,
    pub root_span: Span,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Root {
    Inputs,
    Const,
    Secrets,
    With,
    Tasks,
    Group,
    /// Facts about the run: `run.scheduled_for` and `run.missed`.
    Run,
    Item,
    Index,
    Unknown(Box<str>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// Where the step ends, after any closing bracket.
    pub end: usize,
    pub kind: StepKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StepKind {
    /// `.name` or `['name']`. The span is that of the name alone.
    Key(Name),
    /// `[expression]`, for anything but a literal string.
    Index(Box<Expr>),
}

impl Expr {
    /// Calls `visit` on this expression and on each one inside it, parents first.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        let steps = match &self.kind {
            ExprKind::Literal(_) | ExprKind::Invalid => return,
            ExprKind::Not(operand) => return operand.walk(visit),
            ExprKind::Relation(_, left, right) => {
                left.walk(visit);
                return right.walk(visit);
            }
            ExprKind::Conditional(parts) => return walk_all(parts.as_slice(), visit),
            ExprKind::List(parts)
            | ExprKind::And(parts)
            | ExprKind::Or(parts)
            | ExprKind::Call(_, parts) => return walk_all(parts, visit),
            ExprKind::Reference(reference) => &reference.steps,
            ExprKind::Select(base, steps) => {
                base.walk(visit);
                steps
            }
        };
        for step in steps {
            if let StepKind::Index(index) = &step.kind {
                index.walk(visit);
            }
        }
    }

    /// Calls `visit` on each reference, in source order.
    pub fn each_reference<'a>(&'a self, visit: &mut impl FnMut(&'a Reference)) {
        self.walk(&mut |expr| {
            if let Some(reference) = expr.as_reference() {
                visit(reference);
            }
        });
    }

    pub fn as_reference(&self) -> Option<&Reference> {
        match &self.kind {
            ExprKind::Reference(reference) => Some(reference),
            _ => None,
        }
    }

    pub fn as_literal(&self) -> Option<&Value> {
        match &self.kind {
            ExprKind::Literal(value) => Some(value),
            _ => None,
        }
    }
}

fn walk_all<'a>(parts: &'a [Expr], visit: &mut impl FnMut(&'a Expr)) {
    for part in parts {
        part.walk(visit);
    }
}

impl Reference {
    pub fn span(&self) -> Span {
        let end = self.steps.last().map(|step| step.end);
        Span::new(self.root_span.start, end.unwrap_or(self.root_span.end))
    }

    /// The first step, if it is a key: the `x` of `inputs.x` or of `tasks.x.output`.
    pub fn name(&self) -> Option<&Name> {
        self.steps.first()?.key()
    }

    /// The second step, if it is a key: the `output` of `tasks.x.output`.
    pub fn field(&self) -> Option<&Name> {
        self.steps.get(1)?.key()
    }

    /// The root and its first `steps` steps, as they could be written.
    pub fn prefix(&self, steps: usize) -> String {
        let mut text = self.root.as_str().to_owned();
        text.extend(self.steps.iter().take(steps).map(ToString::to_string));
        text
    }

    /// [`Self::name`], if the reference starts at `root`.
    pub fn name_under(&self, root: &Root) -> Option<&Name> {
        self.name().filter(|_| self.root == *root)
    }
}

impl Step {
    pub fn key(&self) -> Option<&Name> {
        match &self.kind {
            StepKind::Key(name) => Some(name),
            StepKind::Index(_) => None,
        }
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.prefix(self.steps.len()))
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            StepKind::Key(name) if super::is_identifier(name) => write!(f, ".{name}"),
            StepKind::Key(name) => write!(f, "['{name}']"),
            StepKind::Index(index) => match &index.kind {
                ExprKind::Literal(value) => write!(f, "[{value}]"),
                ExprKind::Reference(reference) => write!(f, "[{reference}]"),
                _ => f.write_str("[…]"),
            },
        }
    }
}

impl Root {
    /// Every root that the language defines.
    pub const KNOWN: [Self; 9] = [
        Self::Inputs,
        Self::Const,
        Self::Secrets,
        Self::With,
        Self::Tasks,
        Self::Group,
        Self::Run,
        Self::Item,
        Self::Index,
    ];

    /// Whether a name must follow it.
    pub fn is_namespace(&self) -> bool {
        !matches!(self, Self::Item | Self::Index | Self::Unknown(_))
    }

    pub fn from_name(name: &str) -> Self {
        let known = Self::KNOWN.into_iter().find(|root| root.as_str() == name);
        known.unwrap_or_else(|| Self::Unknown(name.into()))
    }

    pub fn as_str(&self) -> &str {
        match self {
            Self::Inputs => "inputs",
            Self::Const => "const",
            Self::Secrets => "secrets",
            Self::With => "with",
            Self::Tasks => "tasks",
            Self::Group => "group",
            Self::Run => "run",
            Self::Item => "item",
            Self::Index => "index",
            Self::Unknown(name) => name,
        }
    }
}

impl Relation {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Equal => "==",
            Self::NotEqual => "!=",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
            Self::In => "in",
        }
    }
}

impl Function {
    pub const ALL: [Self; 5] = [
        Self::Size,
        Self::Has,
        Self::Contains,
        Self::StartsWith,
        Self::EndsWith,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Size => "size",
            Self::Has => "has",
            Self::Contains => "contains",
            Self::StartsWith => "startsWith",
            Self::EndsWith => "endsWith",
        }
    }
}
