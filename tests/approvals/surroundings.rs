//! What a pause and its resume do to the rest of the run.

use holdpoint_test_support::{Project, binary};

use crate::{PAYMENT, SHIPMENT, YES, paused, payments};

#[test]
fn an_answer_does_not_repeat_work_that_ended_badly_before_the_pause() {
    for (handling, status) in [
        (", on_error: { skip: true }", 0),
        (", on_error: { recover: x }", 0),
        ("", 1),
    ] {
        let aside =
            format!("  aside: {{ exec: {{ shell: 'echo >> out/tried; exit 1' }}{handling} }}");
        let (project, run) = paused(&format!("{PAYMENT}{aside}"));
        project
            .answer(run.ticket("approve"), "yes")
            .assert_status(status);
        assert_eq!(
            (payments(&project), project.effects("out/tried")),
            (1, 1),
            "{aside}"
        );
    }
}

#[test]
fn what_chance_and_the_clock_gave_before_the_pause_stays_as_it_was_shown() {
    let (project, run) = paused(
        r#"
tasks:
  id: { group: facts, invoke: { tool: "nika:uuid" } }
  time: { group: facts, invoke: { tool: "nika:date", args: { op: now } } }
  flaky: { group: facts, invoke: { tool: "nika:assert", args: { condition: false } }, on_error: { skip: true } }
  off: { group: facts, when: false, infer: { prompt: never } }
  many: { group: facts, for_each: { items: [1, 2] }, infer: { prompt: "${{ item }}" } }
  approve:
    with: { facts: "${{ group.facts }}", at: "${{ tasks.off.ended_at }} ${{ tasks.many.started_at }}" }
    invoke: { tool: "nika:prompt", args: { message: "${{ with.facts }} at ${{ with.at }}" } }
"#,
    );
    assert_eq!(
        project.resume("latest", &[]).ticket("approve"),
        run.ticket("approve")
    );
    project
        .answer(run.ticket("approve"), "yes")
        .assert_status(0);
}

#[test]
fn cleanup_runs_once_however_often_the_run_is_resumed() {
    let cleanup = r#"
  work: { exec: { command: ["true"] } }
  after_work: { after: { work: unwind }, exec: { shell: "echo >> out/work" } }
  after_pay: { after: { pay: unwind }, exec: { shell: "echo >> out/pay" } }
"#;
    let (project, run) = paused(&format!("{PAYMENT}{cleanup}"));
    project.resume("latest", &[]).assert_status(4);
    project.resume("latest", &YES).assert_status(0);
    project.resume("latest", &[]).assert_status(0);
    project.resume(run.trace(), &[]).assert_status(0);
    assert_eq!(
        ["out/work", "out/pay"].map(|file| project.effects(file)),
        [1, 1]
    );
}

#[test]
fn a_pause_inside_a_child_neither_unwinds_its_caller_nor_uses_up_its_timeout() {
    let parent = r#"
tasks:
  call: { timeout: "1s", invoke: { workflow: ./child.nika } }
  busy: { exec: { command: [sleep, "1.5"] } }
  clean: { after: { call: unwind }, invoke: { tool: "nika:log", args: { message: cleaned } } }
"#;
    let project = Project::new()
        .with_flow(parent)
        .with_named_flow("child.nika", PAYMENT);
    let run = project.run_flow(4);
    assert!(run.steps("task_logged").is_empty());
    let done = project.answer(run.ticket("call/approve"), "yes");
    assert_eq!(done.assert_status(0).steps("task_logged"), ["clean"]);
    assert_eq!(payments(&project), 1);
}

