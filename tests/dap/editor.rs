//! A small editor that drives `holdpoint dap`.

use std::collections::{BTreeMap, VecDeque};

use holdpoint_test_support::{Process, Project, column, framed, list, read_framed, text};
use serde_json::{Value, json};

use crate::schema;
use crate::workflows::{FILE, line_of};

pub(crate) struct Editor<'a> {
    project: &'a Project,
    pub(crate) process: Process,
    sent: i64,
    /// Every message so far, in order.
    pub(crate) received: Vec<Value>,
    /// The events that no test has asked for yet.
    unread: VecDeque<Value>,
}

/// A stop, with the stack of its thread.
#[derive(Debug)]
pub(crate) struct Stop {
    pub(crate) reason: String,
    pub(crate) body: Value,
    pub(crate) frames: Vec<Value>,
}

impl Stop {
    pub(crate) fn names(&self) -> Vec<&str> {
        self.frames
            .iter()
            .map(|frame| text(&frame["name"]))
            .collect()
    }

    /// The reason and the innermost frame, as in `step at draft`.
    pub(crate) fn summary(&self) -> String {
        format!("{} at {}", self.reason, self.names()[0])
    }
}

/// Speaking the protocol.
impl<'a> Editor<'a> {
    pub(crate) fn spawn(project: &'a Project) -> Self {
        Self {
            project,
            process: project.spawn(&["dap"]),
            sent: 0,
            received: Vec::new(),
            unread: VecDeque::new(),
        }
    }

    /// Writes all the messages at once.
    pub(crate) fn write(&mut self, messages: &[Value]) {
        let frame = |message: &Value| framed(&message.to_string());
        self.process
            .send(messages.iter().map(frame).collect::<String>());
    }

    pub(crate) fn message(&mut self, command: &str, arguments: Value) -> Value {
        self.sent += 1;
        let mut message = json!({"seq": self.sent, "type": "request", "command": command});
        message["arguments"] = arguments;
        message
    }

    /// The whole response to `request`, which has been written.
    #[track_caller]
    pub(crate) fn response_to(&mut self, request: &Value) -> Value {
        loop {
            let message = self.read().expect("the adapter ended without a response");
            if message["type"] == "response" {
                let echoed = (&message["request_seq"], &message["command"]);
                assert_eq!(echoed, (&request["seq"], &request["command"]));
                return message;
            }
        }
    }

    #[track_caller]
    pub(crate) fn request(&mut self, command: &str, arguments: Value) -> Value {
        let request = self.message(command, arguments);
        self.write(std::slice::from_ref(&request));
        self.response_to(&request)
    }

    /// The body of a request that must succeed.
    #[track_caller]
    pub(crate) fn call(&mut self, command: &str, arguments: Value) -> Value {
        let mut response = self.request(command, arguments);
        assert!(response["success"] == true, "{response}\n{}", self.output());
        response["body"].take()
    }

    /// The message of a request that must fail.
    #[track_caller]
    pub(crate) fn refusal(&mut self, command: &str, arguments: Value) -> String {
        let response = self.request(command, arguments);
        assert!(response["success"] == false, "{response}");
        text(&response["message"]).to_owned()
    }

    /// The body of the next event of this name.
    #[track_caller]
    pub(crate) fn event(&mut self, name: &str) -> Value {
        self.event_where(|event| event["event"] == name)["body"].take()
    }

    #[track_caller]
    pub(crate) fn event_where(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        let mut checked = 0;
        loop {
            if let Some(index) = self.unread.iter().skip(checked).position(&is_wanted) {
                return self.unread.remove(checked + index).unwrap();
            }
            checked = self.unread.len();
            let has_ended = self
                .unread
                .back()
                .is_some_and(|event| event["event"] == "terminated");
            assert!(
                !has_ended && self.read().is_some(),
                "the event never came\n{}",
                self.output()
            );
        }
    }

