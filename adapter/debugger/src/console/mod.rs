//! The debug console. With it alone, everything that the debugger does can be done.

mod breakpoints;
mod complete;
mod grammar;
mod meaning;
mod show;

use holdpoint_protocol::approval::Mode;
use holdpoint_protocol::reply::{Code, Reply};
use holdpoint_runtime::Given;

pub(crate) use self::complete::complete;
use self::grammar::{Command, Verb, first_word};
pub(crate) use self::meaning::{MAX_LINE_BYTES, check_length, evaluate, step_named, value_of};
use crate::Error;
use crate::inspect::{self, Variable, brief, whole};
use crate::point::Point;
use crate::session::{Addressee, Session, describe_decision};

/// What a line of input comes to.
pub(crate) enum Response {
    /// Often empty: what a step brings about is told as it happens.
    Text(String),
    Value(Point, Variable),
}

/// The frame that a line is meant for.
#[derive(Clone)]
pub(crate) struct Focus {
    pub(crate) frame: Point,
    /// The innermost frame of the same thread.
    pub(crate) thread: Point,
}

impl Focus {
    pub(crate) fn on(thread: Point) -> Self {
        Self {
            frame: thread.clone(),
            thread,
        }
    }
}

/// What the console remembers between lines.
#[derive(Default)]
pub(crate) struct Console {
    /// Set by `frame` and `thread`, until the next stop.
    focus: Option<Focus>,
}

impl Console {
    /// Runs a command or evaluates an expression, as seen from `focus`. Not all commands need one.
    pub(crate) async fn execute(
        &mut self,
        session: &mut Session,
        focus: Result<Focus, Error>,
        line: &str,
    ) -> Result<Response, Error> {
        check_length(line)?;
        let focus = focus.map(|focus| self.focus.clone().unwrap_or(focus));
        let Some((command, rest)) = Command::of(line) else {
            let point = focus?.frame;
            let value = evaluate(session, &point, line)?;
            return Ok(Response::Value(point, Variable::result(line, value)));
        };
        if !command.accepts(rest) {
            return Err(Error::Invalid(format!("usage: {}", command.usage())));
        }
        let text = match command.verb {
            Verb::Approve | Verb::Deny | Verb::Answer => {
                // From a caller's frame too, the gate that is shown is the one that its thread is at.
                let thread = focus.ok().map(|focus| focus.thread);
                answer(session, thread, command.verb, rest).await?
            }
            verb => self.run(session, focus, verb, rest)?,
        };
        Ok(Response::Text(text))
    }

    /// An editor does not report every click, so when it has `shown` one thread and a command has
    /// chosen another, there is no telling which gate the person is looking at.
    pub(crate) fn refuse_unclear_answer(&self, shown: &Focus, line: &str) -> Result<(), Error> {
        let (Some(chosen), Some((command, _))) = (&self.focus, Command::of(line)) else {
            return Ok(());
        };
        let (shown, chosen) = (&shown.thread.step, &chosen.thread.step);
        if shown == chosen || !matches!(command.verb, Verb::Approve | Verb::Deny | Verb::Answer) {
            return Ok(());
        }
        Err(Error::Invalid(format!(
            "the editor shows `{shown}` and the console `{chosen}`: choose with `gate TASK` first"
        )))
    }

    fn run(
        &mut self,
        session: &mut Session,
        focus: Result<Focus, Error>,
        verb: Verb,
        rest: &str,
    ) -> Result<String, Error> {
        match verb {
            Verb::Go(motion) => session.go(motion)?,
            Verb::Pause => session.pause(),
            Verb::Gate => session.select_gate(rest)?,
            Verb::Restart => session.restart(None)?,
            Verb::Terminate => session.terminate(),
            Verb::Quit => session.leave(),
            Verb::Help => return Ok(grammar::help()),
            Verb::Gates => return Ok(show::gates(session)),
            Verb::Threads => return Ok(show::threads(session)),
            Verb::Stack | Verb::Frame | Verb::Thread => {
                return self.look(session, focus?, verb, rest);
            }
            Verb::Apply => return session.apply().map(|()| "applied".to_owned()),
            Verb::Discard => return session.discard().map(|()| "discarded".to_owned()),
            Verb::Break
            | Verb::Log
            | Verb::Watch
            | Verb::Catch
            | Verb::Uncatch
            | Verb::Delete
            | Verb::Breakpoints => {
                let point = focus.ok().map(|focus| focus.frame);
                return breakpoints::run(session, point.as_ref(), verb, rest);
            }
            _ => return run_at(session, &focus?.frame, verb, rest),
        }
        Ok(String::new())
    }

    /// `stack`, after `frame` or `thread` has moved the focus.
    fn look(
        &mut self,
        session: &mut Session,
        focus: Focus,
        verb: Verb,
        rest: &str,
    ) -> Result<String, Error> {
        let number = || {
            rest.parse()
                .map_err(|_| Error::Invalid(format!("`{rest}` is not a number")))
        };
        session.threads();
        let thread = match verb {
            Verb::Thread => session.thread(number()?)?,
            _ => focus.thread,
        };
        let stack = session.run.spot(&thread).stack();
        if verb != Verb::Stack {
            let index = if verb == Verb::Frame { number()? } else { 0 };
            let frame = stack.get(index).ok_or(Error::Stale("frame"))?;
            let frame = frame.point.clone();
            self.focus = Some(Focus { frame, thread });
        }
        Ok(show::stack(&session.run, &stack))
    }
}

