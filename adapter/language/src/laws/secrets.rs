//! A secret goes only where its `egress:` says, and so does the output of a call that was given one.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::{self, Flow};
use super::graph;
use super::needs::host_of;
use super::survey::Survey;
use super::sweep::{self, BATCH, Marks};
use crate::expr::{Data, Part, Reference, Root, Template};
use crate::model::{Secret, Target, Verb};
use crate::yaml::Node;
use crate::{Diagnostic, Fix, Span, Task, TaskId, Workflow, catalogue, edit, permits};

pub(super) fn check(survey: &Survey, errors: &mut Vec<Diagnostic>) {
    let workflow = survey.workflow;
    if workflow.secrets.is_empty() {
        return;
    }
    let flow = Flow::of(workflow);
    let tasks = workflow.tasks.iter();
    let mut sinks: Vec<_> = tasks.map(|task| Sink::task(survey, task)).collect();
    let outputs = workflow.outputs.values();
    sinks.extend(outputs.map(|output| Sink::output(workflow, &output.value)));
    let block = workflow
        .document
        .root()
        .and_then(|root| root.get("secrets"));
    let entries = block.into_iter().flat_map(Node::entries);
    let declarations: FxHashMap<_, _> = entries.map(|it| (it.key.text(), it.value)).collect();
    // One finding for each place is enough, however many secrets end up there second-hand.
    let mut reported = FxHashSet::default();
    for first in (0..workflow.secrets.len()).step_by(BATCH) {
        let batch = Batch::follow(workflow, first, &flow, &sinks);
        for sink in &sinks {
            for (read, bit) in batch.leaks(sink) {
                if reported.insert(read.span) {
                    let secret = &workflow.secrets[first + bit];
                    let declaration = declarations.get(secret.name.as_str()).copied();
                    errors.push(sink.leak(read, &batch.path(read, bit), secret, declaration));
                }
            }
        }
    }
}

/// A place to which a secret may be sent: a task, or one of the workflow's outputs.
#[derive(Default)]
struct Sink<'a> {
    task: Option<&'a Task>,
    /// What `egress.to` calls it. A task with no verb sends nothing.
    name: Option<&'a str>,
    /// The host that it is written to call, if the permits admit it.
    host: Option<String>,
    /// The position of the secret that is its whole URL, if no other secret travels with that one.
    own_secret: Option<usize>,
    /// Those of secrets come first.
    reads: Vec<Read>,
}

#[derive(Clone, Copy)]
struct Read {
    source: Source,
    span: Span,
    /// Whether the sink sends the value, rather than recovers with it.
    is_sent: bool,
    /// Whether the value may come back in the task's output.
    is_echoed: bool,
}

#[derive(Clone, Copy)]
enum Source {
    /// Its position among the workflow's.
    Secret(usize),
    Task(TaskId),
}

impl<'a> Sink<'a> {
    fn task(survey: &Survey, task: &'a Task) -> Self {
        let workflow = survey.workflow;
        let mut sink = Self {
            task: Some(task),
            name: sink_name(task),
            host: literal_host(task).filter(|host| survey.permits.hosts.admits(host)),
            own_secret: own_secret(task).and_then(|name| workflow.secrets.get_index_of(name)),
            reads: Vec::new(),
        };
        let signing_key = signing_key(task);
        for (reference, in_body) in flow::reads(task) {
            if signing_key != Some(reference.span()) || reference.root != Root::Secrets {
                sink.note(workflow, reference, in_body, !in_body || echoes(task));
            }
        }
        let is_second_hand = |read: &Read| matches!(read.source, Source::Task(_));
        sink.reads.sort_by_key(is_second_hand);
        sink
    }

    fn output(workflow: &Workflow, value: &Template) -> Self {
        let mut sink = Self {
            name: Some("outputs"),
            ..Self::default()
        };
        value.each_reference(&mut |reference| sink.note(workflow, reference, true, false));
        sink
    }

    fn note(&mut self, workflow: &Workflow, reference: &Reference, is_sent: bool, is_echoed: bool) {
        let secret = secret_read(reference).and_then(|name| workflow.secrets.get_index_of(name));
        let tasks = flow::producers(workflow, reference).map(Source::Task);
        let sources = secret.map(Source::Secret).into_iter().chain(tasks);
        self.reads.extend(sources.map(|source| Read {
            source,
            span: reference.span(),
            is_sent,
            is_echoed,
        }));
    }

