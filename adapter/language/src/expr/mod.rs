//! Expressions, and the strings and values that hold them between `${{` and `}}`.

mod ast;
mod data;
mod eval;
mod islands;
mod parser;
mod size;
mod template;
#[cfg(test)]
mod tests;
mod value;

pub use ast::{Expr, ExprKind, Function, Reference, Relation, Root, Step, StepKind};
pub use data::{Data, DataKind, Field};
pub use eval::{Place, Scope};
pub use parser::{MAX_NESTING, is_identifier, is_reserved};
pub use size::Size;
pub use template::{Island, Part, Template};
pub(crate) use value::compare_numbers;
pub use value::{BYTES_KEY, describe, is_bytes, to_text};

use crate::yaml::{MAX_SCALAR_BYTES, OffsetMap};
use crate::{Diagnostic, Span};

/// Parses a bare expression, such as a breakpoint's condition. One pair of `${{ }}` may wrap it.
pub fn parse(text: &str) -> Result<Expr, Box<Diagnostic>> {
    if text.len() > MAX_SCALAR_BYTES {
        let message = format!("an expression has at most {MAX_SCALAR_BYTES} bytes");
        return Err(Box::new(Diagnostic::new(
            "NIKA-VAR-005",
            Span::at(0),
            message,
        )));
    }
    let opened = text.trim_start().strip_prefix("${{");
    let range = match opened.and_then(|rest| Some((rest, rest.trim_end().strip_suffix("}}")?))) {
        Some((rest, inner)) => text.len() - rest.len()..text.len() - rest.len() + inner.len(),
        None => 0..text.len(),
    };
    parser::parse(text, range, &OffsetMap::Shifted(0))
}
