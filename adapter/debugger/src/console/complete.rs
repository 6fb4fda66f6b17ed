//! Completes a command, a task's name or an expression's path.

use super::evaluate;
use super::grammar::{COMMANDS, Command, Verb};
use crate::breakpoints::Filter;
use crate::inspect::{Section, Variable};
use crate::point::Point;
use crate::session::Session;

const MAX_COMPLETIONS: usize = 500;

pub(crate) struct Completion {
    pub(crate) text: String,
    /// A command's help.
    pub(crate) detail: Option<&'static str>,
}

/// The start of the word at the end of `line`, and what could replace that word.
pub(crate) fn complete(
    session: &Session,
    point: Option<&Point>,
    line: &str,
) -> (usize, Vec<Completion>) {
    let is_name = |c: char| c.is_alphanumeric() || c == '_';
    let before = line.trim_end_matches(is_name);
    let (start, word) = (before.len(), &line[before.len()..]);
    let tasks = || {
        let workflow = point.map(|point| session.run.spot(point).site.workflow);
        let tasks = workflow
            .unwrap_or(session.run.program.workflow())
            .tasks
            .iter();
        tasks.map(|task| task.name.value.clone()).collect()
    };
    let names: Vec<String> = if let Some(parent) = before.strip_suffix('.') {
        let path = parent.trim_end_matches(|c: char| is_name(c) || ".[]".contains(c));
        match (&parent[path.len()..], point) {
            ("tasks", _) => tasks(),
            (path, Some(point)) => fields(session, point, path),
            (_, None) => Vec::new(),
        }
    } else {
        match Command::of(before).map(|(command, rest)| (command.verb, command.takes, rest)) {
            Some((Verb::Catch | Verb::Uncatch, ..)) => {
                Filter::ALL.map(|f| f.name().to_owned()).into()
            }
            Some((Verb::Answer, ..)) => (session.shown_gate(point))
                .map(|gate| gate.question.choices.clone())
                .unwrap_or_default(),
            Some((_, takes, "")) if takes.contains("TASK") || takes.contains("WHERE") => tasks(),
            _ => roots(session, point),
        }
    };
    let commands = COMMANDS.iter().filter(|_| before.trim().is_empty());
    let commands = commands.map(|command| (command.names[0].to_owned(), Some(command.help)));
    let candidates = commands.chain(names.into_iter().map(|name| (name, None)));
    let completions = (candidates.filter(|(text, _)| text.starts_with(word)))
        .take(MAX_COMPLETIONS)
        .map(|(text, detail)| Completion { text, detail });
    (start, completions.collect())
}

fn roots(session: &Session, point: Option<&Point>) -> Vec<String> {
    let Some(point) = point else {
        return Vec::new();
    };
    let spot = session.run.spot(point);
    let index = point.step.index().map(|_| "index");
    let roots = spot.sections().map(Section::root).chain(index);
    roots.map(str::to_owned).collect()
}

fn fields(session: &Session, point: &Point, path: &str) -> Vec<String> {
    let variable = match Section::with_root(path) {
        Some(Section::Transcript) => return Vec::new(),
        Some(section) if section != Section::Item => Variable::section(section),
        _ => {
            let value = evaluate(session, point, path).ok();
            let value = value.filter(|value| value.is_object());
            Variable::result(path, value.unwrap_or_default())
        }
    };
    let fields = variable.page(&session.run.spot(point), 0, Some(MAX_COMPLETIONS));
    fields.into_iter().map(|field| field.name).collect()
}
