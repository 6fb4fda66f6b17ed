//! `reviewWrites`: a write waits, with its diff, for consent.

use holdpoint_test_support::Project;
use serde_json::json;

use crate::editor::{Editor, assert_has};
use crate::workflows::project;

const WRITES: &str = r#"nika: writes
permits:
  tools: ["nika:write"]
  fs: { write: ["out/**"] }
tasks:
  first:
    invoke:
      tool: nika:write
      args: { path: out/a.txt, content: "new\n" }
  second:
    after: { first: terminal }
    invoke:
      tool: nika:write
      args: { path: out/b.txt, content: "made\n" }
"#;

fn writes() -> Project {
    project(WRITES).with_file("out/a.txt", "old\n")
}

fn reviewing(project: &Project) -> Editor<'_> {
    Editor::stopped(
        project,
        json!({"reviewWrites": true, "customEvents": true}),
        "review at first",
    )
}

#[test]
fn a_write_waits_with_its_diff_and_one_consent_applies_one_write() {
    let project = writes();
    let mut editor = reviewing(&project);
    assert_has(&editor.output(), "-old\n+new\n");
    let file = editor.event("holdpoint/review")["files"][0].take();
    assert_eq!(
        (&file["before"], &file["after"]),
        (&json!("old\n"), &json!("new\n"))
    );
    assert_eq!(editor.go("continue"), "review at first");
    assert_eq!(project.read("out/a.txt"), "old\n");

    editor.console("apply");
    assert_eq!(project.read("out/a.txt"), "new\n");
    assert_has(
        &editor.console_refusal("apply"),
        "nothing_pending: nothing is pending",
    );
    assert_eq!(editor.go("continue"), "review at second");
    editor.console("discard");
    assert_has(&editor.console_refusal("discard"), "nothing_pending");
    assert_eq!(editor.finish(), 0);
    assert!(!project.path("out/b.txt").exists());
}

#[test]
fn a_file_that_changed_since_its_preview_is_not_written() {
    let project = writes();
    let mut editor = reviewing(&project);
    project.write("out/a.txt", "edited meanwhile\n");
    for _ in 0..2 {
        let refusal = editor.console_refusal("apply");
        assert_has(&refusal, "changed_since_preview");
        assert_has(&refusal, "changed since this preview — nothing was applied");
    }
    assert_eq!(project.read("out/a.txt"), "edited meanwhile\n");
    assert_has(&editor.console("preview"), "-edited meanwhile");
    editor.console("apply");
    editor.go("continue");
    assert_eq!(project.read("out/a.txt"), "new\n");
}

#[test]
fn an_overridden_write_is_previewed_again() {
    let project = writes();
    let mut editor = reviewing(&project);
    editor.console(r#"set content "other\n""#);
    editor.await_output("+other");
    editor.console("apply");
    editor.go("continue");
    assert_eq!(project.read("out/a.txt"), "other\n");
}

#[test]
fn cancelling_makes_no_write_that_was_not_applied() {
    let cleanups = WRITES
        .replace("  first:\n", "  work:\n    invoke: { tool: 'nika:log', args: { message: m } }\n  first:\n    after: { work: unwind }\n")
        .replace("first: terminal", "work: unwind");
    for command in ["terminate", "restart"] {
        let project = project(&cleanups).with_file("out/a.txt", "old\n");
        let mut editor = reviewing(&project);
        editor.console(command);
        editor.stop_or_exit();
        assert_eq!(project.read("out/a.txt"), "old\n");
        assert!(!project.path("out/b.txt").exists());
        assert_has(&editor.output(), "first: its write is discarded");
    }
}
