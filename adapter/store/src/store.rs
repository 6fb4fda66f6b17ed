//! The handle to one project's storage, and where each thing lives in it.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};

use holdpoint_protocol::journal::Provenance;

use crate::claims::{Claims, Lease};
use crate::disk::{Disk, Files, RealDisk};
use crate::journal::Journals;
use crate::requests::Requests;
use crate::{Error, Result};

/// One project's journals and requests, and one user's claim root. Cheap to make and to clone.
#[derive(Clone, Debug)]
pub struct Store(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    files: Files,
    traces: PathBuf,
    claim_root: Option<PathBuf>,
    claim_root_id: OnceLock<String>,
    last_journal_micros: AtomicU64,
    is_prepared: OnceLock<()>,
}

impl Store {
    /// Does no I/O. `root` should be absolute, since journals are named by their paths.
    pub fn new(disk: Arc<dyn Disk>, root: &Path, home: Option<&Path>) -> Self {
        let home = home.filter(|home| !home.as_os_str().is_empty());
        Self(Arc::new(Shared {
            files: Files::new(disk),
            traces: root.join(".nika/traces"),
            claim_root: home.map(|home| home.join(".nika/approval-claims")),
            claim_root_id: OnceLock::new(),
            last_journal_micros: AtomicU64::new(0),
            is_prepared: OnceLock::new(),
        }))
    }

    /// The store on the real disk.
    pub fn open(root: &Path, home: Option<&Path>) -> Self {
        Self::new(Arc::new(RealDisk), root, home)
    }

    /// The same disk and claim root, for another project.
    pub fn for_project(&self, root: &Path) -> Self {
        let home = self.0.claim_root.as_deref();
        let home = home.and_then(|claim_root| claim_root.ancestors().nth(2));
        Self::new(self.0.files.disk(), root, home)
    }

    pub fn journals(&self) -> Journals<'_> {
        Journals::new(self)
    }

    pub fn claims(&self) -> Claims<'_> {
        Claims::new(self)
    }

    pub fn requests(&self) -> Requests<'_> {
        Requests::new(self)
    }

    /// The folder of journals.
    pub fn traces(&self) -> &Path {
        &self.0.traces
    }

    pub fn claim_root(&self) -> Result<&Path> {
        self.0.claim_root.as_deref().ok_or(Error::NoHome)
    }

    /// Says that the leased run goes on in `trace`. Call it before that journal's first flush, so
    /// that nothing ever takes an older journal for the run's newest.
    pub fn register(&self, lease: &Lease, trace: &Path, run: &Provenance) -> Result<()> {
        // A first journal needs no sync here: its tickets and its request's reservation name it.
        let is_resume = run.resumed_from.is_some();
        lease.record_trace(trace, is_resume)?;
        if is_resume {
            self.requests().record_trace(run, trace)?;
        }
        Ok(())
    }

    pub(crate) fn files(&self) -> &Files {
        &self.0.files
    }

    pub(crate) fn claim_root_id(&self) -> &OnceLock<String> {
        &self.0.claim_root_id
    }

    pub(crate) fn last_journal_micros(&self) -> &AtomicU64 {
        &self.0.last_journal_micros
    }

    /// Holds an empty file for each journal that may have a gate waiting.
    pub fn waiting_index(&self) -> PathBuf {
        self.0.traces.join(".waiting")
    }

    pub(crate) fn request_records(&self) -> PathBuf {
        self.0.traces.join(".requests")
    }

    /// Makes the folder of journals, and hides it from Git, before the first write to it.
    pub(crate) fn prepare(&self) -> Result<()> {
        if self.0.is_prepared.get().is_some() {
            return Ok(());
        }
        let ignore = self.0.traces.join(".gitignore");
        if !self.files().exists(&ignore)? {
            self.files().create_folder(&self.waiting_index())?;
            self.files().replace(&ignore, b"*\n")?;
        }
        self.0.is_prepared.get_or_init(|| ());
        Ok(())
    }
}
