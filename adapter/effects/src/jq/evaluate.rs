//! Runs one jq program on the calling thread, from JSON to JSON.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError};

use holdpoint_language::jq::{self, Program};
use holdpoint_protocol::storable::{RESERVED_KEY, Unstorable};
use jaq_json::{Num, Val};
use serde::Deserialize;
use serde_json::{Number, Value};

use super::Error;
use crate::excerpt::head as excerpt;
use crate::value::MAX_DEPTH;

/// The most values and bytes of text in a result.
const MAX_OUTPUT: usize = 64 << 20;
/// What a value costs of that besides its text, so that the limit also bounds memory.
const VALUE_COST: usize = 8;
const MAX_CACHED_PROGRAMS: usize = 4096;

/// Compiled programs, by their text.
#[derive(Default)]
pub(super) struct Programs(Mutex<HashMap<String, Arc<Program>>>);

impl Programs {
    pub(super) fn get(&self, text: &str) -> Result<Arc<Program>, Error> {
        let mut programs = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(program) = programs.get(text) {
            return Ok(Arc::clone(program));
        }
        let program = Arc::new(jq::compile(text).map_err(|error| Error::Compile(error.message))?);
        if programs.len() == MAX_CACHED_PROGRAMS {
            programs.clear();
        }
        programs.insert(text.to_owned(), Arc::clone(&program));
        Ok(program)
    }
}

pub(super) fn run(program: &Program, input: &Value, now: f64) -> Result<Value, Error> {
    let input = Val::deserialize(input).map_err(|error| Error::Failed(error.to_string()))?;
    run_on(program, input, now)
}

pub(super) fn run_on(program: &Program, input: Val, now: f64) -> Result<Value, Error> {
    let only_output = || {
        let mut outputs = program.outputs(input, now);
        let first = outputs.next().ok_or(Error::NoValue)?.map_err(raised)?;
        match outputs.next().transpose().map_err(raised)? {
            Some(_) => Err(Error::SeveralValues),
            None => to_json(&first, 0, &mut { MAX_OUTPUT }),
        }
    };
    // jaq panics on a few extreme values, such as the length of the smallest integer.
    catch_unwind(AssertUnwindSafe(only_output))
        .unwrap_or_else(|_| Err(Error::Failed("jq cannot compute this value".into())))
}

#[expect(clippy::needless_pass_by_value, reason = "it is given to `map_err`")]
fn raised(error: Val) -> Error {
    match to_json(&error, 0, &mut { MAX_OUTPUT }) {
        Ok(Value::String(text)) => Error::Failed(excerpt(&text)),
        Ok(other) => Error::Failed(excerpt(&other.to_string())),
        Err(error) => error,
    }
}

/// jaq shares the parts of its values, so a small one may stand for a vast one: `budget` bounds
/// what is written out.
fn to_json(value: &Val, depth: usize, budget: &mut usize) -> Result<Value, Error> {
    if depth > MAX_DEPTH {
        let limit = format!("its result is nested more than {MAX_DEPTH} deep");
        return Err(Error::Limit(limit));
    }
    spend(budget, VALUE_COST)?;
    Ok(match value {
        Val::Null => Value::Null,
        Val::Bool(truth) => Value::Bool(*truth),
        Val::Num(number) => Value::Number(to_number(number)?),
        Val::TStr(bytes) | Val::BStr(bytes) => {
            spend(budget, bytes.len())?;
            let text = str::from_utf8(bytes)
                .map_err(|_| Error::Failed("its result holds bytes that are not UTF-8".into()))?;
            text.into()
        }
        Val::Arr(items) => items
            .iter()
            .map(|item| to_json(item, depth + 1, budget))
            .collect::<Result<_, _>>()?,
        Val::Obj(entries) => entries
            .iter()
            .map(|(key, value)| match to_json(key, depth + 1, budget)? {
                // A worker's reply would not read back.
                Value::String(key) if key == RESERVED_KEY => Err(Error::Failed(format!(
                    "its result {}",
                    Unstorable::ReservedKey
                ))),
                Value::String(key) => Ok((key, to_json(value, depth + 1, budget)?)),
                key => Err(Error::Failed(format!(
                    "an object's key must be text, not {}",
                    excerpt(&key.to_string())
                ))),
            })
            .collect::<Result<_, _>>()?,
    })
}

fn spend(budget: &mut usize, cost: usize) -> Result<(), Error> {
    let exceeded = || Error::Limit(format!("its result is over {} MiB", MAX_OUTPUT >> 20));
    *budget = budget.checked_sub(cost).ok_or_else(exceeded)?;
    Ok(())
}

fn to_number(number: &Num) -> Result<Number, Error> {
    let converted = match number {
        Num::Int(integer) => Some(Number::from(*integer)),
        Num::Float(float) => Number::from_f64(*float),
        Num::BigInt(integer) => integer.to_string().parse().ok(),
        Num::Dec(text) => text.parse().ok().and_then(Number::from_f64),
    };
    converted.ok_or_else(|| {
        let number = excerpt(&number.to_string());
        Error::Failed(format!("{number} is not a JSON number"))
    })
}
