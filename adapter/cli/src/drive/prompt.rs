//! Asks the person at the terminal, one gate at a time.

use std::collections::{HashSet, VecDeque};
use std::io::{self, BufRead};

use holdpoint_protocol::Digest;
use holdpoint_protocol::approval::{Gate, Mode};
use holdpoint_protocol::journal::Event;
use holdpoint_runtime::{Answer, Caller, Given, Host};
use tokio::sync::mpsc;

use crate::process;
use crate::render::{self, BOLD, DIM, Inert};

pub(super) struct Prompt {
    caller: Caller,
    attended: bool,
    /// The tickets that are still pending, and the order in which to ask about them.
    pending: HashSet<Digest>,
    queue: VecDeque<Gate>,
    /// The question on the screen. A line answers this ticket and no other.
    open: Option<Gate>,
    /// Started at the first gate, so that a run without one leaves the terminal's input alone.
    keyboard: Option<mpsc::UnboundedReceiver<String>>,
}

impl Prompt {
    pub(super) fn new(caller: Caller, attended: bool) -> Self {
        Self {
            caller,
            attended,
            pending: HashSet::new(),
            queue: VecDeque::new(),
            open: None,
            keyboard: None,
        }
    }

    pub(super) fn caller(&self) -> Caller {
        self.caller.clone()
    }

    pub(super) fn is_attended(&self) -> bool {
        self.attended
    }

    pub(super) fn is_open(&self) -> bool {
        self.open.is_some()
    }

    /// Follows gates as they come and go, by whichever door.
    pub(super) fn observe(&mut self, event: &Event) {
        let gone = match event {
            Event::ApprovalRequested(gate) if self.attended => {
                if self.pending.insert(gate.digest) {
                    self.queue.push_back(Gate::clone(gate));
                }
                return;
            }
            Event::ApprovalDecided(decision) => decision.digest,
            Event::ApprovalRetired(retirement) => retirement.digest,
            _ => return,
        };
        self.pending.remove(&gone);
        if self.open.take_if(|gate| gate.digest == gone).is_some() {
            render::report("\n");
        }
    }

    /// Shows the next pending gate, if there is one.
    pub(super) fn ask(&mut self) {
        let mut waiting = std::iter::from_fn(|| self.queue.pop_front());
        let Some(gate) = waiting.find(|gate| self.pending.contains(&gate.digest)) else {
            return;
        };
        // What was typed before the question was shown is not an answer to it.
        process::discard_typed_input();
        let keyboard = self.keyboard.get_or_insert_with(read_lines);
        while keyboard.try_recv().is_ok() {}
        render::report(&format!("\n{}", render::gate::asked(&gate)));
        self.open(gate);
    }

    /// The next line typed, or `None` at the end of input.
    pub(super) async fn line(&mut self) -> Option<String> {
        self.keyboard.as_mut()?.recv().await
    }

    pub(super) fn submit(&mut self, host: &mut Host, typed: Option<String>) {
        let Some(gate) = self.open.take() else { return };
        let Some(text) = typed else {
            self.attended = false;
            self.queue.clear();
            render::report("\n");
            return host.park();
        };
        // A stray Enter must not answer a gate that takes any text.
        if text.is_empty() {
            return self.open(gate);
        }
        let answer = Answer {
            value: Given::Text(text),
            reason: None,
            caller: self.caller(),
        };
        if let Err(refusal) = host.answer(&gate.digest.to_string(), &answer) {
            render::report(&format!("  {}\n", Inert(refusal)));
            self.open(gate);
        }
    }

    fn open(&mut self, gate: Gate) {
        let wanted = match gate.question.mode {
            Mode::Confirm => "yes or no",
            Mode::Input => "your answer",
            Mode::Choice => "your choice",
        };
        let hint = format!("{DIM}(Ctrl-D to answer later){DIM:#}");
        render::report(&format!("{BOLD}{wanted}{BOLD:#} {hint} › "));
        self.open = Some(gate);
    }
}

fn read_lines() -> mpsc::UnboundedReceiver<String> {
    let (sender, lines) = mpsc::unbounded_channel();
    std::thread::spawn(move || {
        let mut typed = io::stdin().lock().lines().map_while(Result::ok);
        typed.try_for_each(|line| sender.send(line))
    });
    lines
}
