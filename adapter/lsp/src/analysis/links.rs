//! The files and pages that a workflow names.

use std::path::PathBuf;

use holdpoint_language::model::Verb;
use holdpoint_language::{Name, Span, Task, Workflow, beside};

pub(crate) struct Link {
    pub(crate) span: Span,
    pub(crate) target: Target,
}

pub(crate) enum Target {
    File(PathBuf),
    Page(String),
}

/// The links of one task: its child, prompts, schema and skills, and an address that it fetches.
pub(crate) fn in_task(workflow: &Workflow, task: &Task) -> Vec<Link> {
    let files = files(&task.verb).map(|path| Link {
        span: path.span,
        target: Target::File(beside(&workflow.path, path)),
    });
    files.chain(page(workflow, task)).collect()
}

fn files(verb: &Verb) -> impl Iterator<Item = &Name> {
    let prompts = verb.prompting().into_iter().flat_map(|prompting| {
        let system = prompting.system.as_ref().and_then(|it| it.file.as_deref());
        let schema = prompting.schema.as_ref().and_then(|it| it.file.as_ref());
        [prompting.prompt.file.as_deref(), system, schema]
    });
    let skills = match verb {
        Verb::Agent(agent) => agent.skills.as_slice(),
        _ => &[],
    };
    let child = verb.child().map(|child| &child.path);
    prompts
        .flatten()
        .chain(skills.iter().map(|skill| &skill.path))
        .chain(child)
}

fn page(workflow: &Workflow, task: &Task) -> Option<Link> {
    let argument = task.verb.as_invoke()?.arg("url")?;
    let address = argument.as_str()?;
    let start = argument.span.start + workflow.text()[argument.span.range()].find(address)?;
    let is_page = address.starts_with("https://") || address.starts_with("http://");
    is_page.then(|| Link {
        span: Span::new(start, start + address.len()),
        target: Target::Page(address.to_owned()),
    })
}
