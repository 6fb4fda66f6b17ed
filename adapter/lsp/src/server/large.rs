//! Routes the requests whose answers grow with the file, and writes those straight to bytes.
//!
//! tower-lsp first turns an answer into a tree of values, which takes many times its size.

use std::future::{Ready, ready};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use lsp_types::TextDocumentIdentifier;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tower_lsp::jsonrpc::{self, Id, Request};

use super::Server;
use super::requests::{
    document_symbol, folding_range, inlay_hint, semantic_document, semantic_tokens,
};

/// The content of a response.
type Answer = BoxFuture<'static, serde_json::Result<Vec<u8>>>;

/// `None` for any other request, and for wrong parameters, which the service refuses.
pub(super) fn answer(server: &Server, request: &Request) -> Option<Answer> {
    match request.method() {
        "textDocument/documentSymbol" => route(server, request, |server, params| async move {
            document_symbol::handle(&server, &params)
        }),
        "textDocument/foldingRange" => route(server, request, |server, params| async move {
            folding_range::handle(&server, &params)
        }),
        "textDocument/inlayHint" => route(server, request, |server, params| async move {
            inlay_hint::handle(&server, &params).await
        }),
        "textDocument/semanticTokens/full" => route(server, request, |server, params| async move {
            semantic_tokens::full(&server, &params)
        }),
        semantic_document::METHOD => route(server, request, |server, params| async move {
            semantic_document::handle(&server, &params)
        }),
        _ => None,
    }
}

/// Stands for a method of our own in the service, so that it refuses wrong parameters, and a
/// request before `initialize` or after `shutdown`, as it does for the standard ones.
pub(super) fn unanswered(_: &Server, _: TextDocumentIdentifier) -> Ready<jsonrpc::Result<()>> {
    ready(Err(jsonrpc::Error::method_not_found()))
}

fn route<P: DeserializeOwned, F>(
    server: &Server,
    request: &Request,
    handle: fn(Server, P) -> F,
) -> Option<Answer>
where
    F: Future<Output: Serialize> + Send + 'static,
{
    #[derive(Serialize)]
    struct Response<T> {
        jsonrpc: &'static str,
        result: T,
        id: Id,
    }
    let (jsonrpc, id) = ("2.0", request.id()?.clone());
    let result = handle(server.clone(), P::deserialize(request.params()?).ok()?);
    let written = result.map(move |result| {
        serde_json::to_vec(&Response {
            jsonrpc,
            result,
            id,
        })
    });
    Some(written.boxed())
}
