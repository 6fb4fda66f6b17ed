//! `nika:glob` and `nika:grep`: walks over permitted folders, which follow no link to a folder.

use std::borrow::Cow;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use globset::{Glob, GlobBuilder, GlobSet};
use holdpoint_language::permits::literal_prefix;
use holdpoint_protocol::Failure;
use regex::{Regex, RegexBuilder};
use serde_json::{Value, json};
use unicode_normalization::UnicodeNormalization;
use walkdir::{DirEntry, WalkDir};

use super::{Args, excerpt, failed, invalid};
use crate::files::{Access, Files, MAX_FILE_BYTES};

const GLOB_FAILED: &str = "NIKA-BUILTIN-GLOB-002";
const GREP_FAILED: &str = "NIKA-BUILTIN-GREP-002";
const MAX_WALKED: usize = 1_000_000;
const MAX_LINES_FOUND: usize = 100_000;
const MAX_PATTERN_BYTES: usize = 4 << 10;

/// As in a shell, a wildcard passes over hidden names unless the pattern asks for one.
pub(super) fn glob(args: Args, files: &Files) -> Result<Value, Failure> {
    let pattern = args.required("pattern");
    let folder = literal_prefix(pattern);
    // With no folder in the pattern, the paths found have none either.
    let (shown, wildcards) = match pattern.strip_prefix(folder) {
        Some(rest) if rest.is_empty() || rest.starts_with('/') || folder == "/" => {
            (folder, rest.trim_start_matches('/'))
        }
        _ => ("", pattern),
    };
    let wanted = glob_set([wildcards])?;
    let excluded = glob_set(args.texts("exclude"))?;
    let hidden_too =
        wildcards.starts_with('.') || ["/.", "{.", ",."].iter().any(|dot| wildcards.contains(dot));
    let walk = Walk {
        start: folder,
        shown,
        depth: match wildcards {
            "" => 0,
            _ if wildcards.contains("**") => usize::MAX,
            _ => wildcards.split('/').count(),
        },
        code: GLOB_FAILED,
    };
    let mut found = walk.files(files, |name| hidden_too || !name.starts_with('.'))?;
    found.retain(|Found { path, is_link, .. }| {
        let below = path[shown.len()..].trim_start_matches('/');
        let parent = &path[..path.rfind('/').unwrap_or(0)];
        let is_in = |set: &GlobSet, path| set.is_match(&*composed(path));
        if !is_in(&wanted, below) || is_in(&excluded, without_dot(path)) || is_in(&excluded, below)
        {
            false
        } else if *is_link {
            files
                .permit(Access::Read, path)
                .is_ok_and(|target| target.as_path().is_file())
        } else {
            // Whoever may read a folder may know the names in it.
            !below.contains('/') || files.may_name(path) || files.may_name(parent)
        }
    });
    found.iter().map(|found| found.name(GLOB_FAILED)).collect()
}

/// An accent is one character with its letter, or two in a name that came from a Mac.
fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        text.into()
    } else {
        text.nfc().collect()
    }
}

fn glob_set<'a>(patterns: impl IntoIterator<Item = &'a str>) -> Result<GlobSet, Failure> {
    let malformed = |why: String| invalid("NIKA-BUILTIN-GLOB-001", excerpt(&why));
    let compile = |pattern: &str| -> Result<Glob, Failure> {
        if pattern.len() > MAX_PATTERN_BYTES {
            return Err(malformed(format!(
                "a pattern is at most {MAX_PATTERN_BYTES} bytes"
            )));
        }
        let glob = GlobBuilder::new(&composed(without_dot(pattern)))
            .literal_separator(true)
            .build();
        glob.map_err(|error| malformed(error.to_string()))
    };
    let globs: Vec<_> = patterns
        .into_iter()
        .map(compile)
        .collect::<Result<_, _>>()?;
    GlobSet::new(globs).map_err(|error| malformed(error.to_string()))
}

fn without_dot(path: &str) -> &str {
    path.strip_prefix("./").unwrap_or(path)
}

