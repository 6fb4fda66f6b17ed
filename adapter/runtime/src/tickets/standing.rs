//! Finds the ticket that stands at a gate, through all its generations.

use std::path::Path;

use holdpoint_engine::{Ask, Content};
use holdpoint_protocol::Step;
use holdpoint_protocol::approval::{
    Claim, Decision, Door, Gate, Question, RetiredBecause, Retirement, Ticket,
};
use holdpoint_protocol::journal::Provenance;
use holdpoint_protocol::reply::Reply;
use serde_json::Value;

use super::Tickets;
use crate::Caller;

/// The run for which a ticket is wanted.
pub(crate) struct Asker<'a> {
    pub(crate) run: &'a Provenance,
    pub(crate) trace: &'a Path,
    pub(crate) attended: bool,
}

/// A gate's newest ticket.
pub(crate) struct Standing {
    /// The tickets that were passed over on the way to it.
    pub(crate) retired: Vec<Retirement>,
    pub(crate) gate: Gate,
    pub(crate) decision: Option<Decision>,
}

impl Tickets<'_> {
    /// Walks a gate's generations to the one that stands, minting it if no process has yet.
    pub(crate) fn standing(
        self,
        asker: &Asker,
        step: &Step,
        ask: Ask,
        content: &Content,
    ) -> Result<Standing, Reply> {
        let mut generation = ask
            .known
            .as_ref()
            .map_or(0, |known| known.generation + u32::from(ask.spent));
        // Only a person's answer opens a gate that a person may have seen.
        let mut default = ask
            .default
            .filter(|_| !asker.attended && !ask.known.as_ref().is_some_and(|known| known.shown));
        let mut previous = ask.known;
        let mut retired = Vec::new();
        loop {
            let found = self.claims.minted(asker.run.run_nonce, step, generation)?;
            let is_new = found.is_none();
            let gate = match found {
                Some(gate) => gate,
                None => self.claims.mint(&Gate {
                    generation,
                    shown: default.is_none(),
                    ..asker.propose(
                        step,
                        &ask.question,
                        content,
                        self.minting_time(previous.as_ref()),
                    )
                })?,
            };
            default = default.filter(|_| !gate.shown);
            let claim = match (
                self.claims.claim_of(gate.digest)?,
                self.staleness(&gate, content, is_new),
                &default,
            ) {
                (Some(claim), _, _) => claim,
                (None, Some(why), _) => self.retire(&gate, why)?,
                (None, None, Some(default)) => self.take_default(&gate, default.clone())?,
                (None, None, None) if gate.shown => {
                    return Ok(Standing {
                        retired,
                        gate,
                        decision: None,
                    });
                }
                (None, None, None) => self.retire(&gate, RetiredBecause::Expired)?,
            };
            match claim {
                // What else it bound is checked again when a side effect is released.
                Claim::Decided(decision)
                    if gate.question == ask.question && !self.is_overruled(&gate, &decision)? =>
                {
                    return Ok(Standing {
                        retired,
                        gate,
                        decision: Some(decision),
                    });
                }
                Claim::Decided(_) => {}
                Claim::Retired(retirement) => retired.push(retirement),
            }
            generation += 1;
            previous = Some(gate);
        }
    }

    /// The decision of a journal's ticket, if it is the ticket that was minted and still counts.
    pub(crate) fn decision_of(self, gate: &Gate) -> Result<Option<Decision>, Reply> {
        let minted = self
            .claims
            .minted(gate.ticket.run_nonce, &gate.task, gate.generation)?;
        let is_as_minted = minted.is_some_and(|minted| minted.binds_like(gate));
        Ok(match self.claims.claim_of(gate.digest)? {
            Some(Claim::Decided(decision))
                if is_as_minted && !self.is_overruled(gate, &decision)? =>
            {
                Some(decision)
            }
            _ => None,
        })
    }

    /// Whether the gate has since asked again and got another answer, which an old journal must heed.
    fn is_overruled(self, gate: &Gate, decision: &Decision) -> Result<bool, Reply> {
        let mut generation = gate.generation + 1;
        while let Some(later) = self
            .claims
            .minted(gate.ticket.run_nonce, &gate.task, generation)?
        {
            if let Some(Claim::Decided(later)) = self.claims.claim_of(later.digest)?
                && later.answer != decision.answer
            {
                return Ok(true);
            }
            generation += 1;
        }
        Ok(false)
    }

    fn staleness(self, gate: &Gate, content: &Content, is_new: bool) -> Option<RetiredBecause> {
        if content.difference(&gate.bound).names().is_empty() {
            (!is_new && self.now >= gate.ticket.expires_at()).then_some(RetiredBecause::Expired)
        } else {
            Some(RetiredBecause::ContentChanged)
        }
    }

    fn take_default(self, gate: &Gate, default: Value) -> Result<Claim, Reply> {
        let caller = Caller {
            actor: "default".to_owned(),
            door: Door::Default,
        };
        let reason = Some("nobody was present, so the gate took its `default:`".to_owned());
        self.claim(Claim::Decided(self.decision(gate, default, caller, reason)))
    }
}

impl Asker<'_> {
    /// The gate's first ticket, as it would be minted and shown.
    fn propose(
        &self,
        step: &Step,
        question: &Question,
        content: &Content,
        minted_at_ms: u64,
    ) -> Gate {
        let bound = content.bound();
        let ticket = Ticket {
            content_hash: Content::hash(&bound),
            run_nonce: self.run.run_nonce,
            step: step.clone(),
            minted_at_ms,
            ttl_seconds: self.run.approval_ttl_seconds,
        };
        Gate {
            digest: ticket.digest(),
            task: step.clone(),
            question: question.clone(),
            releases: content.actions(),
            ticket,
            generation: 0,
            bound,
            shown: true,
            trace: self.trace.to_owned(),
            job: self.run.job.clone(),
        }
    }
}
