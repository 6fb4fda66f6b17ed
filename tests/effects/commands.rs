//! What a command is given, what is made of its output, and how it ends.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use holdpoint_test_support::{Project, Run, wait_until};
use serde_json::{Value, json};

use crate::one_task::{FILE, assert_fails, output, run, shell, write};

fn exec(exec: &Value) -> Run {
    run(&Project::new(), json!({}), &json!({"exec": exec}))
}

#[test]
fn each_capture_mode_takes_its_streams() {
    let captured = |capture, status| {
        let line = format!("echo one; echo two >&2; echo three; exit {status}");
        output(&exec(&json!({"shell": line, "capture": capture})))
    };
    assert_eq!(captured("stdout", 0), "one\nthree");
    assert_eq!(captured("stderr", 0), "two");
    assert_eq!(captured("combined", 0), "one\ntwo\nthree");
    assert_eq!(
        captured("structured", 3),
        json!({"stdout": "one\nthree\n", "stderr": "two\n", "exit_code": 3})
    );
}

#[test]
fn arguments_meet_no_shell() {
    assert_eq!(
        output(&exec(&json!({"command": ["echo", "a; $HOME *"]}))),
        "a; $HOME *"
    );
}

#[test]
fn input_larger_than_a_pipe_is_read_or_ignored() {
    let fed = |command| {
        let exec =
            json!({"command": command, "stdin": "${{ const.text }}".repeat(10), "decode": "json"});
        let (text, tasks) = ("é".repeat(10_000), json!({"only": {"exec": exec}}));
        let workflow = json!({"nika": "fed", "const": {"text": text}, "permits": {"exec": true}, "tasks": tasks});
        output(
            &Project::new()
                .with_file(FILE, workflow.to_string())
                .run(&[FILE]),
        )
    };
    assert_eq!(fed(["wc", "-c"]), 200_000);
    assert_eq!(fed(["echo", "1"]), 1);
}

#[test]
fn a_command_never_reads_our_input() {
    let project = Project::new();
    write(&project, json!({}), &json!({"exec": {"command": ["cat"]}}));
    let mut holdpoint = project.spawn(&["run", "--json", FILE]);
    holdpoint.send("typed\n");
    assert_eq!(output(&Run::parse(holdpoint.wait())), "");
}

#[test]
fn the_environment_is_composed() {
    let project = Project::new()
        .with_env("DECLARED", "passed")
        .with_env("AMBIENT", "leaked");
    let task = json!({"exec": {"shell": "echo $USER/$DECLARED/$AMBIENT/$OWN/$PYTHONPATH", "env": {"OWN": "set", "PYTHONPATH": "."}}});
    assert_eq!(
        output(&run(&project, json!({"env": ["DECLARED"]}), &task)),
        "tester/passed//set/"
    );
}

#[test]
fn cwd_starts_from_the_project() {
    let project = Project::new().with_file("a b/é", "");
    let task = json!({"exec": {"command": ["pwd"], "cwd": "a b"}});
    assert_eq!(
        output(&run(&project, json!({}), &task)),
        project.path("a b").to_str().unwrap()
    );
}

#[test]
fn each_way_to_fail_names_its_cause() {
    for (call, code, words) in [
        (
            json!({"shell": "echo why >&2; exit 3"}),
            "NIKA-EXEC-001",
            "status 3: why",
        ),
        (json!({"shell": "kill -9 $$"}), "NIKA-EXEC-001", "signal 9"),
        (
            json!({"command": ["echo", "{"], "decode": "json"}),
            "NIKA-EXEC-001",
            "is not JSON",
        ),
        (
            json!({"command": ["yes"]}),
            "NIKA-EXEC-001",
            "more than 64 MiB",
        ),
        (
            json!({"command": ["no-such-program"]}),
            "NIKA-EXEC-002",
            "`no-such-program` could not start",
        ),
        (
            json!({"command": ["true"], "cwd": "nowhere"}),
            "NIKA-EXEC-002",
            "cannot enter",
        ),
    ] {
        assert_fails(&exec(&call), code, words);
    }
}

/// Starts a daemon, in a session of its own, and goes on once its id is in `out/daemon`.
const DAEMON: &str = "(setsid sh -c 'echo $$ > out/id; mv out/id out/daemon; exec sleep 60' &); \
                      until [ -e out/daemon ]; do sleep 0.01; done";

fn with_out() -> (Project, Value) {
    (
        Project::new().with_file("out/.keep", ""),
        json!({"fs": {"write": ["out/**"]}}),
    )
}

#[test]
fn a_daemon_ends_with_its_command() {
    let (project, permits) = with_out();
    shell(&project, permits, DAEMON).assert_status(0);
    assert!(!project.has_processes("out/daemon"));
}

#[test]
fn a_timeout_ends_everything_that_a_command_started() {
    let (project, permits) = with_out();
    let task = json!({"timeout": "2s", "exec": {"shell": format!("{DAEMON}; sleep 60")}});
    assert_fails(&run(&project, permits, &task), "NIKA-TIMEOUT-001", "");
    project.await_processes_gone("out/daemon");
}

#[test]
fn nothing_outlives_a_killed_run() {
    let (project, permits) = with_out();
    let line = format!("echo $$ > out/shell; echo $TMPDIR > out/scratch; {DAEMON}; sleep 60");
    write(&project, permits, &json!({"exec": {"shell": line}}));
    let holdpoint = project.spawn(&["run", FILE]);
    wait_until("the daemon starts", || project.path("out/daemon").exists());
    holdpoint.kill();
    project.await_processes_gone("out/daemon");
    project.await_processes_gone("out/shell");
    wait_until("the scratch folder goes", || {
        !project.path(project.read("out/scratch").trim()).exists()
    });
}

#[test]
fn a_program_that_is_not_found_says_why() {
    let project = Project::new();
    let script = project.write("saved.sh", "#!/bin/sh\r\necho hi\r\n");
    fs::set_permissions(script, Permissions::from_mode(0o755)).unwrap();
    for (program, words) in [
        ("./saved.sh", "ends in CRLF"),
        ("saved.sh", "write `./saved.sh`"),
        ("echo hi", "each argument apart"),
        ("./absent.sh", "no such file"),
    ] {
        let run = run(
            &project,
            json!({}),
            &json!({"exec": {"command": [program]}}),
        );
        assert_fails(&run, "NIKA-EXEC-002", words);
    }
}
