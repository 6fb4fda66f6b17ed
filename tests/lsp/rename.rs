//! Renames, and those that are refused.

use holdpoint_test_support::text;
use serde_json::{Value, json};

use crate::editor::{CHILD, Editor, FLOW, PARENT, SAMPLE, merge};

#[test]
fn a_task_is_renamed_and_a_binding_of_its_name_is_not() {
    let mut editor = Editor::with(SAMPLE);
    let range = editor.ask_at("prepareRename", "tasks.pa§ge");
    assert_eq!(editor.slice(FLOW, &range), "page");
    rename(&mut editor, "tasks.pa§ge", "home");
    let expected = SAMPLE
        .replace("tasks.page", "tasks.home")
        .replace("page:\n", "home:\n");
    assert_eq!(editor.text(FLOW), expected.replace("{ page:", "{ home:"));
    assert_eq!(editor.errors(FLOW), [""; 0]);
}

#[test]
fn constants_bindings_and_extracts_are_renamed() {
    for (needle, old) in [("li§mit", "limit"), ("fi§rst", "first")] {
        let mut editor = Editor::with(SAMPLE);
        rename(&mut editor, needle, "other");
        assert_eq!(editor.text(FLOW), SAMPLE.replace(old, "other"));
    }
    let mut editor = Editor::with(SAMPLE);
    rename(&mut editor, "with.o§k", "yes");
    assert_eq!(
        editor.text(FLOW),
        SAMPLE.replace("ok:", "yes:").replace(".ok", ".yes")
    );
}

#[test]
fn every_spelling_of_a_reference_is_renamed() {
    let workflow = r#"nika: spellings
inputs:
  "target": { type: string, default: a }
permits: { exec: [ls] }
tasks:
  list:
    exec:
      command: [ls, "${{ inputs['target'] }}"]
      stdin: >
        folded
        ${{ inputs.target }}
    lift:
      - { law: taint, from: inputs.target, because: it is ours }
"#;
    let mut editor = Editor::with(workflow);
    rename(&mut editor, "tar§get", "folder");
    assert_eq!(editor.text(FLOW), workflow.replace("target", "folder"));
}

#[test]
fn an_input_is_renamed_with_the_arguments_of_its_callers() {
    let mut editor = Editor::with_child();
    let closed = PARENT.replace("./lib/", "./");
    editor.project.write("lib/closed.nika", &closed);
    rename(&mut editor, "w§ho:", "guest");
    assert_eq!(editor.text("lib/child.nika"), CHILD.replace("who", "guest"));
    assert_eq!(editor.text(FLOW), PARENT.replace("who", "guest"));
    assert_eq!(
        editor.text("lib/closed.nika"),
        closed.replace("who", "guest")
    );
}

#[test]
fn a_rename_that_would_break_the_file_is_refused_with_the_reason() {
    let mut editor = Editor::with(SAMPLE);
    refused(&mut editor, "tasks.pa§ge", "note", "is taken");
    refused(&mut editor, "tasks.pa§ge", "a: b", "cannot be a name");
    refused(&mut editor, "tasks.pa§ge", "Page", "Page");
    refused(&mut editor, "fi§rst", "status", "status");
    assert_eq!(editor.ask_at("prepareRename", "max_§tokens"), Value::Null);

    editor.project.write("ask.md", "About ${{ inputs.topic }}");
    editor.replace(
        FLOW,
        "\"😀 Describe ${{ inputs.topic }}\"",
        "{ file: ask.md }",
    );
    editor.replace(FLOW, "  tools:", "  fs: { read: [ask.md] }\n  tools:");
    refused(&mut editor, "to§pic", "subject", "ask.md");

    editor.replace(FLOW, "{ page: success }", "{ page: success");
    refused(&mut editor, "tasks.pa§ge", "home", "line 33");
}

#[test]
fn a_word_of_the_language_is_no_name() {
    let mut editor = Editor::with(SAMPLE);
    for word in ["true", "null", "in"] {
        refused(
            &mut editor,
            "to§pic",
            word,
            "a meaning of its own inside `${{ }}`",
        );
    }
}

#[test]
fn a_use_that_an_error_hides_refuses_the_rename() {
    let second_verb = "    exec: { command: [\"${{ inputs['topic'] }}\"] }\n    returns:";
    for (old, new, line) in [
        ("prompt: \"", "promt: \"", "line 15 "),
        ("infer:", "infr:", "line 15 "),
        ("topic }}\"", "topic\"", "line 15 "),
        ("topic }}\"", "topic + }}\"", "line 15 "),
        ("inputs.topic }}\"", "input.topic }}\"", "line 15 "),
        ("    returns:", second_verb, "line 17 "),
        (
            "      max_tokens: 50",
            "      prompt: ${{ inputs.topic }}",
            "line 16 ",
        ),
        (
            "outputs:",
            "output:\n  about: ${{ inputs.topic }}",
            "line 40 ",
        ),
    ] {
        let mut editor = Editor::with(&SAMPLE.replace(old, new));
        refused(&mut editor, "to§pic", "subject", line);
    }
    for new in ["aftr: { page: success }", "after: [page]"] {
        let mut editor = Editor::with(&SAMPLE.replace("after: { page: success }", new));
        refused(&mut editor, "tasks.pa§ge", "home", "line 32 ");
    }
}

