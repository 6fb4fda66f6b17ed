//! Scopes, expressions, and values too large to show at once.

use holdpoint_test_support::{column, list, text};
use serde_json::{Value, json};

use crate::editor::{Editor, assert_has, named};
use crate::workflows::{SHIP, chain, project};

const LARGE: &str = r#"nika: large
model: mock/echo
permits:
  tools: ["nika:read", "nika:jq"]
  fs: { read: ["data.txt"] }
tasks:
  text:
    invoke:
      tool: nika:read
      args: { path: data.txt }
  numbers:
    invoke:
      tool: nika:jq
      args: { input: null, expression: "[range(100000)]" }
  last:
    with:
      text: ${{ tasks.text.output }}
      numbers: ${{ tasks.numbers.output }}
    infer: { prompt: "Done" }
"#;

fn page(editor: &mut Editor<'_>, parent: &Value, start: usize, count: usize) -> Vec<Value> {
    let reference = &parent["variablesReference"];
    let arguments = json!({"variablesReference": reference, "filter": "indexed", "start": start, "count": count});
    list(&editor.call("variables", arguments)["variables"]).to_vec()
}

#[test]
fn the_scopes_hold_what_the_task_sees() {
    let project = project(SHIP);
    let mut editor = Editor::stopped(&project, json!({}), "approval at approve");
    let frames = editor.stack(&json!(1));
    let shared = ["Tasks", "Inputs", "Const", "Secrets", "Run"];
    let own = editor.scopes(&frames[0]["id"]);
    assert_eq!(
        column(&own, "/name"),
        [&["Approval", "Arguments", "With"][..], &shared].concat()
    );
    assert_eq!(column(&editor.scopes(&frames[1]["id"]), "/name"), shared);
    assert_has(&editor.shown(&["With"])["notes"], "Notes for 1.0");
    assert_eq!(editor.shown(&["Inputs"])["version"], r#""1.0""#);
    assert_eq!(editor.shown(&["Const"])["channel"], r#""stable""#);
    assert_eq!(editor.shown(&["Tasks", "draft"])["status"], r#""success""#);

    let output = editor.find(&["Tasks", "draft", "output"]);
    let hover = editor.call(
        "evaluate",
        json!({"expression": output["evaluateName"], "context": "hover"}),
    );
    assert_eq!(
        (&hover["result"], text(&hover["type"])),
        (&output["value"], "string")
    );
    let watch = editor.call(
        "evaluate",
        json!({"expression": "approval.releases", "context": "watch"}),
    );
    assert_eq!(column(&editor.children(&watch), "/name"), ["[0]"]);
    assert_has(&editor.console_refusal("inputs.nothing"), "nothing");
    assert_has(
        &editor.console_refusal("aprove"),
        "neither a command nor a variable",
    );
}

#[test]
fn a_secret_is_never_shown() {
    let project = project(
        r#"nika: keyed
model: mock/echo
secrets:
  token:
    source: env
    key: TOKEN
    egress: [{ to: exec }, { to: infer }]
permits: { exec: true, env: [TOKEN] }
tasks:
  leak:
    with: { token: "${{ secrets.token }}" }
    exec:
      command: ["echo", "${{ with.token }}"]
  last:
    after: { leak: success }
    infer: { prompt: "Last" }
"#,
    )
    .with_env("TOKEN", "canary-4417");
    let mut editor = Editor::at_entry(&project);
    assert_has(&editor.shown(&["Secrets"])["token"], "«secret token");
    assert_eq!(
        editor.console("secrets.token.startsWith('canary')"),
        "false"
    );
    editor.console("scopes");
    editor.go("next");
    assert_has(&editor.console("tasks.leak.output"), "«secret token");
    editor.finish();
    assert!(!json!(editor.received).to_string().contains("canary-4417"));
}

#[test]
fn large_values_preview_at_once_and_page() {
    let data = "0123456789".repeat(500_000);
    let project = project(LARGE).with_file("data.txt", &data);
    let mut editor = Editor::open(&project, json!({}));
    editor.break_on(&[("last:", json!({}))]);
    editor.go("configurationDone");

    let with = editor.find(&["With"]);
    let [long, numbers] = ["text", "numbers"].map(|name| named(&editor.children(&with), name));
    assert!(text(&long["value"]).ends_with("… (5000000 bytes)"));
    assert_eq!(numbers["indexedVariables"], 100_000);
    assert_eq!(
        column(&page(&mut editor, &numbers, 99_998, 5), "/value"),
        ["99998", "99999"]
    );
    assert!(page(&mut editor, &numbers, 200_000, 5).is_empty());
    assert_eq!(
        column(&page(&mut editor, &long, 2499, 5), "/name"),
        ["[4998000..5000000]"]
    );

    // A client that does not page gets ranges.
    let ranges = editor.children(&numbers);
    assert_eq!(ranges.len(), 100);
    let last = editor.children(&ranges[99]).pop().unwrap();
    assert_eq!(
        (text(&last["value"]), text(&last["evaluateName"])),
        ("99999", "with.numbers[99999]")
    );
    assert!(
        editor
            .received
            .iter()
            .all(|message| message.to_string().len() < 200_000)
    );

    let copied = editor.call(
        "evaluate",
        json!({"expression": long["evaluateName"], "context": "clipboard"}),
    );
    assert!(copied["result"] == data);
    editor.console("save with.text my copy.txt");
    assert!(project.read("my copy.txt") == data);
}

#[test]
fn the_tasks_of_a_large_workflow_are_grouped() {
    let project = project(&chain(2000));
    let mut editor = Editor::at_entry(&project);
    assert_eq!(editor.shown(&["Tasks"]).len(), 20);
    assert_eq!(editor.shown(&["Tasks", "[1900..1999]"])["t1999"], "pending");
}

#[test]
fn the_console_completes_commands_tasks_and_fields() {
    let project = project(SHIP);
    let mut editor = Editor::stopped(&project, json!({}), "approval at approve");
    let mut complete = |typed: &str| {
        let column = typed.encode_utf16().count() + 1;
        list(&editor.call("completions", json!({"text": typed, "column": column}))["targets"])
            .to_vec()
    };
    assert_eq!(column(&complete("appr"), "/label"), ["approve", "approval"]);
    assert_eq!(
        column(&complete("why "), "/label"),
        ["draft", "approve", "publish"]
    );
    assert_eq!(column(&complete("with."), "/label"), ["notes"]);
    let field = complete("'😀' == tasks.draft.ou");
    assert_eq!(column(&field, "/label"), ["output"]);
    assert_eq!(
        (&field[0]["start"], &field[0]["length"]),
        (&json!(21), &json!(2))
    );
}

#[test]
fn looking_at_a_large_output_does_not_copy_it() {
    let project = project(
        r#"nika: large
model: mock/echo
permits: { tools: ["nika:jq"] }
tasks:
  rows:
    invoke: { tool: "nika:jq", args: { input: null, expression: "[range(20000) | {id: .}]" } }
  count:
    with: { rows: "${{ tasks.rows.output }}" }
    infer: { prompt: "${{ size(with.rows) }}" }
"#,
    );
    let mut editor = Editor::at_entry(&project);
    editor.go("next");
    let before = editor.process.peak_mib();
    for _ in 0..30 {
        assert_eq!(editor.find(&["With", "rows"])["indexedVariables"], 20_000);
        assert_has(&editor.console("with.rows"), "(20000 items)");
        assert_eq!(editor.console("with.rows[7]"), r#"{"id": 7}"#);
    }
    // One copy takes about 8 MiB.
    assert!(editor.process.peak_mib() < before + 40);
}

#[test]
fn a_binding_of_the_runs_slot_is_shown() {
    let binding = "    with: { slot: \"${{ run.scheduled_for }}\" }\n";
    let project = project(&(chain(1) + binding));
    let mut editor = Editor::at_entry(&project);
    let slot = editor.console("run.scheduled_for");
    assert!(slot.ends_with("Z\""), "{slot}");
    assert_eq!(editor.shown(&["With"])["slot"], slot);
}
