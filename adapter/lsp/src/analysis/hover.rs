//! Documentation and inferred types for whatever is under the cursor.

use holdpoint_language::catalogue::{self, Context, Shape};
use holdpoint_language::expr::{Expr, ExprKind, Reference, Root};
use holdpoint_language::model::SecretSource;
use holdpoint_language::types::Type;
use holdpoint_language::{Span, Task, TaskId, Workflow};
use holdpoint_protocol::preview::start_of;

use super::callee::Callee;
use super::cursor::{Cursor, Role};
use super::expectation::Expectation;
use super::island::{OpenIsland, function_named};
use super::markup::{Markup, brief};
use super::symbol::{self, Kind, Symbol};
use super::templates::reference_at;
use super::{dependencies, outline, vocabulary};

/// How many bytes of a constant or a default are shown.
const VALUE_BYTES: usize = 400;
/// How many of a task's neighbours are named.
const NEIGHBOURS: usize = 12;

pub(crate) struct Hover {
    pub(crate) span: Span,
    pub(crate) markup: Markup,
    /// The task that it is about, whose last run belongs under it.
    pub(crate) task: Option<TaskId>,
}

pub(crate) fn at(workflow: &Workflow, offset: usize) -> Option<Hover> {
    // A child's output is described as the path that reads it.
    let named = symbol::at(workflow, offset);
    if let Some((symbol, span)) = named.filter(|(it, _)| !matches!(it.kind, Kind::Returned(_))) {
        let task = workflow
            .task_id(&symbol.name)
            .filter(|_| symbol.kind == Kind::Task);
        let markup = describe_symbol(workflow, &symbol)?;
        return Some(Hover { span, markup, task });
    }
    let (span, markup) = in_reference(workflow, offset).or_else(|| on_word(workflow, offset))?;
    let task = None;
    Some(Hover { span, markup, task })
}

fn describe_symbol(workflow: &Workflow, symbol: &Symbol) -> Option<Markup> {
    let (workflow, Symbol { kind, name }) = symbol::origin(workflow, symbol);
    let typed =
        |root: &str, ty: &Type| Markup::default().code(format!("{root}.{name}: {}", brief(ty)));
    Some(match kind {
        Kind::Task => describe_task(workflow, workflow.task(&name)?),
        Kind::Input => {
            let input = workflow.inputs.get(&name)?;
            let markup = typed("inputs", &input.ty).text(input.description.as_deref());
            match &input.default {
                Some(value) => markup.prose("Default:").code(start_of(value, VALUE_BYTES)),
                None if input.required => markup.prose("The caller must supply it."),
                None => markup.prose("The caller may leave it out."),
            }
        }
        Kind::Constant => {
            let constant = workflow.constants.get(&name)?;
            let ty = constant
                .ty
                .clone()
                .unwrap_or_else(|| Type::of_value(&constant.value));
            let markup = typed("const", &ty).text(constant.description.as_deref());
            markup.code(start_of(&constant.value, VALUE_BYTES))
        }
        Kind::Secret => {
            let source = match &workflow.secrets.get(&name)?.source {
                SecretSource::Env(key) => format!("Read from the environment variable {key}."),
                SecretSource::File(path) => format!("Read from the file {path}."),
                SecretSource::Vault(key) => format!("Kept in a vault, under {key}."),
            };
            typed("secrets", &Type::STRING).text(source.as_str())
        }
        Kind::Output => {
            let output = workflow.outputs.get(&name)?;
            let ty = workflow.type_of_output(output);
            typed("outputs", &ty).text(output.description.as_deref())
        }
        Kind::Group => {
            let members = workflow.groups.get(&name)?.iter().copied();
            let heading = Markup::default().code(format!("group.{name}"));
            heading.text(list(workflow, "Members", members).as_deref())
        }
        Kind::Binding(task) => {
            let value = workflow[task].binding(&name)?;
            let written = workflow.text()[value.span.range()].trim();
            let markup = typed("with", &workflow.type_of_data(Some(&workflow[task]), value));
            markup.code(&written[..written.floor_char_boundary(VALUE_BYTES)])
        }
        Kind::Extract(task) => {
            let task = &workflow[task];
            let binding = task.extract.iter().find(|it| it.name.value == name)?;
            let heading = Markup::default().code(format!("tasks.{}.{name}", task.name));
            let heading = heading.prose("Taken from the task's output by the jq program:");
            heading.code(binding.program.as_str())
        }
        Kind::Argument(_) | Kind::Returned(_) => return None,
    })
}

