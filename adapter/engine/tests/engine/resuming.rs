use crate::driver::Driver;

const SEND: &str = "tasks:
  each: { for_each: { items: [a, b, c], max_parallel: 1 }, exec: { command: [send, '${{ item }}'] } }";

#[test]
fn an_edit_repeats_only_the_calls_that_it_changes() {
    let mut driver = Driver::start(SEND);
    driver.succeed("each[0]", "");
    driver.succeed("each[1]", "");
    driver.fail("each[2]");
    let mut driver = driver.resume(&SEND.replace("a, b", "z, b"));
    assert_eq!(driver.running(), ["each[0]"]);
    driver.succeed("each[0]", "");
    assert_eq!(driver.ending("each[1]"), Some("task_cache_hit"));
    assert_eq!(driver.running(), ["each[2]"]);
}

#[test]
fn the_order_of_arguments_and_their_keys_is_no_part_of_a_call() {
    let flow = |args| format!("tasks: {{ a: {{ invoke: {{ tool: nika:jq, args: {args} }} }} }}");
    let mut driver = Driver::start(&flow("{ input: { x: 1, y: 2 }, expression: . }"));
    driver.succeed("a", "");
    let driver = driver.resume(&flow("{ expression: ., input: { y: 2, x: 1 } }"));
    assert_eq!(driver.ending("a"), Some("task_cache_hit"));
    let driver = driver.resume(&flow("{ expression: ., input: { y: 1, x: 2 } }"));
    assert_eq!(driver.running(), ["a"]);
}

#[test]
fn a_side_effect_that_was_cancelled_midway_stays_unknown() {
    let mut driver = Driver::start(SEND);
    driver.run.cancel(driver.now);
    driver.obey();
    let memory = driver.memory();
    let unknown: Vec<_> = memory
        .unsettled()
        .map(|started| started.task.as_str())
        .collect();
    assert_eq!(unknown, ["each[0]"]);
}

#[test]
fn a_cleanup_runs_again_when_its_producer_does() {
    let body = "tasks:
  work: { exec: { command: [a] } }
  tidy: { after: { work: unwind }, exec: { command: [b] } }";
    let mut driver = Driver::start(body);
    driver.fail("work");
    driver.succeed("tidy", "");
    let mut driver = driver.resume(body);
    driver.succeed("work", "");
    assert_eq!(driver.running(), ["tidy"]);
}

#[test]
fn a_binding_that_the_call_does_not_read_still_makes_it_run_again() {
    let body = "tasks:
  build: { exec: { command: [make, one] } }
  deploy: { with: { built: '${{ tasks.build.output }}' }, exec: { command: [deploy] } }";
    let mut driver = Driver::start(body);
    driver.succeed("build", "v1");
    driver.succeed("deploy", "");
    let mut driver = driver.resume(&body.replace("one", "two"));
    driver.succeed("build", "v2");
    assert_eq!(driver.running(), ["deploy"]);
}

#[test]
fn a_fallback_is_worked_out_again_without_repeating_the_call() {
    let body = "const: { spare: one }
tasks:
  get: { exec: { command: [a] }, on_error: { recover: '${{ const.spare }}' } }
  show: { with: { got: '${{ tasks.get.output }}' }, infer: { prompt: '${{ with.got }}' } }";
    let mut driver = Driver::start(body);
    driver.fail("get");
    driver.succeed("show", "");
    let driver = driver.resume(body);
    assert_eq!(driver.ending(""), Some("workflow_completed"));
    let driver = driver.resume(&body.replace("one", "two"));
    assert_eq!(driver.running(), ["show"]);
}

#[test]
fn cancelling_a_crashed_run_cleans_up_once() {
    let body = "tasks:
  work: { exec: { command: [a] } }
  tidy: { after: { work: unwind }, exec: { command: [b] } }";
    let driver = Driver::start(body).cancel_after_a_crash(body);
    assert_eq!(driver.running(), ["tidy"]);
    let driver = driver.cancel_after_a_crash(body);
    assert_eq!(driver.ending(""), Some("workflow_cancelled"));
    assert_eq!(driver.memory().unsettled().count(), 2);
}
