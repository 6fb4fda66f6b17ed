//! `nika:date` and `nika:wait`, on the run's clock.

use std::time::Duration;

use holdpoint_language::catalogue::{date_unit, wait_duration};
use holdpoint_protocol::{Category, Failure};
use jiff::fmt::strtime;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, Unit, ZonedDateTime, civil};
use serde_json::Value;

use super::{Args, excerpt, invalid};
use crate::Context;

/// How long a wait for an instant trusts its timer, which stands still while the machine sleeps.
const CLOCK_CHECK: Duration = Duration::from_secs(30);

pub(super) fn date(args: Args, context: &Context) -> Result<Value, Failure> {
    compute(args, context).map_err(|why| invalid("NIKA-BUILTIN-DATE-001", why))
}

fn compute(args: Args, context: &Context) -> Result<Value, String> {
    let operation = args.required("op");
    let text = |name| args.required(name);
    let zone = match args.text("tz") {
        Some(name) => TimeZone::get(name).map_err(|_| {
            format!(
                "`{}` is not a time zone such as Europe/Paris",
                excerpt(name)
            )
        })?,
        None => TimeZone::UTC,
    };
    let moment = |name| parse_iso(text(name), &zone);
    let result = match operation {
        "now" => Ok(now(context).to_zoned_datetime(zone.clone())),
        "add" => moment("base")?.checked_add(parse_span(text("duration"))?),
        "subtract" => moment("base")?.checked_sub(parse_span(text("duration"))?),
        "parse" => match args.text("format") {
            Some(format) => parse_with(format, text("input"), &zone),
            None => Ok(moment("input")?),
        },
        "format" => {
            let formatted = strtime::format(text("format"), &moment("input")?);
            return formatted.map(Value::from).map_err(|e| e.to_string());
        }
        "diff" => return difference(&moment("start")?, &moment("end")?, args.text("unit")),
        other => return Err(format!("`{}` is not an operation", excerpt(other))),
    };
    let moment = result.map_err(|error| excerpt(&error.to_string()))?;
    let instant = moment.timestamp();
    if zone == TimeZone::UTC {
        return Ok(instant.to_string().into());
    }
    Ok(instant
        .display_with_offset(moment.offset())
        .to_string()
        .into())
}

fn now(context: &Context) -> Timestamp {
    context.now.unwrap_or_else(Timestamp::now)
}

/// Reads ISO 8601. A time with no offset is in `zone`, and a date alone is its midnight.
fn parse_iso(text: &str, zone: &TimeZone) -> Result<ZonedDateTime, String> {
    let text = text.trim();
    match text.parse::<Timestamp>() {
        Ok(instant) => Ok(instant.to_zoned_datetime(zone.clone())),
        Err(_) => (text.parse::<civil::DateTime>())
            .and_then(|local| local.to_zoned_datetime(zone.clone()))
            .map_err(|_| {
                format!(
                    "`{}` is not an ISO 8601 time such as 2026-05-23T09:00:00Z; `op: parse` with a \
                     `format` reads other spellings",
                    excerpt(text)
                )
            }),
    }
}

fn parse_with(format: &str, text: &str, zone: &TimeZone) -> Result<ZonedDateTime, jiff::Error> {
    let fields = strtime::parse(format, text.trim())?;
    if fields.iana_time_zone().is_some() {
        Ok(fields.to_zoned_datetime()?.with_time_zone(zone.clone()))
    } else if fields.offset().is_some() || fields.timestamp().is_some() {
        Ok(fields.to_timestamp()?.to_zoned_datetime(zone.clone()))
    } else {
        fields.to_datetime()?.to_zoned_datetime(zone.clone())
    }
}

fn parse_span(text: &str) -> Result<Span, String> {
    text.trim()
        .parse()
        .map_err(|_| format!("`{}` is not a duration such as 1h30m or 7d", excerpt(text)))
}

/// Whole units from `start` to `end`. Days and longer units are the calendar's.
fn difference(
    start: &ZonedDateTime,
    end: &ZonedDateTime,
    unit: Option<&str>,
) -> Result<Value, String> {
    let unit = unit.and_then(date_unit).unwrap_or(Unit::Second);
    let span = start
        .until((unit, end))
        .map_err(|error| error.to_string())?;
    Ok(match unit {
        Unit::Millisecond => span.get_milliseconds().into(),
        Unit::Minute => span.get_minutes().into(),
        Unit::Hour => span.get_hours().into(),
        Unit::Day => span.get_days().into(),
        Unit::Week => span.get_weeks().into(),
        Unit::Month => span.get_months().into(),
        Unit::Year => span.get_years().into(),
        _ => span.get_seconds().into(),
    })
}

/// Waits for `duration` or `until`. On a virtual clock no real time passes.
pub(super) async fn wait(args: Args<'_>, context: &Context) -> Result<Value, Failure> {
    let malformed = |why| invalid("NIKA-BUILTIN-WAIT-003", why);
    let duration = |name| args.text(name).and_then(wait_duration);
    let real_time = context.now.is_none();
    if let Some(duration) = duration("duration") {
        if real_time {
            tokio::time::sleep(duration).await;
        }
        return Ok(Value::Null);
    }
    let until = parse_iso(args.required("until"), &TimeZone::UTC)
        .map_err(malformed)?
        .timestamp();
    let left = || Duration::try_from(until.duration_since(now(context))).ok();
    let Some(total) = left() else {
        return Err(invalid(
            "NIKA-BUILTIN-WAIT-002",
            format!("{until} is in the past"),
        ));
    };
    if duration("timeout").is_some_and(|timeout| timeout < total) {
        let message = format!("{until} is further away than the wait's `timeout`");
        return Err(Failure::new(
            "NIKA-BUILTIN-WAIT-001",
            Category::TimeoutError,
            message,
        ));
    }
    while real_time && let Some(left) = left() {
        tokio::time::sleep(left.min(CLOCK_CHECK)).await;
    }
    Ok(Value::Null)
}
