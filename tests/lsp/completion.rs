//! Completion and signature help, on text as it stands while it is typed.

use holdpoint_test_support::{list, text};
use serde_json::{Value, json};

use crate::editor::{CURSOR, Editor, FLOW, SAMPLE, each, merge};

#[test]
fn keys_are_those_of_the_block_that_it_lacks() {
    offers("    §\n", &["with", "infer", "exec"], &["prompt", "tasks"]);
    offers(
        "    exec: { command: [ls] }\n    ret§\n",
        &["retry", "returns"],
        &["exec", "infer"],
    );
    offers(
        "    infer:\n      prompt: hi\n      §\n",
        &["max_tokens"],
        &["prompt", "with"],
    );
    offers("    infer:\n      pro§\n", &["prompt"], &["with"]);
    offers(
        "    retry: { max_attempts: 2, §}\n",
        &["jitter"],
        &["max_attempts"],
    );
    offers(
        "    retry: {\n      max_attempts: 2, # twice\n      ji§\n",
        &["jitter"],
        &["with"],
    );
    offers(
        "    lift:\n    - law: taint\n      §\n",
        &["because", "from"],
        &["law"],
    );
    offers(
        "    lift:\n      - law: taint\n        because: x\n      - §\n",
        &["law", "because"],
        &[],
    );
    offers(
        "    infer: { prompt: hi }\n§\n",
        &["secrets", "run"],
        &["nika", "tasks"],
    );
}

#[test]
fn every_line_ending_gives_the_same_suggestions() {
    let suggested = |newline| {
        let mut editor = Editor::with(&SAMPLE.replace('\n', newline));
        let position = json!({"position": {"line": 15, "character": 6}});
        editor.request(
            "textDocument/completion",
            merge(editor.about(FLOW), position),
        )
    };
    let plain = suggested("\n");
    assert!(each(&plain["items"], "/label").contains(&"temperature"));
    assert_eq!([&suggested("\r\n"), &suggested("\r")], [&plain; 2]);
}

#[test]
fn a_long_list_of_names_is_narrowed_by_typing() {
    let bindings: Vec<_> = (0..150).map(|index| format!("b{index}: 1")).collect();
    let bindings = bindings.join(", ");
    let body = |typed| format!("    with: {{ {bindings} }}\n    when: ${{{{ with.{typed}§ }}}}\n");
    offers(&body(""), &["b0", "b99"], &["b149"]);
    offers(&body("b14"), &["b149"], &["b0"]);
}

#[test]
fn a_key_brings_its_colon_unless_it_has_one() {
    assert_eq!(accept("    tim§\n", "timeout"), "    timeout: \n");
    assert_eq!(accept("    ti§me: 3s\n", "timeout"), "    timeout: 3s\n");
    assert_eq!(
        accept("    inf§\n", "infer"),
        "    infer:\n  prompt: \"$0\"\n"
    );
}

#[test]
fn paths_are_those_of_the_files_that_fit() {
    let child = "    invoke:\n      workflow: ";
    offers(
        &format!("{child}§\n"),
        &["lib/"],
        &[FLOW, "notes.md", ".git/"],
    );
    offers(
        &format!("{child}./lib/§\n"),
        &["child.nika"],
        &["reply.json"],
    );
    offers(&format!("{child}\"lib/../§\n"), &["lib/"], &["child.nika"]);
    offers(&format!("{child}nowhere/§\n"), &[], &["lib/"]);
    let infer = "    infer:\n      prompt: ";
    offers(&format!("{infer}{{ § }}\n"), &["file"], &[]);
    offers(&format!("{infer}§\n"), &[], &["file", "notes.md"]);
    offers(&format!("{infer}{{ file: §\n"), &["notes.md"], &["a, b.md"]);
    let schema = format!("{infer}hi\n      schema:\n        file: lib/§\n");
    offers(&schema, &["reply.json"], &["child.nika", "été 1.md"]);
    let skills = "    agent:\n      skills:\n      - lib/§\n";
    offers(skills, &["été 1.md"], &["reply.json"]);
}

