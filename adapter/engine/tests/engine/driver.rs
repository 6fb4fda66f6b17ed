//! A host that makes no call until the test says how it ends.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use holdpoint_engine::{Command, Content, JobId, Memory, Output, Returned, Run, Settings};
use holdpoint_language::{MemoryFiles, check};
use holdpoint_protocol::approval::{Decision, Door, Gate, Nonce, Ticket};
use holdpoint_protocol::journal::Event;
use holdpoint_protocol::{Category, Failure, Step, Timestamp};
use serde_json::{Map, Value};

const HEAD: &str = "nika: test\nmodel: mock/echo\npermits: { exec: true, tools: [\"nika:*\"] }\n";

pub(crate) struct Driver {
    pub(crate) run: Run,
    pub(crate) now: Timestamp,
    pub(crate) events: Vec<Event>,
    /// The calls and backoffs under way, each with the time that it may take.
    flights: BTreeMap<Step, (JobId, Option<Duration>)>,
}

impl Driver {
    pub(crate) fn start(body: &str) -> Self {
        Self::with(body, Settings::default(), Memory::default())
    }

    pub(crate) fn stepping(body: &str) -> Self {
        Self::with(
            body,
            Settings {
                stepping: true,
                ..Settings::default()
            },
            Memory::default(),
        )
    }

    /// Goes on from all that this run has journaled, with `body` as the workflow.
    pub(crate) fn resume(self, body: &str) -> Self {
        Self::with(body, Settings::default(), self.memory())
    }

    /// As [`Self::resume`], but cancels the run before it can make a call.
    pub(crate) fn cancel_after_a_crash(self, body: &str) -> Self {
        let mut driver = Self::idle(body, Settings::default(), self.memory());
        driver.run.cancel(driver.now);
        driver.obey();
        driver
    }

    pub(crate) fn memory(&self) -> Memory {
        let mut memory = Memory::default();
        for event in &self.events {
            // Through the frame's fields, as a journal would have it.
            memory.apply(Event::from_fields(event.kind(), event.fields()));
        }
        memory
    }

    fn with(body: &str, settings: Settings, memory: Memory) -> Self {
        let mut driver = Self::idle(body, settings, memory);
        driver.obey();
        driver
    }

    fn idle(body: &str, settings: Settings, memory: Memory) -> Self {
        let checked = check(
            Path::new("test.nika"),
            &format!("{HEAD}{body}"),
            &MemoryFiles::default(),
        );
        assert!(checked.is_valid(), "{:#?}", checked.errors);
        let now = Timestamp::from_millis(1_000);
        let events = vec![Event::Inherited(Box::new(memory.to_inherited()))];
        let run = Run::new(
            checked.workflow,
            Map::new(),
            settings,
            Arc::default(),
            memory,
            now,
        );
        Self {
            run,
            now,
            events,
            flights: BTreeMap::new(),
        }
    }

    /// The steps whose calls or backoffs are under way.
    pub(crate) fn running(&self) -> Vec<&str> {
        self.flights.keys().map(Step::as_str).collect()
    }

    pub(crate) fn timeout(&self, step: &str) -> Option<Duration> {
        self.flights[&step.into()].1
    }

    pub(crate) fn succeed(&mut self, step: &str, value: impl Into<Value>) {
        self.land(step, |run, job, now| {
            run.completed(job, Ok(Returned::Value(value.into())), now);
        });
    }

    pub(crate) fn fail(&mut self, step: &str) {
        let error =
            Failure::new("NIKA-EXEC-001", Category::ProcessError, "it broke").transient(true);
        self.land(step, |run, job, now| run.completed(job, Err(error), now));
    }

    pub(crate) fn land(&mut self, step: &str, report: impl FnOnce(&mut Run, JobId, Timestamp)) {
        let (job, _) = self
            .flights
            .remove(&step.into())
            .expect("the step is running");
        report(&mut self.run, job, self.now);
        self.obey();
    }

    pub(crate) fn wait(&mut self, seconds: u64) {
        self.now = Timestamp::from_millis(self.now.as_millis() + seconds * 1000);
    }

    pub(crate) fn gate(&self, step: &str) -> Gate {
        let mut waiting = self.run.waiting_gates();
        waiting
            .find(|gate| gate.task.as_str() == step)
            .expect("the gate waits")
            .clone()
    }

    pub(crate) fn answer(&mut self, step: &str, answer: impl Into<Value>) {
        let decision = Decision {
            digest: self.gate(step).digest,
            task: step.into(),
            answer: answer.into(),
            actor: "tester".to_owned(),
            door: Door::Terminal,
            reason: None,
            decided_at_ms: self.now.as_millis(),
        };
        self.events
            .push(Event::ApprovalDecided(Box::new(decision.clone())));
        self.run.decided(decision, self.now);
        self.obey();
    }

    /// The kind of the step's last terminal frame, or of the run's last frame for the step `""`.
    pub(crate) fn ending(&self, step: &str) -> Option<&str> {
        let ends = |event: &&Event| match event {
            Event::Settled(settled) => settled.task.as_str() == step,
            Event::Ended(_) => step.is_empty(),
            _ => false,
        };
        self.events.iter().rfind(ends).map(Event::kind)
    }

    pub(crate) fn obey(&mut self) {
        while let Some(output) = self.run.next_output() {
            match output {
                Output::Event(event) => self.events.push(event),
                Output::Command(Command::Offer(job)) => {
                    if let Some(offer) = self.run.offer(job, self.now) {
                        let begun = self.run.begin(job, Vec::new(), self.now).unwrap();
                        self.flights.insert(offer.step, (job, begun.timeout));
                    }
                }
                Output::Command(Command::Sleep { job, timeout, .. }) => {
                    self.flights
                        .insert(self.run.step(job).unwrap().clone(), (job, timeout));
                }
                Output::Command(Command::Abort(job)) => {
                    self.flights.retain(|_, flight| flight.0 != job);
                }
                Output::Command(Command::Ask(step)) => self.mint(step),
                Output::Command(_) => {}
            }
        }
    }

    fn mint(&mut self, step: Step) {
        let (ask, content) = (
            self.run.ask(&step).unwrap(),
            self.run.content(&step).unwrap(),
        );
        let bound = content.bound();
        let ticket = Ticket {
            content_hash: Content::hash(&bound),
            run_nonce: Nonce::random(),
            step: step.clone(),
            minted_at_ms: self.now.as_millis(),
            ttl_seconds: 900,
        };
        let gate = Gate {
            digest: ticket.digest(),
            task: step,
            question: ask.question,
            releases: content.actions(),
            ticket,
            generation: ask.known.map_or(0, |known| known.generation + 1),
            bound,
            shown: true,
            trace: "trace".into(),
            job: None,
        };
        self.events
            .push(Event::ApprovalRequested(Box::new(gate.clone())));
        self.run.ticketed(gate);
    }
}
