//! A ticket binds what the person saw, and what the answer releases.

use holdpoint_test_support::Project;

use crate::{PAYMENT, SHIPMENT, YES, paused, payments};

#[test]
fn a_change_during_the_pause_refuses_the_answer_and_names_what_changed() {
    let changes = [
        ("echo $AMOUNT", "echo 9$AMOUNT", "pay"),
        ("default: 10", "default: 9999", "amount"),
        ("Pay?", "Have tea?", "question"),
        (
            "write: [\"out/**\"",
            "write: [\"out/**\", \"more/**\"",
            "permits",
        ),
        ("mock/echo", "mock/mock-deterministic", "model"),
        (
            "  pay:",
            "  extra: { after: { pay: success }, exec: { shell: 'echo >> out/paid' } }\n  pay:",
            "extra",
        ),
    ];
    for (from, to, named) in changes {
        let (project, run) = paused(PAYMENT);
        project.edit("flow.nika", from, to);
        for refused in [
            project.resume("latest", &YES),
            project.answer(run.ticket("approve"), "yes"),
        ] {
            refused
                .assert_status(3)
                .assert_refused("approval.content_mismatch");
            assert!(
                refused.verdict["message"].to_string().contains(named),
                "{}",
                refused.verdict
            );
        }
        assert_eq!(payments(&project), 0);
        project.edit("flow.nika", to, from);
        project
            .answer(run.ticket("approve"), "yes")
            .assert_status(0);
    }
}

#[test]
fn resuming_with_no_answer_asks_about_the_new_content() {
    let (project, run) = paused(PAYMENT);
    let asked = project.resume("latest", &["--var=amount=9999"]);
    assert!(
        asked.assert_status(4).verdict["gates"][0]["releases"]
            .to_string()
            .contains("9999")
    );
    assert_eq!(project.gates().len(), 1);
    assert_ne!(project.answer(run.ticket("approve"), "yes").status, 0);
    assert_eq!(payments(&project), 0);
    project
        .answer(asked.ticket("approve"), "yes")
        .assert_status(0);
    assert_eq!(project.read("out/paid"), "9999\n");
}

#[test]
fn comments_layout_and_what_the_gate_does_not_guard_may_change() {
    let (project, run) = paused(&format!("{PAYMENT}{SHIPMENT}"));
    project.edit(
        "flow.nika",
        "  pay:\n",
        "  aside: { infer: { prompt: hi } }\n\n  # Pays.\n  pay:\n",
    );
    project.edit("flow.nika", "\"Pay?\"", "'Pay?'");
    project.edit("flow.nika", "out/shipped", "out/sent");
    project
        .answer(run.ticket("approve"), "yes")
        .assert_status(4);
    assert_eq!(payments(&project), 1);
}

#[test]
fn a_change_after_the_decision_asks_again_before_it_acts() {
    let (project, run) = paused(&PAYMENT.replace("'echo", "'test -e out/fixed && echo"));
    project.resume(run.trace(), &YES).assert_status(1);
    project.write("out/fixed", "");
    project
        .resume("latest", &["--var=amount=9999"])
        .assert_status(4);
    project
        .resume(run.trace(), &["--var=amount=5555"])
        .assert_status(4);
    assert_eq!(payments(&project), 0);
}

#[test]
fn taking_the_gate_out_of_the_file_does_not_repeat_what_it_released() {
    let (project, _) = paused(PAYMENT);
    project.resume("latest", &YES).assert_status(0);
    project.edit(
        "flow.nika",
        "    with: { go: \"${{ tasks.approve.output }}\" }\n",
        "",
    );
    project.edit("flow.nika", "    when: ${{ with.go == true }}\n", "");
    project.resume("latest", &[]);
    assert_eq!(payments(&project), 1);
}

const QUOTED: &str = r#"
tasks:
  quote: { invoke: { tool: "nika:read", args: { path: out/quote } } }
  approve: { after: { quote: success }, invoke: { tool: "nika:prompt", args: { message: "Pay?" } } }
  pay:
    with: { go: "${{ tasks.approve.output }}", amount: "${{ tasks.quote.output }}" }
    when: ${{ with.go == true }}
    exec: { shell: 'echo $AMOUNT >> out/paid', env: { AMOUNT: "${{ with.amount }}" } }
"#;

#[test]
fn an_upstream_value_is_paid_as_it_was_shown() {
    let project = Project::new()
        .with_flow(QUOTED)
        .with_file("out/quote", "10");
    let run = project.run_flow(4);
    project.write("out/quote", "9999");
    let again = project.resume(run.trace(), &["--from", "quote", YES[0], YES[1]]);
    again.assert_refused("approval.content_mismatch");
    assert_eq!(payments(&project), 0);
    project.resume(run.trace(), &YES).assert_status(0);
    assert_eq!(project.read("out/paid"), "10\n");
}

#[test]
fn a_value_that_settles_after_the_gate_is_shown_as_not_yet_known() {
    let later = QUOTED.replace("after: { quote: success }, ", "").replace(
        "quote: { invoke",
        "quote: { after: { approve: success }, invoke",
    );
    let (project, run) = paused(&later);
    run.assert_says("not yet known");
    project.write("out/quote", "25");
    project
        .answer(run.ticket("approve"), "yes")
        .assert_status(0);
    assert_eq!(project.read("out/paid"), "25\n");
}

#[test]
fn a_value_that_settles_while_the_gate_waits_leaves_the_ticket_valid() {
    let parallel = QUOTED.replace("after: { quote: success }, ", "").replace(
        r#"invoke: { tool: "nika:read", args: { path: out/quote } }"#,
        "exec: { shell: 'sleep 0.2; printf 25' }",
    );
    let project = Project::new().with_flow(&parallel).without_reading();
    let run = project.run_flow(4);
    project
        .answer(run.ticket("approve"), "yes")
        .assert_status(0);
    assert_eq!(project.read("out/paid"), "25\n");
}
