//! The settings of `launch`, and `restart`.

use holdpoint_test_support::{ModelServer, column, list};
use serde_json::{Value, json};

use crate::editor::{Editor, assert_has};
use crate::workflows::{FILE, SHIP, chain, family, frames, line_of, project};

#[test]
fn what_cannot_be_launched_names_its_cause_and_writes_nothing() {
    let project = project(SHIP).with_file("bad.nika", SHIP.replace("tasks.draft", "tasks.darft"));
    let mut editor = Editor::initialize(&project);
    let finding = format!("bad.nika:{}:", line_of(SHIP, "tasks.draft"));
    for (arguments, cause) in [
        (json!({}), "name a `workflow`"),
        (json!({"workflow": "gone.nika"}), "gone.nika"),
        (json!({"workflow": "bad.nika"}), &finding),
        (
            json!({"workflow": FILE, "inputs": {"version": 2}}),
            "version",
        ),
        (
            json!({"workflow": FILE, "inputs": 2}),
            "inputs: invalid type",
        ),
        (json!({"workflow": FILE, "cwd": "nowhere"}), "nowhere"),
        (json!({"workflow": FILE, "envFile": "no.env"}), "no.env"),
        (json!({"workflow": FILE, "pins": {"nobody": 1}}), "nobody"),
        (
            json!({"workflow": FILE, "vars": ["version"]}),
            "not NAME=VALUE",
        ),
        (json!({"resume": "latest"}), "journal"),
        (json!({"replay": "no.ndjson"}), "no.ndjson"),
    ] {
        assert_has(&editor.refusal("launch", arguments), cause);
    }
    assert!(project.journals().is_empty());
}

#[test]
fn nothing_runs_before_the_configuration_is_done_in_either_order() {
    let project = project(&chain(2));
    let mut editor = Editor::open(&project, json!({}));
    editor.call("threads", Value::Null);
    assert!(editor.output().is_empty());

    let mut editor = Editor::initialize(&project);
    assert_eq!(editor.break_on(&[("t1:", json!({}))])[0]["verified"], true);
    editor.call("configurationDone", Value::Null);
    editor.call("launch", json!({"workflow": FILE}));
    assert_eq!(editor.next_stop().summary(), "breakpoint at t1");
}

#[test]
fn inputs_model_folder_and_environment_reach_the_run() {
    let model = ModelServer::echo();
    let project = project("").with_file("app/flow.nika", SHIP).with_file(
        "app/.env",
        "NIKA_OPENAI_API_KEY=key\r\nNIKA_OPENAI_BASE_URL=overridden\r\n",
    );
    let arguments = json!({
        "cwd": project.path("app"),
        "workflow": FILE,
        "inputs": {"version": "2.5"},
        "model": "openai/test",
        "envFile": ".env",
        "env": {"NIKA_OPENAI_BASE_URL": model.url()},
    });
    let mut editor = Editor::stopped(&project, arguments, "approval at approve");
    assert_eq!(
        ModelServer::last_message(&model.requests()[0]),
        "Notes for 2.5\n"
    );
    assert!(project.path("app/.nika/traces").is_dir());
    let run = editor.shown(&["Run"]);
    assert_eq!(
        (run["tokens"].as_str(), run["cost_usd"].as_str()),
        ("1100", "null")
    );
    let tokens = editor.await_output("Notes for 2.5");
    assert_eq!(
        (&tokens["category"], &tokens["line"]),
        (&json!("stdout"), &json!(line_of(SHIP, "draft:")))
    );
}

#[test]
fn without_debugging_only_a_gate_stops() {
    let project = project(SHIP);
    let mut editor = Editor::open(&project, json!({"noDebug": true, "stopOnEntry": true}));
    editor.break_on(&[("draft:", json!({}))]);
    assert_eq!(editor.go("configurationDone"), "approval at approve");
}

#[test]
fn a_repeated_request_is_replayed_and_a_different_one_conflicts() {
    let project = project(SHIP);
    let request = json!({"workflow": FILE, "requestId": "release-1"});
    let mut editor = Editor::stopped(&project, request.clone(), "approval at approve");
    assert_has(&editor.refusal("restart", Value::Null), "runs only once");
    editor.console("approve");
    assert_eq!(editor.finish(), 0);

    let mut again = Editor::launch(&project, request.clone());
    assert_eq!(again.exit_status(), 0);
    assert_has(&again.output(), "replayed");
    assert_eq!(project.journals().len(), 1);

    let mut other = request;
    other["inputs"] = json!({"version": "9"});
    assert_has(
        &Editor::initialize(&project).refusal("launch", other),
        "request_conflict",
    );
}

#[test]
fn restart_cancels_the_run_and_starts_one_without_its_overrides() {
    let project = project(SHIP);
    let mut editor = Editor::at_entry(&project);
    editor.console("set prompt Overridden");
    editor.go("continue");
    let first_ticket = editor.gates()[0]["ticket"].clone();

    project.edit(FILE, "Notes for", "News of");
    let changed = json!({"workflow": FILE, "stopOnEntry": true, "vars": ["version=3", ""]});
    editor.call("restart", json!({"arguments": changed}));
    assert_eq!(editor.next_stop().summary(), "entry at draft");
    assert_eq!(editor.console("prompt"), r#""News of 3\n""#);
    editor.go("continue");
    assert!(frames(&project, "override_applied").is_empty());
    editor.refusal(
        "holdpoint/answer",
        json!({"ticket": first_ticket, "value": true}),
    );
    assert_eq!(
        project
            .holdpoint(&["gates", "--json"])
            .json()
            .as_array()
            .unwrap()
            .len(),
        1
    );
    assert!(editor.events("terminated").is_empty());
}

#[test]
fn the_loaded_sources_are_the_workflow_and_its_children() {
    let project = family();
    let sources = Editor::at_entry(&project).call("loadedSources", Value::Null);
    assert_eq!(
        column(list(&sources["sources"]), "/name"),
        [FILE, "child.nika"]
    );
}

#[test]
fn an_empty_request_id_does_not_make_every_run_the_same_request() {
    let project = project(&crate::workflows::chain(1));
    for runs in 1..=2 {
        assert_eq!(
            Editor::launch(&project, json!({"requestId": ""})).exit_status(),
            0
        );
        assert_eq!(project.journals().len(), runs);
    }
    project
        .holdpoint(&["run", FILE, "--request-id", ""])
        .assert_status(2);
}

#[test]
fn a_restart_that_could_not_launch_leaves_the_run_as_it_was() {
    let project = project(SHIP);
    let mut editor = Editor::stopped(&project, json!({}), "approval at approve");
    project.edit(FILE, r#"default: "1.0""#, "required: true");
    assert_has(&editor.refusal("restart", Value::Null), "`version`");
    editor.console("approve");
    assert_eq!(editor.finish(), 0);
    assert_eq!(project.effects("out/effects"), 1);
}
