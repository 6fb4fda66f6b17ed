//! The judge of request ids, and recovery.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use holdpoint_protocol::journal::Provenance;
use holdpoint_protocol::reply::{Code, Reply};
use holdpoint_protocol::request::Request;
use holdpoint_protocol::{Digest, Report, Status};
use holdpoint_store::Store;
use holdpoint_store::disk::{Fault, Machine};
use holdpoint_store::requests::{Judged, Recovered};

use crate::sample::*;

fn request(inputs: &str) -> Request {
    let parts = [("the inputs", inputs), ("the model", "mock/echo")];
    Request {
        id: "../order 7".to_owned(),
        run: Request::run_id("ship", "../order 7"),
        parts: BTreeMap::from(parts.map(|(name, it)| (name.to_owned(), Digest::of(it)))),
    }
}

/// Submits the request as a host does, and runs it to `status` if it is fresh.
fn submit(store: &Store, status: Status) -> Result<(Judged, Provenance, PathBuf), Reply> {
    let run = Provenance {
        request: Some(request("10")),
        ..new_run()
    };
    let lease = store.claims().lease(run.run_nonce)?.unwrap();
    let mut writer = store.journals().create(NOW);
    let file = Path::new("ship.nika");
    let judged = store
        .requests()
        .judge(&request("10"), &lease, writer.path(), file)?;
    if judged == Judged::Fresh {
        store.register(&lease, writer.path(), &run)?;
        writer.append(&opening(&run));
        writer.sync()?;
        assert_eq!(retry(store, "10")?.status, Status::Running);
        writer.append(&ended(status));
        writer.seal()?;
    }
    Ok((judged, run, writer.path().to_owned()))
}

fn retry(store: &Store, inputs: &str) -> Result<Report, Reply> {
    let known = store
        .requests()
        .lookup(&request(inputs), Path::new("ship.nika"));
    known.map(Option::unwrap)
}

#[test]
fn a_retry_replays_and_other_content_conflicts() {
    let (_scratch, store) = on_disk();
    let (.., trace) = submit(&store, Status::Success).unwrap();
    let report = retry(&store, "10").unwrap();
    assert_eq!((report.replayed, report.trace), (true, trace));
    assert_eq!(report.outputs["total"], 10);
    let reply = retry(&store, "9999").unwrap_err();
    assert_eq!(reply.code, Code::RequestConflict);
    assert!(
        reply.message.ends_with("what differs: the inputs"),
        "{reply}"
    );
}

#[test]
fn tampering_is_judged_before_a_conflict_and_is_never_recovered() {
    for target in ["receipt.json", "ndjson"] {
        let (_scratch, store) = on_disk();
        let (.., trace) = submit(&store, Status::Success).unwrap();
        edit(&trace.with_extension(target), |text| {
            text.replace("success", "failure")
        });
        assert_eq!(
            retry(&store, "9999").unwrap_err().code,
            Code::ReceiptTampered
        );
        let recovered = store.requests().recover(request("10").run).unwrap();
        assert!(matches!(recovered, Some(Recovered::Unchanged(_))));
    }
}

#[test]
fn a_missing_receipt_is_rebuilt_byte_for_byte() {
    let (_scratch, store) = on_disk();
    let (.., trace) = submit(&store, Status::Success).unwrap();
    let receipt = trace.with_extension("receipt.json");
    let original = fs::read(&receipt).unwrap();
    fs::remove_file(&receipt).unwrap();
    let reply = retry(&store, "10").unwrap_err();
    assert_eq!(reply.code, Code::RecoveryRequired);
    assert_eq!(
        reply.next,
        "holdpoint request recover ship.nika '../order 7'"
    );

    store.requests().recover(request("10").run).unwrap();
    assert_eq!(fs::read(&receipt).unwrap(), original);
    assert!(retry(&store, "10").unwrap().replayed);
}

