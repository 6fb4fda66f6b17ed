//! Writing, reading, following and verifying a journal.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use holdpoint_protocol::journal::Event;
use holdpoint_protocol::reply::Reply;
use holdpoint_protocol::storable::{RESERVED_KEY, Unstorable};
use holdpoint_protocol::{Digest, Status};
use holdpoint_store::disk::{Fault, Machine};
use holdpoint_store::journal::{Decoder, MAX_DEPTH, MAX_LINE_BYTES, Verdict};
use holdpoint_store::{Error, Flaw};
use serde_json::{Value, json};

use crate::sample::*;

/// The verdict on a finished journal whose text went through `change`.
fn verdict_after(change: impl FnOnce(String) -> String) -> String {
    let (_scratch, store) = on_disk();
    let frames = [settled("a", json!("first")), ended(Status::Success)];
    let trace = record(&store, &new_run(), &frames);
    edit(&trace, change);
    store.journals().verify(&trace).unwrap().to_string()
}

#[track_caller]
fn assert_verdict(verdict: &str, start: &str, cause: &str) {
    assert!(
        verdict.starts_with(start) && verdict.contains(cause),
        "{verdict}"
    );
}

#[test]
fn frames_read_back_as_written_and_chain_from_the_genesis_tag() {
    let (_scratch, store) = on_disk();
    let run = new_run();
    let frames = [settled("a", json!({"é": [null]})), ended(Status::Success)];
    let trace = record(&store, &run, &frames);

    let journal = store.journals().read(&trace).unwrap();
    assert_eq!(journal.frames[0], opening(&run));
    assert_eq!(journal.frames[1..], frames);
    let mut previous = "nika-trace-v1";
    for line in fs::read_to_string(&trace).unwrap().leak().lines() {
        let chain = &line.parse::<Value>().unwrap()["chain"];
        assert_eq!(chain, &json!(Digest::of(previous)));
        previous = line;
    }
    assert_eq!(journal.head, Digest::of(previous));
    assert_eq!(
        fs::metadata(&trace).unwrap().permissions().mode() & 0o777,
        0o600
    );
    assert_eq!(
        store.journals().verify(&trace).unwrap().verdict,
        Verdict::Clean
    );
}

#[test]
fn no_file_exists_before_the_first_flush_and_names_sort_by_creation() {
    let (scratch, store) = on_disk();
    let create = |_| store.journals().create(NOW).path().to_owned();
    let paths: Vec<_> = (0..50).map(create).collect();
    assert!(paths.is_sorted());
    let name = paths[0].file_name().unwrap().to_string_lossy();
    assert!(name.starts_with("2027-01-15T08-00-00Z-"), "{name}");
    assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 0);
}

