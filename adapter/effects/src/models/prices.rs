//! What tokens cost. A model that is not listed is unpriced, which is never the same as free.

use holdpoint_protocol::{Category, Failure};

use super::provider_failure;
use super::providers::Provider;
use super::wire::Tokens;
use crate::Environment;

const LIST: &str = include_str!("prices.txt");

/// USD per million tokens.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Rates {
    input: f64,
    cached_input: f64,
    output: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Price {
    usual: Rates,
    /// The rates for prompts longer than so many tokens.
    long: Option<(f64, Rates)>,
}

impl Price {
    /// The price that the user set for the provider, or else the model's list price.
    pub(super) fn of(
        env: &Environment,
        provider: Provider,
        name: &str,
    ) -> Result<Option<Self>, Failure> {
        let Some(setting) = provider.setting(env, "PRICE") else {
            return Ok(listed(provider.id, name).or_else(|| listed(provider.id, family(name))));
        };
        let price = Self::parse(setting.split('/')).ok_or_else(|| {
            let variable = provider.variable("PRICE");
            provider_failure(format!("{variable} must be {PRICE_FORM}"))
        })?;
        Ok(Some(price))
    }

    fn parse<'a>(columns: impl Iterator<Item = &'a str>) -> Option<Self> {
        let rate = |text: &str| {
            text.trim()
                .parse()
                .ok()
                .filter(|rate| (0.0..f64::INFINITY).contains(rate))
        };
        let rates = |input, cached_input, output| Rates {
            input,
            cached_input,
            output,
        };
        let (usual, long) = match columns.map(rate).collect::<Option<Vec<f64>>>()?[..] {
            [input, output] => (rates(input, input, output), None),
            [input, cached, output] => (rates(input, cached, output), None),
            [input, cached, output, from, long_input, long_output] => {
                let long = rates(long_input, cached * long_input / input, long_output);
                (rates(input, cached, output), Some((from, long)))
            }
            _ => return None,
        };
        Some(Self { usual, long })
    }

    #[expect(
        clippy::cast_precision_loss,
        reason = "token counts are far below 2^53"
    )]
    pub(super) fn cost(self, tokens: Tokens) -> f64 {
        let (input, output) = (tokens.input as f64, tokens.output as f64);
        let cached = tokens.cached_input.min(tokens.input) as f64;
        let rates = match self.long {
            Some((from, long)) if input > from => long,
            _ => self.usual,
        };
        ((input - cached) * rates.input + cached * rates.cached_input + output * rates.output) / 1e6
    }
}

const PRICE_FORM: &str = "INPUT/OUTPUT in USD per million tokens, such as 0.5/1.5";

fn listed(provider: &str, name: &str) -> Option<Price> {
    let mut rows = LIST
        .lines()
        .filter_map(|row| row.strip_prefix(provider)?.strip_prefix('/'));
    let columns = rows.find_map(|row| row.strip_prefix(name)?.strip_prefix(' '))?;
    Price::parse(columns.split(' '))
}

/// A model's name without `-latest` or the date of a snapshot.
fn family(name: &str) -> &str {
    let is_date = |text: &str| {
        text.starts_with("-20")
            && text
                .bytes()
                .all(|byte| byte == b'-' || byte.is_ascii_digit())
    };
    let undated = ["-20250101".len(), "-2025-01-01".len()]
        .into_iter()
        .find_map(|length| {
            let (family, date) = name.split_at_checked(name.len().checked_sub(length)?)?;
            is_date(date).then_some(family)
        });
    undated
        .or_else(|| name.strip_suffix("-latest"))
        .unwrap_or(name)
}

pub(super) fn unenforceable_cap(provider: Provider, name: &str) -> Failure {
    let (id, variable) = (provider.id, provider.variable("PRICE"));
    over_budget(format!(
        "{id}/{name} is unpriced, so the cost cap cannot be enforced; \
         run with no cap, or set {variable} to {PRICE_FORM}"
    ))
}

pub(super) fn cap_reached() -> Failure {
    over_budget("the run has reached its cost cap".to_owned())
}

fn over_budget(message: String) -> Failure {
    Failure::new("NIKA-RUN-1704", Category::BudgetError, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_listed_price_is_found() {
        for row in LIST.lines().filter(|row| !row.starts_with('#')) {
            let (provider, name) = row.split(' ').next().unwrap().split_once('/').unwrap();
            assert!(listed(provider, name).is_some(), "{row}");
        }
    }

    #[test]
    fn a_snapshot_belongs_to_its_family_and_a_variant_does_not() {
        assert_eq!(family("claude-haiku-4-5-20251001"), "claude-haiku-4-5");
        assert_eq!(family("gpt-4o-2024-08-06"), "gpt-4o");
        assert_eq!(family("pixtral-large-latest"), "pixtral-large");
        assert_eq!(family("gpt-5-pro"), "gpt-5-pro");
    }

    #[test]
    fn cached_and_long_prompts_have_their_own_rates() {
        let price = Price::parse("2 1 8 1000000 4 16".split(' ')).unwrap();
        let cost = |input, cached_input| {
            price.cost(Tokens {
                input,
                cached_input,
                output: 1_000_000,
            })
        };
        assert_eq!(
            [
                cost(1_000_000, 0),
                cost(1_000_000, 500_000),
                cost(2_000_000, 0)
            ]
            .map(|usd| usd.to_string()),
            ["10", "9.5", "24"]
        );
    }
}
