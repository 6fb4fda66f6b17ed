//! The state root: its two stamped stores, and the lease on them.
//!
//! Invariant: nothing here is written before the stamps have been judged and the lease is held.

pub(crate) mod token;

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use holdpoint_protocol::resident::{ResidentFacts, Stamp, URL_FILE, Writer};
use holdpoint_store::disk::FileLock;
use serde_json::Value;

use crate::Error;

/// Each store's folder, and the version of its format.
const STORES: [(&str, u64); 2] = [("jobs", 1), ("schedules", 1)];
const STATE_FILE: &str = "state.json";
const LEASE_FILE: &str = "jobs/server.lock";
const DATABASE_FILE: &str = "resident.sqlite";
/// Ours are a hundred bytes; another engine's may hold its whole store.
const MAX_STATE_BYTES: u64 = 64 << 20;

/// Observes the resident of a state root, and changes nothing. `None` means that there is no store.
pub fn observe(root: &Path) -> Result<Option<ResidentFacts>, Error> {
    let stamps = read_stamps(root);
    let lease = root.join(LEASE_FILE);
    let alive = FileLock::is_held(&lease).map_err(Error::at(&lease))?;
    if !alive && stamps.iter().all(|stamp| matches!(stamp, Ok(None))) {
        return Ok(None);
    }
    let writer = newest_writer(&stamps).cloned();
    if writer.is_none() {
        stamps.into_iter().try_for_each(|stamp| stamp.map(drop))?;
    }
    Ok(Some(ResidentFacts { alive, writer }))
}

/// A state root that this process may write.
pub(crate) struct StateRoot {
    path: PathBuf,
    /// An earlier resident left its stamps.
    was_served: bool,
    had_database: bool,
    _lease: FileLock,
}

impl StateRoot {
    pub(crate) fn open(path: &Path) -> Result<Self, Error> {
        // A newer engine's store must not gain so much as a lock file.
        judge(path)?;
        let is_new = !path.exists();
        for (store, _) in STORES {
            create_private_folder(&path.join(store))?;
        }
        if is_new {
            let ignore = path.join(".gitignore");
            fs::write(&ignore, "*\n").map_err(Error::at(&ignore))?;
        }
        let lease = path.join(LEASE_FILE);
        let lease = FileLock::acquire(&lease)
            .map_err(Error::at(&lease))?
            .ok_or_else(|| Error::AlreadyServed(path.to_owned()))?;
        // Another engine may have come and gone in between.
        judge(path)?;
        let was_served = newest_writer(&read_stamps(path)).is_some();
        let database = path.join(DATABASE_FILE).metadata();
        Ok(Self {
            path: path.canonicalize().map_err(Error::at(path))?,
            was_served,
            had_database: database.is_ok_and(|file| file.len() > 0),
            _lease: lease,
        })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn was_served(&self) -> bool {
        self.was_served
    }

    pub(crate) fn has_lost_its_database(&self) -> bool {
        self.was_served && !self.had_database
    }

    /// Creates the database's file for its owner alone, since it holds inputs and outputs.
    pub(crate) fn database(&self) -> Result<PathBuf, Error> {
        let path = self.path.join(DATABASE_FILE);
        let created = File::options()
            .append(true)
            .create(true)
            .mode(0o600)
            .open(&path);
        created.map_err(Error::at(&path))?;
        Ok(path)
    }

    pub(crate) fn stamp(&self) -> Result<(), Error> {
        for (store, version) in STORES {
            let stamp = Stamp {
                version: Some(version),
                writer: Some(Writer::this_engine()),
            };
            let text = format!("{:#}\n", serde_json::json!(stamp));
            replace(&self.path.join(store).join(STATE_FILE), &text)?;
        }
        Ok(())
    }

    /// Leaves the URL where the commands look for it.
    pub(crate) fn publish(&self, url: &str) -> Result<(), Error> {
        replace(&self.path.join(URL_FILE), &format!("{url}\n"))
    }
}

impl Drop for StateRoot {
    /// Another project's resident may take the port next, and must not get this one's commands.
    fn drop(&mut self) {
        let _ = fs::remove_file(self.path.join(URL_FILE));
    }
}

/// A store's stamp, if the store exists.
type Found = Result<Option<Stamp>, Error>;

/// The writers come first, since a newer engine's store may be in any format.
fn judge(root: &Path) -> Result<(), Error> {
    let stamps = read_stamps(root);
    if let Some(writer) = newest_writer(&stamps).filter(|writer| writer.is_newer()) {
        return Err(Error::WrittenByNewerEngine {
            root: root.to_owned(),
            writer: writer.clone(),
        });
    }
    for (stamp, (store, known)) in stamps.into_iter().zip(STORES) {
        let path = root.join(store).join(STATE_FILE);
        match stamp?.map(|stamp| stamp.version) {
            None => {}
            Some(Some(found)) if found == known => {}
            Some(Some(found)) => return Err(Error::UnknownFormat { path, found, known }),
            Some(None) => {
                let why = "it has no `version`".to_owned();
                return Err(Error::Corrupt { path, why });
            }
        }
    }
    Ok(())
}

/// The two stamps differ only after a crash between them. The jobs' is written first.
fn newest_writer(stamps: &[Found]) -> Option<&Writer> {
    let stamps = stamps.iter().rev().flatten().flatten();
    stamps
        .filter_map(|stamp| stamp.writer.as_ref())
        .max_by_key(|writer| writer.machine_protocol_version)
}

fn read_stamps(root: &Path) -> [Found; 2] {
    STORES.map(|(store, _)| {
        let path = root.join(store).join(STATE_FILE);
        let Some(text) = read_text(&path, MAX_STATE_BYTES)? else {
            return Ok(None);
        };
        let state: Value = serde_json::from_str(&text).map_err(|error| Error::Corrupt {
            path,
            why: error.to_string(),
        })?;
        Ok(Some(Stamp::read(&state)))
    })
}

/// The first `limit` bytes of a file, if it exists.
fn read_text(path: &Path, limit: u64) -> Result<Option<String>, Error> {
    match File::open(path).and_then(|file| io::read_to_string(file.take(limit))) {
        Ok(text) => Ok(Some(text)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Error::at(path)(error)),
    }
}

fn create_private_folder(path: &Path) -> Result<(), Error> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(path);
    created.map_err(Error::at(path))
}

/// Replaces a file whole, so that neither a reader nor a crash finds half of it.
fn replace(path: &Path, text: &str) -> Result<(), Error> {
    let write = || {
        let draft = path.with_extension("new");
        let mut file = File::create(&draft)?;
        file.write_all(text.as_bytes())?;
        file.sync_all()?;
        fs::rename(&draft, path)?;
        File::open(path.parent().unwrap_or(path))?.sync_all()
    };
    write().map_err(Error::at(path))
}
