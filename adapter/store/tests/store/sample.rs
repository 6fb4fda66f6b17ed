//! Stores, frames and tickets for the tests.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use holdpoint_protocol::approval::{
    Bound, Claim, Decision, Door, Gate, Mode, Nonce, Question, Ticket,
};
use holdpoint_protocol::journal::{Ending, Event, Frame, Paused, Prologue, Provenance, Settlement};
use holdpoint_protocol::{Digest, Outcome, Status, Timestamp};
use holdpoint_store::Store;
use holdpoint_store::claims::Lease;
use holdpoint_store::disk::MemoryDisk;
use holdpoint_store::journal::Writer;
use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) const NOW: Timestamp = Timestamp(1_800_000_000_000_000_000);

pub(crate) fn on_disk() -> (TempDir, Store) {
    let scratch = tempfile::tempdir().unwrap();
    let store = Store::open(&scratch.path().join("p"), Some(&scratch.path().join("h")));
    (scratch, store)
}

pub(crate) fn in_memory(disk: &MemoryDisk) -> Store {
    Store::new(
        Arc::new(disk.clone()),
        Path::new("/p"),
        Some(Path::new("/h")),
    )
}

pub(crate) fn new_run() -> Provenance {
    serde_json::from_value(json!({
        "engine": "holdpoint", "run_nonce": Nonce::random(), "claim_root": "id", "root": "/p",
        "file": "/p/ship.nika", "actor": "tester", "approval_ttl_seconds": 900,
    }))
    .unwrap()
}

pub(crate) fn resuming(run: &Provenance, trace: &Path) -> Provenance {
    Provenance {
        resumed_from: Some(trace.to_owned()),
        ..run.clone()
    }
}

pub(crate) fn frame(event: Event) -> Frame {
    Frame { at: NOW, event }
}

pub(crate) fn opening(run: &Provenance) -> Frame {
    frame(Event::WorkflowStarted(Box::new(Prologue {
        workflow: "ship".to_owned(),
        trace_format: 2,
        holdpoint: Some(run.clone()),
        ..Prologue::default()
    })))
}

pub(crate) fn settled(task: &str, value: Value) -> Frame {
    let outcome = Outcome::success(Arc::new(value), 1, None);
    frame(Event::Settled(Box::new(Settlement::new(
        task.into(),
        outcome,
        NOW,
    ))))
}

pub(crate) fn ended(status: Status) -> Frame {
    let ending = json!({"status": status, "outputs": {"total": 10}});
    frame(Event::Ended(Box::new(
        serde_json::from_value::<Ending>(ending).unwrap(),
    )))
}

pub(crate) fn paused(gate: &Gate) -> Frame {
    let gates = vec![gate.clone()];
    frame(Event::Paused(Box::new(Paused { gates })))
}

pub(crate) fn gate(nonce: Nonce, generation: u32, minted_at_ms: u64) -> Gate {
    let ticket = Ticket {
        content_hash: Digest::of("content"),
        run_nonce: nonce,
        step: "approve".into(),
        minted_at_ms,
        ttl_seconds: 900,
    };
    Gate {
        digest: ticket.digest(),
        task: ticket.step.clone(),
        question: Question {
            message: "Ship?".to_owned(),
            mode: Mode::Confirm,
            choices: Vec::new(),
        },
        releases: Vec::new(),
        ticket,
        generation,
        bound: Bound::new(),
        shown: true,
        trace: PathBuf::new(),
        job: None,
    }
}

pub(crate) fn decided(gate: &Gate, actor: &str) -> Claim {
    Claim::Decided(Decision {
        digest: gate.digest,
        task: gate.task.clone(),
        answer: true.into(),
        actor: actor.to_owned(),
        door: Door::Terminal,
        reason: None,
        decided_at_ms: 1,
    })
}

/// Takes the run's lease and opens a journal, as a host does.
pub(crate) fn begin(store: &Store, run: &Provenance) -> (Lease, Writer) {
    let lease = store.claims().lease(run.run_nonce).unwrap().unwrap();
    let mut writer = store.journals().create(NOW);
    store.register(&lease, writer.path(), run).unwrap();
    writer.append(&opening(run));
    (lease, writer)
}

/// Writes a whole journal, and lets go of the run.
pub(crate) fn record(store: &Store, run: &Provenance, frames: &[Frame]) -> PathBuf {
    let (_lease, mut writer) = begin(store, run);
    for frame in frames {
        writer.append(frame);
    }
    writer.seal().unwrap();
    writer.path().to_owned()
}

pub(crate) fn edit(path: &Path, change: impl FnOnce(String) -> String) {
    let text = std::fs::read_to_string(path).unwrap();
    let changed = change(text.clone());
    assert_ne!(text, changed);
    std::fs::write(path, changed).unwrap();
}
