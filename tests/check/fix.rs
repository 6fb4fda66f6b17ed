//! `check --fix`: preview, consent, apply.

use holdpoint_test_support::Project;

use crate::{COPY, SHIP};

/// The last line of a preview, which is complete before any of it is printed.
const PREVIEWED: &str = "fix: Add the permits";

/// The text after `check --fix --yes`, which must leave it valid.
fn fixed(text: &str) -> String {
    let project = Project::new().with_file("a.nika", text);
    project
        .holdpoint(&["check", "--fix", "--yes", "a.nika"])
        .assert_status(0);
    project.read("a.nika")
}

#[test]
fn nothing_is_applied_without_consent() {
    let project = Project::new().with_file("copy.nika", COPY);
    for answer in ["", "n\n", "\n"] {
        let mut check = project.spawn(&["check", "--fix", "copy.nika"]);
        check.send(answer);
        check
            .finish()
            .assert_status(2)
            .assert_says("+permits:")
            .assert_says("nothing was applied");
        assert_eq!(project.read("copy.nika"), COPY);
    }
}

#[test]
fn consent_applies_the_preview_once() {
    let project = Project::new().with_file("copy.nika", COPY);
    let [mut first, mut second] = [(); 2].map(|()| {
        let mut check = project.spawn(&["check", "--fix", "copy.nika"]);
        check.await_stdout(PREVIEWED);
        check
    });
    first.send("y\n");
    first.finish().assert_status(0).assert_says("is valid");
    let mended = project.read("copy.nika");

    second.send("y\n");
    second
        .finish()
        .assert_status(0)
        .assert_says("nothing_pending: nothing is pending");
    let third = project.holdpoint(&["check", "--fix", "--yes", "--json", "copy.nika"]);
    assert_eq!(
        third.assert_status(0).json()["fix"]["code"],
        "nothing_pending"
    );
    assert_eq!(project.read("copy.nika"), mended);
}

#[test]
fn an_edit_after_the_preview_stops_every_change() {
    let project = Project::new()
        .with_file("a.nika", COPY)
        .with_file("b.nika", COPY);
    let mut check = project.spawn(&["check", "--fix", "a.nika", "b.nika"]);
    check.await_stdout(PREVIEWED);
    let edited = format!("# mine\n{COPY}");
    project.write("b.nika", &edited);
    check.send("y\n");
    check
        .finish()
        .assert_status(3)
        .assert_says("changed_since_preview")
        .assert_says("nothing was applied");
    assert_eq!(
        [project.read("a.nika"), project.read("b.nika")],
        [COPY.to_owned(), edited]
    );
}

#[test]
fn fixes_keep_comments_and_line_endings() {
    let before = r#"nika: ship # the name
permits:
  # what may run
  exec:
    - git # for the tag
  tools: [] # none yet

tasks:
  ask:
    invoke: { tool: "nika:prompt", args: { mesage: "Ship?" } } # asks
  ship:
    after: { ask: success }
    # the real thing
    exec: { command: ["./ship.sh"] }
  tag:
    after: { ship: success }
    exec: { command: [git, tag, v1] }
  note:
    invoke: { tool: "nika:write", args: { path: note.md, content: done } }
"#;
    let after = r#"nika: ship # the name
permits:
  # what may run
  exec:
    - git # for the tag
    - "./ship.sh"
  tools: ["nika:write"] # none yet
  fs: { write: ["note.md"] }

tasks:
  ask:
    invoke: { tool: "nika:prompt", args: { message: "Ship?" } } # asks
  ship:
    after: { ask: success }
    with: { approved: "${{ tasks.ask.output }}" }
    when: "${{ with.approved == true }}"
    # the real thing
    exec: { command: ["./ship.sh"] }
  tag:
    after: { ship: success }
    exec: { command: [git, tag, v1] }
  note:
    invoke: { tool: "nika:write", args: { path: note.md, content: done } }
"#;
    assert_eq!(fixed(before), after);
    assert_eq!(
        fixed(&before.replace('\n', "\r\n")),
        after.replace('\n', "\r\n")
    );
}

#[test]
fn a_guard_keeps_the_condition_that_was_there() {
    let text = SHIP.replace("with.go == true", "with.notes != ''");
    assert!(fixed(&text).contains(r#"when: "${{ with.go == true && (with.notes != '') }}""#));
}

#[test]
fn many_missing_permits_are_added_at_once() {
    let tasks = (0..100).map(|n| format!("  t{n}:\n    exec: {{ command: [p{n}] }}\n"));
    let text = format!(
        "nika: a\npermits: {{ exec: [p0] }}\ntasks:\n{}",
        tasks.collect::<Vec<_>>().concat()
    );
    assert!(fixed(&text).contains(r#""p98", "p99"] }"#));
}

#[test]
fn a_secret_is_never_let_out_by_a_fix() {
    let text = SHIP.replace("Write the notes", "${{ secrets.key }}")
        + "secrets:\n  key: { source: env, key: KEY }\n";
    let project = Project::new().with_file("a.nika", &text);
    project
        .holdpoint(&["check", "--fix", "--yes", "a.nika"])
        .assert_status(2)
        .assert_says("NIKA-SEC-006");
    assert_eq!(project.read("a.nika"), text);
}
