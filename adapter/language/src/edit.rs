//! Small edits to YAML that keep its comments, its layout and its line endings.
//!
//! A `value` is YAML text on one line, such as `"./out/**"` or `{ read: [a] }`.

use crate::yaml::{Entry, Kind, Node, Style};
use crate::{Edit, Span};

/// Texts are compared this many bytes at a time, which is far faster than one by one.
const CHUNK: usize = 64;

/// `text` with `edits` made. An edit that overlaps an earlier one is left out.
pub fn apply<'a>(text: &str, edits: impl IntoIterator<Item = &'a Edit>) -> String {
    let mut edits: Vec<&Edit> = edits.into_iter().collect();
    edits.sort_by_key(|edit| edit.span);
    let mut result = String::with_capacity(text.len());
    let mut done = 0;
    for edit in edits {
        if let Some(kept) = text
            .get(done..edit.span.start)
            .filter(|_| text.is_char_boundary(edit.span.end))
        {
            result.extend([kept, &edit.text]);
            done = edit.span.end;
        }
    }
    result + &text[done..]
}

/// Gives `key` this value in `map`, as its last entry if it is new. A null becomes a map.
pub fn set(map: Node<'_>, key: &str, value: &str) -> Edit {
    match map.entry(key) {
        Some(entry)
            if matches!(
                entry.value.style(),
                Style::Block | Style::Literal | Style::Folded
            ) =>
        {
            Edit::replace(
                Span::new(entry.key.span().end, entry.value.span().end),
                format!(": {value}"),
            )
        }
        Some(entry) => replace(entry.value, value),
        None if map.kind() == Kind::Map => append(map, &format!("{key}: {value}")),
        None => replace(map, &format!("{{ {key}: {value} }}")),
    }
}

/// Adds `value` at the end of `list`. A null becomes a list.
pub fn push(list: Node<'_>, value: &str) -> Edit {
    match (list.kind(), list.style()) {
        (Kind::List, Style::Block) => append(list, &format!("- {value}")),
        (Kind::List, _) => append(list, value),
        _ => replace(list, &format!("[{value}]")),
    }
}

/// Adds `key: value` to `map` just before `entry`, and above the comments that stand on it. Here
/// the value may also be a block that starts with a line ending.
pub fn insert_before(map: Node<'_>, entry: Entry<'_>, key: &str, value: &str) -> Edit {
    let text = map.document().text();
    let start = entry.key.span().start;
    let gap = if value.starts_with(['\r', '\n']) {
        ""
    } else {
        " "
    };
    let item = format!("{key}:{gap}{value}");
    if map.style() == Style::Flow {
        return Edit::insert(start, format!("{item}, "));
    }
    let (indent, newline) = (indent_of(entry.key), newline(text));
    let mut line = line_at(text, start);
    if !text[line.start..start].trim_ascii().is_empty() {
        return Edit::insert(start, format!("{item}{newline}{indent}"));
    }
    let comment = format!("{indent}#");
    while let Some(above) = line.start.checked_sub(1).map(|end| line_at(text, end))
        && text[above.range()].starts_with(&comment)
    {
        line = above;
    }
    Edit::insert(line.start, format!("{indent}{item}{newline}"))
}

/// Removes `entry` from `map`.
pub fn remove(map: Node<'_>, entry: Entry<'_>) -> Edit {
    let text = map.document().text();
    let span = entry.span();

    let mut others = map
        .entries()
        .map(Entry::span)
        .filter(|other| *other != span);
    if others.clone().next().is_none() {
        return Edit::replace(map.span(), "{}");
    }
    if map.style() == Style::Block
        && let (first, last) = (line_at(text, span.start), line_at(text, span.end))
        && text[first.start..span.start].trim_ascii().is_empty()
    {
        // A comment at the end of the entry stays, on a line of its own.
        let rest = text[span.end..last.end].trim_ascii_start();
        if !rest.is_empty() {
            return Edit::delete(Span::new(span.start, last.end - rest.len()));
        }
        let next_line = last.end + leading_newline(&text[last.end..]).map_or(0, str::len);
        return Edit::delete(Span::new(first.start, next_line));
    }
    match others.clone().find(|other| other.start > span.start) {
        Some(next) => Edit::delete(Span::new(span.start, next.start)),
        None => Edit::delete(Span::new(
            others.by_ref().last().map_or(span.start, |other| other.end),
            span.end,
        )),
    }
}

/// `text` as a double-quoted YAML scalar.
pub fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// The line that holds `offset`, without its ending, which is LF, CRLF or CR as it is in YAML.
pub fn line_at(text: &str, offset: usize) -> Span {
    let bytes = text.as_bytes();
    let splits_ending = bytes[..offset].ends_with(b"\r") && bytes[offset..].starts_with(b"\n");
    let (before, after) = bytes.split_at(offset - usize::from(splits_ending));
    let start = memchr::memrchr2(b'\n', b'\r', before).map_or(0, |at| at + 1);
    let rest = memchr::memchr2(b'\n', b'\r', after).unwrap_or(after.len());
    Span::new(start, before.len() + rest)
}

/// The number of the line on which `text` ends, counted from one.
pub fn last_line(text: &str) -> usize {
    1 + text.matches(['\r', '\n']).count() - text.matches("\r\n").count()
}

