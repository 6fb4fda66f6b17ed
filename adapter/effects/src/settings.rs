//! Reads small files of settings, `.env` among them, and the variables that they refer to.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::Environment;
use crate::value::without_bom;

/// The largest file of secrets or settings, also once its variables are expanded.
const MAX_FILE_BYTES: usize = 1 << 20;

/// No line is quoted, since any may hold a secret.
#[derive(Debug, thiserror::Error)]
pub enum EnvFileError {
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{}: line {line} {fault}", path.display())]
    Malformed {
        path: PathBuf,
        line: usize,
        fault: &'static str,
    },
}

/// The variables of a `.env` file. Outside single quotes, `$NAME` is that of an earlier line, or
/// else of `ambient`. One that neither has is an error, as it may be part of a password.
pub fn read_env_file(path: &Path, ambient: &Environment) -> Result<Environment, EnvFileError> {
    let text = read_small_text(path).map_err(|cause| EnvFileError::Unreadable {
        path: path.to_owned(),
        cause,
    })?;
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut reader = Reader {
        rest: &text,
        ambient,
        read: Environment::new(),
        room: MAX_FILE_BYTES,
    };
    while reader.reach_entry() {
        let start = text.len() - reader.rest.len();
        reader.entry().map_err(|fault| EnvFileError::Malformed {
            path: path.to_owned(),
            line: text[..start].matches('\n').count() + 1,
            fault,
        })?;
    }
    Ok(reader.read)
}

/// The UTF-8 text of a small file, without its byte-order mark.
pub(crate) fn read_small_text(path: &Path) -> io::Result<String> {
    let text = io::read_to_string(File::open(path)?.take(MAX_FILE_BYTES as u64 + 1))?;
    if text.len() > MAX_FILE_BYTES {
        return Err(io::Error::other("it is larger than 1 MiB"));
    }
    Ok(without_bom(&text).to_owned())
}

/// The value of `NAME` or `NAME:-default`.
pub(crate) fn resolve<'a>(
    reference: &'a str,
    lookup: impl FnOnce(&str) -> Option<&'a String>,
) -> Option<&'a str> {
    match reference.split_once(":-") {
        Some((name, default)) => {
            let value = lookup(name).filter(|value| !value.is_empty());
            Some(value.map_or(default, String::as_str))
        }
        None => lookup(reference).map(String::as_str),
    }
}

/// Its errors complete a sentence about a line.
struct Reader<'a> {
    rest: &'a str,
    ambient: &'a Environment,
    read: Environment,
    /// How many more bytes variables may expand to.
    room: usize,
}

impl<'a> Reader<'a> {
    /// Passes over blank lines and comments, and says whether anything is left.
    fn reach_entry(&mut self) -> bool {
        loop {
            self.rest = self.rest.trim_start();
            if !self.rest.starts_with('#') {
                return !self.rest.is_empty();
            }
            self.line();
        }
    }

    fn line(&mut self) -> &'a str {
        let line;
        (line, self.rest) = self.rest.split_once('\n').unwrap_or((self.rest, ""));
        line
    }

    fn entry(&mut self) -> Result<(), &'static str> {
        let entry = self.rest.strip_prefix("export ").unwrap_or(self.rest);
        let (name, value) = (entry.split_once('='))
            .map(|(name, value)| (name.trim_matches(is_blank), value))
            .filter(|(name, _)| !name.is_empty())
            .filter(|(name, _)| {
                name.chars()
                    .all(|c| is_in_name(c) || matches!(c, '.' | '-'))
            })
            .ok_or("is not NAME=value")?;
        let value = match value.trim_start_matches(is_blank).split_at_checked(1) {
            Some(("'", rest)) => self.quoted(rest, rest.find('\''))?.to_owned(),
            Some(("\"", rest)) => {
                let written = self.quoted(rest, closing_quote(rest))?;
                self.expand(written, true)?
            }
            _ => {
                self.rest = value;
                let written = without_comment(self.line()).trim();
                self.expand(written, false)?
            }
        };
        self.read.insert(name.to_owned(), value);
        Ok(())
    }

    /// The text up to a closing quote, after which its line holds no more than a comment.
    fn quoted(&mut self, text: &'a str, end: Option<usize>) -> Result<&'a str, &'static str> {
        let end = end.ok_or("has a quote that is never closed")?;
        self.rest = &text[end + 1..];
        match self.line().trim_start().chars().next() {
            None | Some('#') => Ok(&text[..end]),
            Some(_) => Err("has text after its closing quote"),
        }
    }

    fn expand(&mut self, mut text: &str, is_quoted: bool) -> Result<String, &'static str> {
        let mut value = String::new();
        while let Some(at) = text.find(['$', '\\']) {
            value += &text[..at];
            let (piece, length) = match text.as_bytes()[at..] {
                [b'\\', b'$', ..] => ("$", 2),
                [b'\\', b'n', ..] if is_quoted => ("\n", 2),
                [b'\\', b'"' | b'\\', ..] if is_quoted => (&text[at + 1..at + 2], 2),
                [b'$', b'{' | b'_' | b'A'..=b'Z' | b'a'..=b'z', ..] => {
                    let (reference, length) = reference(&text[at..]).ok_or(UNSET)?;
                    let lookup = |name: &str| self.read.get(name).or(self.ambient.get(name));
                    let piece = resolve(reference, lookup).ok_or(UNSET)?;
                    self.room = (self.room.checked_sub(piece.len()))
                        .ok_or("makes the values larger than 1 MiB")?;
                    (piece, length)
                }
                _ => (&text[at..=at], 1),
            };
            value += piece;
            text = &text[at + length..];
        }
        Ok(value + text)
    }
}

