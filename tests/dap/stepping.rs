//! Stepping a live run: over, in and out, and pausing it.

use holdpoint_test_support::{ModelServer, Response, column, list};
use serde_json::{Value, json};

use crate::editor::{Editor, assert_has};
use crate::workflows::{FAN, FILE, SLOW, chain, family, frames, line_of, project};

const DIAMOND: &str = r#"nika: diamond
model: mock/echo
permits: {}
tasks:
  join:
    after: { left: success, right: success }
    infer: { prompt: "Join" }
  left:
    after: { top: success }
    infer: { prompt: "Left" }
  right:
    after: { top: success }
    infer: { prompt: "Right" }
  top:
    infer: { prompt: "Top" }
"#;

pub(crate) const FLAKY: &str = r#"nika: flaky
model: mock/echo
permits:
  exec: true
  fs: { read: ["out/**"], write: ["out/**"] }
tasks:
  fetch:
    retry: { max_attempts: 3, backoff_ms: 1, on_codes: ["NIKA-EXEC-001"] }
    exec:
      shell: echo try >> out/tries; test $(wc -l < out/tries) -ge 3
  use:
    after: { fetch: success }
    infer: { prompt: "Use" }
"#;

const AGENT: &str = r#"nika: helper
model: openai/test
permits:
  tools: ["nika:jq"]
tasks:
  research:
    agent:
      prompt: "Add up"
      tools: ["nika:jq"]
  last:
    after: { research: success }
    infer: { prompt: "Last" }
"#;

fn calculator() -> ModelServer {
    ModelServer::replying(|request| match ModelServer::tool_results(request) {
        0 if request["tools"].is_array() => Response::ToolCall {
            name: "jq",
            args: json!({"input": [20, 22], "expression": "add"}),
        },
        _ => Response::Text("It is 42".to_owned()),
    })
}

#[test]
fn next_runs_one_task_at_a_time_in_a_stable_order() {
    let project = project(DIAMOND);
    let mut editor = Editor::launch(&project, json!({"stopOnEntry": true}));
    let entry = editor.next_stop();
    assert_eq!(entry.names(), ["top", "run diamond"]);
    assert_eq!(entry.frames[0]["line"], line_of(DIAMOND, "\"Top\"") - 1);
    assert_eq!(entry.frames[0]["source"]["path"], json!(project.path(FILE)));
    assert_eq!(editor.go("next"), "step at left");
    assert_eq!(editor.go("next"), "step at right");
    assert_eq!(frames(&project, "task_started").len(), 2);
    assert_eq!(editor.go("stepIn"), "step at join");
    editor.send("next");
    assert_eq!(editor.exit_status(), 0);
}

#[test]
fn continue_is_as_parallel_as_a_plain_run() {
    let meeting = std::sync::Barrier::new(2);
    let model = ModelServer::replying(move |request| {
        if ["Left", "Right"].contains(&ModelServer::last_message(request)) {
            meeting.wait();
        }
        Response::Text("done".to_owned())
    });
    let project = model
        .project()
        .with_file(FILE, DIAMOND.replace("mock/echo", "openai/test"));
    assert_eq!(Editor::at_entry(&project).finish(), 0);
}