#[test]
fn a_suggested_path_replaces_one_name() {
    let prompt = |path: &str| format!("    infer: {{ prompt: {{ file: {path} }} }}\n");
    for (written, label, expected) in [
        ("lib/été §2.md", "été 1.md", "lib/été 1.md"),
        ("'./n§'", "notes.md", "'./notes.md'"),
        ("l§", "lib/", "lib/"),
        ("l§ob/a.md", "lib/", "lib/a.md"),
    ] {
        assert_eq!(accept(&prompt(written), label), prompt(expected));
    }
}

#[test]
fn tools_and_their_arguments() {
    offers(
        "    invoke:\n      tool: §\n",
        &["nika:read", "nika:fetch"],
        &["nika:done"],
    );
    offers(
        "    agent:\n      tools: [\"nika:read\", \"§\n",
        &["nika:done"],
        &[],
    );
    offers(
        "    agent:\n      tools:\n        - nika:§\n",
        &["nika:grep"],
        &[],
    );
    let args = "    invoke:\n      tool: nika:prompt\n      args:\n";
    offers(&format!("{args}        §\n"), &["message"], &[]);
    offers(
        &format!("{args}        me§\n"),
        &["message", "mode"],
        &["path"],
    );
    offers(
        &format!("{args}        message: hi\n        §\n"),
        &["mode"],
        &["message"],
    );
    offers(
        &format!("{args}        mode: §\n"),
        &["confirm", "choice"],
        &["true"],
    );
    offers(
        "    invoke: { tool: nika:read, args: { § } }\n",
        &["path"],
        &["message"],
    );
    assert_eq!(
        accept("    invoke:\n      tool: nika:re§\n", "nika:read"),
        "    invoke:\n      tool: nika:read\nargs:\n  path: $1\n"
    );
    assert_eq!(
        accept("    invoke:\n      tool: \"nika:re§\"\n", "nika:read"),
        "    invoke:\n      tool: \"nika:read\"\n"
    );
}

#[test]
fn values_that_the_catalogue_lists() {
    offers(
        "    infer:\n      model: oll§\n",
        &["mock/echo", "ollama/llama3.2:3b"],
        &[],
    );
    offers("    exec:\n      capture: §\n", &["structured"], &[]);
    offers("    retry:\n      on_codes: [§]\n", &["NIKA-VAR-001"], &[]);
    offers(
        "    returns:\n      object:\n        a: { array: § }\n",
        &["string", "bool"],
        &[],
    );
    offers("    returns:\n      §\n", &["object", "enum"], &[]);
    offers("    after:\n      page: §\n", &["success", "unwind"], &[]);
}

#[test]
fn task_ids_leave_out_those_that_would_make_a_cycle() {
    offers("    after:\n      §\n", &["page", "note"], &["next"]);
    offers(
        "    with:\n      x: ${{ tasks.§\n",
        &["page", "note"],
        &["next"],
    );
    let mut editor = Editor::with(SAMPLE);
    let found = editor.ask_at("completion", "tag: ${{ tasks.§");
    assert_eq!(each(&found["items"], "/label"), ["page"]);
    assert_eq!(
        accept("    with:\n      pa§\n", "page"),
        "    with:\n      page: ${{ tasks.page.output }}\n"
    );
}

#[test]
fn paths_follow_types() {
    let bound = "    with:\n      page: ${{ tasks.page.output }}\n    infer:\n      prompt: ";
    for prompt in [
        "${{ with.page.§ }}",
        "\"a ${{ with.page.§",
        "|\n        key: text\n        # ${{ size(with.page.t§",
    ] {
        offers(
            &format!("{bound}{prompt}\n"),
            &["title", "tags"],
            &["output"],
        );
    }
    offers(
        &format!("{bound}${{{{ with.page.tags[0].§\n"),
        &["startsWith"],
        &["title"],
    );
    offers(
        &format!("{bound}${{{{ §\n"),
        &["with", "inputs", "size"],
        &["tasks", "item", "secrets"],
    );
    offers(
        "    with: { x: \"${{ tasks.page.§ }}\" }\n",
        &["output", "status", "first"],
        &[],
    );
    offers(
        "    with:\n      x: ${{ tasks.page.error.§\n",
        &["code"],
        &[],
    );
    let each_page = "    with:\n      all: [\"${{ tasks.page.output }}\"]\n    for_each:\n      items: ${{ with.all }}\n";
    offers(
        &format!("{each_page}    infer:\n      prompt: ${{{{ item.§\n"),
        &["title"],
        &[],
    );
}

