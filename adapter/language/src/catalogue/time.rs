//! The arguments of `nika:date` and `nika:wait` that can be judged with no clock.

use std::time::Duration;

use jiff::{SignedDuration, Unit};

use super::arguments::Call;

/// The `duration` or `timeout` of a wait.
pub fn wait_duration(text: &str) -> Option<Duration> {
    text.trim().parse::<SignedDuration>().ok()?.try_into().ok()
}

/// The `unit` of a difference between dates, in the singular or the plural.
pub fn date_unit(text: &str) -> Option<Unit> {
    Some(match text.strip_suffix('s').unwrap_or(text) {
        "millisecond" => Unit::Millisecond,
        "second" => Unit::Second,
        "minute" => Unit::Minute,
        "hour" => Unit::Hour,
        "day" => Unit::Day,
        "week" => Unit::Week,
        "month" => Unit::Month,
        "year" => Unit::Year,
        _ => return None,
    })
}

pub(super) fn date(call: &mut Call) {
    let Some(op) = call.text("op") else { return };
    let needed: &[_] = match op {
        "add" | "subtract" => &["base", "duration"],
        "format" => &["input", "format"],
        "parse" => &["input"],
        "diff" => &["start", "end"],
        _ => &[],
    };
    call.require(needed, op);
    if op == "diff"
        && call
            .text("unit")
            .is_some_and(|unit| date_unit(unit).is_none())
    {
        let message = "`unit` is `milliseconds`, `seconds`, `minutes`, `hours`, `days`, `weeks`, `months` or `years`";
        call.refuse(Some("unit"), message);
    }
}

pub(super) fn wait(call: &mut Call) {
    if call.has("duration") == call.has("until") {
        call.refuse(
            None,
            "`nika:wait` takes exactly one of `duration` and `until`",
        );
    } else if call.has("duration") {
        call.exclude(&["timeout"], "`duration`");
    }
    for name in ["duration", "timeout"] {
        if call
            .text(name)
            .is_some_and(|text| wait_duration(text).is_none())
        {
            // The language leaves the spelling of a duration to the run.
            let message = format!("`{name}` is not a duration such as 500ms or 1h30m");
            call.refuse(Some(name), message).is_static = false;
        }
    }
}