/// The line ending that `text` starts with, if any.
fn leading_newline(text: &str) -> Option<&'static str> {
    let endings = ["\r\n", "\n", "\r"];
    endings.into_iter().find(|ending| text.starts_with(ending))
}

/// The length of the longest start that two texts share.
pub fn common_prefix(one: &str, other: &str) -> usize {
    let chunks = one.as_bytes().chunks_exact(CHUNK);
    let same = CHUNK * count_equal(chunks, other.as_bytes().chunks_exact(CHUNK));
    let rest = count_equal(&one.as_bytes()[same..], &other.as_bytes()[same..]);
    one.floor_char_boundary(same + rest)
}

/// The length of the longest end that two texts share.
pub fn common_suffix(one: &str, other: &str) -> usize {
    let chunks = one.as_bytes().rchunks_exact(CHUNK);
    let same = CHUNK * count_equal(chunks, other.as_bytes().rchunks_exact(CHUNK));
    let rest = count_equal(one.bytes().rev().skip(same), other.bytes().rev().skip(same));
    one.len() - one.ceil_char_boundary(one.len() - same - rest)
}

fn count_equal<I: IntoIterator<Item: PartialEq>>(one: I, other: I) -> usize {
    let pairs = one.into_iter().zip(other);
    pairs.take_while(|(one, other)| one == other).count()
}

/// The line ending that `text` uses.
pub fn newline(text: &str) -> &'static str {
    leading_newline(&text[line_at(text, 0).end..]).unwrap_or("\n")
}

/// As many spaces as stand before `node` on its line.
pub fn indent_of(node: Node<'_>) -> String {
    let (text, start) = (node.document().text(), node.span().start);
    let before = &text[line_at(text, start).start..start];
    " ".repeat(before.trim_start_matches('\u{feff}').len())
}

fn replace(node: Node<'_>, value: &str) -> Edit {
    let gap = if node.span().is_empty() { " " } else { "" };
    Edit::replace(node.span(), format!("{gap}{value}"))
}

/// Adds `item`, as it is, after the last entry or item of `collection`.
pub(crate) fn append(collection: Node<'_>, item: &str) -> Edit {
    let text = collection.document().text();
    if collection.style() == Style::Block {
        let end = line_at(text, collection.span().end).end;
        return Edit::insert(
            end,
            format!("{}{}{item}", newline(text), indent_of(collection)),
        );
    }
    match collection.children().last() {
        Some(last) => Edit::insert(last.span().end, format!(", {item}")),
        None if collection.kind() == Kind::Map => {
            Edit::replace(collection.span(), format!("{{ {item} }}"))
        }
        None => Edit::replace(collection.span(), format!("[{item}]")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `text` after the edit that `make` gives for the node under `k`, with each line ending.
    fn assert_edits(text: &str, make: impl Fn(Node<'_>) -> Edit, expected: &str) {
        for newline in ["\n", "\r\n", "\r"] {
            let text = text.replace('\n', newline);
            let (document, _) = crate::yaml::parse(text.as_str());
            let edit = make(document.root().unwrap().get("k").unwrap());
            assert_eq!(apply(&text, [&edit]), expected.replace('\n', newline));
        }
    }

    #[test]
    fn set_follows_the_layout() {
        let set_b = |map: Node<'_>| set(map, "b", "2");
        assert_edits(
            "k:\n  a: 1 # one\nz: 0\n",
            set_b,
            "k:\n  a: 1 # one\n  b: 2\nz: 0\n",
        );
        assert_edits(
            "k:\n  a: |\n    t\n\n",
            set_b,
            "k:\n  a: |\n    t\n  b: 2\n\n",
        );
        assert_edits("k:\n  b:\n  - 1\n", set_b, "k:\n  b: 2\n");
        assert_edits("k: { a: 1, }", set_b, "k: { a: 1, b: 2, }");
        assert_edits("k: {}", set_b, "k: { b: 2 }");
        assert_edits("k: # none\n", set_b, "k: { b: 2 } # none\n");
    }

    #[test]
    fn push_follows_the_layout() {
        let push_b = |list: Node<'_>| push(list, "b");
        assert_edits("k:\n- a # one\n", push_b, "k:\n- a # one\n- b\n");
        assert_edits("k:\n  - a\n", push_b, "k:\n  - a\n  - b\n");
        assert_edits("k: [a]", push_b, "k: [a, b]");
        assert_edits("k: []", push_b, "k: [b]");
    }

    #[test]
    fn remove_keeps_comments_and_neighbours() {
        let remove_a = |map: Node<'_>| remove(map, map.entry("a").unwrap());
        assert_edits("k:\n  a: 1\n  b: 2\n", remove_a, "k:\n  b: 2\n");
        assert_edits(
            "k:\n  a: 1 # one\n  b: 2\n",
            remove_a,
            "k:\n  # one\n  b: 2\n",
        );
        assert_edits("k: { a: 1, b: 2 }", remove_a, "k: { b: 2 }");
        assert_edits("k: { b: 2, a: 1 }", remove_a, "k: { b: 2 }");
        assert_edits("k: { a: 1 }", remove_a, "k: {}");
    }
}
