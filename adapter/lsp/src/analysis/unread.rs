//! Finds a name in text that an error kept from being read, where a rename would miss it.

use std::collections::HashSet;

use holdpoint_language::expr::Root;
use holdpoint_language::yaml::{self, Entry, Node};
use holdpoint_language::{Diagnostic, Span, TaskId, Workflow};

use super::island::is_name_part;
use super::symbol::{self, Kind, Symbol};
use super::templates::{each_template, everywhere};

/// The first place where `symbol` may be used unseen, given the `errors` of parsing `workflow`.
pub(super) fn symbol(workflow: &Workflow, errors: &[Diagnostic], symbol: &Symbol) -> Option<usize> {
    let mut faulty = faulty_blocks(workflow, errors);
    if let Kind::Binding(task) = symbol.kind {
        faulty.retain(|block| block.span().touches(workflow[task].name.span.start));
    }
    let may_follow = match symbol.kind {
        Kind::Task | Kind::Group => is_no_sentence,
        _ => opens_a_step,
    };
    let at_fault = faulty.iter().flat_map(|&block| innermost(block, errors));
    let at_fault: Vec<_> = at_fault.collect();
    // An error can also hide its neighbours, as a wrong `law` does `from`.
    mention(workflow, &at_fault, &symbol.name, may_follow)
        .or_else(|| mention(workflow, &faulty, &symbol.name, continues_a_reference))
}

/// The first place where an argument called `name` may be passed unseen: in one of `calls`, or in
/// a block that `names_callee` but could not be read as a call.
pub(super) fn argument(
    workflow: &Workflow,
    errors: &[Diagnostic],
    calls: &[TaskId],
    names_callee: impl Fn(&str) -> bool,
    name: &str,
) -> Option<usize> {
    let calls: HashSet<_> = calls.iter().map(|&call| workflow[call].node).collect();
    let mut at_fault = Vec::new();
    for block in faulty_blocks(workflow, errors) {
        if calls.contains(&block.value.id()) {
            at_fault.extend(innermost(block, errors));
        } else if names_callee(&workflow.text()[block.span().range()]) {
            at_fault.push(block);
        }
    }
    let may_follow = |before: &str| is_no_sentence(before) && !before.ends_with('.');
    mention(workflow, &at_fault, name, may_follow)
}

/// Where the YAML is damaged any mention counts. In a `faulty` entry, one that `may_follow` the
/// text before it does, unless it is in a comment or is known to be another name.
fn mention(
    workflow: &Workflow,
    faulty: &[Entry<'_>],
    name: &str,
    may_follow: fn(&str) -> bool,
) -> Option<usize> {
    let text = workflow.text();
    let mentions = |&span: &Span| words(&text[span.range()], name).map(move |at| span.start + at);
    let lost = workflow.document.damage().iter().flat_map(mentions).next();
    if lost.is_some() || faulty.is_empty() {
        return lost;
    }
    let read = read_names(workflow);
    let before = |at: usize| text[..at].trim_end_matches([' ', '"', '\'', '\\']);
    let mut scalars = Vec::new();
    for node in faulty.iter().flat_map(|entry| [entry.key, entry.value]) {
        add_scalars(node, &mut scalars);
    }
    let mut found = scalars.iter().flat_map(mentions);
    found.find(|&at| !read.contains(&at) && may_follow(before(at)))
}

fn add_scalars(node: Node<'_>, spans: &mut Vec<Span>) {
    if !matches!(node.kind(), yaml::Kind::Map | yaml::Kind::List) {
        spans.push(node.span());
    }
    for child in node.children() {
        add_scalars(child, spans);
    }
}

fn is_no_sentence(before: &str) -> bool {
    !before.ends_with(char::is_alphanumeric)
}

fn opens_a_step(before: &str) -> bool {
    before.trim_end().ends_with(['.', '['])
}

/// Whether `before` ends with the start of a path, such as `inputs.` or `tasks.page[`.
fn continues_a_reference(before: &str) -> bool {
    let steps = before.trim_end().rsplit(['.', '[']);
    let mut names = steps.skip(1).take(2).filter_map(|step| {
        let step = step.trim_end_matches(|letter| !is_name_part(letter));
        step.rsplit(|letter| !is_name_part(letter)).next()
    });
    let is_namespace = |name| {
        let mut roots = Root::KNOWN.into_iter();
        roots.any(|root| root.is_namespace() && root.as_str() == name)
    };
    opens_a_step(before) && names.any(is_namespace)
}

/// Where `name` stands in `text` as a whole word.
pub(super) fn words<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = usize> {
    let is_part = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let found = text.match_indices(name).map(|(at, _)| at);
    found.filter(move |&at| {
        !text[..at].ends_with(is_part) && !text[at + name.len()..].starts_with(is_part)
    })
}

/// Each task, and each other key of the workflow, that holds one of `errors`, which are in order.
fn faulty_blocks<'a>(workflow: &'a Workflow, errors: &[Diagnostic]) -> Vec<Entry<'a>> {
    let mut blocks = Vec::new();
    for entry in workflow
        .document
        .root()
        .iter()
        .flat_map(|root| root.entries())
    {
        if entry.key.text() == "tasks" && entry.value.kind() == yaml::Kind::Map {
            blocks.extend(entry.value.entries());
        } else {
            blocks.push(entry);
        }
    }
    blocks.retain(|&block| count_in(block, errors) > 0);
    blocks
}

/// The innermost entry, down from `entry`, around each of `errors`.
fn innermost<'a>(entry: Entry<'a>, errors: &[Diagnostic]) -> Vec<Entry<'a>> {
    let parts = entry.value.entries();
    let parts = parts.filter(|&part| count_in(part, errors) > 0);
    let in_parts: usize = parts.clone().map(|part| count_in(part, errors)).sum();
    if in_parts < count_in(entry, errors) {
        return vec![entry];
    }
    parts.flat_map(|part| innermost(part, errors)).collect()
}

fn count_in(entry: Entry<'_>, errors: &[Diagnostic]) -> usize {
    let Span { start, end } = entry.span();
    errors.partition_point(|error| error.span.start <= end)
        - errors.partition_point(|error| error.span.start < start)
}

/// Where each name starts whose meaning is known.
fn read_names(workflow: &Workflow) -> HashSet<usize> {
    let mut starts = HashSet::new();
    symbol::each_name(workflow, everywhere(workflow), &mut |_, name, _| {
        starts.insert(name.span.start);
    });
    each_template(workflow, everywhere(workflow), &mut |_, template| {
        template.each_reference(&mut |reference| {
            // Under a misspelt root, a key could be anything.
            if !matches!(reference.root, Root::Unknown(_)) {
                let keys = reference.steps.iter().filter_map(|step| step.key());
                starts.extend(keys.map(|key| key.span.start));
            }
        });
    });
    starts
}
