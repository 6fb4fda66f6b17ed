//! `textDocument/signatureHelp`.

use lsp_types::{
    ParameterInformation, ParameterLabel, SignatureHelp, SignatureHelpParams, SignatureInformation,
};

use crate::analysis::signature::{self, Signature};
use crate::server::{Server, to_lsp};

pub(crate) fn handle(server: &Server, params: &SignatureHelpParams) -> Option<SignatureHelp> {
    let (file, offset) = server.locate(&params.text_document_position_params)?;
    let Signature { callee, active } = signature::at(file.workflow(), offset)?;
    let as_markdown = server.abilities().markdown_in_signature;
    let parameters = callee
        .parameters
        .iter()
        .map(|parameter| ParameterInformation {
            label: ParameterLabel::Simple(parameter.label()),
            documentation: to_lsp::documentation(&parameter.doc, as_markdown),
        });
    Some(SignatureHelp {
        signatures: vec![SignatureInformation {
            label: callee.signature(),
            documentation: to_lsp::documentation(&callee.doc, as_markdown),
            parameters: Some(parameters.collect()),
            active_parameter: None,
        }],
        active_signature: Some(0),
        active_parameter: active.and_then(|index| index.try_into().ok()),
    })
}
