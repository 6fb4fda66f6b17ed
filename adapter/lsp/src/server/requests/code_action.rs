//! `textDocument/codeAction`: the checker's own fixes.

use holdpoint_language::{Checked, Edit, Span, fix};
use lsp_types::{CodeAction, CodeActionKind, CodeActionParams, CodeActionResponse};

use crate::server::documents::Snapshot;
use crate::server::{Server, diagnostics, to_lsp};

pub(crate) const FIX_ALL: CodeActionKind = CodeActionKind::new("source.fixAll.holdpoint");

/// The most fixes in one answer, however much is selected.
const MAX_FIXES: usize = 50;

pub(crate) fn handle(server: &Server, params: &CodeActionParams) -> Option<CodeActionResponse> {
    let file = server.snapshot(&params.text_document.uri)?;
    let is_asked_for = |kind: CodeActionKind| {
        let only = params.context.only.as_ref()?;
        Some(
            only.iter()
                .any(|wanted| kind.as_str().starts_with(wanted.as_str())),
        )
    };
    let mut actions = Vec::new();
    if is_asked_for(CodeActionKind::QUICKFIX).unwrap_or(true) {
        actions = quick_fixes(server, &file, file.text.span(params.range));
    }
    // It checks the file again for each round, which is too much for every move of the cursor.
    if is_asked_for(FIX_ALL).unwrap_or(false) {
        actions.extend(fix_all(server, &file));
    }
    Some(actions.into_iter().map(Into::into).collect())
}

fn quick_fixes(server: &Server, file: &Snapshot, selected: Span) -> Vec<CodeAction> {
    let session = server.session();
    let findings = diagnostics::findings(&file.checked, &session.settings);
    let findings = findings.filter(|it| it.diagnostic.span.meets(selected));
    let fixes = findings.flat_map(|finding| {
        finding
            .diagnostic
            .fixes
            .iter()
            .map(move |fix| (finding, fix))
    });
    let mut converter = diagnostics::Converter::new(file);
    let mut offered = Vec::new();
    let mut actions = Vec::new();
    for (finding, fix) in fixes.take(MAX_FIXES) {
        // Several findings may share a fix, as missing permits do.
        if offered.contains(&fix) {
            continue;
        }
        offered.push(fix);
        actions.push(CodeAction {
            diagnostics: Some(converter.convert(finding)),
            is_preferred: fix.safe.then_some(true),
            ..action(
                server,
                file,
                CodeActionKind::QUICKFIX,
                &fix.title,
                &fix.edits,
            )
        });
    }
    actions
}

fn fix_all(server: &Server, file: &Snapshot) -> Option<CodeAction> {
    let overlay = server.session().documents.overlay();
    let text = file.text.as_str();
    let fixed = fix(&file.workflow().path, text, &overlay, Checked::safe_fixes);
    let edit = Edit::replace(Span::new(0, text.len()), fixed.checked.workflow.text());
    (!fixed.applied.is_empty())
        .then(|| action(server, file, FIX_ALL, "Make all safe fixes", &[edit]))
}

fn action(
    server: &Server,
    file: &Snapshot,
    kind: CodeActionKind,
    title: &str,
    edits: &[Edit],
) -> CodeAction {
    CodeAction {
        title: title.to_owned(),
        kind: Some(kind),
        edit: Some(to_lsp::workspace_edit(
            server.abilities(),
            [(&**file, edits)],
        )),
        ..CodeAction::default()
    }
}
