//! The one judge of tickets: finds a gate's live one, and lets one answer claim it.

use std::path::Path;

use holdpoint_engine::{Ask, Content, Secrets, fit_answer};
use holdpoint_protocol::approval::{
    Claim, Decision, Door, Gate, Question, RetiredBecause, Retirement, Ticket,
};
use holdpoint_protocol::journal::Provenance;
use holdpoint_protocol::reply::{Code, Reply};
use holdpoint_protocol::{Step, Timestamp};
use holdpoint_store::claims::{Claimed, Claims};
use serde_json::Value;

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

impl Runtime {
    pub(crate) fn tickets(&self) -> Tickets<'_> {
        Tickets {
            claims: self.store.claims(),
            now: self.world.now(),
        }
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
                Claim::Decided(decision) if gate.question == ask.question => {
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

    fn staleness(self, gate: &Gate, content: &Content, is_new: bool) -> Option<RetiredBecause> {
        if content.difference(&gate.bound).names().is_empty() {
            (!is_new && self.now >= gate.ticket.expires_at()).then_some(RetiredBecause::Expired)
        } else {
            Some(RetiredBecause::ContentChanged)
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

    fn take_default(self, gate: &Gate, default: Value) -> Result<Claim, Reply> {
        let caller = Caller {
            actor: "default".to_owned(),
            door: Door::Default,
        };
        let reason = Some("nobody was present, so the gate took its `default:`".to_owned());
        self.claim(Claim::Decided(self.decision(gate, default, caller, reason)))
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

    /// The reply to an answer to a retired ticket. An expired one gets its successor here, so that
    /// the gate can be answered whether or not a process holds its run.
    fn renewed(self, gate: &Gate, retirement: &Retirement) -> Result<Reply, Reply> {
        let list = "see what waits with `holdpoint gates`";
        let (happened, next) = match retirement.why {
            RetiredBecause::Cancelled => {
                ("was retired when its gate was cancelled", list.to_owned())
            }
            RetiredBecause::ContentChanged => {
                ("was retired when its content changed", list.to_owned())
            }
            RetiredBecause::Expired => {
                let ticket = Ticket {
                    minted_at_ms: self.minting_time(Some(gate)),
                    ..gate.ticket.clone()
                };
                let renewal = Gate {
                    digest: ticket.digest(),
                    ticket,
                    generation: retirement.successor,
                    ..gate.clone()
                };
                let live = self.claims.mint(&renewal)?.digest.short();
                (
                    "has expired",
                    format!("the gate asks again: `holdpoint answer {live} VALUE`"),
                )
            }
        };
        let message = format!(
            "the ticket {} of `{}` {happened}, so the answer was dropped",
            gate.digest.short(),
            gate.task
        );
        Ok(Reply::new(Code::TicketRenewed, message, next))
    }

    fn replayed(self, gate: &Gate, decision: &Decision) -> Reply {
        let went_on = self
            .claims
            .whereabouts(gate.ticket.run_nonce)
            .ok()
            .flatten();
        let went_on = went_on.unwrap_or_else(|| gate.trace.clone());
        let message = format!(
            "{}; the run went on in {}",
            describe(decision),
            went_on.display()
        );
        let next = format!(
            "see the run with `holdpoint trace show {}`",
            holdpoint_store::quote(&went_on.to_string_lossy())
        );
        Reply::new(Code::Replayed, message, next)
    }
}

pub(crate) fn gate_settled(decision: &Decision) -> Reply {
    let next = format!("nothing to do: {}", describe(decision));
    Reply::new(
        Code::GateSettled,
        "this gate already settled · a decided gate stays decided",
        next,
    )
}

pub(crate) fn scope_mismatch(gate: &Gate) -> Reply {
    let message = format!(
        "the ticket {} of `{}` is another run's",
        gate.digest.short(),
        gate.task
    );
    Reply::new(
        Code::ScopeMismatch,
        message,
        "list this project's tickets with `holdpoint gates`",
    )
}

pub(crate) fn foreign_root(gate: &Gate) -> Reply {
    let message = format!(
        "the ticket of `{}` was minted under another claim root, so it cannot be claimed here",
        gate.task
    );
    Reply::new(
        Code::ClaimUnavailable,
        message,
        "answer as the user who started the run, or resume with no answer to be asked afresh",
    )
}

pub(crate) fn content_mismatch(gate: &Gate, changed: &[String]) -> Reply {
    let message = format!(
        "changed since `{}` was shown: {}",
        gate.task,
        changed.join(", ")
    );
    Reply::new(
        Code::ContentMismatch,
        message,
        "undo the change, or resume with no answer to be asked about the new content",
    )
}

fn describe(decision: &Decision) -> String {
    let Decision {
        task,
        answer,
        actor,
        door,
        ..
    } = decision;
    let at = Timestamp::from_millis(decision.decided_at_ms);
    format!(
        "`{task}` was already answered {answer} by {actor} ({}) at {at}",
        door.as_str()
    )
}
