//! How things are shown. Styles go out through `anstream`, which drops them off a terminal.

pub(crate) mod findings;
pub(crate) mod gate;
mod text;

use std::io::{self, BufWriter, Write};

use anstream::AutoStream;
use anstream::stream::RawStream;
use anstyle::{AnsiColor, Style};
use holdpoint_protocol::reply::Reply;

pub(crate) use holdpoint_protocol::preview::duration;

pub(crate) use self::text::{Inert, InertLines, path, table};

pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(crate) const WARN: Style = AnsiColor::Yellow.on_default().bold();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();

/// Writes styled text to standard output, all at once.
pub(crate) fn print(text: &str) -> io::Result<()> {
    write_styled(io::stdout(), text)
}

/// Writes styled text to standard error. If that is closed, there is nobody left to tell.
pub(crate) fn report(text: &str) {
    write_styled(io::stderr(), text).ok();
}

/// Left to itself, `anstream` makes a system call for each piece between two styles that it drops.
fn write_styled(mut stream: impl RawStream, text: &str) -> io::Result<()> {
    let mut styled = AutoStream::new(Vec::new(), AutoStream::choice(&stream));
    styled.write_all(text.as_bytes())?;
    stream.write_all(&styled.into_inner())
}

/// Writes `value` to standard output as one line of JSON.
pub(crate) fn print_json(value: &impl serde::Serialize) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    serde_json::to_writer(&mut out, value)?;
    out.write_all(b"\n")?;
    out.flush()
}

/// A typed reply: its code, its sentence and the next step.
pub(crate) fn reply(reply: &Reply) -> String {
    let (code, message, next) = (reply.code, Inert(&reply.message), Inert(&reply.next));
    format!("{BAD}refused[{code}]{BAD:#}: {message}\n  {BOLD}next{BOLD:#}: {next}\n")
}

/// An error, followed by its causes.
pub(crate) fn error(error: &anyhow::Error) -> String {
    format!("{BAD}error{BAD:#}: {}\n", InertLines(format!("{error:#}")))
}
