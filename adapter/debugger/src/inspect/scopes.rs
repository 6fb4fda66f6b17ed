//! The scopes of a stack frame, and what each holds.

use holdpoint_engine::scope::Values;
use holdpoint_language::expr::{Place, Root, Scope};
use holdpoint_language::model::Verb;
use holdpoint_protocol::approval::{Decision, Gate};
use holdpoint_protocol::journal::Event;
use holdpoint_protocol::{Failure, Step};
use holdpoint_runtime::Plan;
use serde_json::{Value, json};

use super::{Shared, Spot};
use crate::point::Phase;
use crate::timeline::lineage;

/// A scope, as an editor lists it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Section {
    Approval,
    Arguments,
    Error,
    With,
    Item,
    Transcript,
    Tasks,
    Inputs,
    Const,
    Secrets,
    Run,
}

impl Section {
    pub(crate) const ALL: [Self; 11] = [
        Self::Approval,
        Self::Arguments,
        Self::Error,
        Self::With,
        Self::Item,
        Self::Transcript,
        Self::Tasks,
        Self::Inputs,
        Self::Const,
        Self::Secrets,
        Self::Run,
    ];

    /// The scope that an expression calls `root`.
    pub(crate) fn with_root(root: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|section| section.root() == root)
    }

    pub(crate) fn title(self) -> &'static str {
        self.names().0
    }

    /// Its name in an expression.
    pub(crate) fn root(self) -> &'static str {
        self.names().1
    }

    /// Whether it is the same for every task of a workflow.
    pub(crate) fn is_shared(self) -> bool {
        matches!(
            self,
            Self::Tasks | Self::Inputs | Self::Const | Self::Secrets | Self::Run
        )
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Approval => ("Approval", "approval"),
            Self::Arguments => ("Arguments", "arguments"),
            Self::Error => ("Error", "error"),
            Self::With => ("With", "with"),
            Self::Item => ("Item", "item"),
            Self::Transcript => ("Transcript", "transcript"),
            Self::Tasks => ("Tasks", "tasks"),
            Self::Inputs => ("Inputs", "inputs"),
            Self::Const => ("Const", "const"),
            Self::Secrets => ("Secrets", "secrets"),
            Self::Run => ("Run", "run"),
        }
    }
}

