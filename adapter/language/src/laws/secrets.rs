//! A secret goes only where its `egress:` says, and so does the output of a call that was given one.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::flow::{self, Flow, Spread};
use super::graph;
use super::needs::host_of;
use super::survey::Survey;
use crate::expr::{Data, Part, Reference, Root};
use crate::model::{Egress, Secret, Target, Verb};
use crate::{Diagnostic, Fix, Span, Task, TaskId, Workflow, catalogue, edit, permits};

/// A task that reads a secret itself.
struct Reader<'a> {
    secret: &'a Secret,
    task: TaskId,
    span: Span,
    in_body: bool,
}

/// Where a secret may go. Those that agree on it are followed together, however many they are.
#[derive(PartialEq, Eq, Hash)]
struct Clearance<'a> {
    destinations: Vec<(&'a str, Option<&'a str>)>,
    /// Its name, if it may be its own destination, since no other secret can then stand in for it.
    itself: Option<&'a str>,
}

pub(super) fn check(survey: &Survey, errors: &mut Vec<Diagnostic>) {
    let workflow = survey.workflow;
    if workflow.secrets.is_empty() {
        return;
    }
    let flow = Flow::of(workflow);
    let mut exports = exports(workflow);
    let mut report_exports = |trail: &dyn Fn(&Reference) -> Option<Diagnostic>,
                              errors: &mut Vec<_>| {
        exports.retain(|export| trail(export).map(|leak| errors.push(leak)).is_none());
    };
    // A model's reply is not an echo of its prompt.
    let passes = |task: TaskId| workflow[task].verb.prompting().is_none();
    // One finding for each place is enough, however many secrets end up there second-hand.
    let mut reported = FxHashSet::default();
    for readers in readers(workflow).values() {
        let origins = readers
            .iter()
            .filter(|reader| !reader.in_body || passes(reader.task));
        let sources: FxHashMap<_, _> = origins
            .clone()
            .map(|reader| (reader.task, reader.secret))
            .collect();
        let spread = flow.spread(origins.map(|reader| reader.task), passes);
        let carried_by = |carrier| {
            let secret = sources.get(&spread.origin(carrier)?)?;
            Some(Trail {
                survey,
                secret,
                carrier: Some((carrier, &spread)),
            })
        };
        let direct = readers
            .iter()
            .filter(|reader| reader.in_body)
            .map(|reader| {
                (
                    Trail::direct(survey, reader.secret),
                    reader.task,
                    reader.span,
                )
            });
        let arrivals = spread.arrivals.iter();
        let derived =
            arrivals.filter_map(|found| Some((carried_by(found.from)?, found.by, found.span)));
        let mut judged = FxHashSet::default();
        for (trail, task, span) in direct.chain(derived) {
            if judged.insert((task, trail.secret.span))
                && !reported.contains(&span)
                && let Some(leak) = trail.leak(&workflow[task], span)
            {
                reported.insert(span);
                errors.push(leak);
            }
        }
        report_exports(
            &|export| {
                flow::producers(workflow, export)
                    .find_map(carried_by)?
                    .export(export)
            },
            errors,
        );
    }
    report_exports(
        &|export| Trail::direct(survey, workflow.secrets.get(secret_read(export)?)?).export(export),
        errors,
    );
}

fn readers(workflow: &Workflow) -> IndexMap<Clearance<'_>, Vec<Reader<'_>>, FxBuildHasher> {
    let mut readers: IndexMap<_, Vec<_>, _> = IndexMap::default();
    for task in &workflow.tasks {
        let signing_key = signing_key(task);
        for (reference, in_body) in flow::reads(task) {
            let span = reference.span();
            let secret = secret_read(reference).and_then(|name| workflow.secrets.get(name));
            if let Some(secret) = secret.filter(|_| signing_key != Some(span)) {
                let reader = Reader {
                    secret,
                    task: task.id,
                    span,
                    in_body,
                };
                readers
                    .entry(Clearance::of(secret))
                    .or_default()
                    .push(reader);
            }
        }
    }
    readers
}

/// What the workflow's outputs read.
fn exports(workflow: &Workflow) -> Vec<&Reference> {
    let mut exports = Vec::new();
    for output in workflow.outputs.values() {
        output
            .value
            .each_reference(&mut |reference| exports.push(reference));
    }
    exports
}

