//! The agent loop: a model's turn, the tool calls that it asks for, and again.

use std::collections::VecDeque;
use std::sync::Arc;

use holdpoint_language::Task;
use holdpoint_language::catalogue::PROMPT_TOOL;
use holdpoint_language::model::{self, Verb};
use holdpoint_language::permits::check_whitelist;
use holdpoint_protocol::call::{Call, Impact, ToolCall};
use holdpoint_protocol::journal::Settlement;
use holdpoint_protocol::model::{Message, ModelCall, ModelReply, RequestedCall};
use holdpoint_protocol::{Category, Class, Digest, Failure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::dispatch::impact_of;
use super::gate::APPROVAL_LAW;
use super::job::{Body, Job, Role, State};
use super::prepare::Prepared;
use super::{JobId, Run, Work};
use crate::lineage::Lineage;
use crate::render::Renderer;

const DONE_TOOL: &str = "nika:done";

pub(super) struct Agent {
    /// The next turn's call, with the transcript so far.
    call: ModelCall,
    /// Stands for all of `call`, and grows by one message at a time.
    transcript_hash: Digest,
    limits: Limits,
    /// The turns that have been answered, and the tokens that they took.
    turns: u32,
    tokens: u64,
    last_text: String,
    /// The result in the last reply, already held to the task's schema.
    structured: Option<Value>,
    /// The last turn's tool calls that have yet to settle, and how many it asked for.
    requested: VecDeque<RequestedCall>,
    asked_for: usize,
    current: Option<JobId>,
    /// The steps that it has started, which orders them.
    steps: usize,
    /// Its last attempt ended at a turn, which is all that a retry then repeats.
    failed_at_turn: bool,
    /// A person refused one of its prompts.
    denied: bool,
}

struct Limits {
    turns: u64,
    tokens: Option<u64>,
}

impl Agent {
    fn new(opening: ModelCall, opening_hash: Digest, limits: Limits) -> Self {
        Self {
            call: opening,
            transcript_hash: opening_hash,
            limits,
            turns: 0,
            tokens: 0,
            last_text: String::new(),
            structured: None,
            requested: VecDeque::new(),
            asked_for: 0,
            current: None,
            steps: 0,
            failed_at_turn: false,
            denied: false,
        }
    }

    pub(super) fn current(&self) -> Option<JobId> {
        self.current
    }

    /// The tool calls that will follow the one under way, unless the agent is stopped.
    pub(super) fn calls_after_this(&self) -> impl Iterator<Item = &ToolCall> {
        self.requested.iter().skip(1).map(|next| &next.call)
    }

    fn exhausted(&self) -> Option<Failure> {
        let (code, message) = match self.limits.tokens {
            Some(most) if self.tokens >= most => (
                "NIKA-AGENT-002",
                format!("the agent used {} tokens of its {most}", self.tokens),
            ),
            _ if u64::from(self.turns) >= self.limits.turns => (
                "NIKA-AGENT-001",
                format!("the agent had not finished after {} turns", self.turns),
            ),
            _ => return None,
        };
        let failure = Failure::new(code, Category::BudgetError, message);
        Some(failure.with_detail("partial_output", self.last_text.as_str()))
    }

    /// The output that `nika:done` gives: its `result`, or else the last message.
    fn result(&self, done: &RequestedCall) -> Value {
        let result = self.structured.as_ref().or(done.call.args.get("result"));
        result
            .cloned()
            .unwrap_or_else(|| self.last_text.as_str().into())
    }
}

impl Run {
    pub(super) fn open_agent(&mut self, id: JobId, opening: ModelCall) {
        let limits = match self.with_renderer(&self.jobs[id], read_limits) {
            Ok(limits) => limits,
            Err(error) => return self.fail_attempt(id, error, false),
        };
        let call = Call::Agent(opening.clone());
        let started = self.opening(id, call.note(), Some(call));
        let opening_hash = self.hash_input(json!(opening));
        let agent = match std::mem::replace(&mut self.jobs[id].body, Body::Single) {
            Body::Agent(agent) if agent.failed_at_turn => agent,
            earlier => Box::new(Agent {
                denied: matches!(earlier, Body::Agent(agent) if agent.denied),
                ..Agent::new(opening, opening_hash, limits)
            }),
        };
        self.open_container(id, started, Body::Agent(agent));
        self.advance_agent(id);
    }

    /// The call of one of an agent's turns or tool calls.
    pub(super) fn prepare_for_agent(&self, job: &Job) -> Prepared {
        let Some(agent) = self.agent_around(job) else {
            return Prepared::Skip("its agent has ended".to_owned());
        };
        let Role::ToolCall(tool) = &job.role else {
            return Prepared::Call {
                call: Call::Infer(agent.call.clone()),
                input_hash: agent.transcript_hash,
            };
        };
        if let Err(error) = check_whitelist(&agent.call.tools, &tool.tool) {
            return Prepared::Fail(error);
        }
        let call = Call::Invoke((**tool).clone());
        // The same side effect is never made twice; anything else is, if the way to it has changed.
        let acts = impact_of(&call) == Some(Impact::SideEffect);
        if acts && agent.denied {
            let message = "a person refused this agent, so it may make no further side effect";
            return Prepared::Fail(Failure::new(APPROVAL_LAW, Category::ToolError, message));
        }
        let way = (!acts).then(|| json!(agent.transcript_hash));
        let input_hash = self.hash_call(&call, &way);
        Prepared::Call { call, input_hash }
    }

    pub(super) fn agent_around(&self, job: &Job) -> Option<&Agent> {
        match &self.jobs[job.parent.filter(|_| job.is_inside_agent())?].body {
            Body::Agent(agent) => Some(agent),
            _ => None,
        }
    }

    pub(super) fn agent_step_settled(
        &mut self,
        id: JobId,
        settled: &Settlement,
        lineage: &Lineage,
    ) {
        let job = &mut self.jobs[id];
        job.lineage.merge(lineage);
        let Body::Agent(agent) = &mut job.body else {
            return;
        };
        agent.current = None;
        let answered = agent.requested.pop_front();
        agent.failed_at_turn = answered.is_none() && settled.outcome.class == Class::Failure;
        if self.conclude_if_stopping(id) {
            return;
        }
        if settled.outcome.class == Class::Cancelled {
            return self.cancel_for_budget(id);
        }
        // A tool's error is the model's to handle, unless it is a refusal.
        let is_fatal =
            |error: &&Failure| answered.is_none() || error.category == Category::SecurityError;
        if let Some(error) = settled.outcome.error().filter(is_fatal) {
            return self.fail_attempt(id, error.clone().uncertain(false), false);
        }
        match answered {
            Some(requested) => self.hear_result(id, requested, settled),
            None => self.hear_reply(id, settled.outcome.value()),
        }
    }

    fn hear_result(&mut self, id: JobId, requested: RequestedCall, settled: &Settlement) {
        let class = settled.outcome.class;
        let content = match (settled.outcome.error(), &settled.why) {
            (Some(error), _) => json!({"code": error.code, "message": error.message}),
            (None, Some(why)) if class == Class::Skipped => why.as_str().into(),
            (None, _) => settled.outcome.value().clone(),
        };
        let denies = requested.call.tool == PROMPT_TOOL && content == false;
        let message = Message::Tool {
            id: requested.id,
            tool: requested.call.tool,
            content,
            is_error: class != Class::Success,
        };
        self.tell_agent(id, message, |agent| agent.denied |= denies);
    }

    fn hear_reply(&mut self, id: JobId, reply: &Value) {
        // A debugger may have put any value in a turn's place.
        let is_reply = reply.get("text").is_some() || reply.get("tool_calls").is_some();
        let parsed = ModelReply::deserialize(reply).ok().filter(|_| is_reply);
        let reply = parsed.unwrap_or_else(|| ModelReply {
            structured: Some(reply.clone()),
            ..ModelReply::default()
        });
        if reply.tool_calls.is_empty() {
            let output = reply.structured.unwrap_or(Value::String(reply.text));
            return self.accept(id, Arc::new(output), None);
        }
        self.tell_agent(id, Message::Assistant(reply.clone()), |agent| {
            agent.turns += 1;
            agent.tokens = agent.tokens.saturating_add(reply.usage.tokens());
            agent.structured = reply.structured;
            agent.asked_for = reply.tool_calls.len();
            agent.requested = reply.tool_calls.into();
            if !reply.text.is_empty() {
                agent.last_text = reply.text;
            }
        });
    }

    /// Adds `message` to the transcript, makes `change`, and goes on.
    fn tell_agent(&mut self, id: JobId, message: Message, change: impl FnOnce(&mut Agent)) {
        let said = self.hash_input(json!(message));
        if let Body::Agent(agent) = &mut self.jobs[id].body {
            agent.transcript_hash =
                Digest::of([*agent.transcript_hash.as_bytes(), *said.as_bytes()].concat());
            agent.call.transcript.push(message);
            change(agent);
        }
        self.advance_agent(id);
    }

    /// Starts the next tool call or turn, or ends the loop.
    fn advance_agent(&mut self, id: JobId) {
        let job = &self.jobs[id];
        let (State::Open, Body::Agent(agent)) = (&job.state, &job.body) else {
            return;
        };
        let may_end = || check_whitelist(&agent.call.tools, DONE_TOOL).is_ok();
        let (step, role) = match agent.requested.front() {
            Some(done) if done.call.tool == DONE_TOOL && may_end() => {
                return self.accept(id, Arc::new(agent.result(done)), None);
            }
            Some(requested) => {
                let number = agent.asked_for - agent.requested.len() + 1;
                let role = Role::ToolCall(Box::new(requested.call.clone()));
                (job.step.turn(agent.turns).tool_call(number), role)
            }
            None => match agent.exhausted() {
                Some(error) => return self.fail_attempt(id, error, false),
                None => (job.step.turn(agent.turns + 1), Role::Turn),
            },
        };
        let part = job.part(id, step, role, agent.steps);
        let part = self.jobs.insert(part);
        self.agenda.push_back(Work::Arrive(part));
        if let Body::Agent(agent) = &mut self.jobs[id].body {
            agent.current = Some(part);
            agent.steps += 1;
        }
    }
}

fn read_limits(task: &Task, renderer: &Renderer) -> Result<Limits, Failure> {
    let (turns, tokens) = match &task.verb {
        Verb::Agent(agent) => (agent.max_turns.as_ref(), agent.max_tokens_total.as_ref()),
        _ => (None, None),
    };
    let turns = renderer.number("max_turns", turns)?;
    Ok(Limits {
        turns: turns.unwrap_or(model::Agent::DEFAULT_MAX_TURNS),
        tokens: renderer.number("max_tokens_total", tokens)?,
    })
}
