//! Any file gets a verdict, the reader agrees with it, and whatever is read folds without a panic.

#![no_main]

use std::path::Path;
use std::sync::{Arc, LazyLock};

use holdpoint_engine::Memory;
use holdpoint_language::{Workflow, parse};
use holdpoint_protocol::Digest;
use holdpoint_store::Store;
use holdpoint_store::disk::{Disk, Machine};
use holdpoint_store::journal::{Journal, genesis};

static WORKFLOW: LazyLock<Workflow> =
    LazyLock::new(|| parse(include_str!("../../examples/announce.nika")).0);

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    open(bytes);
    open(&chained(bytes));
});

/// Mends the chain, which every mutation breaks, so that the frames behind it are read.
fn chained(bytes: &[u8]) -> Vec<u8> {
    let (mut head, mut journal) = (genesis(), Vec::new());
    for line in bytes
        .split(|&byte| byte == b'\n')
        .filter(|line| !line.is_empty())
    {
        let link = format!(r#"{{"chain":"{head}""#);
        let line = [link.as_bytes(), line.get(link.len()..).unwrap_or(b"}")].concat();
        head = Digest::of(&line);
        journal.extend(line);
        journal.push(b'\n');
    }
    journal
}

fn open(bytes: &[u8]) {
    let disk = Arc::new(Machine::new(0, None).process());
    let store = Store::new(
        disk.clone(),
        Path::new("/project"),
        Some(Path::new("/home")),
    );
    let path = store.traces().join("run.ndjson");
    disk.create_folder(store.traces()).unwrap();
    disk.publish(&path, bytes).unwrap();

    let journals = store.journals();
    let verification = journals.verify(&path).unwrap();
    assert_eq!(journals.list().unwrap().len(), 1);
    if let Ok(journal) = journals.read(&path) {
        assert!(verification.verdict.chain_holds());
        assert_eq!(verification.head, journal.head);
        journals.summary(&path).unwrap().report();
        fold(journal);
    }
}

fn fold(journal: Journal) {
    let mut memory = Memory::default();
    for frame in journal.frames {
        frame.event.fields();
        memory.apply(frame.event);
    }
    let steps: Vec<_> = memory.settled().cloned().collect();
    memory.drop_unused_overrides(&WORKFLOW);
    for step in steps {
        drop(memory.forget(&WORKFLOW, &step));
    }
    memory.to_inherited();
}
