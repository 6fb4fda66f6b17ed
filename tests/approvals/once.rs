//! Under one decision, a side effect succeeds at most once.

use holdpoint_test_support::{Process, Project, Run};

use crate::{PAYMENT, SHIPMENT, YES, paused, payments};

#[test]
fn a_run_parks_with_a_journaled_ticket_and_an_answer_releases_it() {
    let (project, run) = paused(PAYMENT);
    let (ticket, pause) = (run.ticket("approve"), run.frames.last().unwrap());
    assert_eq!(run.of_kind("approval_requested")[0]["digest"], ticket);
    assert_eq!(
        (pause.kind.as_str(), &pause["approval_digest"]),
        ("workflow_paused", &ticket.into())
    );
    assert_eq!(pause["approval_ttl_seconds"], 900);
    let gate = &project.gates()[0];
    assert!(gate["digest"] == ticket && gate["message"] == "Pay?" && gate["trace"] == run.trace());
    assert_eq!(payments(&project), 0);

    let args = [
        "answer",
        "--json",
        &ticket[..6],
        "yes",
        "--reason",
        "agreed",
    ];
    let done = Run::parse(project.holdpoint(&args));
    let decided = done.assert_status(0).of_kind("approval_decided")[0];
    assert_eq!(decided["answer"], true);
    assert_eq!(
        [&decided["actor"], &decided["door"], &decided["reason"]],
        ["tester", "terminal", "agreed"]
    );
    assert_eq!(project.read("out/paid"), "10\n");
    assert!(project.gates().is_empty());
    project.assert_journals_verify();
}

#[test]
fn a_parked_run_says_what_is_released_and_how_to_answer() {
    let project = Project::new().with_flow(PAYMENT);
    let output = project.holdpoint(&["run", "flow.nika"]);
    output
        .assert_status(4)
        .assert_says("echo $AMOUNT >> out/paid")
        .assert_says("AMOUNT = \"10\"");
    let (_, command) = output.stderr.split_once("holdpoint answer ").unwrap();
    let words: Vec<_> = command.split_whitespace().collect();
    project.answer(words[0], words[1]).assert_status(0);
    assert_eq!(payments(&project), 1);
}

#[test]
fn sixteen_processes_answering_at_once_pay_once() {
    let (project, run) = paused(PAYMENT);
    let by_ticket = ["answer", run.ticket("approve"), "yes"];
    let by_journal = ["run", "--resume", run.trace(), YES[0], YES[1]];
    let racers: Vec<_> = (0..16)
        .map(|index| {
            project.spawn(if index % 2 == 0 {
                &by_ticket
            } else {
                &by_journal
            })
        })
        .collect();
    let outputs: Vec<_> = racers.into_iter().map(Process::finish).collect();
    let mut statuses: Vec<_> = outputs.iter().map(|output| output.status).collect();
    statuses.sort_unstable();
    assert_eq!(
        statuses,
        [[0].as_slice(), &[3; 15]].concat(),
        "{outputs:#?}"
    );
    assert_eq!(payments(&project), 1);
}

#[test]
fn a_copy_taken_before_the_decision_adopts_it_and_pays_nothing() {
    let (project, run) = paused(PAYMENT);
    project.write("copy.ndjson", project.read(run.trace()));
    project.resume(run.trace(), &YES).assert_status(0);
    project
        .resume("copy.ndjson", &YES)
        .assert_refused("approval.replayed");
    let adopted = project.resume("copy.ndjson", &[]);
    assert_eq!(adopted.assert_status(0).ending("pay"), "success/normal");
    assert_eq!(payments(&project), 1);
}

#[test]
fn a_copy_cut_at_any_line_of_either_journal_pays_nothing_more() {
    let (project, run) = paused(PAYMENT);
    let done = project.resume(run.trace(), &YES);
    for journal in [project.read(run.trace()), project.read(done.trace())] {
        for (end, _) in journal.match_indices('\n') {
            project.write("copy.ndjson", &journal[..=end]);
            let resumed = project.resume("copy.ndjson", &[]);
            assert!(matches!(resumed.status, 0 | 3), "{}", resumed.output);
            assert_eq!(payments(&project), 1, "{}", resumed.output);
        }
    }
}

