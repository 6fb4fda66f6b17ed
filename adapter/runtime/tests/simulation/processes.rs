//! The processes of one play: started with a fault in store, and given the processor by turns.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

use fastrand::Rng;
use holdpoint_protocol::approval::Door;
use holdpoint_protocol::call::Impact;
use holdpoint_protocol::journal::Event;
use holdpoint_protocol::{Digest, Report};
use holdpoint_runtime::{Answered, Caller, Host, Notice, Refusal, Runtime};
use holdpoint_store::Store;
use holdpoint_store::disk::{Fault, Machine, MemoryDisk, Sabotage};

use crate::ledger::Promise;
use crate::people::answer_any_gate;
use crate::scenario::{Scenario, Weather};
use crate::world::{Outlet, Reality};

/// No call here takes this many polls, so a host that is silent for so long waits for a person.
const PATIENCE: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mishap {
    Kill,
    PowerCut,
    DiskFull,
}

/// One play of a scenario, on a machine of its own.
pub(crate) struct Play<'a> {
    pub(crate) scenario: &'a Scenario,
    pub(crate) weather: Weather,
    pub(crate) chance: Rng,
    pub(crate) machine: Machine,
    pub(crate) reality: Arc<Reality>,
    /// Every report of a finished run that a person has been given.
    pub(crate) results: Vec<Report>,
    /// Journals as they once were.
    pub(crate) copies: Vec<(PathBuf, Vec<u8>)>,
    pub(crate) may_have_lost_power: bool,
    /// An old journal has been resumed, which need not come to a gate that a newer one showed.
    pub(crate) has_gone_back: bool,
    /// Answers that were left to the run's holder, which must act on them unless it is stopped.
    pub(crate) delivered: BTreeSet<Digest>,
    pub(crate) running: Vec<Running>,
    disks: Vec<MemoryDisk>,
    /// What processes did while they had preempted another.
    interlopers: (mpsc::Sender<Interloper>, mpsc::Receiver<Interloper>),
}

type Interloper = (Process, Result<Answered, Refusal>);

#[derive(Clone)]
pub(crate) struct Process {
    pub(crate) name: String,
    pub(crate) disk: MemoryDisk,
    pub(crate) runtime: Runtime,
}

pub(crate) struct Running {
    pub(crate) process: Process,
    pub(crate) host: Box<Host>,
    silent_polls: usize,
}

impl Mishap {
    pub(crate) const ALL: [Self; 3] = [Self::Kill, Self::PowerCut, Self::DiskFull];
}

impl Process {
    pub(crate) fn caller(&self) -> Caller {
        Caller {
            actor: self.name.clone(),
            door: Door::Terminal,
        }
    }
}

impl<'a> Play<'a> {
    pub(crate) fn new(
        scenario: &'a Scenario,
        weather: Weather,
        sabotage: Option<Sabotage>,
    ) -> Self {
        let mut chance = Rng::with_seed(!scenario.seed);
        let losses = match weather {
            Weather::OneFault { write, .. } => write as u64,
            _ => scenario.seed,
        };
        Self {
            scenario,
            weather,
            machine: Machine::new(losses, sabotage),
            reality: Reality::new(chance.fork()),
            chance,
            results: Vec::new(),
            copies: Vec::new(),
            may_have_lost_power: false,
            has_gone_back: false,
            delivered: BTreeSet::new(),
            running: Vec::new(),
            disks: Vec::new(),
            interlopers: mpsc::channel(),
        }
    }

    pub(crate) fn require(&self, holds: bool, promise: Promise, detail: impl FnOnce() -> String) {
        self.reality.ledger().require(holds, promise, detail);
    }

    pub(crate) fn writes(&self) -> usize {
        self.disks.iter().map(MemoryDisk::writes).sum()
    }

    /// A process that only looks, and that nothing befalls.
    pub(crate) fn observer(&self) -> Runtime {
        self.runtime_on(&self.machine.process())
    }

    /// Starts a process, and arranges what will befall it.
    pub(crate) fn spawn(&mut self) -> Process {
        let process = self.new_process();
        let horizon = self.chance.usize(1..60);
        let soon = self.chance.usize(..horizon);
        match (self.weather, self.chance.usize(..6)) {
            (Weather::OneFault { write, mishap }, _) if write >= self.writes() => {
                self.arrange(&process, write - self.writes(), mishap);
            }
            (Weather::Stormy, kind @ 0..3) => self.arrange(&process, soon, Mishap::ALL[kind]),
            (Weather::Stormy, 3 | 4) => self.arrange_a_race(&process, soon),
            _ => {}
        }
        process
    }

    pub(crate) fn host(&mut self, process: Process, host: Box<Host>) {
        self.running.push(Running {
            process,
            host,
            silent_polls: 0,
        });
    }

