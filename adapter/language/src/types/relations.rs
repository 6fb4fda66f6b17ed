//! Subtyping, assignability and consistency.

use serde_json::Number;

use super::{Bounds, Object, Text, Type};
use crate::expr::compare_numbers;

impl Type {
    /// Whether every value of this type is a value of `other`.
    pub fn is_subtype_of(&self, other: &Self) -> bool {
        fits(self, other, false)
    }

    /// Subtyping in which an unknown part fits, and admits, anything.
    pub fn is_assignable_to(&self, other: &Self) -> bool {
        fits(self, other, true)
    }

    /// Whether the two agree wherever both say something. No command depends on it.
    #[cfg(test)]
    pub(super) fn is_consistent_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Unknown, _) | (_, Self::Unknown) => true,
            (Self::Array(a), Self::Array(b)) | (Self::Map(a), Self::Map(b)) => {
                a.is_consistent_with(b)
            }
            (Self::Object(a), Self::Object(b)) => a.fields.iter().all(|(name, ours)| {
                b.fields
                    .get(name)
                    .is_none_or(|theirs| ours.ty.is_consistent_with(&theirs.ty))
            }),
            (Self::Union(a), Self::Union(b)) => {
                let covers = |a: &[Self], b: &[Self]| {
                    a.iter().all(|a| b.iter().any(|b| a.is_consistent_with(b)))
                };
                covers(a, b) && covers(b, a)
            }
            _ => self == other,
        }
    }

    /// False only if no value can be of both types, because they are different kinds of JSON.
    pub(crate) fn may_overlap(&self, other: &Self) -> bool {
        let overlap = |a: &Self, b: &Self| match (a, b) {
            (Self::Unknown | Self::Bytes, _)
            | (_, Self::Unknown | Self::Bytes)
            | (Self::Integer(_) | Self::Number(_), Self::Integer(_) | Self::Number(_))
            | (Self::Map(_) | Self::Object(_), Self::Map(_) | Self::Object(_)) => true,
            (Self::Array(a), Self::Array(b)) => a.may_overlap(b),
            _ => a == b || a.is_text() && b.is_text(),
        };
        self.members()
            .iter()
            .any(|a| other.members().iter().any(|b| overlap(a, b)))
    }
}

fn fits(a: &Type, b: &Type, gradual: bool) -> bool {
    match (a, b) {
        (Type::Unknown, _) | (_, Type::Unknown) if gradual => true,
        (Type::Union(members), _) => members.iter().all(|member| fits(member, b, gradual)),
        (_, Type::Union(members)) => members.iter().any(|member| fits(a, member, gradual)),
        (Type::Integer(a), Type::Integer(b) | Type::Number(b))
        | (Type::Number(a), Type::Number(b)) => a.is_within(b),
        (Type::String(a), Type::String(b)) => a.is_within(b),
        (Type::Enum(a), Type::Enum(b)) => a.is_subset(b),
        (_, Type::String(_)) => a.is_text() && *b == Type::STRING,
        (Type::Array(a), Type::Array(b)) | (Type::Map(a), Type::Map(b)) => fits(a, b, gradual),
        (Type::Object(a), Type::Object(b)) => object_fits(a, b, gradual),
        _ => a == b,
    }
}

fn object_fits(a: &Object, b: &Object, gradual: bool) -> bool {
    let serves_each_field = b
        .fields
        .iter()
        .all(|(name, slot)| match a.fields.get(name) {
            Some(field) => (slot.optional || !field.optional) && fits(&field.ty, &slot.ty, gradual),
            // An open object could hold anything under that name.
            None => slot.optional && !a.open,
        });
    serves_each_field
        && (b.open || !a.open && a.fields.keys().all(|name| b.fields.contains_key(name)))
}

impl Bounds {
    fn is_within(&self, outer: &Self) -> bool {
        let ordered = |low: &Number, high: &Number| compare_numbers(low, high).is_le();
        let min = |bound| self.min.as_ref().is_some_and(|own| ordered(bound, own));
        let max = |bound| self.max.as_ref().is_some_and(|own| ordered(own, bound));
        outer.min.as_ref().is_none_or(min) && outer.max.as_ref().is_none_or(max)
    }

    pub(super) fn admit(&self, number: &Number) -> bool {
        let exactly = Self {
            min: Some(number.clone()),
            max: Some(number.clone()),
        };
        exactly.is_within(self)
    }
}

impl Text {
    fn is_within(&self, outer: &Self) -> bool {
        (outer.pattern.is_none() || self.pattern == outer.pattern)
            && self.min_len >= outer.min_len
            && self.max_len.unwrap_or(u64::MAX) <= outer.max_len.unwrap_or(u64::MAX)
    }
}
