//! Gates as paused frames, and answers that count once.

use holdpoint_test_support::{Project, column, list, text, wait_until};
use serde_json::{Value, json};

use crate::editor::{Editor, assert_has, named};
use crate::workflows::{EFFECTS, SHIP, SLOW, frames, project, two_gates};

const AT_GATE: &str = "approval at approve";

#[test]
fn a_gate_shows_its_question_its_ticket_and_what_it_releases() {
    let project = project(SHIP);
    let mut editor = Editor::stopped(&project, json!({}), AT_GATE);
    let approval = editor.shown(&["Approval"]);
    assert_eq!(
        (approval["message"].as_str(), approval["mode"].as_str()),
        ("Ship 1.0?", "confirm")
    );
    assert_eq!(
        frames(&project, "approval_requested")[0]["digest"],
        approval["ticket"]
    );
    let gate = editor.gates().remove(0);
    assert_eq!(
        (text(&gate["ticket"]), text(&gate["expires"])),
        (&*approval["ticket"], &*approval["expires"])
    );
    assert_has(
        &editor.shown(&["Approval", "releases", "[0]"])["summary"],
        "echo published",
    );

    assert_has(
        &editor.output(),
        "\n    stdin: \"mock(echo) · Notes for 1.0",
    );

    editor.console("approve looks right");
    let decided = &frames(&project, "approval_decided")[0];
    let who = ["actor", "door", "reason"].map(|key| text(&decided[key]).to_owned());
    assert_eq!(who, ["tester", "editor", "looks right"]);
    assert_eq!(editor.finish(), 0);
    assert_eq!(project.effects(EFFECTS), 1);
}