    /// Polls one of the hosts once.
    pub(crate) fn schedule(&mut self) {
        if self.running.is_empty() {
            return;
        }
        let mut running = self
            .running
            .swap_remove(self.chance.usize(..self.running.len()));
        let notice = running.host.try_next();
        if !self.survived(&running.process) {
            return;
        }
        running.silent_polls = if notice.is_some() {
            0
        } else {
            running.silent_polls + 1
        };
        match notice {
            Some(Notice::Ended(ended)) => {
                let Running { process, host, .. } = running;
                drop(host);
                return self.hear(&process, ended.map_err(Refusal::from));
            }
            Some(Notice::Frame { frame, .. }) => self.see(&frame.event),
            Some(Notice::Waiting) => self.attend(&mut running),
            None if running.silent_polls == PATIENCE => {
                self.delivered.clear();
                running.host.park();
            }
            None if running.silent_polls > 2 * PATIENCE => {
                let name = &running.process.name;
                return self.require(false, Promise::CanBeFinished, || format!("{name} hangs"));
            }
            _ => {}
        }
        self.running.push(running);
    }

    pub(crate) fn wait_for_everyone(&mut self) {
        while !self.running.is_empty() && self.reality.ledger().breach.is_none() {
            self.schedule();
        }
        let is_acted_on = std::mem::take(&mut self.delivered).is_empty() || self.has_gone_back;
        self.require(is_acted_on, Promise::NoAnswerLost, || {
            "nobody took up a delivered answer".into()
        });
    }

    /// Takes in what others did meanwhile, and says whether the process lived to give its reply.
    pub(crate) fn survived(&mut self, process: &Process) -> bool {
        while let Ok((interloper, answered)) = self.interlopers.1.try_recv() {
            self.hear_answered(interloper, answered);
        }
        let is_alive = process.disk.is_alive();
        if !is_alive {
            self.reality.tell(format!("{} is dead", process.name));
            self.delivered.clear();
        }
        is_alive
    }

    fn see(&mut self, event: &Event) {
        let mut ledger = self.reality.ledger();
        match event {
            Event::ApprovalDecided(decision) => {
                ledger.story.push(format!(
                    "    {} is decided by {}",
                    decision.task, decision.actor
                ));
                ledger.acknowledge(decision);
                self.delivered.remove(&decision.digest);
            }
            Event::ApprovalRetired(retired) => ledger.retire(retired.task.as_str(), retired.digest),
            Event::Settled(settled) if settled.impact == Some(Impact::Model) => {
                ledger.report_model_call(settled.task.as_str());
            }
            Event::Logged(logged) => ledger
                .story
                .push(format!("    {}: {}", logged.task, logged.message)),
            Event::Ended(_) => self.delivered.clear(),
            _ => {}
        }
    }

    fn arrange(&mut self, process: &Process, writes: usize, mishap: Mishap) {
        self.reality.tell(format!(
            "{} is due a {mishap:?} after {writes} writes",
            process.name
        ));
        self.may_have_lost_power |= mishap == Mishap::PowerCut;
        let fault = match mishap {
            Mishap::Kill => Fault::Kill,
            Mishap::PowerCut => Fault::PowerCut,
            Mishap::DiskFull => Fault::DiskFull,
        };
        process.disk.after(writes, fault);
    }

    /// Has someone else answer a gate between two of the process's writes.
    fn arrange_a_race(&mut self, process: &Process, writes: usize) {
        let (rival, news) = (self.new_process(), self.interlopers.0.clone());
        let (reality, seed) = (Arc::clone(&self.reality), self.scenario.seed);
        let race = move || {
            if let Some(answered) = answer_any_gate(&rival, &reality, seed) {
                news.send((rival, answered)).unwrap();
            }
        };
        process.disk.after(writes, Fault::Preempt(Box::new(race)));
    }

    fn new_process(&mut self) -> Process {
        let disk = self.machine.process();
        self.disks.push(disk.clone());
        Process {
            name: format!("p{}", self.disks.len()),
            runtime: self.runtime_on(&disk),
            disk,
        }
    }

    fn runtime_on(&self, disk: &MemoryDisk) -> Runtime {
        let root = self.scenario.root();
        let store = Store::new(Arc::new(disk.clone()), root, Some(Path::new("/home")));
        let world = Outlet {
            reality: Arc::clone(&self.reality),
            process: disk.clone(),
        };
        Runtime::with(root, [].into(), store, Arc::new(world))
    }
}

impl Drop for Play<'_> {
    /// A fault that never came holds a process, which holds the machine, which holds the fault.
    fn drop(&mut self) {
        self.machine.cut_power();
    }
}
