//! `scopes` and `variables`.

use holdpoint_protocol::dap::requests::{ScopesArguments, VariablesArguments};
use holdpoint_protocol::dap::responses::{ScopesResponse, VariablesResponse};
use holdpoint_protocol::dap::types::{
    self, Scope, ScopePresentationhint, VariablesArgumentsFilter,
};
use holdpoint_protocol::inert::InertLines;

use super::{number, paging};
use crate::Error;
use crate::console::evaluate;
use crate::dap::Adapter;
use crate::dap::handles::Handles;
use crate::inspect::{Children, Section, Spot, Variable};

pub(super) fn scopes(
    adapter: &mut Adapter,
    arguments: &ScopesArguments,
) -> Result<ScopesResponse, Error> {
    let frame = adapter.handles.frame(arguments.frame_id)?.clone();
    let spot = adapter.session.run.spot(&frame.point);
    let scopes = frame
        .sections(&adapter.session.run)
        .into_iter()
        .map(|section| {
            let listed = present(&mut adapter.handles, &spot, Variable::section(section));
            Scope {
                name: listed.name,
                presentation_hint: match section {
                    Section::Arguments => Some(ScopePresentationhint::Arguments),
                    Section::With => Some(ScopePresentationhint::Locals),
                    _ => None,
                },
                variables_reference: listed.variables_reference,
                named_variables: listed.named_variables,
                ..Scope::default()
            }
        });
    Ok(ScopesResponse {
        scopes: scopes.collect(),
    })
}

pub(super) fn variables(
    adapter: &mut Adapter,
    arguments: &VariablesArguments,
) -> Result<VariablesResponse, Error> {
    let handle = adapter.handles.variable(arguments.variables_reference)?;
    if std::mem::take(&mut handle.is_outdated)
        && let Some(expression) = &handle.variable.expression
        && let Ok(value) = evaluate(&adapter.session, &handle.point, expression)
    {
        handle.variable = Variable::result(expression, value);
    }
    let spot = adapter.session.run.spot(&handle.point);
    let (start, count) = paging(arguments.start, arguments.count);
    let children = match (&arguments.filter, handle.variable.children(&spot)) {
        (Some(VariablesArgumentsFilter::Named), Children::Indexed(_))
        | (Some(VariablesArgumentsFilter::Indexed), Children::Named(_)) => Vec::new(),
        _ => handle.variable.page(&spot, start, count),
    };
    let variables = children
        .into_iter()
        .map(|child| present(&mut adapter.handles, &spot, child));
    Ok(VariablesResponse {
        variables: variables.collect(),
    })
}

/// Describes `variable`, with a handle if it can be opened.
pub(super) fn present(
    handles: &mut Handles,
    spot: &Spot<'_>,
    variable: Variable,
) -> types::Variable {
    let mut listed = types::Variable {
        name: variable.name.clone(),
        value: InertLines(variable.summary(spot)).to_string(),
        type_field: variable.type_name().map(str::to_owned),
        evaluate_name: variable.expression.clone(),
        ..types::Variable::default()
    };
    match variable.children(spot) {
        Children::None => return listed,
        Children::Named(count) => listed.named_variables = count.map(number),
        Children::Indexed(count) => listed.indexed_variables = Some(number(count)),
    }
    listed.variables_reference = handles.add(&spot.point, variable);
    listed
}
