//! Reads the journal that a resume goes on from.

use std::path::{Path, PathBuf};

use holdpoint_engine::Memory;
use holdpoint_protocol::journal::{Event, Prologue, Provenance, Sources};
use holdpoint_protocol::reply::{Code, Reply};
use holdpoint_protocol::{ENGINE_VERSION, Timestamp};
use holdpoint_store::{Store, quote};

use crate::Refusal;
use crate::tickets::{self, Intent};

/// A journal whose chain is sound, folded.
pub(crate) struct Past {
    pub(crate) path: PathBuf,
    prologue: Prologue,
    pub(crate) sources: Option<Sources>,
    pub(crate) memory: Memory,
    pub(crate) last_frame_at: Timestamp,
    pub(crate) has_ended: bool,
    /// It has ended or paused, so nothing more can be written to it.
    pub(crate) is_closed: bool,
}

impl Past {
    pub(crate) fn read(store: &Store, path: &Path) -> Result<Self, Refusal> {
        let mut past = Self {
            path: path.to_owned(),
            prologue: Prologue::default(),
            sources: None,
            memory: Memory::default(),
            last_frame_at: Timestamp::default(),
            has_ended: false,
            is_closed: false,
        };
        let mut is_whole = false;
        for frame in store.journals().reader(path)? {
            let frame = frame?;
            past.last_frame_at = frame.at;
            is_whole |= matches!(frame.event, Event::Inherited(_));
            past.has_ended |= matches!(frame.event, Event::Ended(_));
            past.is_closed = matches!(frame.event, Event::Ended(_) | Event::Paused(_));
            match frame.event {
                Event::WorkflowStarted(prologue) => past.prologue = *prologue,
                Event::Sources(sources) => past.sources = Some(*sources),
                // Another engine hashes its steps in its own way, so none of them can be matched.
                _ if past.run().is_none() => {}
                event => past.memory.apply(event),
            }
        }
        if past.prologue.workflow.is_empty() && past.prologue.engine_version.is_empty() {
            return Err(unsound(
                path,
                "it has no whole first frame",
                "run the workflow afresh".to_owned(),
            ));
        }
        match past.run() {
            Some(Provenance {
                parent_trace: Some(parent),
                ..
            }) => {
                let message = format!(
                    "this is a child workflow's journal; resume its parent, {}",
                    parent.display()
                );
                Err(Refusal::Usage(message))
            }
            Some(Provenance {
                resumed_from: Some(earlier),
                ..
            }) if !is_whole => {
                let next = format!("resume {} instead", quote(&earlier.to_string_lossy()));
                Err(unsound(path, "it ends before what it inherited", next))
            }
            _ => Ok(past),
        }
    }

    /// `None` for another engine's journal.
    pub(crate) fn run(&self) -> Option<&Provenance> {
        self.prologue.holdpoint.as_ref()
    }

    /// Refuses to go on with a workflow other than the journal's.
    pub(crate) fn judge_workflow(&self, name: &str, intents: &[Intent]) -> Result<(), Refusal> {
        let own = &self.prologue.workflow;
        match intents.first() {
            _ if own == name || self.run().is_none() => Ok(()),
            Some(intent) => Err(tickets::scope_mismatch(&intent.gate).into()),
            None => Err(Refusal::Usage(format!(
                "{} is a run of `{own}`, not of `{name}`",
                self.path.display()
            ))),
        }
    }

    /// Judges a resume across engines. Gives the declaration that the new journal must attest.
    pub(crate) fn judge_engine(&self, compat: Option<&str>) -> Result<Option<String>, Reply> {
        let recorded =
            Some(self.prologue.engine_version.as_str()).filter(|version| !version.is_empty());
        let recorded = recorded.unwrap_or("unrecorded");
        let message = match compat {
            _ if self.run().is_some() => return Ok(None),
            Some(compat) if compat == recorded => return Ok(Some(compat.to_owned())),
            Some(compat) => format!(
                "--resume-compat names {compat}, but the journal is that of engine {recorded}"
            ),
            None => format!("the journal was written by another engine, version {recorded}"),
        };
        let flag = format!("--resume-compat {}", quote(recorded));
        let message = format!(
            "{message}; this is Holdpoint {ENGINE_VERSION}, and resumes it only with {flag}"
        );
        Err(Reply::new(
            Code::EngineMismatch,
            message,
            format!("run afresh, or resume with {flag}"),
        ))
    }
}

fn unsound(path: &Path, why: &str, next: String) -> Refusal {
    Reply::new(
        Code::JournalUnsound,
        format!("{} cannot be resumed: {why}", path.display()),
        next,
    )
    .into()
}
