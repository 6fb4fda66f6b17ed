//! Folding, selection ranges, semantic tokens and inline values.

use holdpoint_test_support::{list, text};
use serde_json::{Value, json};

use crate::editor::{Editor, FLOW, SAMPLE, each, merge, number};

#[test]
fn blocks_and_block_scalars_fold() {
    let workflow = "nika: folds\ntasks:\n  a:\n    infer:\n      prompt: |\n        one\n        two\n\n  b:\n    infer: { prompt: x }\n";
    let folds = Editor::with(workflow).ask("foldingRange");
    let lines = list(&folds)
        .iter()
        .map(|it| (number(&it["startLine"]), number(&it["endLine"])));
    assert_eq!(
        lines.collect::<Vec<_>>(),
        [(1, 9), (2, 6), (3, 6), (4, 6), (8, 9)]
    );
}

#[test]
fn a_selection_grows_from_a_name_to_the_file() {
    let mut editor = Editor::with(SAMPLE);
    let positions = json!({"positions": [editor.place(FLOW, "size(inputs.to§pic")["position"]]});
    let found = editor.request(
        "textDocument/selectionRange",
        merge(editor.about(FLOW), positions),
    );
    let steps = std::iter::successors(Some(&found[0]), |step| step.get("parent"));
    let steps: Vec<_> = steps
        .map(|step| editor.slice(FLOW, &step["range"]))
        .collect();
    assert_eq!(
        steps[..4],
        [
            "topic",
            "inputs.topic",
            "size(inputs.topic)",
            "size(inputs.topic) > const.limit"
        ]
    );
    assert!(steps.iter().any(|step| step.starts_with("note:")));
    assert_eq!(steps.last().unwrap().trim_end(), SAMPLE.trim_end());
}

#[test]
fn expressions_are_coloured_and_nothing_else_is() {
    let workflow = "nika: t\ntasks:\n  a:\n    with:\n      x: \"😀 ${{ tasks.b.output }}\"\n    when: >\n      ${{ !has(inputs.n) ||\n      2 in [with.x, 'é', null] }}\n";
    let mut editor = Editor::with(workflow);
    let first = "macro ${{, namespace tasks, class b, property output, macro }}";
    let second = "macro ${{, operator !, function has, namespace inputs, parameter n, operator ||, number 2, keyword in, namespace with, variable x, string 'é', keyword null, macro }}";
    let all = editor.ask("semanticTokens/full");
    assert_eq!(decode(&editor, &all), format!("{first}, {second}"));
    let range = json!({"range": {"start": {"line": 0, "character": 0}, "end": {"line": 5, "character": 0}}});
    let some = editor.request(
        "textDocument/semanticTokens/range",
        merge(editor.about(FLOW), range),
    );
    assert_eq!(decode(&editor, &some), first);
}

#[test]
fn inline_values_are_the_references_in_scope_at_the_stop() {
    let mut editor = Editor::with(SAMPLE);
    let position = editor.place(FLOW, "§  note:")["position"].take();
    let context =
        json!({"context": {"frameId": 1, "stoppedLocation": {"start": position, "end": position}}});
    let found = editor.request(
        "textDocument/inlineValue",
        merge(editor.all_of(FLOW), context),
    );
    let expected = "inputs.topic tasks.page.output tasks.page.first tasks.approve.output with.ok inputs.topic const.limit";
    assert_eq!(each(&found, "/expression").join(" "), expected);
}

fn decode(editor: &Editor, tokens: &Value) -> String {
    let legend = &editor.capabilities["semanticTokensProvider"]["legend"]["tokenTypes"];
    let (mut line, mut start) = (0, 0);
    let tokens = list(&tokens["data"]).chunks(5).map(|token| {
        let [lines, columns, length, kind] = [0, 1, 2, 3].map(|index| number(&token[index]));
        (line, start) = (
            line + lines,
            if lines == 0 { start + columns } else { columns },
        );
        let at = |character| json!({"line": line, "character": character});
        let written = editor.slice(
            FLOW,
            &json!({"start": at(start), "end": at(start + length)}),
        );
        format!("{} {written}", text(&legend[kind]))
    });
    tokens.collect::<Vec<_>>().join(", ")
}
