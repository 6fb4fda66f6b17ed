//! The claim root: records that can be made only once, whichever copy of a journal asks.
//!
//! Nothing here judges. A record that is returned to be acted on is made durable first, since its
//! maker may have died between creating it and syncing it.

mod lease;

use std::path::{Path, PathBuf};

use holdpoint_protocol::approval::{Claim, Gate, Nonce, Release, ReleaseOutcome};
use holdpoint_protocol::{Digest, Step};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

pub use self::lease::Lease;
use crate::disk::{Files, Versioned};
use crate::{Error, Result, Store};

/// Tickets are filed under this many leading digits, so that a search by prefix reads few names.
const SHARD_DIGITS: usize = 2;

/// The records of one user's claim root.
#[derive(Clone, Copy)]
pub struct Claims<'a> {
    store: &'a Store,
    files: &'a Files,
}

/// The end of a race to claim a ticket.
#[derive(Clone, Debug, PartialEq)]
pub enum Claimed {
    Won,
    /// Holds the winner's claim.
    Lost(Claim),
}

/// What is known of one attempt at a guarded side effect.
#[derive(Clone, Debug, PartialEq)]
pub enum ReleaseState {
    Absent,
    /// It may have started, and nothing says how it ended.
    Unsettled,
    Settled(ReleaseOutcome),
}

#[derive(Serialize, Deserialize)]
struct Identity {
    id: String,
}

impl<'a> Claims<'a> {
    pub(crate) fn new(store: &'a Store) -> Self {
        let files = store.files();
        Self { store, files }
    }

    /// The root's random identity. The first call for a new root creates it.
    pub fn id(self) -> Result<String> {
        if let Some(id) = self.store.claim_root_id().get() {
            return Ok(id.clone());
        }
        let Identity { id } = self.in_root(|root| {
            let path = root.join("root.json");
            if let Some(identity) = self.adopt(&path)? {
                return Ok(identity);
            }
            let id = uuid::Uuid::new_v4().to_string();
            let ours = Identity { id };
            let winner = self.race(&path, &ours)?;
            self.files.sync_name(&path)?;
            Ok(winner.unwrap_or(ours))
        })?;
        Ok(self.store.claim_root_id().get_or_init(|| id).clone())
    }

    /// Records `gate` as its generation's ticket, unless one is there. Returns the one that is.
    pub fn mint(self, gate: &Gate) -> Result<Gate> {
        self.in_root(|root| {
            let path = mint_path(root, gate.ticket.run_nonce, &gate.task, gate.generation);
            let winner = self.race(&path, gate)?.unwrap_or_else(|| gate.clone());
            self.file_ticket(root, &path, &winner)?;
            Ok(winner)
        })
    }

    /// The ticket of one generation of a gate, ready to be shown.
    pub fn minted(self, nonce: Nonce, step: &Step, generation: u32) -> Result<Option<Gate>> {
        self.in_root(|root| {
            let path = mint_path(root, nonce, step, generation);
            let gate = self.files.read_record(&path)?;
            if let Some(gate) = &gate {
                self.file_ticket(root, &path, gate)?;
            }
            Ok(gate)
        })
    }

