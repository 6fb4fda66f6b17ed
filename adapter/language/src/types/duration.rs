//! Durations as Go writes them: `500ms`, `2.5s`, `1h30m`.

use std::time::Duration;

/// What a duration looks like, for JSON Schema.
pub(super) const PATTERN: &str =
    r"^[0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h)([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))*$";

const SECOND: u128 = 1_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DurationError {
    #[error(
        "a duration is a number and a unit (`ns`, `us`, `ms`, `s`, `m` or `h`), as in \"90s\" or \"1h30m\""
    )]
    Malformed,
    #[error("the units of a duration go from largest to smallest, as in \"1h30m\"")]
    OutOfOrder,
}

/// Reads a duration. One too long to hold becomes the longest that can be.
pub fn parse_duration(mut text: &str) -> Result<Duration, DurationError> {
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let (mut total, mut last_unit, mut descends) = (0_u128, u128::MAX, true);
    loop {
        let (number, rest) = text.split_at(text.find(|c| !is_numeric(c)).unwrap_or(text.len()));
        let (unit, rest) = rest.split_at(rest.find(is_numeric).unwrap_or(rest.len()));
        let unit = match unit {
            "ns" => 1,
            "us" | "µs" => 1_000,
            "ms" => 1_000_000,
            "s" => SECOND,
            "m" => 60 * SECOND,
            "h" => 3_600 * SECOND,
            _ => return Err(DurationError::Malformed),
        };
        total = total.saturating_add(scale(number, unit).ok_or(DurationError::Malformed)?);
        descends &= unit < last_unit;
        (last_unit, text) = (unit, rest);
        if text.is_empty() {
            let duration = Duration::from_nanos(u64::try_from(total).unwrap_or(u64::MAX));
            return if descends {
                Ok(duration)
            } else {
                Err(DurationError::OutOfOrder)
            };
        }
    }
}

fn scale(number: &str, unit: u128) -> Option<u128> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, "0"));
    if whole.is_empty() || fraction.is_empty() || fraction.contains('.') {
        return None;
    }
    let fraction = fraction
        .bytes()
        .rev()
        .fold(0, |sum, digit| (sum + u128::from(digit - b'0') * unit) / 10);
    Some(
        whole
            .parse()
            .unwrap_or(u128::MAX)
            .saturating_mul(unit)
            .saturating_add(fraction),
    )
}
