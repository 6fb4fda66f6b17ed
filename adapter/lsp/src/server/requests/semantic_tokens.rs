//! `textDocument/semanticTokens/full` and `/range`.

use holdpoint_language::Span;
use lsp_types::{
    Position, Range, SemanticToken, SemanticTokenType, SemanticTokens, SemanticTokensLegend,
    SemanticTokensParams, SemanticTokensRangeParams, SemanticTokensRangeResult,
    SemanticTokensResult,
};

use crate::analysis::tokens::{self, Token};
use crate::server::Server;
use crate::server::documents::Snapshot;

const TYPES: [(Token, SemanticTokenType); 11] = [
    (Token::Delimiter, SemanticTokenType::MACRO),
    (Token::Namespace, SemanticTokenType::NAMESPACE),
    (Token::Task, SemanticTokenType::CLASS),
    (Token::Input, SemanticTokenType::PARAMETER),
    (Token::Variable, SemanticTokenType::VARIABLE),
    (Token::Property, SemanticTokenType::PROPERTY),
    (Token::Function, SemanticTokenType::FUNCTION),
    (Token::Keyword, SemanticTokenType::KEYWORD),
    (Token::Operator, SemanticTokenType::OPERATOR),
    (Token::String, SemanticTokenType::STRING),
    (Token::Number, SemanticTokenType::NUMBER),
];

pub(crate) fn legend() -> SemanticTokensLegend {
    SemanticTokensLegend {
        token_types: TYPES.map(|(_, name)| name).to_vec(),
        token_modifiers: Vec::new(),
    }
}

pub(crate) fn full(server: &Server, params: &SemanticTokensParams) -> Option<SemanticTokensResult> {
    let file = server.snapshot(&params.text_document.uri)?;
    Some(encode(&file, Span::new(0, file.text.as_str().len())).into())
}

pub(crate) fn range(
    server: &Server,
    params: &SemanticTokensRangeParams,
) -> Option<SemanticTokensRangeResult> {
    let file = server.snapshot(&params.text_document.uri)?;
    Some(encode(&file, file.text.span(params.range)).into())
}

fn encode(file: &Snapshot, within: Span) -> SemanticTokens {
    let mut data = Vec::new();
    let mut last = Position::default();
    for token in tokens::within(file.workflow(), within) {
        // A token may not cross lines, so a folded string is coloured on its first.
        let first_line = file.text.as_str()[token.span.range()]
            .split(['\r', '\n'])
            .next();
        let end = token.span.start + first_line.map_or(0, str::len);
        let Range { start, end } = file.text.range(Span::new(token.span.start, end));
        let origin = if start.line == last.line {
            last.character
        } else {
            0
        };
        let index = (0..).zip(TYPES).find(|(_, (kind, _))| *kind == token.value);
        data.push(SemanticToken {
            delta_line: start.line - last.line,
            delta_start: start.character - origin,
            length: end.character - start.character,
            token_type: index.map_or(0, |(index, _)| index),
            token_modifiers_bitset: 0,
        });
        last = start;
    }
    SemanticTokens {
        result_id: None,
        data,
    }
}