    /// The finding for `secret`, which comes by way of `path`.
    fn leak(&self, read: Read, path: &str, secret: &Secret, entry: Option<Node>) -> Diagnostic {
        let (name, to) = (&secret.name, self.name.unwrap_or_default());
        let mut clause = format!("to: {}", edit::quote(to));
        let finding = if let Some(task) = self.task {
            if let Some(host) = literal_host(task) {
                clause = format!("{clause}, host: {}", edit::quote(&host));
            } else if own_secret(task) == Some(name) {
                clause.push_str(", host_from_self: true");
            }
            let limit = if secret.egress.iter().any(|rule| rule.to.value == to) {
                "does not allow with this destination"
            } else {
                "does not list"
            };
            let message = format!(
                "a secret reaches `{to}`, which its `egress:` {limit}: {path} → {}",
                task.name
            );
            Diagnostic::new("NIKA-SEC-006", read.span, message).in_task(&task.name)
        } else {
            let message = format!("a secret may reach the workflow's outputs: {path} → outputs");
            Diagnostic::new("NIKA-SEC-007", read.span, message)
        };
        let clause = format!("{{ {clause} }}");
        let edit = entry.map(|entry| match entry.get("egress") {
            Some(list) => edit::push(list, &clause),
            None => edit::set(entry, "egress", &format!("[{clause}]")),
        });
        finding
            .with_help(format!(
                "if that is meant, add `egress: [{clause}]` to `secrets.{name}`"
            ))
            .with_related(name.span, "the secret")
            .with_fix(
                edit.map(|edit| Fix::suggested(format!("Let `{name}` go to {clause}"), vec![edit])),
            )
    }
}

/// The secrets of one sweep: where they end up, and where they may.
struct Batch<'a> {
    workflow: &'a Workflow,
    /// Those of the tasks come first.
    sinks: &'a [Sink<'a>],
    /// The position of its first secret among the workflow's.
    first: usize,
    /// Those that each task's output may hold.
    held: Vec<Marks>,
    /// By `egress.to`.
    cleared: FxHashMap<&'a str, Cleared<'a>>,
}

/// The secrets that may go to one kind of sink.
#[derive(Default)]
struct Cleared<'a> {
    anywhere: Marks,
    to_itself: Marks,
    to_host: FxHashMap<Cow<'a, str>, Marks>,
}

