//! A task's policies: `retry`, `on_error`, `timeout` and `lift`.

use std::time::Duration;

use super::reader::Reader;
use crate::catalogue::{Context, words};
use crate::expr::is_identifier;
use crate::model::{Backoff, Law, Lift, OnError, Recovery, Retry};
use crate::types::parse_duration;
use crate::yaml::Entry;
use crate::{Name, Spanned};

const MAX_TIMEOUT: Duration = Duration::from_hours(24);

impl Reader {
    pub(super) fn retry(&mut self, entry: Entry<'_>) -> Option<Retry> {
        let map = self.block(entry, Context::Retry)?;
        let strategy = self.field(map, "backoff_strategy", |reader, entry| {
            reader.choice(entry, &words::BACKOFFS)
        });
        Some(Retry {
            span: entry.key.span(),
            max_attempts: self.field(map, "max_attempts", Self::positive).unwrap_or(1),
            backoff_ms: self.field(map, "backoff_ms", Self::whole).unwrap_or(1_000),
            strategy: strategy.map_or(Backoff::Exponential, |strategy| strategy.value),
            backoff_max_ms: self
                .field(map, "backoff_max_ms", Self::whole)
                .unwrap_or(60_000),
            jitter: self.field(map, "jitter", Self::flag).unwrap_or(true),
            on_codes: self.field(map, "on_codes", |reader, entry| {
                reader.list(entry, Self::code)
            }),
        })
    }

    pub(super) fn on_error(&mut self, entry: Entry<'_>) -> Option<OnError> {
        let map = self.block(entry, Context::OnError)?;
        let on_codes = self.field(map, "on_codes", |reader, entry| {
            reader.filled_list(entry, Self::code)
        });
        let action = self.one_of(entry, &["recover", "skip"], ["NIKA-PARSE-012"; 2])?;
        let action = match action.key.text() {
            "recover" => Recovery::Recover(self.data(action.value)),
            _ => self.flag(action)?.then_some(Recovery::Skip)?,
        };
        let span = entry.key.span();
        Some(OnError {
            span,
            action,
            on_codes,
        })
    }

    fn code(&mut self, entry: Entry<'_>) -> Option<Name> {
        let code = entry.value.name();
        if is_code(&code) {
            return Some(code);
        }
        self.refuse(
            entry.value.span(),
            "`on_codes` takes error codes such as `NIKA-TIMEOUT-001`",
        )
    }

    pub(super) fn timeout(&mut self, entry: Entry<'_>) -> Option<Spanned<Duration>> {
        let span = entry.value.span();
        match entry.value.as_str().map(parse_duration) {
            None => self.wrong(entry, "a duration in quotes, such as \"30s\""),
            Some(Err(error)) => self.refuse(span, error.to_string()),
            Some(Ok(Duration::ZERO)) => self.refuse(span, "a timeout is longer than zero"),
            Some(Ok(timeout)) if timeout > MAX_TIMEOUT => {
                self.refuse(span, "a timeout is at most \"24h\"")
            }
            Some(Ok(timeout)) => Some(Spanned::new(timeout, span)),
        }
    }

    pub(super) fn lifts(&mut self, entry: Entry<'_>) -> Option<Vec<Lift>> {
        self.filled_list(entry, Self::lift)
    }

    fn lift(&mut self, entry: Entry<'_>) -> Option<Lift> {
        let map = self.block(entry, Context::Lift)?;
        let law = self.choice(map.entry("law")?, &words::LAWS)?;
        let because = self.field(map, "because", Self::name)?;
        if because.trim().is_empty() {
            return self.refuse(
                because.span,
                "`because` gives the reason, and cannot be empty",
            );
        }
        let from = self.field(map, "from", Self::name);
        match (*law, &from) {
            (Law::Taint, None) => self.refuse(
                law.span,
                "lifting `taint` needs `from`, the one value to trust",
            ),
            (Law::Taint, Some(from))
                if !from.contains('.') || !from.split('.').all(is_identifier) =>
            {
                self.refuse(
                    from.span,
                    "`from` names a value with no `${{ }}`, as in `inputs.path`",
                )
            }
            (Law::DataAsCode, Some(from)) => self.refuse(from.span, "only `taint` takes `from`"),
            (law, _) => Some(Lift {
                span: map.span(),
                law,
                from,
                because: because.value,
            }),
        }
    }
}

/// Whether `text` is `NIKA-AREA-000` or `NIKA-AREA-PART-000`.
fn is_code(text: &str) -> bool {
    let is_area = |area: &str| {
        (2..=9).contains(&area.len()) && area.bytes().all(|byte| byte.is_ascii_uppercase())
    };
    let is_part = |part: &str| {
        (2..=16).contains(&part.len())
            && part.starts_with(|c: char| c.is_ascii_uppercase())
            && part
                .bytes()
                .all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
    };
    let is_number =
        |number: &str| number.len() == 3 && number.bytes().all(|byte| byte.is_ascii_digit());
    match text.split('-').collect::<Vec<_>>()[..] {
        ["NIKA", area, number] => is_area(area) && is_number(number),
        ["NIKA", area, part, number] => is_area(area) && is_part(part) && is_number(number),
        _ => false,
    }
}
