//! Resuming an old journal repeats nothing that its run has done since.

use holdpoint_test_support::Project;

use crate::{SEND, sending};

/// Has the first journal resumed with `args`, and kills that once `out/sent` has `count` lines.
fn crash_resuming(project: &Project, args: &[&str], count: usize) {
    std::fs::remove_file(project.path("out/go")).unwrap();
    let first = first_journal(project);
    let process = project.spawn(&[&["run", "--resume", &first], args].concat());
    project.await_effects("out/sent", count);
    process.kill();
    project.await_processes_gone("out/sent");
    project.write("out/go", "");
}

fn first_journal(project: &Project) -> String {
    project.journals()[0].to_str().unwrap().to_owned()
}

fn finished(flow: &str) -> Project {
    let project = Project::new().with_flow(flow).with_file("out/go", "");
    project.run_flow(0);
    project
}

#[test]
fn each_version_of_an_edited_effect_runs_once() {
    let project = finished(r#"tasks: { log: { exec: { shell: "echo v1 >> out/log" } } }"#);
    for (old, new) in [("v1", "v2"), ("v2", "v2"), ("v2", "v1")] {
        project.edit("flow.nika", old, new);
        let resumed = project.resume(&first_journal(&project), &[]);
        resumed.assert_status(0);
        assert_eq!(project.read("out/log"), "v1\nv2\n");
    }
}

#[test]
fn an_edited_effect_that_crashed_is_unknown_to_the_journal_before_the_edit() {
    let project = finished(SEND);
    project.edit("flow.nika", "printf real", "printf edited");
    crash_resuming(&project, &[], 2);
    let resumed = project.resume(&first_journal(&project), &[]);
    resumed.assert_refused("recovery_required");
    assert_eq!(project.effects("out/sent"), 2);
}

#[test]
fn a_later_result_of_the_same_call_takes_the_place_of_the_old_one() {
    let project = Project::new().with_flow(
        r#"
tasks:
  draft: { exec: { shell: "echo >> out/drafts; wc -l < out/drafts" } }
  send:
    with: { text: "${{ tasks.draft.output }}" }
    exec: { shell: "test -e out/open && echo >> out/sent" }
"#,
    );
    project.run_flow(1);
    project.write("out/open", "");
    for args in [&["--from", "draft"][..], &[]] {
        let resumed = project.resume(&first_journal(&project), args);
        resumed.assert_status(0);
        assert_eq!(project.effects("out/sent"), 1);
    }
}

#[test]
fn the_from_that_a_reply_offers_runs_its_step_once_however_often_it_is_given() {
    let project = Project::new().with_flow(SEND);
    sending(&project, 1).kill();
    project.await_processes_gone("out/sent");
    project.write("out/go", "");
    let first = first_journal(&project);
    let command = ["run", "--resume", &first, "--from", "send"];
    project.holdpoint(&command).assert_status(0);
    let again = project.holdpoint(&command);
    let newest = project.journals().pop().unwrap();
    again
        .assert_status(2)
        .assert_says(newest.file_name().unwrap().to_str().unwrap());
    assert_eq!(project.effects("out/sent"), 2);
}

#[test]
fn a_cleanup_is_due_though_its_task_ran_again_only_in_a_later_journal() {
    let tidy = r#"  tidy: { after: { send: unwind }, exec: { shell: "echo >> out/tidied" } }"#;
    let project = finished(&format!("{SEND}{tidy}"));
    crash_resuming(&project, &["--from", "send"], 2);
    let resumed = project.resume(&first_journal(&project), &["--assume", "send=done"]);
    resumed.assert_status(0);
    assert_eq!(project.effects("out/tidied"), 2);
}