#[test]
fn an_error_that_hides_no_use_does_not_stop_a_rename() {
    let faulty = SAMPLE
        .replace("max_tokens", "max_tokns")
        .replace("Describe", "Describe the topic")
        .replace(
            "{ message: done }",
            "{ message: \"${{ with.ok.topic }}\", topic: 1 }",
        )
        .replace("    when:", "    tmeout: 1s\n    when:");
    let mut editor = Editor::with(&faulty);
    rename(&mut editor, "to§pic", "subject");
    let expected = faulty.replace("inputs.topic", "inputs.subject");
    assert_eq!(
        editor.text(FLOW),
        expected.replace("  topic:\n", "  subject:\n")
    );
}

#[test]
fn a_caller_that_would_break_refuses_the_rename_by_name() {
    let mut editor = Editor::with_child();
    let caller = PARENT.replace("./lib/", "./");
    for (old, new, reason) in [
        (
            "\n        who: world",
            " { who: x",
            "in lib/other.nika: line 7 ",
        ),
        ("invoke:", "invok:", "in lib/other.nika: line 8 "),
        ("args:", "arg:", "in lib/other.nika: line 8 "),
        (
            "who: world",
            "who: a\n        guest: b",
            "in lib/other.nika: the name `guest` is taken",
        ),
    ] {
        editor
            .project
            .write("lib/other.nika", caller.replace(old, new));
        refused(&mut editor, "w§ho:", "guest", reason);
    }
    refused(&mut editor, "w§ho:", "tone", "in lib/child.nika: the name");
    assert_eq!(
        editor.ask_at("prepareRename", "output.gree§ting"),
        Value::Null
    );
}

#[test]
fn a_file_that_names_another_workflow_is_no_caller() {
    let mut editor = Editor::with_child();
    let broken = PARENT.replace("\n        who: world", " { who: x");
    for (file, path) in [("a.nika", "lib/big-child"), ("b.nika", "child")] {
        editor
            .project
            .write(file, broken.replace("lib/child", path));
    }
    rename(&mut editor, "w§ho:", "guest");
    assert_eq!(editor.text(FLOW), PARENT.replace("who", "guest"));
}

#[test]
fn a_word_away_from_the_error_or_in_a_comment_is_no_use() {
    let workflow = "nika: near
inputs:
  json: { type: string }
tasks:
  read:
    invoke:
      tool: nika:read
      args: { path: a.json }
    timeout: 3x
    retyr:
      # read a.json again
      max_attempts: 2
";
    for (needle, old) in [("  re§ad:", "  read:"), ("  js§on:", "  json:")] {
        let mut editor = Editor::with(workflow);
        rename(&mut editor, needle, "other");
        assert_eq!(editor.text(FLOW), workflow.replace(old, "  other:"));
    }
}

#[test]
fn a_use_that_a_neighbours_error_hides_refuses_the_rename() {
    for part in [
        "    lift: [{ law: tant, from: inputs.topic, because: ours }]",
        "    invoke: { tool: [a], args: { a: \"${{ inputs['topic'] }}\" } }",
        "    infer: { prompt: \"${{ inputs.topic }}\" }\n    exce: { shell: x }",
    ] {
        let faulty = SAMPLE.replace("outputs:", &format!("  next:\n{part}\noutputs:"));
        let mut editor = Editor::with(&faulty);
        refused(&mut editor, "to§pic", "subject", "line 40 ");
    }
}

#[test]
fn an_error_in_a_task_that_calls_something_else_does_not_stop_a_rename() {
    let mut editor = Editor::with_child();
    let task = "  log:\n    invoke: { tool: nika:log, arg: { who: me } }\noutputs:";
    editor.replace(FLOW, "outputs:", task);
    rename(&mut editor, "w§ho:", "guest");
    let expected = PARENT.replace("who", "guest").replace("outputs:", task);
    assert_eq!(editor.text(FLOW), expected);
}

fn ask(editor: &mut Editor, needle: &str, name: &str) -> Value {
    let params = merge(editor.place(FLOW, needle), json!({"newName": name}));
    editor.call("textDocument/rename", params)
}

fn rename(editor: &mut Editor, needle: &str, name: &str) {
    let response = ask(editor, needle, name);
    assert!(response["result"].is_object(), "{response}");
    editor.apply(&response["result"]);
}

#[track_caller]
fn refused(editor: &mut Editor, needle: &str, name: &str, reason: &str) {
    let response = ask(editor, needle, name);
    assert!(
        text(&response["error"]["message"]).contains(reason),
        "{response}"
    );
}
