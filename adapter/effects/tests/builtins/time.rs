//! `nika:date` and `nika:wait`.

use serde_json::{Value, json};

use crate::Run;

fn at_noon() -> Run {
    let mut run = Run::new();
    run.context.now = Some("2026-03-28T12:00:00Z".parse().unwrap());
    run
}

#[test]
fn dates_are_computed_in_their_zone() {
    let run = at_noon();
    let paris = "Europe/Paris";
    for (args, expected) in [
        (json!({"op": "now"}), "2026-03-28T12:00:00Z"),
        (
            json!({"op": "now", "tz": paris}),
            "2026-03-28T13:00:00+01:00",
        ),
        (
            json!({"op": "add", "base": "2026-03-28T13:00", "duration": "1d", "tz": paris}),
            "2026-03-29T13:00:00+02:00",
        ),
        (
            json!({"op": "subtract", "base": "2026-03-01", "duration": "1h30m"}),
            "2026-02-28T22:30:00Z",
        ),
        (
            json!({"op": "format", "input": "2026-03-28T23:30:00-02:00", "format": "%d %b"}),
            "29 Mar",
        ),
        (
            json!({"op": "parse", "input": "01/02/2026", "format": "%d/%m/%Y"}),
            "2026-02-01T00:00:00Z",
        ),
        (
            json!({"op": "parse", "input": "86400", "format": "%s"}),
            "1970-01-02T00:00:00Z",
        ),
    ] {
        run.gives("date", args, expected);
    }
    for (unit, expected) in [("seconds", -129_600), ("minutes", -2160), ("days", -1)] {
        let args =
            json!({"op": "diff", "start": "2026-01-02T12:00Z", "end": "2026-01-01", "unit": unit});
        run.gives("date", args, expected);
    }
}

#[test]
fn a_date_that_cannot_be_read_is_not_guessed() {
    for (args, cause) in [
        (json!({"op": "parse", "input": "01/02/2026"}), "`format`"),
        (json!({"op": "now", "tz": "Mars/Olympus"}), "time zone"),
        (
            json!({"op": "add", "base": "2026-01-01"}),
            "needs `duration`",
        ),
        (
            json!({"op": "add", "base": "2026-01-01", "duration": "soon"}),
            "not a duration",
        ),
        (
            json!({"op": "add", "base": "9999-01-01", "duration": "5y"}),
            "year",
        ),
        (
            json!({"op": "format", "input": "2026-01-01", "format": "%"}),
            "%",
        ),
    ] {
        at_noon().fails("date", args, "DATE-001", cause);
    }
}

#[test]
fn a_wait_on_the_system_clock_ends_at_its_instant() {
    let until = jiff::Timestamp::now() + jiff::SignedDuration::from_millis(20);
    let run = Run::new();
    // On a busy machine the instant may have passed already.
    let outcome = run.call("wait", json!({"until": until}));
    assert!(outcome.is_ok() || outcome.is_err_and(|failure| failure.code.ends_with("WAIT-002")));
    assert!(jiff::Timestamp::now() >= until);
    run.gives("wait", json!({"duration": "1ms"}), Value::Null);
}

#[test]
fn a_wait_is_judged_by_the_virtual_clock() {
    let run = at_noon();
    run.gives("wait", json!({"duration": "100h"}), Value::Null);
    run.gives(
        "wait",
        json!({"until": "2026-03-28T13:00:00Z", "timeout": "1h"}),
        Value::Null,
    );
    run.fails(
        "wait",
        json!({"until": "2026-03-29", "timeout": "1h"}),
        "WAIT-001",
        "timeout",
    );
    run.fails(
        "wait",
        json!({"until": "2026-03-28T11:00:00Z"}),
        "WAIT-002",
        "past",
    );
    run.fails("wait", json!({}), "WAIT-003", "exactly one");
    run.fails(
        "wait",
        json!({"duration": "-1s"}),
        "WAIT-003",
        "not a duration",
    );
}
