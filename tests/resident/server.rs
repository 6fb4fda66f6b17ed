//! A resident of a scratch project, on a free loopback port.

use std::io;
use std::ops::Deref;

use holdpoint_test_support::{Output, Process, Project, Signal, wait_until};
use serde_json::{Value, json};

use crate::http::{self, Headers, Open, Response};

pub(crate) struct Server {
    process: Process,
    api: Api,
}

/// The server's routes, which threads can share.
#[derive(Clone)]
pub(crate) struct Api {
    pub(crate) address: String,
    pub(crate) authorization: String,
}

impl Server {
    pub(crate) fn start(project: &Project) -> Self {
        Self::with(project, &[])
    }

    pub(crate) fn with(project: &Project, flags: &[&str]) -> Self {
        Self::at(project, "127.0.0.1:0", flags)
    }

    pub(crate) fn at(project: &Project, address: &str, flags: &[&str]) -> Self {
        let mut process = project.spawn(&[&["serve", "--bind", address], flags].concat());
        let listening = process.await_stdout("listening on");
        let token = process.await_stdout("the token is in");
        let token = project.read(token.strip_prefix("the token is in ").unwrap());
        let api = Api {
            address: listening.split_once("http://").unwrap().1.to_owned(),
            authorization: format!("Bearer {}", token.trim()),
        };
        Self { process, api }
    }

    pub(crate) fn api(&self) -> &Api {
        &self.api
    }

    /// Sends `SIGKILL`, and starts another on the same state.
    pub(crate) fn crash_and_restart(self, project: &Project) -> Self {
        self.kill();
        Self::start(project)
    }

    pub(crate) fn kill(self) {
        self.process.kill();
    }

    /// Waits for a line of its standard error that has `text`.
    pub(crate) fn await_log(&mut self, text: &str) -> String {
        self.process.await_stderr(text)
    }

    pub(crate) fn terminate(&self) {
        self.process.signal(Signal::TERM);
    }

    pub(crate) fn wait(self) -> Output {
        self.process.wait()
    }

    pub(crate) fn stop(self) {
        self.terminate();
        self.wait().assert_status(0);
    }
}

impl Deref for Server {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

impl Api {
    pub(crate) fn open(&self, line: &str, headers: Headers, body: &str) -> io::Result<Open> {
        let headers = [headers, &[("authorization", &self.authorization)]].concat();
        http::open(&self.address, line, &headers, body)
    }

    pub(crate) fn send(&self, line: &str, headers: Headers, body: &str) -> Response {
        self.open(line, headers, body)
            .and_then(Open::finish)
            .unwrap()
    }

    #[track_caller]
    pub(crate) fn get(&self, path: &str) -> Value {
        self.send(&format!("GET {path}"), &[], "").expect(200)
    }

    pub(crate) fn submit(&self, key: &str, body: &Value) -> Response {
        self.send(
            "POST /v1/jobs",
            &[("idempotency-key", key)],
            &body.to_string(),
        )
    }

    /// Submits a new job of `NAME.nika`, and returns its id.
    #[track_caller]
    pub(crate) fn run(&self, name: &str, key: &str) -> String {
        let submission = json!({"workflow": format!("{name}.nika")});
        text(&self.submit(key, &submission).expect(202)["id"])
    }

    pub(crate) fn job(&self, id: &str) -> Value {
        self.get(&format!("/v1/jobs/{id}"))
    }

    /// The jobs that a query lists.
    pub(crate) fn jobs(&self, query: &str) -> Vec<Value> {
        serde_json::from_value(self.get(&format!("/v1/jobs?{query}"))["jobs"].take()).unwrap()
    }

    /// Posts to `cancel` or `recover`.
    pub(crate) fn act(&self, id: &str, action: &str, body: &Value) -> Response {
        self.send(
            &format!("POST /v1/jobs/{id}/{action}"),
            &[],
            &body.to_string(),
        )
    }

    pub(crate) fn answer(&self, ticket: &str, value: impl Into<Value>) -> Response {
        let body = json!({"value": value.into(), "reason": "checked"}).to_string();
        self.send(&format!("POST /v1/gates/{ticket}/answer"), &[], &body)
    }

    /// Waits until the job is neither queued nor running, when it must have this status.
    #[track_caller]
    pub(crate) fn expect_job(&self, id: &str, status: &str) -> Value {
        let mut job = Value::Null;
        wait_until("the job stops", || {
            job = self.job(id);
            job["status"] != "queued" && job["status"] != "running"
        });
        assert_eq!(job["status"], status, "{job}");
        job
    }

    /// Waits until the job pauses, and returns its ticket.
    #[track_caller]
    pub(crate) fn ticket(&self, id: &str) -> String {
        text(&self.expect_job(id, "paused")["gates"][0]["digest"])
    }

    pub(crate) fn events(&self, id: &str, after: usize) -> impl Iterator<Item = Value> + use<> {
        let (line, cursor) = (format!("GET /v1/jobs/{id}/events"), after.to_string());
        let headers = [("last-event-id", cursor.as_str())];
        self.open(&line, &headers[..after.min(1)], "")
            .unwrap()
            .events()
    }
}

#[track_caller]
pub(crate) fn text(value: &Value) -> String {
    holdpoint_test_support::text(value).to_owned()
}
