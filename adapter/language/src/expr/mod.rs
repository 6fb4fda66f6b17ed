//! Expressions, and the strings and values that hold them between `${{` and `}}`.

mod ast;
mod data;
mod eval;
mod template;

pub use ast::{Expr, ExprKind, Function, Reference, Relation, Root, Step, StepKind};
pub use data::{Data, DataKind, Field};
pub use eval::{Place, Scope, to_text};
pub use template::{Island, Part, Template};

/// Parses a bare expression, such as a breakpoint's condition. One pair of `${{ }}` may wrap it.
pub fn parse(_text: &str) -> Result<Expr, Box<crate::Diagnostic>> {
    todo!()
}
