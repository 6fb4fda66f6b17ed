//! The builtins, called as a run calls them.

mod convert;
mod data;
mod decide;
mod extract;
mod files;
mod jq;
mod limits;
mod network;
mod server;
mod time;

use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;
use std::sync::Arc;

use holdpoint_effects::{Context, Effects, Resolver, Setup};
use holdpoint_language::permits::Grant;
use holdpoint_protocol::Failure;
use holdpoint_protocol::call::ToolCall;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::runtime::{Builder, Runtime};

/// A run in `project/` of a scratch folder, in which every host name resolves to this machine.
struct Run {
    scratch: TempDir,
    effects: Effects,
    context: Context,
    runtime: Runtime,
}

impl Run {
    /// A run that may read and write its project, and reach `127.0.0.1`.
    fn new() -> Self {
        let scratch = TempDir::new().unwrap();
        let root = scratch.path().join("project");
        std::fs::create_dir(&root).unwrap();
        let setup = Setup {
            forbidden: vec![root.join("claims")],
            read_only: vec![root.join("journals")],
            root,
            ..Setup::default()
        };
        let resolver = Resolver::new(|_| vec![IpAddr::V4(Ipv4Addr::LOCALHOST)]);
        let run = Self {
            scratch,
            effects: Effects::new(setup).with_resolver(resolver),
            context: Context::default(),
            runtime: Builder::new_current_thread().enable_all().build().unwrap(),
        };
        run.permitted(&["**"], &["**"], &["127.0.0.1"])
    }

    fn permitted(mut self, read: &[&str], write: &[&str], hosts: &[&str]) -> Self {
        let read = read.iter().map(|&path| Grant::Read(path.into()));
        let write = write.iter().map(|&path| Grant::Write(path.into()));
        let grants = read
            .chain(write)
            .chain(hosts.iter().map(|&host| Grant::Host(host.into())));
        self.context.permits = Arc::new(grants.collect());
        self
    }

    fn path(&self, path: &str) -> PathBuf {
        self.scratch.path().join("project").join(path)
    }

    fn with_file(self, path: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.path(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        self
    }

    fn file(&self, path: &str) -> String {
        std::fs::read_to_string(self.path(path)).unwrap()
    }

    fn call(&self, tool: &str, args: Value) -> Result<Value, Failure> {
        self.runtime
            .block_on(self.effects.tool(&self.context, &tool_call(tool, args)))
    }

    #[track_caller]
    fn gives(&self, tool: &str, args: Value, expected: impl Into<Value>) {
        let call = args.to_string();
        assert_eq!(self.call(tool, args), Ok(expected.into()), "{call}");
    }

    /// Asserts a failure whose code ends in `code` and whose message holds `cause`.
    #[track_caller]
    fn fails(&self, tool: &str, args: Value, code: &str, cause: &str) -> Failure {
        let call = format!("{:.500}", args.to_string());
        let failure = self.call(tool, args).expect_err(&call);
        assert!(
            failure.code.ends_with(code) && failure.message.contains(cause),
            "{call}: {failure}"
        );
        failure
    }
}

fn tool_call(tool: &str, args: Value) -> ToolCall {
    ToolCall {
        tool: format!("nika:{tool}"),
        args: serde_json::from_value(args).unwrap(),
    }
}

#[test]
fn a_call_that_the_catalogue_refuses_never_runs() {
    let run = Run::new();
    run.fails("read", json!({}), "INVOKE-002", "`path`");
    run.fails(
        "read",
        json!({"path": "a", "mode": 1}),
        "INVOKE-002",
        "`mode`",
    );
    run.fails("nothing", json!({}), "INVOKE-001", "nika:nothing");
    run.fails("chart", json!({}), "INVOKE-001", "nika:chart");
}

#[test]
fn deep_or_circular_input_overflows_no_stack() {
    let run = Run::new();
    let nested = |open: &str, close: &str, depth| open.repeat(depth) + "1" + &close.repeat(depth);
    let brackets = nested("[", "]", 100_000);
    for (from, input) in [
        ("json", brackets.clone()),
        ("yaml", brackets.clone()),
        ("toml", format!("a = {brackets}")),
        ("toml", format!("{}a = 1", "a.".repeat(100_000))),
    ] {
        let to = if from == "json" { "yaml" } else { "json" };
        let failure = run.call("convert", json!({"input": input, "from": from, "to": to}));
        assert_eq!(
            failure.unwrap_err().code,
            "NIKA-BUILTIN-CONVERT-002",
            "{from}"
        );
    }
    run.gives(
        "validate",
        json!({"data": 1, "schema": {"$ref": "#"}}),
        json!({"valid": true, "errors": []}),
    );
    for (tool, pattern) in [
        ("glob", nested("{a,", "}", 1000)),
        ("grep", nested("(", ")", 100_000)),
    ] {
        assert!(
            run.call(tool, json!({"pattern": pattern})).is_err(),
            "{tool}"
        );
    }
}
