//! What a ticket binds: what the person sees, and what their answer releases.
//!
//! Each part has its own digest under a readable name, so that a mismatch can say what changed.

mod actions;
mod reach;
mod sources;

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use holdpoint_language::TaskId;
use holdpoint_language::expr::{Place, Reference, Root, Scope, Template};
use holdpoint_language::model::SecretSource;
use holdpoint_protocol::approval::{Action, Bound, Question};
use holdpoint_protocol::call::ToolCall;
use holdpoint_protocol::{Digest, Step};
use serde_json::{Value, json};

use self::reach::Reach;
use crate::Run;
use crate::run::InstanceId;
use crate::scope::Outer;

/// The part that holds the question, its mode and its choices.
pub(crate) const QUESTION: &str = "the question";

const PROJECT_ROOT: &str = "the project root";

/// Where a gate stands, which is all that its content is made from.
pub(crate) struct Site {
    pub(crate) instance: InstanceId,
    pub(crate) task: TaskId,
    pub(crate) item: Option<(usize, Value)>,
    pub(crate) question: Question,
    pub(crate) position: Position,
}

/// What a gate is to the task at its site.
pub(crate) enum Position {
    /// The task is the gate.
    Declared,
    /// The task's agent asks, and has asked for these tool calls after it.
    InAgent { next_calls: Vec<ToolCall> },
    /// It lies inside the task, which was reused whole. Only what follows that can be seen, and
    /// the `answer` that the task was made of cannot be changed.
    Enclosed { answer: Value },
}

/// A gate's content at one moment.
pub struct Content<'a> {
    run: &'a Run,
    site: &'a Site,
    reach: Reach,
    /// The parts that every ticket of this gate binds.
    fixed: Bound,
    /// The outputs that have settled so far. A ticket binds those that had at its minting.
    settled: Bound,
    unsettled: BTreeSet<String>,
    /// The tasks whose outputs are read, settled or not.
    producers: BTreeMap<InstanceId, Vec<TaskId>>,
}

/// How a content differs from what a ticket bound, by the names of its parts.
#[derive(Debug, Default)]
pub struct Difference {
    pub changed: Vec<String>,
    /// Bound outputs of tasks that have yet to settle in this journal.
    pub unsettled: Vec<String>,
}

impl Difference {
    /// All that keeps a person's answer from being about this content.
    pub fn names(self) -> Vec<String> {
        [self.changed, self.unsettled].concat()
    }
}

impl<'a> Content<'a> {
    pub(crate) fn of(run: &'a Run, site: &'a Site) -> Self {
        let mut content = Self {
            run,
            site,
            reach: Reach::of(run, site),
            fixed: Bound::from([(QUESTION.to_owned(), run.hash_question(&site.question))]),
            settled: Bound::new(),
            unsettled: BTreeSet::new(),
            producers: BTreeMap::new(),
        };
        content.bind(
            PROJECT_ROOT.to_owned(),
            json!(run.settings.root.to_string_lossy()),
        );
        if let Some((_, item)) = &site.item {
            content.bind("item".to_owned(), item.clone());
        }
        if let Position::InAgent { next_calls } = &site.position {
            content.bind("the agent's next tool calls".to_owned(), json!(next_calls));
        }
        for (instance, tasks) in content.reach.bound_tasks().clone() {
            content.bind_instance(instance, &tasks);
        }
        content
    }

    /// The parts that a ticket minted now binds.
    pub fn bound(&self) -> Bound {
        let mut bound = self.sources(|id, task| self.run.instances[id].settlement(task).is_none());
        bound.extend(self.fixed.clone());
        bound.extend(self.settled.clone());
        bound
    }

    /// A ticket's `content_hash`.
    pub fn hash(bound: &Bound) -> Digest {
        Digest::of_json("holdpoint/content/1", &json!(bound))
    }

    /// The guarded side effects as they will run, with secrets masked.
    pub fn actions(&self) -> Vec<Action> {
        actions::list(self.run, self.site, &self.reach)
    }

    pub fn difference(&self, bound: &Bound) -> Difference {
        let is_enclosed = matches!(self.site.position, Position::Enclosed { .. });
        let mut difference = Difference::default();
        if is_enclosed && !self.shares_tasks_with(bound) {
            return difference;
        }
        let sources = LazyCell::new(|| self.sources(|_, _| true));
        for (name, digest) in bound {
            let now = self.fixed.get(name).or(self.settled.get(name));
            match now.or_else(|| sources.get(name)) {
                Some(now) if now == digest => {}
                None if self.unsettled.contains(name) => difference.unsettled.push(name.clone()),
                // What lies inside a step that was reused whole is as it was.
                None if is_enclosed => {}
                _ => difference.changed.push(name.clone()),
            }
        }
        let added = self.fixed.keys().filter(|name| !bound.contains_key(*name));
        difference.changed.extend(added.cloned());
        difference
    }