#[test]
fn a_receipt_that_a_crash_cut_short_is_missing_and_no_other_change_is() {
    let (_scratch, store) = on_disk();
    let (.., trace) = submit(&store, Status::Success).unwrap();
    let receipt = trace.with_extension("receipt.json");
    let original = fs::read(&receipt).unwrap();
    for remains in [&[][..], &original[..100], &vec![0; original.len()]] {
        fs::write(&receipt, remains).unwrap();
        let reply = retry(&store, "10").unwrap_err();
        assert_eq!(reply.code, Code::RecoveryRequired);
        store.requests().recover(request("10").run).unwrap();
        assert_eq!(fs::read(&receipt).unwrap(), original);
    }
    for changed in [&original[1..], &[&original[..], &[0]].concat()] {
        fs::write(&receipt, changed).unwrap();
        let reply = retry(&store, "10").unwrap_err();
        assert_eq!(reply.code, Code::ReceiptTampered);
    }
}

#[test]
fn a_damaged_record_does_not_free_its_id() {
    let (_scratch, store) = on_disk();
    submit(&store, Status::Success).unwrap();
    let record = format!(".requests/{}.jsonl", request("10").run);
    let record = store.traces().join(record);
    edit(&record, |text| text.replace("reserved", "re\"served"));
    assert!(submit(&store, Status::Success).is_err());
    fs::write(&record, "not a record\n").unwrap();
    assert!(submit(&store, Status::Success).is_err());
}

#[test]
fn of_two_submissions_one_is_fresh_wherever_the_other_cuts_in() {
    for writes in 0..30 {
        let machine = Machine::new(0, None);
        let (disk, rival) = (machine.process(), in_memory(&machine.process()));
        let cut_in = move || drop(submit(&rival, Status::Success).unwrap());
        disk.after(writes, Fault::Preempt(Box::new(cut_in)));
        let store = in_memory(&disk);
        submit(&store, Status::Success).unwrap();
        assert_eq!(store.journals().paths().unwrap().len(), 1, "at {writes}");
        assert!(retry(&store, "10").unwrap().replayed);
    }
}

#[test]
fn the_first_result_stands_whatever_is_resumed_from_it() {
    let (_scratch, store) = on_disk();
    let (_, run, failed) = submit(&store, Status::Failure).unwrap();
    record(&store, &resuming(&run, &failed), &[ended(Status::Success)]);
    let report = retry(&store, "10").unwrap();
    assert_eq!((report.status, report.trace), (Status::Failure, failed));
}

#[test]
fn a_removed_request_never_runs_again() {
    let (_scratch, store) = on_disk();
    let (.., trace) = submit(&store, Status::Success).unwrap();
    store.remove(&[trace]).unwrap();
    assert_eq!(
        submit(&store, Status::Success).unwrap_err().code,
        Code::RequestRemoved
    );
}

#[test]
fn no_crash_is_mistaken_for_tampering_or_lets_a_request_run_twice() {
    for seed in 0..400 {
        let machine = Machine::new(seed, None);
        let disk = machine.process();
        let fault = [Fault::Kill, Fault::PowerCut]
            .into_iter()
            .nth(usize::from(seed % 2 == 0));
        disk.after(usize::try_from(seed).unwrap() / 20, fault.unwrap());
        let was_acknowledged = submit(&in_memory(&disk), Status::Success).is_ok();
        machine.cut_power();

        let store = in_memory(&machine.process());
        let has_run = store.journals().latest().unwrap().is_some();
        store.requests().recover(request("10").run).unwrap();
        match submit(&store, Status::Success) {
            Ok((Judged::Fresh, ..)) => assert!(!has_run, "seed {seed}"),
            Ok((Judged::Known(report), ..)) => assert!(report.replayed, "seed {seed}"),
            Err(reply) => assert!(
                !was_acknowledged && reply.next.contains("--resume"),
                "{reply}"
            ),
        }
    }
}
