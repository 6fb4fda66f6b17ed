//! Replaces an argument or an output. The runtime decides what may be replaced, and journals it.

use holdpoint_language::expr::Root;
use holdpoint_protocol::Step;
use serde_json::Value;

use super::{Session, Update};
use crate::Error;
use crate::inspect::{self, Section, pointer_to, with_arguments, written_keys};
use crate::point::Point;

impl Session {
    /// Sets `path` as seen from `point`: an argument, a task's output, or a part of either.
    pub(crate) fn set(&mut self, point: &Point, path: &str, value: Value) -> Result<(), Error> {
        self.require_present(point)?;
        let expr = inspect::parse(path)?;
        let refusal = || {
            Error::Invalid(format!(
                "`{path}` cannot be set: only an argument or `tasks.NAME.output` can"
            ))
        };
        let reference = expr.as_reference().ok_or_else(refusal)?;
        // A computed key could name something else by the time it is used.
        let keys = written_keys(reference).ok_or_else(refusal)?;
        match (&reference.root, keys.as_slice()) {
            (Root::Tasks, [task]) => self.set_output(point, task, &[], value)?,
            (Root::Tasks, [task, field, rest @ ..]) if field == "output" => {
                self.set_output(point, task, rest, value)?;
            }
            (Root::Unknown(root), rest) => match Section::with_root(root) {
                Some(Section::Arguments) => self.set_argument(point, rest, value)?,
                None => self.set_argument(point, &[&[root.to_string()], rest].concat(), value)?,
                Some(_) => return Err(refusal()),
            },
            _ => return Err(refusal()),
        }
        self.updates.push(Update::Changed);
        // The next request may read the value back, so its frames are taken in now.
        self.advance();
        if self.stop().is_ok_and(|stop| stop.review.is_some())
            && let Some(diff) = self.preview_write()?
        {
            self.say(diff);
        }
        Ok(())
    }

    /// Lets `value` stand in for the step at `point`. The run stays stopped.
    pub(crate) fn skip(&mut self, point: &Point, value: Value) -> Result<Step, Error> {
        self.require_present(point)?;
        let hold = point.hold().filter(|&hold| self.hold(hold).is_some());
        let hold = hold.ok_or_else(|| {
            Error::invalid("only a step that is about to run, or has just failed, can be skipped")
        })?;
        self.run.host_mut()?.stand_in(hold, value)?;
        self.close_review();
        Ok(point.step.clone())
    }

    /// Makes `value` the output of `step` whenever it would run, or with `None` lets it run again.
    pub(crate) fn pin(&mut self, step: Step, value: Option<Value>) -> Result<(), Error> {
        Ok(self.run.host_mut()?.pin(step, value)?)
    }

    fn set_output(
        &mut self,
        point: &Point,
        task: &str,
        keys: &[String],
        value: Value,
    ) -> Result<(), Error> {
        let step = self.run.spot(point).task_step(task);
        let Some(settled) = self.run.timeline.now().settlement(&step) else {
            return Err(Error::Invalid(format!(
                "`{task}` has no output yet: `pin {step} VALUE` gives it one"
            )));
        };
        let mut output = settled.outcome.value().clone();
        put(&mut output, keys, value)?;
        Ok(self.run.host_mut()?.set_output(&step, output)?)
    }

    fn set_argument(&mut self, point: &Point, keys: &[String], value: Value) -> Result<(), Error> {
        let spot = self.run.spot(point);
        let (Some(hold), Some(_), Some(call)) = (point.hold(), spot.plan(), spot.call()) else {
            return Err(Error::invalid(
                "arguments can be set only on a call that is about to run: `retry` stops before it again",
            ));
        };
        let mut arguments = Value::from(spot.arguments());
        put(&mut arguments, keys, value)?;
        let arguments = arguments
            .as_object()
            .ok_or_else(|| Error::invalid("arguments are an object"))?;
        let call = with_arguments(&call, arguments).map_err(Error::Invalid)?;
        Ok(self.run.host_mut()?.set_call(hold, call)?)
    }

    fn require_present(&mut self, point: &Point) -> Result<(), Error> {
        self.run.host_mut()?;
        match point.moment() {
            Some(_) => Err(Error::InThePast),
            None => Ok(()),
        }
    }
}

/// Replaces the part of `whole` that `keys` lead to. The last key may be new to its object.
fn put(whole: &mut Value, keys: &[String], value: Value) -> Result<(), Error> {
    let Some((last, leading)) = keys.split_last() else {
        *whole = value;
        return Ok(());
    };
    let parent = leading
        .iter()
        .fold(String::new(), |pointer, key| pointer_to(&pointer, key));
    let slot = whole.pointer_mut(&parent).and_then(|parent| match parent {
        Value::Object(fields) => Some(fields.entry(last).or_insert(Value::Null)),
        other => other.get_mut(last.parse::<usize>().ok()?),
    });
    *slot.ok_or_else(|| Error::Invalid(format!("there is no `{}`", keys.join("."))))? = value;
    Ok(())
}
