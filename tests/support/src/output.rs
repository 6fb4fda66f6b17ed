//! What a finished process said, and the frames of `run --json`.

use std::fmt;
use std::ops::{Deref, Index};
use std::path::Path;

use serde_json::{Map, Value};

/// A finished process. It displays whole, as evidence for a failed assertion.
#[derive(Clone, Debug)]
pub struct Output {
    /// As a shell reports it: 128 and the signal's number, if a signal ended it.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn assert_status(&self, status: i32) -> &Self {
        assert!(self.status == status, "expected status {status}\n{self}");
        self
    }

    /// Either stream may hold `text`.
    #[track_caller]
    pub fn assert_says(&self, text: &str) -> &Self {
        let said = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(said, "expected {text:?}\n{self}");
        self
    }

    /// Standard output, as one JSON value.
    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("not JSON: {error}\n{self}"),
        }
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "status {}", self.status)?;
        for (name, text) in [("stdout", &self.stdout), ("stderr", &self.stderr)] {
            writeln!(f, "--- {name}")?;
            for line in text.lines() {
                writeln!(f, "{line:.700}")?;
            }
        }
        Ok(())
    }
}

/// The output of `run --json` or `answer --json`.
#[derive(Clone, Debug)]
pub struct Run {
    pub output: Output,
    pub frames: Vec<Frame>,
    /// The last line: `run_settled`, `refused` or `answered`.
    pub verdict: Value,
}

impl Run {
    #[track_caller]
    pub fn parse(output: Output) -> Self {
        let lines: Result<Vec<Value>, _> = output.stdout.lines().map(str::parse).collect();
        let mut lines = lines.unwrap_or_default();
        let Some(verdict) = lines.pop().filter(|last| last.get("fields").is_none()) else {
            panic!("expected lines of JSON that end in a verdict\n{output}");
        };
        Self {
            frames: lines.iter().map(Frame::parse).collect(),
            verdict,
            output,
        }
    }

    #[track_caller]
    pub fn assert_status(&self, status: i32) -> &Self {
        self.output.assert_status(status);
        self
    }

    /// The run was refused with the typed reply `code`.
    #[track_caller]
    pub fn assert_refused(&self, code: &str) -> &Self {
        let refused = self.verdict["kind"] == "refused" && self.verdict["code"] == code;
        assert!(refused, "expected the reply {code}\n{}", self.output);
        self
    }

    pub fn outputs(&self) -> &Value {
        &self.verdict["outputs"]
    }

    /// The path of the run's newest journal.
    #[track_caller]
    pub fn trace(&self) -> &str {
        let trace = self.verdict["trace"].as_str();
        trace.unwrap_or_else(|| panic!("no trace\n{}", self.output))
    }

    /// The digest of the ticket that the paused run holds for `step`.
    #[track_caller]
    pub fn ticket(&self, step: &str) -> &str {
        let mut gates = self.verdict["gates"].as_array().into_iter().flatten();
        let gate = gates.find(|gate| gate["task"] == step);
        let digest = gate.and_then(|gate| gate["digest"].as_str());
        digest.unwrap_or_else(|| panic!("`{step}` is not waiting\n{}", self.output))
    }

    pub fn of_kind(&self, kind: &str) -> Vec<&Frame> {
        let frames = self.frames.iter();
        frames.filter(|frame| frame.kind == kind).collect()
    }

    /// The step of each frame of this kind, in order.
    pub fn steps(&self, kind: &str) -> Vec<&str> {
        let frames = self.of_kind(kind).into_iter();
        frames.filter_map(|frame| frame["task"].as_str()).collect()
    }

    /// How `step` last settled: `{class, cause, payload}`.
    #[track_caller]
    pub fn outcome(&self, step: &str) -> Value {
        let mut own = self.frames.iter().filter(|frame| frame["task"] == step);
        let outcome = own.rfind(|frame| frame["outcome"].is_string());
        let Some(text) = outcome.and_then(|frame| frame["outcome"].as_str()) else {
            panic!("`{step}` never settled\n{}", self.output);
        };
        text.parse().unwrap()
    }

    /// How `step` last settled, as `class/cause`, and then its error's code if it has one.
    #[track_caller]
    pub fn ending(&self, step: &str) -> String {
        let outcome = self.outcome(step);
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let (class, cause) = (text(&outcome["class"]), text(&outcome["cause"]));
        let code = text(&outcome["payload"]["error"]["code"]);
        format!("{class}/{cause} {code}").trim_end().to_owned()
    }

    /// The output with which `step` last settled.
    #[track_caller]
    pub fn value(&self, step: &str) -> Value {
        self.outcome(step)["payload"]["value"].take()
    }
}

impl Deref for Run {
    type Target = Output;

    fn deref(&self) -> &Output {
        &self.output
    }
}

/// One line of a journal. Index it by a field's name; an absent field is null.
#[derive(Clone, Debug)]
pub struct Frame {
    pub kind: String,
    pub fields: Map<String, Value>,
}

impl Frame {
    /// Reads a journal's line, whose `fields` is a list of `{key, value}`.
    pub fn parse(line: &Value) -> Self {
        let pairs = line["fields"].as_array().into_iter().flatten();
        let field = |pair: &Value| Some((pair["key"].as_str()?.to_owned(), pair["value"].clone()));
        Self {
            kind: line["kind"].as_str().unwrap_or_default().to_owned(),
            fields: pairs.filter_map(field).collect(),
        }
    }

    /// Every whole frame of a journal on disk.
    pub fn read_all(journal: impl AsRef<Path>) -> Vec<Self> {
        let bytes = std::fs::read(journal).unwrap();
        let lines = serde_json::Deserializer::from_slice(&bytes).into_iter();
        let whole = lines.map_while(Result::ok);
        whole.map(|line| Self::parse(&line)).collect()
    }
}

impl Index<&str> for Frame {
    type Output = Value;

    fn index(&self, name: &str) -> &Value {
        self.fields.get(name).unwrap_or(&Value::Null)
    }
}
