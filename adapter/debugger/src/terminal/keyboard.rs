//! Reads lines on a thread of its own, so that calls in flight go on while a person thinks.

use std::io::{self, BufRead, IsTerminal, Read};
use std::sync::mpsc;

use rustix::termios::{OptionalActions, Termios, tcgetattr, tcsetattr};
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::DefaultHistory;
use rustyline::{CompletionType, Config, Context, Editor};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::Error;
use crate::console::{MAX_LINE_BYTES, check_length};

const PROMPT: &str = "(holdpoint) ";

pub(super) enum Key {
    Line(String),
    /// Asks where the last word of this text starts, and what it could be.
    Tab(String, mpsc::Sender<(usize, Vec<String>)>),
    /// With the reason, if the rest of the input cannot be read.
    End(Option<Error>),
}

pub(super) struct Keyboard {
    prompts: mpsc::Sender<()>,
    keys: UnboundedReceiver<Key>,
    is_asking: bool,
    /// The terminal's modes, to put back if the run ends while a line is being edited.
    modes: Option<Termios>,
}

/// Carries the editor's questions to the session.
struct Helper(UnboundedSender<Key>);

impl Keyboard {
    pub(super) fn open() -> Self {
        let (prompts, asked) = mpsc::channel();
        let (sender, keys) = unbounded_channel();
        std::thread::spawn(move || {
            let ending = if io::stdin().is_terminal() {
                edit_lines(&asked, &sender).or_else(|error| match error {
                    ReadlineError::Eof => Ok(()),
                    error => Err(unreadable(&error)),
                })
            } else {
                read_lines(&asked, &sender)
            };
            sender.send(Key::End(ending.err())).ok();
        });
        Self {
            prompts,
            keys,
            is_asking: false,
            modes: tcgetattr(io::stdin()).ok(),
        }
    }

    /// Prompts for a line, unless a prompt is showing.
    pub(super) fn ask(&mut self) {
        if !std::mem::replace(&mut self.is_asking, true) {
            self.prompts.send(()).ok();
        }
    }

    /// Cancel-safe.
    pub(super) async fn next(&mut self) -> Key {
        let Some(key) = self.keys.recv().await else {
            return std::future::pending().await;
        };
        self.is_asking = !matches!(key, Key::Line(_));
        key
    }
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        if let Some(modes) = &self.modes {
            tcsetattr(io::stdin(), OptionalActions::Now, modes).ok();
        }
    }
}

fn unreadable(error: &dyn std::error::Error) -> Error {
    Error::Invalid(format!("cannot read the input: {error}"))
}

/// From a pipe or a file.
fn read_lines(asked: &mpsc::Receiver<()>, keys: &UnboundedSender<Key>) -> Result<(), Error> {
    for () in asked {
        let mut line = String::new();
        let mut input = io::stdin().lock().take(MAX_LINE_BYTES as u64 + 1);
        if input
            .read_line(&mut line)
            .map_err(|error| unreadable(&error))?
            == 0
        {
            break;
        }
        check_length(&line)?;
        let line = line.trim_start_matches('\u{feff}').trim_end();
        keys.send(Key::Line(line.to_owned())).ok();
    }
    Ok(())
}

fn edit_lines(asked: &mpsc::Receiver<()>, keys: &UnboundedSender<Key>) -> rustyline::Result<()> {
    let config = Config::builder()
        .auto_add_history(true)
        .completion_type(CompletionType::List);
    let mut editor = Editor::<Helper, DefaultHistory>::with_config(config.build())?;
    editor.set_helper(Some(Helper(keys.clone())));
    for () in asked {
        let line = match editor.readline(PROMPT) {
            Err(ReadlineError::Interrupted) => String::new(),
            line => line?,
        };
        keys.send(Key::Line(line)).ok();
    }
    Ok(())
}

impl Completer for Helper {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        at: usize,
        _: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let (reply, completions) = mpsc::channel();
        self.0.send(Key::Tab(line[..at].to_owned(), reply)).ok();
        Ok(completions.recv().unwrap_or_default())
    }
}

impl rustyline::hint::Hinter for Helper {
    type Hint = String;
}

impl rustyline::highlight::Highlighter for Helper {}

impl rustyline::validate::Validator for Helper {}

impl rustyline::Helper for Helper {}
