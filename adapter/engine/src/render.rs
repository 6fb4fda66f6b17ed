//! Turns a task's verb into the call that it makes.

use holdpoint_language::Task;
use holdpoint_language::expr::{Data, DataKind, Expr, Field, Part, Template, to_text};
use holdpoint_language::model::{self, Exec, Prompting, Target, Verb, Vision};
use holdpoint_protocol::call::{Call, CommandCall, Program, ToolCall};
use holdpoint_protocol::model::{Image, ModelCall};
use holdpoint_protocol::{Category, Failure};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::scope::TaskScope;

/// Stands in a preview for a value that has yet to settle.
pub(crate) const NOT_YET_KNOWN: &str = "(not yet known)";

/// The call that `task` makes in `scope`, as far as it is known. `model` takes the place of the
/// workflow's default.
pub fn preview_call(scope: &TaskScope, task: &Task, model: Option<&str>) -> Option<Call> {
    Renderer {
        scope,
        model,
        preview: true,
    }
    .call(task)
    .ok()
}

pub(crate) struct Renderer<'a> {
    pub(crate) scope: &'a TaskScope<'a>,
    /// Takes the place of the workflow's default model.
    pub(crate) model: Option<&'a str>,
    /// A preview shows what it cannot evaluate as [`NOT_YET_KNOWN`], where a run would fail.
    pub(crate) preview: bool,
}

impl Renderer<'_> {
    pub(crate) fn call(&self, task: &Task) -> Result<Call, Failure> {
        Ok(match &task.verb {
            Verb::Exec(exec) => Call::Exec(self.command(exec)?),
            Verb::Infer(infer) => Call::Infer(ModelCall {
                max_tokens: self.number("max_tokens", infer.max_tokens.as_ref())?,
                thinking: infer.thinking,
                vision: each(&infer.vision, |image| self.image(image))?,
                ..self.prompting(task, &infer.prompting)?
            }),
            Verb::Agent(agent) => {
                let call = self.prompting(task, &agent.prompting)?;
                Call::Agent(ModelCall {
                    system: agent.system_with_skills(call.system),
                    tools: each(&agent.tools, |tool| self.text(tool))?,
                    ..call
                })
            }
            Verb::Invoke(invoke) => {
                let args = self.fields(&invoke.args)?;
                match &invoke.target {
                    Target::Tool(tool) => Call::Invoke(ToolCall {
                        tool: tool.value.clone(),
                        args,
                    }),
                    Target::Workflow(model::Child { path, .. }) | Target::Registry(path) => {
                        Call::Workflow {
                            path: path.value.clone(),
                            args,
                        }
                    }
                }
            }
            Verb::Missing => {
                let message = "the task has no verb";
                return Err(Failure::new(
                    "NIKA-PARSE-008",
                    Category::ValidationError,
                    message,
                ));
            }
        })
    }

    /// A numeric field, which may be written as an expression.
    pub(crate) fn number<T: DeserializeOwned>(
        &self,
        name: &str,
        data: Option<&Data>,
    ) -> Result<Option<T>, Failure> {
        let Some(data) = data else { return Ok(None) };
        match serde_json::from_value(self.data(data)?) {
            Ok(number) => Ok(number),
            Err(_) if self.preview => Ok(None),
            Err(error) => {
                let message = format!("`{name}`: {error}");
                Err(Failure::new(
                    "NIKA-VAR-006",
                    Category::VariableError,
                    message,
                ))
            }
        }
    }

    pub(crate) fn data(&self, data: &Data) -> Result<Value, Failure> {
        if !self.preview {
            return Ok(data.eval(self.scope)?.into_owned());
        }
        Ok(match &data.kind {
            DataKind::Scalar(value) => value.clone(),
            DataKind::Text(template) => match template.as_expr() {
                Some(expr) => self.foresee(expr),
                None => self.text(template)?.into(),
            },
            DataKind::List(items) => each(items, |item| self.data(item))?.into(),
            DataKind::Map(fields) => self.fields(fields)?.into(),
        })
    }

    fn command(&self, exec: &Exec) -> Result<CommandCall, Failure> {
        let program = match &exec.program {
            model::Program::Command(argv) => Program::Command(each(argv, |arg| self.text(arg))?),
            model::Program::Shell(line) => Program::Shell(self.text(line)?),
        };
        let env = exec
            .env
            .iter()
            .map(|(name, value)| Ok((name.value.clone(), self.text(value)?)));
        Ok(CommandCall {
            program,
            cwd: self.optional(exec.cwd.as_ref())?,
            env: env.collect::<Result<_, Failure>>()?,
            stdin: self.optional(exec.stdin.as_ref())?,
            capture: exec.capture,
            decode: exec
                .decode
                .as_ref()
                .map(|decode| decode.value)
                .unwrap_or_default(),
        })
    }

    fn prompting(&self, task: &Task, prompting: &Prompting) -> Result<ModelCall, Failure> {
        let model = match (&prompting.model, self.model, &self.scope.workflow().model) {
            (Some(model), _, _) | (None, None, Some(model)) => self.text(model)?,
            (None, Some(model), _) => model.to_owned(),
            (None, None, None) if self.preview => NOT_YET_KNOWN.to_owned(),
            (None, None, None) => {
                let message = "no model is named: add `model:` to the workflow, or pass --model";
                return Err(Failure::new(
                    "NIKA-INFER-001",
                    Category::ProviderError,
                    message,
                ));
            }
        };
        Ok(ModelCall {
            model,
            system: self.optional(prompting.system.as_ref())?,
            prompt: self.text(&prompting.prompt)?,
            schema: task.reply_schema(),
            temperature: self.number("temperature", prompting.temperature.as_ref())?,
            ..ModelCall::default()
        })
    }

    fn image(&self, image: &Vision) -> Result<Image, Failure> {
        Ok(match image {
            Vision::File(path) => Image::File {
                path: self.text(path)?,
            },
            Vision::Url(url) => Image::Url {
                url: self.text(url)?,
            },
        })
    }

    fn fields(&self, fields: &[Field]) -> Result<Map<String, Value>, Failure> {
        let render = |field: &Field| Ok((field.name.value.clone(), self.data(&field.value)?));
        fields.iter().map(render).collect()
    }

    fn optional(&self, template: Option<&Template>) -> Result<Option<String>, Failure> {
        template.map(|template| self.text(template)).transpose()
    }

    fn text(&self, template: &Template) -> Result<String, Failure> {
        if !self.preview {
            return template.render(self.scope);
        }
        let parts = template.parts().map(|part| match part {
            Part::Text(text) => text.to_owned(),
            Part::Expr(expr) => to_text(&self.foresee(expr)).into_owned(),
        });
        Ok(parts.collect())
    }

    /// `has(x)` of an unsettled `x` evaluates, but to a guess, so the references are asked first.
    fn foresee(&self, expr: &Expr) -> Value {
        let mut known = true;
        expr.each_reference(&mut |reference| known &= self.scope.knows(reference));
        match expr.eval(self.scope) {
            Ok(value) if known => value.into_owned(),
            _ => NOT_YET_KNOWN.into(),
        }
    }
}

fn each<T, U>(items: &[T], render: impl Fn(&T) -> Result<U, Failure>) -> Result<Vec<U>, Failure> {
    items.iter().map(render).collect()
}
