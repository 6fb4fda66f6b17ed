//! Shows gates, and carries answers to the runtime, which alone judges them.

use std::fmt::Write;

use holdpoint_protocol::Step;
use holdpoint_protocol::approval::{Decision, Gate, Mode};
use holdpoint_protocol::inert::Inert;
use holdpoint_protocol::journal::Event;
use holdpoint_protocol::reply::Reply;
use holdpoint_runtime::{Answer, Given, Plan};
use serde_json::Value;

use super::{Reason, Session, Stop, Update};
use crate::Error;
use crate::inspect::{Spot, brief, preview};
use crate::point::{Phase, Point, When};
use crate::run::Driver;

/// Which gate an answer is for.
#[derive(Clone, Copy)]
pub(crate) enum Addressee<'a> {
    /// A digest, or the start of one.
    Ticket(&'a str),
    /// The gate that is shown at this point, and no other: a doubled answer then finds nothing.
    Shown(Option<&'a Point>),
}

impl Session {
    pub(crate) async fn answer(
        &mut self,
        addressee: Addressee<'_>,
        value: Given,
        reason: Option<String>,
    ) -> Result<Decision, Error> {
        let ticket = match addressee {
            Addressee::Ticket(ticket) => ticket.to_owned(),
            Addressee::Shown(point) => self.shown_gate(point)?.digest.to_string(),
        };
        let settings = self.settings.as_ref().ok_or_else(Reply::no_gate_waiting)?;
        let answer = Answer {
            value,
            reason,
            caller: settings.caller(),
        };
        let decision = match &mut self.run.driver {
            Driver::Live(host) => host.answer(&ticket, &answer)?,
            Driver::Followed(feed) => feed.answer(&ticket, answer).await?,
            // The run is over, and the runtime still has the last word on a repeated answer.
            Driver::None
                if self
                    .run
                    .answered
                    .iter()
                    .any(|known| known.to_string() == ticket) =>
            {
                settings.runtime()?.answer(&ticket, &answer)?
            }
            Driver::Replay(_) | Driver::None => return Err(Reply::no_gate_waiting().into()),
        };
        self.run.answered.insert(decision.digest);
        self.updates.push(Update::GatesChanged);
        Ok(decision)
    }

    /// Whether a question is open, or has been answered and not yet acted on.
    pub(crate) fn is_at_a_gate(&self) -> bool {
        let stop = self.present.as_ref().or(self.stop().ok());
        self.run.gates().next().is_some()
            || stop.is_some_and(|stop| stop.reason == Reason::Approval)
    }

    pub(crate) fn shown_gate(&self, point: Option<&Point>) -> Result<&Gate, Error> {
        let gate = match point.map(|point| &point.phase) {
            Some(Phase::Asking(ticket)) => self.run.gate(ticket),
            _ => None,
        };
        gate.ok_or_else(|| {
            let mut reply = Reply::no_gate_waiting();
            let spot = point.map(|point| self.run.spot(point));
            if let Some(Plan::Gate(_)) = spot.as_ref().and_then(Spot::plan) {
                "this gate has yet to ask: `next` shows its question".clone_into(&mut reply.next);
            } else if let Some(other) = self.run.gates().next() {
                reply.next = format!("show the gate that waits with `gate {}`", other.task);
            } else if point.is_some_and(|point| matches!(point.phase, Phase::Asking(_))) {
                "this gate has its answer: `continue` to go on".clone_into(&mut reply.next);
            }
            reply.into()
        })
    }

    /// Moves the cursor to the waiting gate that has this step, or a ticket that starts so.
    pub(crate) fn select_gate(&mut self, name: &str) -> Result<(), Error> {
        self.stop()?;
        let by_task = self.run.gates().find(|gate| gate.task.as_str() == name);
        let by_ticket =
            || (self.run.gates()).find(|gate| gate.digest.to_string().starts_with(name));
        let Some(gate) = by_task.or_else(by_ticket) else {
            return Err(Error::Invalid(format!(
                "`{name}` is not a gate that waits: see `gates`"
            )));
        };
        let stop = Stop::new(Reason::Approval, self.point_at(gate));
        // A step that was held at the cursor still is, and is judged again when the run goes on.
        self.present = None;
        self.run.show_newest();
        self.halt(stop);
        Ok(())
    }

    /// The stop for a gate that waits `within` a step, or anywhere.
    pub(super) fn stop_at_gate(&self, within: Option<&Step>) -> Option<Stop> {
        let is_within = |gate: &&Gate| within.is_none_or(|step| gate.task.is_within(step));
        let favourite = (self.favourite.as_ref())
            .and_then(|step| self.run.timeline.now().approval(step))
            .and_then(|(gate, _)| self.run.gate(&gate.digest));
        let gate = favourite
            .into_iter()
            .chain(self.run.gates())
            .find(is_within)?;
        Some(Stop::new(Reason::Approval, self.point_at(gate)))
    }

    /// A ticket that takes the place of the one that is shown must be shown before it is answered.
    pub(super) fn show_renewed_gate(&mut self) {
        if let Some(Event::ApprovalRequested(gate)) = self.run.timeline.newest()
            && let Ok(stop) = self.stop()
            && (stop.reason, &stop.point.step) == (Reason::Approval, &gate.task)
        {
            self.halt(Stop::new(Reason::Approval, self.point_at(gate)));
        }
    }

    fn point_at(&self, gate: &Gate) -> Point {
        let when = match self.run.host() {
            Some(_) => When::Now,
            None => When::Then(self.run.timeline.latest()),
        };
        Point::new(gate.task.clone(), Phase::Asking(gate.digest), when)
    }
}

pub(crate) fn describe_decision(decision: &Decision) -> String {
    let what = match &decision.answer {
        Value::Bool(true) => "approved".to_owned(),
        Value::Bool(false) => "denied".to_owned(),
        other => format!("answered {}", brief(other)),
    };
    format!("{}: {what} by {}", decision.task, decision.actor)
}

/// The question, what an answer releases, and how to give one.
pub(crate) fn describe_gate(gate: &Gate) -> String {
    // No line of the question, and no argument of an action, may pass for another action.
    let message = gate.question.message.trim_end().replace('\n', "\n? ");
    let mut text = format!("? {}: {message}\n", gate.task);
    for action in &gate.releases {
        let summary = Inert(&action.summary).to_string();
        writeln!(text, "  releases {}: {summary}", action.task).ok();
        if summary.ends_with('…') {
            writeln!(text, "    {}", preview(&action.call)).ok();
        }
        // A command's summary leaves out what it is fed.
        for part in ["cwd", "env", "stdin"] {
            if let Some(value) = action.call["exec"].get(part) {
                writeln!(text, "    {part}: {}", preview(value)).ok();
            }
        }
    }
    let (ticket, expires) = (gate.digest.short(), gate.ticket.expires_at());
    write!(
        text,
        "  ticket {ticket}, until {expires} · {}",
        how_to_answer(gate)
    )
    .ok();
    text
}

pub(crate) fn how_to_answer(gate: &Gate) -> String {
    match gate.question.mode {
        Mode::Confirm => "approve [reason] or deny [reason]".to_owned(),
        Mode::Input => "answer TEXT".to_owned(),
        Mode::Choice => format!("answer {}", Inert(gate.question.choices.join(" | "))),
    }
}
