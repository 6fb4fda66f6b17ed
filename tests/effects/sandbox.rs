//! The files that a command can reach. Every target is a stand-in in a scratch folder.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use holdpoint_test_support::{Project, files_under};
use serde_json::{Value, json};

use crate::one_task::{assert_fails, output, run, shell};

fn project() -> Project {
    let files = [
        "../outside/private",
        "private",
        "data/a.csv",
        "data/b.txt",
        "out/old",
    ];
    files.into_iter().fold(Project::new(), |project, file| {
        project.with_file(file, file)
    })
}

#[track_caller]
fn assert_denied(project: &Project, permits: &Value, lines: &[&str]) {
    for line in lines {
        assert_fails(
            &shell(project, permits.clone(), line),
            "NIKA-EXEC-001",
            "a command reaches only",
        );
    }
}

#[test]
fn with_no_permit_a_command_has_only_its_scratch_folder() {
    let project = project();
    assert_eq!(
        output(&shell(&project, json!({}), "cd $TMPDIR; echo x > f; cat f")),
        "x"
    );
    assert_denied(
        &project,
        &json!({}),
        &[
            "cat private",
            "cat ../outside/private",
            "ls",
            "touch new",
            "rm out/old",
        ],
    );
}

#[test]
fn a_read_permit_gives_what_it_matches_and_no_more() {
    let project = project();
    for read in [
        json!(["data/*.csv"]),
        json!(["./data/a.csv"]),
        json!(["data/**", "!data/b.txt"]),
    ] {
        let permits = json!({"fs": {"read": read}});
        assert_eq!(
            output(&shell(&project, permits.clone(), "cat data/*.csv")),
            "data/a.csv"
        );
        assert_denied(
            &project,
            &permits,
            &[
                "cat data/b.txt",
                "cat data/../private",
                "echo x >> data/a.csv",
            ],
        );
    }
}

#[test]
fn a_write_permit_gives_a_file_that_does_not_exist_yet_and_not_its_neighbours() {
    let project = project();
    let permits = json!({"fs": {"write": ["logs/today.log", "out/*.json"]}});
    let line = "test ! -e logs && mkdir logs && (umask 077; echo a > logs/today.log) && echo b >> logs/today.log \
                && echo c > out/1.json && mv out/1.json out/2.json && cat logs/today.log out/2.json && rm out/2.json";
    assert_eq!(output(&shell(&project, permits.clone(), line)), "a\nb\nc");
    assert_eq!(
        project
            .path("logs/today.log")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o600
    );
    assert_denied(
        &project,
        &permits,
        &[
            "touch logs/other",
            "echo x > out/old",
            "mv out/old out/3.json",
            "mkdir other",
        ],
    );
}

#[test]
fn what_a_read_permit_excepts_cannot_be_moved_into_view() {
    let permits = json!({"fs": {"read": ["./**", "!data/b.txt"], "write": ["./**"]}});
    assert_denied(
        &project(),
        &permits,
        &[
            "cat data/b.txt",
            "mv data/b.txt data/c.txt",
            "mv data other",
        ],
    );
}

#[test]
fn a_link_leads_nowhere_that_the_permits_do_not() {
    let project = project();
    symlink("../../outside", project.path("out/exit")).unwrap();
    symlink("../../outside/new", project.path("out/dangling")).unwrap();
    let lines = [
        "cat out/exit/private",
        "touch out/exit/new",
        "echo x > out/dangling",
        "ln -s ../private out/soft && cat out/soft",
    ];
    let permits = json!({"fs": {"read": ["out/**"], "write": ["out/**"]}});
    assert_denied(&project, &permits, &lines);
    assert_fails(
        &shell(&project, permits, "ln private out/hard"),
        "NIKA-EXEC-001",
        "hard link",
    );
    assert_eq!(files_under(&project.path("../outside")).len(), 1);
}

#[test]
fn a_permit_that_names_a_link_out_is_refused_before_the_command_starts() {
    let project = project();
    symlink("../outside", project.path("linked")).unwrap();
    let run = shell(
        &project,
        json!({"fs": {"read": ["linked/**"], "write": ["ran"]}}),
        "touch ran",
    );
    assert_fails(&run, "NIKA-SEC-004", "leads through a link");
    assert!(!project.path("ran").exists());
}

#[test]
fn no_permit_reaches_the_claim_root() {
    let project = project();
    let claim = project.write(project.home().join(".nika/stand-in"), "kept");
    let permits = json!({"fs": {"read": ["~/**"], "write": ["~/**", "../**"]}});
    assert_eq!(
        output(&shell(
            &project,
            permits.clone(),
            "echo x > ~/new; cat ~/new"
        )),
        "x"
    );
    let lines = [
        "cat ~/.nika/stand-in",
        "echo x > ~/.nika/stand-in",
        "mkdir -p ~/.nika/approval-claims/forged",
        "rm ~/.nika/stand-in",
        "mv ~/.nika ~/moved",
        "mv ~ ../moved",
    ];
    assert_denied(&project, &permits, &lines);
    assert_eq!(fs::read_to_string(claim).unwrap(), "kept");
}

#[test]
fn a_permit_for_the_whole_project_spares_journals_and_the_list_of_servers() {
    let project = project();
    let permits = json!({"fs": {"read": ["./**"], "write": ["./**"]}});
    let line = "mkdir -p new/deep && echo 'echo a' > new/deep/run && sed -i s/a/b/ new/deep/run \
                && chmod +x new/deep/run && new/deep/run && rm -r new out";
    assert_eq!(output(&shell(&project, permits.clone(), line)), "b");
    assert_denied(
        &project,
        &permits,
        &[
            "touch .nika/traces/forged",
            "mv .nika moved",
            "echo {} > .mcp.json",
        ],
    );
}

#[test]
fn a_script_needs_no_permit_to_be_the_program() {
    let project = project();
    let script = project.write("run.sh", "#!/bin/sh\necho ran");
    fs::set_permissions(script, fs::Permissions::from_mode(0o755)).unwrap();
    assert_eq!(
        output(&run(
            &project,
            json!({}),
            &json!({"exec": {"command": ["./run.sh"]}})
        )),
        "ran"
    );
}

#[test]
fn a_tasks_own_variables_widen_nothing() {
    let project = project();
    let outside = project.path("../outside");
    let task = json!({"exec": {"shell": "/bin/cat $PATH/private", "env": {"PATH": outside, "RUSTUP_HOME": outside}}});
    assert_fails(
        &run(&project, json!({}), &task),
        "NIKA-EXEC-001",
        "Permission denied",
    );
}

#[test]
fn a_command_cannot_read_the_environment_of_its_run() {
    let line = "cat /proc/$(cut -d ' ' -f 4 /proc/$PPID/stat)/environ";
    assert_denied(&project(), &json!({"fs": {"read": ["/proc/**"]}}), &[line]);
}
