//! The processes of one play: started with a fault in store, and given the processor by turns.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

use fastrand::Rng;
use holdpoint_protocol::approval::{Door, Gate};
use holdpoint_protocol::journal::Event;
use holdpoint_protocol::{Digest, Report, Status};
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
    shown: Vec<Gate>,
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
            delivered: BTreeSet::new(),
            running: Vec::new(),
            disks: Vec::new(),
            interlopers: mpsc::channel(),
        }
    }

    pub(crate) fn require(&self, holds: bool, promise: Promise, detail: impl FnOnce() -> String) {
        self.reality.ledger().require(holds, promise, detail);
    }

    pub(crate) fn has_gone_back(&self) -> bool {
        self.reality.ledger().has_gone_back
    }

    /// The reports of finished runs, but for those that a person cancelled.
    pub(crate) fn full_results(&self) -> impl Iterator<Item = &Report> {
        let has_cancelled = !self.reality.ledger().cancels.is_empty();
        let results = self.results.iter();
        results.filter(move |it| !(has_cancelled && it.status == Status::Cancelled))
    }

    pub(crate) fn writes(&self) -> usize {
        self.disks.iter().map(MemoryDisk::writes).sum()
    }

    /// A process that only looks, and that nothing befalls.
    pub(crate) fn observer(&self) -> Runtime {
        self.runtime_on(&self.machine.process(), "an observer")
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
            shown: Vec::new(),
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
                if ended.as_ref().is_ok_and(|it| it.status.is_finished()) {
                    self.expect_no_open_ticket(&running);
                }
                let Running { process, host, .. } = running;
                drop(host);
                return self.hear(&process, ended.map_err(Refusal::from));
            }
            Some(Notice::Frame { frame, .. }) => self.see(&frame.event, &mut running),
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
        let is_acted_on = std::mem::take(&mut self.delivered).is_empty() || self.has_gone_back();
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

    fn see(&mut self, event: &Event, running: &mut Running) {
        self.reality.ledger().see(event, &running.process.name);
        match event {
            Event::ApprovalRequested(gate) => running.shown.push(Gate::clone(gate)),
            Event::ApprovalDecided(decision) => drop(self.delivered.remove(&decision.digest)),
            Event::Ended(_) => self.delivered.clear(),
            _ => {}
        }
    }

    /// A run that has ended leaves none of the tickets that it showed to be answered.
    fn expect_no_open_ticket(&self, Running { process, shown, .. }: &Running) {
        let open = shown.iter().find(|it| !process.runtime.is_answered(it));
        self.require(open.is_none(), Promise::CancelIsClean, || {
            format!("{} left a ticket open", process.name)
        });
    }

    fn arrange(&mut self, process: &Process, writes: usize, mishap: Mishap) {
        self.reality.tell(format!(
            "{} is due a {mishap:?} after {writes} writes",
            process.name
        ));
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
        let name = format!("p{}", self.disks.len());
        Process {
            runtime: self.runtime_on(&disk, &name),
            name,
            disk,
        }
    }

    fn runtime_on(&self, disk: &MemoryDisk, name: &str) -> Runtime {
        let root = self.scenario.root();
        let store = Store::new(Arc::new(disk.clone()), root, Some(Path::new("/home")));
        let world = Outlet {
            reality: Arc::clone(&self.reality),
            process: disk.clone(),
            name: name.to_owned(),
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
