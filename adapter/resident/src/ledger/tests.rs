//! Slots, from the clock to the queue. The tests supply the time.

use std::sync::Arc;

use holdpoint_protocol::resident::{Draft, Job, JobStatus};
use holdpoint_runtime::{Runtime, Workflow};
use jiff::Timestamp;
use rusqlite::Connection;
use serde_json::{Value, json};

use super::{NewJob, Precondition, Standing, Tables};
use crate::schedule::{Plan, Times};
use crate::workflows::Workflows;

const ID: &str = "hourly";

/// A schedule that fires on the hour, saved at 08:30 by a resident that started at 08:00.
struct Hourly {
    tables: Tables,
    started: Timestamp,
    work: Result<NewJob, String>,
}

fn at(time: &str) -> Timestamp {
    let day = if time.contains('T') {
        ""
    } else {
        "2027-03-01T"
    };
    format!("{day}{time}Z").parse().unwrap()
}

fn work() -> NewJob {
    let project = tempfile::tempdir().unwrap();
    let file = project.path().join("hello.nika");
    let text = "nika: hello\nmodel: mock/echo\ntasks:\n  greet:\n    infer: { prompt: hi }\n";
    std::fs::write(&file, text).unwrap();
    let runtime = Runtime::new(project.path(), [].into()).unwrap();
    let workflows = Workflows::new(project.path().to_owned(), runtime);
    NewJob {
        workflow: "hello.nika".to_owned(),
        capture: workflows.prepare(&Workflow::File(file)).unwrap(),
        inputs: serde_json::Map::new(),
        max_cost_usd: None,
    }
}

impl Hourly {
    fn new(policies: Value) -> Self {
        let connection = Connection::open_in_memory().unwrap();
        let hourly = Self {
            tables: Tables::new(connection, Arc::default()).unwrap(),
            started: at("08:00"),
            work: Ok(work()),
        };
        hourly.put(policies, "08:30");
        hourly
    }

    fn put(&self, mut draft: Value, time: &str) {
        draft["workflow"] = json!("hello.nika");
        if draft.get("when").is_none() {
            draft["when"] = json!({"kind": "cadence", "expression": "TZ=UTC 0 * * * *"});
        }
        let draft: Draft = serde_json::from_value(draft).unwrap();
        let first = Times::read(&draft.when).unwrap().first(at(time));
        let precondition = match self.tables.schedule(ID).unwrap() {
            Some(_) => Precondition::Exists,
            None => Precondition::Absent,
        };
        let put = (self.tables).put_schedule(ID.to_owned(), draft, &precondition, first, at(time));
        put.unwrap();
    }

    /// Does what the resident does when it looks at the clock.
    fn tick(&self, time: &str) {
        while !self
            .tables
            .schedules_to_advance(at(time))
            .unwrap()
            .is_empty()
        {
            let stored = self.tables.schedule(ID).unwrap().unwrap();
            let times = Times::read(&stored.draft.when).unwrap();
            let plan = Plan::new(&stored, &times, self.started, at(time));
            self.tables.advance(&stored, &plan, &self.work).unwrap();
        }
    }

    /// Ends every unsettled job, and ticks, until no slot is left to fire.
    fn work_off(&self, time: &str) {
        self.tick(time);
        while let Some(job) = self.jobs().pop().filter(|job| !job.status.is_settled()) {
            self.end(&job, JobStatus::Succeeded);
            self.tick(time);
        }
    }

    fn end(&self, job: &Job, status: JobStatus) {
        let standing = Standing::new(status);
        self.tables.end_turn(&job.id, standing, false).unwrap();
    }

    /// Oldest first.
    fn jobs(&self) -> Vec<Job> {
        let page = self.tables.page(None, i64::MAX, 1000).unwrap();
        page.jobs.into_iter().rev().collect()
    }

    #[track_caller]
    fn check(&self, expected: &[&str]) {
        let slots = self.tables.latest_slots(ID, 1000).unwrap();
        let slots = slots.iter().rev().map(|slot| {
            let stretch = Some(slot.count).filter(|count| *count > 1);
            let stretch = stretch
                .map(|count| format!(" x{count}"))
                .unwrap_or_default();
            format!("{} {}{stretch}", slot.at.strftime("%H:%M"), slot.outcome)
        });
        assert_eq!(slots.collect::<Vec<_>>(), expected);
    }

    fn last_reason(&self) -> String {
        self.tables.latest_slots(ID, 1).unwrap().remove(0).reason
    }
}

#[test]
fn a_slot_fires_once_however_often_the_clock_is_read() {
    let hourly = Hourly::new(json!({}));
    for time in ["08:59:59", "09:00", "09:00", "09:00:30", "09:59"] {
        hourly.work_off(time);
    }
    hourly.check(&["09:00 fired"]);
    assert_eq!(hourly.jobs()[0].slot.as_ref().unwrap().missed, None);
}

#[test]
fn slots_slept_through_are_skipped_and_counted() {
    let hourly = Hourly::new(json!({"missed": "skip"}));
    hourly.work_off("12:00:10");
    hourly.check(&["09:00 skipped x3", "12:00 fired"]);
}

#[test]
fn a_slot_is_missed_if_it_passed_just_before_a_restart() {
    let mut hourly = Hourly::new(json!({}));
    hourly.started = at("09:00:02");
    hourly.work_off("09:00:02");
    hourly.check(&["09:00 skipped"]);
}

