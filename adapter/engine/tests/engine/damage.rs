//! Resuming from frames that were lost, doubled, moved or changed at random.

use fastrand::Rng;
use holdpoint_engine::Memory;
use holdpoint_protocol::journal::Event;
use serde_json::json;

use crate::driver::Driver;

const BODY: &str = "tasks:
  draft: { infer: { prompt: p } }
  each: { with: { x: '${{ tasks.draft.output }}' }, for_each: { items: [a, b] }, exec: { command: [send, '${{ item }}'] } }
  tidy: { after: { each: unwind }, exec: { command: [tidy] } }
  last: { after: { each: terminal }, on_error: { skip: true }, exec: { command: [last] } }";

/// Ends each call at random, until none is under way.
fn finish(driver: &mut Driver, random: &mut Rng) {
    while let Some(step) = random.choice(driver.running()).map(str::to_owned) {
        match random.u8(..4) {
            0 => driver.fail(&step),
            _ => driver.succeed(&step, "done"),
        }
    }
}

fn damage(events: &mut Vec<Event>, random: &mut Rng) {
    let (one, other) = (random.usize(..events.len()), random.usize(..events.len()));
    match random.u8(..4) {
        0 => drop(events.remove(one)),
        1 => events.insert(one, events[other].clone()),
        2 => events.swap(one, other),
        _ => {
            let odd = [
                json!(null),
                json!(""),
                json!("each[9]"),
                json!("é/["),
                json!(u64::MAX),
                json!([{}]),
            ];
            let mut fields = events[one].fields();
            if let Some(value) = random.choice(fields.values_mut()) {
                *value = random.choice(odd).unwrap();
            }
            events[one] = Event::from_fields(events[one].kind(), fields);
        }
    }
}

#[test]
fn a_damaged_journal_folds_and_its_resume_comes_to_an_end() {
    for seed in 0..200 {
        let random = &mut Rng::with_seed(seed);
        let mut driver = Driver::start(BODY);
        finish(&mut driver, random);
        for _ in 0..random.usize(1..4) {
            damage(&mut driver.events, random);
        }
        let inherited = driver.memory().to_inherited();
        let refolded = Memory::from(inherited.clone()).to_inherited();
        assert_eq!(json!(inherited), json!(refolded), "seed {seed}");

        let mut driver = driver.resume(BODY);
        finish(&mut driver, random);
        assert!(driver.ending("").is_some(), "seed {seed}");
    }
}
