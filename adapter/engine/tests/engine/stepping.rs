use std::time::Duration;

use holdpoint_engine::{Hold, HoldKind, OverrideError};
use serde_json::json;

use crate::driver::Driver;

fn first(driver: &Driver) -> Hold {
    driver.run.hold(driver.run.holds().next().unwrap()).unwrap()
}

/// Releases the first hold, and gives its step.
fn step(driver: &mut Driver) -> String {
    let hold = first(driver);
    driver.run.release(hold.id, driver.now);
    driver.obey();
    hold.step.map(|step| step.to_string()).unwrap_or_default()
}

#[test]
fn holds_come_depth_first() {
    let mut driver = Driver::stepping(
        "tasks:
  each: { for_each: { items: [1, 2] }, infer: { prompt: a } }
  other: { infer: { prompt: b } }",
    );
    let order: Vec<_> = (0..4).map(|_| step(&mut driver)).collect();
    assert_eq!(order, ["each", "each[0]", "each[1]", "other"]);
}

#[test]
fn time_spent_held_is_not_taken_from_a_timeout() {
    let mut driver = Driver::stepping(
        "tasks:
  work: { timeout: 10s, retry: { max_attempts: 2 }, exec: { command: [a] } }",
    );
    step(&mut driver);
    driver.wait(2);
    driver.fail("work");
    assert!(matches!(first(&driver).kind, HoldKind::Failed { .. }));
    driver.wait(600);
    step(&mut driver);
    assert_eq!(driver.timeout("work"), Some(Duration::from_secs(8)));
}

#[test]
fn no_override_answers_a_gate_or_admits_what_it_denied() {
    let mut driver = Driver::stepping(
        "tasks:
  gate: { invoke: { tool: 'nika:prompt', args: { message: Pay? } } }
  force: { infer: { prompt: force } }
  pay:
    with: { ok: '${{ tasks.gate.output }}', force: '${{ tasks.force.output }}' }
    when: ${{ with.ok == true && with.force != 'x' }}
    exec: { command: [pay] }",
    );
    let refused = driver
        .run
        .stand_in(first(&driver).id, json!(true), driver.now);
    assert!(matches!(refused, Err(OverrideError::Gate(_))));
    step(&mut driver);
    driver.answer("gate", false);
    assert!(matches!(
        driver.run.set_output(&"gate".into(), json!(true)),
        Err(OverrideError::Gate(_))
    ));
    step(&mut driver);
    driver.succeed("force", "");
    let refused = driver
        .run
        .stand_in(first(&driver).id, json!("paid"), driver.now);
    assert!(matches!(refused, Err(OverrideError::NotAdmitted(_))));
    step(&mut driver);
    assert_eq!(driver.ending("pay"), Some("task_skipped"));
}