/// The commands that act on, or look from, a point.
fn run_at(session: &mut Session, point: &Point, verb: Verb, rest: &str) -> Result<String, Error> {
    let (word, tail) = first_word(rest);
    let tail = tail.strip_prefix('=').unwrap_or(tail).trim_start();
    Ok(match verb {
        Verb::Scopes => show::scopes(&session.run.spot(point), rest)?,
        Verb::List => show::source(&session.run.spot(point)),
        Verb::Print => whole(&*evaluate(session, point, rest)?),
        Verb::Why => session
            .run
            .spot(point)
            .why(&step_named(session, Some(point), rest)?),
        Verb::Save => save(session, point, rest)?,
        Verb::Retry => session.retry(&step_named(session, Some(point), rest)?)?,
        Verb::Skip => {
            let value = value_of(session, point, rest)?;
            let shown = brief(&value);
            format!(
                "{} is skipped, and {shown} stands in for it",
                session.skip(point, value)?
            )
        }
        Verb::Set => {
            let (path, text) = assignment(rest)?;
            let value = value_of(session, point, text)?;
            let shown = brief(&value);
            session.set(point, path, value)?;
            format!("{path} = {shown} (override)")
        }
        Verb::Pin => {
            let step = step_named(session, Some(point), word)?;
            let settled = session.run.spot(point).view.settlement(&step);
            let value = match settled.and_then(|settled| settled.outcome.payload.value.as_deref()) {
                _ if !tail.is_empty() => value_of(session, point, tail)?,
                Some(output) => output.clone(),
                None => {
                    return Err(Error::Invalid(format!(
                        "`{step}` has no output to keep: give one"
                    )));
                }
            };
            let said = format!("{step} is pinned to {}", brief(&value));
            session.pin(step, Some(value))?;
            said
        }
        Verb::Unpin => {
            session.pin(step_named(session, Some(point), rest)?, None)?;
            format!("{rest} is no longer pinned")
        }
        _ => preview(session, point, rest)?,
    })
}

/// The diff of the write at the cursor, if there is one, or else what a retry would run.
fn preview(session: &mut Session, point: &Point, rest: &str) -> Result<String, Error> {
    if rest.is_empty()
        && let Some(diff) = session.preview_write()?
    {
        return Ok(diff);
    }
    let task = match first_word(rest) {
        ("retry", task) => task,
        _ => rest,
    };
    session.preview_retry(&step_named(session, Some(point), task)?)
}

async fn answer(
    session: &mut Session,
    point: Option<Point>,
    verb: Verb,
    rest: &str,
) -> Result<String, Error> {
    let gate = session.shown_gate(point.as_ref())?;
    let reason = (!rest.is_empty()).then(|| rest.to_owned());
    let (value, reason) = match (verb, gate.question.mode) {
        (Verb::Answer, _) => (Given::Text(unquoted(rest)), None),
        (_, Mode::Confirm) => (Given::Json((verb == Verb::Approve).into()), reason),
        (_, mode) => {
            let message = format!(
                "`{}` asks for {} and not for a yes or no",
                gate.task,
                match mode {
                    Mode::Choice => "a choice",
                    _ => "a text",
                }
            );
            return Err(Reply::new(Code::InvalidAnswer, message, "answer VALUE").into());
        }
    };
    let decision = session
        .answer(Addressee::Shown(point.as_ref()), value, reason)
        .await?;
    Ok(format!(
        "{} · continue to go on",
        describe_decision(&decision)
    ))
}

fn save(session: &Session, point: &Point, rest: &str) -> Result<String, Error> {
    // An expression and a path may both hold spaces, so the path starts where the expression ends.
    let splits = rest
        .rmatch_indices(char::is_whitespace)
        .map(|(at, _)| rest.split_at(at));
    let (expression, path) = (splits.take(64))
        .find(|(expression, _)| inspect::parse(expression).is_ok())
        .ok_or_else(|| Error::invalid("usage: save EXPR PATH"))?;
    let text = whole(&*evaluate(session, point, expression)?);
    let path = session
        .settings()
        .ok_or(Error::NoRun)?
        .root
        .join(unquoted(path.trim()));
    match std::fs::write(&path, &text) {
        Ok(()) => Ok(format!("saved {} bytes to {}", text.len(), path.display())),
        Err(error) => Err(Error::Invalid(format!(
            "cannot write {}: {error}",
            path.display()
        ))),
    }
}

/// `PATH VALUE` or `PATH = VALUE`.
fn assignment(text: &str) -> Result<(&str, &str), Error> {
    let end = text.find(|c: char| c == '=' || c.is_whitespace());
    let (path, rest) = text.split_at(end.ok_or_else(|| Error::invalid("usage: set PATH VALUE"))?);
    let rest = rest.trim_start();
    Ok((path, rest.strip_prefix('=').unwrap_or(rest)))
}

fn unquoted(text: &str) -> String {
    serde_json::from_str(text).unwrap_or_else(|_| text.to_owned())
}
