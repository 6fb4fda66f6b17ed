//! The authority that a workflow declares, and the pure judgements made against it.
//!
//! The checker, the engine and the effects all ask here, so they cannot disagree. Everything is
//! lexical: whoever touches a file or a socket resolves links and names, then asks again.

mod blocklist;
mod bounds;
mod env;
mod glob;
mod net;
mod path;
mod shell;

use std::fmt;

use holdpoint_protocol::call::Program;
use holdpoint_protocol::{Category, Failure};
use serde_json::{Map, Value, json};

pub use self::blocklist::{check_blocklist, is_reentry_token, program_name};
pub use self::bounds::{Bounds, Hosts, Paths, Programs, Tools};
pub use self::env::{ENV_FLOOR, is_dangerous_env, is_env_name};
pub use self::net::{
    canonical_host, code_class, is_blocked_host, is_blocked_port, is_loopback_literal, is_public,
};
pub use self::path::{escapes_project, literal_prefix, normalize_path};
pub use self::shell::{ShellCommand, shell_commands};
use crate::catalogue;

/// A `permits:` block. Whatever it does not list is denied.
///
/// The default is `permits: {}`, which is also all that a workflow with no block may do.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Permits {
    pub read: Paths,
    pub write: Paths,
    pub hosts: Hosts,
    pub exec: Exec,
    pub tools: Tools,
    /// Names passed from the runtime's environment to child processes.
    pub env: Vec<String>,
}

/// Which programs may run.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Exec {
    #[default]
    Denied,
    /// These, as the first element of a `command:`. A `shell:` line cannot be held to a list.
    Programs(Programs),
    Any,
}

/// One entry of a `permits:` block: what an effect needs, or what a block gives.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Grant {
    Program(String),
    AnyProgram,
    Read(String),
    Write(String),
    Host(String),
    Tool(String),
}

impl Grant {
    /// The keys under `permits:` that hold this entry.
    pub fn keys(&self) -> &'static [&'static str] {
        match self {
            Self::Program(_) | Self::AnyProgram => &["exec"],
            Self::Read(_) => &["fs", "read"],
            Self::Write(_) => &["fs", "write"],
            Self::Host(_) => &["net", "http"],
            Self::Tool(_) => &["tools"],
        }
    }

    /// The text of the entry; `None` for `exec: true`.
    pub fn entry(&self) -> Option<&str> {
        match self {
            Self::AnyProgram => None,
            Self::Program(entry)
            | Self::Read(entry)
            | Self::Write(entry)
            | Self::Host(entry)
            | Self::Tool(entry) => Some(entry),
        }
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Program(program) => write!(f, "exec: {program}"),
            Self::AnyProgram => write!(f, "exec: true"),
            Self::Read(path) => write!(f, "fs.read: {path}"),
            Self::Write(path) => write!(f, "fs.write: {path}"),
            Self::Host(host) => write!(f, "net.http: {host}"),
            Self::Tool(tool) => write!(f, "tool: {tool}"),
        }
    }
}

impl Permits {
    /// Judges a command against `permits.exec` (`NIKA-SEC-004`), but not against the blocklist.
    pub fn check_program(&self, program: &Program) -> Result<(), Failure> {
        let grant = match program {
            Program::Command(argv) => Grant::Program(argv.first().cloned().unwrap_or_default()),
            Program::Shell(_) => Grant::AnyProgram,
        };
        self.check(&grant)
    }

    /// Judges a tool against `permits.tools`. A builtin that reaches nothing needs no grant.
    pub fn check_tool(&self, tool: &str) -> Result<(), Failure> {
        self.check(&Grant::Tool(tool.to_owned()))
    }

    pub fn check_read(&self, path: &str) -> Result<(), Failure> {
        self.check(&Grant::Read(path.to_owned()))
    }

    pub fn check_write(&self, path: &str) -> Result<(), Failure> {
        self.check(&Grant::Write(path.to_owned()))
    }

    /// Refuses with `NIKA-SEC-004` what this block does not give.
    pub fn check(&self, grant: &Grant) -> Result<(), Failure> {
        if self.allows(grant) {
            return Ok(());
        }
        let refusal = refusal("NIKA-SEC-004", self.why_not(grant));
        Err(refusal.with_detail("permit", grant.keys().join(".")))
    }

    /// Whether this block gives all of `grant`, which may itself be a pattern.
    pub fn allows(&self, grant: &Grant) -> bool {
        match (grant, &self.exec) {
            (Grant::Program(program), Exec::Programs(programs)) => programs.admits(program),
            (Grant::Program(_) | Grant::AnyProgram, exec) => *exec == Exec::Any,
            (Grant::Read(path), _) => self.read.admits(path),
            (Grant::Write(path), _) => self.write.admits(path),
            (Grant::Host(host), _) => self.hosts.admits(host),
            (Grant::Tool(tool), _) => !catalogue::needs_grant(tool) || self.tools.admits(tool),
        }
    }

