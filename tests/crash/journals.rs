//! Journals that are torn, altered, or cannot be written.

use holdpoint_test_support::{Project, files_under};

use crate::{SEND, sending};

fn finished() -> (Project, String) {
    let project = Project::new().with_flow(SEND).with_file("out/go", "");
    let journal = project.read(project.run_flow(0).trace());
    (project, journal)
}

#[test]
fn a_torn_last_line_is_dropped_and_the_rest_resumes() {
    let (project, journal) = finished();
    let last_line = journal.trim_end().rfind('\n').unwrap();
    // The second cut is inside a character.
    for end in [
        journal.len() - 9,
        journal[..last_line].rfind('·').unwrap() + 1,
    ] {
        project.write("torn.ndjson", &journal.as_bytes()[..end]);
        let run = project.resume("torn.ndjson", &[]);
        assert_eq!(run.assert_status(0).value("report"), "mock(echo) · real");
    }
    assert_eq!(project.effects("out/sent"), 1);
}

#[test]
fn a_broken_chain_never_resumes() {
    let (project, journal) = finished();
    let lines: Vec<_> = journal.split_inclusive('\n').collect();
    let edited = journal.replace("real", "fake");
    let shortened = [&lines[..3], &lines[4..]].concat().concat();
    let garbled = [&lines[..3], &["not json\n"], &lines[3..]]
        .concat()
        .concat();
    for broken in [edited, shortened, garbled] {
        project.write("broken.ndjson", broken);
        project
            .resume("broken.ndjson", &["--from", "send"])
            .assert_status(3)
            .assert_refused("journal_unsound");
    }
    assert_eq!(project.effects("out/sent"), 1);
}

#[test]
fn with_nowhere_to_write_a_journal_nothing_runs() {
    let project = Project::new()
        .with_flow(SEND)
        .with_file(".nika/traces", "a file");
    project.run_flow(3).assert_refused("storage_unavailable");
    assert_eq!(project.effects("out/prepared"), 0);
}

#[test]
fn a_journal_that_stops_growing_stops_the_run_and_then_resumes() {
    let project = Project::new().with_flow(
        r#"
tasks:
  each:
    for_each: { items: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15], max_parallel: 1 }
    exec: { shell: "echo $N >> out/sent", env: { N: "${{ item }}" } }
"#,
    );
    // A limit on the size of files fails a write just as a full disk does.
    let stopped = project.shell(r#"trap '' XFSZ; ulimit -f 24; exec "$0" run flow.nika"#);
    stopped.assert_status(3).assert_says("storage_unavailable");
    let sent = project.effects("out/sent");
    assert!((1..16).contains(&sent));

    // The write that failed may have been the end of the last item, or the start of the next.
    let resumed = project.resume("latest", &[]);
    if resumed.status != 0 {
        let last = format!("each[{}]", sent - 1);
        let flag = if resumed.stderr.contains(&last) {
            format!("--assume={last}=done")
        } else {
            format!("--from=each[{sent}]")
        };
        project.resume("latest", &[&flag]).assert_status(0);
    }
    assert_eq!(project.effects("out/sent"), 16);
}

/// Removes the files of one of the claim root's folders whose names end in `suffix`.
fn lose(project: &Project, folder: &str, suffix: &str) {
    let files = files_under(&project.home().join(".nika/approval-claims").join(folder));
    let lost = files
        .iter()
        .filter(|it| it.to_str().unwrap().ends_with(suffix));
    assert!(lost.map(|file| std::fs::remove_file(file).unwrap()).count() > 0);
}

#[test]
fn an_old_copy_finds_its_original_though_a_power_cut_took_the_note_of_it() {
    let project = Project::new().with_flow(SEND);
    let process = sending(&project, 1);
    project.write("copy.ndjson", project.read(&project.journals()[0]));
    project.write("out/go", "");
    process.finish().assert_status(0);
    lose(&project, "leases", "");
    project.resume("copy.ndjson", &[]).assert_status(0);
    assert_eq!(project.effects("out/sent"), 1);
}

#[test]
fn a_listed_ticket_that_a_crash_left_unfiled_can_be_answered() {
    let gate = r#"tasks: { ask: { invoke: { tool: "nika:prompt", args: { message: "Go?" } } } }"#;
    let project = Project::new().with_flow(gate);
    let paused = project.run_flow(4);
    lose(&project, "tickets", ".gate");
    project.answer(paused.ticket("ask"), "yes").assert_status(0);
}
