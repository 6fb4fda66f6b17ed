//! The profile: YAML 1.2's core schema, less whatever could hide something from a reader.

use rustc_hash::FxHashMap;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::tree::number;
use super::{Document, Kind, MAX_DEPTH, MAX_DOCUMENT_BYTES, MAX_SCALAR_BYTES, Node, Style};
use crate::{Diagnostic, Edit, Fix, Span};

/// Up to this many keys, comparing each pair is faster than hashing.
const SMALL_MAP: usize = 12;
/// An integer of up to this many characters fits in 64 bits, in any base.
const SHORT_INTEGER: usize = 18;

/// The kind of a plain scalar.
pub(super) fn resolve(text: &str) -> Kind {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Kind::Null,
        "true" | "True" | "TRUE" | "false" | "False" | "FALSE" => Kind::Bool,
        ".nan" | ".NaN" | ".NAN" => Kind::Float,
        _ if text.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '+' | '-' | '.')) => {
            resolve_number(text)
        }
        _ => Kind::String,
    }
}

fn resolve_number(text: &str) -> Kind {
    let in_base =
        |digits: &str, base| !digits.is_empty() && digits.chars().all(|c| c.is_digit(base));
    let prefixed = |prefix, base| {
        text.strip_prefix(prefix)
            .is_some_and(|digits| in_base(digits, base))
    };
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    // Rust also reads `inf` and `nan`, which are strings here.
    let is_decimal = || !unsigned.starts_with(char::is_alphabetic) && text.parse::<f64>().is_ok();
    if in_base(unsigned, 10) || prefixed("0x", 16) || prefixed("0o", 8) {
        Kind::Integer
    } else if matches!(unsigned, ".inf" | ".Inf" | ".INF") || is_decimal() {
        Kind::Float
    } else {
        Kind::String
    }
}

pub(super) fn resolve_tagged(
    text: &str,
    tag: Kind,
    span: Span,
    findings: &mut Vec<Diagnostic>,
) -> Kind {
    let kind = resolve(text);
    if kind != tag && (kind, tag) != (Kind::Integer, Kind::Float) {
        let message = format!("the tag asks for {}, which this is not", tag.describe());
        findings.push(Diagnostic::new("NIKA-PARSE-001", span, message));
    }
    kind
}

pub(super) fn check_encoding(text: &str, findings: &mut Vec<Diagnostic>) {
    if text.is_ascii() {
        return;
    }
    if text.starts_with('\u{feff}') {
        let mark = Span::new(0, '\u{feff}'.len_utf8());
        let finding = Diagnostic::new(
            "NIKA-YAML-011",
            mark,
            "the file starts with a byte-order mark",
        )
        .with_help("save it as UTF-8 without a mark, or run `holdpoint check --fix`")
        .with_fix(Fix::safe(
            "Remove the byte-order mark",
            vec![Edit::delete(mark)],
        ));
        findings.push(finding);
    }
    let mut start = 0;
    for word in text.split([' ', '\n', '\r']) {
        if !word.is_ascii() && !is_nfc(word) {
            let span = Span::new(start, start + word.len());
            let edit = Edit::replace(span, word.nfc().collect::<String>());
            let finding = Diagnostic::new("NIKA-YAML-011", span, "this text is not in Unicode's composed form (NFC)")
                .with_help("an accent is stored apart from its letter, so two files that look alike would differ")
                .with_fix(Fix::safe("Compose the characters", vec![edit]));
            findings.push(finding);
        }
        start += word.len() + 1;
    }
}

