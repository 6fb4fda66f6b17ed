//! The requests that set breakpoints and exception filters.

use holdpoint_protocol::dap::requests::{
    BreakpointLocationsArguments, DataBreakpointInfoArguments, SetBreakpointsArguments,
    SetDataBreakpointsArguments, SetExceptionBreakpointsArguments, SetFunctionBreakpointsArguments,
};
use holdpoint_protocol::dap::responses::{
    BreakpointLocationsResponse, DataBreakpointInfoResponse, SetBreakpointsResponse,
};
use holdpoint_protocol::dap::types::{
    Breakpoint, BreakpointLocation, DataBreakpointAccessType, SourceBreakpoint,
};

use super::sources::text_of;
use crate::Error;
use crate::breakpoints::{Anchor, Filter, Options, Owner, Set};
use crate::console::step_named;
use crate::dap::Adapter;
use crate::session::Session;

pub(super) fn set_lines(
    adapter: &mut Adapter,
    arguments: SetBreakpointsArguments,
) -> Result<SetBreakpointsResponse, Error> {
    let (editor, session) = (&mut adapter.editor, &mut adapter.session);
    let (identity, text) = text_of(editor, &session.run, &adapter.cwd, &arguments.source)?;
    session.breakpoints.clear(Set::Lines(&identity));
    let files = session.run.program.files();
    let is_foreign = !files.is_empty() && files.iter().all(|file| file.identity != identity);
    #[expect(
        deprecated,
        reason = "a client that sends only `lines` must not lose them"
    )]
    let lines = arguments.lines.into_iter().flatten();
    let plain = lines.map(|line| SourceBreakpoint {
        line,
        ..SourceBreakpoint::default()
    });
    let asked = arguments.breakpoints.unwrap_or_else(|| plain.collect());
    let breakpoints = asked.into_iter().map(|asked| {
        let file = text.as_deref().map_err(Clone::clone);
        let bound = file.and_then(|file| Anchor::on_line(file, editor.read_line(asked.line)));
        let line = bound
            .as_ref()
            .map_or(asked.line, |(_, line)| editor.line(*line));
        let options = Options {
            condition: asked.condition,
            hits: asked.hit_condition,
            log: asked.log_message,
        };
        // It is kept even so: the workflow may call this file after an edit and a retry.
        let id =
            bound.and_then(|(anchor, _)| session.breakpoints.add(anchor, options, Owner::Editor));
        let unused = || Err("this file is not part of the run".to_owned());
        Breakpoint {
            line: Some(line),
            ..verdict(if is_foreign {
                id.and_then(|_| unused())
            } else {
                id
            })
        }
    });
    Ok(SetBreakpointsResponse {
        breakpoints: breakpoints.collect(),
    })
}

pub(super) fn locations(
    adapter: &mut Adapter,
    arguments: &BreakpointLocationsArguments,
) -> Result<BreakpointLocationsResponse, Error> {
    let editor = &mut adapter.editor;
    let (_, text) = text_of(
        editor,
        &adapter.session.run,
        &adapter.cwd,
        &arguments.source,
    )?;
    let file = text.map_err(Error::Invalid)?;
    let asked = arguments.line..=arguments.end_line.unwrap_or(arguments.line);
    let keys = file
        .workflow
        .tasks
        .iter()
        .map(|task| editor.line(file.line_of(task)));
    let breakpoints = keys
        .filter(|line| asked.contains(line))
        .map(|line| BreakpointLocation {
            line,
            ..BreakpointLocation::default()
        });
    Ok(BreakpointLocationsResponse {
        breakpoints: breakpoints.collect(),
    })
}

pub(super) fn set_names(
    session: &mut Session,
    arguments: SetFunctionBreakpointsArguments,
) -> SetBreakpointsResponse {
    let asked = arguments.breakpoints.into_iter().map(|asked| {
        (
            Anchor::named(&asked.name, &session.run.program),
            asked.condition,
            asked.hit_condition,
        )
    });
    let asked = asked.collect();
    replace(session, Set::Names, asked)
}

pub(super) fn set_outputs(
    session: &mut Session,
    arguments: SetDataBreakpointsArguments,
) -> SetBreakpointsResponse {
    let asked = arguments.breakpoints.into_iter().map(|asked| {
        let step = step_named(session, None, &asked.data_id).map_err(|error| error.to_string());
        (
            step.map(Anchor::Output),
            asked.condition,
            asked.hit_condition,
        )
    });
    let asked = asked.collect();
    replace(session, Set::Outputs, asked)
}

pub(super) fn set_filters(
    session: &mut Session,
    arguments: SetExceptionBreakpointsArguments,
) -> SetBreakpointsResponse {
    let with_options = arguments.filter_options.into_iter().flatten();
    let names = arguments
        .filters
        .into_iter()
        .chain(with_options.map(|options| options.filter_id));
    let filters: Vec<_> = names.map(|name| Filter::named(&name)).collect();
    session.breakpoints.filters = filters.iter().flatten().copied().collect();
    let breakpoints = filters.into_iter().map(|filter| Breakpoint {
        verified: filter.is_ok(),
        message: filter.err(),
        ..Breakpoint::default()
    });
    SetBreakpointsResponse {
        breakpoints: breakpoints.collect(),
    }
}

pub(super) fn output_info(
    adapter: &mut Adapter,
    arguments: DataBreakpointInfoArguments,
) -> Result<DataBreakpointInfoResponse, Error> {
    let (point, expression) = match arguments.variables_reference.filter(|&id| id > 0) {
        Some(id) => {
            let handle = adapter.handles.variable(id)?;
            (
                Some(handle.point.clone()),
                handle.variable.expression_of(&arguments.name),
            )
        }
        None => (
            adapter.point_of(arguments.frame_id).ok(),
            Some(arguments.name),
        ),
    };
    let step = expression.and_then(|name| step_named(&adapter.session, point.as_ref(), &name).ok());
    Ok(match step.filter(|step| !step.as_str().contains('.')) {
        Some(step) => DataBreakpointInfoResponse {
            data_id: Some(step.to_string()),
            description: format!("the output of {step}"),
            access_types: Some(vec![DataBreakpointAccessType::Write]),
            can_persist: Some(true),
        },
        None => DataBreakpointInfoResponse {
            description: "only a task's output can be watched".to_owned(),
            ..DataBreakpointInfoResponse::default()
        },
    })
}

/// An anchor or why there is none, a condition, and a hit count.
type Asked = (Result<Anchor, String>, Option<String>, Option<String>);

fn replace(session: &mut Session, set: Set<'_>, asked: Vec<Asked>) -> SetBreakpointsResponse {
    session.breakpoints.clear(set);
    let breakpoints = asked.into_iter().map(|(anchor, condition, hits)| {
        let options = Options {
            condition,
            hits,
            log: None,
        };
        verdict(anchor.and_then(|anchor| session.breakpoints.add(anchor, options, Owner::Editor)))
    });
    SetBreakpointsResponse {
        breakpoints: breakpoints.collect(),
    }
}

fn verdict(id: Result<u32, String>) -> Breakpoint {
    Breakpoint {
        id: id.as_ref().ok().map(|&id| id.into()),
        verified: id.is_ok(),
        message: id.err(),
        ..Breakpoint::default()
    }
}
