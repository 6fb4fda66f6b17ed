//! A secret goes only where its `egress:` says, and so does the output of a call that was given one.

use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::{self, Flow, Spread};
use super::graph;
use super::needs::host_of;
use super::survey::Survey;
use crate::expr::{Data, Part, Reference, Root};
use crate::model::{Egress, Secret, Target, Verb};
use crate::{Diagnostic, Fix, Span, Task, TaskId, catalogue, edit, permits};

/// A task that reads a secret itself.
struct Reader {
    task: TaskId,
    span: Span,
    in_body: bool,
}

pub(super) fn check(survey: &Survey, errors: &mut Vec<Diagnostic>) {
    let workflow = survey.workflow;
    if workflow.secrets.is_empty() {
        return;
    }
    let flow = Flow::of(workflow);
    let mut readers: FxHashMap<&str, Vec<Reader>> = FxHashMap::default();
    for task in &workflow.tasks {
        let signing_key = signing_key(task);
        for (reference, in_body) in
            flow::reads(task).filter(|(reference, _)| signing_key != Some(reference.span()))
        {
            if let Some(name) = secret_read(reference) {
                readers.entry(name).or_default().push(Reader {
                    task: task.id,
                    span: reference.span(),
                    in_body,
                });
            }
        }
    }
    // A model's reply is not an echo of its prompt.
    let passes = |task: TaskId| workflow[task].verb.prompting().is_none();
    // One finding for each place is enough, however many secrets end up there second-hand.
    let mut reported = FxHashSet::default();
    for secret in workflow.secrets.values() {
        let readers = readers
            .get(secret.name.as_str())
            .map_or(&[][..], Vec::as_slice);
        let origins = readers
            .iter()
            .filter(|reader| !reader.in_body || passes(reader.task));
        let spread = flow.spread(origins.map(|reader| reader.task), passes);
        let trail = Trail {
            survey,
            secret,
            spread: &spread,
        };
        let direct = readers
            .iter()
            .filter(|reader| reader.in_body)
            .map(|reader| (reader.task, reader.span, None));
        let derived = spread.arrivals.iter();
        let derived = derived.map(|arrival| (arrival.by, arrival.span, Some(arrival.from)));
        let mut judged = FxHashSet::default();
        for (task, span, carrier) in direct
            .chain(derived)
            .filter(|(task, ..)| judged.insert(*task))
        {
            if !reported.contains(&span)
                && let Some(leak) = trail.leak(&workflow[task], span, carrier)
            {
                reported.insert(span);
                errors.push(leak);
            }
        }
        trail.outputs(&mut reported, errors);
    }
}

/// One secret and where it spreads.
struct Trail<'a> {
    survey: &'a Survey<'a>,
    secret: &'a Secret,
    spread: &'a Spread,
}

impl Trail<'_> {
    fn leak(&self, task: &Task, span: Span, carrier: Option<TaskId>) -> Option<Diagnostic> {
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
            self.path(carrier),
            task.name
        );
        Some(
            self.finding("NIKA-SEC-006", span, message, &clause)
                .in_task(&task.name),
        )
    }

    fn outputs(&self, reported: &mut FxHashSet<Span>, errors: &mut Vec<Diagnostic>) {
        let workflow = self.survey.workflow;
        if self
            .secret
            .egress
            .iter()
            .any(|rule| rule.to.value == "outputs")
        {
            return;
        }
        for output in workflow.outputs.values() {
            let mut first = None;
            output.value.each_reference(&mut |reference| {
                let carrier = flow::producers(workflow, reference)
                    .find(|task| self.spread.carriers.contains_key(task));
                if carrier.is_some() || secret_read(reference) == Some(&self.secret.name) {
                    first.get_or_insert((reference.span(), carrier));
                }
            });
            errors.extend(first.filter(|(span, _)| reported.insert(*span)).map(
                |(span, carrier)| {
                    let message = format!(
                        "a secret may reach the workflow's outputs: {} → outputs.{}",
                        self.path(carrier),
                        output.name
                    );
                    self.finding("NIKA-SEC-007", span, message, "{ to: \"outputs\" }")
                },
            ));
        }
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

    fn path(&self, carrier: Option<TaskId>) -> String {
        let name = &self.secret.name;
        match carrier {
            Some(carrier) => format!(
                "secrets.{name} → {}",
                graph::route(self.survey.workflow, self.spread.back_from(carrier))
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
