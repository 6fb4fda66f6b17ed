//! Statuses, waiting gates and removal.

use std::fs;
use std::path::Path;

use holdpoint_protocol::Status;
use holdpoint_protocol::approval::{Claim, RetiredBecause, Retirement};
use holdpoint_protocol::journal::{Event, Provenance};
use holdpoint_protocol::reply::Code;
use holdpoint_store::Store;
use serde_json::json;

use crate::sample::*;

fn statuses(store: &Store) -> Vec<(Status, bool)> {
    let listings = store.journals().list().unwrap().into_iter().flatten();
    listings
        .map(|it| (it.status, it.superseded_by.is_some()))
        .collect()
}

#[test]
fn the_lease_tells_running_from_interrupted() {
    let (_scratch, store) = on_disk();
    let run = new_run();
    let (lease, mut writer) = begin(&store, &run);
    writer.append(&settled("a", json!("x".repeat(100_000))));
    writer.flush().unwrap();
    assert_eq!(statuses(&store), [(Status::Running, false)]);
    drop(lease);
    assert_eq!(statuses(&store), [(Status::Interrupted, false)]);

    let (_lease, mut next) = begin(&store, &resuming(&run, writer.path()));
    next.flush().unwrap();
    assert_eq!(
        statuses(&store),
        [(Status::Interrupted, true), (Status::Running, false)]
    );
}

#[test]
fn latest_skips_children_and_renamed_copies() {
    let (_scratch, store) = on_disk();
    let run = new_run();
    let parent = record(&store, &run, &[]);
    let child = Provenance {
        parent_trace: Some(parent.clone()),
        ..run
    };
    record(&store, &child, &[]);
    fs::copy(&parent, store.traces().join("copy.ndjson")).unwrap();
    assert_eq!(
        store.journals().resolve(Path::new("latest")).unwrap(),
        parent
    );
    let stem = parent.file_stem().unwrap().to_str().unwrap();
    let id = stem.rsplit('-').next().unwrap();
    assert_eq!(store.journals().resolve(Path::new(id)).unwrap(), parent);
}

#[test]
fn a_gate_waits_until_its_last_ticket_is_decided() {
    let (_scratch, store) = on_disk();
    let (claims, run) = (store.claims(), new_run());
    let waiting = || {
        let gates = store.journals().waiting_gates().unwrap();
        gates.iter().map(|gate| gate.digest).collect::<Vec<_>>()
    };
    let first = claims.mint(&gate(run.run_nonce, 0, 0)).unwrap();
    assert_eq!(waiting(), []);
    // The process is killed at the gate, so the journal has no end.
    record(
        &store,
        &run,
        &[frame(Event::ApprovalRequested(Box::new(first.clone())))],
    );
    assert_eq!(waiting(), [first.digest]);

    let retirement = Retirement {
        digest: first.digest,
        task: first.task.clone(),
        why: RetiredBecause::Expired,
        successor: 1,
    };
    claims.claim(&Claim::Retired(retirement)).unwrap();
    let second = claims.mint(&gate(run.run_nonce, 1, 1)).unwrap();
    assert_eq!(waiting(), [second.digest]);
    fs::remove_dir_all(store.traces().join(".waiting")).unwrap();
    assert_eq!(waiting(), [second.digest]);
    claims.claim(&decided(&second, "tester")).unwrap();
    assert_eq!(waiting(), []);
}

#[test]
fn only_a_finished_run_is_removed_and_all_of_it_goes() {
    let (_scratch, store) = on_disk();
    let bystander = record(&store, &new_run(), &[ended(Status::Success)]);
    let run = new_run();
    let refusal = |trace: &Path| store.remove(&[trace.to_owned()]).unwrap_err().code;
    let first = record(&store, &run, &[paused(&gate(run.run_nonce, 0, 0))]);
    assert_eq!(refusal(&first), Code::RecoveryRequired);

    let (lease, mut writer) = begin(&store, &resuming(&run, &first));
    writer.append(&settled("a", json!("x".repeat(1 << 20))));
    writer.flush().unwrap();
    let second = writer.path().to_owned();
    assert_eq!(refusal(&first), Code::RunHeld);
    let mut child = store.journals().create(NOW);
    child.append(&opening(&Provenance {
        parent_trace: Some(second.clone()),
        ..run
    }));
    child.flush().unwrap();
    writer.append(&ended(Status::Success));
    writer.seal().unwrap();
    drop(lease);
    assert_eq!(refusal(child.path()), Code::Unsupported);

    let removed = store
        .remove(&[child.path().to_owned(), second.clone()])
        .unwrap();
    assert_eq!(removed, [&first, &second, child.path()]);
    let entries = fs::read_dir(store.traces()).unwrap();
    let mut left: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    left.retain(|path| !path.file_name().unwrap().to_string_lossy().starts_with('.'));
    left.sort();
    assert_eq!(
        left,
        [bystander.clone(), bystander.with_extension("receipt.json")]
    );
}
