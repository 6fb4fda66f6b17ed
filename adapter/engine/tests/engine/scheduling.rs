use std::time::Duration;

use holdpoint_engine::Run;

use crate::driver::Driver;

#[test]
fn a_task_starts_as_soon_as_its_own_edges_allow() {
    let mut driver = Driver::start(
        "tasks:
  slow: { exec: { command: [a] } }
  quick: { exec: { command: [b] } }
  next: { after: { quick: success }, exec: { command: [c] } }",
    );
    driver.succeed("quick", "");
    assert_eq!(driver.running(), ["next", "slow"]);
}

#[test]
fn cleanups_run_in_order_before_a_failure_is_seen() {
    let mut driver = Driver::start(
        "tasks:
  work: { exec: { command: [a] } }
  report: { after: { work: failure }, exec: { command: [b] } }
  first: { after: { work: unwind }, exec: { command: [c] } }
  second: { after: { work: unwind }, exec: { command: [d] } }",
    );
    driver.fail("work");
    assert_eq!(driver.running(), ["first"]);
    driver.fail("first");
    assert_eq!(driver.running(), ["second"]);
    driver.succeed("second", "");
    assert_eq!(driver.running(), ["report"]);
}

#[test]
fn one_timeout_covers_every_attempt_and_backoff() {
    let mut driver = Driver::start(
        "tasks:
  work: { timeout: 10s, retry: { max_attempts: 3 }, exec: { command: [a] } }",
    );
    driver.wait(3);
    driver.fail("work");
    driver.wait(1);
    driver.land("work", Run::woke);
    assert_eq!(driver.timeout("work"), Some(Duration::from_secs(6)));
    driver.land("work", Run::timed_out);
    assert_eq!(driver.ending(""), Some("workflow_failed"));
}

#[test]
fn a_fan_out_that_fails_fast_lets_a_side_effect_finish_and_starts_no_other() {
    let mut driver = Driver::start(
        "tasks:
  each: { for_each: { items: [1, 2, 3], max_parallel: 2 }, exec: { command: [a] } }",
    );
    driver.fail("each[0]");
    assert_eq!(driver.running(), ["each[1]"]);
    driver.succeed("each[1]", "");
    assert_eq!(driver.ending("each[1]"), Some("task_completed"));
    assert_eq!(driver.ending("each[2]"), None);
    assert_eq!(driver.ending(""), Some("workflow_failed"));
}

#[test]
fn a_recovery_that_waits_for_itself_is_given_up() {
    let mut driver = Driver::start(
        "tasks:
  work: { exec: { command: [a] } }
  next: { after: { work: success }, exec: { command: [b] } }
  tidy: { after: { work: unwind }, on_error: { recover: '${{ tasks.next.output }}' }, exec: { command: [c] } }",
    );
    driver.succeed("work", "");
    driver.fail("tidy");
    assert!(driver.run.break_deadlock(driver.now));
    driver.obey();
    assert_eq!(driver.ending("tidy"), Some("task_failed"));
    assert_eq!(driver.running(), ["next"]);
}

#[test]
fn a_condition_that_may_read_any_binding_is_judged_for_each_item() {
    let driver = Driver::start(
        "const: { key: n }
tasks:
  each:
    with: { n: '${{ item }}' }
    when: ${{ with[const.key] == 2 }}
    for_each: { items: [1, 2] }
    infer: { prompt: a }",
    );
    assert_eq!(driver.running(), ["each[1]"]);
}

#[test]
fn a_fan_out_stops_once_its_outputs_pass_their_limit() {
    let mut driver = Driver::start(
        "tasks:
  each: { for_each: { items: [1, 2, 3], max_parallel: 1, fail_fast: false }, exec: { command: [a] } }",
    );
    for step in ["each[0]", "each[1]"] {
        driver.succeed(step, "x".repeat(129 << 20));
    }
    assert!(driver.running().is_empty());
    assert_eq!(driver.ending("each"), Some("task_failed"));
}

#[test]
fn many_wide_fan_outs_share_one_bound_and_each_goes_on() {
    let items = ["0"; 512].join(",");
    let task = "{ for_each: { items: '${{ const.items }}' }, exec: { command: [a] } }";
    let tasks: Vec<_> = (0..10).map(|n| format!("t{n}: {task}")).collect();
    let tasks = tasks.join(", ");
    let driver = Driver::start(&format!(
        "const: {{ items: [{items}] }}\ntasks: {{ {tasks} }}"
    ));
    let running = driver.running();
    assert!(running.len() < 4200, "{}", running.len());
    assert!((0..10).all(|n| running.contains(&&*format!("t{n}[0]"))));
}