impl<'a> Clearance<'a> {
    fn of(secret: &'a Secret) -> Self {
        let rules = secret.egress.iter();
        let destination = |rule: &'a Egress| {
            (
                rule.to.as_str(),
                rule.host.as_ref().map(|host| host.as_str()),
            )
        };
        Self {
            destinations: rules.clone().map(destination).collect(),
            itself: rules
                .clone()
                .any(|rule| rule.host_from_self)
                .then(|| secret.name.as_str()),
        }
    }
}

/// One secret on its way to one place.
struct Trail<'a> {
    survey: &'a Survey<'a>,
    secret: &'a Secret,
    /// The task whose output brings it there, unless it is read there itself.
    carrier: Option<(TaskId, &'a Spread)>,
}

impl<'a> Trail<'a> {
    fn direct(survey: &'a Survey<'a>, secret: &'a Secret) -> Self {
        let carrier = None;
        Self {
            survey,
            secret,
            carrier,
        }
    }

    fn leak(&self, task: &Task, span: Span) -> Option<Diagnostic> {
        let sink = sink(task)?;
        let mut rules = self
            .secret
            .egress
            .iter()
            .filter(|rule| rule.to.value == sink)
            .peekable();
        let is_listed = rules.peek().is_some();
        if rules.any(|rule| self.reaches_its_host(rule, task)) {
            return None;
        }
        let clause = match (literal_host(task), self.is_the_destination(task)) {
            (Some(host), _) => format!(
                "{{ to: {}, host: {} }}",
                edit::quote(sink),
                edit::quote(&host)
            ),
            (None, true) => format!("{{ to: {}, host_from_self: true }}", edit::quote(sink)),
            (None, false) => format!("{{ to: {} }}", edit::quote(sink)),
        };
        let limit = if is_listed {
            "does not allow with this destination"
        } else {
            "does not list"
        };
        let message = format!(
            "a secret reaches `{sink}`, which its `egress:` {limit}: {} → {}",
            self.path(),
            task.name
        );
        Some(
            self.finding("NIKA-SEC-006", span, message, &clause)
                .in_task(&task.name),
        )
    }

    fn export(&self, reference: &Reference) -> Option<Diagnostic> {
        if self
            .secret
            .egress
            .iter()
            .any(|rule| rule.to.value == "outputs")
        {
            return None;
        }
        let message = format!(
            "a secret may reach the workflow's outputs: {} → outputs",
            self.path()
        );
        Some(self.finding(
            "NIKA-SEC-007",
            reference.span(),
            message,
            "{ to: \"outputs\" }",
        ))
    }

    fn reaches_its_host(&self, rule: &Egress, task: &Task) -> bool {
        match &rule.host {
            Some(allowed) => literal_host(task).is_some_and(|host| {
                host == permits::canonical_host(allowed) && self.survey.permits.hosts.admits(&host)
            }),
            None if rule.host_from_self => self.is_the_destination(task),
            None => true,
        }
    }

    /// Whether the secret is the whole URL, and no other secret travels with it.
    fn is_the_destination(&self, task: &Task) -> bool {
        let is_this = |reference: &Reference| secret_read(reference) == Some(&self.secret.name);
        let url = destination(task).and_then(|url| url.as_expr()?.as_reference());
        url.is_some_and(is_this)
            && flow::reads(task).all(|(reference, in_body)| {
                !in_body || reference.root != Root::Secrets || is_this(reference)
            })
    }

    fn path(&self) -> String {
        let name = &self.secret.name;
        match self.carrier {
            Some((carrier, spread)) => format!(
                "secrets.{name} → {}",
                graph::route(self.survey.workflow, spread.back_from(carrier))
            ),
            None => format!("secrets.{name}"),
        }
    }

    fn finding(&self, code: &'static str, span: Span, message: String, clause: &str) -> Diagnostic {
        let name = &self.secret.name;
        let entry = self
            .survey
            .workflow
            .document
            .root()
            .and_then(|root| root.get("secrets")?.get(name));
        let edit = entry.map(|entry| match entry.get("egress") {
            Some(list) => edit::push(list, clause),
            None => edit::set(entry, "egress", &format!("[{clause}]")),
        });
        Diagnostic::new(code, span, message)
            .with_help(format!(
                "if that is meant, add `egress: [{clause}]` to `secrets.{name}`"
            ))
            .with_related(name.span, "the secret")
            .with_fix(
                edit.map(|edit| Fix::suggested(format!("Let `{name}` go to {clause}"), vec![edit])),
            )
    }
}

fn secret_read(reference: &Reference) -> Option<&str> {
    reference
        .name_under(&Root::Secrets)
        .map(|name| name.as_str())
}

/// What `egress.to` calls the task.
fn sink(task: &Task) -> Option<&str> {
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
