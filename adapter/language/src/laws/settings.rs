//! Models must name a known provider, and a run that declares no randomness must use none.

use super::graph;
use crate::catalogue::{self, PROVIDERS};
use crate::expr::Template;
use crate::model::Entropy;
use crate::{Diagnostic, Edit, Fix, Task, Workflow, suggest};

pub(super) fn check(workflow: &Workflow, errors: &mut Vec<Diagnostic>) {
    errors.extend(workflow.model.as_ref().and_then(unknown_provider));
    let forbids_randomness = workflow
        .run
        .entropy
        .is_some_and(|entropy| entropy.value == Entropy::None);
    for task in &workflow.tasks {
        let model = task
            .verb
            .prompting()
            .and_then(|prompting| prompting.model.as_ref());
        let randomness = forbids_randomness.then(|| randomness(task)).flatten();
        let findings = model
            .and_then(unknown_provider)
            .into_iter()
            .chain(randomness);
        errors.extend(findings.map(|finding| finding.in_task(&task.name)));
    }
}

fn unknown_provider(template: &Template) -> Option<Diagnostic> {
    let model = template
        .as_literal()
        .filter(|model| catalogue::split_model(model).is_none())?;
    let ids = || PROVIDERS.iter().map(|provider| provider.id);
    let (message, meant) = match model.split_once('/') {
        Some((id, name)) if !name.is_empty() => (
            format!("`{id}` is not a provider"),
            suggest::nearest(id, ids()).map(|id| (id, name)),
        ),
        _ => {
            let provider = PROVIDERS
                .iter()
                .find(|provider| provider.models.contains(&model));
            (
                format!("a model is written `provider/name`, not `{model}`"),
                provider.map(|provider| (provider.id, model)),
            )
        }
    };
    let finding = Diagnostic::new("NIKA-PROVIDER-001", template.span, message);
    Some(match meant.map(|(id, name)| format!("{id}/{name}")) {
        Some(meant) => {
            let edit = Edit::replace(template.span, crate::edit::quote(&meant));
            finding
                .with_help(format!("did you mean `{meant}`?"))
                .with_fix(Fix::suggested(format!("Change to `{meant}`"), vec![edit]))
        }
        None => finding.with_help(format!(
            "the providers are {}",
            ids().collect::<Vec<_>>().join(", ")
        )),
    })
}

fn randomness(task: &Task) -> Option<Diagnostic> {
    let jitters = task
        .retry
        .as_ref()
        .filter(|retry| retry.jitter && retry.max_attempts > 1 && retry.backoff_ms > 0);
    let (span, source, help) = match jitters {
        Some(retry) => (
            retry.span,
            "the jitter of a retry",
            "set `jitter: false`, or use `entropy: { seeded: N }`",
        ),
        None if graph::calls(task, "nika:uuid") => (
            task.verb.tool()?.span,
            "`nika:uuid`",
            "use `entropy: { seeded: N }`",
        ),
        None => return None,
    };
    let message = format!("the run declares `entropy: none`, but {source} is random");
    Some(Diagnostic::new("NIKA-PARSE-028", span, message).with_help(help))
}
