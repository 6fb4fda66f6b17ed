//! Proves from its shape that a jq program's work is proportional to its input.
//!
//! The proof is conservative: anything that binds a variable, loops, recurses or multiplies two
//! streams has no bound.

use jaq_core::load::lex::StrPart;
use jaq_core::load::parse::{BinaryOp, Term};
use jaq_core::ops::Math;
use jaq_core::path::Part;

/// How much larger a value may become as text: a control character escapes to six bytes.
const AS_TEXT: usize = 6;

/// The factor by which all that `program` builds may outweigh its input, where every value and
/// every byte of text weighs one.
pub(super) fn of(program: &Term<&str>) -> Option<usize> {
    bound(program).map(|bound| bound.factor)
}

#[derive(Clone, Copy)]
struct Bound {
    factor: usize,
    /// Whether there may be several outputs.
    stream: bool,
}

impl Bound {
    fn single(factor: usize) -> Self {
        Self {
            factor,
            stream: false,
        }
    }

    fn stream(factor: usize) -> Self {
        Self {
            factor,
            stream: true,
        }
    }

    fn plus(self, other: Self) -> Option<Self> {
        Some(Self {
            factor: self.factor.checked_add(other.factor)?,
            stream: self.stream || other.stream,
        })
    }

    fn then(self, other: Self) -> Option<Self> {
        Some(Self {
            factor: self.factor.checked_mul(other.factor)?,
            stream: self.stream || other.stream,
        })
    }
}

fn bound(term: &Term<&str>) -> Option<Bound> {
    let one = Bound::single(1);
    match term {
        Term::Id | Term::Num(_) | Term::Arr(None) => Some(one),
        Term::Str(None, parts) => parts.iter().try_fold(one, |sum, part| {
            sum.plus(match part {
                StrPart::Str(text) => Bound::single(text.len()),
                StrPart::Char(character) => Bound::single(character.len_utf8()),
                StrPart::Term(term) => single(term)?.then(Bound::single(AS_TEXT))?,
            })
        }),
        Term::Arr(Some(items)) => one.plus(Bound::single(bound(items)?.factor)),
        Term::Obj(entries) => entries.iter().try_fold(one, |sum, (key, value)| {
            let value = value.as_ref().map_or(Some(one), single)?;
            sum.plus(single(key)?)?.plus(value)
        }),
        Term::Neg(inner) | Term::TryCatch(inner, None) => bound(inner),
        Term::BinOp(left, operator, right) => operation(left, operator, right),
        Term::IfThenElse(branches, otherwise) => {
            let otherwise = otherwise.as_deref().map_or(Some(one), bound)?;
            branches.iter().try_fold(otherwise, |sum, (test, then)| {
                sum.plus(single(test)?)?.plus(bound(then)?)
            })
        }
        Term::Path(base, path) => path.0.iter().try_fold(bound(base)?, |so_far, (part, _)| {
            let fixed = match part {
                Part::Range(None, None) => return so_far.then(Bound::stream(1)),
                Part::Index(index) => is_literal(index),
                Part::Range(from, to) => from.iter().chain(to).all(is_literal),
            };
            fixed.then_some(so_far)
        }),
        Term::Call(name, arguments) => call(name, arguments),
        _ => None,
    }
}

/// The bound of an operand. Operands that are streams would multiply each other.
fn single(term: &Term<&str>) -> Option<Bound> {
    bound(term).filter(|bound| !bound.stream)
}

fn operation(left: &Term<&str>, operator: &BinaryOp<&str>, right: &Term<&str>) -> Option<Bound> {
    match operator {
        BinaryOp::Pipe(None) => bound(left)?.then(bound(right)?),
        BinaryOp::Comma => Some(Bound::stream(bound(left)?.plus(bound(right)?)?.factor)),
        BinaryOp::Alt => bound(left)?.plus(bound(right)?),
        // A text times a number repeats the text, so only a written number bounds a product.
        BinaryOp::Math(Math::Mul) => match (left, right) {
            (Term::Num(times), other) | (other, Term::Num(times)) => {
                let times: usize = times.split('.').next()?.parse().ok()?;
                bound(other)?.then(Bound::single(times.max(1)))
            }
            _ => None,
        },
        BinaryOp::Math(_) | BinaryOp::Cmp(_) | BinaryOp::And | BinaryOp::Or => {
            single(left)?.plus(single(right)?)
        }
        _ => None,
    }
}

fn call(name: &str, arguments: &[Term<&str>]) -> Option<Bound> {
    match (name, arguments) {
        (
            "null" | "true" | "false" | "empty" | "not" | "length" | "keys" | "values" | "add"
            | "first" | "last" | "min" | "max" | "sort" | "unique" | "reverse" | "floor" | "ceil"
            | "round" | "ascii_downcase" | "ascii_upcase" | "trim",
            [],
        ) => Some(Bound::single(2)),
        ("type" | "tostring" | "tojson", []) => Some(Bound::single(AS_TEXT + 2)),
        ("map", [each]) => Some(Bound::single(bound(each)?.factor)),
        ("select" | "sort_by" | "has" | "startswith" | "endswith" | "split", [argument]) => {
            single(argument)?.plus(Bound::single(2))
        }
        ("join", [separator]) if is_literal(separator) => {
            single(separator)?.plus(Bound::single(AS_TEXT))
        }
        _ => None,
    }
}

fn is_literal(term: &Term<&str>) -> bool {
    match term {
        Term::Num(_) => true,
        Term::Neg(inner) => is_literal(inner),
        Term::Str(None, parts) => !parts.iter().any(|part| matches!(part, StrPart::Term(_))),
        _ => false,
    }
}