#[test]
fn a_copy_of_the_whole_project_cannot_use_the_ticket_twice() {
    let (project, run) = paused(PAYMENT);
    let twin = Project::new().with_env("HOME", project.home());
    twin.copy_in(project.root(), "");
    project
        .answer(run.ticket("approve"), "yes")
        .assert_status(0);
    twin.resume("latest", &["flow.nika", YES[0], YES[1]])
        .assert_refused("approval.replayed");
    twin.resume("latest", &["flow.nika"]);
    assert_eq!(payments(&project) + payments(&twin), 1);
}

#[test]
fn a_denial_stands_against_a_later_approval() {
    let (project, run) = paused(PAYMENT);
    let denied = project.answer(run.ticket("approve"), "no");
    assert_eq!(denied.assert_status(0).ending("pay"), "skipped/gate");
    project
        .answer(run.ticket("approve"), "yes")
        .assert_status(3);
    project
        .resume(run.trace(), &YES)
        .assert_refused("approval.replayed");
    project
        .resume(denied.trace(), &YES)
        .assert_refused("gate_settled");
    project.resume(run.trace(), &[]).assert_status(0);
    assert_eq!(payments(&project), 0);
}

#[test]
fn a_doubled_answer_does_not_open_the_next_gate() {
    let (project, run) = paused(&format!("{PAYMENT}{SHIPMENT}"));
    let next = project.answer(run.ticket("approve"), "yes");
    next.assert_status(4);
    project
        .answer(run.ticket("approve"), "yes")
        .assert_status(3);
    project
        .resume("latest", &YES)
        .assert_refused("gate_settled");
    assert_eq!(project.gates()[0]["digest"], next.ticket("again"));
    assert_eq!((payments(&project), project.effects("out/shipped")), (1, 0));
}

#[test]
fn an_answer_cannot_be_given_ahead_of_its_gate() {
    let (project, _) = paused(&format!("{PAYMENT}{SHIPMENT}"));
    let early = project.resume("latest", &[YES[0], YES[1], "--answer", "again=yes"]);
    assert_ne!(early.status, 0);
    assert_eq!(project.effects("out/shipped"), 0);
}

const TWO_KEYS: &str = r#"
tasks:
  legal: { invoke: { tool: "nika:prompt", args: { message: "Legal?" } } }
  finance: { invoke: { tool: "nika:prompt", args: { message: "Finance?" } } }
  pay:
    with: { a: "${{ tasks.legal.output }}", b: "${{ tasks.finance.output }}" }
    when: ${{ with.a == true && with.b == true }}
    exec: { shell: "echo >> out/paid" }
"#;

#[test]
fn two_gates_on_one_task_need_both_answers_in_any_order() {
    for order in [["legal", "finance"], ["finance", "legal"]] {
        let (project, run) = paused(TWO_KEYS);
        let half = project.answer(run.ticket(order[0]), "yes");
        assert_eq!(half.assert_status(4).ticket(order[1]), run.ticket(order[1]));
        assert_eq!(payments(&project), 0);
        project.answer(run.ticket(order[1]), "yes").assert_status(0);
        for old in [run.trace(), half.trace()] {
            project.resume(old, &[]).assert_status(0);
        }
        assert_eq!(payments(&project), 1);
    }
}

#[test]
fn paying_again_under_two_gates_needs_both_answers_again() {
    let (project, _) = paused(TWO_KEYS);
    project
        .resume("latest", &["--answer=legal=yes", "--answer=finance=yes"])
        .assert_status(0);
    let reopened = project.resume("latest", &["--from", "legal"]);
    let half = project.answer(reopened.assert_status(4).ticket("legal"), "yes");
    assert_eq!(payments(&project), 1);
    project
        .answer(half.assert_status(4).ticket("finance"), "yes")
        .assert_status(0);
    assert_eq!(payments(&project), 2);
}

