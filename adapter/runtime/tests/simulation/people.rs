//! What people do: follow the replies, and also answer twice, cancel and resume old copies.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use holdpoint_protocol::approval::{DEFAULT_TTL_SECONDS, Gate};
use holdpoint_protocol::reply::{Code, Reply};
use holdpoint_protocol::request::Request;
use holdpoint_protocol::{Report, Step};
use holdpoint_runtime::{
    Answer, Answered, Given, Launch, Refusal, RequestId, Resume, Start, Workflow,
};
use holdpoint_store::disk::Disk;

use crate::ledger::Promise;
use crate::processes::{Play, Process, Running};
use crate::scenario::{Scenario, Weather};
use crate::world::Reality;

const REQUEST_ID: &str = "the request";

impl Play<'_> {
    /// Does one thing, sensible or not, and lets the hosts run for a while.
    pub(crate) fn do_anything(&mut self) {
        match self.chance.usize(..23) {
            0 | 1 => self.answer_again(),
            2..=4 => self.resume_a_copy(),
            5 => self.restore_a_backup(),
            6 => {
                self.reality.tell("the tickets expire".into());
                self.reality.pass(DEFAULT_TTL_SECONDS * 1000);
            }
            7 => {
                self.reality.tell("the power fails".into());
                self.machine.cut_power();
            }
            8 if !self.running.is_empty() => self.running[0].process.disk.kill(),
            9 => self.cancel(),
            10 | 11 => {
                self.take_the_next_step();
                self.let_run(40);
                self.cancel();
            }
            _ => self.take_the_next_step(),
        }
        self.let_run(80);
        if self.chance.bool() {
            self.copy_the_journal();
        }
    }

    /// Does what a person who wants the run finished would do.
    pub(crate) fn take_the_next_step(&mut self) {
        let observer = self.observer();
        let has_begun = observer.store().journals().latest().unwrap().is_some();
        let may_resend = self.scenario.has_request_id && self.weather == Weather::Stormy;
        if !has_begun {
            // They are of a run that a power cut erased before it did anything.
            self.copies.clear();
        }
        if !has_begun || (may_resend && self.chance.usize(..4) == 0) {
            return self.send();
        }
        let Some(gate) = self.chance.choice(observer.gates().unwrap()) else {
            return self.resume(Resume::of("latest".into()));
        };
        self.reality.ledger().show(&gate);
        if self.chance.usize(..3) == 0 {
            let answers = vec![(
                gate.task.clone(),
                decide(&self.reality, self.scenario.seed, &gate),
            )];
            return self.resume(Resume {
                answers,
                ..Resume::of(gate.trace)
            });
        }
        let process = self.spawn();
        let answered = answer(&process, &self.reality, self.scenario.seed, &gate);
        if self.survived(&process) {
            self.hear_answered(process, answered);
        }
    }

    /// What happens after the run has finished must change nothing.
    pub(crate) fn come_late(&mut self) {
        self.answer_again();
        self.resume_a_copy();
        self.wait_for_everyone();
    }

    /// A finished request replays, at most after `request recover`.
    pub(crate) fn expect_a_replay(&mut self) {
        self.wait_for_everyone();
        self.recover_the_request();
        let before = self.results.len();
        self.send();
        let is_replayed = self.results.get(before).is_some_and(|it| it.replayed);
        self.require(is_replayed, Promise::SoundRecords, || {
            "the request does not replay".into()
        });
        let replays = self.results.iter().filter(|it| it.replayed);
        let traces: BTreeSet<_> = replays.map(|it| &it.trace).collect();
        self.require(traces.len() == 1, Promise::SoundRecords, || {
            format!("the request has had several results: {traces:?}")
        });
    }

    /// A host waits with a person in front of it, who answers there, answers elsewhere, or leaves.
    pub(crate) fn attend(&mut self, running: &mut Running) {
        let Some(gate) = self.chance.choice(running.host.gates()).cloned() else {
            return;
        };
        match self.chance.usize(..4) {
            0 => self.take_the_next_step(),
            1 => {}
            _ => {
                let Running { process, host, .. } = running;
                self.reality.tell(format!(
                    "{} answers {} in its session",
                    process.name, gate.task
                ));
                let value = decide(&self.reality, self.scenario.seed, &gate);
                let answer = Answer {
                    value,
                    reason: None,
                    caller: process.caller(),
                };
                let decided = host.answer(&gate.digest.to_string(), &answer);
                if self.survived(process) {
                    match decided {
                        Ok(decision) => self.reality.ledger().acknowledge(&decision),
                        Err(refusal) => self.hear(process, Err(refusal)),
                    }
                }
            }
        }
    }

    pub(crate) fn hear_answered(&mut self, process: Process, answered: Result<Answered, Refusal>) {
        match answered {
            Ok(Answered::RunsOn(host)) => self.host(process, host),
            Ok(Answered::Delivered(decision)) => {
                self.reality
                    .tell(format!("{} delivered its answer", process.name));
                self.reality.ledger().acknowledge(&decision);
                self.delivered.insert(decision.digest);
            }
            Err(refusal) => self.hear(&process, Err(refusal)),
        }
    }

    /// Reads what a process said last, and does as a reply tells.
    pub(crate) fn hear(&mut self, process: &Process, said: Result<Report, Refusal>) {
        let refusal = match said {
            Ok(report) => {
                self.reality
                    .tell(format!("{} says {:?}", process.name, report.status));
                return self
                    .results
                    .extend(report.status.is_finished().then_some(report));
            }
            Err(refusal) => refusal,
        };
        self.reality
            .tell(format!("{} says {refusal}", process.name));
        let Refusal::Reply(reply) = &refusal else {
            return self.require(false, Promise::CanBeFinished, || refusal.to_string());
        };
        match reply.code {
            Code::RecoveryRequired => self.recover(reply),
            Code::StorageUnavailable | Code::ClaimUnavailable => self.delivered.clear(),
            // `--answer` answers only a ticket that the resumed journal holds.
            Code::InvalidAnswer if self.has_gone_back() => {}
            Code::GateSettled | Code::Replayed | Code::RunHeld | Code::TicketRenewed => {}
            _ => self.require(false, Promise::CanBeFinished, || reply.to_string()),
        }
    }

    fn let_run(&mut self, most_polls: usize) {
        for _ in 0..self.chance.usize(..most_polls) {
            self.schedule();
        }
    }

    /// Presses Ctrl-C, or cancels the run from outside if no process has it.
    fn cancel(&mut self) {
        let note = |reality: &Reality, Process { name, .. }: &Process| {
            reality.tell(format!("{name} cancels the run"));
            *reality.ledger().cancels.entry(name.clone()).or_default() += 1;
        };
        if let Some(Running { process, host, .. }) = self.running.last_mut() {
            note(&self.reality, process);
            return host.cancel();
        }
        if let Some(latest) = self.observer().store().journals().latest().unwrap() {
            let process = self.spawn();
            note(&self.reality, &process);
            let started = process.runtime.cancel(&latest, process.caller());
            self.hear_started(process, started);
        }
    }

    /// Starts the run, or sends its request again.
    fn send(&mut self) {
        let process = self.spawn();
        self.reality
            .tell(format!("{} starts the run", process.name));
        let mut launch = self.launch(&process);
        if self.scenario.has_request_id {
            let id = REQUEST_ID.to_owned();
            launch.request = Some(RequestId::Named {
                id,
                expect_head: None,
            });
            "the sender".clone_into(&mut launch.caller.actor);
        }
        self.start(process, launch);
    }

    fn resume(&mut self, resume: Resume) {
        let process = self.spawn();
        let Resume {
            trace,
            answers,
            from,
            assume,
            ..
        } = &resume;
        let (name, trace) = (&process.name, trace.display());
        self.reality.tell(format!(
            "{name} resumes {trace} {answers:?} from {from:?} assume {assume:?}"
        ));
        let launch = Launch {
            resume: Some(resume),
            ..self.launch(&process)
        };
        self.start(process, launch);
    }

    fn launch(&mut self, process: &Process) -> Launch {
        let workflow = Workflow::Prepared(self.scenario.prepared.clone());
        let attended = self.weather == Weather::Stormy && self.chance.usize(..4) == 0;
        Launch {
            attended,
            ..Launch::new(workflow, process.caller())
        }
    }

    fn start(&mut self, process: Process, launch: Launch) {
        let started = process.runtime.start(launch);
        self.hear_started(process, started);
    }

    fn hear_started(&mut self, process: Process, started: Result<Start, Refusal>) {
        if self.survived(&process) {
            match started {
                Ok(Start::Live(host)) => self.host(process, host),
                Ok(Start::Known(report)) => self.hear(&process, Ok(report)),
                Err(refusal) => self.hear(&process, Err(refusal)),
            }
        }
    }

    /// Looks at the world, and says truthfully of each unknown side effect whether it happened.
    fn recover(&mut self, reply: &Reply) {
        self.delivered.clear();
        let Some(command) = reply.next.split('`').nth(1) else {
            return self.recover_the_request();
        };
        let words: Vec<_> = command
            .split(' ')
            .map(|word| word.trim_matches('\''))
            .collect();
        let mut resume = Resume::default();
        for pair in words.windows(2) {
            let mut ledger = self.reality.ledger();
            match (pair[0], ledger.result_of(pair[1])) {
                ("--resume", _) => resume.trace = pair[1].into(),
                ("--from", Some(value)) => resume.assume.push((pair[1].into(), value)),
                ("--from", None) => {
                    ledger.has_asked_again = true;
                    resume.from.push(Step::from(pair[1]));
                }
                _ => {}
            }
        }
        self.resume(resume);
    }

    fn recover_the_request(&mut self) {
        let run = Request::run_id(&self.scenario.prepared.checked.workflow.name, REQUEST_ID);
        let process = self.spawn();
        self.reality
            .tell(format!("{} recovers the request", process.name));
        process.runtime.store().requests().recover(run).ok();
        self.survived(&process);
        self.delivered.clear();
    }

    /// Gives a decided ticket the other answer.
    fn answer_again(&mut self) {
        let decided = self.reality.ledger().acknowledged.clone();
        let Some(first) = self.chance.choice(decided) else {
            return;
        };
        let process = self.spawn();
        self.reality
            .tell(format!("{} contradicts {}", process.name, first.task));
        let value = Given::Json((first.answer == false).into());
        let answer = Answer {
            value,
            reason: None,
            caller: process.caller(),
        };
        let answered = process.runtime.answer(&first.digest.to_string(), &answer);
        if self.survived(&process) {
            self.hear_answered(process, answered.map(Answered::Delivered));
        }
    }

    fn copy_the_journal(&mut self) {
        if let Some(path) = self.observer().store().journals().latest().unwrap() {
            let mut bytes = Vec::new();
            self.machine
                .process()
                .open(&path)
                .unwrap()
                .read_to_end(&mut bytes)
                .unwrap();
            self.copies.push((path, bytes));
        }
    }

    fn resume_a_copy(&mut self) {
        let Some((original, bytes)) = self.chance.choice(&self.copies) else {
            return;
        };
        let copy = PathBuf::from(format!("/copies/{}.ndjson", self.chance.u32(..)));
        self.reality.tell(format!(
            "{} is copied from {}",
            copy.display(),
            original.display()
        ));
        self.put(&copy, bytes);
        self.reality.ledger().has_gone_back = true;
        self.resume(Resume::of(copy));
    }

    /// Puts the project's journals back as they once were. The claim root is no part of a backup.
    fn restore_a_backup(&mut self) {
        self.wait_for_everyone();
        let copy = self.chance.choice(&self.copies);
        let Some((path, bytes)) = copy.filter(|_| !self.scenario.has_request_id) else {
            return;
        };
        self.reality
            .tell(format!("only an old {} is left", path.display()));
        let (disk, observer) = (self.machine.process(), self.observer());
        for journal in observer.store().journals().paths().unwrap() {
            disk.remove(&journal).unwrap();
            disk.remove(&journal.with_extension("receipt.json")).ok();
        }
        self.put(path, bytes);
        self.reality.ledger().has_lost_journals = true;
        self.reality.ledger().has_gone_back = true;
    }

    fn put(&self, path: &Path, bytes: &[u8]) {
        let (disk, folder) = (self.machine.process(), path.parent().unwrap());
        disk.create_folder(folder).unwrap();
        disk.publish(path, bytes).unwrap();
        disk.sync_folder(folder).unwrap();
    }
}

/// Answers the first gate that waits, if one does.
pub(crate) fn answer_any_gate(
    process: &Process,
    reality: &Reality,
    seed: u64,
) -> Option<Result<Answered, Refusal>> {
    let gate = process.runtime.gates().ok()?.into_iter().next()?;
    Some(answer(process, reality, seed, &gate))
}

fn answer(
    process: &Process,
    reality: &Reality,
    seed: u64,
    gate: &Gate,
) -> Result<Answered, Refusal> {
    reality.tell(format!(
        "{} answers {}, generation {}",
        process.name, gate.task, gate.generation
    ));
    let answer = Answer {
        value: decide(reality, seed, gate),
        reason: None,
        caller: process.caller(),
    };
    process
        .runtime
        .answer_and_resume(&gate.digest.to_string(), &answer, false)
}

fn decide(reality: &Reality, seed: u64, gate: &Gate) -> Given {
    let approves = Scenario::approves(seed, &gate.task);
    if approves {
        reality.ledger().approve(gate);
    }
    Given::Json(approves.into())
}
