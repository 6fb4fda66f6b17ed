//! Runs the binary under the system's caps. Past either it dies of a signal, which fails the test.

use holdpoint_test_support::{Output, Process, Project, binary};

/// What a process may write to. A cap on addresses would also count those that are only reserved.
const MEMORY_MIB: usize = 1024;
/// Time on a processor, which a busy machine does not stretch.
const CPU_SECONDS: usize = 20;

/// A file that is larger than the cap on memory, and takes no room on disk.
pub(crate) fn write_vast(project: &Project, path: &str) {
    let file = std::fs::File::create(project.write(path, "")).unwrap();
    file.set_len((4 * MEMORY_MIB as u64) << 20).unwrap();
}

/// Starts `holdpoint ARGS`. Each process that it starts has the same caps.
pub(crate) fn spawn(project: &Project, args: &[&str]) -> Process {
    let kib = MEMORY_MIB << 10;
    let line = format!(r#"ulimit -c 0 && ulimit -d {kib} && ulimit -t {CPU_SECONDS} && exec "$@""#);
    let mut shell = project.program("sh");
    Process::spawn(shell.args(["-c", &line, "sh"]).arg(binary()).args(args))
}

/// Runs `flow.nika` to its end.
pub(crate) fn run(project: &Project) -> Output {
    spawn(project, &["run", "flow.nika"]).finish()
}

/// The run of `flow.nika` starts, and fails with `words`.
#[track_caller]
pub(crate) fn assert_fails(project: &Project, words: &str) {
    run(project).assert_status(1).assert_says(words);
}
