//! Hands single calls to the host, and takes their results.

use std::sync::Arc;
use std::time::Duration;

use holdpoint_language::catalogue;
use holdpoint_language::laws::{self, Decision};
use holdpoint_language::model::Law;
use holdpoint_language::permits::Permits;
use holdpoint_protocol::approval::Release;
use holdpoint_protocol::call::{Call, Impact};
use holdpoint_protocol::journal::{Event, PermitChecked, ToolInvoked};
use holdpoint_protocol::model::{ModelReply, Usage};
use holdpoint_protocol::{Cancellation, Digest, Failure, Step, Timestamp};
use serde::Deserialize;
use serde_json::{Value, json};

use super::inspect::INSPECT_TOOL;
use super::job::{Role, State, Stop};
use super::{Command, Guard, JobId, Run, ledger};
use crate::check_storable;

/// A call that may start, once its guards have released it.
#[derive(Debug)]
pub struct Offer {
    pub step: Step,
    pub impact: Impact,
    /// It starts a process.
    pub is_command: bool,
    /// How many model calls may run at once without overshooting the cost cap.
    pub affordable: usize,
    pub input_hash: Digest,
    /// A person asked for it to run again, or changed it.
    pub is_again: bool,
    /// Empty for all but a side effect.
    pub guards: Vec<Guard>,
}

/// A call to make now. Unlike its frame, it holds its secrets.
pub struct Begun {
    pub call: Call,
    pub permits: Arc<Permits>,
    /// Report to [`Run::timed_out`] if the call takes longer.
    pub timeout: Option<Duration>,
    /// What the run may still spend.
    pub cost_cap_usd: Option<f64>,
    /// The task lets it download code.
    pub lifts_data_as_code: bool,
}

/// The result of a call that succeeded.
#[derive(Debug)]
pub enum Returned {
    Value(Value),
    Reply(ModelReply),
}

/// An agent loop and a child workflow have none of their own.
pub(super) fn impact_of(call: &Call) -> Option<Impact> {
    match call {
        Call::Exec(_) => Some(Impact::SideEffect),
        Call::Infer(_) => Some(Impact::Model),
        Call::Invoke(call) => Some(catalogue::impact(call)),
        Call::Agent(_) | Call::Workflow { .. } => None,
    }
}

impl Run {
    /// Judges a call against the permits, and offers it to the host.
    pub(super) fn dispatch(&mut self, id: JobId, call: Call) {
        let impact = impact_of(&call);
        let (permits, mut denial) = self.judge(id, &call);
        if denial.is_none() && impact == Some(Impact::SideEffect) {
            denial = self.bar(id);
        }
        if let Some(error) = denial {
            self.witness(id, permits);
            return self.fail_attempt(id, error, false);
        }
        let inspected = match &call {
            Call::Invoke(tool) if tool.tool == INSPECT_TOOL => Some(self.inspect(id, &tool.args)),
            _ => None,
        };
        let job = &mut self.jobs[id];
        job.facts.impact = impact;
        job.state = State::Offered {
            call: Box::new(call),
            permits,
        };
        match inspected {
            None => self.command(Command::Offer(id)),
            Some(result) => {
                self.begin_call(id, Vec::new());
                self.complete(id, result.map(Returned::Value));
            }
        }
    }

    /// What the host must know to start an offered call. `None` if it may not start after all; it
    /// is offered again if that changes.
    pub fn offer(&mut self, id: JobId, now: Timestamp) -> Option<Offer> {
        self.at(now, |run| {
            let job = run.jobs.get(id)?;
            let State::Offered { call, .. } = &job.state else {
                return None;
            };
            let mut offer = Offer {
                step: job.step.clone(),
                impact: job.facts.impact?,
                is_command: matches!(**call, Call::Exec(_)),
                affordable: run.ledger.affordable(run.settings.max_cost_usd),
                input_hash: job.facts.input_hash?,
                is_again: job.call_override.is_some() || run.memory.is_again(&job.step),
                guards: Vec::new(),
            };
            // Only a cancel takes a run up with an outcome unknown, and its cleanups must not repeat.
            if run.memory.is_unsettled(&offer.step) {
                run.stop(id, &Stop::Cancel(Cancellation::Operator));
                return None;
            }
            if run.is_over_budget(id) {
                run.cancel_for_budget(id);
                return None;
            }
            if offer.impact == Impact::SideEffect {
                offer.guards = run.guards(id)?;
            }
            Some(offer)
        })
    }

