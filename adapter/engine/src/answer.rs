//! Reads a gate's question from its call, and an answer by that question.

use holdpoint_language::expr::to_text;
use holdpoint_protocol::approval::{Mode, Question};
use holdpoint_protocol::call::ToolCall;
use holdpoint_protocol::{Category, Failure};
use serde::Deserialize;
use serde_json::Value;

/// An answer as it came in.
#[derive(Clone, Debug, PartialEq)]
pub enum Given {
    /// From a program. It must have the type that the gate's mode returns.
    Json(Value),
    /// Typed by a person, and read by the gate's mode.
    Text(String),
}

/// The value that `given` is as an answer to `question`, or why it is none.
pub fn fit_answer(question: &Question, given: &Given) -> Result<Value, String> {
    let fitted = match (question.mode, given) {
        (Mode::Confirm, Given::Json(value)) => value.as_bool().map(Value::from),
        (Mode::Confirm, Given::Text(text)) => match text.trim().to_lowercase().as_str() {
            "true" | "yes" | "y" | "approve" => Some(true.into()),
            "false" | "no" | "n" | "deny" => Some(false.into()),
            _ => None,
        },
        (Mode::Input, Given::Text(text) | Given::Json(Value::String(text))) => {
            Some(text.as_str().into())
        }
        (Mode::Choice, Given::Text(text) | Given::Json(Value::String(text))) => question
            .choices
            .contains(text)
            .then(|| text.as_str().into()),
        (Mode::Input | Mode::Choice, Given::Json(_)) => None,
    };
    fitted.ok_or_else(|| {
        let given = match given {
            Given::Json(value) => value.to_string(),
            Given::Text(text) => format!("{text:?}"),
        };
        let takes = match question.mode {
            Mode::Confirm => "true or false".to_owned(),
            Mode::Input => "text".to_owned(),
            Mode::Choice => format!("one of {:?}", question.choices),
        };
        format!("the gate takes {takes}, not {given}")
    })
}

/// The question that a call of `nika:prompt` asks, and its `default:`.
pub(crate) fn read_prompt(call: &ToolCall) -> Result<(Question, Option<Value>), Failure> {
    let invalid = |message: String| {
        Failure::new(
            "NIKA-BUILTIN-PROMPT-002",
            Category::ValidationError,
            message,
        )
    };
    let arg = |name| call.args.get(name).filter(|value| !value.is_null());

    let message = arg("message").ok_or_else(|| invalid("a prompt needs a `message`".into()))?;
    let mode = arg("mode").map(Mode::deserialize).transpose();
    let mode = mode
        .map_err(|error| invalid(format!("`mode`: {error}")))?
        .unwrap_or_default();
    let choices = match (mode, arg("choices").and_then(Value::as_array)) {
        (Mode::Choice, Some(choices)) if !choices.is_empty() => choices
            .iter()
            .map(|choice| to_text(choice).into_owned())
            .collect(),
        (Mode::Choice, _) => return Err(invalid("`choices` must be a list with an entry".into())),
        _ => Vec::new(),
    };
    let question = Question {
        message: to_text(message).into_owned(),
        mode,
        choices,
    };
    let default =
        arg("default").map(|default| fit_answer(&question, &Given::Json(default.clone())));
    let default = default
        .transpose()
        .map_err(|why| invalid(format!("`default`: {why}")))?;
    Ok((question, default))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn fit(mode: Mode, given: &Given) -> Option<Value> {
        let choices = vec!["red".to_owned()];
        fit_answer(
            &Question {
                message: String::new(),
                mode,
                choices,
            },
            given,
        )
        .ok()
    }

    #[test]
    fn typed_text_is_read_by_the_mode() {
        let text = |text: &str| Given::Text(text.to_owned());
        assert_eq!(fit(Mode::Confirm, &text("Yes")), Some(json!(true)));
        assert_eq!(fit(Mode::Confirm, &text("maybe")), None);
        assert_eq!(fit(Mode::Input, &text("007")), Some(json!("007")));
        assert_eq!(fit(Mode::Choice, &text("red")), Some(json!("red")));
        assert_eq!(fit(Mode::Choice, &text("blue")), None);
    }

    #[test]
    fn json_is_never_coerced() {
        assert_eq!(fit(Mode::Confirm, &Given::Json(json!("true"))), None);
        assert_eq!(fit(Mode::Input, &Given::Json(json!(true))), None);
    }
}
