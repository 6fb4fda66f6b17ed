//! The right to execute a run, and the note of where the run has gone.

use std::path::{Path, PathBuf};

use holdpoint_protocol::approval::Nonce;

use super::{Claims, unusable};
use crate::Result;
use crate::disk::{Files, Lock, Log};

/// Held by the one process that executes a run. It ends when dropped, or when its holder dies.
#[derive(Debug)]
pub struct Lease {
    nonce: Nonce,
    files: Files,
    path: PathBuf,
    _lock: Box<dyn Lock>,
}

impl Claims<'_> {
    /// Takes the run's lease. `None` if it is held.
    pub fn lease(self, nonce: Nonce) -> Result<Option<Lease>> {
        self.in_root(|root| {
            let path = lease_path(root, nonce);
            Ok(self.files.lock(&path)?.map(|lock| Lease {
                nonce,
                files: self.files.clone(),
                path,
                _lock: lock,
            }))
        })
    }

    /// Whether some process executes the run. Asking never keeps a process from taking the lease.
    pub fn is_held(self, nonce: Nonce) -> Result<bool> {
        self.in_root(|root| self.files.is_locked(&lease_path(root, nonce)))
    }

    /// The newest of the run's journals that exists, in whichever project.
    pub fn whereabouts(self, nonce: Nonce) -> Result<Option<PathBuf>> {
        let files = self.files;
        let traces = self.in_root(|root| {
            let path = &lease_path(root, nonce);
            Log { files, path }.read::<PathBuf>()
        })?;
        let mut newest_first = traces.into_iter().rev();
        Ok(newest_first.find(|trace| files.exists(trace).unwrap_or(false)))
    }
}

impl Lease {
    pub fn nonce(&self) -> Nonce {
        self.nonce
    }

    pub(crate) fn record_trace(&self, trace: &Path, durably: bool) -> Result<()> {
        let (files, path) = (&self.files, self.path.as_path());
        let log = Log { files, path };
        let recorded = if durably {
            log.append_durably(&trace)
        } else {
            log.append(&trace)
        };
        recorded.map_err(unusable)
    }
}

fn lease_path(root: &Path, nonce: Nonce) -> PathBuf {
    root.join(format!("leases/{nonce}"))
}
