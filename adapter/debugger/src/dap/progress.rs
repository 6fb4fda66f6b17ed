//! One progress report for each continue, and for each step that has to wait for something.

use holdpoint_protocol::Step;
use holdpoint_protocol::dap::events::{
    ProgressEndEventBody, ProgressStartEventBody, ProgressUpdateEventBody,
};
use holdpoint_protocol::dap::{Body, Outgoing};

use crate::run::Run;
use crate::session::Session;

/// How many of the calls in flight are named.
const MAX_NAMED: usize = 3;

#[derive(Default)]
pub(super) struct Progress {
    started: u64,
    /// The message of the report that is open.
    open: Option<String>,
}

impl Progress {
    /// The event that brings the editor up to date, if it is not.
    pub(super) fn report(&mut self, session: &Session) -> Option<Outgoing> {
        if !session.is_running() {
            return self.end();
        }
        let opening = (self.open.is_none() && session.is_continuing()).then(String::new);
        let message = in_flight(&session.run).or(opening);
        let message = message.filter(|message| self.open.as_ref() != Some(message))?;
        if self.open.replace(message.clone()).is_some() {
            let body = ProgressUpdateEventBody {
                progress_id: self.started.to_string(),
                message: Some(message),
                percentage: None,
            };
            return Some(Outgoing::event("progressUpdate", Body::standard(&body)));
        }
        self.started += 1;
        let body = ProgressStartEventBody {
            progress_id: self.started.to_string(),
            title: format!("Running {}", session.run.name()),
            message: (!message.is_empty()).then_some(message),
            ..ProgressStartEventBody::default()
        };
        Some(Outgoing::event("progressStart", Body::standard(&body)))
    }

    fn end(&mut self) -> Option<Outgoing> {
        self.open.take()?;
        let body = ProgressEndEventBody {
            progress_id: self.started.to_string(),
            message: None,
        };
        Some(Outgoing::event("progressEnd", Body::standard(&body)))
    }
}

fn in_flight(run: &Run) -> Option<String> {
    let mut calls = run.timeline.calls_in_flight();
    let named: Vec<_> = calls.by_ref().take(MAX_NAMED).map(Step::as_str).collect();
    let more = if calls.next().is_some() { ", …" } else { "" };
    (!named.is_empty()).then(|| named.join(", ") + more)
}
