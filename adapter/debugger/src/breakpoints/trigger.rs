//! What a breakpoint does when it is reached: its condition, hit count and log message.

use std::collections::HashMap;

use holdpoint_language::expr::{Expr, to_text};
use holdpoint_protocol::Step;
use serde_json::Value;

use crate::inspect::{self, Spot};

/// The longest condition or log message. Each of many breakpoints keeps its own, parsed.
const MAX_OPTION_BYTES: usize = 2048;

/// A breakpoint's options as they were typed. Blank ones count as absent.
#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    pub(crate) condition: Option<String>,
    pub(crate) hits: Option<String>,
    pub(crate) log: Option<String>,
}

pub(super) struct Trigger {
    condition: Option<Expr>,
    hits: Option<Hits>,
    log: Option<Vec<Piece>>,
    /// Which hit each step was. Passing one again after a step back is the same hit.
    counted: HashMap<Step, usize>,
}

pub(super) enum Reaction {
    Pass,
    Stop,
    /// The condition has no answer here, which is worth a stop.
    Broken(String),
    Log(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Hits {
    Exactly(usize),
    AtLeast(usize),
    Below(usize),
    Every(usize),
}

enum Piece {
    Text(String),
    Value(Expr),
}

impl Trigger {
    pub(super) fn parse(options: &Options) -> Result<Self, String> {
        let mut texts = [&options.condition, &options.log].into_iter().flatten();
        if texts.any(|text| text.len() > MAX_OPTION_BYTES) {
            return Err(format!(
                "a condition or a log message has at most {MAX_OPTION_BYTES} bytes"
            ));
        }
        let given = |text: &Option<String>| text.clone().filter(|text| !text.trim().is_empty());
        Ok(Self {
            condition: given(&options.condition)
                .as_deref()
                .map(expression)
                .transpose()?,
            hits: given(&options.hits)
                .as_deref()
                .map(Hits::parse)
                .transpose()?,
            log: given(&options.log).as_deref().map(pieces).transpose()?,
            counted: HashMap::new(),
        })
    }

    /// Whether it stops every time.
    pub(super) fn is_plain(&self) -> bool {
        self.condition.is_none() && self.hits.is_none() && self.log.is_none()
    }

    pub(super) fn stops(&self) -> bool {
        self.log.is_none()
    }

    pub(super) fn forget_hits(&mut self) {
        self.counted.clear();
    }

    pub(super) fn counts_hits(&self) -> bool {
        self.hits.is_some()
    }

    /// Counts the step at `spot` if the condition holds there, and says whether it is a hit to act on.
    pub(super) fn hit(&mut self, spot: &Spot<'_>) -> Result<bool, String> {
        if let Some(condition) = &self.condition {
            match spot.evaluate(condition).as_deref() {
                Ok(Value::Bool(true)) => {}
                Ok(Value::Bool(false)) => return Ok(false),
                Ok(other) => {
                    let other = inspect::brief(other);
                    return Err(format!("it gives {other}, not true or false"));
                }
                Err(failure) => return Err(failure.message.clone()),
            }
        }
        Ok(self.hits.is_none_or(|hits| {
            let next = self.counted.len() + 1;
            hits.admits(*self.counted.entry(spot.point.step.clone()).or_insert(next))
        }))
    }

    pub(super) fn react(&mut self, spot: &Spot<'_>) -> Reaction {
        match self.hit(spot) {
            Ok(true) => {}
            Ok(false) => return Reaction::Pass,
            Err(why) => return Reaction::Broken(why),
        }
        let render = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Value(expr) => match spot.evaluate(expr) {
                Ok(value) => to_text(&value).into_owned(),
                Err(failure) => format!("<{}>", failure.message),
            },
        };
        match &self.log {
            Some(pieces) => Reaction::Log(pieces.iter().map(render).collect()),
            None => Reaction::Stop,
        }
    }
}

impl Hits {
    fn parse(text: &str) -> Result<Self, String> {
        let operator = text
            .trim_end()
            .trim_end_matches(|c: char| c.is_ascii_digit());
        let count = text[operator.len()..].trim_end().parse::<usize>();
        Ok(match (operator.trim(), count) {
            ("" | "=" | "==", Ok(count)) => Self::Exactly(count),
            (">=", Ok(count)) => Self::AtLeast(count),
            (">", Ok(count)) => Self::AtLeast(count.saturating_add(1)),
            ("<", Ok(count)) => Self::Below(count),
            ("<=", Ok(count)) => Self::Below(count.saturating_add(1)),
            ("%", Ok(count @ 1..)) => Self::Every(count),
            _ => return Err(format!("`{text}` is not a hit count such as 3, >=3 or %3")),
        })
    }

    fn admits(self, hit: usize) -> bool {
        match self {
            Self::Exactly(count) => hit == count,
            Self::AtLeast(count) => hit >= count,
            Self::Below(count) => hit < count,
            Self::Every(count) => hit.is_multiple_of(count),
        }
    }
}

fn expression(text: &str) -> Result<Expr, String> {
    let expr = inspect::parse(text).map_err(|error| error.to_string())?;
    match inspect::unknown_name(&expr) {
        Some(name) => Err(format!(
            "`{name}` is not a name that a breakpoint can use: an argument is `arguments.{name}`"
        )),
        None => Ok(expr),
    }
}

/// Splits a log message at its `{expression}`s. A workflow's own `${{ }}` is taken too.
fn pieces(mut message: &str) -> Result<Vec<Piece>, String> {
    let mut pieces = Vec::new();
    while let Some((text, rest)) = message.split_once('{') {
        let island = text.strip_suffix('$').zip(rest.strip_prefix('{'));
        let (text, rest, close) = island.map_or((text, rest, "}"), |(t, r)| (t, r, "}}"));
        let (inside, rest) = rest.split_once(close).ok_or("a `{` is never closed")?;
        pieces.extend([
            Piece::Text(text.to_owned()),
            Piece::Value(expression(inside)?),
        ]);
        message = rest;
    }
    pieces.push(Piece::Text(message.to_owned()));
    Ok(pieces)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hit_counts_admit_the_hits_that_they_name() {
        let admitted = |text| {
            let hits = Hits::parse(text).unwrap();
            (1..=6).filter(|&hit| hits.admits(hit)).collect::<Vec<_>>()
        };
        assert_eq!(admitted("3"), [3]);
        assert_eq!(admitted(" == 3 "), [3]);
        assert_eq!(admitted(">4"), [5, 6]);
        assert_eq!(admitted(">= 5"), [5, 6]);
        assert_eq!(admitted("<=2"), [1, 2]);
        assert_eq!(admitted("%3"), [3, 6]);
        for wrong in ["%0", "often", "-1", "3 times", ">"] {
            assert!(Hits::parse(wrong).is_err(), "{wrong}");
        }
    }
}
