//! Evaluates a condition when only some of what it reads is known, in three-valued logic.

use serde_json::Value;

use super::origin::Origins;
use crate::expr::{Expr, ExprKind, Function, Reference, Relation, Root};

/// Longer lists after `in` are not searched.
const MAX_LIST: usize = 256;

/// The value of the task's `when:` if `known` decides it.
pub(super) fn condition<'a>(
    origins: &Origins<'a>,
    known: &dyn Fn(&Reference) -> Option<Value>,
) -> Option<bool> {
    let when = origins.task.when.as_ref()?.as_expr()?;
    let through_bindings = |reference: &Reference| match reference.name_under(&Root::With) {
        Some(name) if reference.steps.len() == 1 => {
            evaluate(origins.binding(name)?.as_expr()?, known)
        }
        _ => known(reference),
    };
    evaluate(when, &through_bindings)?.as_bool()
}

fn evaluate(expr: &Expr, known: &dyn Fn(&Reference) -> Option<Value>) -> Option<Value> {
    let test = |expr: &Expr| evaluate(expr, known)?.as_bool();
    // One operand equal to `decisive` settles the matter, whatever the others are.
    let connect = |operands: &mut dyn Iterator<Item = Option<bool>>, decisive: bool| {
        let mut result = Some(!decisive);
        for operand in operands {
            if operand == Some(decisive) {
                return operand;
            }
            result = result.and(operand);
        }
        result
    };
    let verdict = match &expr.kind {
        ExprKind::Literal(value) => return Some(value.clone()),
        ExprKind::Reference(reference) => return known(reference),
        ExprKind::Conditional(parts) => {
            let [condition, yes, no] = &**parts;
            return match test(condition) {
                Some(chosen) => evaluate(if chosen { yes } else { no }, known),
                None => {
                    evaluate(yes, known).filter(|yes| evaluate(no, known).as_ref() == Some(yes))
                }
            };
        }
        ExprKind::Not(operand) => !test(operand)?,
        ExprKind::And(operands) => connect(&mut operands.iter().map(test), false)?,
        ExprKind::Or(operands) => connect(&mut operands.iter().map(test), true)?,
        ExprKind::Call(Function::Has, arguments) => !evaluate(arguments.first()?, known)?.is_null(),
        ExprKind::Relation(relation, left, right) => {
            let left = evaluate(left, known)?;
            let equals = |right: &Expr| equal(&left, &evaluate(right, known)?);
            match (relation, &right.kind) {
                (Relation::Equal, _) => equals(right)?,
                (Relation::NotEqual, _) => !equals(right)?,
                (Relation::In, ExprKind::List(items)) if items.len() <= MAX_LIST => {
                    connect(&mut items.iter().map(equals), true)?
                }
                _ => return None,
            }
        }
        _ => return None,
    };
    Some(verdict.into())
}

/// Unknown across types, where a run would fail rather than answer.
fn equal(left: &Value, right: &Value) -> Option<bool> {
    match (left, right) {
        (Value::Null, _)
        | (_, Value::Null)
        | (Value::Bool(_), Value::Bool(_))
        | (Value::String(_), Value::String(_)) => Some(left == right),
        _ => None,
    }
}