    /// The sentence that refuses `grant`.
    pub fn why_not(&self, grant: &Grant) -> String {
        let subject = match grant {
            Grant::Program(program) => format!("running `{program}`"),
            Grant::AnyProgram => "running a shell line or a computed program".to_owned(),
            Grant::Read(path) => format!("reading {}", describe_path(path)),
            Grant::Write(path) => format!("writing {}", describe_path(path)),
            Grant::Host(host) => format!("reaching `{host}`"),
            Grant::Tool(tool) => format!("calling `{tool}`"),
        };
        format!("{subject} is outside `permits.{}`", grant.keys().join("."))
    }

    /// What a child workflow may do: only what both it and its caller may.
    ///
    /// Two patterns that overlap with neither inside the other give nothing, which errs on the
    /// side of refusing.
    pub fn within(&self, parent: &Self) -> Self {
        let exec = match (&self.exec, &parent.exec) {
            (Exec::Denied, _) | (_, Exec::Denied) => Exec::Denied,
            (Exec::Any, other) | (other, Exec::Any) => other.clone(),
            (Exec::Programs(ours), Exec::Programs(theirs)) => {
                Exec::Programs(ours.intersect(theirs))
            }
        };
        // `*` covers a loopback host without lifting the floor for it.
        let hosts = self.hosts.intersect(&parent.hosts);
        let hosts = hosts.entries().iter().filter(|host| {
            !is_loopback_literal(host) || (self.hosts.names(host) && parent.hosts.names(host))
        });
        let env = self.env.iter().filter(|name| parent.env.contains(name));
        Self {
            read: self.read.intersect(&parent.read),
            write: self.write.intersect(&parent.write),
            hosts: hosts.collect(),
            exec,
            tools: self.tools.intersect(&parent.tools),
            env: env.cloned().collect(),
        }
    }

    /// The block as a workflow would spell it, without its empty categories.
    pub fn to_json(&self) -> Value {
        let exec = match &self.exec {
            Exec::Denied => Value::Null,
            Exec::Programs(programs) => json!(programs.entries()),
            Exec::Any => json!(true),
        };
        let fs = [("read", &self.read), ("write", &self.write)];
        compact([
            (
                "fs",
                compact(fs.map(|(key, paths)| (key, json!(paths.entries())))),
            ),
            ("net", compact([("http", json!(self.hosts.entries()))])),
            ("exec", exec),
            ("tools", json!(self.tools.entries())),
            ("env", json!(self.env)),
        ])
    }
}

/// The block that gives exactly these grants.
impl FromIterator<Grant> for Permits {
    fn from_iter<I: IntoIterator<Item = Grant>>(grants: I) -> Self {
        let mut permits = Self::default();
        for grant in grants {
            match (grant, &mut permits.exec) {
                (Grant::AnyProgram, exec) => *exec = Exec::Any,
                (Grant::Program(_), Exec::Any) => {}
                (Grant::Program(program), Exec::Programs(programs)) => programs.push(program),
                (Grant::Program(program), exec) => {
                    *exec = Exec::Programs(Programs::from_iter([program]));
                }
                (Grant::Read(path), _) => permits.read.push(path),
                (Grant::Write(path), _) => permits.write.push(path),
                (Grant::Host(host), _) => permits.hosts.push(host),
                (Grant::Tool(tool), _) => permits.tools.push(tool),
            }
        }
        permits
    }
}

/// Whether an agent's `tools:` list offers `tool`. The last matching entry decides.
pub fn whitelist_admits<S: AsRef<str>>(whitelist: impl IntoIterator<Item = S>, tool: &str) -> bool {
    whitelist.into_iter().fold(false, |admitted, entry| {
        let (pattern, allows) = bounds::polarity(entry.as_ref());
        if glob::matches_tool(pattern, tool) {
            allows
        } else {
            admitted
        }
    })
}

/// Refuses with `NIKA-SEC-002` a tool that an agent's `tools:` list does not offer.
pub fn check_whitelist<S: AsRef<str>>(
    whitelist: impl IntoIterator<Item = S>,
    tool: &str,
) -> Result<(), Failure> {
    if whitelist_admits(whitelist, tool) {
        return Ok(());
    }
    let message = format!("the agent called `{tool}`, which its `tools:` list does not offer");
    Err(refusal("NIKA-SEC-002", message))
}

pub(crate) fn refusal(code: &'static str, message: impl Into<String>) -> Failure {
    Failure::new(code, Category::SecurityError, message)
}

fn describe_path(path: &str) -> String {
    if path.split('/').skip(1).any(|segment| segment == "..") {
        format!("`{path}` (that is, `{}`)", normalize_path(path))
    } else {
        format!("`{path}`")
    }
}

fn compact<const N: usize>(entries: [(&str, Value); N]) -> Value {
    let filled = entries.into_iter().filter(|(_, value)| match value {
        Value::Null => false,
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
        _ => true,
    });
    Value::Object(
        filled
            .map(|(key, value)| (key.to_owned(), value))
            .collect::<Map<_, _>>(),
    )
}

#[cfg(test)]
mod tests;
