//! A live run's gates: their tickets, and answers from this door or any other.

use std::task::Context;
use std::time::Duration;

use futures_util::FutureExt;
use holdpoint_protocol::Step;
use holdpoint_protocol::approval::{Decision, Gate};
use holdpoint_protocol::journal::Event;
use holdpoint_protocol::reply::{Code, Reply};

use super::Host;
use super::ending::Phase;
use crate::tickets::{self, Asker, Intent};
use crate::{Answer, Refusal};

/// How often waiting gates are checked for answers given elsewhere.
const CLAIM_INTERVAL: Duration = Duration::from_millis(50);

impl Host {
    /// The tickets that wait for an answer, in the order in which their gates were reached.
    pub fn gates(&self) -> Vec<&Gate> {
        self.run
            .waiting_gates()
            .filter(|gate| self.journaled.contains(&gate.digest))
            .collect()
    }

    /// Answers the ticket whose digest starts with `ticket`. What that releases starts when the
    /// host is next polled.
    pub fn answer(&mut self, ticket: &str, answer: &Answer) -> Result<Decision, Refusal> {
        let gate = self.runtime.ticket(ticket)?;
        let intent = Intent::new(gate, answer)?.masked(&self.makings.secrets);
        let (step, digest) = (intent.gate.task.clone(), intent.gate.digest);
        if let Some(decision) = self
            .run
            .decisions()
            .find(|decision| decision.digest == digest)
        {
            return Err(tickets::gate_settled(decision).into());
        }
        self.runtime
            .tickets()
            .vouch_for(&intent.gate, &self.makings.provenance)?;

        let is_waiting = self.gates().iter().any(|gate| gate.digest == digest);
        let content = self.run.content(&step).filter(|_| is_waiting);
        let decided = match content.map(|content| content.difference(&intent.gate.bound).names()) {
            Some(changed) if !changed.is_empty() => Err(Reply {
                next: "the gate asks again, about the new content".to_owned(),
                ..tickets::content_mismatch(&intent.gate, &changed)
            }),
            _ => self.runtime.tickets().decide(intent),
        };
        // Decided or renewed, the gate's standing is now in the claim root.
        if let Err(reply) = self.find_ticket(&step) {
            self.halt(reply);
        }
        self.work();
        Ok(decided?)
    }

    /// Claims the answers that came with a resume. Their gates then find the claims like any other.
    pub(crate) fn claim(&mut self, intents: Vec<Intent>) -> Result<(), Reply> {
        for intent in intents {
            let intent = intent.masked(&self.makings.secrets);
            let step = intent.gate.task.clone();
            match self.runtime.tickets().decide(intent) {
                Ok(_) => {}
                Err(reply) if reply.code == Code::TicketRenewed && self.relaunch.attended => {
                    self.warn(step, reply.message);
                }
                // The run goes on all the same: it has a new ticket to show, or it is the holder on
                // which the answer that won relies.
                Err(reply) if matches!(reply.code, Code::TicketRenewed | Code::Replayed) => {
                    self.refusal.get_or_insert(reply);
                }
                Err(reply) => return Err(reply),
            }
        }
        Ok(())
    }

    /// Brings a waiting gate up to date with the claim root.
    pub(super) fn find_ticket(&mut self, step: &Step) -> Result<(), Reply> {
        let (Some(ask), Some(content), false) = (
            self.run.ask(step),
            self.run.content(step),
            self.phase.is_halted(),
        ) else {
            return Ok(());
        };
        let asker = Asker {
            run: &self.makings.provenance,
            trace: self.journal.path(),
            attended: self.relaunch.attended,
        };
        let standing = self
            .runtime
            .tickets()
            .standing(&asker, step, ask, &content)?;
        for retirement in standing.retired {
            self.record(Event::ApprovalRetired(retirement));
        }
        if self.journaled.insert(standing.gate.digest) {
            self.record(Event::ApprovalRequested(Box::new(standing.gate.clone())));
        }
        self.run.ticketed(standing.gate);
        if let Some(decision) = standing.decision {
            self.record(Event::ApprovalDecided(Box::new(decision.clone())));
            self.run.decided(decision, self.runtime.world.now());
        }
        self.has_said_waiting = false;
        Ok(())
    }

    pub(super) fn retire(&mut self, gate: Gate) -> Result<(), Reply> {
        if let Some(retirement) = self.runtime.tickets().withdraw(gate)? {
            self.record(Event::ApprovalRetired(retirement));
        }
        Ok(())
    }

    /// Takes in answers given elsewhere, every so often. Whether it is time to go round again.
    pub(super) fn watch_claims(&mut self, context: &mut Context) -> bool {
        if !matches!(self.phase, Phase::Running) || self.run.waiting_gates().next().is_none() {
            self.flights.claim_timer = None;
            return false;
        }
        if self.flights.is_empty() && !self.waits_for_people() {
            return false;
        }
        let timer = self
            .flights
            .claim_timer
            .get_or_insert_with(|| self.runtime.world.sleep(CLAIM_INTERVAL));
        if timer.poll_unpin(context).is_pending() {
            return false;
        }
        self.flights.claim_timer = None;
        self.adopt_claims();
        true
    }

    /// Takes in the claims that other processes have made. Whether there were any. Polling the host
    /// does this every so often.
    pub fn adopt_claims(&mut self) -> bool {
        if !matches!(self.phase, Phase::Running) {
            return false;
        }
        let claimed = self
            .gates()
            .into_iter()
            .filter(|gate| self.runtime.is_answered(gate));
        let claimed: Vec<_> = claimed.map(|gate| gate.task.clone()).collect();
        if let Err(reply) = claimed.iter().try_for_each(|step| self.find_ticket(step)) {
            self.halt(reply);
        }
        !claimed.is_empty()
    }

    pub(super) fn waits_for_people(&self) -> bool {
        self.relaunch.attended || self.relaunch.stepping
    }
}
