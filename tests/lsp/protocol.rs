//! The session's life, and messages that are wrong.

use holdpoint_test_support::{Project, text};
use serde_json::{Value, json};

use crate::editor::{Editor, FLOW, SAMPLE, merge};

#[test]
fn exit_with_no_shutdown_ends_the_process_while_its_input_is_open() {
    let mut editor = Editor::with(SAMPLE);
    editor.notify("exit", Value::Null);
    editor.server.wait().assert_status(1);
}

#[test]
fn the_end_of_input_ends_the_process() {
    let mut editor = Editor::with(SAMPLE);
    editor.request("shutdown", Value::Null);
    editor.server.finish().assert_status(0);
}

#[test]
fn a_request_before_initialize_is_refused() {
    let mut editor = Editor::spawn(Project::new());
    let response = editor.call("workspace/symbol", json!({"query": ""}));
    assert_eq!(response["error"]["code"], -32002);
}

#[test]
fn a_request_for_a_whole_file_is_refused_as_any_other_is() {
    let code = |editor: &mut Editor, params| {
        editor.call("textDocument/documentSymbol", params)["error"]["code"].take()
    };
    let mut editor = Editor::spawn(Project::new());
    let about = editor.about(FLOW);
    assert_eq!(code(&mut editor, about.clone()), -32002);
    editor.request("initialize", json!({"capabilities": {}}));
    assert_eq!(code(&mut editor, about.clone()), Value::Null);
    assert_eq!(code(&mut editor, json!({})), -32602);
    editor.request("shutdown", Value::Null);
    assert_eq!(code(&mut editor, about), -32600);
}

#[test]
fn a_bad_message_spoils_only_itself() {
    let mut editor = Editor::with(SAMPLE);
    editor.send_frame("{not json");
    let refusal = editor.take(|message| message["error"]["code"] == -32700);
    assert!(
        text(&refusal["error"]["message"]).contains("line 1"),
        "{refusal}"
    );
    editor.send_frame(r#"{"jsonrpc": "2.0", "id": "odd", "method": 7}"#);
    assert_eq!(
        editor.take(|message| message["id"] == "odd")["error"]["code"],
        -32600
    );
    assert_eq!(editor.call("no/such", json!({}))["error"]["code"], -32601);
    assert_eq!(
        editor.call("textDocument/hover", json!({}))["error"]["code"],
        -32602
    );
    assert!(editor.ask_at("hover", "§tasks:").is_object());
}

#[test]
fn a_message_over_the_limit_is_refused_from_its_header() {
    let mut editor = Editor::spawn(Project::new());
    editor.server.send("Content-Length: 99999999999\r\n\r\n");
    editor
        .server
        .wait()
        .assert_status(3)
        .assert_says("over the limit");
}

#[test]
fn a_message_of_too_many_values_is_refused_and_commas_in_text_do_not_count() {
    let mut editor = Editor::with(&format!("{SAMPLE}# {}\n", ",".repeat(600_000)));
    let params = json!({"query": "", "padding": vec![0; 500_000]});
    let refusal = editor.call("workspace/symbol", params);
    assert!(
        text(&refusal["error"]["message"]).contains("500000 values"),
        "{refusal}"
    );
    assert!(editor.ask_at("hover", "§tasks:").is_object());
}

#[test]
fn a_place_that_does_not_exist_has_no_answer() {
    let mut editor = Editor::with(SAMPLE);
    let position = json!({"position": {"line": 9999, "character": 9999}});
    for name in [FLOW, "missing.nika"] {
        let params = merge(editor.about(name), position.clone());
        assert_eq!(editor.request("textDocument/hover", params), Value::Null);
    }
}

#[test]
fn a_buffer_that_is_no_file_is_checked() {
    let mut editor = Editor::with(SAMPLE);
    let item = json!({"uri": "untitled:Untitled-1", "languageId": "nika", "version": 1, "text": "nika: x\n"});
    editor.notify("textDocument/didOpen", json!({"textDocument": item}));
    let published = editor.take(|message| message["params"]["uri"] == "untitled:Untitled-1");
    assert!(text(&published["params"]["diagnostics"][0]["message"]).contains("tasks"));
}

#[test]
fn the_semantic_document_carries_the_graph_that_inspect_prints() {
    let mut editor = Editor::with(SAMPLE);
    editor.project.write(FLOW, SAMPLE);
    let params = json!({"uri": editor.uri(FLOW)});
    let document = editor.request("nika/semanticDocument", params.clone());
    let printed = editor
        .project
        .holdpoint(&["inspect", "--format", "json", FLOW]);
    assert_eq!(document["graph"].to_string(), printed.stdout.trim_end());
    assert_eq!(document["semantic_document_format"], 1);
    assert_eq!(editor.slice(FLOW, &document["spans"]["approve"]), "approve");
    assert!(document.get("reason").is_none());
    let refusal = editor.call("nika/semanticDocument", json!({}));
    assert_eq!(refusal["error"]["code"], -32602);

    for (old, new, reason) in [
        ("tasks.approve", "tasks.nobody", "findings"),
        ("limit: 3", "limit: [3", "parse"),
    ] {
        editor.replace(FLOW, old, new);
        let document = editor.request("nika/semanticDocument", params.clone());
        assert_eq!(
            (&document["graph"], text(&document["reason"])),
            (&Value::Null, reason)
        );
        assert_eq!(editor.slice(FLOW, &document["spans"]["note"]), "note");
    }
}

#[test]
fn the_inputs_of_a_file_are_listed_though_it_is_not_open() {
    let mut editor = Editor::with_child();
    let inputs = editor.request(
        "holdpoint/inputs",
        json!({"uri": editor.uri("lib/child.nika")}),
    );
    let who =
        json!({"name": "who", "type": "string", "required": true, "description": "Whom to greet"});
    assert_eq!((&inputs[0], &inputs[1]["required"]), (&who, &json!(false)));
}
