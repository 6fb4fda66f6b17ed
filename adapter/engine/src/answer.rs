//! Reads a gate's question from its call, and an answer by that question.

use holdpoint_language::catalogue;
use holdpoint_language::expr::to_text;
use holdpoint_protocol::Failure;
use holdpoint_protocol::approval::{Mode, Question};
use holdpoint_protocol::call::ToolCall;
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
    let text = |value: &Value| to_text(value).into_owned();
    let mut args = call.args.clone();
    args.retain(|_, value| !value.is_null());
    // Any value may be put to a person, as it would be inside a longer message.
    if let Some(message) = args.get_mut("message") {
        *message = text(message).into();
    }
    if let Some(prompt) = catalogue::builtin(&call.tool) {
        catalogue::check_args(prompt, &args)?;
    }
    let mode = args
        .get("mode")
        .and_then(|mode| Mode::deserialize(mode).ok())
        .unwrap_or_default();
    let choices = args
        .get("choices")
        .and_then(Value::as_array)
        .filter(|_| mode == Mode::Choice);
    let question = Question {
        message: args.get("message").map(text).unwrap_or_default(),
        mode,
        choices: choices.into_iter().flatten().map(text).collect(),
    };
    let default = args.get("default").map(|default| match mode {
        Mode::Choice => text(default).into(),
        Mode::Confirm | Mode::Input => default.clone(),
    });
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
    fn a_prompt_is_judged_as_the_checker_judges_it() {
        let default_of = |args: Value| {
            let (tool, args) = (
                catalogue::PROMPT_TOOL.into(),
                serde_json::from_value(args).unwrap(),
            );
            read_prompt(&ToolCall { tool, args }).map(|(_, default)| default)
        };
        let pick = |default: Value| json!({"message": 7, "mode": "choice", "choices": [1, 2], "default": default});
        assert_eq!(default_of(pick(json!(1))).unwrap(), Some(json!("1")));
        assert_eq!(
            default_of(pick(json!("1"))).unwrap_err().code,
            "NIKA-BUILTIN-PROMPT-002"
        );
        for args in [
            json!({"message": null}),
            json!({"message": "m", "mode": "pick"}),
        ] {
            assert_eq!(default_of(args).unwrap_err().code, "NIKA-INVOKE-002");
        }
        assert_eq!(
            default_of(json!({"message": "m", "mode": "pick"}))
                .unwrap_err()
                .message,
            "`mode` of `nika:prompt` must be one of `confirm`, `input`, `choice`"
        );
    }

    #[test]
    fn json_is_never_coerced() {
        assert_eq!(fit(Mode::Confirm, &Given::Json(json!("true"))), None);
        assert_eq!(fit(Mode::Input, &Given::Json(json!(true))), None);
    }
}
