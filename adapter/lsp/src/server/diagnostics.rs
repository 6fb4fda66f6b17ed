//! The checker's findings, as the client shows them.

use holdpoint_language::{Checked, Diagnostic};
use lsp_types::{DiagnosticRelatedInformation, DiagnosticSeverity, NumberOrString};

use super::documents::{File, Snapshot};
use super::settings::Settings;
use super::to_lsp;

/// The most findings that are published for one document. Errors come before lints.
const MAX_DIAGNOSTICS: usize = 1_000;

#[derive(Clone, Copy)]
pub(super) struct Finding<'a> {
    pub(super) diagnostic: &'a Diagnostic,
    severity: DiagnosticSeverity,
}

/// The errors, and the lints that are not turned off.
pub(super) fn findings<'a>(
    checked: &'a Checked,
    settings: &'a Settings,
) -> impl Iterator<Item = Finding<'a>> {
    let rated = |severity| {
        move |diagnostic| Finding {
            diagnostic,
            severity,
        }
    };
    let lints = checked
        .lints
        .iter()
        .filter(|lint| settings.shows(lint.code));
    let errors = checked.errors.iter().map(rated(DiagnosticSeverity::ERROR));
    errors.chain(lints.map(rated(DiagnosticSeverity::WARNING)))
}

pub(super) fn of(file: &Snapshot, settings: &Settings) -> Vec<lsp_types::Diagnostic> {
    let findings = findings(&file.checked, settings).take(MAX_DIAGNOSTICS);
    findings.flat_map(|finding| finding.to_lsp(file)).collect()
}

impl Finding<'_> {
    /// One diagnostic for each code that the finding answers to, as `check --json` lists it.
    pub(super) fn to_lsp(self, file: &File) -> impl Iterator<Item = lsp_types::Diagnostic> {
        let Self {
            diagnostic,
            severity,
        } = self;
        diagnostic.codes().map(move |code| {
            let related = diagnostic
                .related
                .iter()
                .filter(|related| related.file.is_none())
                .map(|related| DiagnosticRelatedInformation {
                    location: to_lsp::location(file, related.span),
                    message: related.message.clone(),
                });
            lsp_types::Diagnostic {
                range: file.text.range(diagnostic.span),
                severity: Some(severity),
                code: Some(NumberOrString::String(code.to_owned())),
                source: Some("holdpoint".to_owned()),
                message: match &diagnostic.help {
                    Some(help) => format!("{}\nhelp: {help}", diagnostic.message),
                    None => diagnostic.message.clone(),
                },
                related_information: Some(related.collect::<Vec<_>>())
                    .filter(|all| !all.is_empty()),
                ..lsp_types::Diagnostic::default()
            }
        })
    }
}
