//! Whether a path into a typed value exists.

use crate::expr::{Reference, Step};
use crate::types::{BadStep, Type};
use crate::{Diagnostic, Span, Task};

/// The declared type that `reference` reaches in `producer`, and how many steps lead there.
pub(super) fn output_type<'a>(
    producer: &'a Task,
    reference: &Reference,
) -> Option<(&'a Type, usize)> {
    reference.field().filter(|field| field.value == "output")?;
    let ty = producer.declared_type()?;
    match (&producer.for_each, reference.steps.get(2).map(Step::key)) {
        (None, _) => Some((ty, 2)),
        (Some(_), Some(None)) => Some((ty, 3)),
        (Some(_), _) => None,
    }
}

/// Reports only a name that a closed object does not have.
pub(super) fn missing_field(ty: &Type, reference: &Reference, taken: usize) -> Option<Diagnostic> {
    let bad = ty.walk(&reference.steps[taken..]).err()?;
    (!bad.ty.fields().is_empty()).then(|| invalid_path(reference, taken, &bad))
}

pub(super) fn invalid_path(reference: &Reference, taken: usize, bad: &BadStep<'_>) -> Diagnostic {
    const CODE: &str = "NIKA-VAR-003";
    let position = taken + bad.position;
    let (subject, step, fields) = (
        reference.prefix(position),
        &reference.steps[position],
        bad.ty.fields(),
    );
    match step.key() {
        Some(key) if !fields.is_empty() => {
            Diagnostic::new(CODE, key.span, format!("`{subject}` has no field `{key}`"))
                .suggesting(key, fields.keys().copied())
        }
        _ => {
            let span = Span::new(reference.steps[position - 1].end.min(step.end), step.end);
            Diagnostic::new(
                CODE,
                span,
                format!("`{subject}` is `{}`, which has no `{step}`", bad.ty),
            )
        }
    }
}
