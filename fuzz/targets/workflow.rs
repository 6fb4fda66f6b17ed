//! Any text checks without a panic, and every span and edit lies on the text's own characters.

#![no_main]

use std::path::Path;

use holdpoint_language::yaml::Node;
use holdpoint_language::{Checked, MemoryFiles, Span, check, projection};

libfuzzer_sys::fuzz_target!(|text: &str| {
    // The text is its own child too, which reaches the rules of composition.
    let mut files = MemoryFiles::default();
    files.insert("child.nika", text.replace("child.nika", "other.nika"));
    let checked = check(Path::new("main.nika"), text, &files);

    let document = &checked.workflow.document;
    if let Some(root) = document.root() {
        check_tree(text, root, document.damage().is_empty());
    }
    check_findings(text, &checked);
    serde_json::to_vec(&projection::verdict(&checked)).unwrap();
    if checked.is_valid() {
        projection::graph(&checked.workflow).to_mermaid();
        checked.workflow.digest();
    }
});

fn check_tree(text: &str, node: Node<'_>, is_sound: bool) {
    written(text, node.span());
    let offsets = node.offsets();
    for (at, c) in node.text().char_indices() {
        let written = written(text, offsets.span(at..at + c.len_utf8()));
        let is_itself = written.contains(c) || written.starts_with('\\');
        assert!(
            is_itself || c.is_whitespace() || !is_sound,
            "{c:?} maps to {written:?}"
        );
    }
    for child in node.children() {
        assert!(node.span().contains(child.span()));
        check_tree(text, child, is_sound);
    }
}

fn check_findings(text: &str, checked: &Checked) {
    for finding in checked.errors.iter().chain(&checked.lints) {
        written(text, finding.span);
        for related in &finding.related {
            written(
                related.file.as_ref().map_or(text, |file| &file.text),
                related.span,
            );
        }
        for edit in finding.fixes.iter().flat_map(|fix| &fix.edits) {
            written(text, edit.span);
        }
    }
}

#[track_caller]
fn written(text: &str, span: Span) -> &str {
    &text[span.range()]
}
