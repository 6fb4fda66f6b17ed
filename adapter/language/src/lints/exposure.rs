//! Ways for private data to reach a model or a host that no law refuses.

use std::cell::LazyCell;

use super::lint_task;
use crate::Diagnostic;
use crate::laws::survey::{Effects, Survey};
use crate::laws::trifecta;
use crate::model::Verb;

pub(super) fn check(survey: &Survey, lints: &mut Vec<Diagnostic>) {
    let gated = LazyCell::new(|| trifecta::gated(survey.workflow));
    for task in &survey.workflow.tasks {
        let Some(prompting) = task.verb.prompting() else {
            continue;
        };
        for text in prompting.system.iter().chain([&prompting.prompt]) {
            if holds_a_private_key(text.text()) {
                lints.push(lint_task(
                    "egress/001",
                    task,
                    task.verb_span,
                    "the prompt holds a private key",
                ));
            }
        }
        let effects = survey.effects(task.id);
        let can_be_turned = matches!(task.verb, Verb::Agent(_))
            && effects.any(Effects::READ)
            && effects.any(Effects::INGRESS);
        if can_be_turned && trifecta::can_leak(&survey.permits) && !gated[task.id.index()] {
            let message = format!(
                "`{}` can read private files, take in outside content and send data out",
                task.name
            );
            lints.push(lint_task("egress/002", task, task.verb_span, message));
        }
    }
}

fn holds_a_private_key(text: &str) -> bool {
    const END: &str = "PRIVATE KEY-----";
    let headers = |text| str::split(text, "-----BEGIN ").skip(1);
    text.contains(END) && headers(text).any(|rest| rest.lines().take(1).any(|it| it.contains(END)))
}
