//! Sessions that open as four real editors do.

use holdpoint_test_support::{Project, list, text};
use serde_json::{Value, json};

use crate::editor::{Editor, FLOW, SAMPLE, VSCODE, each, merge};

#[test]
fn vscode() {
    session(VSCODE, "utf-16", true);
}

#[test]
fn neovim() {
    session(
        include_str!("clients/neovim.lsp-initialize.json"),
        "utf-8",
        true,
    );
}

#[test]
fn helix() {
    session(
        include_str!("clients/helix.lsp-initialize.json"),
        "utf-8",
        true,
    );
}

#[test]
fn eglot() {
    session(
        include_str!("clients/eglot.lsp-initialize.json"),
        "utf-32",
        false,
    );
}

#[test]
fn a_client_that_claims_nothing_gets_the_plainest_forms() {
    let mut editor = Editor::start(Project::new(), r#"{"capabilities": {}}"#);
    assert_eq!(editor.capabilities["positionEncoding"], "utf-16");
    editor.open(FLOW, SAMPLE);
    let hover = &editor.ask_at("hover", "inputs.to§pic")["contents"];
    assert_eq!(hover["kind"], "plaintext");
    assert!(text(&hover["value"]).starts_with("inputs.topic: string\n\nWhat to write *about*"));
    let symbols = editor.ask("documentSymbol");
    assert_eq!(editor.show(&symbols[1]["location"]), "flow.nika:9 limit: 3");
    let params = merge(editor.place(FLOW, "li§mit"), json!({"newName": "most"}));
    let edit = editor.request("textDocument/rename", params);
    assert_eq!(
        each(&edit["changes"][editor.uri(FLOW)], "/newText"),
        ["most", "most"]
    );
}

/// Breaks, mends, completes and renames, after wide characters and with either line ending.
fn session(initialize: &str, encoding: &str, takes_snippets: bool) {
    for newline in ["\n", "\r\n"] {
        let project = Project::new().with_file("other flow.nika", SAMPLE.replace("note", "remark"));
        let mut editor = Editor::start(project, initialize);
        assert_eq!(editor.capabilities["positionEncoding"], encoding);
        editor.open(FLOW, &SAMPLE.replace('\n', newline));
        assert_eq!(editor.diagnostics(FLOW), [] as [Value; 0]);

        editor.replace(FLOW, "topic }}", "topik }}");
        assert_eq!(editor.errors(FLOW), ["NIKA-VAR-001 topik"]);
        let completion = editor.ask_at("completion", "inputs.to§pik");
        assert_eq!(each(&completion["items"], "/label"), ["topic"]);
        assert_eq!(
            editor.slice(FLOW, &completion["items"][0]["textEdit"]["range"]),
            "topik"
        );
        let params = merge(editor.all_of(FLOW), json!({"context": {"diagnostics": []}}));
        let actions = editor.request("textDocument/codeAction", params);
        editor.apply(&actions[0]["edit"]);
        assert_eq!(editor.errors(FLOW), [""; 0]);

        let hover = editor.ask_at("hover", "with.page.ti§tle");
        assert_eq!(editor.slice(FLOW, &hover["range"]), "title");
        let functions = editor.ask_at("completion", "(${{ §with.tag");
        let has_snippet = list(&functions["items"])
            .iter()
            .any(|item| item["insertTextFormat"] == 2);
        assert_eq!(has_snippet, takes_snippets);

        let params = merge(editor.place(FLOW, "to§pic"), json!({"newName": "subject"}));
        let edit = editor.request("textDocument/rename", params);
        editor.apply(&edit);
        assert_eq!(
            editor.text(FLOW),
            SAMPLE.replace("topic", "subject").replace('\n', newline)
        );

        let found = editor.request("workspace/symbol", json!({"query": "remark"}));
        assert_eq!(
            editor.show(&found[0]["location"]),
            "other flow.nika:31 remark"
        );

        assert_eq!(editor.request("shutdown", Value::Null), Value::Null);
        editor.notify("exit", Value::Null);
        editor.server.wait().assert_status(0);
    }
}