impl Spot<'_> {
    /// The scopes that this point has.
    pub(crate) fn sections(&self) -> impl Iterator<Item = Section> {
        Section::ALL.into_iter().filter(|section| match section {
            Section::Approval => self.ticket().is_some(),
            Section::Error => self.error().is_some(),
            Section::Item => self.point.step.index().is_some(),
            Section::Transcript => matches!(self.site.task.verb, Verb::Agent(_)),
            _ => true,
        })
    }

    /// What a scope lists, with no output copied.
    pub(super) fn members(&self, section: Section) -> Vec<(String, Shared)> {
        match section {
            Section::With => self.in_scope(|scope| {
                let mut bindings = self.site.task.with.iter();
                let members = scope.with().map(|(name, value)| {
                    let binding = bindings.find(|binding| binding.name.as_str() == name);
                    let expr = binding.and_then(|binding| binding.value.as_expr());
                    (name.to_owned(), self.share(expr, value))
                });
                members.collect()
            }),
            Section::Item => vec![
                ("item".to_owned(), self.item().unwrap_or_default()),
                ("index".to_owned(), json!(self.point.step.index()).into()),
            ],
            _ => match self.section(section) {
                Value::Object(fields) => {
                    let fields = fields.into_iter();
                    fields.map(|(name, value)| (name, value.into())).collect()
                }
                Value::Array(items) => {
                    let items = items.into_iter().enumerate();
                    items
                        .map(|(at, item)| (format!("[{at}]"), item.into()))
                        .collect()
                }
                _ => Vec::new(),
            },
        }
    }

    /// All of a scope, as an expression sees it.
    pub(crate) fn section(&self, section: Section) -> Value {
        let root = |root: Root| {
            self.in_scope(|scope| {
                scope
                    .get(Place::Whole(&root))
                    .unwrap_or_default()
                    .into_owned()
            })
        };
        match section {
            Section::Approval => self.approval(),
            Section::Arguments => self.arguments().into(),
            Section::Error => json!(self.error()),
            Section::With => root(Root::With),
            Section::Item => root(Root::Item),
            Section::Transcript => self.transcript(),
            Section::Tasks => root(Root::Tasks),
            Section::Inputs => root(Root::Inputs),
            Section::Const => root(Root::Const),
            Section::Secrets => {
                let names = self.site.workflow.secrets.keys();
                names.map(|name| (name, json!(self.secret(name)))).collect()
            }
            Section::Run => self.run_facts(),
        }
    }

    /// The failure that the step is stopped for, is about to have, or last had.
    pub(crate) fn error(&self) -> Option<&Failure> {
        match (&self.point.phase, self.plan()) {
            (Phase::Failed(error), _) => Some(error),
            (_, Some(Plan::Fail(error))) => Some(error),
            _ => self
                .view
                .history(&self.point.step)
                .find_map(|event| match event {
                    Event::AttemptFailed(failed) => Some(&failed.error),
                    Event::Settled(settled) => settled.outcome.error(),
                    _ => None,
                }),
        }
    }

    /// The gate's ticket and decision. Just before a gate of the past, it is the ticket to come.
    fn ticket(&self) -> Option<(&Gate, Option<&Decision>)> {
        let step = &self.point.step;
        let to_come = || Some((self.run.timeline.now().approval(step)?.0, None));
        self.view.approval(step).or_else(to_come)
    }

    fn approval(&self) -> Value {
        let Some((gate, decision)) = self.ticket() else {
            return Value::Null;
        };
        let mut approval = json!(gate.question);
        approval["ticket"] = json!(gate.digest);
        approval["expires"] = gate.ticket.expires_at().to_string().into();
        approval["releases"] = json!(gate.releases);
        if let Some(decision) = decision {
            approval["answer"] = decision.answer.clone();
            approval["actor"] = json!(decision.actor);
            approval["reason"] = json!(decision.reason);
        }
        approval
    }

    /// The agent's prompt, then each reply and each tool's result so far.
    fn transcript(&self) -> Value {
        let mut steps = lineage(&self.point.step).into_iter();
        let Some(agent) = steps.find(|step| !step.is_inside_agent()) else {
            return Value::Null;
        };
        let prompt = self.beside(agent.clone()).arguments().remove("prompt");
        let mut messages = vec![json!({"role": "user", "text": prompt})];
        for turn in self.view.parts(&agent) {
            let Some(settled) = self.view.settlement(turn) else {
                continue;
            };
            let reply = settled.outcome.value();
            let calls = &reply["tool_calls"];
            messages.push(json!({"role": "assistant", "text": reply["text"], "calls": calls}));
            let requested = calls.as_array().into_iter().flatten().enumerate();
            messages.extend(requested.filter_map(|(index, call)| {
                self.tool_result(&turn.tool_call(index + 1), &call["tool"])
            }));
        }
        messages.into()
    }

    fn tool_result(&self, call: &Step, tool: &Value) -> Option<Value> {
        let outcome = &self.view.settlement(call)?.outcome;
        Some(match outcome.error() {
            Some(error) => json!({"role": "tool", "tool": tool, "error": error}),
            None => json!({"role": "tool", "tool": tool, "result": outcome.value()}),
        })
    }

    fn run_facts(&self) -> Value {
        let spent = self.view.spending();
        let scheduled = self
            .run
            .timeline
            .sources()
            .map(|sources| &sources.scheduled);
        json!({
            "workflow": self.run.name(),
            "tokens": spent.tokens,
            "cost_usd": spent.cost_usd.or((spent.unpriced_calls == 0).then_some(0.0)),
            "unpriced_calls": spent.unpriced_calls,
            "scheduled_for": scheduled.map(|scheduled| &scheduled.scheduled_for),
            "missed": scheduled.map(|scheduled| &scheduled.missed),
            "journal": self.run.journal().map(|path| path.to_string_lossy()),
        })
    }
}