    /// The next message, or `None` at the end of the output.
    #[track_caller]
    pub(crate) fn read(&mut self) -> Option<Value> {
        let message = read_framed(self.process.stdout());
        let message = message.unwrap_or_else(|error| panic!("{error}\n{}", self.output()))?;
        let faults = schema::faults(&message);
        assert!(faults.is_empty(), "{faults:?} in {message}");
        assert_eq!(message["seq"], self.received.len() + 1);
        self.received.push(message.clone());
        if message["type"] == "event" {
            self.unread.push_back(message.clone());
        }
        Some(message)
    }

    /// The bodies of all the events of this name so far.
    pub(crate) fn events(&self, name: &str) -> Vec<&Value> {
        let events = self
            .received
            .iter()
            .filter(|message| message["event"] == name);
        events.map(|event| &event["body"]).collect()
    }

    /// Whether a stop or the end has been announced, and not yet asked for.
    pub(crate) fn has_moved(&self) -> bool {
        let is_news = |event: &Value| event["event"] == "stopped" || event["event"] == "exited";
        self.unread.iter().any(is_news)
    }

    /// All that the debug console has shown.
    pub(crate) fn output(&self) -> String {
        self.events("output")
            .into_iter()
            .map(|body| text(&body["output"]))
            .collect()
    }

    #[track_caller]
    pub(crate) fn await_output(&mut self, wanted: &str) -> Value {
        let says = |event: &Value| {
            event["body"]["output"]
                .as_str()
                .is_some_and(|t| t.contains(wanted))
        };
        self.event_where(says)["body"].take()
    }
}

/// What a person does.
impl<'a> Editor<'a> {
    pub(crate) fn initialize(project: &'a Project) -> Self {
        let mut editor = Self::spawn(project);
        let arguments = json!({
            "adapterID": "holdpoint",
            "supportsProgressReporting": true,
            "supportsInvalidatedEvent": true,
        });
        editor.call("initialize", arguments);
        editor.event("initialized");
        editor
    }

    /// Launches the project's workflow, and leaves the session to be configured.
    #[track_caller]
    pub(crate) fn open(project: &'a Project, mut arguments: Value) -> Self {
        if ["workflow", "resume", "replay"]
            .iter()
            .all(|key| arguments.get(key).is_none())
        {
            arguments["workflow"] = json!(project.path(FILE));
        }
        let mut editor = Self::initialize(project);
        editor.call("launch", arguments);
        editor
    }

    #[track_caller]
    pub(crate) fn launch(project: &'a Project, arguments: Value) -> Self {
        let mut editor = Self::open(project, arguments);
        editor.call("configurationDone", Value::Null);
        editor
    }

    /// Launches, and waits for a first stop with this summary.
    #[track_caller]
    pub(crate) fn stopped(project: &'a Project, arguments: Value, summary: &str) -> Self {
        let mut editor = Self::launch(project, arguments);
        assert_eq!(editor.next_stop().summary(), summary);
        editor
    }

    #[track_caller]
    pub(crate) fn at_entry(project: &'a Project) -> Self {
        let mut editor = Self::launch(project, json!({"stopOnEntry": true}));
        assert_eq!(editor.next_stop().reason, "entry");
        editor
    }

    /// Sets the workflow's breakpoints, each on the line that holds its text.
    #[track_caller]
    pub(crate) fn break_on(&mut self, breakpoints: &[(&str, Value)]) -> Vec<Value> {
        self.break_in(FILE, breakpoints)
    }

    #[track_caller]
    pub(crate) fn break_in(&mut self, file: &str, breakpoints: &[(&str, Value)]) -> Vec<Value> {
        let source = self.project.read(file);
        let breakpoints: Vec<_> = (breakpoints.iter().cloned())
            .map(|(line, mut breakpoint)| {
                breakpoint["line"] = line_of(&source, line).into();
                breakpoint
            })
            .collect();
        let arguments =
            json!({"source": {"path": self.project.path(file)}, "breakpoints": breakpoints});
        list(&self.call("setBreakpoints", arguments)["breakpoints"]).to_vec()
    }

    #[track_caller]
    pub(crate) fn next_stop(&mut self) -> Stop {
        let body = self.event("stopped");
        assert_eq!(
            (&body["threadId"], &body["allThreadsStopped"]),
            (&json!(1), &json!(true))
        );
        Stop {
            reason: text(&body["reason"]).to_owned(),
            frames: self.stack(&json!(1)),
            body,
        }
    }