#[test]
fn a_fan_out_is_one_step_unless_it_is_entered() {
    let project = project(FAN);
    let mut editor = Editor::at_entry(&project);
    assert_eq!(editor.go("next"), "step at each");
    assert_eq!(editor.go("next"), "step at join");

    let mut editor = Editor::at_entry(&project);
    editor.go("next");
    editor.send("stepIn");
    assert_eq!(editor.next_stop().names(), ["each[0]", "each", "run fan"]);
    assert_eq!(editor.go("next"), "step at each[1]");
    let item = editor.shown(&["Item"]);
    assert_eq!(
        (item["item"].as_str(), item["index"].as_str()),
        (r#""birch""#, "1")
    );
    assert_eq!(
        editor.shown(&["Arguments"])["prompt"],
        r#""Describe birch""#
    );
    assert_eq!(editor.go("stepOut"), "step at join");
    assert_eq!(editor.console("size(with.all)"), "4");
}

#[test]
fn stepping_in_stops_at_each_attempt() {
    let project = project(FLAKY);
    let mut editor = Editor::at_entry(&project);
    editor.send("stepIn");
    assert_eq!(
        editor.next_stop().names(),
        ["fetch · attempt 2", "fetch", "run flaky"]
    );
    assert_eq!(editor.console("error.code"), r#""NIKA-EXEC-001""#);
    assert_eq!(project.effects("out/tries"), 1);
    assert_eq!(editor.go("next"), "step at use");
    assert_eq!(project.effects("out/tries"), 3);
}

#[test]
fn a_child_workflow_has_its_own_frames_and_values() {
    let project = family();
    let mut editor = Editor::at_entry(&project);
    editor.send("stepIn");
    let stop = editor.next_stop();
    assert_eq!(stop.names(), ["read", "call", "run parent"]);
    assert_eq!(
        stop.frames[0]["source"]["path"],
        json!(project.path("child.nika"))
    );
    assert_eq!(editor.shown(&["Inputs"])["topic"], r#""owls""#);
    assert_eq!(editor.go("next"), "step at sum");
    assert_has(&editor.console("tasks.read.output"), "Read about owls");
    let page = editor.call(
        "stackTrace",
        json!({"threadId": 1, "startFrame": 1, "levels": 1}),
    );
    assert_eq!(
        (
            column(list(&page["stackFrames"]), "/name"),
            &page["totalFrames"]
        ),
        (vec!["call"], &json!(3))
    );
    let from_caller =
        json!({"frameId": page["stackFrames"][0]["id"], "expression": "arguments.topic"});
    assert_eq!(editor.call("evaluate", from_caller)["result"], r#""owls""#);
    assert_eq!(editor.go("stepOut"), "step at last");
}

#[test]
fn an_agent_is_stepped_turn_by_turn_with_its_transcript() {
    let model = calculator();
    let project = model.project().with_file(FILE, AGENT);
    let mut editor = Editor::at_entry(&project);
    assert_eq!(editor.go("stepIn"), "step at research · turn 1");
    assert_eq!(model.calls(), 0);
    editor.send("stepIn");
    let names = [
        "research · nika:jq",
        "research · turn 1",
        "research",
        "run helper",
    ];
    assert_eq!(editor.next_stop().names(), names);
    assert_eq!(editor.shown(&["Arguments"])["expression"], r#""add""#);
    assert_eq!(editor.go("stepOut"), "step at research · turn 2");
    assert_eq!(editor.shown(&["Transcript"]).len(), 3);
    assert_eq!(editor.shown(&["Transcript", "[2]"])["result"], "42");

    assert_eq!(editor.go("stepBack"), "step at research · turn 1");
    assert_eq!(editor.shown(&["Transcript"]).len(), 1);
    editor.go("next");
    assert_eq!(editor.go("stepOut"), "step at last");
    assert_eq!(model.calls(), 2);
}

#[test]
fn a_tool_pattern_stops_at_an_agents_call() {
    let model = calculator();
    let project = model.project().with_file(FILE, AGENT);
    let mut editor = Editor::open(&project, json!({}));
    editor.call(
        "setFunctionBreakpoints",
        json!({"breakpoints": [{"name": "nika:j*"}]}),
    );
    assert_eq!(
        editor.go("configurationDone"),
        "function breakpoint at research · nika:jq"
    );
    assert_eq!(editor.finish(), 0);
}

#[test]
fn pause_stops_during_a_call_and_starts_nothing_more() {
    let project = project(SLOW);
    let mut editor = Editor::launch(&project, json!({}));
    editor.await_output("waiting");
    assert_eq!(editor.go("pause"), "pause at wait");
    project.write("out/go", "");
    editor.await_output("✔ wait");
    assert_eq!(editor.shown(&["Tasks"])["then"], "pending");
    assert_eq!(editor.go("next"), "step at then");
}

#[test]
fn pause_is_heard_in_a_run_that_never_waits() {
    let project = project(&chain(2000));
    let mut editor = Editor::at_entry(&project);
    let requests =
        ["continue", "pause"].map(|command| editor.message(command, json!({"threadId": 1})));
    editor.write(&requests);
    assert_eq!(editor.event("stopped")["reason"], "pause");
}

#[test]
fn time_spent_stopped_does_not_count_toward_a_timeout() {
    let workflow = FLAKY.replace("    retry:", "    timeout: 2s\n    retry:");
    let project = project(&workflow);
    let mut editor = Editor::at_entry(&project);
    editor.go("stepIn");
    // Outlasting the timeout is the point, so there is no message to wait for.
    std::thread::sleep(std::time::Duration::from_millis(2200));
    editor.call("threads", Value::Null);
    assert_eq!(editor.finish(), 0);
}