#[test]
fn nothing_is_offered_in_prose_comments_or_string_literals() {
    for body in [
        "    infer:\n      prompt: |\n        Write\n        §\n",
        "    infer:\n      prompt: ${{ inputs.topic }} and §\n",
        "    infer:\n      prompt: \\${{ §\n",
        "    # §\n",
        "    exec:\n      capture: stdout # §\n",
        "    when: ${{ inputs.topic == 'inputs.§\n",
    ] {
        assert_eq!(complete(body).1, [] as [Value; 0], "{body}");
    }
}

#[test]
fn a_childs_inputs_and_outputs() {
    let mut editor = Editor::with_child();
    let found = editor.ask_at("completion", "output.§greeting");
    assert_eq!(each(&found["items"], "/label"), ["greeting"]);
    editor.replace(FLOW, "who: world", "w");
    let found = editor.ask_at("completion", " w§\n");
    assert_eq!(each(&found["items"], "/label"), ["who", "tone"]);
    editor.replace(FLOW, " w\n", " who: world\n        \n");
    let found = editor.ask_at("completion", "world\n        §");
    assert_eq!(each(&found["items"], "/label"), ["tone"]);
    editor.replace(FLOW, "world\n        ", "world\n        tone: ");
    let found = editor.ask_at("completion", "tone: §");
    assert_eq!(each(&found["items"], "/label"), ["dry", "warm"]);
}

#[test]
fn a_new_file_and_a_new_task_have_snippets() {
    let mut editor = Editor::with("");
    assert!(each(&editor.ask_at("completion", "§")["items"], "/label").contains(&"new workflow"));
    offers(
        "    infer: { prompt: hi }\n  §\n",
        &["infer task", "approval gate"],
        &[],
    );
}

#[test]
fn the_snippets_make_a_workflow_that_lacks_only_its_permits() {
    let expanded = |editor: &mut Editor, label: &str| {
        let place = editor.place_at(FLOW, editor.text(FLOW).len());
        let found = editor.request("textDocument/completion", place);
        let item = list(&found["items"]).iter().find(|it| it["label"] == label);
        with_defaults(text(&item.expect(label)["textEdit"]["newText"]))
    };
    let workflow = expanded(&mut Editor::with(""), "new workflow");
    assert_eq!(Editor::with(&workflow).errors(FLOW), [""; 0]);

    let permits = "{ exec: [git, echo], tools: [nika:read], fs: { read: [notes.md] } }";
    let start = format!("nika: all\nmodel: mock/echo\npermits: {permits}\ntasks:\n  ");
    for kind in [
        "infer task",
        "exec task",
        "invoke task",
        "agent task",
        "approval gate",
    ] {
        let tasks = expanded(&mut Editor::with(&start), kind).replace('\n', "\n  ");
        let errors = Editor::with(&format!("{start}{tasks}")).errors(FLOW);
        assert_eq!(errors, [""; 0], "{kind}");
    }
}

/// A snippet with each tab stop left as it is offered.
fn with_defaults(snippet: &str) -> String {
    let mut text = snippet.to_owned();
    for stop in 1..5 {
        let opening = format!("${{{stop}:");
        if let Some((_, rest)) = snippet.split_once(&opening) {
            let default = rest.split_once('}').unwrap().0;
            text = text.replace(&format!("{opening}{default}}}"), default);
            text = text.replace(&format!("${stop}"), default);
        }
    }
    text.replace("\\$", "$")
}

#[test]
fn a_name_that_cannot_follow_a_dot_is_offered_in_brackets() {
    let task = |value: &str| format!("    with: {{ my-tag: 1 }}\n    when: {value}\n");
    for (written, label, accepted) in [
        ("${{ with.§ }}", "['my-tag']", "${{ with['my-tag'] }}"),
        (
            "'${{ with.my§ }}'",
            "[\"my-tag\"]",
            "'${{ with[\"my-tag\"] }}'",
        ),
    ] {
        assert_eq!(accept(&task(written), label), task(accepted));
    }
}

