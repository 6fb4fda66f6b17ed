//! YAML 1.2 as data, in which `no` is text. So is `01234`, lest a postcode lose its zero.

use std::collections::HashMap;

use holdpoint_protocol::json::{Exact, WIDE_INTEGER};
use serde_json::Value;
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::granit_parser::{
    ErrorKind, Event, Parser, ScalarStyle, Span, StructureStyle, Tag,
};
use serde_saphyr::{Budget, Error, Options, UserMessageFormatter};

use super::NO_BREAK_SPACE;
use crate::builtins::excerpt;
use crate::files::MAX_FILE_BYTES;
use crate::value::{MAX_VALUES, without_bom};

const MAX_DEPTH: usize = 64;
/// The most digits that the library reads as an integer. It rounds one that has more.
const MAX_DIGITS: usize = 38;

/// The one document of `text`. Empty ones, as after a final `---`, do not count.
pub(in crate::builtins) fn read(text: &str) -> Result<Value, String> {
    let text = without_bom(text);
    survey(text)?;
    let mut documents = serde_saphyr::iter_from_str_with_options(text, options());
    let mut next = || {
        documents
            .next()
            .transpose()
            .map_err(|error| explain(&error))
    };
    match next()? {
        None => Ok(Value::Null),
        Some(Exact(value)) if next()?.is_none() => Ok(value),
        Some(_) => Err("it holds several documents; split it at each `---`".into()),
    }
}

fn options() -> Options {
    // The library's other budgets must not bind before that on nodes does.
    let events = 2 * MAX_VALUES;
    let mut budget = Budget::default();
    budget.max_nodes = MAX_VALUES;
    budget.max_aliases = MAX_VALUES;
    budget.max_anchors = MAX_VALUES;
    budget.max_merge_keys = MAX_VALUES;
    budget.max_documents = MAX_VALUES;
    budget.max_events = events;
    budget.max_recorded_anchor_events = MAX_VALUES;
    budget.max_total_scalar_bytes = MAX_FILE_BYTES;
    budget.max_recorded_anchor_bytes = MAX_FILE_BYTES;
    budget.max_depth = MAX_DEPTH;
    budget.enforce_alias_anchor_ratio = false;
    let mut options = Options::default();
    options.budget = Some(budget);
    options.alias_limits.max_total_replayed_events = events;
    options.strict_booleans = true;
    options.leading_zero_numbers_as_strings = true;
    options.allow_numeric_underscores = false;
    options.with_snippet = false;
    options
}

/// Finds, with no value built, aliases that stand for too much, and what the library would misread.
fn survey(text: &str) -> Result<(), String> {
    let (mut nodes, mut open, mut sizes) = (0, Vec::new(), HashMap::new());
    for parsed in Parser::new_from_str(text) {
        let (event, span) = match parsed {
            Ok(parsed) => parsed,
            Err(error) if matches!(error.kind(), ErrorKind::RecursionLimitExceeded) => {
                return Err(too_deep());
            }
            // The library reports it.
            Err(_) => break,
        };
        let is_in_flow = matches!(open.last(), Some((_, _, StructureStyle::Flow)));
        check_node(text, &event, &span, is_in_flow)?;
        match event {
            Event::Scalar { .. } => nodes += 1,
            Event::SequenceStart {
                anchor_id, style, ..
            }
            | Event::MappingStart {
                anchor_id, style, ..
            } => {
                open.push((anchor_id, nodes, style));
                nodes += 1;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                // A node with no anchor has the id 0, which no alias names.
                sizes.extend(open.pop().map(|(anchor, start, _)| (anchor, nodes - start)));
            }
            Event::Alias { anchor_id, .. } => nodes += sizes.get(&anchor_id).unwrap_or(&1),
            _ => {}
        }
        if nodes > MAX_VALUES {
            return Err(too_many_nodes());
        }
    }
    Ok(())
}

fn check_node(text: &str, event: &Event, span: &Span, is_in_flow: bool) -> Result<(), String> {
    let line = span.start.line();
    let before = || span.start.byte_offset().and_then(|start| text.get(..start));
    match (event.tag(), event.scalar()) {
        (Some(tag), _) if !is_standard(tag) => Err(format!(
            "the tag `{}` at line {} has a meaning that data cannot hold; remove it, or move it \
             inside quotes if it is text",
            excerpt(&tag.original()),
            span.tag_start().unwrap_or(span.start).line()
        )),
        (None, Some((scalar, ScalarStyle::Plain { .. }))) => {
            let digits = scalar.strip_prefix(['-', '+']).unwrap_or(scalar);
            let is_integer = || digits.bytes().all(|byte| byte.is_ascii_digit());
            if digits.len() > MAX_DIGITS && !digits.starts_with('0') && is_integer() {
                Err(format!("{WIDE_INTEGER} at line {line}"))
            } else if hides_structure(before().unwrap_or_default(), scalar, is_in_flow) {
                Err(format!(
                    "line {line} has a no-break space where YAML needs a plain one; replace it, or quote the text"
                ))
            } else {
                Ok(())
            }
        }
        _ => Ok(()),
    }
}

/// Whether `tag` is a lone `!`, or one of YAML's own such as `!!set`. `!!python/tuple` is not.
fn is_standard(tag: &Tag) -> bool {
    let name = tag.suffix_in_namespace("tag:yaml.org,2002:");
    name.is_some_and(|name| !name.contains(['/', '.'])) || tag.original() == "!"
}

/// Whether unquoted `scalar` opens its line with a no-break space that stands for indentation, or
/// for the space that makes an item or a key. YAML takes it as a letter.
fn hides_structure(before: &str, scalar: &str, is_in_flow: bool) -> bool {
    let Some((word, _)) = scalar.split_once(NO_BREAK_SPACE) else {
        return false;
    };
    let before = before.trim_end_matches(' ');
    let opens_line = before.is_empty() || before.ends_with(['\n', '\r']);
    let is_item_or_key = word == "-" || word.ends_with(':') && !word.contains(' ');
    opens_line && (word.is_empty() || is_item_or_key && !is_in_flow)
}

/// The library's messages, but for those that speak to a programmer.
fn explain(error: &Error) -> String {
    let place = error.location().map(|at| format!(" at line {}", at.line()));
    let place = place.unwrap_or_default();
    match error.original_error() {
        Error::Budget { breach, .. } => match breach {
            BudgetBreach::Depth { .. } => too_deep(),
            BudgetBreach::ScalarBytes { .. } | BudgetBreach::RecordedAnchorBytes { .. } => {
                let limit = MAX_FILE_BYTES >> 20;
                format!("with its aliases expanded it holds more than {limit} MiB of text")
            }
            BudgetBreach::RecordedAnchorEvents { .. } => {
                format!("its anchors hold more than {MAX_VALUES} nodes in all")
            }
            _ => too_many_nodes(),
        },
        Error::AliasReplayLimitExceeded { .. } => too_many_nodes(),
        Error::NullIntoString { .. } => format!("a key is null{place}; quote it"),
        Error::TaggedScalarCannotDeserializeIntoString { .. } => {
            format!("the tag{place} has a meaning that data cannot hold; remove it")
        }
        _ => excerpt(&error.render_with_formatter(&UserMessageFormatter)),
    }
}

fn too_deep() -> String {
    format!("it is nested more than {MAX_DEPTH} deep")
}

fn too_many_nodes() -> String {
    format!("with its aliases expanded it holds more than {MAX_VALUES} nodes")
}
