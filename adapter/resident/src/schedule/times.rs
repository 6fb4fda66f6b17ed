//! The moments that a schedule's `when` names.

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};
use holdpoint_protocol::resident::When;
use jiff::Timestamp;
use jiff::tz::TimeZone;

const MAX_EXPRESSION_BYTES: usize = 512;

/// A `when` that has been read.
pub(crate) enum Times {
    Once(Timestamp),
    Cadence(TimeZone, Box<Cron>),
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum CadenceError {
    #[error("a cadence is a time zone and five cron fields, such as `TZ=Europe/Paris 0 9 * * 1-5`")]
    Shape,
    #[error("`{0}` is not a time zone that this machine knows, such as Europe/Paris or UTC")]
    Zone(String),
    #[error("`{0}` is not minute, hour, day, month and weekday: {1}")]
    Fields(String, croner::CronError),
    #[error("no date matches this cadence")]
    Never,
}

impl Times {
    pub(crate) fn read(when: &When) -> Result<Self, CadenceError> {
        if let When::Once { at } = when {
            return Ok(Self::Once(*at));
        }
        let (zone, fields) = (when.zone_and_fields())
            .filter(|(zone, fields)| zone.len() + fields.len() <= MAX_EXPRESSION_BYTES)
            .ok_or(CadenceError::Shape)?;
        let zone = TimeZone::get(zone).map_err(|_| CadenceError::Zone(zone.to_owned()))?;
        // Each time of day in a list, too, fires once when daylight saving skips or repeats it.
        let parser = CronParser::builder()
            .seconds(Seconds::Disallowed)
            .year(Year::Disallowed)
            .fixed_time_rule(FixedTimeRule::NoWildcard);
        let cron = parser.build().parse(fields);
        let cron = cron.map_err(|error| CadenceError::Fields(fields.to_owned(), error))?;
        Ok(Self::Cadence(zone, Box::new(cron)))
    }

    /// The first slot of a schedule saved at `now`. A single moment counts even if it is past.
    pub(crate) fn first(&self, now: Timestamp) -> Result<Timestamp, CadenceError> {
        match self {
            Self::Once(at) => Ok(*at),
            Self::Cadence(..) => self.after(now).ok_or(CadenceError::Never),
        }
    }

    pub(crate) fn after(&self, moment: Timestamp) -> Option<Timestamp> {
        // Slots are stored to the microsecond, and a cadence's are whole minutes.
        match self {
            Self::Once(at) => (at.as_microsecond() > moment.as_microsecond()).then_some(*at),
            Self::Cadence(zone, cron) => {
                let second = Timestamp::from_second(moment.as_second()).ok()?;
                let local = second.to_zoned_datetime(zone.clone());
                let next = cron.find_next_occurrence(&local, false).ok()?;
                Some(next.timestamp())
            }
        }
    }

    /// `first`, and every slot after it.
    pub(crate) fn starting(&self, first: Option<Timestamp>) -> impl Iterator<Item = Timestamp> {
        std::iter::successors(first, |slot| self.after(*slot))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(expression: &str) -> Result<Times, CadenceError> {
        let expression = expression.to_owned();
        Times::read(&When::Cadence { expression })
    }

    #[track_caller]
    fn check(expression: &str, after: &str, expected: &[&str]) {
        let times = read(expression).unwrap();
        let slots = times.starting(times.after(after.parse().unwrap()));
        let slots: Vec<_> = slots
            .take(expected.len())
            .map(|at| at.to_string())
            .collect();
        assert_eq!(slots, expected);
    }

    #[test]
    fn weekdays_are_those_of_the_zone() {
        let expected = ["2027-01-08T08:00:00Z", "2027-01-11T08:00:00Z"];
        check(
            "TZ=Europe/Paris 0 9 * * 1-5",
            "2027-01-07T08:00:00.5Z",
            &expected,
        );
    }

    #[test]
    fn a_daily_time_that_spring_skips_fires_once_when_the_gap_ends() {
        let expected = ["2027-03-28T01:00:00Z", "2027-03-29T00:30:00Z"];
        check(
            "TZ=Europe/Paris 30 2 * * *",
            "2027-03-27T12:00:00Z",
            &expected,
        );
    }

    #[test]
    fn a_daily_time_that_autumn_repeats_fires_once() {
        let expected = ["2027-10-31T00:30:00Z", "2027-11-01T01:30:00Z"];
        check(
            "TZ=Europe/Paris 30 2 * * *",
            "2027-10-30T12:00:00Z",
            &expected,
        );
        check(
            "TZ=Europe/Paris 30 2 * * *",
            "2027-10-31T01:10:00Z",
            &expected[1..],
        );
        let expected = ["2027-10-31T00:30:00Z", "2027-10-31T13:30:00Z"];
        check(
            "TZ=Europe/Paris 30 2,14 * * *",
            "2027-10-30T20:00:00Z",
            &expected,
        );
    }

    #[test]
    fn an_hourly_cadence_fires_in_both_passes_of_a_repeated_hour() {
        let expected = [
            "2027-10-31T00:00:00Z",
            "2027-10-31T01:00:00Z",
            "2027-10-31T02:00:00Z",
        ];
        check(
            "TZ=Europe/Paris 0 * * * *",
            "2027-10-30T23:30:00Z",
            &expected,
        );
    }

    #[test]
    fn a_cadence_needs_a_known_zone_five_fields_and_a_date() {
        assert!(matches!(read("0 9 * * *"), Err(CadenceError::Shape)));
        assert!(matches!(
            read("TZ=Mars/Olympus 0 9 * * *"),
            Err(CadenceError::Zone(_))
        ));
        assert!(matches!(
            read("TZ=UTC 0 0 9 * * *"),
            Err(CadenceError::Fields(..))
        ));
        assert!(matches!(
            read("TZ=UTC é 9 * * *"),
            Err(CadenceError::Fields(..))
        ));
        let never = read("TZ=UTC 0 0 30 2 *").unwrap();
        assert!(never.first(Timestamp::UNIX_EPOCH).is_err());
    }
}