#[test]
fn an_iteration_that_is_aborted_takes_its_ticket_with_it() {
    let parent = r#"
tasks:
  each: { for_each: { items: [10, 0] }, invoke: { workflow: ./child.nika, args: { amount: "${{ item }}" } } }
"#;
    let check =
        r#"  sane: { exec: { shell: 'test $N != 0', env: { N: "${{ inputs.amount }}" } } }"#;
    let child =
        format!("{PAYMENT}{check}").replace("approve: { ", "approve: { after: { sane: success }, ");
    let child = child.replace("'test $N != 0'", "'test $N != 0 || { sleep 1; exit 1; }'");
    let project = Project::new()
        .with_flow(parent)
        .with_named_flow("child.nika", &child);
    let run = project.run_flow(1);
    assert!(project.gates().is_empty());
    let ticket = run.of_kind("approval_requested")[0]["digest"]
        .as_str()
        .unwrap();
    assert_ne!(project.answer(ticket, "yes").status, 0);
    assert_eq!(payments(&project), 0);
}

#[test]
fn a_denial_can_be_reconsidered_only_by_asking_again() {
    let (project, run) = paused(PAYMENT);
    project.answer(run.ticket("approve"), "no").assert_status(0);
    project.resume("latest", &["--from", "pay"]);
    assert_eq!(payments(&project), 0);
    let reopened = project.resume("latest", &["--from", "approve"]);
    project
        .answer(reopened.assert_status(4).ticket("approve"), "yes")
        .assert_status(0);
    project.resume(run.trace(), &[]).assert_status(0);
    assert_eq!(payments(&project), 1);
}

#[test]
fn renaming_an_approved_task_does_not_run_it_again() {
    let (project, _) = paused(PAYMENT);
    project.resume("latest", &YES).assert_status(0);
    project.edit("flow.nika", "  pay:", "  transfer:");
    project.resume("latest", &[]).assert_status(4);
    assert_eq!(payments(&project), 1);
}

#[test]
fn running_the_second_action_again_asks_only_its_own_gate() {
    let (project, run) = paused(&format!("{PAYMENT}{SHIPMENT}"));
    project.resume("latest", &YES).assert_status(4);
    project
        .resume("latest", &["--answer=again=yes"])
        .assert_status(0);
    let reopened = project.resume("latest", &["--from", "ship"]);
    assert_eq!(project.gates().len(), 1);
    project
        .answer(reopened.ticket("again"), "yes")
        .assert_status(0);
    project.resume(run.trace(), &[]).assert_status(0);
    assert_eq!((payments(&project), project.effects("out/shipped")), (1, 2));
}

#[test]
fn a_gates_answer_cannot_be_assumed() {
    let (project, _) = paused(PAYMENT);
    assert_ne!(
        project.resume("latest", &["--assume=approve=true"]).status,
        0
    );
    assert_eq!((payments(&project), project.gates().len()), (0, 1));
}

#[test]
fn an_edit_to_the_unchained_last_line_approves_nothing() {
    let (project, run) = paused(PAYMENT);
    let denied = project.resume(run.trace(), &["--answer=approve=no"]);
    let journal = project.read(denied.trace());
    let answer = r#"{"key":"answer","value":false}"#;
    let at = journal.find(answer).unwrap();
    let end = at + journal[at..].find('\n').unwrap();
    project.write(
        "edited.ndjson",
        journal[..=end].replace(answer, &answer.replace("false", "true")),
    );
    project.resume("edited.ndjson", &[]);
    assert_eq!(payments(&project), 0);
}

#[test]
fn a_workflow_cannot_approve_itself() {
    let attempt = r"
  sly:
    exec:
      shell: until [ -s out/ticket ]; do sleep 0.01; done; out/holdpoint answer --json $(cat out/ticket) yes > out/reply
      capture: structured
";
    let project = Project::new().with_flow(&format!("{PAYMENT}{attempt}"));
    std::fs::copy(binary(), project.path("out/holdpoint")).unwrap();
    let (holder, ticket) = crate::held::holding(&project);
    project.write("out/ticket", ticket);
    holder.finish().assert_status(4);
    let reply = project.read("out/reply");
    assert!(reply.contains("approval.claim_unavailable"), "{reply}");
    assert_eq!(payments(&project), 0);
}
