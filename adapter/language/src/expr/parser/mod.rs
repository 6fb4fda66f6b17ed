//! A recursive-descent parser of `cel-subset/0.1`.

mod literal;

use std::ops::Range;

use serde_json::Value;

use super::{Expr, ExprKind, Function, Reference, Relation, Root, Step, StepKind};
use crate::yaml::OffsetMap;
use crate::{Diagnostic, Name, Span};

/// How deeply the parts of an expression may nest.
pub const MAX_NESTING: usize = 64;

/// Longer operators come before their prefixes.
const RELATIONS: [Relation; 7] = [
    Relation::Equal,
    Relation::NotEqual,
    Relation::LessOrEqual,
    Relation::Less,
    Relation::GreaterOrEqual,
    Relation::Greater,
    Relation::In,
];

const CALLABLES: &str = "the callables are `size(x)`, `has(x)`, `x.size()`, `x.contains(s)`, \
    `x.startsWith(s)` and `x.endsWith(s)`";

type Parsed<T = Expr> = Result<T, Box<Diagnostic>>;

/// Parses `text[range]`. `offsets` places each part in the file.
pub(super) fn parse(text: &str, range: Range<usize>, offsets: &OffsetMap) -> Parsed {
    let mut parser = Parser {
        text: &text[..range.end],
        at: range.start,
        end: range.start,
        depth: 0,
        offsets,
    };
    parser.advance(0);
    let expr = parser.expr()?;
    if parser.rest().is_empty() {
        Ok(expr)
    } else {
        Err(parser.unexpected("the end of the expression"))
    }
}

/// Whether `text` can follow a `.`.
pub fn is_identifier(text: &str) -> bool {
    !text.is_empty() && leading_word(text).len() == text.len() && !is_reserved(text)
}

/// Whether `word` is one of the language's own.
pub fn is_reserved(word: &str) -> bool {
    matches!(word, "true" | "false" | "null" | "in")
}

fn leading_word(text: &str) -> &str {
    if text.starts_with(|c: char| c.is_ascii_digit()) {
        return "";
    }
    let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    &text[..text.bytes().take_while(is_part).count()]
}

struct Parser<'a> {
    text: &'a str,
    /// Where the next token starts.
    at: usize,
    /// Where the last token ended.
    end: usize,
    depth: usize,
    offsets: &'a OffsetMap,
}

impl<'a> Parser<'a> {
    fn expr(&mut self) -> Parsed {
        self.nest()?;
        let start = self.at;
        let mut expr = self.chain("||", ExprKind::Or, |parser| {
            parser.chain("&&", ExprKind::And, Self::relation)
        })?;
        if self.eat("?") {
            let yes = self.expr()?;
            self.expect(":")?;
            let parts = Box::new([expr, yes, self.expr()?]);
            expr = self.node(start, ExprKind::Conditional(parts));
        }
        self.depth -= 1;
        Ok(expr)
    }

    /// Operands stay in one list, so that a long chain makes no deep tree.
    fn chain(
        &mut self,
        operator: &str,
        kind: fn(Vec<Expr>) -> ExprKind,
        operand: fn(&mut Self) -> Parsed,
    ) -> Parsed {
        let start = self.at;
        let first = operand(self)?;
        if !self.rest().starts_with(operator) {
            return Ok(first);
        }
        let mut operands = vec![first];
        while self.eat(operator) {
            operands.push(operand(self)?);
        }
        Ok(self.node(start, kind(operands)))
    }

    fn relation(&mut self) -> Parsed {
        let start = self.at;
        let left = self.unary()?;
        let Some(relation) = self.next_relation() else {
            return Ok(left);
        };
        self.advance(relation.as_str().len());
        let right = self.unary()?;
        if let Some(second) = self.next_relation() {
            let operator = self.at..self.at + second.as_str().len();
            let help = "join them with `&&`, as in `a < b && b < c`";
            return Err(self.error(operator, "comparisons do not chain", Some(help)));
        }
        let kind = ExprKind::Relation(relation, Box::new(left), Box::new(right));
        Ok(self.node(start, kind))
    }

    fn next_relation(&self) -> Option<Relation> {
        let rest = self.rest();
        if !rest.starts_with(['=', '!', '<', '>', 'i']) {
            return None;
        }
        RELATIONS.into_iter().find(|relation| match relation {
            Relation::In => leading_word(rest) == "in",
            symbol => rest.starts_with(symbol.as_str()),
        })
    }

    fn unary(&mut self) -> Parsed {
        let (start, depth) = (self.at, self.depth);
        let expr = if self.eat("!") {
            self.nest()?;
            let operand = Box::new(self.unary()?);
            self.node(start, ExprKind::Not(operand))
        } else {
            self.postfix()?
        };
        self.depth = depth;
        Ok(expr)
    }

    fn postfix(&mut self) -> Parsed {
        let start = self.at;
        let mut expr = self.primary()?;
        loop {
            let kind = if self.eat(".") {
                let word = leading_word(self.rest());
                if word.is_empty() || is_reserved(word) {
                    return Err(self.unexpected("a name"));
                }
                let name = self.advance(word.len());
                if self.eat("(") {
                    self.nest()?;
                    expr = self.call(start, name, Some(expr))?;
                    continue;
                }
                StepKind::Key(Name::new(word.to_owned(), self.offsets.span(name)))
            } else if self.eat("[") {
                self.index()?
            } else {
                return Ok(expr);
            };
            let span = self.span_from(start);
            let step = Step {
                end: span.end,
                kind,
            };
            match &mut expr.kind {
                ExprKind::Reference(Reference { steps, .. }) | ExprKind::Select(_, steps) => {
                    steps.push(step);
                    expr.span = span;
                }
                _ => expr = self.node(start, ExprKind::Select(Box::new(expr), vec![step])),
            }
        }
    }

