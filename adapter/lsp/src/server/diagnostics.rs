//! The checker's findings, as the client shows them.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use holdpoint_language::{Checked, Diagnostic, Related, Source};
use lsp_types::{DiagnosticRelatedInformation, DiagnosticSeverity, Location, NumberOrString, Url};

use super::documents::{File, Snapshot};
use super::settings::Settings;
use super::text::Text;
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
    let mut converter = Converter::new(file);
    findings
        .flat_map(|finding| converter.convert(finding))
        .collect()
}

/// Converts one file's findings, indexing the lines of each other file that they point into once.
pub(super) struct Converter<'a> {
    file: &'a File,
    /// By path and length, since a file that is read as a prompt loses its carriage returns.
    others: HashMap<(&'a Path, usize), Text>,
}

impl<'a> Converter<'a> {
    pub(super) fn new(file: &'a File) -> Self {
        let others = HashMap::new();
        Self { file, others }
    }

    /// One diagnostic for each code that the finding answers to, as `check --json` lists it.
    pub(super) fn convert(&mut self, finding: Finding<'a>) -> Vec<lsp_types::Diagnostic> {
        let Finding {
            diagnostic,
            severity,
        } = finding;
        let related = diagnostic.related.iter().filter_map(|related| {
            Some(DiagnosticRelatedInformation {
                location: self.location(related)?,
                message: related.message.clone(),
            })
        });
        let related = Some(related.collect::<Vec<_>>()).filter(|all| !all.is_empty());
        let converted = diagnostic.codes().map(|code| lsp_types::Diagnostic {
            range: self.file.text.range(diagnostic.span),
            severity: Some(severity),
            code: Some(NumberOrString::String(code.to_owned())),
            source: Some("holdpoint".to_owned()),
            message: match &diagnostic.help {
                Some(help) => format!("{}\nhelp: {help}", diagnostic.message),
                None => diagnostic.message.clone(),
            },
            related_information: related.clone(),
            ..lsp_types::Diagnostic::default()
        });
        converted.collect()
    }

    fn location(&mut self, related: &'a Related) -> Option<Location> {
        let Some(Source { path, text }) = &related.file else {
            return Some(to_lsp::location(self.file, related.span));
        };
        let known = self.others.entry((path, text.len()));
        let text = known.or_insert_with(|| self.file.text.like(Arc::clone(text)));
        Some(Location::new(
            Url::from_file_path(path).ok()?,
            text.range(related.span),
        ))
    }
}
