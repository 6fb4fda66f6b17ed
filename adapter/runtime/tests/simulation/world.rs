//! A world whose calls take a few polls, depend only on their arguments, and are all counted.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::Poll;
use std::time::Duration;

use fastrand::Rng;
use futures_util::future::BoxFuture;
use holdpoint_effects::{Context, Effects};
use holdpoint_protocol::call::{Call, CommandCall, Program, ToolCall};
use holdpoint_protocol::model::{Message, ModelCall, ModelReply, RequestedCall};
use holdpoint_protocol::{Category, Digest, Failure, Timestamp};
use holdpoint_runtime::{Returned, World};
use holdpoint_store::disk::MemoryDisk;
use serde_json::{Map, Value};

use crate::ledger::Ledger;

/// What a workflow recovers with when a side effect's reply is lost.
pub(crate) const LOST: &str = "lost";

/// A sleep this long is a timeout, and outlasts any call that returns.
const LONG_SLEEP: Duration = Duration::from_secs(10);

/// How a side effect behaves.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Temper {
    Sound,
    /// Its first call fails, in a way that is worth a retry.
    Flaky,
    /// It always fails.
    Broken,
    /// It happens, and its caller never hears so.
    Unheard,
    /// It happens, and then never returns.
    Hanging,
}

/// What every process shares.
pub(crate) struct Reality {
    ledger: Mutex<Ledger>,
    millis: AtomicU64,
    delays: Mutex<Rng>,
}

/// One process's way to the world. A dead process starts nothing.
pub(crate) struct Outlet {
    pub(crate) reality: Arc<Reality>,
    pub(crate) process: MemoryDisk,
    pub(crate) name: String,
}

impl Reality {
    pub(crate) fn new(delays: Rng) -> Arc<Self> {
        Arc::new(Self {
            ledger: Mutex::default(),
            millis: AtomicU64::new(1_800_000_000_000),
            delays: Mutex::new(delays),
        })
    }

    pub(crate) fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap()
    }

    pub(crate) fn tell(&self, happening: String) {
        self.ledger().story.push(happening);
    }

    pub(crate) fn pass(&self, millis: u64) -> Timestamp {
        Timestamp::from_millis(self.millis.fetch_add(millis, Ordering::Relaxed))
    }

    fn delay(&self, polls: Range<u8>) -> impl Future<Output = ()> + use<> {
        let mut polls = self.delays.lock().unwrap().u8(polls);
        std::future::poll_fn(move |context| {
            if polls == 0 {
                return Poll::Ready(());
            }
            polls -= 1;
            context.waker().wake_by_ref();
            Poll::Pending
        })
    }

    /// `None` if the call never returns.
    fn perform(&self, call: &Call, process: &str) -> Option<Result<Returned, Failure>> {
        Some(match call {
            Call::Exec(command) => self.act(command, process)?.map(Returned::Value),
            Call::Invoke(tool) => Ok(Returned::Value(self.write(tool, process)?)),
            Call::Infer(call) => Ok(Returned::Reply(self.reply(call))),
            _ => unreachable!("the engine runs {call:?} itself"),
        })
    }

    fn act(&self, command: &CommandCall, process: &str) -> Option<Result<Value, Failure>> {
        let Program::Command(argv) = &command.program else {
            unreachable!("no workflow uses a shell");
        };
        let (step, guards) = (&argv[1], &argv[2]);
        let is = |temper: Temper| argv[3] == format!("{temper:?}");
        let failure = Failure::new("NIKA-EXEC-001", Category::ProcessError, "it failed");
        let mut ledger = self.ledger();
        let earlier_calls = ledger.call(step, process);
        if is(Temper::Broken) || (is(Temper::Flaky) && earlier_calls == 0) {
            return Some(Err(failure.transient(true)));
        }
        if is(Temper::Unheard) || is(Temper::Hanging) {
            ledger.succeed(step, guards, LOST.into());
            return is(Temper::Unheard).then(|| Err(failure.uncertain(true)));
        }
        let value = Value::from(Digest::of(argv.join(" ")).short());
        ledger.succeed(step, guards, value.clone());
        Some(Ok(value))
    }

    fn write(&self, tool: &ToolCall, process: &str) -> Option<Value> {
        let content = tool.args["content"].as_str().unwrap();
        let (step, guards) = content.split_once(' ').unwrap();
        let mut ledger = self.ledger();
        ledger.call(step, process);
        ledger.succeed(step, guards, step.into());
        (tool.args["path"] != "out/h").then(|| step.into())
    }

    /// An agent follows its script, and then replies with a digest of all that it was told.
    fn reply(&self, call: &ModelCall) -> ModelReply {
        let words: Vec<_> = call.prompt.split(' ').collect();
        let told = call.transcript.iter().filter_map(|message| match message {
            Message::Tool { content, .. } => Some(content.to_string()),
            Message::Assistant(_) => None,
        });
        let told: Vec<_> = told.collect();
        let mut reply = ModelReply {
            text: Digest::of(call.prompt.clone() + &told.concat()).short(),
            ..ModelReply::default()
        };
        if call.tools.is_empty() {
            self.ledger().call_model(words[0]);
            return reply;
        }

        let (agent, guards, script) = (words[0], words[1], words[2]);
        let turn = format!("{agent}#{}", told.len() + 1);
        self.ledger().call_model(&turn);
        let prompt = script[..told.len()]
            .find('p')
            .map(|at| format!("{agent}#{}.1", at + 1));
        let content = format!("{turn}.1 {guards},{}", prompt.unwrap_or_default());
        let (tool, args) = match script.as_bytes().get(told.len()) {
            Some(b'p') => ("nika:prompt", vec![("message", turn.clone())]),
            Some(&letter) => {
                let path = format!("out/{}", char::from(letter));
                ("nika:write", vec![("path", path), ("content", content)])
            }
            // It is told that the write happened, and ends as its timeout would have ended it.
            None if script.ends_with('h') => {
                LOST.clone_into(&mut reply.text);
                return reply;
            }
            None => return reply,
        };
        let args: Map<_, _> = args
            .into_iter()
            .map(|(key, it)| (key.to_owned(), it.into()))
            .collect();
        let call = ToolCall {
            tool: tool.to_owned(),
            args,
        };
        reply.tool_calls.push(RequestedCall { id: turn, call });
        reply
    }
}

impl World for Outlet {
    fn now(&self) -> Timestamp {
        self.reality.pass(1)
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        let polls = if duration < LONG_SLEEP { 1..4 } else { 10..14 };
        Box::pin(self.reality.delay(polls))
    }

    fn call(
        &self,
        _: Arc<Effects>,
        _: Context,
        call: Call,
    ) -> BoxFuture<'static, Result<Returned, Failure>> {
        let (reality, process) = (Arc::clone(&self.reality), self.process.clone());
        let name = self.name.clone();
        Box::pin(async move {
            reality.delay(0..4).await;
            if !process.is_alive() {
                return std::future::pending().await;
            }
            let Some(result) = reality.perform(&call, &name) else {
                return std::future::pending().await;
            };
            reality.delay(0..4).await;
            result
        })
    }
}
