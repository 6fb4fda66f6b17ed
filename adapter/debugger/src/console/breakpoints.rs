//! The console's commands for breakpoints and filters.

use super::grammar::{Verb, first_word};
use super::step_named;
use crate::Error;
use crate::breakpoints::{Anchor, Breakpoint, Filter, Options, Owner};
use crate::point::Point;
use crate::program::{File, identity};
use crate::session::Session;

pub(super) fn run(
    session: &mut Session,
    point: Option<&Point>,
    verb: Verb,
    rest: &str,
) -> Result<String, Error> {
    let (place, tail) = first_word(rest);
    match verb {
        Verb::Break => return add(session, anchor(session, point, place)?, options(tail)?),
        Verb::Watch => {
            let anchor = Anchor::Output(step_named(session, point, place)?);
            return add(session, anchor, options(tail)?);
        }
        Verb::Log if tail.is_empty() => return Err(Error::invalid("usage: log WHERE MESSAGE")),
        Verb::Log => {
            let options = Options {
                log: Some(tail.to_owned()),
                ..Options::default()
            };
            return add(session, anchor(session, point, place)?, options);
        }
        Verb::Catch => drop(
            session
                .breakpoints
                .filters
                .insert(Filter::named(rest).map_err(Error::Invalid)?),
        ),
        Verb::Uncatch => drop(
            session
                .breakpoints
                .filters
                .remove(&Filter::named(rest).map_err(Error::Invalid)?),
        ),
        Verb::Delete => {
            let is_named =
                |breakpoint: &Breakpoint| rest.is_empty() || rest.parse() == Ok(breakpoint.id);
            if session.delete_breakpoints(is_named) == 0 && !rest.is_empty() {
                return Err(Error::Invalid(format!("there is no breakpoint {rest}")));
            }
        }
        _ => {}
    }
    let filters: Vec<_> = session
        .breakpoints
        .filters
        .iter()
        .map(|filter| filter.name())
        .collect();
    let filters = if filters.is_empty() {
        "nothing".to_owned()
    } else {
        filters.join(", ")
    };
    let lines = session.breakpoints.iter().map(describe);
    Ok(lines
        .chain([format!("catching {filters}")])
        .collect::<Vec<_>>()
        .join("\n"))
}

fn add(session: &mut Session, anchor: Anchor, options: Options) -> Result<String, Error> {
    let breakpoints = &mut session.breakpoints;
    breakpoints
        .add(anchor, options, Owner::Console)
        .map_err(Error::Invalid)?;
    Ok(breakpoints.iter().last().map(describe).unwrap_or_default())
}

/// `LINE`, `FILE:LINE`, a task or a pattern of tools.
fn anchor(session: &Session, point: Option<&Point>, place: &str) -> Result<Anchor, Error> {
    let program = &session.run.program;
    let (path, line) = place.rsplit_once(':').unwrap_or(("", place));
    let Ok(line) = line.parse() else {
        return Anchor::named(place, program).map_err(Error::Invalid);
    };
    let named = identity(&session.settings().ok_or(Error::NoRun)?.root.join(path));
    let is_named = |file: &&File| file.identity == named || file.path.ends_with(path);
    let file = match (path, point) {
        ("", Some(point)) => session.run.spot(point).site.file,
        _ => program.files().iter().find(is_named),
    };
    let file =
        file.ok_or_else(|| Error::Invalid(format!("`{path}` is not a workflow of this run")))?;
    Anchor::on_line(file, line)
        .map(|(anchor, _)| anchor)
        .map_err(Error::Invalid)
}

/// `[hits N] [if EXPR]`.
fn options(text: &str) -> Result<Options, Error> {
    let (hits, text) = match first_word(text) {
        ("hits", rest) => {
            // The count may hold a space, as `>= 2` does.
            let (hits, rest) = rest.split_at(rest.find("if").unwrap_or(rest.len()));
            if hits.trim().is_empty() {
                return Err(Error::invalid("`hits` needs a count, as in `hits 2`"));
            }
            (Some(hits.trim().to_owned()), rest)
        }
        _ => (None, text),
    };
    let condition = match first_word(text) {
        ("if", condition) => Some(condition.to_owned()),
        ("", _) => None,
        _ => {
            return Err(Error::invalid(
                "after the place may come `hits N`, then `if EXPR`",
            ));
        }
    };
    Ok(Options {
        condition,
        hits,
        log: None,
    })
}

fn describe(breakpoint: &Breakpoint) -> String {
    let place = match &breakpoint.anchor {
        Anchor::Line { task: name, .. } | Anchor::Name(name) => format!("before {name}"),
        Anchor::Output(step) => format!("after {step}"),
    };
    let Options {
        condition,
        hits,
        log,
    } = &breakpoint.options;
    let options = [("hits", hits), ("if", condition), ("log", log)].into_iter();
    let options = options.filter_map(|(word, text)| Some(format!(" {word} {}", text.as_ref()?)));
    format!(
        "breakpoint {} {place}{}",
        breakpoint.id,
        options.collect::<String>()
    )
}