#[test]
fn names_with_and_without_brackets_replace_the_same_text() {
    let task = |path| format!("    with: {{ my-tag: 1, plain: 2 }}\n    when: ${{{{ {path} }}}}\n");
    let items = Value::from(complete(&task("with.p§")).1);
    assert_eq!(each(&items, "/filterText"), [".my-tag", ".plain"]);
    assert_eq!(items[0]["textEdit"]["range"], items[1]["textEdit"]["range"]);
    assert_eq!(accept(&task("with.p§"), "plain"), task("with.plain"));
}

#[test]
fn an_accent_is_part_of_the_name_being_typed() {
    offers("    when: ${{ inputs.é§\n", &["topic"], &["inputs"]);
}

#[test]
fn among_many_tasks_the_nearest_come_first_and_typing_narrows() {
    let tasks: Vec<_> = (0..300)
        .map(|n| format!("  t{n}: {{ infer: {{ prompt: x }} }}\n"))
        .collect();
    let mut editor = Editor::with(&format!(
        "nika: many\ntasks:\n{}outputs:\n  x: ${{{{ tasks.t7 }}}}\n",
        tasks.concat()
    ));
    let found = editor.ask_at("completion", "tasks.§t7");
    assert_eq!(
        (
            list(&found["items"]).len(),
            text(&found["items"][0]["label"])
        ),
        (100, "t299")
    );
    assert_eq!(found["isIncomplete"], true);
    assert!(each(&editor.ask_at("completion", "tasks.t7§")["items"], "/label").contains(&"t7"));
}

#[test]
fn signature_help_names_the_argument_being_written() {
    let mut editor =
        Editor::with(&SAMPLE.replace("{ message: done }", "{ message: done, level: info }"));
    for (needle, call, parameter) in [
        ("level: §info", "nika:log(", "level?: debug"),
        ("message: \"§é", "nika:prompt(", "message: string"),
        ("size(inputs.§", "size(", "value: string"),
    ] {
        let help = editor.ask_at("signatureHelp", needle);
        let signature = &help["signatures"][0];
        let active = &signature["parameters"][crate::editor::number(&help["activeParameter"])];
        assert!(text(&signature["label"]).starts_with(call), "{help}");
        assert!(text(&active["label"]).starts_with(parameter), "{help}");
    }
    assert_eq!(editor.ask_at("signatureHelp", "const.§limit"), Value::Null);
}

/// The suggestions at the cursor of `body`, as the body of a last task of the sample.
fn complete(body: &str) -> (Editor, Vec<Value>) {
    let marked = SAMPLE.replace("outputs:", &format!("  next:\n{body}outputs:"));
    let mut editor = Editor::with(&marked.replace(CURSOR, ""));
    let files = [FLOW, "notes.md", "a, b.md", ".git/HEAD"].into_iter();
    for file in files.chain(["lib/child.nika", "lib/reply.json", "lib/été 1.md"]) {
        editor.project.write(file, "");
    }
    let place = editor.place_at(FLOW, marked.find(CURSOR).unwrap());
    let found = editor.request("textDocument/completion", place);
    (editor, list(&found["items"]).to_vec())
}

#[track_caller]
fn offers(body: &str, wanted: &[&str], unwanted: &[&str]) {
    let items = Value::from(complete(body).1);
    let labels = each(&items, "/label");
    let is_right = wanted.iter().all(|it| labels.contains(it))
        && !unwanted.iter().any(|it| labels.contains(it));
    assert!(is_right, "{labels:?} at\n{body}");
}

/// `body` after the suggestion called `label` is taken, with a snippet left as it is.
fn accept(body: &str, label: &str) -> String {
    let (mut editor, items) = complete(body);
    let edit = &items
        .iter()
        .find(|item| item["label"] == label)
        .expect(label)["textEdit"];
    editor.splice(
        FLOW,
        editor.bytes(FLOW, &edit["range"]),
        text(&edit["newText"]),
    );
    let whole = editor.text(FLOW);
    let (_, rest) = whole.split_once("  next:\n").unwrap();
    rest.split_once("outputs:").unwrap().0.to_owned()
}
