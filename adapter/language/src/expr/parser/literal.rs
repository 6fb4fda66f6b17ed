//! Number and string literals.

use serde_json::Value;

use super::{Parsed, Parser};

impl Parser<'_> {
    pub(super) fn number(&mut self) -> Parsed<Value> {
        let rest = self.rest();
        let digits =
            |from: usize| from + rest[from..].bytes().take_while(u8::is_ascii_digit).count();
        let whole = digits(1);
        let is_float = matches!(rest.as_bytes()[whole..], [b'.', b'0'..=b'9', ..]);
        let text = &rest[..if is_float { digits(whole + 1) } else { whole }];
        let range = self.advance(text.len());
        let value = if is_float {
            text.parse::<f64>()
                .ok()
                .filter(|float| float.is_finite())
                .map(Value::from)
        } else {
            let unsigned = || text.parse::<u64>().map(Value::from);
            text.parse::<i64>()
                .map(Value::from)
                .or_else(|_| unsigned())
                .ok()
        };
        value.ok_or_else(|| self.error(range, "this number is too large", None))
    }

    pub(super) fn string(&mut self, quote: char) -> Parsed<Value> {
        let mut value = String::new();
        let mut chars = self.rest().char_indices().skip(1);
        while let Some((at, c)) = chars.next() {
            if c == quote {
                self.advance(at + 1);
                return Ok(value.into());
            }
            if c != '\\' {
                value.push(c);
                continue;
            }
            value.push(match chars.next() {
                Some((_, 'n')) => '\n',
                Some((_, 't')) => '\t',
                Some((_, same @ ('\\' | '\'' | '"'))) => same,
                Some((_, other)) => {
                    let escape = self.at + at..self.at + at + 1 + other.len_utf8();
                    let help = r#"the escapes are `\\`, `\'`, `\"`, `\n` and `\t`"#;
                    return Err(self.error(escape, "unknown escape", Some(help)));
                }
                None => break,
            });
        }
        Err(self.error(
            self.at..self.text.trim_end().len(),
            "this string is never closed",
            None,
        ))
    }
}