    #[track_caller]
    pub(crate) fn send(&mut self, motion: &str) {
        self.call(motion, json!({"threadId": 1}));
    }

    /// Sends `next`, `continue` or the like, and returns the summary of the stop that follows.
    #[track_caller]
    pub(crate) fn go(&mut self, motion: &str) -> String {
        self.send(motion);
        self.next_stop().summary()
    }

    /// Continues to the end, with no stop on the way, and returns the exit status.
    #[track_caller]
    pub(crate) fn finish(&mut self) -> i64 {
        self.send("continue");
        self.exit_status()
    }

    #[track_caller]
    pub(crate) fn exit_status(&mut self) -> i64 {
        let event = self.stop_or_exit();
        assert!(event["event"] == "exited", "{event}\n{}", self.output());
        self.event("terminated");
        event["body"]["exitCode"].as_i64().unwrap()
    }

    /// Continues from every stop until the run ends, and returns the innermost frame of each.
    #[track_caller]
    pub(crate) fn remaining_stops(&mut self) -> Vec<String> {
        let mut stops = Vec::new();
        while self.stop_or_exit()["event"] == "stopped" {
            stops.push(text(&self.stack(&json!(1))[0]["name"]).to_owned());
            self.send("continue");
        }
        stops
    }

    #[track_caller]
    pub(crate) fn stop_or_exit(&mut self) -> Value {
        self.event_where(|event| event["event"] == "stopped" || event["event"] == "exited")
    }

    /// Types into the debug console.
    #[track_caller]
    pub(crate) fn console(&mut self, line: &str) -> String {
        text(&self.call("evaluate", json!({"expression": line, "context": "repl"}))["result"])
            .to_owned()
    }

    #[track_caller]
    pub(crate) fn console_refusal(&mut self, line: &str) -> String {
        self.refusal("evaluate", json!({"expression": line, "context": "repl"}))
    }

    #[track_caller]
    pub(crate) fn stack(&mut self, thread: &Value) -> Vec<Value> {
        list(&self.call("stackTrace", json!({"threadId": thread}))["stackFrames"]).to_vec()
    }

    #[track_caller]
    pub(crate) fn top_frame(&mut self) -> Value {
        self.stack(&json!(1))[0]["id"].take()
    }

    #[track_caller]
    pub(crate) fn scopes(&mut self, frame: &Value) -> Vec<Value> {
        list(&self.call("scopes", json!({"frameId": frame}))["scopes"]).to_vec()
    }

    /// The scope of this name in the innermost frame, or a variable down a path from it.
    #[track_caller]
    pub(crate) fn find(&mut self, path: &[&str]) -> Value {
        let frame = self.top_frame();
        let scope = named(&self.scopes(&frame), path[0]);
        path[1..]
            .iter()
            .fold(scope, |parent, name| named(&self.children(&parent), name))
    }

    #[track_caller]
    pub(crate) fn children(&mut self, parent: &Value) -> Vec<Value> {
        let arguments = json!({"variablesReference": parent["variablesReference"]});
        list(&self.call("variables", arguments)["variables"]).to_vec()
    }

    /// What is shown under a scope or a variable, by name.
    #[track_caller]
    pub(crate) fn shown(&mut self, path: &[&str]) -> BTreeMap<String, String> {
        let parent = self.find(path);
        let entry = |child: &Value| {
            (
                text(&child["name"]).to_owned(),
                text(&child["value"]).to_owned(),
            )
        };
        self.children(&parent).iter().map(entry).collect()
    }

    #[track_caller]
    pub(crate) fn gates(&mut self) -> Vec<Value> {
        list(&self.call("holdpoint/gates", Value::Null)["gates"]).to_vec()
    }
}

#[track_caller]
pub(crate) fn named(items: &[Value], name: &str) -> Value {
    let found = items.iter().find(|item| item["name"] == name);
    found
        .unwrap_or_else(|| panic!("no {name} among {:?}", column(items, "/name")))
        .clone()
}

#[track_caller]
pub(crate) fn assert_has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "expected {wanted:?} in:\n{text}");
}
