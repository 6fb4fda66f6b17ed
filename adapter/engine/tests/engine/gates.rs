use crate::driver::Driver;

pub(crate) const PAY: &str = "const: { amount: 10, unrelated: 1 }
tasks:
  memo: { infer: { prompt: memo } }
  gate: { invoke: { tool: 'nika:prompt', args: { message: Pay? } } }
  pay:
    with: { ok: '${{ tasks.gate.output }}', memo: '${{ tasks.memo.output }}' }
    when: ${{ with.ok == true }}
    exec: { command: [pay, '${{ const.amount }}', '${{ with.memo }}'] }";

/// What differs between the ticket of [`PAY`] and the content after `edit`.
fn changed_by(from: &str, to: &str) -> Vec<String> {
    let shown = Driver::start(PAY).gate("gate");
    let edited = Driver::start(&PAY.replace(from, to));
    edited
        .run
        .content(&shown.task)
        .unwrap()
        .difference(&shown.bound)
        .names()
}

#[test]
fn a_ticket_binds_what_it_releases_and_nothing_else() {
    assert_eq!(changed_by("amount: 10", "amount: 9999"), ["const.amount"]);
    assert_eq!(changed_by("[pay,", "[steal,"), ["the definition of `pay`"]);
    assert_eq!(changed_by("unrelated: 1", "unrelated: 2"), [""; 0]);
    assert_eq!(
        changed_by("  pay:\n", "\n  # A comment.\n  pay:\n"),
        [""; 0]
    );
}

#[test]
fn a_value_that_settles_later_is_shown_as_unknown_and_is_not_bound() {
    let mut driver = Driver::start(PAY);
    assert_eq!(
        driver.gate("gate").releases[0].summary,
        r#"exec pay 10 "(not yet known)""#
    );
    driver.answer("gate", true);
    driver.succeed("memo", "thanks");
    assert_eq!(driver.running(), ["pay"]);
}

#[test]
fn a_change_after_the_answer_asks_again_before_the_effect() {
    let mut driver = Driver::start(PAY);
    driver.answer("gate", true);
    let mut driver = driver.resume(&PAY.replace("amount: 10", "amount: 9999"));
    driver.succeed("memo", "thanks");
    assert_eq!(driver.running(), [""; 0]);
    assert_eq!(
        driver.gate("gate").releases[0].summary,
        "exec pay 9999 thanks"
    );
    driver.answer("gate", true);
    assert_eq!(driver.running(), ["pay"]);
}

#[test]
fn cancelling_gives_up_a_cleanup_whose_gate_was_asking_again() {
    let body = "tasks:
  gate: { invoke: { tool: 'nika:prompt', args: { mode: input, message: Name? } } }
  note: { after: { gate: success }, infer: { prompt: note } }
  tidy: { after: { note: unwind }, exec: { command: [tidy, one] } }";
    let mut driver = Driver::start(body);
    driver.answer("gate", "Ada");
    let mut driver = driver.resume(&body.replace("one", "two"));
    driver.succeed("note", "");
    assert_eq!(driver.gate("gate").generation, 1);
    driver.run.cancel(driver.now);
    driver.obey();
    assert_eq!(driver.ending("tidy"), Some("task_cancelled"));
    assert_eq!(driver.ending(""), Some("workflow_cancelled"));
}

#[test]
fn a_ticket_binds_the_constants_behind_a_value_that_settles_later() {
    let body = PAY.replace("prompt: memo", "prompt: 'memo ${{ const.unrelated }}'");
    let shown = Driver::start(&body).gate("gate");
    let changed = |body: &str| {
        let mut driver = Driver::start(body);
        driver.succeed("memo", "thanks");
        let content = driver.run.content(&shown.task).unwrap();
        content.difference(&shown.bound).names()
    };
    assert_eq!(changed(&body), [""; 0]);
    assert_eq!(
        changed(&body.replace("unrelated: 1", "unrelated: 2")),
        ["const.unrelated"]
    );
}
