//! A run for programs: the journal's lines, then one line that says how it ended.

use std::io::{self, BufWriter, Stdout, Write};

use holdpoint_language::projection;
use holdpoint_protocol::Report;
use holdpoint_protocol::approval::Decision;
use holdpoint_protocol::journal::Frame;
use holdpoint_runtime::Refusal;
use serde::Serialize;
use serde_json::json;

use super::View;
use crate::exit;
use crate::render;

pub(super) struct Lines(BufWriter<Stdout>);

#[derive(Serialize)]
struct Verdict<T> {
    kind: &'static str,
    #[serde(flatten)]
    body: T,
}

impl Lines {
    pub(super) fn new() -> Self {
        Self(BufWriter::with_capacity(64 * 1024, io::stdout()))
    }
}

impl View for Lines {
    fn frame(&mut self, _: Frame, line: &str) {
        writeln!(self.0, "{}", line.trim_end()).ok();
    }

    fn flush(&mut self) {
        self.0.flush().ok();
    }

    fn settled(&mut self, report: &Report) -> io::Result<()> {
        conclude("run_settled", report)
    }

    fn delivered(&mut self, decision: &Decision) -> io::Result<()> {
        conclude("answered", decision)
    }
}

/// Ends the output with `refused`. The caller goes on to report `error` to people as well.
pub(crate) fn print_refusal(error: &anyhow::Error) {
    let message = format!("{error:#}");
    let body = match (exit::reply_in(error), error.downcast_ref()) {
        (Some(reply), _) => json!(reply),
        (_, Some(Refusal::Findings(checked))) => {
            let mut body = json!(projection::verdict(checked));
            body["code"] = "invalid_workflow".into();
            body["message"] = message.into();
            body
        }
        _ if exit::is_usage(error) => json!({"code": "usage", "message": message}),
        _ => json!({"code": "environment", "message": message}),
    };
    conclude("refused", body).ok();
}

fn conclude(kind: &'static str, body: impl Serialize) -> io::Result<()> {
    render::print_json(&Verdict { kind, body })
}
