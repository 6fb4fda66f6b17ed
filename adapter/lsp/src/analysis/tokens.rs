//! What each part of a `${{ }}` is, for colouring.

use holdpoint_language::expr::{Expr, ExprKind, Island, Step};
use holdpoint_language::{Span, Spanned, Task, Workflow};
use serde_json::Value;

use super::island::{function_named, is_name_part};
use super::symbol::{Kind, names_in};
use super::templates::each_template;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Token {
    Delimiter,
    Namespace,
    Task,
    Input,
    Variable,
    Property,
    Function,
    Keyword,
    Operator,
    String,
    Number,
}

/// The tokens of the islands that touch `within`, in order and with no overlap.
pub(crate) fn within(workflow: &Workflow, within: Span) -> Vec<Spanned<Token>> {
    let mut tokens = Vec::new();
    each_template(workflow, within, &mut |task, template| {
        let islands = template
            .islands()
            .iter()
            .filter(|_| template.file.is_none());
        for island in islands.filter(|it| it.span.meets(within)) {
            read_island(workflow, task, island, &mut tokens);
        }
    });
    tokens.sort_by_key(|token| token.span);
    tokens.dedup_by(|next, kept| next.span.start < kept.span.end);
    tokens
}

fn read_island(
    workflow: &Workflow,
    task: Option<&Task>,
    island: &Island,
    tokens: &mut Vec<Spanned<Token>>,
) {
    let Span { start, end } = island.span;
    let written = &workflow.text()[start..end];
    // Either delimiter may have been spelt with escapes.
    if !written.starts_with("${{") || !written.ends_with("}}") {
        return;
    }
    let mut parts = vec![
        Spanned::new(Token::Delimiter, Span::new(start, start + 3)),
        Spanned::new(Token::Delimiter, Span::new(end - 2, end)),
    ];
    island
        .expr
        .walk(&mut |expr| read_operand(workflow, task, expr, &mut parts));
    if island.expr.kind != ExprKind::Invalid {
        parts.sort_by_key(|part| part.span);
        for pair in parts.windows(2) {
            read_gap(
                workflow.text(),
                pair[0].span.end,
                pair[1].span.start,
                tokens,
            );
        }
    }
    tokens.append(&mut parts);
}

fn read_operand(
    workflow: &Workflow,
    task: Option<&Task>,
    expr: &Expr,
    parts: &mut Vec<Spanned<Token>>,
) {
    let mut add = |token, span| parts.push(Spanned::new(token, span));
    match &expr.kind {
        ExprKind::Literal(Value::String(_)) => add(Token::String, expr.span),
        ExprKind::Literal(Value::Number(_)) => add(Token::Number, expr.span),
        ExprKind::Literal(_) => add(Token::Keyword, expr.span),
        ExprKind::Select(_, steps) => {
            for key in steps.iter().filter_map(Step::key) {
                add(Token::Property, key.span);
            }
        }
        ExprKind::Reference(reference) => {
            let is_namespace = reference.root.is_namespace();
            let root = if is_namespace {
                Token::Namespace
            } else {
                Token::Variable
            };
            add(root, reference.root_span);
            let declared = names_in(workflow, task, reference).next();
            for key in reference.steps.iter().filter_map(Step::key) {
                let token = match declared.filter(|(_, name)| name.span == key.span) {
                    Some((Kind::Task | Kind::Group, _)) => Token::Task,
                    Some((Kind::Input, _)) => Token::Input,
                    Some(_) => Token::Variable,
                    None => Token::Property,
                };
                add(token, key.span);
            }
        }
        _ => {}
    }
}

/// The tree keeps no span for operators and function names: they are what lies between operands.
fn read_gap(text: &str, mut at: usize, end: usize, tokens: &mut Vec<Spanned<Token>>) {
    let is_operator = |letter: char| "!=<>&|?:".contains(letter);
    while let Some(rest) = text.get(at..end).filter(|rest| !rest.is_empty()) {
        let word = &rest[..rest.len() - rest.trim_start_matches(is_name_part).len()];
        let operator = rest.len() - rest.trim_start_matches(is_operator).len();
        let (token, length) = match word {
            "" if operator > 0 => (Some(Token::Operator), operator),
            "" => (None, rest.ceil_char_boundary(1)),
            "in" => (Some(Token::Keyword), word.len()),
            _ => (function_named(word).map(|_| Token::Function), word.len()),
        };
        tokens.extend(token.map(|token| Spanned::new(token, Span::new(at, at + length))));
        at += length;
    }
}