#[test]
fn running_an_approved_action_again_asks_again() {
    let (project, run) = paused(PAYMENT);
    let done = project.resume(run.trace(), &YES);
    let reopened = project.resume(done.trace(), &["--from", "pay"]);
    let ticket = reopened.assert_status(4).ticket("approve");
    assert_ne!(ticket, run.ticket("approve"));
    assert_eq!(
        project
            .resume(done.trace(), &["--from", "pay"])
            .ticket("approve"),
        ticket
    );
    assert_eq!(payments(&project), 1);
    project.answer(ticket, "yes").assert_status(0);
    assert_eq!(payments(&project), 2);
}

#[test]
fn denying_a_reopened_gate_pays_nothing_more() {
    let (project, _) = paused(PAYMENT);
    project.resume("latest", &YES).assert_status(0);
    let reopened = project.resume("latest", &["--from", "pay"]);
    project
        .answer(reopened.ticket("approve"), "no")
        .assert_status(0);
    assert_eq!(payments(&project), 1);
}

#[test]
fn retries_and_a_resume_after_a_definite_failure_need_no_second_answer() {
    let flow = PAYMENT.replace("'echo", "'echo >> out/tries; test -e out/fixed && echo");
    let retry = "    retry: { max_attempts: 2, backoff_ms: 1, on_codes: [NIKA-EXEC-001] }\n";
    let (project, run) = paused(&format!("{flow}{retry}"));
    let failed = project.resume(run.trace(), &YES);
    failed.assert_status(1);
    assert_eq!(project.effects("out/tries"), 2);
    project.write("out/fixed", "");
    for trace in [failed.trace(), failed.trace(), run.trace()] {
        project.resume(trace, &[]).assert_status(0);
    }
    assert_eq!((project.effects("out/tries"), payments(&project)), (3, 1));
}

#[test]
fn a_later_denial_overrules_the_approval_in_an_older_journal() {
    let flow = PAYMENT.replace("'echo", "'test -e out/fixed && echo");
    let (project, run) = paused(&flow);
    let failed = project.resume(run.trace(), &YES);
    failed.assert_status(1);
    project
        .resume("latest", &["--from", "approve"])
        .assert_status(4);
    project
        .resume("latest", &["--answer", "approve=no"])
        .assert_status(0);
    project.write("out/fixed", "");
    for trace in [run.trace(), failed.trace()] {
        project.resume(trace, &[]).assert_status(0);
    }
    assert_eq!(payments(&project), 0);
}

#[test]
fn after_a_timeout_the_action_may_have_happened_so_the_gate_asks_again() {
    let flow = PAYMENT.replace("out/paid'", "out/paid; sleep 600'");
    let (project, _) = paused(&format!("{flow}    timeout: '2s'\n"));
    project.resume("latest", &YES).assert_status(1);
    project.resume("latest", &[]).assert_status(4);
    assert_eq!(payments(&project), 1);
}

#[test]
fn a_gate_guards_effects_further_down_and_each_of_their_iterations() {
    let further = r#"
  think: { after: { pay: success }, infer: { prompt: next } }
  mail: { after: { think: success }, for_each: { items: [1, 2, 3] }, exec: { shell: "echo >> out/mailed" } }
"#;
    let (project, run) = paused(&format!("{PAYMENT}{further}"));
    project.resume(run.trace(), &YES).assert_status(0);
    project.resume(run.trace(), &[]).assert_status(0);
    project
        .resume("latest", &["--from", "mail[1]"])
        .assert_status(4);
    assert_eq!(project.effects("out/mailed"), 3);
    project.resume("latest", &YES).assert_status(0);
    assert_eq!((payments(&project), project.effects("out/mailed")), (1, 4));
}

#[test]
fn an_action_that_ran_but_whose_output_was_unusable_is_not_repeated_under_its_approval() {
    let undecodable = PAYMENT.replace("out/paid', ", "out/paid; echo text', decode: json, ");
    let mistyped = format!(
        "{}    returns: bool\n",
        undecodable.replace("echo text", "echo 7")
    );
    let unextractable = format!("{PAYMENT}    extract: {{ id: .id.deeper }}\n");
    for flow in [undecodable, mistyped, unextractable] {
        let (project, run) = paused(&flow);
        project.resume(run.trace(), &YES).assert_status(1);
        for trace in ["latest", run.trace()] {
            project.resume(trace, &[]);
        }
        assert_eq!(payments(&project), 1, "{flow}");
    }
}
