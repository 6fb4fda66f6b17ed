//! Real runs, shown in the text.

use holdpoint_test_support::{Project, list, text, wait_until};
use serde_json::{Value, json};

use crate::editor::{CHILD, Editor, FLOW, PARENT, SAMPLE, VSCODE, each, number};
use crate::hover::says;

const GATED: &str = r#"nika: gated
model: mock/echo
permits: {}
tasks:
  draft:
    infer: { prompt: Hello, max_tokens: 9 }
  approve:
    with: { text: "${{ tasks.draft.output }}" }
    invoke:
      tool: nika:prompt
      args: { message: "Send it?" }
  verify:
    with: { ok: "${{ tasks.approve.output }}" }
    invoke:
      tool: nika:assert
      args: { condition: "${{ with.ok }}", message: It was denied }
"#;

#[test]
fn a_file_that_never_ran_can_be_run_or_debugged_and_the_server_starts_nothing() {
    let mut editor = Editor::with(SAMPLE);
    let lenses = editor.ask("codeLens");
    assert_eq!(
        each(&lenses, "/command/command"),
        ["holdpoint.run", "holdpoint.debug"]
    );
    assert_eq!(
        lenses[0]["command"]["arguments"],
        json!([{"uri": editor.uri(FLOW)}])
    );
    assert_eq!(editor.ask("inlayHint"), json!([]));
    assert!(editor.capabilities.get("executeCommandProvider").is_none());
    assert!(!editor.project.path(".nika").exists());
}

#[test]
fn a_waiting_gate_is_marked_until_it_is_answered() {
    let mut editor = opened(Project::new(), GATED);
    let run = editor.project.run_flow(4);
    let shown = hints(&mut editor);
    assert!(
        shown[0].starts_with("5 success · ") && shown[0].contains("Hello"),
        "{shown:?}"
    );
    assert_eq!(shown[1..], ["7 waiting for approval · Send it?"]);
    says(&mut editor, "app§rove:", &run.ticket("approve")[..12]);

    let lenses = editor.ask("codeLens");
    assert_eq!(
        (
            list(&lenses).len(),
            editor.slice(FLOW, &lenses[2]["range"]).as_str()
        ),
        (3, "approve")
    );
    let argument = json!({"uri": editor.uri(FLOW), "trace": run.trace(), "task": "approve", "digest": run.ticket("approve")});
    assert_eq!(lenses[2]["command"]["command"], "holdpoint.resume");
    assert_eq!(lenses[2]["command"]["arguments"], json!([argument]));

    editor
        .project
        .answer(run.ticket("approve"), "false")
        .assert_status(1);
    let shown = hints(&mut editor);
    assert!(
        shown[1].starts_with("7 success") && shown[1].ends_with("false"),
        "{shown:?}"
    );
    assert!(shown[2].starts_with("12 failure"), "{shown:?}");
    says(&mut editor, "ver§ify:", "It was denied");
    assert_eq!(list(&editor.ask("codeLens")).len(), 2);
}

#[test]
fn each_paused_run_has_its_own_lens() {
    let mut editor = opened(Project::new(), GATED);
    let runs = [editor.project.run_flow(4), editor.project.run_flow(4)];
    assert_eq!(hints(&mut editor)[1], "7 waiting for 2 approvals");
    let lenses = Value::from(&list(&editor.ask("codeLens"))[2..]);
    assert_eq!(
        each(&lenses, "/command/arguments/0/trace"),
        [runs[1].trace(), runs[0].trace()]
    );
}

#[test]
fn a_gate_in_a_child_is_marked_in_every_file_on_the_way_to_it() {
    let calling = |task: &str, rest: &str| {
        format!("nika: {task}\npermits: {{}}\ntasks:\n  {task}:\n    {rest}\n")
    };
    let top = calling(
        "each",
        "for_each: { items: [1, 2] }\n    invoke: { workflow: ./lib/middle.nika }",
    );
    let middle = calling("call", "invoke: { workflow: ./gated.nika }");
    let project = Project::new()
        .with_file("lib/middle.nika", middle)
        .with_file("lib/gated.nika", GATED)
        .with_file("lib/twin.nika", GATED);
    let mut editor = opened(project, &top);
    let run = editor.project.run_flow(4);
    assert_eq!(hints(&mut editor), ["4 waiting for 2 approvals"]);
    assert_eq!(
        hints_in(&mut editor, "lib/middle.nika"),
        ["4 waiting for 2 approvals"]
    );
    assert_eq!(
        hints_in(&mut editor, "lib/gated.nika"),
        ["7 waiting for 2 approvals"]
    );
    assert_eq!(hints_in(&mut editor, "lib/twin.nika"), [""; 0]);

    editor
        .project
        .answer(run.ticket("each[0]/call/approve"), "true")
        .assert_status(4);
    assert_eq!(
        hints_in(&mut editor, "lib/gated.nika")[1],
        "7 waiting for approval · Send it?"
    );
    let lenses = editor.request("textDocument/codeLens", editor.about("lib/gated.nika"));
    let lenses = Value::from(&list(&lenses)[2..]);
    assert_eq!(
        each(&lenses, "/command/arguments/0/task"),
        ["each[1]/call/approve"]
    );
}

