//! The one place where a path becomes a permitted one.
//!
//! A path is judged as written, before the disk is touched, so a refusal never tells whether it
//! exists. Its links are then followed, and where they lead is judged again.

mod io;
mod links;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use holdpoint_language::permits::{Grant, Permits, normalize_path};
use holdpoint_protocol::{Category, Failure};

use crate::Setup;
pub(crate) use io::{Existing, MAX_FILE_BYTES, check_size};
use links::follow;
pub(crate) use links::{real, spellings};

/// What a call does to a path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
    /// Writes to the name itself, which is not followed if it is a link.
    Remove,
}

/// An absolute path through no link, on which an access is permitted. Only [`Files`] makes one.
#[derive(Clone, Debug)]
pub(crate) struct PermittedPath(PathBuf);

/// The files that one call may reach. Everything here blocks.
pub(crate) struct Files {
    permits: Arc<Permits>,
    root: PathBuf,
    home: Option<PathBuf>,
    forbidden: Vec<PathBuf>,
    read_only: Vec<PathBuf>,
}

impl Files {
    pub(crate) fn new(setup: &Setup, permits: Arc<Permits>) -> Self {
        Self {
            permits,
            root: real(&setup.root),
            home: setup.env.get("HOME").map(|home| real(Path::new(home))),
            forbidden: setup.forbidden.iter().map(|path| real(path)).collect(),
            read_only: setup.read_only.iter().map(|path| real(path)).collect(),
        }
    }

    /// Refuses with `NIKA-SEC-004` unless `path`, and whatever it leads to, is permitted.
    pub(crate) fn permit(&self, access: Access, path: &str) -> Result<PermittedPath, Failure> {
        self.permits.check(&access.grant(path))?;
        let normal = normalize_path(path);
        let (base, rest) = match normal.split_once('/').unwrap_or((&normal, "")) {
            ("~", rest) => {
                let home = self.home.as_ref();
                (
                    home.ok_or_else(|| refusal(path, "needs HOME to be set"))?,
                    rest,
                )
            }
            _ => (&self.root, &*normal),
        };
        let rest = Path::new(rest);
        let (followed, kept) = match (access, rest.parent(), rest.file_name()) {
            (Access::Remove, Some(folder), Some(name)) => (folder, Some(name)),
            _ => (rest, None),
        };
        let mut target = follow(base.clone(), followed)
            .ok_or_else(|| refusal(path, "passes through too many links"))?;
        target.path.extend(kept);
        if target.through_link && !self.admits(access, &target.path) {
            let permit = access.grant(path).keys().join(".");
            let reason = format!("leads through a link to outside `permits.{permit}`");
            return Err(refusal(path, &reason)
                .with_detail("permit", permit)
                .with_detail("resolved", target.path.to_string_lossy()));
        }
        let under = |paths: &[PathBuf]| paths.iter().any(|path| target.path.starts_with(path));
        if under(&self.forbidden) {
            return Err(refusal(
                path,
                "is Holdpoint's own, and no permit reaches it",
            ));
        }
        if access != Access::Read && under(&self.read_only) {
            return Err(refusal(
                path,
                "is Holdpoint's own record, which no permit may change",
            ));
        }
        Ok(PermittedPath(target.path))
    }

    /// Permits reading what a walk of a permitted folder found at `real`, by way of no link.
    /// `shown` is judged, which differs from the name on disk where that is not UTF-8.
    pub(crate) fn permit_found(&self, shown: &str, real: &Path) -> Result<PermittedPath, Failure> {
        self.permit(Access::Read, shown)?;
        Ok(PermittedPath(real.to_owned()))
    }

    /// Whether the name `path` is permitted for reading, wherever it leads.
    pub(crate) fn may_name(&self, path: &str) -> bool {
        self.permits.allows(&Access::Read.grant(path))
    }

    /// Whether a path through no link is one that a walk must not even list.
    pub(crate) fn is_forbidden(&self, real: &Path) -> bool {
        self.forbidden.iter().any(|path| real.starts_with(path))
    }

    /// Whether the permits admit `real` by any of the ways to spell it.
    fn admits(&self, access: Access, real: &Path) -> bool {
        spellings(&self.root, self.home.as_deref(), real).any(|spelling| {
            (spelling.to_str()).is_some_and(|spelling| self.permits.allows(&access.grant(spelling)))
        })
    }
}

impl Access {
    fn grant(self, path: &str) -> Grant {
        match self {
            Self::Read => Grant::Read(path.to_owned()),
            Self::Write | Self::Remove => Grant::Write(path.to_owned()),
        }
    }
}

fn refusal(path: &str, reason: &str) -> Failure {
    let message = format!("`{path}` {reason}");
    Failure::new("NIKA-SEC-004", Category::SecurityError, message)
}

/// Does `work` on a thread of its own, so that the runtime's other tasks go on meanwhile.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work)
        .await
        .map_err(tokio::task::JoinError::try_into_panic)
    {
        Ok(result) => result,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this future.
        Err(Err(_)) => std::future::pending().await,
    }
}

/// Does `work` with the files that `permits` reach, off the runtime's thread.
pub(crate) async fn with_files<T: Send + 'static>(
    setup: &Setup,
    permits: &Arc<Permits>,
    work: impl FnOnce(&Files) -> T + Send + 'static,
) -> T {
    let (setup, permits) = (setup.clone(), Arc::clone(permits));
    blocking(move || work(&Files::new(&setup, permits))).await
}