#[test]
fn continuing_never_answers_even_if_the_gate_has_a_default() {
    let project = project(&SHIP.replace(r#"?" }"#, r#"?", default: true }"#));
    let mut editor = Editor::stopped(&project, json!({}), AT_GATE);
    let ticket = editor.gates()[0]["ticket"].clone();
    for motion in ["continue", "next", "stepIn", "stepOut"] {
        assert_eq!(editor.go(motion), AT_GATE);
    }
    assert_eq!(editor.gates()[0]["ticket"], ticket);
    assert_eq!(project.effects(EFFECTS), 0);
}

#[test]
fn answering_never_continues() {
    let project = project(SHIP);
    let mut editor = Editor::stopped(&project, json!({}), AT_GATE);
    editor.console("approve");
    assert_eq!(editor.shown(&["Approval"])["answer"], "true");
    assert_eq!(editor.shown(&["Tasks"])["publish"], "pending");
    assert_eq!(editor.go("next"), "step at publish");
    assert_eq!(project.effects(EFFECTS), 0);
}

#[test]
fn a_watch_or_a_hover_is_never_a_command() {
    let project = project(SHIP);
    let mut editor = Editor::stopped(&project, json!({}), AT_GATE);
    for context in ["watch", "hover", "clipboard", "variables"] {
        editor.refusal(
            "evaluate",
            json!({"expression": "approve", "context": context}),
        );
    }
    assert_eq!(editor.gates().len(), 1);
    editor.call("evaluate", json!({"expression": "deny"}));
    assert_eq!(editor.finish(), 0);
    assert_eq!(project.effects(EFFECTS), 0);
}

#[test]
fn a_doubled_answer_never_reaches_the_gate_ahead_or_beside() {
    for in_sequence in [true, false] {
        let project = project(&two_gates(in_sequence));
        let mut editor = Editor::stopped(&project, json!({}), "approval at ask_left");
        let answer = json!({"ticket": editor.gates()[0]["ticket"], "value": true});
        editor.console("approve");
        assert_has(
            &editor.console_refusal("approve"),
            "no_gate_waiting: no run is waiting for an answer",
        );
        assert_eq!(editor.go("continue"), "approval at ask_right");
        let again = editor.request("holdpoint/answer", answer);
        assert_eq!(again["body"]["error"]["variables"]["code"], "gate_settled");
        assert_eq!(column(&editor.gates(), "/task"), ["ask_right"]);
        assert_eq!(project.effects("out/right"), 0);
    }
}

#[test]
fn parallel_gates_are_answered_in_any_order_and_release_only_their_own_work() {
    for (first, second) in [("left", "right"), ("right", "left")] {
        let project = project(&two_gates(false));
        let mut editor = Editor::stopped(&project, json!({}), "approval at ask_left");
        let gates = editor.gates();
        assert_eq!(column(&gates, "/task"), ["ask_left", "ask_right"]);
        let ticket = &gates[usize::from(first == "right")]["ticket"];
        editor.call(
            "holdpoint/answer",
            json!({"ticket": ticket, "value": true, "reason": "fine"}),
        );
        assert_eq!(editor.go("continue"), format!("approval at ask_{second}"));
        wait_until("the first effect is done", || {
            project.effects(format!("out/{first}")) == 1
        });
        assert_eq!(project.effects(format!("out/{second}")), 0);
        editor.console("approve");
        assert_eq!(editor.finish(), 0);
        assert_eq!(
            (project.effects("out/left"), project.effects("out/right")),
            (1, 1)
        );
    }
}

#[test]
fn other_gates_and_calls_are_threads_to_inspect_and_answer() {
    let slow = &SLOW[SLOW.find("  wait:").unwrap()..SLOW.find("  then:").unwrap()];
    let project =
        project(&(two_gates(false).replace("fs: {", r#"fs: { read: ["out/**"],"#) + slow));
    let mut editor = Editor::stopped(&project, json!({}), "approval at ask_left");
    let threads = list(&editor.call("threads", Value::Null)["threads"]).to_vec();
    assert_eq!(
        column(&threads, "/name"),
        ["pair", "ask_right · waits for an answer", "wait · running"]
    );
    assert_eq!(editor.stack(&threads[2]["id"])[0]["name"], "wait");

    let frame = editor.stack(&threads[1]["id"])[0]["id"].take();
    let approval = named(&editor.scopes(&frame), "Approval");
    assert_eq!(
        named(&editor.children(&approval), "message")["value"],
        "Go right?"
    );
    let approve = json!({"expression": "approve", "frameId": frame, "context": "repl"});
    editor.call("evaluate", approve.clone());
    assert_has(&editor.refusal("evaluate", approve), "no_gate_waiting");
    assert_eq!(column(&editor.gates(), "/task"), ["ask_left"]);
    project.write("out/go", "");
}

#[test]
fn an_answer_that_does_not_fit_consumes_nothing() {
    let project = project(
        r#"nika: form
permits: { tools: ["nika:prompt"] }
tasks:
  size:
    invoke:
      tool: nika:prompt
      args: { message: "Which?", mode: choice, choices: [small, large] }
  name:
    after: { size: success }
    invoke:
      tool: nika:prompt
      args: { message: "Who?", mode: input }
"#,
    );
    let mut editor = Editor::stopped(&project, json!({}), "approval at size");
    for wrong in ["approve", "answer huge"] {
        assert_has(&editor.console_refusal(wrong), "invalid_answer");
    }
    editor.console("answer \"large\"");
    assert_eq!(editor.go("continue"), "approval at name");
    editor.console("answer 42 Élan Road");
    assert_eq!(
        editor.console("[tasks.size.output, tasks.name.output]"),
        r#"["large", "42 Élan Road"]"#
    );
}

#[test]
fn an_expired_ticket_is_replaced_and_shown_again() {
    let project = project(SHIP);
    let mut editor = Editor::stopped(&project, json!({"approvalTtl": 1}), AT_GATE);
    let first = editor.gates()[0]["ticket"].clone();
    // A ticket's expiry is only noticed by an answer, so there is no message to wait for.
    std::thread::sleep(std::time::Duration::from_millis(1100));
    assert_has(&editor.console_refusal("approve"), "ticket_renewed");
    assert_eq!(editor.next_stop().summary(), AT_GATE);
    assert_ne!(editor.shown(&["Approval"])["ticket"], first);
    assert_eq!(project.effects(EFFECTS), 0);
}

/// A session at its gate, which `holdpoint answer` has just approved.
fn approved_from_a_terminal(project: &Project) -> Editor<'_> {
    let mut editor = Editor::stopped(project, json!({}), AT_GATE);
    let ticket = editor.gates()[0]["ticket"].clone();
    project
        .holdpoint(&["answer", text(&ticket), "yes"])
        .assert_status(0);
    editor
}

#[test]
fn an_answer_from_a_terminal_reaches_the_stopped_run() {
    let project = project(SHIP);
    let mut editor = approved_from_a_terminal(&project);
    editor.await_output("approved by tester (terminal)");
    assert_has(&editor.console_refusal("deny"), "no_gate_waiting");
    assert_eq!(project.effects(EFFECTS), 0);
}

#[test]
fn continuing_at_once_after_an_answer_from_a_terminal_passes_the_gate() {
    let project = project(SHIP);
    assert_eq!(approved_from_a_terminal(&project).finish(), 0);
    assert_eq!(project.effects(EFFECTS), 1);
}

#[test]
fn an_answer_repeated_after_the_end_of_the_run_gets_its_typed_reply() {
    let project = project(SHIP);
    let mut editor = Editor::stopped(&project, json!({}), AT_GATE);
    let answer = json!({"ticket": editor.gates()[0]["ticket"], "value": true});
    editor.call("holdpoint/answer", answer.clone());
    assert_eq!(editor.finish(), 0);
    assert_has(
        &editor.refusal("holdpoint/answer", answer),
        "approval.replayed",
    );
    assert_has(&editor.console_refusal("approve"), "no_gate_waiting");
}

#[test]
fn each_iteration_of_a_gate_in_a_child_has_its_own_ticket() {
    let parent = SHIP[..SHIP.find("tasks:").unwrap()].replace("nika: ship", "nika: fleet")
        + r#"tasks:
  each:
    for_each: { items: ["1.0", "2.0"] }
    invoke:
      workflow: ./ship.nika
      args: { version: "${{ item }}" }
"#;
    let project = project(&parent).with_file("ship.nika", SHIP);
    let mut editor = Editor::launch(&project, json!({}));
    assert_eq!(
        editor.next_stop().names(),
        ["approve", "each[0]", "each", "run fleet"]
    );
    editor.console("deny");
    assert_eq!(editor.go("continue"), AT_GATE);
    assert_eq!(editor.shown(&["Approval"])["message"], "Ship 2.0?");
    assert_eq!(editor.shown(&["Inputs"])["version"], r#""2.0""#);
    editor.console("approve");
    assert_eq!(editor.finish(), 0);
    assert_eq!(project.effects(EFFECTS), 1);
}

#[test]
fn a_question_cannot_hide_or_reorder_what_it_releases() {
    let project = project(&SHIP.replace("Ship $", r"\e[8m\u202eShip\n$"));
    let mut editor = Editor::launch(&project, json!({}));
    let description = editor.next_stop().body["description"].take();
    assert_eq!(description, r"approve asks: \u{1b}[8m\u{202e}Ship…");
    for shown in [
        editor.output(),
        editor.console("gates"),
        editor.console("approval.message"),
        editor.shown(&["Approval"])["message"].clone(),
    ] {
        assert_has(&shown, r"[8m\u{202e}Ship");
        assert!(!shown.contains(['\u{1b}', '\u{202e}']), "{shown}");
    }
}

#[test]
fn of_many_gates_the_event_lists_the_oldest_and_the_request_all() {
    let project = project(&format!(
        r#"nika: many
permits: {{ tools: ["nika:prompt"] }}
tasks:
  ask:
    for_each: {{ items: {}, max_parallel: 60 }}
    invoke: {{ tool: "nika:prompt", args: {{ message: "Go on?" }} }}
"#,
        (0..60).collect::<Value>()
    ));
    let mut editor = Editor::launch(&project, json!({"customEvents": true}));
    editor.next_stop();
    let all = editor.gates();
    let announced = editor.events("holdpoint/gates").pop().unwrap();
    assert_eq!(all.len(), 60);
    assert_eq!(*announced, json!({"gates": all[..50], "total": 60}));
}
