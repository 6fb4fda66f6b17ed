//! Shows the side effects that an answer releases, as far as they are known.

use std::borrow::Cow;

use holdpoint_language::expr::{Template, to_text};
use holdpoint_language::{Task, TaskId, Workflow, catalogue};
use holdpoint_protocol::Step;
use holdpoint_protocol::approval::Action;
use holdpoint_protocol::call::{Call, Impact, Program, ToolCall};
use holdpoint_protocol::journal::Settlement;
use serde_json::{Map, Value, json};

use super::reach::Reach;
use super::{Position, Site};
use crate::render::{NOT_YET_KNOWN, Renderer};
use crate::scope::{Outer, TaskScope, Values};
use crate::{Run, graph};

/// The most iterations of one fan-out that are spelt out. All of them are bound.
const MAX_LISTED_ITEMS: usize = 100;

/// The longest summary. The whole call stands beside it.
const SUMMARY_CHARS: usize = 300;

pub(super) fn list(run: &Run, site: &Site, reach: &Reach) -> Vec<Action> {
    let mut listing = Listing {
        run,
        actions: Vec::new(),
    };
    if let Position::InAgent { next_calls } = &site.position {
        listing.agent(site, next_calls);
    }
    for &(id, task) in reach.effects() {
        let instance = &run.instances[id];
        // A gate that asks again does not release what has already ended.
        if instance.settlement(task).is_none() {
            listing.task(&run.view(id), &instance.workflow[task], instance.step(task));
        }
    }
    listing.actions
}

struct Listing<'a> {
    run: &'a Run,
    actions: Vec<Action>,
}

impl Listing<'_> {
    /// The side effects that an agent has asked for, and then whatever it may go on to do.
    fn agent(&mut self, site: &Site, next_calls: &[ToolCall]) {
        let run = self.run;
        let instance = &run.instances[site.instance];
        let (task, step) = (&instance.workflow[site.task], instance.step(site.task));
        for call in next_calls {
            if catalogue::impact(call) == Impact::SideEffect {
                self.push(step.clone(), Call::Invoke(call.clone()), None);
            }
        }
        if graph::may_have_effect(task) {
            let values = &run.view(site.instance);
            let item = site.item.as_ref().map(|(index, item)| (*index, item));
            self.call(&Outer { values, item }, task, step);
        }
    }

    fn task(&mut self, values: &dyn Values, task: &Task, step: Step) {
        let outer = Outer { values, item: None };
        let items = task.for_each.as_ref().and_then(|for_each| {
            self.preview(&outer, task, |renderer| renderer.data(&for_each.items).ok())
        });
        let Some(Value::Array(items)) = items else {
            return self.call(&outer, task, step);
        };
        for (index, item) in items.iter().enumerate().take(MAX_LISTED_ITEMS) {
            self.call(
                &Outer {
                    values,
                    item: Some((index, item)),
                },
                task,
                step.iteration(index),
            );
        }
        if let Some(more @ 1..) = items.len().checked_sub(MAX_LISTED_ITEMS) {
            let summary = format!("the same for {more} more items");
            self.actions.push(Action {
                task: step,
                summary,
                call: json!({"more_items": more}),
            });
        }
    }

    fn call(&mut self, outer: &Outer, task: &Task, step: Step) {
        let overridden = self.run.overridden_call(&step).cloned();
        let call =
            overridden.or_else(|| self.preview(outer, task, |renderer| renderer.call(task).ok()));
        match (call, task.callee()) {
            (Some(Call::Workflow { args, .. }), Some(workflow)) => {
                let defaults = workflow.inputs.iter().filter_map(|(name, input)| {
                    Some((name.clone(), input.default.as_ref()?.value.clone()))
                });
                let child = Uncalled {
                    run: self.run,
                    workflow,
                    inputs: defaults.chain(args).collect(),
                };
                let tasks = workflow.order.iter().map(|&id| &workflow[id]);
                for task in tasks.filter(|task| graph::may_have_effect(task)) {
                    self.task(&child, task, step.child_task(&task.name));
                }
            }
            (Some(call), _) => {
                let when = task.when.as_ref().and_then(|when| when.as_template());
                self.push(step, call, when.map(Template::text));
            }
            (None, _) => {
                let summary = NOT_YET_KNOWN.to_owned();
                self.actions.push(Action {
                    task: step,
                    summary,
                    call: Value::Null,
                });
            }
        }
    }

    fn preview<T>(&self, outer: &Outer, task: &Task, read: impl FnOnce(&Renderer) -> T) -> T {
        let scope = &TaskScope::bind_known(outer, task);
        let model = self.run.settings.model.as_deref();
        read(&Renderer::previewing(scope, model))
    }

    fn push(&mut self, task: Step, call: Call, when: Option<&str>) {
        let call = self.run.secrets.mask(call);
        let mut summary = summarize(&call);
        if let Some((cut, _)) = summary.char_indices().nth(SUMMARY_CHARS) {
            summary.replace_range(cut.., "…");
        }
        let mut call = json!(call);
        if let Some(when) = when {
            call["when"] = when.into();
        }
        self.actions.push(Action {
            task,
            summary,
            call,
        });
    }
}

/// One line, in which no argument can pass for two or for the end of the line.
fn summarize(call: &Call) -> String {
    let word = |word: &str| {
        let is_plain = |c: char| c.is_alphanumeric() || "-_./:=@%+,".contains(c);
        if !word.is_empty() && word.chars().all(is_plain) {
            word.to_owned()
        } else {
            json!(word).to_string()
        }
    };
    let named = |args: &Map<String, Value>| -> Vec<String> {
        args.iter()
            .map(|(name, value)| format!("{}={}", word(name), word(&to_text(value))))
            .collect()
    };
    let (head, words) = match call {
        Call::Exec(command) => match &command.program {
            Program::Command(argv) => ("exec", argv.iter().map(|arg| word(arg)).collect()),
            Program::Shell(line) => ("exec sh -c", vec![word(line)]),
        },
        Call::Invoke(call) => (call.tool.as_str(), named(&call.args)),
        Call::Workflow { path, args } => (path.as_str(), named(args)),
        Call::Infer(call) | Call::Agent(call) => (
            "whatever the agent does with",
            call.tools.iter().map(|tool| word(tool)).collect(),
        ),
    };
    format!("{head} {}", words.join(" ")).trim_end().to_owned()
}

/// A child workflow that has yet to be called.
struct Uncalled<'a> {
    run: &'a Run,
    workflow: &'a Workflow,
    inputs: Map<String, Value>,
}

impl Values for Uncalled<'_> {
    fn workflow(&self) -> &Workflow {
        self.workflow
    }

    fn inputs(&self) -> &Map<String, Value> {
        &self.inputs
    }

    fn secret(&self, name: &str) -> Option<Cow<'_, Value>> {
        self.run
            .secrets
            .value(&self.workflow.path, name)
            .map(Cow::Borrowed)
    }

    fn settlement(&self, _: TaskId) -> Option<&Settlement> {
        None
    }
}
