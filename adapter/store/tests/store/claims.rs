//! The claim root's records and leases.

use std::os::unix::fs::PermissionsExt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, thread};

use holdpoint_protocol::approval::{Nonce, Release, ReleaseOutcome};
use holdpoint_protocol::reply::{Code, Reply};
use holdpoint_protocol::{Digest, Failure};
use holdpoint_store::Store;
use holdpoint_store::claims::{Claimed, ReleaseState};
use holdpoint_store::disk::{Fault, Machine};

use crate::sample::*;

fn race<T: Send>(act: impl Fn(u64) -> T + Sync) -> Vec<T> {
    thread::scope(|scope| {
        let act = &act;
        let racers: Vec<_> = (0..16).map(|n| scope.spawn(move || act(n))).collect();
        racers.into_iter().map(|it| it.join().unwrap()).collect()
    })
}

#[test]
fn racers_agree_on_one_identity_one_ticket_and_one_decision() {
    let (scratch, store) = on_disk();
    let nonce = Nonce::random();
    let results = race(|n| {
        let store = store.for_project(&scratch.path().join(n.to_string()));
        let gate = store.claims().mint(&gate(nonce, 0, n)).unwrap();
        let claimed = store.claims().claim(&decided(&gate, &n.to_string()));
        (store.claims().id().unwrap(), gate, claimed.unwrap())
    });

    let (id, gate, _) = &results[0];
    let lost = Claimed::Lost(store.claims().claim_of(gate.digest).unwrap().unwrap());
    assert!(results.iter().all(|it| (&it.0, &it.1) == (id, gate)));
    assert_eq!(results.iter().filter(|it| it.2 == lost).count(), 15);
    let root = fs::metadata(store.claim_root().unwrap()).unwrap();
    assert_eq!(root.permissions().mode() & 0o777, 0o700);
}

#[test]
fn a_ticket_is_found_by_any_prefix_of_its_digest() {
    let (_scratch, store) = on_disk();
    let gate = store.claims().mint(&gate(Nonce::random(), 0, 0)).unwrap();
    store.claims().claim(&decided(&gate, "tester")).unwrap();
    let digest = gate.digest.to_string();
    for prefix in [&digest[..1], &digest[..12].to_uppercase(), &digest] {
        assert_eq!(
            store.claims().find(prefix).unwrap(),
            std::slice::from_ref(&gate)
        );
    }
    for prefix in ["", "../", "é", &format!("{digest}0")] {
        assert_eq!(store.claims().find(prefix).unwrap(), []);
    }
}

#[test]
fn a_release_is_made_once_and_its_first_outcome_stands() {
    let (_scratch, store) = on_disk();
    let claims = store.claims();
    let release = Release {
        decision: Digest::of("ticket"),
        effect: "pay[3]".into(),
        attempt: 1,
    };
    assert_eq!(
        claims.release_state(&release).unwrap(),
        ReleaseState::Absent
    );
    let winners = race(|_| claims.release(&release).unwrap());
    assert_eq!(winners.iter().filter(|won| **won).count(), 1);
    assert_eq!(
        claims.release_state(&release).unwrap(),
        ReleaseState::Unsettled
    );

    let [first, second] = [1, 2].map(|seconds| ReleaseOutcome::Failed {
        input_hash: None,
        error: Failure::timeout(std::time::Duration::from_secs(seconds)),
    });
    claims.settle_release(&release, &first).unwrap();
    claims.settle_release(&release, &second).unwrap();
    assert_eq!(
        claims.release_state(&release).unwrap(),
        ReleaseState::Settled(first)
    );
}

#[test]
fn a_lease_is_exclusive_and_probing_it_never_makes_it_fail() {
    let (_scratch, store) = on_disk();
    let (claims, nonce) = (store.claims(), Nonce::random());
    let done = AtomicBool::new(false);
    let refusals = thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                claims.is_held(nonce).unwrap();
            }
        });
        let refused = |_: &u32| !matches!(claims.lease(nonce), Ok(Some(_)));
        let refusals = (0..2000).filter(refused).count();
        done.store(true, Ordering::Relaxed);
        refusals
    });
    assert_eq!(refusals, 0);

    let lease = claims.lease(nonce).unwrap();
    assert!(claims.is_held(nonce).unwrap() && claims.lease(nonce).unwrap().is_none());
    drop(lease);
    assert!(!claims.is_held(nonce).unwrap());
}

#[test]
fn a_claim_that_was_seen_survives_a_power_cut_though_its_maker_died() {
    for seed in 0..30 {
        let machine = Machine::new(seed, None);
        let maker = machine.process();
        let store = in_memory(&maker);
        let gate = store.claims().mint(&gate(Nonce::random(), 0, 0)).unwrap();
        maker.after(maker.writes() + 1, Fault::Kill);
        store.claims().claim(&decided(&gate, "maker")).unwrap_err();

        let look = || in_memory(&machine.process()).claims().claim_of(gate.digest);
        assert!(look().unwrap().is_some());
        machine.cut_power();
        assert!(look().unwrap().is_some());
    }
}

#[test]
fn an_unusable_or_newer_root_is_a_typed_reply() {
    let (scratch, store) = on_disk();
    let refusal = |store: &Store| Reply::from(store.claims().id().unwrap_err());
    assert_eq!(
        refusal(&Store::open(scratch.path(), None)).code,
        Code::ClaimUnavailable
    );

    let root = store.claim_root().unwrap();
    fs::create_dir_all(root).unwrap();
    fs::write(root.join("root.json"), r#"{"version":2,"shape":"unknown"}"#).unwrap();
    assert!(refusal(&store).message.contains("newer Holdpoint"));

    fs::remove_dir_all(root).unwrap();
    fs::write(root, "a file").unwrap();
    assert_eq!(refusal(&store).code, Code::ClaimUnavailable);
}