#[test]
fn each_kind_of_damage_gets_its_verdict() {
    let edited = verdict_after(|text| text.replace("first", "frost"));
    assert_verdict(&edited, "FORGED", "line 3 chains to");
    let last_edited = verdict_after(|text| text.replace(r#""total":10"#, r#""total":99"#));
    assert_verdict(&last_edited, "FORGED", "its receipt");
    assert_verdict(
        &verdict_after(|text| text.replace('\n', "\r\n")),
        "FORGED",
        "CRLF",
    );
    assert_verdict(
        &verdict_after(|text| text + "\n"),
        "FORGED",
        "line 4 is blank",
    );
    let marked = verdict_after(|text| format!("\u{feff}{text}"));
    assert_verdict(&marked, "REFUSED", "byte-order mark");
    let torn = verdict_after(|text| text[..text.len() - 20].to_owned());
    assert_verdict(&torn, "INCOMPLETE — 2 events", "torn");
    assert_verdict(
        &verdict_after(|text| text.trim_end().to_owned()),
        "OK",
        "3 events",
    );
    let long = verdict_after(|text| text + &"x".repeat(MAX_LINE_BYTES + 1));
    assert_verdict(&long, "REFUSED", "line 4 is beyond");
    assert_verdict(
        &verdict_after(|_| String::new()),
        "REFUSED",
        "workflow_started",
    );
}

#[test]
fn no_changed_byte_of_a_finished_journal_passes_for_clean() {
    let (_scratch, store) = on_disk();
    let frames = [settled("a", json!([1, "two"])), ended(Status::Success)];
    let trace = record(&store, &new_run(), &frames);
    let original = fs::read(&trace).unwrap();
    let mut chance = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let mut bytes = original.clone();
        let at = chance.usize(..bytes.len() - 1);
        match chance.u8(..3) {
            0 => bytes[at] ^= chance.u8(1..),
            1 => bytes.insert(at, chance.u8(..)),
            _ => bytes.truncate(at),
        }
        fs::write(&trace, &bytes).unwrap();
        let verification = store.journals().verify(&trace).unwrap();
        assert_ne!(verification.verdict, Verdict::Clean, "at byte {at}");
        assert_eq!(store.journals().list().unwrap().len(), 1);
    }
}

#[test]
fn a_large_value_lives_beside_the_journal_and_is_bound_to_it() {
    let (scratch, store) = on_disk();
    let large = settled("a", json!("\"".repeat(MAX_LINE_BYTES / 2)));
    let trace = record(&store, &new_run(), std::slice::from_ref(&large));
    assert!(fs::metadata(&trace).unwrap().len() < 4096);

    let copy = scratch.path().join("copy.ndjson");
    fs::copy(&trace, &copy).unwrap();
    let mut reader = store.journals().reader(&copy).unwrap();
    reader.next_entry().unwrap();
    let entry = reader.next_entry().unwrap().unwrap();
    assert_eq!(entry.frame, large);
    assert_eq!(Decoder::default().decode(&entry.inlined()).unwrap(), large);

    let mut blobs = fs::read_dir(trace.with_extension("blobs")).unwrap();
    let blob = blobs.next().unwrap().unwrap().path();
    fs::write(&blob, "\"other\"").unwrap();
    assert_eq!(
        store.journals().verify(&trace).unwrap().verdict,
        Verdict::Forged
    );
    fs::remove_file(&blob).unwrap();
    assert!(
        store
            .journals()
            .read(&trace)
            .unwrap_err()
            .to_string()
            .contains("missing")
    );
}

#[test]
fn a_value_too_deep_to_read_back_is_never_written() {
    let (_scratch, store) = on_disk();
    let nested = |depth| (0..depth).fold(json!(1), |inner, _| json!([inner]));
    let (_lease, mut writer) = begin(&store, &new_run());
    let deepest = settled("a", nested(MAX_DEPTH));
    writer.append(&deepest);
    writer.append(&settled("b", nested(MAX_DEPTH + 1)));
    let flaw = Flaw::Unstorable {
        line: 3,
        cause: Unstorable::TooDeep(MAX_DEPTH),
    };
    assert!(matches!(writer.sync(), Err(Error::Overflow { flaw: found, .. }) if found == flaw));
    assert_eq!(
        store.journals().read(writer.path()).unwrap().frames[1..],
        [deepest]
    );
}

#[test]
fn the_parsers_reserved_key_is_written_as_text_but_never_as_a_key() {
    let (_scratch, store) = on_disk();
    let reserved = json!({ RESERVED_KEY: "1" });
    let as_text = [settled("a", reserved.to_string().into())];
    let trace = record(&store, &new_run(), &as_text);
    assert_eq!(store.journals().read(&trace).unwrap().frames[1..], as_text);

    let other = Event::Other {
        kind: "other".to_owned(),
        fields: [("data".to_owned(), reserved.clone())]
            .into_iter()
            .collect(),
    };
    for event in [settled("a", reserved).event, other] {
        let mut writer = store.journals().create(NOW);
        writer.append(&frame(event));
        let refusal = writer.sync().unwrap_err().to_string();
        assert!(refusal.contains("which is reserved"), "{refusal}");
    }
}

#[test]
#[ignore = "slow: it writes 256 MiB"]
fn a_full_journal_takes_no_more_and_reads_back_whole() {
    let (_scratch, store) = on_disk();
    let mut writer = store.journals().create(NOW);
    writer.append(&opening(&new_run()));
    let step = settled("a", json!("x".repeat(3000)));
    let mut frames = 1;
    let refusal = loop {
        writer.append(&step);
        match writer.flush() {
            Ok(()) => frames += 1,
            Err(error) => break Reply::from(error),
        }
    };
    assert!(refusal.next.starts_with("split the work"), "{refusal:?}");
    let mut reader = store.journals().reader(writer.path()).unwrap();
    assert_eq!(reader.by_ref().map(Result::unwrap).count(), frames);
    assert!(!reader.is_torn());
}

#[test]
fn a_follower_gets_each_frame_once_however_the_bytes_arrive() {
    let (scratch, store) = on_disk();
    let frames = [settled("a", json!("é")), ended(Status::Failure)];
    let trace = record(&store, &new_run(), &frames);
    let growing = scratch.path().join("growing.ndjson");
    let mut follower = store.journals().follow(&growing);
    assert!(follower.next().is_none());

    let mut file = fs::File::create(&growing).unwrap();
    let mut seen = Vec::new();
    for byte in fs::read(&trace).unwrap() {
        file.write_all(&[byte]).unwrap();
        seen.extend(follower.by_ref().map(Result::unwrap));
    }
    assert_eq!(seen[1..], frames);
    assert!(!follower.is_torn());
}

#[test]
fn a_step_costs_one_sync_and_a_sync_with_nothing_new_costs_none() {
    let machine = Machine::new(0, None);
    let (_lease, mut writer) = begin(&in_memory(&machine.process()), &new_run());
    writer.sync().unwrap();
    assert_eq!(machine.syncs(), 2);
    writer.append(&settled("a", json!(1)));
    writer.sync().unwrap();
    writer.append(&ended(Status::Success));
    writer.sync().unwrap();
    writer.seal().unwrap();
    assert_eq!(machine.syncs(), 4);
}

#[test]
fn what_was_synced_survives_any_fault_and_the_rest_leaves_a_sound_journal() {
    let large = settled("large", json!("x".repeat(MAX_LINE_BYTES / 2)));
    for writes in 0..14_usize {
        for fault in [Fault::Kill, Fault::PowerCut, Fault::DiskFull] {
            let machine = Machine::new(writes as u64, None);
            let disk = machine.process();
            let (_lease, mut writer) = begin(&in_memory(&disk), &new_run());
            disk.after(disk.writes() + writes, fault);
            let mut synced = 0;
            for frame in [&settled("a", json!(1)), &large, &settled("b", json!(2))] {
                writer.append(frame);
                synced += usize::from(writer.sync().is_ok());
            }
            machine.cut_power();
            let store = in_memory(&machine.process());
            let frames = store.journals().follow(writer.path()).map(Result::unwrap);
            assert!(frames.skip(1).count() >= synced);
        }
    }
}

#[test]
fn the_journal_of_a_resume_appears_whole_or_not_at_all() {
    for seed in 0..100 {
        let machine = Machine::new(seed, None);
        let disk = machine.process();
        let (store, run) = (in_memory(&disk), new_run());
        let first = record(&store, &run, &[]);
        let (_lease, mut writer) = begin(&store, &resuming(&run, &first));
        writer.append(&settled("inherited", json!(1)));
        disk.after(
            disk.writes() + usize::try_from(seed).unwrap() % 4,
            Fault::PowerCut,
        );
        writer.flush().ok();
        machine.cut_power();

        let store = in_memory(&machine.process());
        let newest = store.claims().whereabouts(run.run_nonce).unwrap();
        match store.journals().read(writer.path()) {
            Ok(journal) => assert_eq!((journal.frames.len(), newest), (2, Some(journal.path))),
            Err(error) => assert!(matches!(error, Error::NoJournal(_))),
        }
    }
}
