//! Definitions, references, symbols, the call hierarchy and links.

use holdpoint_test_support::list;
use serde_json::{Value, json};

use crate::editor::{Editor, FLOW, SAMPLE, each, merge};

#[test]
fn a_name_leads_to_its_declaration() {
    let mut editor = Editor::with(SAMPLE);
    for (needle, declaration) in [
        ("inputs.to§pic", "flow.nika:4 topic"),
        ("const.li§mit", "flow.nika:9 limit"),
        ("tasks.pa§ge", "flow.nika:13 page"),
        ("{ pa§ge: success", "flow.nika:13 page"),
        ("with.pa§ge", "flow.nika:25 page"),
        ("page.fi§rst", "flow.nika:22 first"),
        ("with.page.ti§tle", "flow.nika:13 page"),
    ] {
        assert_eq!(definitions(&mut editor, needle), [declaration], "{needle}");
    }
}

#[test]
fn definitions_and_links_lead_into_other_files() {
    let mut editor = Editor::with_child();
    assert_eq!(
        definitions(&mut editor, "lib/ch§ild"),
        ["lib/child.nika:1 "]
    );
    assert_eq!(definitions(&mut editor, "w§ho:"), ["lib/child.nika:4 who"]);
    assert_eq!(
        definitions(&mut editor, "output.gree§ting"),
        ["lib/child.nika:13 greeting"]
    );

    editor.project.write("my prompt.md", "Hello");
    let tasks = "  ask:\n    infer:\n      prompt: { file: my prompt.md }\n  get:\n    invoke:\n      tool: nika:fetch\n      args: { url: \"https://example.com/a\" }\noutputs:";
    editor.replace(FLOW, "outputs:", tasks);
    assert_eq!(definitions(&mut editor, "my pro§mpt"), ["my prompt.md:1 "]);
    let links = editor.ask("documentLink");
    let targets = [
        &editor.uri("lib/child.nika"),
        &editor.uri("my prompt.md"),
        "https://example.com/a",
    ];
    assert_eq!(each(&links, "/target"), targets);
    assert_eq!(
        editor.slice(FLOW, &links[2]["range"]),
        "https://example.com/a"
    );
}

#[test]
fn references_and_highlights_tell_a_task_from_a_binding_of_its_name() {
    let mut editor = Editor::with(SAMPLE);
    let lines = [25, 26, 32, 40].map(|line| format!("flow.nika:{line} page"));
    assert_eq!(references(&mut editor, "tasks.pa§ge", false), lines);
    assert_eq!(
        references(&mut editor, "with.pa§ge", true),
        ["flow.nika:25 page", "flow.nika:30 page"]
    );
    let highlights = editor.ask_at("documentHighlight", "with.o§k");
    let kinds: Vec<_> = list(&highlights).iter().map(|it| &it["kind"]).collect();
    assert_eq!(kinds, [3, 2]);
}

#[test]
fn the_references_of_an_input_include_its_callers() {
    let mut editor = Editor::with_child();
    let expected = [
        "lib/child.nika:4 who",
        "lib/child.nika:10 who",
        "flow.nika:8 who",
    ];
    assert_eq!(references(&mut editor, "w§ho:", true), expected);
}

#[test]
fn a_childs_output_is_followed_through_a_fan_out_and_back() {
    let mut editor = Editor::with_child();
    let tasks = r#"  each:
    for_each: { items: [a, b] }
    invoke: { workflow: ./lib/child.nika, args: { who: "${{ item }}" } }
  show:
    with: { all: "${{ tasks.each.output }}", one: "${{ tasks.each.output[0].greeting }}" }
    for_each: { items: "${{ with.all }}" }
    invoke: { tool: nika:log, args: { message: "${{ item.greeting }} ${{ with.one }}" } }
outputs:"#;
    editor.replace(FLOW, "outputs:", tasks);
    let expected = [
        "lib/child.nika:13 greeting",
        "flow.nika:13 greeting",
        "flow.nika:15 greeting",
        "flow.nika:17 greeting",
    ];
    for needle in ["[0].gree§ting", "item.gree§ting"] {
        assert_eq!(definitions(&mut editor, needle), expected[..1]);
        assert_eq!(references(&mut editor, needle, true), expected);
    }
    let context = json!({"context": {"includeDeclaration": false}});
    let place = merge(editor.place("lib/child.nika", "gree§ting:"), context);
    let found = editor.request("textDocument/references", place);
    assert_eq!(shown(&editor, &found), expected[1..]);
}

#[test]
fn document_symbols_nest_bindings_in_tasks() {
    let symbols = Editor::with(SAMPLE).ask("documentSymbol");
    assert_eq!(
        each(&symbols, "/name"),
        ["topic", "limit", "page", "approve", "note", "title"]
    );
    assert_eq!(symbols[3]["detail"], "invoke nika:prompt");
    assert_eq!(each(&symbols[3]["children"], "/name"), ["page", "tag"]);
}

#[test]
fn workspace_symbols_come_from_open_text_and_from_disk() {
    let mut editor = Editor::with_child();
    editor.project.write("node_modules/x.nika", SAMPLE);
    editor.project.write(FLOW, SAMPLE);
    let found = editor.request("workspace/symbol", json!({"query": "A"}));
    assert_eq!(each(&found, "/name"), ["call", "said"]);
    let found = editor.request("workspace/symbol", json!({"query": "grt"}));
    assert_eq!(each(&found, "/name"), ["greet", "greeting"]);

    let removed =
        json!({"event": {"added": [], "removed": [{"uri": editor.uri(""), "name": "root"}]}});
    editor.notify("workspace/didChangeWorkspaceFolders", removed);
    assert_eq!(
        editor.request("workspace/symbol", json!({"query": "grt"})),
        json!([])
    );
}

#[test]
fn the_call_hierarchy_is_the_task_graph() {
    let mut editor = Editor::with(SAMPLE);
    let item = json!({"item": editor.ask_at("prepareCallHierarchy", "tasks.app§rove")[0]});
    let outgoing = editor.request("callHierarchy/outgoingCalls", item.clone());
    assert_eq!(each(&outgoing, "/to/name"), ["page"]);
    assert_eq!(list(&outgoing[0]["fromRanges"]).len(), 2);
    let incoming = editor.request("callHierarchy/incomingCalls", item);
    assert_eq!(each(&incoming, "/from/name"), ["note"]);
    assert_eq!(
        editor.slice(FLOW, &incoming[0]["fromRanges"][0]),
        "tasks.approve.output"
    );
}

fn definitions(editor: &mut Editor, needle: &str) -> Vec<String> {
    let found = editor.ask_at("definition", needle);
    shown(editor, &found)
}

fn references(editor: &mut Editor, needle: &str, with_declaration: bool) -> Vec<String> {
    let context = json!({"context": {"includeDeclaration": with_declaration}});
    let found = editor.request(
        "textDocument/references",
        merge(editor.place(FLOW, needle), context),
    );
    shown(editor, &found)
}

fn shown(editor: &Editor, locations: &Value) -> Vec<String> {
    list(locations)
        .iter()
        .map(|location| editor.show(location))
        .collect()
}