/// Passes over links, binary files, and the records that Git and Holdpoint keep.
pub(super) fn grep(args: Args, files: &Files) -> Result<Value, Failure> {
    let pattern = RegexBuilder::new(args.required("pattern"))
        .case_insensitive(args.flag("case_insensitive") == Some(true))
        .build()
        .map_err(|error| invalid("NIKA-BUILTIN-GREP-001", excerpt(&error.to_string())))?;
    let start = args.text("path").unwrap_or(".");
    if !files.permit(Access::Read, start)?.as_path().exists() {
        return Err(failed(GREP_FAILED, format!("`{start}` does not exist")));
    }
    let walk = Walk {
        start,
        shown: start,
        depth: usize::MAX,
        code: GREP_FAILED,
    };
    let found = walk.files(files, |name| {
        !matches!(name, ".git" | ".nika" | ".holdpoint")
    })?;
    let mut lines = Vec::new();
    let mut bytes_found = 0;
    for file in found.iter().filter(|found| !found.is_link) {
        let path = &file.path;
        let is_text = |start: &[u8]| !start.contains(&0) || Encoding::for_bom(start).is_some();
        let bytes = (files
            .permit_found(path, &file.real)?
            .read_if(MAX_FILE_BYTES, is_text))
        .map_err(|error| failed(GREP_FAILED, format!("cannot read `{path}`: {error}")))?;
        let Some(bytes) = bytes else { continue };
        let (text, _, is_malformed) = UTF_8.decode(&bytes);
        if is_malformed && let Some(index) = missed_line(&pattern, &text, &bytes) {
            let message = format!(
                "line {} of `{path}` is not UTF-8, and matches as Windows-1252; save the file as \
                 UTF-8, or `read` it with its `encoding`",
                index + 1
            );
            return Err(failed(GREP_FAILED, message));
        }
        for (line, text) in (1..)
            .zip(text.lines())
            .filter(|(_, text)| pattern.is_match(text))
        {
            bytes_found += text.len();
            if lines.len() == MAX_LINES_FOUND || bytes_found > MAX_FILE_BYTES {
                let limit = format!("{MAX_LINES_FOUND} lines or {} MiB", MAX_FILE_BYTES >> 20);
                return Err(failed(
                    GREP_FAILED,
                    format!("the pattern finds more than {limit}"),
                ));
            }
            lines.push(json!({"path": file.name(GREP_FAILED)?, "line": line, "match": text}));
        }
    }
    Ok(lines.into())
}

/// A malformed line of `text` where an accent of `pattern` would be missed in silence.
fn missed_line(pattern: &Regex, text: &str, bytes: &[u8]) -> Option<usize> {
    if pattern.as_str().is_ascii() {
        return None;
    }
    let (western, ..) = WINDOWS_1252.decode(bytes);
    text.lines()
        .zip(western.lines())
        .position(|(line, western)| {
            line.contains(char::REPLACEMENT_CHARACTER)
                && !pattern.is_match(line)
                && pattern.is_match(western)
        })
}

struct Walk<'a> {
    /// The folder or the file to start from, which must be permitted.
    start: &'a str,
    /// How the paths found spell `start`.
    shown: &'a str,
    depth: usize,
    code: &'static str,
}

struct Found {
    /// As the call spelt its start, and with marks for any bytes that are not UTF-8.
    path: String,
    is_exact: bool,
    real: PathBuf,
    is_link: bool,
}

impl Found {
    /// The path for a result, which another task must be able to open.
    fn name(&self, code: &'static str) -> Result<&str, Failure> {
        if self.is_exact {
            return Ok(&self.path);
        }
        let message = format!("the name of `{}` is not UTF-8; rename it", self.path);
        Err(failed(code, message))
    }
}

impl Walk<'_> {
    /// The files and links under names that `enter` accepts, sorted by path.
    fn files(&self, files: &Files, enter: impl Fn(&str) -> bool) -> Result<Vec<Found>, Failure> {
        let start = files.permit(Access::Read, self.start)?;
        let cannot =
            |why: String| failed(self.code, format!("cannot list `{}`: {why}", self.start));
        let visible = |entry: &DirEntry| {
            entry.depth() == 0
                || enter(&entry.file_name().to_string_lossy()) && !files.is_forbidden(entry.path())
        };
        let entries = WalkDir::new(start.as_path())
            .max_depth(self.depth)
            .into_iter();
        let mut found = Vec::new();
        for (walked, entry) in entries.filter_entry(visible).enumerate() {
            if walked == MAX_WALKED {
                return Err(cannot(format!("it holds more than {MAX_WALKED} entries")));
            }
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) if is_gone(&error) => continue,
                Err(error) => return Err(cannot(error.to_string())),
            };
            let is_link = entry.file_type().is_symlink();
            if is_link || entry.file_type().is_file() {
                let path = match entry.path().strip_prefix(start.as_path()) {
                    Ok(below) if entry.depth() > 0 => Path::new(self.shown).join(below),
                    _ => self.shown.into(),
                };
                found.push(Found {
                    path: path.to_string_lossy().into_owned(),
                    is_exact: path.to_str().is_some(),
                    real: entry.into_path(),
                    is_link,
                });
            }
        }
        found.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        Ok(found)
    }
}

fn is_gone(error: &walkdir::Error) -> bool {
    error
        .io_error()
        .is_some_and(|error| error.kind() == ErrorKind::NotFound)
}
