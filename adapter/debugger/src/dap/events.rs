//! Turns the session's updates into events.

use std::collections::BTreeSet;

use holdpoint_protocol::Step;
use holdpoint_protocol::dap::custom::{Gates, Review, ReviewedFile, Tasks};
use holdpoint_protocol::dap::events::{
    BreakpointEventBody, ContinuedEventBody, ExitedEventBody, InvalidatedEventBody,
    OutputEventBody, StoppedEventBody,
};
use holdpoint_protocol::dap::types::{
    Breakpoint, BreakpointEventReason, InvalidatedAreas, OutputEventCategory, StoppedEventReason,
};
use holdpoint_protocol::dap::{Body, Outgoing};
use holdpoint_protocol::inert::{Inert, InertLines};
use serde::Serialize;

use super::Adapter;
use super::requests::number;
use crate::console::Console;
use crate::session::{CURSOR, Channel, Reason, Update, describe_gate};

/// The list is sent anew at each answer, and a fan-out can open thousands of gates.
const MAX_ANNOUNCED_GATES: usize = 50;

/// What a batch of updates changed. Each is told once, whatever the number of updates.
#[derive(Default)]
#[expect(
    clippy::struct_excessive_bools,
    reason = "any of them may come with any other"
)]
struct News {
    cursor: bool,
    values: bool,
    gates: bool,
    review: bool,
    journal: bool,
    tasks: BTreeSet<Step>,
}

impl Adapter {
    pub(super) fn publish(&mut self) {
        let (mut news, mut ending) = (News::default(), None);
        for update in self.session.take_updates() {
            match update {
                Update::Output {
                    channel,
                    text,
                    step,
                } => self.output(channel, &text, step.as_ref()),
                Update::Asked(gate) => {
                    self.output(
                        Channel::Debugger,
                        &(describe_gate(&gate) + "\n"),
                        Some(&gate.task),
                    );
                }
                Update::Stopped | Update::Resumed => news.cursor = true,
                Update::Changed => news.values = true,
                Update::GatesChanged => (news.gates, news.values) = (true, true),
                Update::BreakpointRemoved(id) => self.remove_breakpoint(id),
                Update::Review => news.review = true,
                Update::Began => news.journal = true,
                Update::Task(step) => drop(news.tasks.insert(step)),
                Update::Ended(status) => (news.cursor, ending) = (true, Some(status)),
            }
        }
        self.report_progress();
        if self.editor.takes_custom_events {
            self.publish_custom(&news);
        }
        if news.cursor {
            self.handles.clear();
            self.console = Console::default();
            self.publish_cursor();
        } else if news.values {
            self.invalidate();
        }
        if let Some(status) = ending {
            if let Some(exit_code) = status.map(i64::from) {
                self.emit("exited", &ExitedEventBody { exit_code });
            }
            self.outgoing
                .push(Outgoing::event("terminated", Body::default()));
        }
    }

    pub(super) fn report_progress(&mut self) {
        if self.editor.introduction.supports_progress_reporting == Some(true) {
            self.outgoing.extend(self.progress.report(&self.session));
        }
    }

    fn publish_cursor(&mut self) {
        let thread_id = number(CURSOR);
        let Ok(stop) = self.session.stop() else {
            if self.session.is_running() {
                let all_threads_continued = Some(true);
                self.emit(
                    "continued",
                    &ContinuedEventBody {
                        thread_id,
                        all_threads_continued,
                    },
                );
            }
            return;
        };
        let description = Inert(stop.describe(&self.session.run)).to_string();
        let hits: Vec<_> = stop.hits.iter().copied().map(i64::from).collect();
        let body = StoppedEventBody {
            // The crate's own names for some reasons are not the protocol's.
            reason: StoppedEventReason::String(stop.reason.as_str().to_owned()),
            text: matches!(stop.reason, Reason::Exception(_)).then(|| description.clone()),
            description: Some(description),
            thread_id: Some(thread_id),
            preserve_focus_hint: None,
            all_threads_stopped: Some(true),
            hit_breakpoint_ids: (!hits.is_empty()).then_some(hits),
        };
        if !std::mem::replace(&mut self.editor.has_stopped_before, true)
            && self.editor.misses_first_stop()
        {
            self.emit("stopped", &body);
        }
        self.emit("stopped", &body);
    }