    /// Starts an offered call, under one release for each of its guards.
    pub fn begin(&mut self, id: JobId, releases: Vec<Release>, now: Timestamp) -> Option<Begun> {
        self.at(now, |run| run.begin_call(id, releases))
    }

    /// Settles an offered side effect with the result that it already gave under its guards.
    pub fn adopt(&mut self, id: JobId, value: Arc<Value>, now: Timestamp) {
        self.at(now, |run| {
            if let Some(State::Offered { call, .. }) = run.jobs.state(id) {
                let note = call.note();
                let facts = &mut run.jobs[id].facts;
                (facts.note, facts.reused) = (note, true);
                run.accept(id, run.secrets.unmask(value), None);
            }
        });
    }

    pub fn completed(&mut self, id: JobId, result: Result<Returned, Failure>, now: Timestamp) {
        self.at(now, |run| run.complete(id, result));
    }

    /// The permits' decisions on `call`, and their refusal if they make one.
    fn judge(&self, id: JobId, call: &Call) -> (Vec<Decision>, Option<Failure>) {
        let call = match call {
            Call::Exec(command) => laws::Call::Command(command),
            Call::Invoke(tool) => laws::Call::Tool(tool),
            Call::Infer(_) | Call::Agent(_) | Call::Workflow { .. } => return (Vec::new(), None),
        };
        let permits = &self.instances[self.jobs[id].instance].permits;
        let judgement = laws::judge(self.task_of(id), permits, call);
        (judgement.decisions, judgement.denial)
    }

    fn begin_call(&mut self, id: JobId, releases: Vec<Release>) -> Option<Begun> {
        let (call, permits) = self.jobs.take_offer(id)?;
        self.announce(id);
        // A turn's transcript is the frames before it; repeating it would grow with their square.
        let is_turn = matches!(self.jobs[id].role, Role::Turn);
        let mut started = self.opening(id, call.note(), (!is_turn).then(|| (*call).clone()));
        started.releases = releases;
        started.cleanups_due = self.renew_cleanups(id);
        self.emit(Event::TaskStarted(started));
        self.witness(id, permits);
        if let Call::Invoke(tool) = &*call {
            let job = &self.jobs[id];
            let agent = job.parent.filter(|_| job.is_inside_agent());
            let task = self.jobs[agent.unwrap_or(id)].step.clone();
            self.emit(Event::ToolInvoked(ToolInvoked {
                task,
                tool: tool.tool.clone(),
            }));
        }
        let timeout = self.start_clocks(id);
        let job = &self.jobs[id];
        let instance = &self.instances[job.instance];
        let mut lifts = instance.workflow[job.task].lift.iter();
        Some(Begun {
            call: *call,
            permits: Arc::clone(&instance.permits),
            timeout,
            cost_cap_usd: self
                .settings
                .max_cost_usd
                .map(|cap| cap - self.ledger.cost_usd()),
            lifts_data_as_code: lifts.any(|lift| lift.law == Law::DataAsCode),
        })
    }

    fn complete(&mut self, id: JobId, result: Result<Returned, Failure>) {
        if !matches!(self.jobs.state(id), Some(State::Calling)) {
            return;
        }
        self.stop_clocks(id);
        let job = &mut self.jobs[id];
        let usage = match &result {
            Ok(Returned::Reply(reply)) => Some(reply.usage),
            Ok(Returned::Value(_)) => None,
            Err(error) => error
                .detail("usage")
                .and_then(|usage| Usage::deserialize(usage).ok()),
        };
        job.facts.usage = ledger::sum(job.facts.usage, usage);
        let value = result.map(|returned| match returned {
            Returned::Value(value) => value,
            Returned::Reply(reply) if matches!(job.role, Role::Turn) => json!(reply),
            Returned::Reply(reply) => reply.structured.unwrap_or(Value::String(reply.text)),
        });
        let acted = job.facts.impact == Some(Impact::SideEffect);
        let value = value.and_then(|value| {
            check_storable(&value).map_err(|error| error.uncertain(acted))?;
            Ok(value)
        });
        match value {
            Ok(value) => self.accept(id, Arc::new(value), None),
            Err(error) => self.fail_attempt(id, error, false),
        }
    }

    fn witness(&mut self, id: JobId, decisions: Vec<Decision>) {
        for Decision { gate, allowed, why } in decisions {
            self.emit(Event::PermitChecked(PermitChecked {
                task: self.jobs[id].step.clone(),
                plane: gate.to_owned(),
                gate: gate.to_owned(),
                decision: if allowed { "allow" } else { "deny" }.to_owned(),
                why,
            }));
        }
    }
}
