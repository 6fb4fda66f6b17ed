//! Regions of the text: those that fold, and those that a selection grows through.

use std::cmp::Reverse;

use holdpoint_language::yaml::{Entry, Kind, Node};
use holdpoint_language::{Span, Workflow};

use super::symbol;
use super::templates::each_template;

/// Every entry and list item, outer ones first. Those of one line are left to the caller to drop.
pub(crate) fn folds(workflow: &Workflow) -> impl Iterator<Item = Span> {
    let spans = workflow.document.nodes().flat_map(|node| {
        let entries = node.entries().map(Entry::span);
        entries.chain(node.items().map(Node::span))
    });
    spans.map(|span| trimmed(workflow, span))
}

/// The regions around `offset`, each inside the one before.
pub(crate) fn enclosing(workflow: &Workflow, offset: usize) -> Vec<Span> {
    let mut spans = Vec::new();
    for node in workflow.document.nodes_at(offset) {
        spans.push(node.span());
        spans.extend(
            node.entries()
                .map(Entry::span)
                .find(|it| it.touches(offset)),
        );
        spans.extend((node.kind() == Kind::String).then(|| node.name().span));
    }
    each_template(workflow, Span::at(offset), &mut |_, template| {
        for island in template.islands() {
            spans.push(island.span);
            island.expr.walk(&mut |expr| spans.push(expr.span));
        }
    });
    spans.extend(symbol::at(workflow, offset).map(|(_, span)| span));
    spans.retain(|span| span.touches(offset));
    spans.sort_by_key(|span| (span.start, Reverse(span.end)));
    spans.dedup_by(|inner, outer| inner == outer || !outer.contains(*inner));
    spans
}

/// A block scalar ends after its last line break, which would fold the next line away.
fn trimmed(workflow: &Workflow, span: Span) -> Span {
    let length = workflow.text()[span.range()].trim_end().len();
    Span::new(span.start, span.start + length)
}