#[test]
fn catch_up_once_fires_the_latest_missed_slot() {
    let hourly = Hourly::new(json!({"missed": "catch-up-once"}));
    hourly.work_off("11:30");
    hourly.check(&["09:00 skipped x2", "11:00 fired"]);
    let (first, last) = ("2027-03-01T09:00:00.000Z", "2027-03-01T11:00:00.000Z");
    let missed = json!({"first": first, "last": last, "count": 3});
    assert_eq!(json!(hourly.jobs()[0].slot)["missed"], missed);
}

#[test]
fn catch_up_fires_missed_slots_in_turn() {
    let hourly = Hourly::new(json!({"missed": "catch-up"}));
    hourly.tick("11:30");
    hourly.check(&["09:00 fired", "10:00 queued", "11:00 queued"]);
    hourly.work_off("11:31");
    hourly.check(&["09:00 fired", "10:00 fired", "11:00 fired"]);
}

#[test]
fn catch_up_is_bounded_and_accounts_for_every_slot() {
    let hourly = Hourly::new(json!({"missed": "catch-up"}));
    let later = "2033-03-01T08:30";
    hourly.work_off(later);
    let slots = hourly.tables.latest_slots(ID, 1000).unwrap();
    let recorded: i64 = slots.iter().map(|slot| i64::from(slot.count)).sum();
    assert_eq!(recorded, at(later).duration_since(at("08:30")).as_hours());
    assert_eq!(hourly.jobs().len(), 100);
}

#[test]
fn a_clock_set_back_does_not_fire_a_slot_again() {
    let hourly = Hourly::new(json!({}));
    for time in ["09:00", "08:50", "09:00", "10:00"] {
        hourly.work_off(time);
    }
    hourly.check(&["09:00 fired", "10:00 fired"]);
    assert_eq!(hourly.jobs().len(), 2);
}

#[test]
fn a_schedule_survives_a_clock_that_was_briefly_far_ahead() {
    let hourly = Hourly::new(json!({}));
    for time in ["2028-03-01T00:30", "09:30", "10:00"] {
        hourly.work_off(time);
    }
    assert_eq!(hourly.jobs()[0].slot.as_ref().unwrap().at, at("10:00"));
}

#[test]
fn overlap_skip_names_the_job_in_the_way() {
    let hourly = Hourly::new(json!({}));
    hourly.tick("09:00");
    hourly.tick("10:00");
    hourly.check(&["09:00 fired", "10:00 skipped"]);
    assert!(hourly.last_reason().contains(&hourly.jobs()[0].id));
}

#[test]
fn overlap_queue_fires_when_the_job_ahead_settles() {
    let hourly = Hourly::new(json!({"overlap": "queue"}));
    for time in ["09:00", "10:00", "11:00"] {
        hourly.tick(time);
    }
    hourly.check(&["09:00 fired", "10:00 queued", "11:00 queued"]);
    hourly.end(&hourly.jobs()[0], JobStatus::Failed);
    hourly.tick("11:20");
    hourly.check(&["09:00 fired", "10:00 fired", "11:00 queued"]);
    hourly.put(json!({"active": false}), "11:30");
    hourly.work_off("13:00");
    hourly.check(&["09:00 fired", "10:00 fired", "11:00 skipped"]);
}

#[test]
fn overlap_replace_cancels_the_job_ahead_and_waits_for_its_end() {
    let hourly = Hourly::new(json!({"overlap": "replace"}));
    hourly.tick("09:00");
    let turn = hourly.tables.take(1).unwrap().remove(0);
    hourly.tick("10:00");
    assert!(turn.live.cancel.is_cancelled());
    hourly.tick("11:00");
    hourly.check(&["09:00 fired", "10:00 skipped", "11:00 queued"]);
    hourly.end(&turn.job, JobStatus::Cancelled);
    hourly.tick("11:00:01");
    hourly.check(&["09:00 fired", "10:00 skipped", "11:00 fired"]);
}

#[test]
fn a_broken_workflow_skips_its_slot_and_the_schedule_goes_on() {
    let mut hourly = Hourly::new(json!({}));
    let sound = std::mem::replace(&mut hourly.work, Err("it is broken".to_owned()));
    hourly.tick("09:00");
    assert_eq!(hourly.last_reason(), "it is broken");
    hourly.work = sound;
    hourly.tick("10:00");
    hourly.check(&["09:00 skipped", "10:00 fired"]);
}

#[test]
fn the_time_spent_inactive_is_not_caught_up() {
    let hourly = Hourly::new(json!({"missed": "catch-up", "active": false}));
    hourly.put(json!({"missed": "catch-up"}), "11:30");
    hourly.work_off("12:00");
    hourly.check(&["12:00 fired"]);
}

#[test]
fn a_slot_does_not_fire_again_for_a_schedule_deleted_and_made_anew() {
    let once = json!({"when": {"kind": "once", "at": at("09:00")}, "missed": "catch-up-once"});
    let hourly = Hourly::new(once.clone());
    hourly.work_off("09:00");
    hourly.tables.delete_schedule(ID).unwrap();
    hourly.put(once, "09:10");
    hourly.work_off("09:10");
    hourly.check(&["09:00 skipped"]);
    assert_eq!(hourly.jobs().len(), 1);
}