    fn index(&mut self) -> Parsed<StepKind> {
        let start = self.at;
        let index = self.expr()?;
        let end = self.end;
        self.expect("]")?;
        Ok(match index.kind {
            ExprKind::Literal(Value::String(key)) => {
                StepKind::Key(Name::new(key, self.offsets.span(start + 1..end - 1)))
            }
            _ => StepKind::Index(Box::new(index)),
        })
    }

    /// The opening parenthesis has been taken.
    fn call(&mut self, start: usize, name: Range<usize>, receiver: Option<Expr>) -> Parsed {
        let word = &self.text[name.clone()];
        let function = Function::ALL.into_iter().find(|f| f.as_str() == word);
        let (function, arity) = match (function, &receiver) {
            (Some(function @ Function::Size), _) | (Some(function @ Function::Has), None) => {
                (function, 1)
            }
            (Some(function), Some(_)) if function != Function::Has => (function, 2),
            _ => {
                let message = format!("`{word}` cannot be called here");
                return Err(self.error(name, message, Some(CALLABLES)));
            }
        };
        let mut arguments = Vec::with_capacity(arity);
        arguments.extend(receiver);
        self.list(")", &mut arguments)?;
        if arguments.len() != arity {
            let message = format!("`{word}` has the wrong number of arguments");
            return Err(self.error(name.start..self.end, message, Some(CALLABLES)));
        }
        Ok(self.node(start, ExprKind::Call(function, arguments)))
    }

    /// Adds to `items` what stands before `close`.
    fn list(&mut self, close: &str, items: &mut Vec<Expr>) -> Parsed<()> {
        if self.eat(close) {
            return Ok(());
        }
        items.push(self.expr()?);
        while self.eat(",") {
            items.push(self.expr()?);
        }
        self.expect(close)
    }

    fn primary(&mut self) -> Parsed {
        let start = self.at;
        let kind = match self.rest().as_bytes() {
            [b'(', ..] => {
                self.advance(1);
                let inner = self.expr()?;
                return self.expect(")").map(|()| inner);
            }
            [b'[', ..] => {
                self.advance(1);
                let mut items = Vec::new();
                self.list("]", &mut items)?;
                ExprKind::List(items)
            }
            [quote @ (b'\'' | b'"'), ..] => ExprKind::Literal(self.string(char::from(*quote))?),
            [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..] => ExprKind::Literal(self.number()?),
            _ => return self.word(),
        };
        Ok(self.node(start, kind))
    }

    fn word(&mut self) -> Parsed {
        let word = leading_word(self.rest());
        if matches!(word, "" | "in") {
            return Err(self.unexpected("a value"));
        }
        let range = self.advance(word.len());
        let kind = match word {
            "true" | "false" => ExprKind::Literal((word == "true").into()),
            "null" => ExprKind::Literal(Value::Null),
            _ if self.eat("(") => return self.call(range.start, range, None),
            _ => ExprKind::Reference(Reference {
                root: Root::from_name(word),
                root_span: self.span_from(range.start),
                steps: Vec::with_capacity(2),
            }),
        };
        Ok(self.node(range.start, kind))
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// Takes a token of `length` bytes and the white space after it.
    fn advance(&mut self, length: usize) -> Range<usize> {
        let token = self.at..self.at + length;
        self.end = token.end;
        self.at = self.text.len() - self.text[token.end..].trim_ascii_start().len();
        token
    }

    // Inlined, the comparison with a constant is a single instruction.
    #[inline]
    fn eat(&mut self, token: &str) -> bool {
        let found = self.text.as_bytes()[self.at..].starts_with(token.as_bytes());
        if found {
            self.advance(token.len());
        }
        found
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) {
            Ok(())
        } else {
            Err(self.unexpected(&format!("`{token}`")))
        }
    }

    fn nest(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            let message = format!("an expression nests at most {MAX_NESTING} deep");
            return Err(self.error(self.at..self.at, message, None));
        }
        Ok(())
    }

    fn span_from(&self, start: usize) -> Span {
        self.offsets.span(start..self.end)
    }

    fn node(&self, start: usize, kind: ExprKind) -> Expr {
        let span = self.span_from(start);
        Expr { span, kind }
    }

    fn unexpected(&self, wanted: &str) -> Box<Diagnostic> {
        let rest = self.rest();
        let Some(first) = rest.chars().next() else {
            let last = self.text.floor_char_boundary(self.end.saturating_sub(1))..self.end;
            return self.error(
                last,
                format!("expected {wanted}, but the expression ends"),
                None,
            );
        };
        let token = &rest[..leading_word(rest).len().max(first.len_utf8())];
        let help = match token {
            "+" | "-" | "*" | "/" | "%" => Some(
                "expressions have no arithmetic: compute with `nika:jq`, and read a key that has \
                 a hyphen as `['my-key']`",
            ),
            "|" => Some("expressions have no filters: use `extract` or `nika:jq`. Or is `||`"),
            "=" => Some("equality is `==`"),
            "&" | "and" | "or" => Some("join conditions with `&&` or `||`"),
            _ => None,
        };
        let message = format!("expected {wanted}, found `{token}`");
        self.error(self.at..self.at + token.len(), message, help)
    }

    fn error(
        &self,
        at: Range<usize>,
        message: impl Into<String>,
        help: Option<&str>,
    ) -> Box<Diagnostic> {
        let mut finding = Diagnostic::new("NIKA-VAR-005", self.offsets.span(at), message);
        finding.help = help.map(str::to_owned);
        Box::new(finding)
    }
}
