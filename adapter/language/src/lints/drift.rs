//! Declarations that nothing uses, or that could never apply.

use std::net::Ipv6Addr;

use rustc_hash::FxHashSet;

use super::{lint, lint_task};
use crate::expr::{Data, Reference, Root, Template};
use crate::laws::bounds;
use crate::laws::survey::{Basis, Survey};
use crate::model::{Target, Verb};
use crate::permits::{self, Grant};
use crate::suggest::MAX_SUGGESTIONS;
use crate::{Diagnostic, Task, Workflow, catalogue};

pub(super) fn check(survey: &Survey, errors: &[Diagnostic], lints: &mut Vec<Diagnostic>) {
    if errors.is_empty() || is_wholly_read(survey.workflow, errors) {
        unused_values(survey.workflow, lints);
        unused_permits(survey, lints);
    }
    without_effect(survey.workflow, lints);
}

/// Whether no use of a declaration can be hiding in a part that is misspelt, malformed or unread.
fn is_wholly_read(workflow: &Workflow, errors: &[Diagnostic]) -> bool {
    const HIDING: [&str; 4] = ["NIKA-YAML", "NIKA-PARSE", "NIKA-VAR", "NIKA-VALUES"];
    let mut codes = errors.iter().flat_map(Diagnostic::codes);
    let prompts = workflow
        .tasks
        .iter()
        .filter_map(|task| task.verb.prompting());
    let mut prompts = prompts.flat_map(|asked| asked.system.iter().chain([&asked.prompt]));
    !codes.any(|code| HIDING.contains(&catalogue::namespace(code)))
        && !prompts.any(|prompt| prompt.file.is_some() && prompt.text().is_empty())
}

fn without_effect(workflow: &Workflow, lints: &mut Vec<Diagnostic>) {
    for entry in bounds::entries(workflow, &["net", "http"]) {
        let host = permits::canonical_host(entry.text());
        if host.contains(['/', ':']) && host.parse::<Ipv6Addr>().is_err() {
            let lint = lint(
                "drift/002",
                entry.span(),
                format!("`{}` matches no host", entry.text()),
            );
            lints.push(lint.with_help("write the host alone, with no scheme, port or path"));
        }
    }
    for rule in workflow.secrets.values().flat_map(|secret| &secret.egress) {
        let sinks = || {
            ["exec", "infer", "agent", "outputs"]
                .into_iter()
                .chain(catalogue::builtins().map(|builtin| builtin.name))
        };
        // An MCP tool and a called workflow have names that only their owners know.
        if !rule.to.contains(['/', '.']) && !sinks().any(|sink| sink == rule.to.value) {
            let lint = lint(
                "drift/002",
                rule.to.span,
                format!("nothing is called `{}`", rule.to),
            );
            lints.push(lint.suggesting(&rule.to, sinks()));
        }
    }
    for task in &workflow.tasks {
        unknown_codes(task, lints);
        lints.extend(unoffered_choices(task));
        let mut report = |span, message| lints.push(lint_task("drift/002", task, span, message));
        match &task.verb {
            Verb::Exec(exec) => {
                for (name, _) in exec
                    .env
                    .iter()
                    .filter(|(name, _)| permits::is_dangerous_env(name))
                {
                    let message = format!(
                        "`{name}` can make a process load other code, and is never passed on"
                    );
                    report(name.span, message);
                }
            }
            Verb::Agent(agent) => {
                for entry in agent
                    .tools
                    .iter()
                    .filter(|entry| misses_every_builtin(entry))
                {
                    report(entry.span, format!("`{}` matches no builtin", entry.text()));
                }
            }
            _ => {}
        }
    }
}

fn unknown_codes(task: &Task, lints: &mut Vec<Diagnostic>) {
    let retried = task
        .retry
        .as_ref()
        .and_then(|retry| retry.on_codes.as_ref());
    let handled = task
        .on_error
        .as_ref()
        .and_then(|handler| handler.on_codes.as_ref());
    let codes = retried.into_iter().chain(handled).flatten();
    let is_known = |code| catalogue::code(code).is_some() || catalogue::is_media_failure(code);
    for code in codes.filter(|&code| !is_known(code)) {
        let lint = lint_task(
            "drift/002",
            task,
            code.span,
            format!("no failure has the code `{code}`"),
        )
        .with_help("`holdpoint explain` lists the codes");
        lints.push(if lints.len() < MAX_SUGGESTIONS {
            lint.suggesting(code, catalogue::CODES.iter().map(|known| known.code))
        } else {
            lint
        });
    }
}