    fn remove_breakpoint(&mut self, id: u32) {
        let body = BreakpointEventBody {
            reason: BreakpointEventReason::Removed,
            breakpoint: Breakpoint {
                id: Some(id.into()),
                ..Breakpoint::default()
            },
        };
        self.emit("breakpoint", &body);
    }

    fn invalidate(&mut self) {
        self.handles.outdate();
        if self.editor.introduction.supports_invalidated_event == Some(true)
            && self.session.stop().is_ok()
        {
            let areas = Some(vec![InvalidatedAreas::Variables]);
            self.emit(
                "invalidated",
                &InvalidatedEventBody {
                    areas,
                    ..InvalidatedEventBody::default()
                },
            );
        }
    }

    fn output(&mut self, channel: Channel, text: &str, step: Option<&Step>) {
        let location = step.and_then(|step| self.session.run.program.site(step).location());
        let position = location.map(|location| self.editor.position(location));
        let body = OutputEventBody {
            category: Some(match channel {
                Channel::Debugger => OutputEventCategory::Console,
                Channel::Stdout => OutputEventCategory::Stdout,
                Channel::Stderr => OutputEventCategory::Stderr,
            }),
            // Consoles obey escape sequences, with which a question could hide what it releases.
            output: InertLines(text).to_string(),
            source: location.map(|location| self.editor.source(location.file)),
            line: position.map(|(line, _)| line),
            column: position.map(|(_, column)| column),
            ..OutputEventBody::default()
        };
        self.emit("output", &body);
    }

    fn publish_custom(&mut self, news: &News) {
        if news.journal || news.cursor || !news.tasks.is_empty() {
            let tasks = self.tasks(news);
            self.emit_custom("holdpoint/tasks", tasks);
        }
        if news.gates || news.journal {
            self.emit_custom(
                "holdpoint/gates",
                Some(Gates::new(self.session.run.gates(), MAX_ANNOUNCED_GATES)),
            );
        }
        if news.cursor || news.review {
            self.emit_custom("holdpoint/review", self.review());
        }
    }

    /// The statuses that changed, or all of them if the cursor has been in the past.
    fn tasks(&mut self, news: &News) -> Option<Tasks> {
        let (run, cursor) = (&self.session.run, self.session.cursor().ok());
        let is_past = cursor
            .as_ref()
            .is_some_and(|point| point.moment().is_some());
        let reset = std::mem::replace(&mut self.shows_past, is_past) || is_past || news.journal;
        let view = cursor
            .as_ref()
            .map_or(run.timeline.now(), |point| run.spot(point).view);
        let all = run.program.workflow().tasks.iter().filter(|_| reset);
        let steps = all
            .map(|task| Step::from(task.name.as_str()))
            .chain(news.tasks.iter().cloned());
        let statuses = steps.map(|step| (step.to_string(), view.status(&step)));
        Some(Tasks {
            workflow: run.program.main_file()?.path.clone(),
            reset,
            tasks: statuses
                .filter(|&(_, status)| status != "pending")
                .collect(),
            current: cursor.and_then(|point| point.step.tasks().next().map(str::to_owned)),
        })
    }

    fn review(&self) -> Option<Review> {
        let stop = self.session.stop().ok()?;
        let text = |bytes: &Option<Vec<u8>>| {
            bytes
                .as_deref()
                .map(|b| String::from_utf8_lossy(b).into_owned())
        };
        let files = stop
            .review
            .as_ref()?
            .changes()
            .iter()
            .map(|change| ReviewedFile {
                path: change.path.clone(),
                before: text(&change.before),
                after: text(&change.after),
            });
        Some(Review {
            task: stop.point.step.clone(),
            files: files.collect(),
        })
    }

    fn emit(&mut self, event: &'static str, body: &impl Serialize) {
        self.outgoing
            .push(Outgoing::event(event, Body::standard(body)));
    }

    fn emit_custom(&mut self, event: &'static str, body: Option<impl Serialize>) {
        self.outgoing
            .extend(body.map(|body| Outgoing::event(event, Body::custom(&body))));
    }
}
