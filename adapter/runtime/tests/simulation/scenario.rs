//! One seed's workflow, played calmly for reference and then in bad weather.

use std::fmt::Write;
use std::path::Path;

use fastrand::Rng;
use holdpoint_protocol::journal::Source;
use holdpoint_protocol::{Digest, Report, Status, Step};
use holdpoint_runtime::{Prepared, Runtime, Workflow};
use holdpoint_store::disk::Sabotage;
use holdpoint_store::journal::Verdict;
use tempfile::TempDir;

use crate::ledger::{Breach, Promise};
use crate::processes::{Mishap, Play};
use crate::workflow;

/// No run here needs more of a person than this, once the faults have stopped.
const MAX_CALM_STEPS: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Weather {
    Calm,
    /// One fault, at this write of all that the processes make.
    OneFault {
        write: usize,
        mishap: Mishap,
    },
    /// Faults, races, duplicates and old copies, at random.
    Stormy,
}

pub(crate) struct Scenario {
    pub(crate) seed: u64,
    pub(crate) prepared: Prepared,
    pub(crate) has_request_id: bool,
    /// Holds only the workflow's files, which `answer` reads again. All else is in memory.
    project: TempDir,
    sources: Vec<Source>,
    reference: Option<Reference>,
}

/// What the run does when nothing interrupts it.
struct Reference {
    report: Report,
    effects: Vec<String>,
    writes: usize,
}

impl Scenario {
    pub(crate) fn new(seed: u64) -> Result<Self, Breach> {
        let mut chance = Rng::with_seed(seed);
        let project = tempfile::tempdir().unwrap();
        let sources = workflow::random(project.path(), &mut chance);
        for source in &sources {
            std::fs::write(&source.path, &*source.text).unwrap();
        }
        let checker = Runtime::new(project.path(), [].into()).unwrap();
        let prepared = checker.prepare(&Workflow::File(sources[0].path.clone()));
        let mut scenario = Self {
            seed,
            prepared: prepared
                .unwrap_or_else(|why| panic!("seed {seed}: {why}\n{}", listing(&sources))),
            has_request_id: chance.bool(),
            project,
            sources,
            reference: None,
        };
        scenario.reference = Some(scenario.run(Weather::Calm, None)?);
        Ok(scenario)
    }

    pub(crate) fn play(&self, weather: Weather, sabotage: Option<Sabotage>) -> Result<(), Breach> {
        self.run(weather, sabotage).map(drop)
    }

    pub(crate) fn root(&self) -> &Path {
        self.project.path()
    }

    /// How many writes an uninterrupted run makes.
    pub(crate) fn writes(&self) -> usize {
        self.reference.as_ref().map_or(0, |it| it.writes)
    }

    /// People are of one mind about each gate, so that every play has the same result.
    pub(crate) fn approves(seed: u64, gate: &Step) -> bool {
        Digest::of(format!("{seed} {gate}")).as_bytes()[0] >= 40
    }

    fn run(&self, weather: Weather, sabotage: Option<Sabotage>) -> Result<Reference, Breach> {
        let mut play = Play::new(self, weather, sabotage);
        if weather == Weather::Stormy {
            for _ in 0..play.chance.usize(4..20) {
                play.do_anything();
            }
            play.weather = Weather::Calm;
        }
        for _ in 0..MAX_CALM_STEPS {
            play.wait_for_everyone();
            if play.full_results().next().is_some() || play.reality.ledger().breach.is_some() {
                break;
            }
            play.take_the_next_step();
        }
        let writes = play.writes();
        if weather == Weather::Stormy {
            play.come_late();
        }
        play.weather = Weather::Calm;
        self.audit(&mut play);

        let mut ledger = play.reality.ledger();
        let Some((promise, detail)) = ledger.breach.take() else {
            let effects = ledger.successes.keys().cloned().collect();
            let report = play.results[0].clone();
            return Ok(Reference {
                report,
                effects,
                writes,
            });
        };
        let (seed, story) = (self.seed, ledger.story.join("\n"));
        let story = format!(
            "seed {seed}, {weather:?}\n{}\n{story}",
            listing(&self.sources)
        );
        Err(Breach {
            promise,
            detail,
            story,
        })
    }

    fn audit(&self, play: &mut Play) {
        let is_finished = play.full_results().next().is_some();
        play.require(is_finished, Promise::CanBeFinished, || {
            "the run never finished".into()
        });
        if self.has_request_id {
            play.expect_a_replay();
        }

        let observer = play.observer();
        let journals = observer.store().journals();
        for listing in journals.list().unwrap().into_iter().flatten() {
            let found = journals.verify(&listing.path).unwrap();
            let is_sound = matches!(found.verdict, Verdict::Clean | Verdict::Incomplete);
            play.require(is_sound, Promise::SoundRecords, || {
                format!("{}: {found}", listing.path.display())
            });
        }

        let Some(Reference {
            report, effects, ..
        }) = &self.reference
        else {
            return;
        };
        for result in play.full_results() {
            let is_same = (result.status, &result.outputs) == (report.status, &report.outputs);
            play.require(is_same, Promise::SameResult, || {
                format!("{result:?}\nis not {report:?}")
            });
        }
        let made: Vec<_> = play.reality.ledger().successes.keys().cloned().collect();
        let is_same = made == *effects || report.status != Status::Success;
        play.require(is_same, Promise::SameResult, || {
            format!("{made:?} happened, not {effects:?}")
        });
    }
}

fn listing(sources: &[Source]) -> String {
    sources.iter().fold(String::new(), |mut all, source| {
        let (_, tasks) = source.text.split_once("tasks:").unwrap();
        let (tasks, _) = tasks.split_once("outputs:").unwrap();
        write!(all, "# {}{tasks}", source.path.display()).unwrap();
        all
    })
}
