//! Drives the real runtime through random workflows, on a disk that crashes and with people who
//! answer twice or cancel, and checks that nothing happens twice and nothing acknowledged is lost.
//!
//! `HOLDPOINT_SEEDS=100000` runs that many seeds, and `HOLDPOINT_SEEDS=7..8` runs only seed 7.

mod cleanups;
mod ledger;
mod people;
mod processes;
mod scenario;
mod workflow;
mod world;

use std::ops::Range;
use std::panic::{RefUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::thread;

use holdpoint_store::disk::Sabotage;

use self::ledger::{Breach, Promise};
use self::processes::Mishap;
use self::scenario::{Scenario, Weather};

const QUICK_SEEDS: u64 = 200;

#[test]
fn every_promise_holds_through_crashes_races_and_old_copies() {
    let play = |seed| Scenario::new(seed)?.play(Weather::Stormy, None);
    assert_holds(play);
}

#[test]
fn a_run_survives_a_fault_at_each_of_its_writes() {
    // Each workflow is run hundreds of times, so this takes only a few of the seeds.
    assert_holds(|seed| {
        if seed % 4000 >= 2 {
            return Ok(());
        }
        let scenario = Scenario::new(seed)?;
        for write in 0..scenario.writes() {
            for mishap in Mishap::ALL {
                scenario.play(Weather::OneFault { write, mishap }, None)?;
            }
        }
        Ok(())
    });
}

#[test]
fn claims_that_are_not_exclusive_are_caught() {
    assert_caught(Sabotage::ClaimsNotExclusive, Promise::OneDecision);
}

#[test]
fn dropped_release_records_are_caught() {
    assert_caught(Sabotage::ReleasesDropped, Promise::OnceUnderOneDecision);
}

#[test]
fn an_effect_that_starts_before_its_sync_is_caught() {
    assert_caught(Sabotage::SyncIgnored, Promise::NeverRepeatedUnasked);
}

/// A sabotage breaks many promises, and `promise` must be among them.
#[track_caller]
fn assert_caught(sabotage: Sabotage, promise: Promise) {
    let play = |seed| Scenario::new(seed)?.play(Weather::Stormy, Some(sabotage));
    let mut breaches = (0..2000).filter_map(|seed| play(seed).err());
    assert!(breaches.any(|breach| breach.promise == promise));
}

/// Plays every seed, on every core. Names each one that fails, and tells the shortest story.
#[track_caller]
fn assert_holds(play: impl Fn(u64) -> Result<(), Breach> + Sync + RefUnwindSafe) {
    let seeds = Mutex::new(seeds());
    let failures = Mutex::new(Vec::new());
    let work = || {
        for seed in std::iter::from_fn(|| seeds.lock().unwrap().next()) {
            let failure = match catch_unwind(|| play(seed)) {
                Ok(Ok(())) => continue,
                Ok(Err(breach)) => breach.to_string(),
                Err(_) => "it panicked".to_owned(),
            };
            eprintln!("seed {seed}: {}", failure.lines().next().unwrap());
            failures.lock().unwrap().push(failure);
        }
    };
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(work);
        }
    });
    let failures = failures.into_inner().unwrap();
    if let Some(shortest) = failures.iter().min_by_key(|failure| failure.len()) {
        panic!("{} seeds failed, such as:\n{shortest}", failures.len());
    }
}

fn seeds() -> Range<u64> {
    let Ok(given) = std::env::var("HOLDPOINT_SEEDS") else {
        return 0..QUICK_SEEDS;
    };
    let (start, end) = given.split_once("..").unwrap_or(("0", &given));
    let number = |text: &str| {
        text.parse()
            .expect("HOLDPOINT_SEEDS is COUNT or START..END")
    };
    number(start)..number(end)
}
