//! The terminal front end: the debug console, with the source line shown at each stop.

mod keyboard;

use std::io;

use holdpoint_protocol::Status;
use holdpoint_protocol::approval::Gate;
use tokio::signal::unix::{SignalKind, signal};

use self::keyboard::{Key, Keyboard};
use crate::console::{Console, Focus, Response, complete};
use crate::inspect::preview;
use crate::point::Phase;
pub use crate::session::Channel;
use crate::session::{Reason, Session, Update, how_to_answer};
use crate::{Error, Settings};

const AT_FIRST: &str =
    "`next` runs a step, `continue` goes on, `scopes` shows values, `help` lists the rest";
const AFTER_FAILURE: &str =
    "save a fix and `retry`, `skip VALUE` to stand in for it, or `continue`";

/// Shows the session to a person. Every text may quote a workflow or what it produced.
pub trait Screen {
    fn output(&mut self, channel: Channel, text: &str) -> io::Result<()>;
    /// A question, what it releases, and the commands that answer it.
    fn gate(&mut self, gate: &Gate, commands: &str) -> io::Result<()>;
    fn stop(&mut self, stop: &Stop<'_>) -> io::Result<()>;
    /// A command had no effect.
    fn error(&mut self, error: &Error) -> io::Result<()>;
}

/// Where the run has stopped.
pub struct Stop<'a> {
    /// As the Debug Adapter Protocol names it.
    pub reason: &'a str,
    pub description: &'a str,
    /// The file's name, the line's number and its text.
    pub line: Option<(&'a str, u32, &'a str)>,
    /// What can be typed here, where that is not plain.
    pub hint: Option<&'a str>,
}

/// A session in a terminal.
pub struct Terminal {
    session: Session,
    console: Console,
    has_stopped_before: bool,
    exit_status: u8,
}

impl Terminal {
    pub async fn open(settings: Settings) -> Result<Self, Error> {
        let mut session = Session::default();
        session.open(settings).await?;
        session.configure();
        Ok(Self {
            session,
            console: Console::default(),
            has_stopped_before: false,
            exit_status: 0,
        })
    }

    /// Takes commands until the run ends, and returns its exit status. A command is read only at a
    /// stop, so piped input works as typed input does. At its end the run is parked.
    pub async fn run(mut self, screen: &mut dyn Screen) -> io::Result<u8> {
        let result = self.converse(screen).await;
        // Only a screen that has gone away leaves a run unfinished.
        self.session.leave();
        self.session.wind_up().await;
        result.map(|()| self.exit_status)
    }

    async fn converse(&mut self, screen: &mut dyn Screen) -> io::Result<()> {
        let mut keyboard = Keyboard::open();
        let mut interrupts = signal(SignalKind::interrupt())?;
        let mut terminations = signal(SignalKind::terminate())?;
        let mut hangups = signal(SignalKind::hangup())?;
        loop {
            let is_busy = self.session.advance();
            self.show(screen)?;
            if self.session.has_ended() {
                return Ok(());
            } else if self.session.stop().is_ok() && !is_busy {
                keyboard.ask();
            }
            tokio::select! {
                key = keyboard.next() => match key {
                    Key::Line(line) => self.execute(&line, screen).await?,
                    Key::Tab(line, reply) => {
                        let point = self.session.cursor().ok();
                        let (start, found) = complete(&self.session, point.as_ref(), &line);
                        reply.send((start, found.into_iter().map(|c| c.text).collect())).ok();
                    }
                    Key::End(error) => {
                        error.map_or(Ok(()), |error| screen.error(&error))?;
                        self.session.leave();
                    }
                },
                _ = interrupts.recv() => self.signal(Session::pause),
                _ = terminations.recv() => self.signal(Session::leave),
                _ = hangups.recv() => self.session.leave(),
                () = self.session.wait(is_busy) => {}
            }
        }
    }

    /// While the run is winding down, a signal stops the wait for that.
    fn signal(&mut self, act: fn(&mut Session)) {
        if self.session.is_winding_down() {
            self.session.abort();
        } else {
            act(&mut self.session);
        }
    }

    async fn execute(&mut self, line: &str, screen: &mut dyn Screen) -> io::Result<()> {
        if line.trim().is_empty() {
            return Ok(());
        }
        let cursor = self.session.cursor().map(Focus::on);
        let text = match self.console.execute(&mut self.session, cursor, line).await {
            Ok(Response::Text(text)) if text.is_empty() => return Ok(()),
            Ok(Response::Text(text)) => text,
            Ok(Response::Value(_, variable)) => variable.value().map(preview).unwrap_or_default(),
            Err(error) => return screen.error(&error),
        };
        screen.output(Channel::Debugger, &(text + "\n"))
    }

    fn show(&mut self, screen: &mut dyn Screen) -> io::Result<()> {
        let mut has_stopped = false;
        for update in self.session.take_updates() {
            match update {
                Update::Output { channel, text, .. } => screen.output(channel, &text)?,
                Update::Asked(gate) => screen.gate(&gate, &how_to_answer(&gate))?,
                Update::Stopped => has_stopped = true,
                Update::Ended(status) => {
                    self.exit_status = status.unwrap_or(Status::Success.exit_status());
                }
                _ => {}
            }
        }
        let (Ok(stop), true) = (self.session.stop(), has_stopped) else {
            return Ok(());
        };
        self.console = Console::default();
        let is_first = !std::mem::replace(&mut self.has_stopped_before, true);
        let location = self.session.run.spot(&stop.point).site.location();
        let name = location.map(|location| location.file.name());
        screen.stop(&Stop {
            reason: stop.reason.as_str(),
            description: &stop.describe(&self.session.run),
            line: location.zip(name.as_deref()).and_then(|(location, name)| {
                Some((name, location.line, location.file.line(location.line)?))
            }),
            hint: match (stop.reason, &stop.point.phase, stop.point.hold()) {
                (_, Phase::Failed(_), Some(_)) => Some(AFTER_FAILURE),
                (Reason::Entry, ..) if is_first => Some(AT_FIRST),
                _ => None,
            },
        })
    }
}
