//! Documentation and types under the cursor.

use holdpoint_test_support::text;
use serde_json::Value;

use crate::editor::{CHILD, Editor, FLOW, SAMPLE};

#[test]
fn keys_tools_and_words_are_documented() {
    let mut editor = Editor::with(SAMPLE);
    says(&mut editor, "per§mits", "What is not listed is denied");
    says(&mut editor, "max_§tokens", "The longest reply");
    says(
        &mut editor,
        "tool: nika:pro§mpt",
        "nika:prompt(message: string, mode?:",
    );
    says(&mut editor, "[\"nika:§prompt\"]", "Asks a person");
    says(&mut editor, "{ mes§sage: done", "The text of the line");
    says(&mut editor, "suc§cess", "Run if it succeeded");
    says(&mut editor, "mock/§echo", "no key");
    says(&mut editor, "si§ze(", "The number of characters");
    says(&mut editor, "${{ wi§th.ok", "own bindings");
    assert_eq!(editor.ask_at("hover", "Des§cribe"), Value::Null);
}

#[test]
fn names_and_paths_show_their_types() {
    let mut editor = Editor::with(SAMPLE);
    says(
        &mut editor,
        "with.pa§ge.title",
        "with.page: {title: string, tags: [string]}",
    );
    says(&mut editor, "with.page.ti§tle", "with.page.title: string");
    says(&mut editor, "tasks.page.out§put", "What the task produced");
    says(&mut editor, "page.fir§st", ".tags[0]");
    says(&mut editor, "const.li§mit", "const.limit: integer");
    says(&mut editor, "tasks.app§rove", "Waits for: page");
    says(&mut editor, "  pa§ge:\n", "Needed by: approve, note");
    says(&mut editor, "ti§tle: ${{", "outputs.title: string");
}

#[test]
fn an_authors_text_is_not_markdown() {
    let hostile = SAMPLE.replace("default: café", "default: \"``` ![x](http://localhost/x)\"");
    let mut editor = Editor::with(&hostile);
    says(&mut editor, "inputs.to§pic", r"What to write \*about\*");
    says(&mut editor, "inputs.to§pic", "````\n\"``` ![x]");
}

#[test]
fn a_child_shows_its_inputs_and_outputs() {
    let mut editor = Editor::with_child();
    says(&mut editor, "lib/ch§ild", "-> {greeting: string}");
    says(&mut editor, "w§ho:", "Whom to greet");
}

#[test]
fn a_gates_answer_is_typed_by_its_mode() {
    for (mode, ty) in [
        ("", "bool"),
        ("mode: input", "string"),
        ("mode: ${{ inputs.topic }}", "unknown"),
    ] {
        let mut editor =
            Editor::with(&SAMPLE.replace("args:\n", &format!("args:\n        {mode}\n")));
        says(&mut editor, "with.o§k", &format!("with.ok: {ty}"));
    }
}

#[test]
fn a_childs_output_is_inferred_for_its_caller_and_never_held_against_it() {
    let mut editor = Editor::with_child();
    editor.open("lib/child.nika", &CHILD.replace("    type: string\n", ""));
    let tasks = r#"    returns: { object: { greeting: integer } }
  plain:
    invoke: { workflow: ./lib/child.nika, args: { who: me } }
  ask:
    invoke: { tool: nika:prompt, args: { message: Well } }
  again:
    with: { said: "${{ tasks.plain.output.greeting }}", ok: "${{ tasks.ask.output }}" }
    invoke: { workflow: ./lib/child.nika, args: { who: "${{ with.ok }}" } }
outputs:"#;
    editor.replace(FLOW, "outputs:", tasks);
    says(&mut editor, "sa§id: \"", "with.said: string");
    says(&mut editor, "lib/ch§ild", "-> {greeting: string}");
    let errors = editor.errors(FLOW);
    assert!(
        !errors.iter().any(|it| it.contains("COMP-004")),
        "{errors:?}"
    );
}

/// An editor on the first of five workflows. Each calls the next, and has twenty outputs that
/// `read` gives by their number.
fn levels(read: fn(usize) -> String) -> Editor {
    let mut editor = Editor::with("");
    let level = |next: usize, read: fn(usize) -> String| {
        let outputs = (0..20).map(|n| format!("  o{n}: ${{{{ {} }}}}\n", read(n)));
        let outputs = outputs.collect::<Vec<_>>().concat();
        format!(
            "nika: level\ntasks:\n  call:\n    invoke: {{ workflow: ./{next}.nika }}\noutputs:\n{outputs}"
        )
    };
    for n in 1..4 {
        editor
            .project
            .write(format!("{n}.nika"), level(n + 1, read));
    }
    let last = level(5, |_| "tasks.call.duration_ms".to_owned());
    editor.project.write("4.nika", last);
    editor.project.write("5.nika", CHILD);
    editor.replace(FLOW, "", &level(1, read));
    editor
}

#[test]
fn inference_ends_and_is_cut_though_every_output_reads_all_of_a_childs() {
    let mut editor = levels(|_| "tasks.call.output".to_owned());
    says(&mut editor, "o§0:", "o0: {o0: {o0: {o0: {o0: integer, ");
    says(&mut editor, "o§0:", "…\n```");
    let offered = editor.ask_at("completion", "tasks.call.§output");
    assert!(offered.to_string().len() < 10_000);
}

#[test]
fn only_the_output_that_is_read_is_inferred() {
    let mut editor = levels(|n| format!("tasks.call.output.o{n}"));
    says(&mut editor, "o§19:", "outputs.o19: integer");
    says(&mut editor, "ca§ll:", "o19: integer}");
    says(&mut levels(|_| "tasks".to_owned()), "o§0:", "o0: unknown");
}

#[test]
fn a_broken_line_leaves_the_rest_of_the_file_working() {
    let mut editor = Editor::with(&SAMPLE.replace("max_tokens: 50", "max_tokens: [50"));
    says(&mut editor, "with.page.ti§tle", "with.page.title: string");
}

#[track_caller]
pub(crate) fn says(editor: &mut Editor, needle: &str, expected: &str) {
    let hover = editor.ask_at("hover", needle);
    let said = text(&hover["contents"]["value"]);
    assert!(said.contains(expected), "at {needle}:\n{said}");
}
