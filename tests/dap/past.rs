//! Stepping back, in a live run and in a replay.

use holdpoint_test_support::{spec_dir, text};
use serde_json::{Value, json};

use crate::editor::{Editor, assert_has};
use crate::stepping::FLAKY;
use crate::workflows::{BROKEN, EFFECTS, FAN, FILE, SHIP, chain, family, line_of, project};

const REPLAY: &str = "latest";

#[test]
fn a_step_back_shows_the_values_of_that_moment_and_runs_nothing() {
    let project = project(&chain(4));
    let mut editor = Editor::at_entry(&project);
    assert_eq!(editor.go("stepBack"), "entry at t0");
    for _ in 0..3 {
        editor.go("next");
    }
    let journal = project.read(&project.journals()[0]);
    assert_eq!(editor.go("stepBack"), "step at t2");
    assert_eq!(editor.go("stepBack"), "step at t1");
    let tasks = editor.shown(&["Tasks"]);
    assert_has(&tasks["t0"], "success");
    assert_eq!(
        (tasks["t1"].as_str(), tasks["t2"].as_str()),
        ("pending", "pending")
    );
    assert_eq!(editor.shown(&["Arguments"])["prompt"], r#""Step 1""#);
    editor.console_refusal("tasks.t1.output");
    assert_has(
        &editor.console_refusal("set prompt x"),
        "the past cannot be changed",
    );

    assert_eq!(editor.go("next"), "step at t2");
    assert_eq!(editor.go("next"), "step at t3");
    assert_eq!(project.read(&project.journals()[0]), journal);
    editor.console("set prompt Present");
    assert_eq!(editor.finish(), 0);
}

#[test]
fn reverse_continue_stops_at_breakpoints_and_continue_comes_back_through_them() {
    let project = project(&chain(6));
    let mut editor = Editor::open(&project, json!({}));
    editor.break_on(&[("t2:", json!({})), ("t4:", json!({}))]);
    editor.go("configurationDone");
    assert_eq!(editor.go("continue"), "breakpoint at t4");
    assert_eq!(editor.go("reverseContinue"), "breakpoint at t2");
    assert_eq!(editor.go("reverseContinue"), "entry at t0");
    assert_eq!(editor.go("continue"), "breakpoint at t2");
    assert_eq!(editor.go("continue"), "breakpoint at t4");
    assert_eq!(editor.finish(), 0);
}

#[test]
fn a_gate_is_not_answered_from_before_it_nor_twice_by_going_back() {
    let project = project(SHIP);
    let mut editor = Editor::stopped(&project, json!({}), "approval at approve");
    assert_eq!(editor.go("stepBack"), "step at draft");
    assert_has(&editor.console_refusal("approve"), "no_gate_waiting");
    assert_eq!(editor.go("next"), "approval at approve");
    editor.console("approve");
    editor.console("watch publish");
    editor.go("continue");
    assert_eq!(editor.go("reverseContinue"), "entry at draft");
    editor.console("delete");
    assert_eq!(editor.finish(), 0);
    assert_eq!(project.effects(EFFECTS), 1);
}

#[test]
fn a_replay_is_stepped_like_the_run_and_writes_nothing() {
    let project = project(FAN);
    project.run(&[FILE]).assert_status(0);
    let mut editor = Editor::stopped(&project, json!({"replay": REPLAY}), "entry at pick");
    for (motion, at) in [
        ("next", "each"),
        ("next", "join"),
        ("stepBack", "each"),
        ("stepIn", "each[0]"),
        ("next", "each[1]"),
        ("stepBack", "each[0]"),
        ("stepBack", "each"),
        ("stepIn", "each[0]"),
        ("stepOut", "join"),
    ] {
        assert_eq!(editor.go(motion), format!("step at {at}"));
    }
    editor.break_on(&[("each:", json!({"condition": "item == 'cedar'"}))]);
    assert_eq!(editor.go("reverseContinue"), "breakpoint at each[2]");
    assert_eq!(editor.console("prompt"), r#""Describe cedar""#);
    assert_has(&editor.console_refusal("skip 1"), "only being watched");
    editor.call("restart", Value::Null);
    assert_eq!(editor.next_stop().summary(), "breakpoint at each[2]");
    assert_eq!(editor.finish(), 0);
    assert_eq!(project.journals().len(), 1);
}

#[test]
fn a_replay_enters_attempts_and_children() {
    let project = project(FLAKY);
    project.run(&[FILE]).assert_status(0);
    let mut editor = Editor::stopped(&project, json!({"replay": REPLAY}), "entry at fetch");
    assert_eq!(editor.go("stepIn"), "step at fetch · attempt 2");
    assert_eq!(editor.go("stepIn"), "step at fetch · attempt 3");
    assert_eq!(editor.go("stepBack"), "step at fetch · attempt 2");

    let project = family();
    project.run(&[FILE]).assert_status(0);
    let mut editor = Editor::stopped(&project, json!({"replay": REPLAY}), "entry at call");
    assert_eq!(editor.go("stepIn"), "step at read");
    assert_eq!(editor.console("inputs.topic"), r#""owls""#);
}

#[test]
fn a_replay_stops_at_the_failure_and_ends_with_the_runs_status() {
    let project = project(BROKEN);
    project.run(&[FILE]).assert_status(1);
    let arguments = json!({"replay": REPLAY, "stopOnEntry": false});
    let mut editor = Editor::stopped(&project, arguments, "exception at build");
    assert_eq!(
        editor.call("exceptionInfo", json!({"threadId": 1}))["exceptionId"],
        "NIKA-EXEC-001"
    );
    assert_eq!(editor.finish(), 1);
}

#[test]
fn a_replay_shows_a_gates_ticket_and_takes_no_answer() {
    let project = project(SHIP);
    let run = project.run(&[FILE]);
    let mut editor = Editor::stopped(&project, json!({"replay": REPLAY}), "entry at draft");
    assert_eq!(editor.go("next"), "step at approve");
    assert_eq!(editor.shown(&["Approval"])["ticket"], run.ticket("approve"));
    assert_has(&editor.console_refusal("approve"), "no_gate_waiting");
    let answer = json!({"ticket": run.ticket("approve"), "value": true});
    assert_has(
        &editor.refusal("holdpoint/answer", answer),
        "no_gate_waiting",
    );
    assert_eq!(editor.finish(), 4);
}

#[test]
fn the_source_that_ran_is_served_once_the_file_has_changed() {
    let workflow = chain(2);
    let project = project(&workflow);
    project.run(&[FILE]).assert_status(0);
    let mut editor = Editor::stopped(&project, json!({"replay": REPLAY}), "entry at t0");
    assert_eq!(
        editor.stack(&json!(1))[0]["source"].get("sourceReference"),
        None
    );

    project.write(FILE, "# Rewritten\n");
    let source = editor.stack(&json!(1))[0]["source"].take();
    let served = editor.call(
        "source",
        json!({"sourceReference": source["sourceReference"]}),
    );
    assert_eq!(text(&served["content"]), workflow);
    let breakpoint =
        json!({"source": source, "breakpoints": [{"line": line_of(&workflow, "t1:")}]});
    editor.call("setBreakpoints", breakpoint);
    assert_eq!(editor.go("continue"), "breakpoint at t1");
}

#[test]
fn a_journal_whose_chain_is_broken_is_not_replayed() {
    let project = project(&chain(2));
    project.run(&[FILE]).assert_status(0);
    project.edit(&project.journals()[0], "Step 0", "Step 9");
    let refusal = Editor::initialize(&project).refusal("launch", json!({"replay": REPLAY}));
    assert_has(&refusal, "journal_unsound");
}

#[test]
#[ignore = "needs NIKA_SPEC_DIR"]
fn another_engines_journal_is_replayed_with_its_source_or_an_outline() {
    let folder = spec_dir().join("conformance/tests/runtime/trace/001-golden-chained-journal");
    let project = project("").with_file(
        "alone.ndjson",
        std::fs::read(folder.join("trace.ndjson")).unwrap(),
    );
    for (journal, file) in [
        (folder.join("trace.ndjson"), "golden.nika.yaml"),
        (project.path("alone.ndjson"), "outline.nika"),
    ] {
        let mut editor = Editor::stopped(&project, json!({"replay": journal}), "entry at think");
        assert_eq!(editor.go("next"), "step at stamp");
        let frame = editor.stack(&json!(1)).remove(0);
        assert_eq!(frame["source"]["name"], file);
        let source = editor.call(
            "source",
            json!({"source": frame["source"], "sourceReference": 0}),
        );
        assert_eq!(
            frame["line"],
            line_of(&text(&source["content"]).replace('"', ""), "  stamp:")
        );
        assert_has(&editor.console("tasks.think.output"), "the golden run");
        assert_eq!(editor.go("stepBack"), "step at think");
        editor.console_refusal("tasks.think.output");
        assert_eq!(editor.finish(), 0);
    }
}

#[test]
fn hits_are_numbered_in_the_order_of_the_run_whichever_way_it_is_travelled() {
    let project = project(FAN);
    project.run(&[FILE]).assert_status(0);
    for arguments in [json!({"replay": REPLAY}), json!({"stopOnEntry": true})] {
        let mut editor = Editor::stopped(&project, arguments, "entry at pick");
        editor.go("next");
        assert_eq!(editor.go("next"), "step at join");
        editor.console("break each hits 2");
        let second = "function breakpoint at each[1]";
        assert_eq!(editor.go("reverseContinue"), second);
        assert_eq!(editor.go("reverseContinue"), "entry at pick");
        assert_eq!(editor.go("continue"), second);
        assert_eq!(editor.finish(), 0);
    }
}

#[test]
fn a_step_from_a_cancelled_task_leads_to_the_task_after_it() {
    let tasks = "  tell: { after: { report: terminal }, infer: { prompt: Tell } }\noutputs:";
    let project = project(&BROKEN.replace("outputs:", tasks));
    project.run(&[FILE]).assert_status(1);
    let mut editor = Editor::stopped(&project, json!({"replay": REPLAY}), "entry at plan");
    editor.console("uncatch fail");
    editor.console("watch report");
    assert_eq!(editor.go("continue"), "data breakpoint at report");
    assert_eq!(editor.go("next"), "step at tell");
}
