//! A journal that cannot be written stops the run before its next effect.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use holdpoint_test_support::{ModelServer, Run};

use crate::{EFFECTS, shop};

/// Its first output is more than the disk has room for.
const BULKY: &str = r#"nika: bulky
model: mock/echo
permits:
  exec: true
  fs: { write: ["./out/**"] }
tasks:
  first:
    exec: { shell: "echo first >> out/effects" }
  bulk:
    after: { first: success }
    for_each: { items: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20] }
    infer: { prompt: "item ${{ item }}", max_tokens: 50 }
  second:
    after: { bulk: success }
    exec: { shell: "echo second >> out/effects" }
"#;

#[test]
fn a_disk_that_fills_stops_the_run_and_leaves_a_journal_that_resumes() {
    let project = shop(&ModelServer::echo()).with_file("bulky.nika", BULKY);
    // With its signal ignored, a limit on file size fails a write part way, as a full disk does.
    let script = r#"trap '' XFSZ; ulimit -f 20; exec "$0" run --json bulky.nika"#;
    let stopped = Run::parse(project.shell(script));
    stopped
        .assert_refused("storage_unavailable")
        .assert_says("holdpoint run bulky.nika --resume .nika/traces/");
    assert_eq!(project.read(EFFECTS), "first\n");

    project
        .holdpoint(&["trace", "verify"])
        .assert_says("INCOMPLETE");
    project
        .run(&["bulky.nika", "--resume", "latest"])
        .assert_status(0);
    assert_eq!(project.read(EFFECTS), "first\nsecond\n");
}

#[test]
#[ignore = "needs setpriv"]
fn a_read_only_folder_shows_no_gate_and_starts_no_effect() {
    let model = ModelServer::echo();
    let project = shop(&model).with_file(".nika/traces/.gitignore", "*\n");
    let set_mode =
        |mode| fs::set_permissions(project.path(".nika/traces"), Permissions::from_mode(mode));
    set_mode(0o500).unwrap();
    // Modes bind root only once it gives up the power to override them.
    let is_root = rustix::process::geteuid().is_root();
    let unprivileged = if is_root {
        "setpriv --bounding-set=-dac_override"
    } else {
        ""
    };
    let runs = ["gated.nika", "order.nika"].map(|file| {
        let script = format!(r#"exec {unprivileged} "$0" run --json {file}"#);
        Run::parse(project.shell(&script))
    });
    set_mode(0o700).unwrap();

    for run in runs {
        run.assert_refused("storage_unavailable")
            .assert_says("Permission denied");
        assert!(run.of_kind("approval_requested").is_empty());
    }
    assert_eq!(project.effects(EFFECTS), 0);
    assert_eq!(project.holdpoint(&["gates", "--json"]).stdout.trim(), "[]");
}