#[test]
fn a_childs_gate_appears_as_a_run_of_a_closed_file_comes_to_it() {
    let top = "nika: top\npermits: {}\ntasks:\n  call:\n    invoke: { workflow: ./flow.nika }\n";
    let later = "nika: later\nmodel: mock/echo\ntasks:\n  say: { infer: { prompt: Hi } }\n";
    let project = Project::new().with_file("top.nika", top);
    let mut editor = opened(project.with_file("later.nika", later), GATED);
    let mut debugger = editor.project.spawn(&["debug", "top.nika"]);
    wait_until("the run starts", || !editor.project.journals().is_empty());
    // Neither the run that is newest nor the folder changes when the gate comes.
    editor.project.run(&["later.nika"]).assert_status(0);
    let folder = std::fs::File::open(editor.project.path(".nika/traces")).unwrap();
    let age = || folder.set_modified(std::time::UNIX_EPOCH).unwrap();
    age();
    // The server's own look at the journal must come before the gate does.
    assert_eq!(hints(&mut editor), [""; 0]);
    debugger.send("continue\n");
    wait_until("the gate is marked", || {
        age();
        hints(&mut editor) == ["7 waiting for approval · Send it?"]
    });
}

#[test]
fn the_editor_is_told_to_refresh_when_a_run_appears() {
    let mut editor = opened(Project::new(), GATED);
    editor.project.run_flow(4);
    for method in ["workspace/inlayHint/refresh", "workspace/codeLens/refresh"] {
        editor.take(|message| message["method"] == method);
    }
}

#[test]
fn hints_follow_their_tasks_through_edits() {
    let mut editor = opened(Project::new(), GATED);
    editor.project.run_flow(4);
    editor.replace(FLOW, "tasks:\n", "tasks:\n  # One more line.\n");
    assert!(hints(&mut editor)[0].starts_with("6 success"));
    says(&mut editor, "dr§aft:", "The file has changed since");
}

#[test]
fn each_file_shows_its_own_last_run() {
    let project = Project::new()
        .with_file("lib/child.nika", CHILD)
        .with_file("other.nika", GATED);
    let mut editor = opened(project, PARENT);
    editor.project.run_flow(0);
    editor.project.run(&["other.nika"]).assert_status(4);
    let shown = hints(&mut editor);
    assert!(
        shown.len() == 1 && shown[0].starts_with("4 success"),
        "{shown:?}"
    );
    let in_child = editor.request("textDocument/inlayHint", editor.all_of("lib/child.nika"));
    assert!(
        text(&in_child[0]["label"]).contains("Hello world"),
        "{in_child}"
    );
}

#[test]
fn a_killed_run_is_interrupted_and_can_be_resumed() {
    let waiting = "nika: slow\npermits: {}\ntasks:\n  nap:\n    invoke: { tool: nika:wait, args: { duration: 10m } }\n";
    let mut editor = opened(Project::new(), waiting);
    let run = editor.project.spawn(&["run", FLOW]);
    wait_until("the task runs", || hints(&mut editor) == ["4 running"]);
    run.kill();
    assert_eq!(hints(&mut editor), ["4 interrupted"]);
    let argument = json!({"uri": editor.uri(FLOW), "trace": editor.project.journals()[0]});
    assert_eq!(
        editor.ask("codeLens")[2]["command"]["arguments"],
        json!([argument])
    );
}

#[test]
fn a_moved_journal_is_shown_and_a_damaged_one_is_not() {
    let editor = opened(Project::new().with_file("lib/child.nika", CHILD), PARENT);
    let run = editor.project.run_flow(0);
    let project = Project::new();
    project.copy_in(editor.project.root(), "");
    let journal = std::path::Path::new(run.trace())
        .strip_prefix(editor.project.root())
        .unwrap();
    let mut moved = opened(project, PARENT);
    assert_eq!(hints(&mut moved).len(), 1);

    moved.project.edit(journal, "Hello", "Jello");
    let mut damaged = opened(moved.project, PARENT);
    assert_eq!(hints(&mut damaged), [""; 0]);
}

fn opened(project: Project, workflow: &str) -> Editor {
    let mut editor = Editor::start(project.with_file(FLOW, workflow), VSCODE);
    editor.open(FLOW, workflow);
    editor
}

/// Each hint as its line, counted from one, and its label.
fn hints(editor: &mut Editor) -> Vec<String> {
    hints_in(editor, FLOW)
}

fn hints_in(editor: &mut Editor, name: &str) -> Vec<String> {
    let show = |hint: &Value| {
        format!(
            "{} {}",
            number(&hint["position"]["line"]) + 1,
            text(&hint["label"])
        )
    };
    let found = editor.request("textDocument/inlayHint", editor.all_of(name));
    list(&found).iter().map(show).collect()
}
