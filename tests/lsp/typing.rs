//! Text that is half typed, mangled, or changed faster than it can be checked.

use std::fs;

use holdpoint_test_support::{files_under, list, repository};
use serde_json::json;

use crate::editor::{Editor, FLOW, SAMPLE, merge};

const AT_A_PLACE: [&str; 9] = [
    "completion",
    "hover",
    "signatureHelp",
    "definition",
    "references",
    "documentHighlight",
    "prepareRename",
    "prepareCallHierarchy",
    "selectionRange",
];
const OF_A_FILE: [&str; 8] = [
    "documentSymbol",
    "foldingRange",
    "documentLink",
    "semanticTokens/full",
    "codeAction",
    "codeLens",
    "inlayHint",
    "inlineValue",
];
const PIECES: [&str; 22] = [
    "\n", "\n  ", "\n    - ", " ", "\t", ": ", "-", "\"", "'", "\\", "{", "}", "[", "]", ",", " #",
    "${{ ", " }}", ".", "|\n", "é😀", "\u{feff}",
];

#[test]
fn every_prefix_of_the_examples_gets_completion_and_hover() {
    let mut examples = files_under(&repository().join("examples"));
    examples.retain(|file| file.extension().is_some_and(|suffix| suffix == "nika"));
    assert!(!examples.is_empty());
    for example in examples {
        let mut editor = Editor::with("");
        for (offset, letter) in fs::read_to_string(example).unwrap().char_indices() {
            editor.splice(FLOW, offset..offset, &letter.to_string());
            let place = editor.place_at(FLOW, offset + letter.len_utf8());
            assert!(editor.request("textDocument/completion", place.clone())["items"].is_array());
            editor.request("textDocument/hover", place);
            editor.diagnostics(FLOW);
        }
    }
}

#[test]
fn mangled_text_gets_an_answer_to_every_request() {
    let mut random = fastrand::Rng::with_seed(6);
    let mut editor = Editor::with(SAMPLE);
    for round in 0..400 {
        if round % 8 == 0 {
            editor.splice(FLOW, 0..editor.text(FLOW).len(), SAMPLE);
        }
        let offset = mangle(&mut editor, &mut random);
        editor.diagnostics(FLOW);
        let params = merge(editor.place_at(FLOW, offset), editor.all_of(FLOW));
        let context = json!({"includeDeclaration": true, "diagnostics": [], "frameId": 1, "stoppedLocation": params["range"], "triggerKind": 1, "isRetrigger": false});
        let more = json!({"positions": [params["position"]], "context": context});
        let params = merge(params, more);
        for method in AT_A_PLACE.iter().chain(&OF_A_FILE) {
            editor.request(&format!("textDocument/{method}"), params.clone());
        }
    }
}

#[test]
fn five_hundred_quick_edits_end_with_the_right_text() {
    let mut random = fastrand::Rng::with_seed(500);
    let mut editor = Editor::with(SAMPLE);
    editor.replace(
        FLOW,
        "outputs:",
        "  last:\n    infer: { prompt: \"<>\" }\noutputs:",
    );
    let start = editor.text(FLOW).find("<>").unwrap() + 1;
    let mut typed: Vec<char> = Vec::new();
    for _ in 0..500 {
        let index = random.usize(..=typed.len());
        let offset = start + typed[..index].iter().map(|it| it.len_utf8()).sum::<usize>();
        if index < typed.len() && random.u8(..4) == 0 {
            editor.splice(FLOW, offset..offset + typed.remove(index).len_utf8(), "");
        } else {
            typed.insert(index, random.choice(['a', 'b', 'é', '😀']).unwrap());
            editor.splice(FLOW, offset..offset, &typed[index].to_string());
        }
    }
    // Fixing all replaces the whole document, and so shows the server's own copy of it.
    let context = json!({"context": {"diagnostics": [], "only": ["source.fixAll"]}});
    let expected = editor.text(FLOW);
    editor.splice(FLOW, 0..0, "\u{feff}");
    let actions = editor.request(
        "textDocument/codeAction",
        merge(editor.all_of(FLOW), context),
    );
    editor.apply(&list(&actions)[0]["edit"]);
    assert_eq!(editor.text(FLOW), expected);
}

/// Replaces a few bytes somewhere with something troublesome, and returns where the cursor ends up.
fn mangle(editor: &mut Editor, random: &mut fastrand::Rng) -> usize {
    let text = editor.text(FLOW);
    let start = text.floor_char_boundary(random.usize(..=text.len()));
    let end = text.floor_char_boundary(start + random.usize(..6));
    let piece = random.choice(PIECES).unwrap();
    editor.splice(FLOW, start..end, piece);
    start + piece.len()
}
