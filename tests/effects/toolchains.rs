//! Everyday tools work inside the sandbox.

use std::path::PathBuf;

use holdpoint_test_support::Project;
use serde_json::json;

use crate::one_task::{output, run, shell};

#[test]
#[ignore = "needs git"]
fn git_commits_with_a_permit_and_reads_history_without_one() {
    let project = Project::new().with_file("notes.txt", "a");
    project.write(
        project.home().join(".gitconfig"),
        "[user]\nname = Tester\nemail = tester@example.com\n",
    );
    let line = "git init -q && git add notes.txt && git commit -qm First";
    shell(
        &project,
        json!({"fs": {"read": ["./**"], "write": ["./**"]}}),
        line,
    )
    .assert_status(0);
    let task = json!({"exec": {"command": ["git", "log", "--format=%an: %s"]}});
    assert_eq!(output(&run(&project, json!({}), &task)), "Tester: First");
}

#[test]
#[ignore = "needs cargo"]
fn cargo_builds_and_runs_a_crate() {
    // The scratch home has no toolchain.
    let rustup = std::env::var_os("RUSTUP_HOME").map_or_else(
        || std::env::home_dir().unwrap().join(".rustup"),
        PathBuf::from,
    );
    let project = Project::new()
        .with_env("RUSTUP_HOME", rustup)
        .with_file(
            "Cargo.toml",
            "[package]\nname = \"small\"\nedition = \"2021\"\n",
        )
        .with_file("build.rs", "fn main() {}")
        .with_file("src/main.rs", "fn main() { println!(\"built\") }");
    let permits = json!({"env": ["RUSTUP_HOME"], "fs": {"read": ["./**"], "write": ["target*/**", "Cargo.lock"]}});
    assert_eq!(
        output(&shell(&project, permits, "cargo run -q --offline")),
        "built"
    );
}

#[test]
#[ignore = "needs python3"]
fn python_runs_a_script_with_its_library() {
    let script = "
import asyncio, json, multiprocessing, sqlite3, ssl, subprocess, tempfile
asyncio.run(asyncio.sleep(0))
tempfile.TemporaryFile().close()
subprocess.run(['true'], check=True)
with multiprocessing.get_context('fork').Pool(2) as pool:
    print(json.dumps(pool.map(abs, [-1, -2])))
";
    let project = Project::new().with_file("script.py", script);
    let task = json!({"exec": {"command": ["python3", "script.py"], "decode": "json"}});
    assert_eq!(
        output(&run(
            &project,
            json!({"fs": {"read": ["script.py"]}}),
            &task
        )),
        json!([1, 2])
    );
}
