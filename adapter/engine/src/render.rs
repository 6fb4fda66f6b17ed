//! Turns a task's verb into the call that it makes.

use std::borrow::Cow;
use std::cell::Cell;

use holdpoint_language::Task;
use holdpoint_language::expr::{Data, DataKind, Expr, Field, Part, Size, Template, to_text};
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
    Renderer::previewing(scope, model).call(task).ok()
}

pub(crate) struct Renderer<'a> {
    pub(crate) scope: &'a TaskScope<'a>,
    /// Takes the place of the workflow's default model.
    model: Option<&'a str>,
    /// A preview shows what it cannot evaluate as [`NOT_YET_KNOWN`], where a run would fail.
    preview: bool,
    /// All that it has rendered. Thousands of arguments can each repeat one large value.
    size: Cell<Size>,
}

impl<'a> Renderer<'a> {
    pub(crate) fn new(scope: &'a TaskScope<'a>, model: Option<&'a str>) -> Self {
        Self {
            scope,
            model,
            preview: false,
            size: Cell::default(),
        }
    }

    pub(crate) fn previewing(scope: &'a TaskScope<'a>, model: Option<&'a str>) -> Self {
        Self {
            preview: true,
            ..Self::new(scope, model)
        }
    }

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
            return self.take(data.eval(self.scope)?);
        }
        Ok(match &data.kind {
            DataKind::Scalar(value) => value.clone(),
            DataKind::Text(template) => match template.as_expr() {
                Some(expr) => self.take(self.foresee(expr))?,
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
            let text = template.render(self.scope)?;
            return self.count(Size::of_text(text.len())).map(|()| text);
        }
        let parts = template.parts().map(|part| {
            let text = match part {
                Part::Text(text) => text.to_owned(),
                Part::Expr(expr) => to_text(&self.foresee(expr)).into_owned(),
            };
            self.count(Size::of_text(text.len())).map(|()| text)
        });
        parts.collect()
    }

    /// Copies `value`, if there is room for it.
    fn take(&self, value: Cow<'_, Value>) -> Result<Value, Failure> {
        self.count(Size::of(&value)).map(|()| value.into_owned())
    }

    fn count(&self, more: Size) -> Result<(), Failure> {
        self.size.update(|size| size + more);
        self.size.get().check_rendered()
    }

    /// `has(x)` of an unsettled `x` evaluates, but to a guess, so the references are asked first.
    fn foresee<'e>(&'e self, expr: &'e Expr) -> Cow<'e, Value> {
        let mut known = true;
        expr.each_reference(&mut |reference| known &= self.scope.knows(reference));
        match expr.eval(self.scope) {
            Ok(value) if known => value,
            _ => Cow::Owned(NOT_YET_KNOWN.into()),
        }
    }
}

fn each<T, U>(items: &[T], render: impl Fn(&T) -> Result<U, Failure>) -> Result<Vec<U>, Failure> {
    items.iter().map(render).collect()
}