fn describe_task(workflow: &Workflow, task: &Task) -> Markup {
    let output = match (task.field_type("output"), Callee::of(task)) {
        (Type::Unknown, Some(callee)) => callee.result,
        (ty, _) => brief(&ty),
    };
    let producers = dependencies::producers(workflow, task).into_keys();
    let consumers = task.dependants.iter().copied();
    Markup::default()
        .code(format!(
            "{}: {} -> {output}",
            task.name,
            outline::action(task)
        ))
        .text(list(workflow, "Waits for", producers).as_deref())
        .text(list(workflow, "Needed by", consumers).as_deref())
}

fn list(
    workflow: &Workflow,
    title: &str,
    tasks: impl ExactSizeIterator<Item = TaskId>,
) -> Option<String> {
    let more = match tasks.len().saturating_sub(NEIGHBOURS) {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    let names: Vec<_> = tasks
        .take(NEIGHBOURS)
        .map(|id| workflow[id].name.as_str())
        .collect();
    (!names.is_empty()).then(|| format!("{title}: {}{more}", names.join(", ")))
}

/// A root, or a step of a path that no declaration names.
fn in_reference(workflow: &Workflow, offset: usize) -> Option<(Span, Markup)> {
    let (task, reference) = reference_at(workflow, offset)?;
    let typed = |steps: usize| {
        let prefix = Reference {
            steps: reference.steps[..steps].to_vec(),
            ..reference.clone()
        };
        let (span, kind) = (prefix.span(), ExprKind::Reference(prefix));
        let ty = workflow.type_of(task, &Expr { span, kind });
        Markup::default().code(format!("{}: {}", reference.prefix(steps), brief(&ty)))
    };
    if reference.root_span.touches(offset) {
        let heading = if reference.root.is_namespace() {
            Markup::default().code(reference.root.as_str())
        } else {
            typed(0)
        };
        return Some((
            reference.root_span,
            heading.prose(vocabulary::root(&reference.root)?),
        ));
    }
    let mut keys = (1..)
        .zip(&reference.steps)
        .filter_map(|(steps, step)| Some((steps, step.key()?)));
    let (steps, key) = keys.find(|(_, key)| key.span.touches(offset))?;
    let doc = vocabulary::record_field(key).filter(|_| reference.root == Root::Tasks && steps == 2);
    Some((key.span, doc.into_iter().fold(typed(steps), Markup::prose)))
}

/// A key, a function, or a value that the catalogue knows.
fn on_word(workflow: &Workflow, offset: usize) -> Option<(Span, Markup)> {
    let cursor = Cursor::at(workflow, offset)?;
    if let Some(island) = OpenIsland::at(&cursor) {
        let function = function_named(&workflow.text()[island.word.range()])?;
        return Some((island.word, vocabulary::function(function).describe()));
    }
    let span = cursor.word().filter(|word| !word.is_empty())?;
    let word = &workflow.text()[span.range()];
    let heading = Markup::default().code(word);
    let markup = match (cursor.role, cursor.expectation()?) {
        (Role::Key | Role::Either, Expectation::Shape(Shape::Block(block))) => {
            heading.prose(block.key(word)?.doc)
        }
        (Role::Key | Role::Either, Expectation::Shape(Shape::Args)) => {
            let mut parameters = Callee::of(cursor.task()?)?.parameters.into_iter();
            let parameter = parameters.find(|parameter| parameter.name == word)?;
            Markup::default()
                .code(parameter.label())
                .then(parameter.doc)
        }
        (_, Expectation::Shape(Shape::Tool) | Expectation::ToolPattern) => {
            Callee::builtin(catalogue::builtin(word)?).describe()
        }
        (_, Expectation::Shape(Shape::Path)) => {
            let task = cursor.task().filter(|task| task.verb.child().is_some())?;
            Callee::of(task)?.describe()
        }
        (_, Expectation::Shape(Shape::Model)) => {
            heading.then(vocabulary::provider(catalogue::split_model(word)?.0))
        }
        (_, Expectation::Code) => heading.then(vocabulary::code(catalogue::code(word)?)),
        (_, Expectation::Predicate) => heading.prose(
            Context::PREDICATES
                .iter()
                .find(|(name, _)| *name == word)?
                .1,
        ),
        _ => return None,
    };
    Some((span, markup))
}
