//! The lexical form in which paths and their bounds are compared.

use std::borrow::Cow;

use super::glob::WILDCARDS;

/// Resolves `.` and `..` and collapses separators, without touching the disk.
///
/// The project's own folder is `.`, and a path that climbs out of it keeps its leading `..`.
pub fn normalize_path(path: &str) -> Cow<'_, str> {
    let bare = path.strip_prefix("./").unwrap_or(path);
    // `./~` is a file called `~`, which must not turn into the home folder.
    let tilde_file = !is_home(path) && path.split('/').any(|segment| segment == "~");
    if !tilde_file
        && bare
            .split('/')
            .all(|segment| !matches!(segment, "" | "." | ".."))
    {
        return bare.into();
    }
    let absolute = path.starts_with('/');
    let floor = usize::from(is_home(path));
    let mut kept: Vec<&str> = Vec::new();
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." if kept.len() > floor && kept.last() != Some(&"..") => drop(kept.pop()),
            ".." if absolute => {}
            _ => kept.push(segment),
        }
    }
    let prefix = match kept.first() {
        _ if absolute => "/",
        None => ".",
        Some(&"~") if tilde_file => "./",
        Some(_) => "",
    };
    format!("{prefix}{}", kept.join("/")).into()
}

/// Whether a path or a bound is absolute, under `~`, or climbs out with `..`.
pub fn escapes_project(path: &str) -> bool {
    let path = normalize_path(path);
    matches!(path.split('/').next(), Some("" | "~" | ".."))
}

/// The part of a pattern before its first segment with a wildcard: the folder that a walk starts
/// from, or the whole path if it has none.
pub fn literal_prefix(pattern: &str) -> &str {
    let Some(wildcard) = pattern.find(|letter| WILDCARDS.contains(&letter) || letter == '{') else {
        return pattern;
    };
    match pattern[..wildcard].rfind('/') {
        None => ".",
        Some(0) => "/",
        Some(end) => &pattern[..end],
    }
}

fn is_home(path: &str) -> bool {
    path.split('/').next() == Some("~")
}
