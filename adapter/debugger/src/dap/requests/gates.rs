//! `holdpoint/gates` and `holdpoint/answer`.

use holdpoint_protocol::approval::Decision;
use holdpoint_protocol::dap::custom::{AnswerArguments, Gates};
use holdpoint_runtime::Given;

use crate::Error;
use crate::session::{Addressee, Session, describe_decision};

pub(super) fn gates(session: &Session) -> Gates {
    Gates::new(session.run.gates(), usize::MAX)
}

pub(super) async fn answer(
    session: &mut Session,
    arguments: AnswerArguments,
) -> Result<Decision, Error> {
    let (ticket, value) = (
        Addressee::Ticket(&arguments.ticket),
        Given::Json(arguments.value),
    );
    let decision = session.answer(ticket, value, arguments.reason).await?;
    session.say(describe_decision(&decision));
    Ok(decision)
}
