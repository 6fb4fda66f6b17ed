//! Judges a rendered call just before it starts, and says why for the journal.

use holdpoint_protocol::Failure;
use holdpoint_protocol::call::{CommandCall, Program, ToolCall};
use url::Url;

use super::origin::{Origins, dotted};
use crate::Task;
use crate::catalogue::{self, Access};
use crate::expr::Template;
use crate::model::{Law, Verb};
use crate::permits::{self, Exec, Permits, refusal};

/// A call about to start, with every expression rendered.
#[derive(Clone, Copy, Debug)]
pub enum Call<'a> {
    Command(&'a CommandCall),
    /// The task's own tool, or one that its agent asked for.
    Tool(&'a ToolCall),
}

/// The bounds consulted, in order, up to the first that refused.
#[derive(Clone, Debug, PartialEq)]
pub struct Judgement {
    pub decisions: Vec<Decision>,
    pub denial: Option<Failure>,
}

/// One `permit_checked` frame.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decision {
    /// `exec`, `blocklist`, `taint`, `env`, `whitelist`, `tools`, `fs.read`, `fs.write`,
    /// `net.http` or `data-as-code`.
    pub gate: &'static str,
    pub allowed: bool,
    /// May quote the call, so it must be masked like the call.
    pub why: String,
}

/// Judges a call of `task` under its run's effective `permits`.
///
/// Paths and hosts are judged by name. The effect judges them again once links and addresses are
/// resolved.
pub fn judge(task: &Task, permits: &Permits, call: Call) -> Judgement {
    let mut court = Court {
        task,
        permits,
        decisions: Vec::new(),
    };
    let verdict = match call {
        Call::Command(command) => court.command(command),
        Call::Tool(tool) => court.tool(tool),
    };
    Judgement {
        decisions: court.decisions,
        denial: verdict.err(),
    }
}

/// Whether an untrusted `argument` would make the permitted program run another.
pub(super) fn reenters(permits: &Permits, argument: &str) -> bool {
    let is_listed = matches!(&permits.exec, Exec::Programs(programs) if programs.admits(argument));
    permits::is_reentry_token(argument) && !is_listed
}

pub(super) fn lifts(task: &Task, law: Law) -> bool {
    task.lift.iter().any(|lift| lift.law == law)
}

struct Court<'a> {
    task: &'a Task,
    permits: &'a Permits,
    decisions: Vec<Decision>,
}

