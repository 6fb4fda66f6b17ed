//! The one judge of tickets: finds a gate's live one, and lets one answer claim it.

mod replies;
mod standing;

use holdpoint_engine::{Secrets, fit_answer};
use holdpoint_protocol::Timestamp;
use holdpoint_protocol::approval::{Claim, Decision, Gate, RetiredBecause, Retirement};
use holdpoint_protocol::journal::Provenance;
use holdpoint_protocol::reply::{Code, Reply};
use holdpoint_store::claims::{Claimed, Claims};
use serde_json::Value;

pub(crate) use self::replies::{content_mismatch, foreign_root, gate_settled, scope_mismatch};
pub(crate) use self::standing::Asker;
use crate::{Answer, Caller, Runtime};

/// The longest reason that a decision keeps.
const MAX_REASON_BYTES: usize = 64 * 1024;

/// The claim root, at one moment.
#[derive(Clone, Copy)]
pub(crate) struct Tickets<'a> {
    claims: Claims<'a>,
    now: Timestamp,
}

/// An answer that fits its ticket, and has yet to claim it.
pub(crate) struct Intent {
    pub(crate) gate: Gate,
    value: Value,
    reason: Option<String>,
    caller: Caller,
}

impl Runtime {
    pub(crate) fn tickets(&self) -> Tickets<'_> {
        Tickets {
            claims: self.store.claims(),
            now: self.world.now(),
        }
    }
}

impl Intent {
    pub(crate) fn new(gate: Gate, answer: &Answer) -> Result<Self, Reply> {
        let invalid = |why| {
            Reply::new(
                Code::InvalidAnswer,
                why,
                "nothing was consumed: answer again",
            )
        };
        let value = fit_answer(&gate.question, &answer.value)
            .map_err(|why| invalid(format!("`{}`: {why}", gate.task)))?;
        if answer
            .reason
            .as_ref()
            .is_some_and(|reason| reason.len() > MAX_REASON_BYTES)
        {
            return Err(invalid(format!(
                "the reason is longer than the limit of {MAX_REASON_BYTES} bytes"
            )));
        }
        Ok(Self {
            gate,
            value,
            reason: answer.reason.clone(),
            caller: answer.caller.clone(),
        })
    }

    pub(crate) fn masked(self, secrets: &Secrets) -> Self {
        Self {
            value: secrets.mask(self.value),
            reason: secrets.mask(self.reason),
            ..self
        }
    }
}

impl Tickets<'_> {
    /// The one ticket, of any run, whose digest starts with `prefix`.
    pub(crate) fn find(self, prefix: &str) -> Result<Option<Gate>, Reply> {
        let mut found = self.claims.find(prefix)?;
        if found.len() > 1 {
            let message = format!("{} tickets start with `{prefix}`", found.len());
            return Err(Reply::new(
                Code::InvalidAnswer,
                message,
                "give more of the digest",
            ));
        }
        Ok(found.pop())
    }

    /// Refuses a ticket that is not `run`'s own under this claim root, or that has been decided.
    pub(crate) fn vouch_for(self, gate: &Gate, run: &Provenance) -> Result<(), Reply> {
        if gate.ticket.run_nonce != run.run_nonce || gate.ticket.digest() != gate.digest {
            return Err(scope_mismatch(gate));
        }
        if self.claims.id()? != run.claim_root {
            return Err(foreign_root(gate));
        }
        match self
            .claims
            .minted(run.run_nonce, &gate.task, gate.generation)?
        {
            // A journal can be edited and chained anew; the mint record cannot.
            Some(minted) if minted.binds_like(gate) => self.refuse_decided(gate),
            Some(_) => Err(scope_mismatch(gate)),
            None => Err(foreign_root(gate)),
        }
    }

    pub(crate) fn refuse_decided(self, gate: &Gate) -> Result<(), Reply> {
        match self.claims.claim_of(gate.digest)? {
            Some(Claim::Decided(decision)) => Err(self.replayed(gate, &decision)),
            Some(Claim::Retired(_)) | None => Ok(()),
        }
    }

    /// Claims the ticket for an answer. An expired one is renewed instead.
    pub(crate) fn decide(self, intent: Intent) -> Result<Decision, Reply> {
        let Intent {
            gate,
            value,
            reason,
            caller,
        } = intent;
        let lost_to = if self.now >= gate.ticket.expires_at() {
            self.retire(&gate, RetiredBecause::Expired)?
        } else {
            let decision = self.decision(&gate, value, caller, reason);
            match self.claims.claim(&Claim::Decided(decision.clone()))? {
                Claimed::Won => return Ok(decision),
                Claimed::Lost(claim) => claim,
            }
        };
        Err(match lost_to {
            Claim::Decided(decision) => self.replayed(&gate, &decision),
            Claim::Retired(retirement) => self.renewed(&gate, &retirement)?,
        })
    }

    /// Retires the live ticket of a gate that nothing waits for.
    pub(crate) fn withdraw(self, mut gate: Gate) -> Result<Option<Retirement>, Reply> {
        loop {
            let Claim::Retired(retirement) = self.retire(&gate, RetiredBecause::Cancelled)? else {
                return Ok(None);
            };
            match self
                .claims
                .minted(gate.ticket.run_nonce, &gate.task, retirement.successor)?
            {
                Some(successor) => gate = successor,
                None => return Ok(Some(retirement)),
            }
        }
    }

    /// Two generations of a gate never share a digest, however close their minting.
    fn minting_time(self, previous: Option<&Gate>) -> u64 {
        self.now
            .as_millis()
            .max(previous.map_or(0, |gate| gate.ticket.minted_at_ms + 1))
    }

    fn decision(
        self,
        gate: &Gate,
        answer: Value,
        caller: Caller,
        reason: Option<String>,
    ) -> Decision {
        let Caller { actor, door } = caller;
        let (digest, task) = (gate.digest, gate.task.clone());
        Decision {
            digest,
            task,
            answer,
            actor,
            door,
            reason,
            decided_at_ms: self.now.as_millis(),
        }
    }

    fn retire(self, gate: &Gate, why: RetiredBecause) -> Result<Claim, Reply> {
        let (digest, task) = (gate.digest, gate.task.clone());
        self.claim(Claim::Retired(Retirement {
            digest,
            task,
            why,
            successor: gate.generation + 1,
        }))
    }

    /// The claim that stands once `claim` has been tried.
    fn claim(self, claim: Claim) -> Result<Claim, Reply> {
        Ok(match self.claims.claim(&claim)? {
            Claimed::Won => claim,
            Claimed::Lost(first) => first,
        })
    }
}
