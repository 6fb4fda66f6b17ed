//! What typed text means at a point: a value, or a step.

use holdpoint_protocol::Step;
use holdpoint_protocol::json::parse_exact;
use serde_json::Value;

use crate::Error;
use crate::inspect::{self, Shared};
use crate::point::Point;
use crate::session::{Session, how_to_answer};

/// The longest line of input, and the longest value that can be typed.
pub(crate) const MAX_LINE_BYTES: usize = 1 << 20;

pub(crate) fn check_length(line: &str) -> Result<(), Error> {
    if line.len() > MAX_LINE_BYTES {
        return Err(Error::LineTooLong);
    }
    Ok(())
}

pub(crate) fn evaluate(session: &Session, point: &Point, text: &str) -> Result<Shared, Error> {
    let expr = inspect::parse(text)?;
    session
        .run
        .spot(point)
        .evaluate(&expr)
        .map_err(|failure| match inspect::unknown_name(&expr) {
            Some(name) if name == text.trim() => {
                let next = match session.shown_gate(Some(point)) {
                    Ok(gate) => format!("this gate takes {}", how_to_answer(gate)),
                    Err(_) => "see `help`".to_owned(),
                };
                Error::Invalid(format!(
                    "`{name}` is neither a command nor a variable: {next}"
                ))
            }
            _ => failure.into(),
        })
}

/// What a person means by `text`: JSON, else the value of an expression, else the text itself.
pub(crate) fn value_of(session: &Session, point: &Point, text: &str) -> Result<Value, Error> {
    let text = text.trim();
    // One plain word is that word, even if a variable has the same name.
    let is_word = text.chars().all(char::is_alphanumeric);
    let evaluated = || {
        let value = evaluate(session, point, text).ok().filter(|_| !is_word)?;
        Some(Value::clone(&value))
    };
    match parse_exact(text) {
        Ok(value) => Ok(value),
        Err(error) if error.is_data() => Err(Error::Invalid(error.to_string())),
        Err(_) if text.is_empty() => Ok(Value::Null),
        Err(_) => Ok(evaluated().unwrap_or_else(|| text.into())),
    }
}

/// The step that `name` means: in the workflow of `point` first. No name is that point's own.
pub(crate) fn step_named(
    session: &Session,
    point: Option<&Point>,
    name: &str,
) -> Result<Step, Error> {
    let name = name.strip_prefix("tasks.").unwrap_or(name);
    let name = name.strip_suffix(".output").unwrap_or(name);
    let near = point.map(|point| match name {
        "" => point.step.clone(),
        name => session.run.spot(point).task_step(name),
    });
    let program = &session.run.shown().program;
    // Before the launch, any name may turn out to be a task's.
    let exists = |step: &Step| program.files().is_empty() || program.find(step).is_some();
    let found = near.into_iter().chain([name.into()]).find(exists);
    found.ok_or_else(|| Error::Invalid(format!("there is no task `{name}`")))
}