fn unoffered_choices(task: &Task) -> Option<Diagnostic> {
    let call = task.verb.as_invoke().filter(|_| task.is_gate())?;
    let choices = call.arg("choices")?;
    let mode = call.arg("mode").map_or(Some("confirm"), Data::as_str)?;
    matches!(mode, "confirm" | "input").then(|| {
        let message = format!("these choices are never offered, since the mode is `{mode}`");
        lint_task("drift/002", task, choices.span, message).with_help("set `mode: choice`")
    })
}

/// An exact id that names no builtin is an error already.
fn misses_every_builtin(entry: &Template) -> bool {
    entry.as_literal().is_some_and(|pattern| {
        pattern.starts_with("nika:")
            && pattern.contains(['*', '?', '['])
            && !catalogue::builtins()
                .any(|builtin| permits::whitelist_admits([pattern], builtin.name))
    })
}

fn unused_values<'a>(workflow: &'a Workflow, lints: &mut Vec<Diagnostic>) {
    let inputs = workflow
        .inputs
        .values()
        .map(|input| (Root::Inputs, &input.name));
    let constants = workflow
        .constants
        .values()
        .map(|constant| (Root::Const, &constant.name));
    let secrets = workflow
        .secrets
        .values()
        .map(|secret| (Root::Secrets, &secret.name));
    let mut declared = inputs.chain(constants).chain(secrets).peekable();
    if declared.peek().is_none() {
        return;
    }
    // A reference with no name may read anything under its root.
    let mut used = FxHashSet::default();
    let mut note = |reference: &'a Reference| {
        if matches!(reference.root, Root::Inputs | Root::Const | Root::Secrets) {
            used.insert((
                reference.root.clone(),
                reference.name().map(|name| name.as_str()),
            ));
        }
    };
    for task in &workflow.tasks {
        task.each_reference(&mut |_, reference| note(reference));
    }
    for template in workflow
        .outputs
        .values()
        .map(|output| &output.value)
        .chain(&workflow.model)
    {
        template.each_reference(&mut note);
    }
    for (root, name) in declared {
        if !used.contains(&(root.clone(), Some(name))) && !used.contains(&(root.clone(), None)) {
            lints.push(lint(
                "drift/001",
                name.span,
                format!("`{}.{name}` is never read", root.as_str()),
            ));
        }
    }
}

/// Looks at exact programs and tools. Paths and hosts may be used by any program or agent.
fn unused_permits(survey: &Survey, lints: &mut Vec<Diagnostic>) {
    let workflow = survey.workflow;
    let mut used: FxHashSet<&str> = survey
        .needs
        .iter()
        .filter_map(|need| need.grant.entry())
        .collect();
    let mut any_tool = false;
    for task in &workflow.tasks {
        match &task.verb {
            Verb::Agent(agent) => {
                used.extend(agent.tools.iter().map(Template::text));
                any_tool |= agent.tools.iter().any(|tool| tool.text().contains('*'));
            }
            Verb::Invoke(invoke) => match &invoke.target {
                Target::Tool(tool) => drop(used.insert(tool)),
                Target::Workflow(_) | Target::Registry(_) => return,
            },
            Verb::Missing => return,
            Verb::Infer(_) | Verb::Exec(_) => {}
        }
    }
    let any_program = survey.needs.iter().any(|need| match need.grant {
        Grant::Program(_) => need.basis != Basis::Written,
        _ => need.grant == Grant::AnyProgram,
    });
    for (key, _) in [("exec", any_program), ("tools", any_tool)]
        .into_iter()
        .filter(|(_, is_open)| !is_open)
    {
        for entry in bounds::entries(workflow, &[key]) {
            let text = entry.text();
            if !used.contains(text)
                && !text.contains(['*', '?', '['])
                && !text.starts_with(['!', '-'])
            {
                lints.push(lint(
                    "drift/001",
                    entry.span(),
                    format!("no task needs the permit for `{text}`"),
                ));
            }
        }
    }
}