const UNSET: &str = "uses a variable that is not set; put a value that holds `$` in single quotes";

/// What `$NAME` or `${…}` at the start of `text` refers to, and its length as written.
fn reference(text: &str) -> Option<(&str, usize)> {
    match text.strip_prefix("${") {
        Some(rest) => rest.find('}').map(|end| (&rest[..end], end + "${}".len())),
        None => (text[1..].split(|c| !is_in_name(c)).next()).map(|name| (name, name.len() + 1)),
    }
}

fn closing_quote(text: &str) -> Option<usize> {
    let mut is_escaped = false;
    text.bytes().position(|byte| {
        let closes = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        closes
    })
}

/// A `#` starts a comment only after a blank.
fn without_comment(line: &str) -> &str {
    let mut marks = line.match_indices('#').map(|(at, _)| &line[..at]);
    marks
        .find(|before| before.ends_with(is_blank))
        .unwrap_or(line)
}

fn is_blank(character: char) -> bool {
    character.is_whitespace() && character != '\n'
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Environment, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        let ambient = Environment::from([("MY_HOME".into(), "/home/zoé".into())]);
        read_env_file(file.path(), &ambient).map_err(|error| error.to_string())
    }

    #[test]
    fn a_value_is_read_as_it_was_meant() {
        for (text, value) in [
            ("\u{feff}B=1\r\n\r\n# note\rexport A=\"x\r\ny\"\r\n", "x\ny"),
            ("A = two words # a note", "two words"),
            ("A=\u{a0}é\nB=2", "é"),
            ("A=\nB=2", ""),
            ("A= # none", ""),
            ("A=#fff", "#fff"),
            ("A=it's", "it's"),
            (r"A=C:\new\5$", r"C:\new\5$"),
            (r#"A="\"\$MY_HOME\"\n\\" # a note"#, "\"$MY_HOME\"\n\\"),
            ("A='pa$$word # \\n'", "pa$$word # \\n"),
            ("A=\"$MY_HOME/${B:-b}\"", "/home/zoé/b"),
            ("MY_HOME=here\nA=${MY_HOME}", "here"),
        ] {
            assert_eq!(read(text).unwrap()["A"], value, "{text}");
        }
    }

    #[test]
    fn a_fault_is_located_and_not_quoted() {
        let doubling = format!("A=x\n{}", "A=$A$A\n".repeat(64));
        for (text, words) in [
            ("A=1\n\nhush\nB=2", "line 3 is not NAME=value"),
            ("A=pa$$hush", "line 1 uses a variable that is not set"),
            ("A=${hush", "line 1 uses a variable that is not set"),
            (
                "A=1\nB=\"hush\nC=3",
                "line 2 has a quote that is never closed",
            ),
            ("A='it's hush'", "line 1 has text after"),
            (&doubling, "larger than 1 MiB"),
        ] {
            let error = read(text).unwrap_err();
            assert!(error.contains(words) && !error.contains("hush"), "{error}");
        }
    }
}
