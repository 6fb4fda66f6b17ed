//! Turns plain facts into doctor's lines. Nothing here looks at the machine.

use std::fmt::{Display, Write};
use std::path::Path;

use holdpoint_effects::ProviderKey;
use holdpoint_protocol::ENGINE_VERSION;
use holdpoint_protocol::resident::{ResidentFacts, Standing, Writer};
use holdpoint_store::quote;
use serde::Serialize;

use crate::render::{BAD, BOLD, DIM, GOOD, Inert, WARN};

#[derive(Serialize)]
pub(super) struct Check {
    name: &'static str,
    pub(super) level: Level,
    line: String,
    fix: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Level {
    Ok,
    /// Neither good nor bad.
    Note,
    Warn,
    Fail,
}

impl Check {
    fn new(name: &'static str, level: Level, text: impl Display) -> Self {
        let mark = match level {
            Level::Ok => "✔ ",
            Level::Note => "",
            Level::Warn => "⚠ ",
            Level::Fail => "✖ ",
        };
        Self {
            name,
            level,
            line: format!("{mark}{text}"),
            fix: None,
        }
    }

    fn fix(mut self, fix: impl Display) -> Self {
        self.fix = Some(fix.to_string());
        self
    }
}

pub(super) fn render(checks: &[Check]) -> String {
    let sections = checks.iter().map(|check| {
        let style = match check.level {
            Level::Ok => GOOD,
            Level::Note => anstyle::Style::new(),
            Level::Warn => WARN,
            Level::Fail => BAD,
        };
        let (name, line) = (check.name, Inert(&check.line));
        let mut text = format!("{DIM}{name}{DIM:#}\n{style}{line}{style:#}\n");
        if let Some(fix) = &check.fix {
            writeln!(text, "  {BOLD}fix{BOLD:#}: {}", Inert(fix)).ok();
        }
        text
    });
    sections.collect::<Vec<_>>().join("\n")
}

pub(super) fn resident(facts: &ResidentFacts) -> Check {
    let engine = facts.engine_version();
    let check = |level, text: String| Check::new("resident", level, text);
    let upgrade = format!("upgrade Holdpoint to {engine} or later");
    match facts.standing() {
        Standing::ThisBinary => check(Level::Ok, format!("alive · engine {engine} (this binary)")),
        Standing::OtherEngine => {
            let ours = format!("this binary is {ENGINE_VERSION}: restart the resident");
            check(Level::Warn, format!("alive · engine {engine} — {ours}"))
                .fix("stop it with SIGTERM, then run `holdpoint serve`")
        }
        Standing::Newer => check(Level::Fail, "alive · newer than this binary".into()).fix(upgrade),
        Standing::NotRunning => {
            let text = format!("not running · stores last written by {engine}");
            if facts.writer.as_ref().is_some_and(Writer::is_newer) {
                check(Level::Note, text).fix(upgrade)
            } else {
                check(Level::Note, text).fix("`holdpoint serve` runs its jobs and schedules")
            }
        }
    }
}

pub(super) fn unreadable_stores(error: &impl Display) -> Check {
    Check::new("resident", Level::Fail, error).fix("mend that file, or name another --state-root")
}

/// What the file system says of the claim root.
pub(super) enum ClaimRoot<'a> {
    NoHome,
    Absent(&'a Path),
    Private(&'a Path),
    /// Other users have some access to it.
    Shared(&'a Path),
    /// This, or the root itself, is not a folder that can be written.
    Blocked(&'a Path),
}

pub(super) fn claim_root(root: &ClaimRoot<'_>) -> Check {
    let check = |level, path: &Path, state| {
        Check::new("claim root", level, format!("{} · {state}", path.display()))
    };
    match *root {
        ClaimRoot::NoHome => Check::new("claim root", Level::Fail, "HOME is not set")
            .fix("set HOME: no gate can be answered without it"),
        ClaimRoot::Absent(path) => check(Level::Note, path, "the first run creates it"),
        ClaimRoot::Private(path) => check(Level::Ok, path, "writable, and yours alone"),
        ClaimRoot::Shared(path) => check(Level::Warn, path, "open to other users")
            .fix(format!("chmod 700 {}", quote(&path.to_string_lossy()))),
        ClaimRoot::Blocked(path) => check(Level::Fail, path, "not a folder that you can write")
            .fix("make it one: no gate can be answered until then"),
    }
}

pub(super) fn sandbox(backend: &str) -> Check {
    if backend == "noop" {
        return Check::new(
            "sandbox",
            Level::Warn,
            "none · nothing can confine a command here",
        )
        .fix("use a Linux kernel that has Landlock enabled");
    }
    Check::new(
        "sandbox",
        Level::Ok,
        format!("{backend} · the kernel has it"),
    )
}

pub(super) fn gates(waiting: Result<usize, String>) -> Check {
    match waiting {
        Ok(0) => Check::new("gates", Level::Ok, "none is waiting"),
        Ok(count) => Check::new(
            "gates",
            Level::Warn,
            format!("{count} waiting for an answer"),
        )
        .fix("`holdpoint gates` shows how to answer each"),
        Err(why) => Check::new("gates", Level::Fail, why).fix("make .nika/traces readable"),
    }
}

pub(super) fn provider_keys(keys: &[ProviderKey]) -> Check {
    let named = |present: bool| {
        let keys = keys.iter().filter(|key| key.present == present);
        let names: Vec<_> = keys.map(|key| key.variable).collect();
        if names.is_empty() {
            "none".to_owned()
        } else {
            names.join(", ")
        }
    };
    let text = format!(
        "present (not tried): {} · absent: {}",
        named(true),
        named(false)
    );
    let check = Check::new("provider keys", Level::Note, text);
    if keys.iter().any(|key| key.present) {
        return check;
    }
    check.fix("set one to use that provider; mock/echo and local models need none")
}
