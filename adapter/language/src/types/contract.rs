//! The contracts that a run keeps: typed inputs, typed outputs, and a task's `returns`.

use holdpoint_protocol::json::parse_exact;
use holdpoint_protocol::{Category, Failure};
use rustc_hash::FxHashMap;
use serde_json::{Map, Value};

use super::Type;
use crate::expr::Scope;
use crate::model::Output;
use crate::{Task, Workflow, suggest};

/// A value that a caller supplies for an input.
#[derive(Clone, Debug, PartialEq)]
pub enum Supplied {
    Value(Value),
    /// Text from a command line, which is read as the input's type.
    Text(String),
}

/// Everything that is wrong with the supplied inputs, one sentence each.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.join("\n"))]
pub struct InputErrors(pub Vec<String>);

impl Supplied {
    /// Text is JSON if that fits `ty`, and else itself. So `007` and `1.10` stay as they were typed
    /// for an input that takes only strings.
    fn read_as(self, ty: &Type) -> Result<Value, serde_json::Error> {
        let text = match self {
            Self::Value(value) => return Ok(value),
            Self::Text(text) => text,
        };
        let takes_text = ty.may_overlap(&Type::STRING);
        let fits = |json: &Value| !takes_text || ty.validate(json).is_ok();
        let is_structure = text.trim_start().starts_with(['{', '[']);
        match parse_exact(&text) {
            Ok(json) if fits(&json) => Ok(json),
            Err(error) if !takes_text && (is_structure || error.is_data()) => Err(error),
            // It is JSON that would fit, but for a part that would be lost.
            Err(error) if is_structure && text.parse().is_ok_and(|json| fits(&json)) => Err(error),
            _ => Ok(Value::String(text)),
        }
    }
}

impl Workflow {
    /// The value of each input, in declared order: what was supplied, else its default. An optional
    /// input with neither is left out.
    pub fn bind_inputs(
        &self,
        supplied: impl IntoIterator<Item = (String, Supplied)>,
    ) -> Result<Map<String, Value>, InputErrors> {
        let mut problems = Vec::new();
        let mut given = FxHashMap::default();
        for (name, value) in supplied {
            match self.inputs.get(&name) {
                Some(input) => drop(given.insert(name, value.read_as(&input.ty))),
                None => problems.push(self.no_such_input(&name)),
            }
        }
        let mut bound = Map::new();
        for (name, input) in &self.inputs {
            let value = match given.remove(name).transpose() {
                Ok(value) => value,
                Err(error) => {
                    let fault = if error.is_data() {
                        "cannot be read"
                    } else {
                        "is not valid JSON"
                    };
                    problems.push(format!("the input `{name}` {fault}: {error}"));
                    continue;
                }
            };
            if let Some(Err(mismatch)) = value.as_ref().map(|value| input.ty.validate(value)) {
                problems.push(format!("the input `{name}` has the wrong type: {mismatch}"));
            }
            match value.or_else(|| Some(input.default.as_ref()?.value.clone())) {
                Some(value) => drop(bound.insert(name.clone(), value)),
                None if input.required => {
                    problems.push(format!(
                        "the input `{name}` (`{}`) is required, and was not supplied",
                        input.ty
                    ));
                }
                None => {}
            }
        }
        if problems.is_empty() {
            Ok(bound)
        } else {
            Err(InputErrors(problems))
        }
    }

    fn no_such_input(&self, name: &str) -> String {
        let declared = self.inputs.keys().map(String::as_str);
        let guess = suggest::nearest(name, declared.clone())
            .map(|meant| format!(". Did you mean `{meant}`?"));
        let (declared, guess) = (suggest::list(declared), guess.unwrap_or_default());
        format!("there is no input `{name}`: the workflow declares {declared}{guess}")
    }

    /// Renders `outputs`, and holds each to its declared type.
    pub fn eval_outputs(&self, scope: &dyn Scope) -> Result<Map<String, Value>, Failure> {
        let eval = |(name, output): (&String, &Output)| Ok((name.clone(), output.eval(scope)?));
        self.outputs.iter().map(eval).collect()
    }
}

impl Output {
    /// The output's value, held to its declared type.
    pub fn eval(&self, scope: &dyn Scope) -> Result<Value, Failure> {
        let value = self.value.eval(scope)?;
        if let Some(Err(mismatch)) = self.ty.as_ref().map(|ty| ty.validate(&value)) {
            let message = format!("the output `{}` has the wrong type: {mismatch}", self.name);
            return Err(Failure::new(
                "NIKA-VAR-009",
                Category::ValidationError,
                message,
            ));
        }
        Ok(value.into_owned())
    }
}

impl Task {
    /// The JSON Schema that a model's reply must match: `schema`, or `returns` lowered.
    pub fn reply_schema(&self) -> Option<Value> {
        let raw = self
            .verb
            .prompting()?
            .schema
            .as_ref()
            .map(|schema| schema.value.clone());
        raw.or_else(|| Some(self.returns.as_ref()?.to_schema()))
    }

    /// Holds the output of one `exec` or `invoke` to `returns`.
    pub fn check_returns(&self, output: &Value) -> Result<(), Failure> {
        let Some(returns) = &self.returns else {
            return Ok(());
        };
        returns.validate(output).map_err(|mismatch| {
            let message = format!("the output does not fit `returns`: {mismatch}");
            Failure::new("NIKA-TYPE-101", Category::ValidationError, message)
        })
    }
}
