//! Values shaped like JSON, with templates for their strings.

use std::borrow::Cow;

use holdpoint_protocol::Failure;
use serde_json::Value;

use super::size::Size;
use super::{Expr, Reference, Scope, Template};
use crate::{Name, Span};

/// A YAML value in which any string may hold expressions.
#[derive(Clone, Debug, PartialEq)]
pub struct Data {
    pub span: Span,
    pub kind: DataKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum DataKind {
    /// Null, a boolean or a number.
    Scalar(Value),
    Text(Template),
    List(Vec<Data>),
    Map(Vec<Field>),
}

/// A named value: an entry of a map, a `with` binding or a tool's argument.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: Name,
    pub value: Data,
}

impl Data {
    /// The value, with each string rendered as [`Template::eval`] does.
    pub fn eval<'a>(&'a self, scope: &'a dyn Scope) -> Result<Cow<'a, Value>, Failure> {
        match &self.kind {
            DataKind::Scalar(value) => Ok(Cow::Borrowed(value)),
            DataKind::Text(template) => template.eval(scope),
            DataKind::List(items) => {
                let mut size = Size::default();
                let items = items.iter().map(|item| size.take(item.eval(scope)?));
                items.collect::<Result<_, _>>().map(Cow::Owned)
            }
            DataKind::Map(fields) => Ok(Cow::Owned(Field::eval_all(fields, scope)?.into())),
        }
    }

    /// The value, if it holds no expression at any depth.
    pub fn to_literal(&self) -> Option<Value> {
        match &self.kind {
            DataKind::Scalar(value) => Some(value.clone()),
            DataKind::Text(template) => template.as_literal().map(Value::from),
            DataKind::List(items) => items.iter().map(Self::to_literal).collect(),
            DataKind::Map(fields) => fields
                .iter()
                .map(|field| Some((field.name.as_str(), field.value.to_literal()?)))
                .collect(),
        }
    }

    pub fn as_template(&self) -> Option<&Template> {
        match &self.kind {
            DataKind::Text(template) => Some(template),
            _ => None,
        }
    }

    /// The string, if this is one with no expression in it.
    pub fn as_str(&self) -> Option<&str> {
        self.as_template()?.as_literal()
    }

    /// The expression, if this is a string of exactly one.
    pub fn as_expr(&self) -> Option<&Expr> {
        self.as_template()?.as_expr()
    }

    pub fn as_scalar(&self) -> Option<&Value> {
        match &self.kind {
            DataKind::Scalar(value) => Some(value),
            _ => None,
        }
    }

    /// The value under `key`, if this is a map that has it.
    pub fn get(&self, key: &str) -> Option<&Data> {
        match &self.kind {
            DataKind::Map(fields) => Field::find(fields, key),
            _ => None,
        }
    }

    /// Calls `visit` on each string, in source order.
    pub fn each_template<'a>(&'a self, visit: &mut impl FnMut(&'a Template)) {
        match &self.kind {
            DataKind::Scalar(_) => {}
            DataKind::Text(template) => visit(template),
            DataKind::List(items) => items.iter().for_each(|item| item.each_template(visit)),
            DataKind::Map(fields) => fields.iter().for_each(|f| f.value.each_template(visit)),
        }
    }

    /// Calls `visit` on each reference, in source order.
    pub fn each_reference<'a>(&'a self, visit: &mut impl FnMut(&'a Reference)) {
        self.each_template(&mut |template| template.each_reference(visit));
    }
}

impl Field {
    pub fn find<'a>(fields: &'a [Field], name: &str) -> Option<&'a Data> {
        let field = fields.iter().find(|field| field.name.value == name)?;
        Some(&field.value)
    }

    /// Renders each field, keeping their order.
    pub fn eval_all(
        fields: &[Field],
        scope: &dyn Scope,
    ) -> Result<serde_json::Map<String, Value>, Failure> {
        let mut size = Size::default();
        let eval = |field: &Field| {
            let value = size.take(field.value.eval(scope)?)?;
            Ok((field.name.value.clone(), value))
        };
        fields.iter().map(eval).collect()
    }
}
