//! Answers a ticket by its digest, from outside the process that may hold its run.

use holdpoint_protocol::approval::{Decision, Gate};
use holdpoint_protocol::reply::Reply;
use holdpoint_store::claims::Lease;

use crate::resume::{Past, Purpose, Resumption};
use crate::tickets::{self, Intent};
use crate::{Answer, Host, Launch, Refusal, Resume, Runtime, Workflow};

pub enum Answered {
    /// The process that holds the run, or the resident, goes on with it.
    Delivered(Decision),
    RunsOn(Box<Host>),
}

impl Runtime {
    /// Claims the ticket whose digest starts with `prefix`. Nothing is run.
    pub fn answer(&self, prefix: &str, answer: &Answer) -> Result<Decision, Refusal> {
        Ok(self.tickets().decide(self.intent(prefix, answer)?)?)
    }

    /// Claims the ticket, and takes its run up if that falls to nobody else.
    pub fn answer_and_resume(
        &self,
        prefix: &str,
        answer: &Answer,
        attended: bool,
    ) -> Result<Answered, Refusal> {
        let intent = self.intent(prefix, answer)?;
        let gate = intent.gate.clone();
        let claims = self.store.claims();
        if gate.job.is_some() || claims.is_claimed(gate.digest)? {
            return Ok(Answered::Delivered(self.tickets().decide(intent)?));
        }
        let launch = Launch {
            attended,
            ..Launch::new(Workflow::OfJournal, answer.caller.clone())
        };
        if let Some(lease) = claims.lease(gate.ticket.run_nonce)? {
            self.tickets().refuse_decided(&gate)?;
            let past = self.journal_of(&gate)?;
            return Ok(Answered::RunsOn(self.run_on(
                &launch,
                past,
                lease,
                vec![intent],
            )?));
        }
        let decision = self.tickets().decide(intent)?;
        // The holder may have parked, and looked for claims, just before this one was made.
        let Some(lease) = claims.lease(gate.ticket.run_nonce)? else {
            return Ok(Answered::Delivered(decision));
        };
        let past = self.journal_of(&gate)?;
        if past
            .memory
            .gates()
            .any(|known| known.gate.digest == gate.digest && known.decision.is_some())
        {
            return Ok(Answered::Delivered(decision));
        }
        // The answer stands whether or not the run can go on here.
        Ok(self
            .run_on(&launch, past, lease, Vec::new())
            .map_or(Answered::Delivered(decision), Answered::RunsOn))
    }

    fn intent(&self, prefix: &str, answer: &Answer) -> Result<Intent, Refusal> {
        let gate = self.ticket(prefix)?;
        let intent = Intent::new(gate, answer)?;
        self.tickets().refuse_decided(&intent.gate)?;
        Ok(intent)
    }

    /// The ticket whose digest starts with `prefix`.
    pub(crate) fn ticket(&self, prefix: &str) -> Result<Gate, Refusal> {
        if let Some(gate) = self.tickets().find(prefix)? {
            return Ok(gate);
        }
        let is_meant =
            |gate: &Gate| !prefix.is_empty() && gate.digest.to_string().starts_with(prefix);
        let listed = self.gates()?.into_iter().find(is_meant);
        let listed = listed.ok_or_else(|| no_such_ticket(prefix))?;
        // A crash may have come between minting a renewal and filing it under its digest.
        let (nonce, claims) = (listed.ticket.run_nonce, self.store.claims());
        let minted = claims.minted(nonce, &listed.task, listed.generation)?;
        let minted = minted.filter(|minted| minted.digest == listed.digest);
        Ok(minted.ok_or_else(|| tickets::foreign_root(&listed))?)
    }

    fn journal_of(&self, gate: &Gate) -> Result<Past, Refusal> {
        let newest = self.newest_journal(gate.ticket.run_nonce, Some(&gate.trace))?;
        Past::read(&self.store, newest.as_ref().unwrap_or(&gate.trace))
    }

    /// Resumes `past` in its own project, which need not be this one.
    fn run_on(
        &self,
        launch: &Launch,
        past: Past,
        lease: Lease,
        intents: Vec<Intent>,
    ) -> Result<Box<Host>, Refusal> {
        let project = past
            .run()
            .map_or_else(|| self.clone(), |run| self.for_project(&run.root));
        project.take_up(
            launch,
            &Resume::default(),
            Resumption {
                past,
                lease,
                intents,
                purpose: Purpose::Resume,
            },
        )
    }
}

fn no_such_ticket(prefix: &str) -> Reply {
    let reply = Reply::no_gate_waiting();
    Reply {
        message: format!(
            "{} with a ticket that starts with `{prefix}`",
            reply.message
        ),
        ..reply
    }
}
