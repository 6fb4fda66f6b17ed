//! Quick fixes, applied as an editor applies them.

use holdpoint_test_support::list;
use serde_json::{Value, json};

use crate::editor::{Editor, FLOW, SAMPLE, each, merge};

#[test]
fn the_nearest_name() {
    mends(
        &SAMPLE.replace("tasks.approve", "tasks.aprove"),
        "Change to `approve`",
    );
    mends(
        &SAMPLE.replace("max_tokens", "max_token"),
        "Change to `max_tokens`",
    );
}

#[test]
fn a_reference_is_hoisted_into_with() {
    let direct = SAMPLE.replace(
        "{ message: done }",
        "{ message: \"${{ tasks.page.output }}\" }",
    );
    mends(&direct, "Read it through `with`");
}

#[test]
fn a_missing_permit_is_added() {
    mends(&acting(), "Permit `exec: date`");
}

#[test]
fn an_action_is_guarded_by_its_gate() {
    let permitted = acting().replace("  tools:", "  exec: [date]\n  tools:");
    let lines = permitted
        .split_inclusive('\n')
        .filter(|line| !line.contains("when:"));
    mends(
        &lines.collect::<String>(),
        "Run `note` only if `approve` is approved",
    );
}

#[test]
fn a_byte_order_mark_is_removed() {
    mends(&format!("\u{feff}{SAMPLE}"), "Remove the byte-order mark");
}

#[test]
fn dead_syntax_is_migrated() {
    mends(
        &SAMPLE
            .replace("type: string", "type: boolean")
            .replace("café", "true")
            .replace("size(inputs.topic)", "4"),
        "Change to `bool`",
    );
    mends(
        &SAMPLE.replace("extract:", "output:"),
        "Change to `extract`",
    );
}

#[test]
fn only_the_fixes_at_the_cursor_are_offered() {
    let mut editor = Editor::with(
        &SAMPLE
            .replace("tasks.approve", "tasks.aprove")
            .replace("const.limit", "const.limt"),
    );
    let position = editor.place(FLOW, "li§mt")["position"].take();
    let params =
        json!({"range": {"start": position, "end": position}, "context": {"diagnostics": []}});
    let actions = editor.request("textDocument/codeAction", merge(editor.about(FLOW), params));
    assert_eq!(each(&actions, "/title"), ["Change to `limit`"]);
}

#[test]
fn all_safe_fixes_are_made_at_once_on_request() {
    let mut editor = Editor::with(&format!(
        "\u{feff}{}",
        SAMPLE.replace("extract:", "output:")
    ));
    let found = actions(&mut editor, &json!(["source.fixAll"]));
    assert_eq!(each(&found, "/kind"), ["source.fixAll.holdpoint"]);
    editor.apply(&found[0]["edit"]);
    assert_eq!(editor.text(FLOW), SAMPLE);
}

/// The sample, with a command behind its gate that no permit allows.
fn acting() -> String {
    SAMPLE.replace(
        "invoke:\n      tool: nika:log\n      args: { message: done }",
        "exec: { command: [date] }",
    )
}

fn actions(editor: &mut Editor, only: &Value) -> Value {
    let context = json!({"context": {"diagnostics": [], "only": only}});
    editor.request(
        "textDocument/codeAction",
        merge(editor.all_of(FLOW), context),
    )
}

/// The fix called `title` leaves `broken` with no error, and with the line ending that it had.
#[track_caller]
fn mends(broken: &str, title: &str) {
    for newline in ["\n", "\r\n"] {
        let mut editor = Editor::with(&broken.replace('\n', newline));
        assert!(!editor.errors(FLOW).is_empty());
        let found = actions(&mut editor, &Value::Null);
        let action = list(&found).iter().find(|action| action["title"] == title);
        editor.apply(&action.unwrap_or_else(|| panic!("{:?}", each(&found, "/title")))["edit"]);
        assert_eq!(editor.errors(FLOW), [""; 0]);
        assert!(
            !editor
                .text(FLOW)
                .replace(newline, "")
                .contains(['\r', '\n'])
        );
    }
}
