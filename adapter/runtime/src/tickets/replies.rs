//! What an answer that does not count is told.

use holdpoint_protocol::Timestamp;
use holdpoint_protocol::approval::{Decision, Gate, RetiredBecause, Retirement, Ticket};
use holdpoint_protocol::reply::{Code, Reply};

use super::Tickets;

impl Tickets<'_> {
    /// The reply to an answer to a retired ticket. An expired one gets its successor here, so that
    /// the gate can be answered whether or not a process holds its run.
    pub(super) fn renewed(self, gate: &Gate, retirement: &Retirement) -> Result<Reply, Reply> {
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

    pub(super) fn replayed(self, gate: &Gate, decision: &Decision) -> Reply {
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
