//! `evaluate`, `setVariable` and `setExpression`.

use holdpoint_protocol::dap::requests::{
    EvaluateArguments, SetExpressionArguments, SetVariableArguments,
};
use holdpoint_protocol::dap::responses::{EvaluateResponse, SetExpressionResponse};
use holdpoint_protocol::dap::types::EvaluateArgumentsContext as Context;
use holdpoint_protocol::inert::InertLines;

use super::variables::present;
use crate::Error;
use crate::console::{self, Console, Focus, Response};
use crate::dap::Adapter;
use crate::inspect::{Variable, preview, whole};
use crate::point::Point;

impl Adapter {
    /// Where a frame stands, or else the cursor.
    pub(super) fn point_of(&mut self, frame: Option<i64>) -> Result<Point, Error> {
        match frame {
            Some(id) => Ok(self.handles.frame(id)?.point.clone()),
            None => self.session.cursor(),
        }
    }

    async fn execute(&mut self, frame: Option<i64>, line: &str) -> Result<Response, Error> {
        // A frame that was chosen by a click overrules one that was chosen by a command before it.
        if std::mem::replace(&mut self.selected, frame) != frame {
            self.console = Console::default();
        }
        let focus = match frame {
            Some(id) => self.handles.focus(id),
            None => self.session.cursor().map(Focus::on),
        };
        if let (Some(_), Ok(shown)) = (frame, &focus) {
            self.console.refuse_unclear_answer(shown, line)?;
        }
        self.console.execute(&mut self.session, focus, line).await
    }
}

pub(super) async fn evaluate(
    adapter: &mut Adapter,
    arguments: EvaluateArguments,
) -> Result<EvaluateResponse, Error> {
    let text = &arguments.expression;
    // Editors evaluate watches and hovers unasked, so those must never be taken for commands.
    let (point, variable) = if matches!(arguments.context, None | Some(Context::Repl)) {
        match adapter.execute(arguments.frame_id, text).await? {
            Response::Value(point, variable) => (point, variable),
            Response::Text(text) => {
                return Ok(EvaluateResponse {
                    result: InertLines(text).to_string(),
                    ..EvaluateResponse::default()
                });
            }
        }
    } else {
        let point = adapter.point_of(arguments.frame_id)?;
        let value = console::evaluate(&adapter.session, &point, text)?;
        (point, Variable::result(text, value))
    };
    let show = |value| match arguments.context {
        Some(Context::Clipboard) => whole(value),
        _ => InertLines(preview(value)).to_string(),
    };
    let result = variable.value().map(show).unwrap_or_default();
    let listed = present(
        &mut adapter.handles,
        &adapter.session.run.spot(&point),
        variable,
    );
    Ok(EvaluateResponse {
        result,
        type_field: listed.type_field,
        variables_reference: listed.variables_reference,
        named_variables: listed.named_variables,
        indexed_variables: listed.indexed_variables,
        ..EvaluateResponse::default()
    })
}

/// The two responses have the same fields.
pub(super) fn set_variable(
    adapter: &mut Adapter,
    arguments: &SetVariableArguments,
) -> Result<SetExpressionResponse, Error> {
    let handle = adapter.handles.variable(arguments.variables_reference)?;
    let point = handle.point.clone();
    let path = handle.variable.expression_of(&arguments.name);
    let path = path.ok_or_else(|| Error::invalid("set the whole text, not a piece of it"))?;
    set(adapter, &point, &path, &arguments.value)
}

pub(super) fn set_expression(
    adapter: &mut Adapter,
    arguments: &SetExpressionArguments,
) -> Result<SetExpressionResponse, Error> {
    let point = adapter.point_of(arguments.frame_id)?;
    set(adapter, &point, &arguments.expression, &arguments.value)
}

fn set(
    adapter: &mut Adapter,
    point: &Point,
    path: &str,
    text: &str,
) -> Result<SetExpressionResponse, Error> {
    console::check_length(text)?;
    let value = console::value_of(&adapter.session, point, text)?;
    adapter.session.set(point, path, value.clone())?;
    let spot = adapter.session.run.spot(point);
    let listed = present(
        &mut adapter.handles,
        &spot,
        Variable::result(path, value.into()),
    );
    let count = |count: Option<i64>| i32::try_from(count?).ok();
    Ok(SetExpressionResponse {
        value: listed.value,
        type_field: listed.type_field,
        presentation_hint: None,
        variables_reference: Some(listed.variables_reference),
        named_variables: count(listed.named_variables),
        indexed_variables: count(listed.indexed_variables),
    })
}
