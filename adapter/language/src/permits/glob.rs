//! Matches paths and tool ids against patterns with `*`, `**`, `?` and `[a-z]`.
//!
//! Nothing is compiled, since most patterns are used a few times in a process that lives for
//! milliseconds. The subject may itself be a pattern: only a wildcard as wide matches one of its
//! wildcards, so a match then means containment.

pub(super) const WILDCARDS: [char; 3] = ['*', '?', '['];

/// Matches normalized paths. No wildcard stands for the root, the home folder or a `..`.
pub(super) fn matches_path(pattern: &str, path: &str) -> bool {
    let (pattern_anchor, pattern) = split_anchor(pattern);
    let (anchor, path) = split_anchor(path);
    pattern_anchor == anchor && matches_segments(&segments(pattern), &segments(path))
}

/// Whether `pattern` can match something below `directory`.
pub(super) fn reaches(pattern: &str, directory: &str) -> bool {
    let (pattern_anchor, pattern) = split_anchor(pattern);
    let (anchor, directory) = split_anchor(directory);
    let (pattern, directory) = (segments(pattern), segments(directory));
    pattern_anchor == anchor
        && (0..pattern.len()).any(|length| matches_segments(&pattern[..length], &directory))
}

/// Matches tool ids. No wildcard crosses the colon, but for `**` alone, which is every tool.
pub(super) fn matches_tool(pattern: &str, tool: &str) -> bool {
    match (pattern.split_once(':'), tool.split_once(':')) {
        (Some((pattern_space, pattern)), Some((space, tool))) => {
            let [pattern, tool] = [pattern, tool].map(|path| path.split('/').collect::<Vec<_>>());
            matches_name(pattern_space, space) && matches_segments(&pattern, &tool)
        }
        _ => pattern == "**",
    }
}

/// A pattern at least as wide, with `*` for each class. In a subject, the members of a class would
/// be taken for letters of the name.
pub(super) fn without_classes(pattern: &str) -> String {
    let widen = |segment: &str| {
        if !segment.contains('[') {
            return segment.to_owned();
        }
        let letters: Vec<char> = segment.chars().collect();
        let (mut rest, mut wide) = (letters.as_slice(), String::new());
        while let Some(&first) = rest.first() {
            let (letter, length) = class(rest).map_or((first, 1), |it| ('*', it.len() + 2));
            // Two stars alone would stand for any number of folders.
            if letter != '*' || !wide.ends_with('*') {
                wide.push(letter);
            }
            rest = &rest[length..];
        }
        wide
    };
    pattern.split('/').map(widen).collect::<Vec<_>>().join("/")
}

/// Splits off what places a path outside the project: `/`, `~` or its leading `..` segments.
fn split_anchor(path: &str) -> (&str, &str) {
    if let Some(rest) = path.strip_prefix('/') {
        return ("/", rest);
    }
    let outside = path.split('/').enumerate();
    let outside =
        outside.take_while(|&(index, segment)| segment == ".." || (index == 0 && segment == "~"));
    let length: usize = outside.map(|(_, segment)| segment.len() + 1).sum();
    path.split_at(length.saturating_sub(1))
}

fn segments(path: &str) -> Vec<&str> {
    path.split('/')
        .filter(|segment| !matches!(*segment, "" | "."))
        .collect()
}

fn matches_segments(pattern: &[&str], path: &[&str]) -> bool {
    matches_sequence(pattern, path, &"**", |pattern, segment| {
        (*segment != "**" && matches_name(pattern[0], segment)).then_some(1)
    })
}

fn matches_name(pattern: &str, name: &str) -> bool {
    if pattern == name || !pattern.contains(WILDCARDS) {
        return pattern == name;
    }
    let pattern: Vec<char> = pattern.chars().collect();
    let name: Vec<char> = name.chars().collect();
    matches_sequence(&pattern, &name, &'*', |pattern, &letter| {
        let plain = !WILDCARDS.contains(&letter);
        match (pattern[0], class(pattern)) {
            (_, Some(members)) => {
                (plain && class_contains(members, letter)).then_some(members.len() + 2)
            }
            ('?', _) => (plain || letter == '?').then_some(1),
            (literal, _) => (literal == letter).then_some(1),
        }
    })
}

/// The members of the `[…]` class that opens `pattern`.
fn class(pattern: &[char]) -> Option<&[char]> {
    let rest = pattern.strip_prefix(&['['])?;
    let end = rest.iter().skip(1).position(|&letter| letter == ']')?;
    Some(&rest[..=end])
}

fn class_contains(members: &[char], letter: char) -> bool {
    let (mut members, wanted) = match members {
        ['!' | '^', rest @ ..] => (rest, false),
        _ => (members, true),
    };
    loop {
        let (found, rest) = match members {
            [low, '-', high, rest @ ..] => ((*low..=*high).contains(&letter), rest),
            [member, rest @ ..] => (*member == letter, rest),
            [] => return !wanted,
        };
        if found {
            return wanted;
        }
        members = rest;
    }
}

/// Wildcard matching that returns only to the latest `star`, so no pattern takes exponential time.
///
/// `step` says how much of the pattern one item of the subject uses up, if they match.
fn matches_sequence<T: PartialEq>(
    pattern: &[T],
    subject: &[T],
    star: &T,
    step: impl Fn(&[T], &T) -> Option<usize>,
) -> bool {
    let (mut used, mut matched) = (0, 0);
    let mut retry = None;
    while let Some(item) = subject.get(matched) {
        let rest = &pattern[used..];
        if rest.first() == Some(star) {
            used += 1;
            retry = Some((used, matched));
        } else if let Some(length) = rest.first().and_then(|_| step(rest, item)) {
            used += length;
            matched += 1;
        } else if let Some((after_star, swallowed)) = retry {
            (used, matched) = (after_star, swallowed + 1);
            retry = Some((used, matched));
        } else {
            return false;
        }
    }
    pattern[used..].iter().all(|item| item == star)
}
