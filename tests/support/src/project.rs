//! A scratch project, with a scratch home and an environment of its own.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::{Output, Process, Run, binary, files_under, repository, wait_until};

/// What [`Project::with_flow`] puts before a workflow's own keys.
const FLOW_HEAD: &str = r#"
nika: flow
model: mock/echo
permits:
  exec: true
  tools: ["nika:*"]
  fs: { read: ["out/**"], write: ["out/**"] }
"#;

/// A folder to run `holdpoint` in, removed on drop. Paths given to it are relative to its root.
pub struct Project {
    _scratch: TempDir,
    root: PathBuf,
    home: PathBuf,
    env: BTreeMap<String, OsString>,
    isolated: bool,
}

impl Project {
    /// An empty project. Its processes inherit only `PATH`, and run as the user `tester`.
    pub fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let base = scratch.path().canonicalize().unwrap();
        let (root, home) = (base.join("project"), base.join("home"));
        fs::create_dir(&root).unwrap();
        fs::create_dir(&home).unwrap();
        let env = BTreeMap::from([
            ("HOME".to_owned(), home.clone().into()),
            ("PATH".to_owned(), std::env::var_os("PATH").unwrap()),
            ("USER".to_owned(), "tester".into()),
        ]);
        Self {
            _scratch: scratch,
            root,
            home,
            env,
            isolated: false,
        }
    }

    pub fn with_file(self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Self {
        self.write(path, contents);
        self
    }

    /// Writes `flow.nika`, which may run commands and builtins, and use the folder `out`.
    pub fn with_flow(self, body: &str) -> Self {
        self.with_named_flow("flow.nika", body)
    }

    /// As [`Self::with_flow`], under another name.
    pub fn with_named_flow(self, path: &str, body: &str) -> Self {
        fs::create_dir_all(self.path("out")).unwrap();
        self.with_file(path, format!("{FLOW_HEAD}{body}"))
    }

    /// Takes `fs.read` from `flow.nika`, so that one command's output may feed another unasked.
    pub fn without_reading(self) -> Self {
        self.edit("flow.nika", r#"read: ["out/**"], "#, "");
        self
    }

    /// Leaves its processes no network but a loopback of their own. Needs `unshare` and `ip`.
    pub fn without_network(mut self) -> Self {
        self.isolated = true;
        self
    }

    /// Sets a variable for every process started from now on.
    pub fn with_env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.insert(name.to_owned(), value.as_ref().to_owned());
        self
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.root.join(path)
    }

    /// Writes a file and the folders that lead to it, and returns its absolute path.
    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.path(path);
        match fs::read_to_string(&path) {
            Ok(text) => text,
            Err(error) => panic!("cannot read {}: {error}", path.display()),
        }
    }

    /// Replaces `from`, which the file must contain.
    #[track_caller]
    pub fn edit(&self, path: impl AsRef<Path>, from: &str, to: &str) {
        let text = self.read(&path);
        assert!(text.contains(from), "no {from:?} in:\n{text}");
        self.write(path, text.replace(from, to));
    }

    /// Makes a writable copy of the folder `source` at `destination`.
    pub fn copy_in(&self, source: &Path, destination: impl AsRef<Path>) {
        for file in files_under(source) {
            let relative = file.strip_prefix(source).unwrap();
            let contents = fs::read(&file).unwrap();
            self.write(destination.as_ref().join(relative), contents);
        }
    }

    /// Counts a side effect that appends a line to `path`, such as `echo sent >> out/effects`.
    pub fn effects(&self, path: impl AsRef<Path>) -> usize {
        fs::read_to_string(self.path(path)).map_or(0, |text| text.lines().count())
    }

    /// Waits until the side effect that `path` counts has happened `count` times.
    #[track_caller]
    pub fn await_effects(&self, path: &str, count: usize) {
        wait_until(&format!("{path} has {count} lines"), || {
            self.effects(path) >= count
        });
    }

    /// Waits for the end of each process whose id is a line of `path`.
    #[track_caller]
    pub fn await_processes_gone(&self, path: &str) {
        wait_until(&format!("the processes in {path} are gone"), || {
            !self.has_processes(path)
        });
    }

    /// Whether any process whose id is a line of `path` is still there.
    #[track_caller]
    pub fn has_processes(&self, path: &str) -> bool {
        // A process that has ended, and that nobody has reaped, has no command line.
        let command = |id| fs::read(format!("/proc/{id}/cmdline")).unwrap_or_default();
        self.read(path).lines().any(|id| !command(id).is_empty())
    }

    /// The gates that wait, as `holdpoint gates --json` lists them.
    #[track_caller]
    pub fn gates(&self) -> Vec<Value> {
        let listed = self.holdpoint(&["gates", "--json"]).assert_status(0).json();
        serde_json::from_value(listed).unwrap()
    }

    /// Runs `holdpoint answer --json TICKET VALUE` to its end.
    #[track_caller]
    pub fn answer(&self, ticket: &str, value: &str) -> Run {
        Run::parse(self.holdpoint(&["answer", "--json", ticket, value]))
    }

    /// Runs `holdpoint run --json --resume TRACE ARGS` to its end.
    #[track_caller]
    pub fn resume(&self, trace: &str, args: &[&str]) -> Run {
        self.run(&[&["--resume", trace], args].concat())
    }

    /// Runs `flow.nika`, which must end with `status`.
    #[track_caller]
    pub fn run_flow(&self, status: i32) -> Run {
        let run = self.run(&["flow.nika"]);
        run.assert_status(status);
        run
    }

    /// Every journal of the project must have a sound chain and an end.
    #[track_caller]
    pub fn assert_journals_verify(&self) {
        let journals = self.journals();
        assert!(!journals.is_empty(), "there is no journal");
        for journal in journals {
            let verdict = self.holdpoint(&["trace", "verify", journal.to_str().unwrap()]);
            assert!(verdict.stdout.starts_with("OK"), "{verdict}");
        }
    }

    /// The project's journals, children's included, in the order of their names.
    pub fn journals(&self) -> Vec<PathBuf> {
        let mut files = files_under(&self.path(".nika/traces"));
        files.retain(|file| file.extension().is_some_and(|suffix| suffix == "ndjson"));
        files
    }

    /// Any program, set to run in the project with its environment.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(&program);
        if self.isolated {
            command = Command::new(repository().join("tests/support/loopback_only.sh"));
            command.arg(program);
        }
        command.current_dir(&self.root).env_clear().envs(&self.env);
        command
    }

    /// `holdpoint ARGS`, to adjust before [`Process::spawn`].
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(binary());
        command.args(args);
        command
    }

    /// Starts `holdpoint ARGS`.
    pub fn spawn(&self, args: &[&str]) -> Process {
        Process::spawn(&mut self.command(args))
    }

    /// Runs `holdpoint ARGS` to its end, with no input.
    pub fn holdpoint(&self, args: &[&str]) -> Output {
        self.spawn(args).finish()
    }

    /// Runs a shell script to its end, with no input. In it, `"$0"` is the binary.
    pub fn shell(&self, script: &str) -> Output {
        Process::spawn(self.program("sh").args(["-c", script]).arg(binary())).finish()
    }

    /// Runs `holdpoint run --json ARGS` to its end.
    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Run {
        Run::parse(self.holdpoint(&[&["run", "--json"], args].concat()))
    }
}

impl Default for Project {
    fn default() -> Self {
        Self::new()
    }
}
