//! The console's commands: their names, and their help.

use std::fmt::Write;

use crate::session::Motion;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verb {
    Approve,
    Deny,
    Answer,
    Gates,
    Gate,
    Go(Motion),
    Pause,
    Break,
    Log,
    Watch,
    Catch,
    Uncatch,
    Delete,
    Breakpoints,
    Stack,
    Frame,
    Threads,
    Thread,
    Scopes,
    List,
    Print,
    Why,
    Save,
    Retry,
    Skip,
    Set,
    Pin,
    Unpin,
    Preview,
    Apply,
    Discard,
    Restart,
    Terminate,
    Quit,
    Help,
}

pub(super) struct Command {
    pub(super) verb: Verb,
    /// Its name, then any short forms.
    pub(super) names: &'static [&'static str],
    pub(super) takes: &'static str,
    pub(super) help: &'static str,
}

const fn command(
    verb: Verb,
    names: &'static [&'static str],
    takes: &'static str,
    help: &'static str,
) -> Command {
    Command {
        verb,
        names,
        takes,
        help,
    }
}

#[rustfmt::skip]
pub(super) const COMMANDS: &[Command] = &[
    command(Verb::Approve, &["approve"], "[REASON]", "Say yes to the gate that is shown"),
    command(Verb::Deny, &["deny"], "[REASON]", "Say no to it"),
    command(Verb::Answer, &["answer"], "VALUE", "Give it a text or a choice"),
    command(Verb::Gates, &["gates"], "", "List the gates that wait"),
    command(Verb::Gate, &["gate"], "TASK", "Show another gate, by its task or its ticket"),
    command(Verb::Go(Motion::Continue), &["continue", "c"], "", "Run to the next breakpoint or gate"),
    command(Verb::Go(Motion::Over), &["next", "n"], "", "Run one step"),
    command(Verb::Go(Motion::Into), &["step", "s"], "", "Enter an iteration, attempt, child workflow, turn or tool call"),
    command(Verb::Go(Motion::Out), &["out", "finish"], "", "Finish the enclosing step"),
    command(Verb::Go(Motion::Back), &["back"], "", "Look one step back"),
    command(Verb::Go(Motion::Reverse), &["reverse"], "", "Look back to the previous breakpoint"),
    command(Verb::Pause, &["pause"], "", "Stop a run that is going"),
    command(Verb::Break, &["break", "b"], "WHERE [hits N] [if EXPR]", "Stop at a task, LINE, FILE:LINE or tool pattern"),
    command(Verb::Log, &["log"], "WHERE MESSAGE", "Print a message there, with each {EXPR} filled in"),
    command(Verb::Watch, &["watch"], "TASK [hits N] [if EXPR]", "Stop when a task settles"),
    command(Verb::Catch, &["catch"], "FILTER", "Stop at each fail, error, denied, skip or effect"),
    command(Verb::Uncatch, &["uncatch"], "FILTER", "Turn a filter off"),
    command(Verb::Delete, &["delete"], "[ID]", "Remove one breakpoint, or all"),
    command(Verb::Breakpoints, &["breakpoints"], "", "List the breakpoints and filters"),
    command(Verb::Stack, &["stack", "where", "bt"], "", "Show the stack"),
    command(Verb::Frame, &["frame"], "N", "Look from another frame"),
    command(Verb::Threads, &["threads"], "", "List the other gates and calls in flight"),
    command(Verb::Thread, &["thread"], "N", "Look from one of those"),
    command(Verb::Scopes, &["scopes", "vars"], "[SCOPE]", "Show the variables"),
    command(Verb::List, &["list", "l"], "", "Show the task's source"),
    command(Verb::Print, &["print", "p"], "EXPR", "Show all of a value"),
    command(Verb::Why, &["why"], "[TASK]", "Explain a task's status"),
    command(Verb::Save, &["save"], "EXPR PATH", "Write a value to a file"),
    command(Verb::Retry, &["retry", "fork"], "[TASK]", "Run a step again from the file as now saved"),
    command(Verb::Skip, &["skip"], "[VALUE]", "Let a value stand in for this step"),
    command(Verb::Set, &["set"], "PATH VALUE", "Override an argument or tasks.NAME.output"),
    command(Verb::Pin, &["pin"], "TASK [VALUE]", "Keep this output, or give one, in place of running a task"),
    command(Verb::Unpin, &["unpin"], "TASK", "Let it run again"),
    command(Verb::Preview, &["preview"], "[retry [TASK]]", "Show the diff of this write, or what a retry would run"),
    command(Verb::Apply, &["apply"], "", "Make the write that was previewed"),
    command(Verb::Discard, &["discard"], "", "Skip it"),
    command(Verb::Restart, &["restart"], "", "Cancel the run and start another"),
    command(Verb::Terminate, &["terminate"], "", "Cancel the run"),
    command(Verb::Quit, &["quit", "q"], "", "Park the run and leave"),
    command(Verb::Help, &["help"], "", "Show this list"),
];

impl Command {
    /// The command that `line` starts with, and the rest of the line.
    pub(super) fn of(line: &str) -> Option<(&'static Self, &str)> {
        let (word, rest) = first_word(line);
        let command = COMMANDS
            .iter()
            .find(|command| command.names.contains(&word))?;
        Some((command, rest))
    }

    pub(super) fn usage(&self) -> String {
        format!("{} {}", self.names[0], self.takes)
            .trim_end()
            .to_owned()
    }

    /// Whether `rest` is there when it must be, and only if it may be.
    pub(super) fn accepts(&self, rest: &str) -> bool {
        self.takes.starts_with('[') || self.takes.is_empty() == rest.is_empty()
    }
}

pub(super) fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word, rest.trim_start())
}

pub(super) fn help() -> String {
    let mut text = String::new();
    for command in COMMANDS {
        write!(text, "{:<32}{}", command.usage(), command.help).ok();
        if let [_, short @ ..] = command.names
            && !short.is_empty()
        {
            write!(text, " (or {})", short.join(", ")).ok();
        }
        text.push('\n');
    }
    text + "Anything else is an expression, such as tasks.draft.output or size(with.items)."
}
