//! Strings with expressions in them.

use std::borrow::Cow;
use std::ops::Range;

use holdpoint_protocol::{Category, Failure};
use serde_json::Value;

use super::{Expr, Reference, Scope, Size, is_bytes, to_text};
use crate::{Name, Span};

/// A string in which each `${{ }}` is replaced when it is rendered.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Template {
    /// The YAML scalar, with its quotes.
    pub span: Span,
    /// The path as written, when the text comes from `{file: path}`. Every span inside such a
    /// template is then the span of that path.
    pub file: Option<Box<Name>>,
    /// The string with its escapes resolved and its islands as they were written.
    pub(super) text: String,
    pub(super) islands: Vec<Island>,
}

/// One `${{ }}`.
#[derive(Clone, Debug, PartialEq)]
pub struct Island {
    /// From `${{` to `}}`.
    pub span: Span,
    pub expr: Expr,
    /// Its place in the template's text.
    pub(crate) range: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part<'a> {
    Text(&'a str),
    Expr(&'a Expr),
}

impl Template {
    /// The string, with its expressions as they were written.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The string, if it holds no expression.
    pub fn as_literal(&self) -> Option<&str> {
        self.islands.is_empty().then_some(&self.text)
    }

    /// The expression, if the string is exactly one.
    pub fn as_expr(&self) -> Option<&Expr> {
        match self.islands.as_slice() {
            [island] if island.range.len() == self.text.len() => Some(&island.expr),
            _ => None,
        }
    }

    /// Drops the white space around a lone expression, such as a block scalar's last line break.
    pub(crate) fn trim_around_expr(&mut self) {
        if let [island] = self.islands.as_mut_slice()
            && self.text.trim().len() == island.range.len()
        {
            self.text = self.text.trim().to_owned();
            island.range = 0..self.text.len();
        }
    }

    pub fn islands(&self) -> &[Island] {
        &self.islands
    }

    /// Its text and expressions in order. No text part is empty.
    pub fn parts(&self) -> impl Iterator<Item = Part<'_>> {
        let mut done = 0;
        let islands = self.islands.iter().flat_map(move |island| {
            let before = &self.text[done..island.range.start];
            done = island.range.end;
            [Part::Text(before), Part::Expr(&island.expr)]
        });
        let rest = self.islands.last().map_or(0, |island| island.range.end);
        islands
            .chain([Part::Text(&self.text[rest..])])
            .filter(|part| !matches!(part, Part::Text("")))
    }

    /// Calls `visit` on each reference, in source order.
    pub fn each_reference<'a>(&'a self, visit: &mut impl FnMut(&'a Reference)) {
        for island in &self.islands {
            island.expr.each_reference(visit);
        }
    }

    /// Renders for a place that takes only a string, such as a prompt or an argument of a command.
    pub fn render(&self, scope: &dyn Scope) -> Result<String, Failure> {
        let mut rendered = String::with_capacity(self.text.len());
        for part in self.parts() {
            match part {
                Part::Text(text) => rendered.push_str(text),
                Part::Expr(expr) => match &*expr.eval(scope)? {
                    value if is_bytes(value) => {
                        let message = "bytes cannot be put into a string: write them to a file, and pass its path";
                        return Err(Failure::new(
                            "NIKA-VAR-007",
                            Category::VariableError,
                            message,
                        ));
                    }
                    value => {
                        let text = to_text(value);
                        Size::of_text(rendered.len() + text.len()).check_rendered()?;
                        rendered.push_str(&text);
                    }
                },
            }
        }
        Ok(rendered)
    }

    /// Renders for a place that takes any value: a lone expression keeps its type.
    pub fn eval<'a>(&'a self, scope: &'a dyn Scope) -> Result<Cow<'a, Value>, Failure> {
        match self.as_expr() {
            Some(expr) => expr.eval(scope),
            None => Ok(Cow::Owned(self.render(scope)?.into())),
        }
    }
}
