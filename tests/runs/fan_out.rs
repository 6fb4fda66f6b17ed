//! `for_each`.

use holdpoint_test_support::Project;
use serde_json::json;

#[test]
fn results_and_bindings_keep_the_order_of_the_items() {
    // The first item ends last.
    let project = Project::new().with_flow(
        r#"
tasks:
  each:
    for_each: { items: [first, second] }
    with: { label: "${{ index }}:${{ item }}" }
    exec:
      shell: 'echo > out/$N; until [ -e out/1 ]; do sleep 0.01; done; printf "$LABEL"'
      env: { N: "${{ index }}", LABEL: "${{ with.label }}" }
    extract: { size: length }
outputs: { all: "${{ tasks.each.output }}", sizes: "${{ tasks.each.size }}" }
"#,
    );
    let expected = json!({"all": ["0:first", "1:second"], "sizes": [7, 8]});
    assert_eq!(*project.run_flow(0).outputs(), expected);
}

#[test]
fn max_parallel_bounds_what_is_in_flight() {
    let project = Project::new().with_flow(
        r#"
tasks:
  each: { for_each: { items: [1, 2, 3, 4, 5, 6, 7], max_parallel: 2 }, exec: { command: ["true"] } }
"#,
    );
    let run = project.run_flow(0);
    let (mut in_flight, mut most) = (0, 0);
    for frame in run.frames.iter().filter(|frame| frame["task"] != "each") {
        in_flight += i32::from(frame.kind == "task_started");
        in_flight -= i32::from(frame.kind == "task_completed");
        most = most.max(in_flight);
    }
    assert_eq!(most, 2);
}

const SECOND_FAILS: &str = r#"
tasks:
  each:
    for_each: { items: [1, 2, 3], max_parallel: 1 }
    exec: { shell: 'echo $N >> out/ran; [ $N != 2 ] && printf $N', env: { N: "${{ item }}" } }
"#;

#[test]
fn the_first_failure_stops_the_rest_unless_fail_fast_is_off() {
    for (option, ran) in [("", "1\n2\n"), (", fail_fast: false", "1\n2\n3\n")] {
        let flow = SECOND_FAILS.replace("max_parallel: 1", &format!("max_parallel: 1{option}"));
        let project = Project::new().with_flow(&flow);
        let run = project.run_flow(1);
        assert_eq!(
            run.outcome("each")["payload"]["error"]["code"],
            "NIKA-EXEC-001"
        );
        assert_eq!(run.value("each"), json!(null));
        assert_eq!(project.read("out/ran"), ran);
    }
}

#[test]
fn failing_fast_aborts_iterations_in_flight() {
    let project = Project::new().with_flow(
        r#"
tasks:
  each:
    for_each: { items: ["600", "never"] }
    exec: { shell: 'sleep $TIME', env: { TIME: "${{ item }}" } }
"#,
    );
    assert_eq!(project.run_flow(1).outcome("each[0]")["class"], "cancelled");
}

#[test]
fn on_error_applies_to_each_iteration() {
    for (action, middle) in [
        ("skip: true", json!(null)),
        ("recover: '${{ item }}!'", json!("2!")),
    ] {
        let flow = format!("{SECOND_FAILS}    on_error: {{ {action} }}\n");
        let run = Project::new().with_flow(&flow).run_flow(0);
        assert_eq!(run.value("each"), json!(["1", middle, "3"]));
    }
}

#[test]
fn a_resume_runs_only_the_iterations_that_did_not_succeed() {
    let project = Project::new()
        .with_flow(&SECOND_FAILS.replace("[ $N != 2 ]", "[ $N != 2 -o -e out/fixed ]"));
    let failed = project.run_flow(1);
    project.write("out/fixed", "");
    let resumed = project.resume(failed.trace(), &[]);
    assert_eq!(
        resumed.assert_status(0).value("each"),
        json!(["1", "2", "3"])
    );
    assert_eq!(project.read("out/ran"), "1\n2\n2\n3\n");

    project
        .resume(resumed.trace(), &["--from", "each[2]"])
        .assert_status(0);
    assert_eq!(project.read("out/ran"), "1\n2\n2\n3\n3\n");
}

#[test]
fn a_condition_may_read_the_item() {
    let project = Project::new().with_flow(
        r#"
tasks:
  each: { for_each: { items: [1, 2] }, when: "${{ item > 1 }}", infer: { prompt: "${{ item }}" } }
"#,
    );
    assert_eq!(
        project.run_flow(0).value("each"),
        json!([null, "mock(echo) · 2"])
    );
}

#[test]
fn a_false_condition_skips_the_task_before_its_items_are_read() {
    let project = Project::new().with_flow(
        r#"
tasks:
  off: { when: false, infer: { prompt: never } }
  each:
    with: { items: "${{ tasks.off.output }}" }
    when: ${{ with.items != null }}
    for_each: { items: "${{ with.items }}" }
    infer: { prompt: "${{ item }}" }
"#,
    );
    assert_eq!(project.run_flow(0).ending("each"), "skipped/gate");
}

const COUNTED: &str = r#"
inputs: { count: { type: integer, required: true } }
tasks:
  list: { invoke: { tool: "nika:jq", args: { input: "${{ inputs.count }}", expression: "[range(.)]" } } }
  each:
    with: { items: "${{ tasks.list.output }}" }
    for_each: { items: "${{ with.items }}" }
    exec: { shell: "echo >> out/ran" }
"#;

#[test]
fn more_items_than_max_items_start_nothing() {
    let project = Project::new().with_flow(&COUNTED.replace(
        "items }}\" }\n    exec",
        "items }}\", max_items: 2 }\n    exec",
    ));
    project
        .run(&["flow.nika", "--var", "count=3"])
        .assert_status(1);
    assert_eq!(project.effects("out/ran"), 0);
}

#[test]
fn an_unbounded_fan_out_of_commands_fits_the_usual_limit_on_open_files() {
    let project = Project::new().with_flow(COUNTED);
    let script = r#"ulimit -n 1024 && exec "$0" run flow.nika --var count=500"#;
    project.shell(script).assert_status(0);
    assert_eq!(project.effects("out/ran"), 500);
}
