//! The dialect of regular expressions that a string type may use.

use std::cell::RefCell;

use regex::bytes::{Regex, RegexBuilder};
use rustc_hash::FxHashMap;

const MAX_CHARS: usize = 512;
/// Enough for `\w{500}` in its Unicode meaning.
const MAX_COMPILED_BYTES: usize = 32 << 20;
const CACHED: usize = 64;

/// Says what in `pattern` is outside the dialect, or malformed.
pub(super) fn check(pattern: &str) -> Result<(), String> {
    if pattern.chars().count() > MAX_CHARS {
        return Err(format!("it is longer than {MAX_CHARS} characters"));
    }
    let translated = translate(pattern).map_err(|construct| format!("it uses {construct}"))?;
    // Parsing is enough to judge it, and takes a small part of the time that compiling would.
    match regex_syntax::ast::parse::Parser::new().parse(&translated) {
        Ok(_) => Ok(()),
        Err(error) => Err(error.kind().to_string()),
    }
}

/// Whether `pattern` is found in `text`, or `None` if it is too large to compile.
pub(super) fn is_match(pattern: &str, text: &str) -> Option<bool> {
    thread_local! {
        static COMPILED: RefCell<[FxHashMap<String, Option<Regex>>; 2]> = RefCell::default();
    }
    // `\w`, `\d` and `\s` are Unicode classes, which take a thousand times the room of their ASCII
    // parts. On ASCII text those parts give the same answer.
    let is_unicode = !(pattern.is_ascii() && text.is_ascii());
    COMPILED.with_borrow_mut(|compiled| {
        let compiled = &mut compiled[usize::from(is_unicode)];
        if !compiled.contains_key(pattern) {
            if compiled.len() == CACHED {
                compiled.clear();
            }
            compiled.insert(pattern.to_owned(), compile(pattern, is_unicode));
        }
        Some(compiled.get(pattern)?.as_ref()?.is_match(text.as_bytes()))
    })
}

fn compile(pattern: &str, is_unicode: bool) -> Option<Regex> {
    let mut builder = RegexBuilder::new(&translate(pattern).ok()?);
    builder.unicode(is_unicode).size_limit(MAX_COMPILED_BYTES);
    builder.build().ok()
}

/// The pattern for the `regex` crate, which gives meaning to some characters that are literal here.
fn translate(pattern: &str) -> Result<String, &'static str> {
    let mut translated = String::with_capacity(pattern.len());
    let mut chars = pattern.chars();
    let (mut in_class, mut after_quantifier) = (false, false);
    while let Some(c) = chars.next() {
        let rest = chars.as_str();
        let bounds = if c == '{' && !in_class {
            repetition(rest)
        } else {
            None
        };
        let quantifies = bounds.is_some() || !in_class && matches!(c, '*' | '+' | '?');
        if quantifies && after_quantifier {
            return Err("a lazy or possessive quantifier");
        }
        after_quantifier = quantifies;
        // How much of what follows belongs to `c` and is copied as it is.
        let mut tail = bounds.unwrap_or(0);
        match c {
            '\\' if rest.starts_with(['<', '>']) => continue,
            '\\' => tail = escape(rest)?,
            '[' | '&' | '~' if in_class => translated.push('\\'),
            '[' => {
                in_class = true;
                tail = ["^]", "]"]
                    .iter()
                    .find(|start| rest.starts_with(**start))
                    .map_or(0, |start| start.len());
            }
            ']' => in_class = false,
            '(' if !in_class && rest.starts_with('?') => tail = group(rest)?,
            '{' if bounds.is_none() => translated.push('\\'),
            _ => {}
        }
        translated.push(c);
        translated.push_str(&rest[..tail]);
        chars = rest[tail..].chars();
    }
    Ok(translated)
}

/// The length of `m}`, `m,}` or `m,n}` at the start of `rest`.
fn repetition(rest: &str) -> Option<usize> {
    let (inner, _) = rest.split_once('}')?;
    let (min, max) = inner.split_once(',').unwrap_or((inner, ""));
    let digits = min
        .bytes()
        .chain(max.bytes())
        .all(|byte| byte.is_ascii_digit());
    (digits && !min.is_empty()).then_some(inner.len() + 1)
}

fn escape(rest: &str) -> Result<usize, &'static str> {
    match rest.as_bytes() {
        [b'x', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => Ok(3),
        [
            b'd' | b'D' | b'w' | b'W' | b's' | b'S' | b'n' | b'r' | b't' | b' ',
            ..,
        ] => Ok(1),
        [byte, ..] if byte.is_ascii_punctuation() => Ok(1),
        [b'1'..=b'9' | b'k', ..] => Err("a backreference"),
        [b'b' | b'B', ..] => Err("a word boundary"),
        [b'p' | b'P', ..] => Err("a Unicode property class"),
        _ => Err("an escape that the dialect does not have"),
    }
}

fn group(rest: &str) -> Result<usize, &'static str> {
    match rest.as_bytes()[1..] {
        [b':', ..] => Ok(2),
        [b'=' | b'!', ..] | [b'<', b'=' | b'!', ..] => Err("lookaround"),
        [b'<' | b'P', ..] => Err("a named group"),
        _ => Err("inline flags"),
    }
}