pub(super) fn check_nodes(document: &Document, findings: &mut Vec<Diagnostic>) {
    for node in document.nodes() {
        match node.kind() {
            Kind::Map => check_keys(node, findings),
            Kind::Integer if node.length() <= SHORT_INTEGER => {}
            Kind::Integer | Kind::Float if number(node.text()).is_null() => {
                let finding =
                    Diagnostic::new("NIKA-YAML-008", node.span(), "a number must be finite");
                findings.push(finding.with_help("quote it if it is meant as text"));
            }
            _ if node.length() > MAX_SCALAR_BYTES => {
                let message = format!(
                    "this value has {} bytes, and the limit is {MAX_SCALAR_BYTES}",
                    node.length()
                );
                let finding =
                    Diagnostic::new("NIKA-YAML-005", Span::at(node.span().start), message);
                findings
                    .push(finding.with_help("keep it in a file, and read that with `nika:read`"));
            }
            _ => {}
        }
    }
}

fn check_keys(map: Node<'_>, findings: &mut Vec<Diagnostic>) {
    let mut few = [map; SMALL_MAP];
    let mut many = FxHashMap::default();
    for (count, key) in map.entries().map(|entry| entry.key).enumerate() {
        if key.kind() != Kind::String {
            findings.push(key_is_not_a_string(key));
        } else if key.length() == 2 && key.style() == Style::Plain && key.text() == "<<" {
            let finding =
                Diagnostic::new("NIKA-YAML-003", key.span(), "merge keys are not allowed");
            findings.push(finding.with_help("write the entries out in place"));
        }
        let mut first = few[..count.min(SMALL_MAP)]
            .iter()
            .copied()
            .find(|seen| seen.length() == key.length() && seen.text() == key.text());
        match few.get_mut(count) {
            Some(place) => *place = key,
            None => first = first.or(many.insert(key.text(), key)),
        }
        if let Some(first) = first.filter(|_| key.kind() == Kind::String) {
            let finding = Diagnostic::new(
                "NIKA-YAML-004",
                key.span(),
                format!("the key `{}` appears twice", key.text()),
            )
            .answering_to("NIKA-PARSE-017")
            .with_related(first.span(), "it is also here");
            findings.push(finding);
        }
    }
}

fn key_is_not_a_string(key: Node<'_>) -> Diagnostic {
    let message = format!("a key is a string, and this is {}", key.kind().describe());
    let finding = Diagnostic::new("NIKA-YAML-007", key.span(), message);
    if key.kind() == Kind::Map {
        return finding.with_help("if this is an expression, write it as `\"${{ … }}\"`");
    }
    let quoted = Edit::replace(key.span(), format!("\"{}\"", key.text()));
    finding.with_fix((!key.text().is_empty()).then(|| Fix::safe("Quote the key", vec![quoted])))
}

pub(super) fn too_large(text: &str) -> Diagnostic {
    let message = format!(
        "the file has {} bytes, and the limit is {MAX_DOCUMENT_BYTES}",
        text.len()
    );
    Diagnostic::new("NIKA-YAML-010", Span::at(0), message)
        .with_help("move data to files, and tasks to child workflows")
}

pub(super) fn too_deep(span: Span) -> Diagnostic {
    Diagnostic::new(
        "NIKA-YAML-009",
        span,
        format!("maps and lists nest at most {MAX_DEPTH} deep"),
    )
}

pub(super) fn anchor(span: Span) -> Diagnostic {
    Diagnostic::new("NIKA-YAML-001", span, "anchors are not allowed")
        .with_help("declare a shared value under `const`; quote text that starts with `&`")
}

pub(super) fn alias(span: Span) -> Diagnostic {
    Diagnostic::new("NIKA-YAML-002", span, "aliases are not allowed")
        .with_help("declare a shared value under `const`; quote text that starts with `*`")
}

pub(super) fn custom_tag(tag: &str, span: Span) -> Diagnostic {
    Diagnostic::new(
        "NIKA-YAML-006",
        span,
        format!("the tag `{tag}` is not part of YAML's core schema"),
    )
    .with_help("remove it; quote text that starts with `!`")
}

pub(super) fn second_document(span: Span) -> Diagnostic {
    Diagnostic::new(
        "NIKA-PARSE-001",
        span,
        "a file holds one document, and a second starts here",
    )
}
