//! Routes each method of the protocol to its handler, but for those that [`super::large`] takes.

use lsp_types as lsp;
use tower_lsp::LanguageServer;
use tower_lsp::jsonrpc::Result;

use super::{Server, requests};

#[tower_lsp::async_trait]
impl LanguageServer for Server {
    async fn initialize(&self, params: lsp::InitializeParams) -> Result<lsp::InitializeResult> {
        Ok(requests::initialize::handle(self, params))
    }

    async fn initialized(&self, _: lsp::InitializedParams) {
        if self.abilities().configuration {
            tokio::spawn(self.clone().fetch_first_settings());
        }
    }

    async fn shutdown(&self) -> Result<()> {
        Ok(())
    }

    async fn did_open(&self, params: lsp::DidOpenTextDocumentParams) {
        let lsp::TextDocumentItem {
            uri, version, text, ..
        } = params.text_document;
        self.update(|session| session.documents.open(uri, version, text));
    }

    async fn did_change(&self, params: lsp::DidChangeTextDocumentParams) {
        let lsp::VersionedTextDocumentIdentifier { uri, version } = params.text_document;
        self.update(|session| {
            session
                .documents
                .change(&uri, version, params.content_changes);
        });
    }

    async fn did_close(&self, params: lsp::DidCloseTextDocumentParams) {
        self.update(|session| session.documents.close(&params.text_document.uri));
    }

    async fn did_change_watched_files(&self, _: lsp::DidChangeWatchedFilesParams) {
        self.update(|session| session.documents.notice_disk());
    }

    async fn did_change_configuration(&self, params: lsp::DidChangeConfigurationParams) {
        self.change_settings(&params.settings);
    }

    async fn did_change_workspace_folders(&self, params: lsp::DidChangeWorkspaceFoldersParams) {
        let paths = |folders: Vec<lsp::WorkspaceFolder>| {
            folders
                .into_iter()
                .filter_map(|folder| folder.uri.to_file_path().ok())
        };
        let removed: Vec<_> = paths(params.event.removed).collect();
        let folders = &mut self.session().folders;
        folders.retain(|folder| !removed.contains(folder));
        folders.extend(paths(params.event.added));
    }

    async fn completion(
        &self,
        params: lsp::CompletionParams,
    ) -> Result<Option<lsp::CompletionResponse>> {
        Ok(requests::completion::handle(self, &params))
    }

    async fn signature_help(
        &self,
        params: lsp::SignatureHelpParams,
    ) -> Result<Option<lsp::SignatureHelp>> {
        Ok(requests::signature_help::handle(self, &params))
    }

    async fn hover(&self, params: lsp::HoverParams) -> Result<Option<lsp::Hover>> {
        Ok(requests::hover::handle(self, &params).await)
    }

    async fn goto_definition(
        &self,
        params: lsp::GotoDefinitionParams,
    ) -> Result<Option<lsp::GotoDefinitionResponse>> {
        Ok(requests::definition::handle(self, &params))
    }

    async fn references(&self, params: lsp::ReferenceParams) -> Result<Option<Vec<lsp::Location>>> {
        Ok(requests::references::handle(self, &params).await)
    }

    async fn document_highlight(
        &self,
        params: lsp::DocumentHighlightParams,
    ) -> Result<Option<Vec<lsp::DocumentHighlight>>> {
        Ok(requests::document_highlight::handle(self, &params))
    }

    async fn prepare_rename(
        &self,
        params: lsp::TextDocumentPositionParams,
    ) -> Result<Option<lsp::PrepareRenameResponse>> {
        Ok(requests::rename::prepare(self, &params))
    }

    async fn rename(&self, params: lsp::RenameParams) -> Result<Option<lsp::WorkspaceEdit>> {
        requests::rename::handle(self, &params).await
    }

    async fn symbol(
        &self,
        params: lsp::WorkspaceSymbolParams,
    ) -> Result<Option<Vec<lsp::SymbolInformation>>> {
        Ok(requests::workspace_symbol::handle(self, &params).await)
    }

    async fn prepare_call_hierarchy(
        &self,
        params: lsp::CallHierarchyPrepareParams,
    ) -> Result<Option<Vec<lsp::CallHierarchyItem>>> {
        Ok(requests::call_hierarchy::prepare(self, &params))
    }

    async fn incoming_calls(
        &self,
        params: lsp::CallHierarchyIncomingCallsParams,
    ) -> Result<Option<Vec<lsp::CallHierarchyIncomingCall>>> {
        Ok(requests::call_hierarchy::incoming(self, &params))
    }

    async fn outgoing_calls(
        &self,
        params: lsp::CallHierarchyOutgoingCallsParams,
    ) -> Result<Option<Vec<lsp::CallHierarchyOutgoingCall>>> {
        Ok(requests::call_hierarchy::outgoing(self, &params))
    }

    async fn selection_range(
        &self,
        params: lsp::SelectionRangeParams,
    ) -> Result<Option<Vec<lsp::SelectionRange>>> {
        Ok(requests::selection_range::handle(self, &params))
    }

    async fn document_link(
        &self,
        params: lsp::DocumentLinkParams,
    ) -> Result<Option<Vec<lsp::DocumentLink>>> {
        Ok(requests::document_link::handle(self, &params))
    }

    async fn semantic_tokens_range(
        &self,
        params: lsp::SemanticTokensRangeParams,
    ) -> Result<Option<lsp::SemanticTokensRangeResult>> {
        Ok(requests::semantic_tokens::range(self, &params))
    }

    async fn code_action(
        &self,
        params: lsp::CodeActionParams,
    ) -> Result<Option<lsp::CodeActionResponse>> {
        Ok(requests::code_action::handle(self, &params))
    }

    async fn code_lens(&self, params: lsp::CodeLensParams) -> Result<Option<Vec<lsp::CodeLens>>> {
        Ok(requests::code_lens::handle(self, &params).await)
    }

    async fn inline_value(
        &self,
        params: lsp::InlineValueParams,
    ) -> Result<Option<Vec<lsp::InlineValue>>> {
        Ok(requests::inline_value::handle(self, &params))
    }
}
