//! Fixing the file and running a step again, without paying for the rest again.

use holdpoint_test_support::{ModelServer, Response};
use serde_json::json;

use crate::editor::{Editor, assert_has};
use crate::workflows::{BROKEN, EFFECTS, FILE, SHIP, chain, frames, project};

fn paid_chain(model: &ModelServer, tasks: usize) -> holdpoint_test_support::Project {
    model
        .project()
        .with_file(FILE, chain(tasks).replace("mock/echo", "openai/test"))
}

#[test]
fn one_bad_item_in_two_hundred_is_fixed_for_the_price_of_one_call() {
    let model = ModelServer::replying(|request| match ModelServer::last_message(request) {
        "Rate poison" => Response::Status(400),
        prompt => Response::Text(prompt.to_owned()),
    });
    let mut items: Vec<_> = (0..200).map(|index| format!("item {index}")).collect();
    items[173] = "poison".to_owned();
    let workflow = format!(
        r#"nika: ratings
model: openai/test
const:
  items: {}
permits: {{}}
tasks:
  warm_up:
    infer: {{ prompt: "Hello" }}
  rate:
    after: {{ warm_up: success }}
    for_each: {{ items: "${{{{ const.items }}}}", max_parallel: 8 }}
    infer: {{ prompt: "Rate ${{{{ item }}}}" }}
outputs:
  count: ${{{{ size(tasks.rate.output) }}}}
"#,
        json!(items)
    );
    let project = model.project().with_file(FILE, workflow);
    let mut editor = Editor::stopped(&project, json!({}), "exception at rate[173]");
    assert_eq!(editor.go("stepBack"), "step at rate[173]");
    assert_eq!(editor.shown(&["Arguments"])["prompt"], r#""Rate poison""#);

    project.edit(FILE, "poison", "item 173");
    assert_has(&editor.console("retry"), "will run again: rate[173]");
    assert_eq!(editor.next_stop().summary(), "restart at rate[173]");
    assert_eq!(editor.shown(&["Arguments"])["prompt"], r#""Rate item 173""#);
    assert_eq!(editor.finish(), 0);
    assert_has(&editor.output(), "count = 200");
    assert_eq!(model.calls(), 1 + 200 + 1);
}

#[test]
fn restart_frame_runs_the_task_from_the_file_as_now_saved() {
    let project = project(BROKEN);
    let mut editor = Editor::stopped(&project, json!({}), "exception at build");
    project.edit(FILE, "echo no compiler >&2; exit 3", "echo built");
    let frame = editor.top_frame();
    editor.call("restartFrame", json!({"frameId": frame}));
    let stop = editor.next_stop();
    assert_eq!(stop.summary(), "restart at build");
    assert_eq!(stop.frames[0]["source"].get("sourceReference"), None);
    assert_has(&editor.output(), "will run again: build");
    assert_has(&editor.console("why plan"), "reused");
    assert_eq!(editor.finish(), 0);
    assert_has(&editor.output(), "Report built");
}

#[test]
fn a_file_that_no_longer_checks_leaves_the_run_as_it_was() {
    let project = project(BROKEN);
    let mut editor = Editor::stopped(&project, json!({}), "exception at build");
    let frame = editor.top_frame();
    project.edit(FILE, "tasks.build.output", "tasks.biuld.output");
    for (command, arguments) in [
        ("restartFrame", json!({"frameId": frame})),
        ("restart", json!({})),
    ] {
        assert_has(&editor.refusal(command, arguments), "biuld");
    }
    assert_eq!(editor.top_frame(), frame);
    assert_eq!(project.journals().len(), 1);
    assert_eq!(editor.finish(), 1);
}

#[test]
fn a_fork_from_a_past_step_says_beforehand_what_will_run_again() {
    let model = ModelServer::echo();
    let project = paid_chain(&model, 4);
    let mut editor = Editor::at_entry(&project);
    editor.console("break t3");
    editor.go("continue");
    editor.go("stepBack");
    editor.go("stepBack");
    assert_eq!(
        editor.console("preview"),
        "will run again: t1, t2 · reused: 1"
    );
    assert_eq!(project.journals().len(), 1);
    editor.console("retry");
    assert_eq!(editor.next_stop().summary(), "restart at t1");
    assert_eq!(model.calls(), 3);
    editor.go("continue");
    assert_eq!(model.calls(), 5);
    assert_has(&editor.console("why t1"), "it ran again");
}

#[test]
fn a_replay_can_be_forked() {
    let model = ModelServer::echo();
    let project = paid_chain(&model, 3);
    project.run(&[FILE]).assert_status(0);
    let mut editor = Editor::stopped(&project, json!({"replay": "latest"}), "entry at t0");
    project.edit(FILE, "Step 2", "Stride 2");
    assert_has(&editor.console("preview retry t2"), "will fork: t2");
    assert_eq!(project.journals().len(), 1);
    editor.console("retry t2");
    assert_eq!(editor.next_stop().summary(), "restart at t2");
    assert_eq!(editor.finish(), 0);
    assert_eq!(frames(&project, "task_cache_hit").len(), 2);
    assert_eq!(ModelServer::last_message(&model.requests()[3]), "Stride 2");
}

#[test]
fn running_an_approved_effect_again_asks_again() {
    let project = project(SHIP);
    let mut editor = Editor::stopped(&project, json!({}), "approval at approve");
    editor.console("approve");
    editor.console("watch publish");
    editor.go("continue");
    editor.console("delete");
    editor.console("retry publish");
    editor.next_stop();
    assert_eq!(editor.go("continue"), "approval at approve");
    assert_eq!(project.effects(EFFECTS), 1);
    editor.console("approve");
    assert_eq!(editor.finish(), 0);
    assert_eq!(project.effects(EFFECTS), 2);
}