    /// Whether a ticket bound any of this beyond its own gate. It did not if another gate inside the
    /// same step took over from it.
    fn shares_tasks_with(&self, bound: &Bound) -> bool {
        let mut names = self.fixed.keys();
        names.any(|name| name != QUESTION && name != PROJECT_ROOT && bound.contains_key(name))
    }

    /// The inputs and constants behind the outputs of those producers that `wanted` accepts.
    fn sources(&self, wanted: impl Fn(InstanceId, TaskId) -> bool) -> Bound {
        let mut bound = Bound::new();
        for (&id, producers) in &self.producers {
            let mut producers = producers.clone();
            producers.retain(|&task| wanted(id, task));
            bound.extend(sources::behind(self.run, id, &producers));
        }
        bound
    }

    fn bind(&mut self, name: String, value: Value) {
        self.fixed.insert(name, self.run.hash_input(value));
    }

    fn bind_instance(&mut self, id: InstanceId, tasks: &BTreeSet<TaskId>) {
        let run = self.run;
        let instance = &run.instances[id];
        let workflow = &*instance.workflow;
        let place = place_of(run, id);
        let model = workflow.model.as_ref().map(Template::text);
        self.bind(
            format!("the model{place}"),
            json!(run.settings.model.as_deref().or(model)),
        );
        self.bind(format!("the permits{place}"), instance.permits.to_json());

        let mut references = Vec::new();
        if let Some(model) = &workflow.model {
            model.each_reference(&mut |reference| references.push(reference));
        }
        for &task in tasks {
            let step = instance.step(task);
            self.fixed.insert(
                format!("the definition of `{step}`"),
                workflow.task_digest(task),
            );
            self.bind_overrides(&step);
            workflow[task].each_reference(&mut |_, reference| references.push(reference));
        }
        for reference in references {
            self.bind_reference(id, reference, &place);
        }
    }

    fn bind_overrides(&mut self, task: &Step) {
        let overrides = self
            .run
            .overrides
            .iter()
            .filter(|(step, _)| step.is_within(task));
        self.fixed
            .extend(overrides.map(|(step, digest)| (format!("the override of `{step}`"), *digest)));
    }

    fn bind_reference(&mut self, id: InstanceId, reference: &Reference, place: &str) {
        let run = self.run;
        let workflow = &*run.instances[id].workflow;
        let outer = Outer {
            values: &run.view(id),
            item: None,
        };
        let Some(name) = reference.name().map(|name| name.as_str()) else {
            // `inputs[key]` may read any of them.
            if matches!(reference.root, Root::Inputs | Root::Const) {
                let all = outer.get(Place::Whole(&reference.root));
                self.bind(format!("{}{place}", reference.root.as_str()), json!(all));
            }
            return;
        };
        let field = reference.field().map_or("output", |field| field.as_str());
        let label = match reference.root {
            Root::Tasks => format!("tasks.{name}.{field}{place}"),
            _ => format!("{}.{name}{place}", reference.root.as_str()),
        };
        if self.fixed.contains_key(&label) || self.settled.contains_key(&label) {
            return;
        }
        let (value, producers): (_, Vec<_>) = match reference.root {
            Root::Inputs => return self.bind(label, json!(outer.get(Place::Input(name)))),
            Root::Const => return self.bind(label, json!(outer.get(Place::Const(name)))),
            Root::Secrets => {
                let source = workflow
                    .secrets
                    .get(name)
                    .map(|secret| describe(&secret.source));
                return self.bind(label, json!(source));
            }
            Root::Tasks => (
                outer.get(Place::Task { name, field }),
                workflow.task_id(name).into_iter().collect(),
            ),
            Root::Group => (
                outer.get(Place::Group(name)),
                workflow.groups.get(name).cloned().unwrap_or_default(),
            ),
            _ => return,
        };
        // What follows from the answer cannot be a part of what is asked.
        if producers
            .iter()
            .any(|&producer| self.reach.follows_gate(id, producer))
        {
            return;
        }
        self.producers.entry(id).or_default().extend(producers);
        if let Some(value) = value {
            self.settled
                .insert(label, run.hash_input(value.into_owned()));
        } else {
            self.unsettled.insert(label);
        }
    }
}

/// What follows the name of a part that belongs to a child workflow.
fn place_of(run: &Run, id: InstanceId) -> String {
    let caller = run.instances[id].caller.as_ref();
    caller.map_or_else(String::new, |caller| format!(" in `{}`", caller.step))
}

/// Where a secret comes from, which stands for its value.
fn describe(source: &SecretSource) -> [&str; 2] {
    match source {
        SecretSource::Env(key) => ["env", key],
        SecretSource::File(path) => ["file", path],
        SecretSource::Vault(key) => ["vault", key],
    }
}