impl<'a> Batch<'a> {
    fn follow(workflow: &'a Workflow, first: usize, flow: &Flow, sinks: &'a [Sink<'a>]) -> Self {
        let mut batch = Self {
            workflow,
            sinks,
            first,
            held: vec![0; workflow.tasks.len()],
            cleared: FxHashMap::default(),
        };
        for (bit, secret) in (0..BATCH).zip(workflow.secrets[first..].values()) {
            for rule in &secret.egress {
                let cleared = batch.cleared.entry(&rule.to).or_default();
                *match &rule.host {
                    _ if rule.to.value == "outputs" => &mut cleared.anywhere,
                    Some(host) => cleared
                        .to_host
                        .entry(permits::canonical_host(host))
                        .or_default(),
                    None if rule.host_from_self => &mut cleared.to_itself,
                    None => &mut cleared.anywhere,
                } |= 1 << bit;
            }
        }
        let seeds = workflow.tasks.iter().zip(sinks).map(|(task, sink)| {
            let echoed = sink.reads.iter().filter(|read| read.is_echoed);
            (
                task.id,
                echoed.fold(0, |all, read| all | batch.in_value(read)),
            )
        });
        let next = |id| {
            let uses = flow.uses_of(id).iter();
            let echoed = uses.filter(|it| !it.in_body || echoes(&workflow[it.by]));
            echoed.map(|it| it.by)
        };
        batch.held = sweep::carry(workflow, seeds, next, |_| Marks::MAX);
        batch
    }

    /// The secrets that the value of `read` may hold.
    fn in_value(&self, read: &Read) -> Marks {
        match read.source {
            Source::Secret(position) => self.mark(position),
            Source::Task(id) => self.held[id.index()],
        }
    }

    fn mark(&self, position: usize) -> Marks {
        let bit = position.checked_sub(self.first).filter(|&bit| bit < BATCH);
        bit.map_or(0, |bit| 1 << bit)
    }

    fn cleared_for(&self, sink: &Sink) -> Marks {
        let Some(name) = sink.name else {
            return Marks::MAX;
        };
        self.cleared.get(name).map_or(0, |cleared| {
            let to_host = sink.host.as_deref().and_then(|it| cleared.to_host.get(it));
            let own = sink.own_secret.map_or(0, |position| self.mark(position));
            cleared.anywhere | to_host.unwrap_or(&0) | cleared.to_itself & own
        })
    }

    /// Each read that is the first to bring `sink` a secret that it may not have, with that secret.
    fn leaks(&self, sink: &Sink) -> impl Iterator<Item = (Read, usize)> {
        let mut passed = None;
        let sent = sink.reads.iter().filter(|read| read.is_sent);
        sent.filter_map(move |read| {
            let secrets = Some(self.in_value(read)).filter(|&secrets| secrets != 0)?;
            let passed = passed.get_or_insert_with(|| self.cleared_for(sink));
            let bit = sweep::first(secrets & !*passed)?;
            *passed |= secrets;
            Some((*read, bit))
        })
    }

    /// The secret at `bit`, and the tasks that carry it to `read`.
    fn path(&self, read: Read, bit: usize) -> String {
        let name = &self.workflow.secrets[self.first + bit].name;
        let carrier = |read: &Read| match read.source {
            Source::Task(id) => Some(id),
            Source::Secret(_) => None,
        };
        let earlier = |id: &TaskId| {
            let mut reads = self.sinks[id.index()].reads.iter();
            carrier(reads.find(|read| read.is_echoed && self.in_value(read) >> bit & 1 == 1)?)
        };
        match graph::route(
            self.workflow,
            std::iter::successors(carrier(&read), earlier),
        ) {
            route if route.is_empty() => format!("secrets.{name}"),
            route => format!("secrets.{name} → {route}"),
        }
    }
}

/// Whether the task's output may repeat what it was given. A model's reply is not an echo.
fn echoes(task: &Task) -> bool {
    task.verb.prompting().is_none()
}

/// The secret that is the task's whole URL, if no other secret travels with it.
fn own_secret(task: &Task) -> Option<&str> {
    let name = secret_read(destination(task)?.as_expr()?.as_reference()?)?;
    let is_alone = flow::reads(task).all(|(reference, in_body)| {
        !in_body || reference.root != Root::Secrets || secret_read(reference) == Some(name)
    });
    is_alone.then_some(name)
}

fn secret_read(reference: &Reference) -> Option<&str> {
    reference
        .name_under(&Root::Secrets)
        .map(|name| name.as_str())
}

/// What `egress.to` calls the task.
fn sink_name(task: &Task) -> Option<&str> {
    match &task.verb {
        Verb::Invoke(invoke) => Some(match &invoke.target {
            Target::Tool(name) | Target::Registry(name) => name,
            Target::Workflow(child) => &child.path,
        }),
        Verb::Missing => None,
        verb => Some(verb.as_str()),
    }
}

/// The reference that gives `nika:hash` its key. A signature does not reveal it.
fn signing_key(task: &Task) -> Option<Span> {
    let key = graph::arg(task, "key").filter(|_| graph::calls(task, "nika:hash"))?;
    Some(key.as_expr()?.as_reference()?.span())
}

fn destination(task: &Task) -> Option<&Data> {
    let builtin = catalogue::builtin(task.verb.tool()?)?;
    let url = builtin
        .args
        .iter()
        .find(|arg| arg.access.contains(&catalogue::Access::Request))?;
    graph::arg(task, url.name)
}

/// The destination's host, if it is written out in full before anything computed.
fn literal_host(task: &Task) -> Option<String> {
    let url = destination(task)?.as_template()?;
    let Part::Text(start) = url.parts().next()? else {
        return None;
    };
    let host_is_closed =
        url.as_literal().is_some() || start.split_once("://")?.1.contains(['/', '?', '#']);
    host_of(start).filter(|_| host_is_closed)
}