    /// The tickets, of any project and claimed or not, whose digests start with `prefix`.
    pub fn find(self, prefix: &str) -> Result<Vec<Gate>> {
        let prefix = prefix.to_ascii_lowercase();
        if prefix.is_empty() || !prefix.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(Vec::new());
        }
        self.in_root(|root| {
            let mut paths = Vec::new();
            if let Ok(digest) = prefix.parse() {
                paths.push(ticket_path(root, digest, "gate"));
            } else {
                let shard = &prefix[..prefix.len().min(SHARD_DIGITS)];
                for shard in self.starting_with(&root.join("tickets"), shard)? {
                    paths.extend(self.starting_with(&shard, &prefix)?);
                }
                paths.retain(|path| path.extension().is_some_and(|kind| kind == "gate"));
            }
            let gates = paths.iter().map(|path| self.files.read_record(path));
            gates.filter_map(Result::transpose).collect()
        })
    }

    /// Decides or retires a ticket, unless it has been.
    pub fn claim(self, claim: &Claim) -> Result<Claimed> {
        let digest = match claim {
            Claim::Decided(decision) => decision.digest,
            Claim::Retired(retirement) => retirement.digest,
        };
        self.in_root(|root| {
            let path = ticket_path(root, digest, "claim");
            let winner = self.race(&path, claim)?;
            self.files.sync_name(&path)?;
            Ok(winner.map_or(Claimed::Won, Claimed::Lost))
        })
    }

    pub fn claim_of(self, digest: Digest) -> Result<Option<Claim>> {
        self.in_root(|root| self.adopt(&ticket_path(root, digest, "claim")))
    }

    /// Whether the ticket has been decided or retired, at the cost of one `stat`.
    pub fn is_claimed(self, digest: Digest) -> Result<bool> {
        self.in_root(|root| self.files.exists(&ticket_path(root, digest, "claim")))
    }

    /// Takes the right to start one attempt at a guarded side effect. False if it was taken.
    pub fn release(self, release: &Release) -> Result<bool> {
        self.in_root(|root| {
            // The name says all, and an empty file needs no sync of its own.
            let path = release_path(root, release);
            let is_ours = self.files.touch(&path)?;
            self.files.sync_name(&path)?;
            Ok(is_ours)
        })
    }

    pub fn release_state(self, release: &Release) -> Result<ReleaseState> {
        self.in_root(|root| {
            let path = release_path(root, release);
            Ok(match self.adopt(&path.with_extension("outcome"))? {
                Some(outcome) => ReleaseState::Settled(outcome),
                None if self.files.exists(&path)? => ReleaseState::Unsettled,
                None => ReleaseState::Absent,
            })
        })
    }

    /// Records how a released side effect ended. The first outcome stands.
    pub fn settle_release(self, release: &Release, outcome: &ReleaseOutcome) -> Result<()> {
        self.in_root(|root| {
            let path = release_path(root, release).with_extension("outcome");
            let record = Versioned::encode(outcome, &path)?;
            self.files.publish(&path, &record)?;
            self.files.sync_name(&path)
        })
    }

    /// The ticket that can still be answered at `gate`: its own, or a successor. Writes nothing.
    pub(crate) fn live_ticket(self, mut gate: Gate) -> Result<Option<Gate>> {
        self.in_root(|root| {
            loop {
                let path = ticket_path(root, gate.digest, "claim");
                let successor = match self.files.read_record(&path)? {
                    None => return Ok(Some(gate)),
                    Some(Claim::Retired(by)) if by.successor > gate.generation => by.successor,
                    Some(_) => return Ok(None),
                };
                let path = mint_path(root, gate.ticket.run_nonce, &gate.task, successor);
                match self.files.read_record::<Gate>(&path)? {
                    Some(next) if next.generation == successor => gate = next,
                    _ => return Ok(None),
                }
            }
        })
    }

    /// Creates the record at `path`, or returns the one that was there first.
    fn race<T: Serialize + DeserializeOwned>(self, path: &Path, ours: &T) -> Result<Option<T>> {
        if self.files.publish(path, &Versioned::encode(ours, path)?)? {
            return Ok(None);
        }
        let vanished = || Error::Damaged {
            path: path.to_owned(),
            cause: "it can be neither created nor read".to_owned(),
        };
        self.files.read_record(path)?.ok_or_else(vanished).map(Some)
    }

    fn adopt<T: DeserializeOwned>(self, path: &Path) -> Result<Option<T>> {
        let record = self.files.read_record(path)?;
        if record.is_some() {
            self.files.sync_name(path)?;
        }
        Ok(record)
    }

    /// Makes a mint record durable, and then findable by its digest. In the other order a power
    /// cut could leave a ticket that takes an answer, and that no run will ever look at.
    fn file_ticket(self, root: &Path, mint: &Path, gate: &Gate) -> Result<()> {
        self.files.sync_name(mint)?;
        let by_digest = ticket_path(root, gate.digest, "gate");
        self.files.link(mint, &by_digest)?;
        self.files.sync_name(&by_digest)
    }

    fn starting_with(self, folder: &Path, prefix: &str) -> Result<Vec<PathBuf>> {
        let mut names = self.files.list(folder)?.unwrap_or_default();
        names.retain(|name| name.as_encoded_bytes().starts_with(prefix.as_bytes()));
        names.sort_unstable();
        Ok(names.iter().map(|name| folder.join(name)).collect())
    }

    fn in_root<T>(self, operation: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        operation(self.store.claim_root()?).map_err(unusable)
    }
}

fn unusable(cause: Error) -> Error {
    Error::ClaimRoot(Box::new(cause))
}

fn mint_path(root: &Path, nonce: Nonce, step: &Step, generation: u32) -> PathBuf {
    let key = Digest::of_json("holdpoint/mint/1", &json!([nonce, step, generation]));
    root.join(format!("mints/{key}"))
}

fn ticket_path(root: &Path, digest: Digest, kind: &str) -> PathBuf {
    let name = format!("{digest}.{kind}");
    root.join(format!("tickets/{}/{name}", &name[..SHARD_DIGITS]))
}

fn release_path(root: &Path, release: &Release) -> PathBuf {
    let key = json!([release.decision, release.effect, release.attempt]);
    let key = Digest::of_json("holdpoint/release/1", &key);
    root.join(format!("releases/{key}"))
}
