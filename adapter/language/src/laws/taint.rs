//! Arguments and downloads that would run code, and the lifts that allow them.

use holdpoint_protocol::call::Program as RenderedProgram;
use url::Url;

use super::dispatch::{lifts, reenters};
use super::graph;
use super::origin::{Origins, dotted, is_untrusted, starts_with};
use super::resolve::Resolver;
use super::survey::{Effects, Survey};
use crate::expr::{Root, Template};
use crate::model::{Law, Lift, Program, Verb};
use crate::{Diagnostic, Task, permits};

pub(super) fn check(survey: &Survey, errors: &mut Vec<Diagnostic>) {
    for task in &survey.workflow.tasks {
        let origins = Origins::of(task);
        let resolver = Resolver::new(survey.workflow, &origins);
        let mut report = |finding: Diagnostic| errors.push(finding.in_task(&task.name));
        if let Verb::Exec(exec) = &task.verb
            && let Program::Command(argv) = &exec.program
        {
            blocklisted(argv).into_iter().for_each(&mut report);
            let arguments = argv
                .iter()
                .skip(1)
                .filter(|argument| argument.as_literal().is_none());
            arguments
                .filter_map(|argument| reentry(survey, &origins, &resolver, argument))
                .for_each(&mut report);
        }
        let download =
            fetched_url(task).and_then(|url| Some((url, Url::parse(&resolver.whole(url)?).ok()?)));
        let class = download
            .as_ref()
            .and_then(|(_, url)| permits::code_class(url));
        if let (Some((url, _)), Some(class), false) =
            (&download, class, lifts(task, Law::DataAsCode))
        {
            let help = "if it is only stored, add `lift: [{ law: data-as-code, because: \"…\" }]`; \
                        if it is run, fetch it in the `exec:` that runs it";
            let message = format!("this URL names {class}, which runs when it is loaded");
            report(Diagnostic::new("NIKA-SEC-008", url.span, message).with_help(help));
        }
        let is_inert =
            class.is_none() && download.is_some_and(|(url, _)| !reads_inputs(&origins, url));
        let may_download_code =
            survey.effects(task.id).any(Effects::FETCH) && task.verb.child().is_none() && !is_inert;
        task.lift
            .iter()
            .filter_map(|lift| idle(lift, &origins, may_download_code))
            .for_each(report);
    }
}

fn blocklisted(argv: &[Template]) -> Option<Diagnostic> {
    let words: Option<_> = argv
        .iter()
        .map(|word| word.as_literal().map(str::to_owned))
        .collect();
    let refusal = permits::check_blocklist(&RenderedProgram::Command(words?)).err()?;
    Some(Diagnostic::new(
        "NIKA-SEC-001",
        argv.first()?.span.to(argv.last()?.span),
        refusal.message,
    ))
}

fn reentry<'a>(
    survey: &Survey,
    origins: &Origins<'a>,
    resolver: &Resolver,
    argument: &'a Template,
) -> Option<Diagnostic> {
    let text = resolver
        .whole(argument)
        .filter(|text| reenters(&survey.permits, text))?;
    let source = dotted(origins.untrusted(argument)?);
    let message = format!(
        "`{source}` is untrusted, and its default gives `{text}`, which could make the program run another"
    );
    let help =
        format!("if you trust it, add `lift: [{{ law: taint, from: {source}, because: \"…\" }}]`");
    Some(Diagnostic::new("NIKA-AUTH-008", argument.span, message).with_help(help))
}

fn fetched_url(task: &Task) -> Option<&Template> {
    graph::arg(task, "url")
        .filter(|_| graph::calls(task, "nika:fetch"))?
        .as_template()
}

fn reads_inputs<'a>(origins: &Origins<'a>, template: &'a Template) -> bool {
    origins.of_template(template).into_iter().any(is_untrusted)
}

fn idle(lift: &Lift, origins: &Origins, may_download_code: bool) -> Option<Diagnostic> {
    let message = match (lift.law, &lift.from) {
        (Law::DataAsCode, _) if !may_download_code => {
            "this lift does nothing: the task cannot download code".to_owned()
        }
        (Law::Taint, Some(from)) => {
            let can_be_untrusted = |root: &Root| !matches!(root, Root::Const | Root::Secrets);
            let mut reached = origins.of_body().into_iter();
            if reached
                .any(|reference| can_be_untrusted(&reference.root) && starts_with(reference, from))
            {
                return None;
            }
            format!(
                "this lift does nothing: `{from}` is not an untrusted value that the task's `{}` uses",
                origins.task.verb.as_str()
            )
        }
        _ => return None,
    };
    Some(
        Diagnostic::new("NIKA-AUTH-011", lift.span, message)
            .with_help("remove it, so that the lifts that remain all matter"),
    )
}
