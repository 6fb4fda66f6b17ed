//! `holdpoint answer`: decides one ticket.

use holdpoint_runtime::{Answer, Answered, Given};

use crate::drive::{Begun, Operator};
use crate::exit::Exit;

const EXAMPLES: &str = "\
If another process holds the run, that process takes the answer and goes on.

Examples:
  holdpoint answer 3f9a1c0b22de yes --reason 'checked the figures'
  holdpoint answer 3f9a no";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The ticket, as `holdpoint gates` shows it. A unique prefix will do
    digest: String,

    /// yes or no, one of the choices, or text: whichever the gate asks for
    #[arg(allow_negative_numbers = true)]
    value: String,

    /// Why, for the journal
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,

    #[command(flatten)]
    operator: Operator,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    args.operator.drive(|runtime, caller, attended| {
        let answer = Answer {
            value: Given::Text(args.value),
            reason: args.reason,
            caller,
        };
        let answered = runtime.answer_and_resume(&args.digest, &answer, attended)?;
        Ok(match answered {
            Answered::Delivered(decision) => Begun::Delivered(decision),
            Answered::RunsOn(host) => Begun::Live(host),
        })
    })
}
