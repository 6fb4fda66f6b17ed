//! Drives the real runtime through random workflows, on a disk that crashes and with people who
//! answer twice, and checks that nothing happens twice and nothing acknowledged is lost.
//!
//! `HOLDPOINT_SEEDS=100000` runs that many seeds, and `HOLDPOINT_SEEDS=7..8` runs only seed 7.

mod ledger;
mod people;
mod processes;
mod scenario;
mod workflow;
mod world;

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;

use holdpoint_store::disk::Sabotage;

use self::ledger::{Breach, Promise};
use self::processes::Mishap;
use self::scenario::{Scenario, Weather};

const QUICK_SEEDS: u64 = 200;

#[test]
fn every_promise_holds_through_crashes_races_and_old_copies() {
    let play = |seed| Scenario::new(seed)?.play(Weather::Stormy, None);
    if let Some(breach) = in_parallel(seeds(), play) {
        panic!("{breach}");
    }
}

#[test]
fn a_run_survives_a_fault_at_each_of_its_writes() {
    // Each workflow is run hundreds of times, so this takes two seeds in a thousand.
    let breach = in_parallel(seeds(), |seed| {
        if seed % 1000 >= 2 {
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
    if let Some(breach) = breach {
        panic!("{breach}");
    }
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
    let breach = in_parallel(0..2000, |seed| {
        match Scenario::new(seed)?.play(Weather::Stormy, Some(sabotage)) {
            Err(breach) if breach.promise == promise => Err(breach),
            _ => Ok(()),
        }
    });
    assert_eq!(breach.map(|breach| breach.promise), Some(promise));
}

/// A breach from one of the first seeds that have any.
fn in_parallel(
    seeds: Range<u64>,
    test: impl Fn(u64) -> Result<(), Breach> + Sync,
) -> Option<Breach> {
    let next = AtomicU64::new(seeds.start);
    let work = || {
        let taken = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let mut taken = taken.take_while(|seed| seeds.contains(seed));
        let breach = taken.find_map(|seed| test(seed).err());
        next.fetch_max(seeds.end, Ordering::Relaxed);
        breach
    };
    thread::scope(|scope| {
        let threads = thread::available_parallelism().map_or(1, usize::from);
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        workers
            .into_iter()
            .find_map(|worker| worker.join().unwrap())
    })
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
