//! Finds a name in text that an error kept from being read, where a rename would miss it.

use std::collections::HashSet;

use holdpoint_language::expr::Root;
use holdpoint_language::yaml::{self, Entry};
use holdpoint_language::{Diagnostic, Span, Workflow};

use super::symbol::{self, Kind, Symbol};
use super::templates::{each_template, everywhere};

/// The first place where `symbol` may be used unseen, given the `errors` of parsing `workflow`.
pub(super) fn symbol(workflow: &Workflow, errors: &[Diagnostic], symbol: &Symbol) -> Option<usize> {
    let mut faulty = faulty_blocks(workflow, errors);
    if let Kind::Binding(task) = symbol.kind {
        faulty.retain(|block| block.touches(workflow[task].name.span.start));
    }
    let may_follow = match symbol.kind {
        Kind::Task | Kind::Group => is_no_sentence,
        _ => opens_a_step,
    };
    mention(workflow, &faulty, &symbol.name, may_follow)
}

/// The first place where an argument called `name` may be passed unseen.
pub(super) fn argument(workflow: &Workflow, errors: &[Diagnostic], name: &str) -> Option<usize> {
    let may_follow = |before: &str| is_no_sentence(before) && !before.ends_with('.');
    mention(workflow, &faulty_blocks(workflow, errors), name, may_follow)
}

/// Where the YAML is damaged any mention counts. In a `faulty` block, one that `may_follow` the
/// text before it does, unless it is known to be another name.
fn mention(
    workflow: &Workflow,
    faulty: &[Span],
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
    let mut found = faulty.iter().flat_map(mentions);
    found.find(|&at| !read.contains(&at) && may_follow(before(at)))
}

fn is_no_sentence(before: &str) -> bool {
    !before.ends_with(char::is_alphanumeric)
}

fn opens_a_step(before: &str) -> bool {
    before.trim_end().ends_with(['.', '['])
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
fn faulty_blocks(workflow: &Workflow, errors: &[Diagnostic]) -> Vec<Span> {
    let mut blocks = Vec::new();
    for entry in workflow
        .document
        .root()
        .iter()
        .flat_map(|root| root.entries())
    {
        if entry.key.text() == "tasks" && entry.value.kind() == yaml::Kind::Map {
            blocks.extend(entry.value.entries().map(Entry::span));
        } else {
            blocks.push(entry.span());
        }
    }
    blocks.retain(|block| {
        let next = errors.partition_point(|error| error.span.start < block.start);
        errors
            .get(next)
            .is_some_and(|error| block.touches(error.span.start))
    });
    blocks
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
