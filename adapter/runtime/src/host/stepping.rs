//! What a debugger asks of a stepping run: its holds, overrides, and the review of file writes.

use holdpoint_effects::FileChange;
use holdpoint_engine::{Hold, HoldId, HoldKind, JobId, OverrideError, Plan, Returned};
use holdpoint_protocol::call::Call;
use holdpoint_protocol::{Category, Failure, Step};
use holdpoint_store::{Change, ChangeSet};
use serde_json::Value;

use super::Host;
use super::ending::Phase;
use crate::Refusal;

/// A file write that a person has consented to, which takes the place of its call.
pub(super) struct Reviewed {
    changes: ChangeSet,
    output: Value,
}

impl Reviewed {
    pub(super) fn apply(self) -> Result<Returned, Failure> {
        let refused = |reply: holdpoint_protocol::reply::Reply| {
            Failure::new(
                "NIKA-BUILTIN-WRITE-001",
                Category::ToolError,
                reply.to_string(),
            )
        };
        self.changes.apply().map_err(refused)?;
        Ok(Returned::Value(self.output))
    }
}

impl Host {
    /// The holds, depth first in the workflow's stable order. A run that is letting go has none.
    pub fn holds(&self) -> impl Iterator<Item = HoldId> {
        let is_running = matches!(self.phase, Phase::Running);
        self.run.holds().take_while(move |_| is_running)
    }

    /// What is held, as it would go on now.
    pub fn hold(&self, id: HoldId) -> Option<Hold> {
        self.run.hold(id)
    }

    /// Lets a held step go on. Its call starts when the host is next polled.
    pub fn release(&mut self, id: HoldId) {
        self.run.release(id, self.runtime.world.now());
    }

    /// Has a held step make `call` in place of its own.
    pub fn set_call(&mut self, id: HoldId, call: Call) -> Result<(), Refusal> {
        Ok(self.run.set_call(id, call)?)
    }

    /// Settles a held step with `value`, in place of running it or of its failure.
    pub fn stand_in(&mut self, id: HoldId, value: Value) -> Result<(), Refusal> {
        Ok(self.run.stand_in(id, value, self.runtime.world.now())?)
    }

    /// Replaces the output of a task that has succeeded.
    pub fn set_output(&mut self, task: &Step, value: Value) -> Result<(), Refusal> {
        Ok(self.run.set_output(task, value)?)
    }

    /// Has `value` stand in for `step` whenever it would run. `None` takes the pin away.
    pub fn pin(&mut self, step: Step, value: Option<Value>) -> Result<(), Refusal> {
        Ok(self.run.pin(step, value)?)
    }

    /// What a held step would do to a file, with secrets masked. `None` if it writes none, or would
    /// fail: released, it then fails in the usual way.
    pub fn review(&self, id: HoldId) -> Result<Option<ChangeSet>, Refusal> {
        let Some((_, FileChange { path, content, .. })) = self.file_change(id) else {
            return Ok(None);
        };
        let mut changes = ChangeSet::default();
        changes.propose(&path, content)?;
        Ok(Some(map_text(&changes, |text| {
            self.makings.secrets.mask(text)
        })))
    }

    /// Releases a held write, to be made exactly as it was reviewed. If the file has changed since,
    /// the step stays held.
    pub fn apply(&mut self, id: HoldId, changes: &ChangeSet) -> Result<(), Refusal> {
        let changes = map_text(changes, |text| self.makings.secrets.unmask(text));
        changes.verify()?;
        let (job, FileChange { output, .. }) = self.file_change(id).ok_or(OverrideError::Stale)?;
        self.reviewed.insert(job, Reviewed { changes, output });
        self.release(id);
        Ok(())
    }

    /// Skips a held write.
    pub fn discard(&mut self, id: HoldId) {
        self.run.discard(id, self.runtime.world.now());
    }

    fn file_change(&self, id: HoldId) -> Option<(JobId, FileChange)> {
        let HoldKind::Before(Plan::Call { call, .. }) = self.run.hold(id)?.kind else {
            return None;
        };
        let Call::Invoke(call) = self.makings.secrets.unmask(call) else {
            return None;
        };
        let (job, permits) = self.run.held_job(id)?;
        let change = self.effects.preview(&self.context(permits), &call);
        Some((job, change.ok()??))
    }
}

/// `changes` with `map` applied to each side that is text.
fn map_text(changes: &ChangeSet, map: impl Fn(String) -> String) -> ChangeSet {
    let side = |bytes: &Option<Vec<u8>>| {
        let text = String::from_utf8(bytes.clone()?);
        Some(
            text.map_or_else(std::string::FromUtf8Error::into_bytes, |text| {
                map(text).into_bytes()
            }),
        )
    };
    let mut mapped = ChangeSet::default();
    for change in changes.changes() {
        mapped.push(Change {
            path: change.path.clone(),
            before: side(&change.before),
            after: side(&change.after),
        });
    }
    mapped
}
