//! Works out what a job would do now, without doing any of it.

use std::io::Cursor;

use holdpoint_language::Task;
use holdpoint_language::catalogue::PROMPT_TOOL;
use holdpoint_language::expr::{Data, Root, Scope};
use holdpoint_protocol::approval::Question;
use holdpoint_protocol::call::{Call, ToolCall};
use holdpoint_protocol::canonical::Sorted;
use holdpoint_protocol::{Digest, Failure};
use serde_json::Value;

use super::job::{Job, Role};
use super::{JobId, Run};
use crate::answer::read_prompt;
use crate::check_storable;
use crate::render::Renderer;
use crate::scope::{Outer, TaskScope, is_per_item};

/// The longest value that an explanation quotes.
const QUOTED_BYTES: usize = 120;

pub(super) enum Prepared {
    /// `when` is false, or the collection is empty.
    Skip(String),
    /// `with`, `when` or the collection failed, which `on_error` does not cover.
    Refuse(Failure),
    /// The verb could not be rendered.
    Fail(Failure),
    FanOut(Vec<Value>),
    Gate {
        question: Question,
        default: Option<Value>,
    },
    Call {
        call: Call,
        input_hash: Digest,
    },
}

impl Run {
    pub(super) fn prepare(&self, id: JobId) -> Prepared {
        let job = &self.jobs[id];
        let prepared = if job.is_inside_agent() {
            self.prepare_for_agent(job)
        } else {
            self.prepare_verb(job).unwrap_or_else(Prepared::Refuse)
        };
        let Prepared::Call { call, input_hash } = prepared else {
            return prepared;
        };
        // An override keeps the hash of what it replaces, so that a resume finds its result.
        match job.call_override.as_deref().cloned().unwrap_or(call) {
            Call::Invoke(call) if call.tool == PROMPT_TOOL => match read_prompt(&call) {
                // A model's `default:` would let an agent approve itself.
                Ok((question, default)) => Prepared::Gate {
                    question,
                    default: default.filter(|_| !job.is_inside_agent()),
                },
                Err(error) => Prepared::Fail(error),
            },
            call => Prepared::Call { call, input_hash },
        }
    }

    /// Calls `read` with the renderer of the job's body.
    pub(super) fn with_renderer<T>(
        &self,
        job: &Job,
        read: impl FnOnce(&Task, &Renderer) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let workflow = &*self.instances[job.instance].workflow;
        let task = &workflow[job.task];
        let outer = Outer {
            values: &self.view(job.instance),
            item: job.item(),
        };
        let scope = TaskScope::bind(&outer, task).map_err(|error| self.blame_secret(job, error))?;
        let model = self.settings.model.as_deref();
        read(task, &Renderer::new(&scope, model))
    }

    fn prepare_verb(&self, job: &Job) -> Result<Prepared, Failure> {
        self.with_renderer(job, |task, renderer| {
            let scope = renderer.scope;
            let is_iteration = matches!(job.role, Role::Iteration { .. });
            if let Some(when) = &task.when
                && is_per_item(task, when) == is_iteration
                && !holds(when, scope)?
            {
                return Ok(Prepared::Skip(explain_false(when, scope)));
            }
            if !is_iteration && let Some(for_each) = &task.for_each {
                let items = for_each.eval(scope)?;
                return Ok(if items.is_empty() {
                    Prepared::Skip("`for_each` has no items".to_owned())
                } else {
                    Prepared::FanOut(items)
                });
            }
            Ok(match renderer.call(task).and_then(check_arguments) {
                Ok(call) => {
                    let unread = self.instances[job.instance].unread_bindings(job.task);
                    let unread = scope.with().filter(|(name, _)| unread.contains(*name));
                    let input_hash = self.hash_call(&call, unread.map(|(_, value)| value));
                    Prepared::Call { call, input_hash }
                }
                Err(error) => Prepared::Fail(self.blame_secret(job, error)),
            })
        })
    }

    /// Secrets take part by name, since even the hash of one would give it away.
    pub(crate) fn hash_input(&self, input: Value) -> Digest {
        Digest::of_json("holdpoint/input/1", &self.secrets.mask(input))
    }

    /// The same, with no copy made, for a call and the `context` that it depends on.
    pub(super) fn hash_call<'a>(
        &self,
        call: &Call,
        context: impl IntoIterator<Item = &'a Value>,
    ) -> Digest {
        const DOMAIN: &str = "holdpoint/call/1";
        let context: Vec<_> = context
            .into_iter()
            .map(|it| self.secrets.masked(it))
            .collect();
        let context: Vec<_> = context.iter().map(|value| Sorted(&**value)).collect();
        match &*self.secrets.masked(call) {
            Call::Invoke(ToolCall { tool: target, args })
            | Call::Workflow { path: target, args } => {
                Digest::of_ordered(DOMAIN, &(target, Sorted(args), context))
            }
            // Its fields have one order, and that of a schema's keys is a part of what a model is asked.
            call => Digest::of_ordered(DOMAIN, &(call, context)),
        }
    }

    /// Says why a secret has no value, where an expression could only say that it has none.
    fn blame_secret(&self, job: &Job, error: Failure) -> Failure {
        let workflow = &self.instances[job.instance].workflow;
        let mut missing = None;
        workflow[job.task].each_reference(&mut |_, reference| {
            let name = reference.name_under(&Root::Secrets);
            if let Some(Err(cause)) = name.and_then(|name| self.secrets.get(&workflow.path, name)) {
                missing = Some(cause);
            }
        });
        missing
            .filter(|cause| cause.code == error.code)
            .cloned()
            .unwrap_or(error)
    }
}

fn check_arguments(call: Call) -> Result<Call, Failure> {
    if let Call::Invoke(ToolCall { args, .. }) | Call::Workflow { args, .. } = &call {
        args.values().try_for_each(check_storable)?;
    }
    Ok(call)
}

fn holds(when: &Data, scope: &dyn Scope) -> Result<bool, Failure> {
    match when.as_expr() {
        Some(condition) => condition.eval_bool(scope),
        None => Ok(when.as_scalar() == Some(&Value::Bool(true))),
    }
}

fn explain_false(when: &Data, scope: &dyn Scope) -> String {
    let (Some(template), Some(condition)) = (when.as_template(), when.as_expr()) else {
        return "`when` is false".to_owned();
    };
    let mut values = Vec::new();
    condition.walk(&mut |expr| {
        if let (Some(reference), Ok(value)) = (expr.as_reference(), expr.eval(scope)) {
            let path = reference.prefix(reference.steps.len());
            let value = quote(&value).unwrap_or_else(|| "too long to quote".to_owned());
            values.push(format!("{path} is {value}"));
        }
    });
    values.dedup();
    let values = if values.is_empty() {
        String::new()
    } else {
        format!(": {}", values.join(", "))
    };
    format!("`when: {}` is false{values}", template.text().trim())
}

/// A value is quoted whole or not at all: a secret that was cut short could not be masked. Writing
/// stops at the limit, since each iteration of a fan-out may read the whole collection.
fn quote(value: &Value) -> Option<String> {
    let mut text = Cursor::new([0; QUOTED_BYTES]);
    serde_json::to_writer(&mut text, value).ok()?;
    let length = usize::try_from(text.position()).ok()?;
    String::from_utf8(text.get_ref()[..length].to_vec()).ok()
}