impl Court<'_> {
    fn command(&mut self, call: &CommandCall) -> Result<(), Failure> {
        self.decide(
            "exec",
            self.permits.check_program(&call.program),
            "`permits.exec` admits the program",
        )?;
        if let Err(harm) = permits::check_blocklist(&call.program) {
            return self.decide("blocklist", Err(harm), "");
        }
        if let (Verb::Exec(exec), Program::Command(argv)) = (&self.task.verb, &call.program) {
            self.arguments(exec.program.templates(), argv)?;
        }
        let authored = call
            .env
            .keys()
            .map(String::as_str)
            .filter(|name| !permits::is_dangerous_env(name));
        let names: Vec<_> = self.permits.passed_env().chain(authored).collect();
        self.decide("env", Ok(()), format!("passes {}", names.join(", ")))
    }

    fn arguments(&mut self, templates: &[Template], argv: &[String]) -> Result<(), Failure> {
        let origins = Origins::of(self.task);
        let mut any_untrusted = false;
        for (template, argument) in templates.iter().zip(argv).skip(1) {
            let suspect = reenters(self.permits, argument);
            if any_untrusted && !suspect {
                continue;
            }
            let Some(source) = origins.untrusted(template) else {
                continue;
            };
            if suspect {
                let message = format!(
                    "`{}` gives the argument `{argument}`, which could make the program run another; \
                     a `lift:` with `law: taint` allows it",
                    dotted(source),
                );
                return self.decide("taint", Err(refusal("NIKA-SEC-004", message)), "");
            }
            any_untrusted = true;
        }
        if any_untrusted {
            self.decide(
                "taint",
                Ok(()),
                "no untrusted argument runs another program",
            )?;
        }
        self.taint_lifts()
    }

    fn tool(&mut self, call: &ToolCall) -> Result<(), Failure> {
        if let Verb::Agent(agent) = &self.task.verb {
            let offered =
                permits::check_whitelist(agent.tools.iter().map(Template::text), &call.tool);
            self.decide("whitelist", offered, "the agent's `tools:` offers the tool")?;
        }
        let why = if catalogue::needs_grant(&call.tool) {
            "`permits.tools` admits the tool"
        } else {
            "the builtin needs no grant"
        };
        self.decide("tools", self.permits.check_tool(&call.tool), why)?;
        self.taint_lifts()?;
        for (access, target) in catalogue::targets(call) {
            let why = "the path is inside the permits";
            match access {
                Access::Read => self.decide("fs.read", self.permits.check_read(target), why)?,
                Access::Write => self.decide("fs.write", self.permits.check_write(target), why)?,
                // These name no single file. Each is judged as it is opened.
                Access::Walk | Access::WriteInto => {}
                Access::Request => self.request(&call.tool, target)?,
            }
        }
        Ok(())
    }

    fn request(&mut self, tool: &str, target: &str) -> Result<(), Failure> {
        // What is not a URL reaches nothing, and the tool says what is wrong with it.
        let Ok(url) = Url::parse(target) else {
            return Ok(());
        };
        self.decide(
            "net.http",
            self.permits.check_url(&url),
            "the host is inside the permits",
        )?;
        match permits::code_class(&url) {
            _ if tool != "nika:fetch" => Ok(()),
            None => self.decide("data-as-code", Ok(()), "the URL names no code"),
            Some(class) if lifts(self.task, Law::DataAsCode) => self.decide(
                "data-as-code",
                Ok(()),
                format!("the URL names {class}, and the task lifts the law"),
            ),
            Some(class) => {
                let message = format!(
                    "the URL names {class}, which runs when it is loaded; \
                     a `lift:` with `law: data-as-code` allows it"
                );
                self.decide("data-as-code", Err(refusal("NIKA-SEC-004", message)), "")
            }
        }
    }

    /// Puts the author's reasons on record.
    fn taint_lifts(&mut self) -> Result<(), Failure> {
        for lift in &self.task.lift {
            if let Some(from) = &lift.from {
                self.decide(
                    "taint",
                    Ok(()),
                    format!("`{from}` is lifted: {}", lift.because),
                )?;
            }
        }
        Ok(())
    }

    fn decide(
        &mut self,
        gate: &'static str,
        verdict: Result<(), Failure>,
        why_allowed: impl Into<String>,
    ) -> Result<(), Failure> {
        let why = verdict
            .as_ref()
            .map_or_else(|denial| denial.message.clone(), |()| why_allowed.into());
        self.decisions.push(Decision {
            gate,
            allowed: verdict.is_ok(),
            why,
        });
        verdict
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::laws::tests::{ANY, check};

    /// The gates consulted for a rendered call of `task`, and the code of its denial.
    fn dispatch(task: &str, call: Value) -> (Vec<&'static str>, Option<String>) {
        let checked = check(
            &format!("{ANY}\ninputs: {{ x: {{ type: string }} }}"),
            &[task],
        );
        assert_eq!(checked.errors, []);
        let (task, permits) = (
            &checked.workflow.tasks[0],
            checked.workflow.permits.as_ref().unwrap(),
        );
        let judgement = match serde_json::from_value::<ToolCall>(call.clone()) {
            Ok(call) => judge(task, permits, Call::Tool(&call)),
            Err(_) => judge(
                task,
                permits,
                Call::Command(&serde_json::from_value::<CommandCall>(call).unwrap()),
            ),
        };
        assert_eq!(
            judgement.decisions.last().unwrap().allowed,
            judgement.denial.is_none()
        );
        let gates = judgement
            .decisions
            .iter()
            .map(|decision| decision.gate)
            .collect();
        (
            gates,
            judgement.denial.map(|denial| denial.code.into_owned()),
        )
    }

    #[test]
    fn an_untrusted_argument_cannot_reenter_unless_it_is_lifted() {
        let find = "a: { exec: { command: [find, '${{ inputs.x }}'] } }";
        let lifted = find.replace(
            "a: {",
            "a: { lift: [{ law: taint, from: inputs.x, because: mine }],",
        );
        let allowed = (vec!["exec", "taint", "env"], None);
        assert_eq!(dispatch(find, json!({"command": ["find", "src"]})), allowed);
        assert_eq!(
            dispatch(find, json!({"command": ["find", "-exec"]})),
            (vec!["exec", "taint"], Some("NIKA-SEC-004".into()))
        );
        assert_eq!(
            dispatch(&lifted, json!({"command": ["find", "-exec"]})),
            allowed
        );
    }

    #[test]
    fn an_agents_call_passes_its_whitelist_and_then_every_permit() {
        let agent = "a: { agent: { prompt: p, tools: ['nika:fetch', 'nika:write'] } }";
        for (tool, args, gate, code) in [
            (
                "nika:read",
                json!({"path": "a"}),
                "whitelist",
                "NIKA-SEC-002",
            ),
            (
                "nika:write",
                json!({"path": "../a"}),
                "fs.write",
                "NIKA-SEC-004",
            ),
            (
                "nika:fetch",
                json!({"url": "http://localhost/"}),
                "net.http",
                "NIKA-SEC-005",
            ),
            (
                "nika:fetch",
                json!({"url": "https://example.com/a.sh"}),
                "data-as-code",
                "NIKA-SEC-004",
            ),
        ] {
            let (gates, denial) = dispatch(agent, json!({"tool": tool, "args": args}));
            assert_eq!((gates.last(), denial.as_deref()), (Some(&gate), Some(code)));
        }
    }
}
