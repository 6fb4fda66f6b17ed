//! Judges real paths, with every link resolved, against a command's permits.

use std::path::{Path, PathBuf};

use holdpoint_language::permits::{Paths, literal_prefix, normalize_path};
use holdpoint_protocol::{Category, Failure};

use super::Jail;
use crate::files::{real, spellings};

/// Where the C library keeps the semaphores that Python's `multiprocessing` needs.
const SEMAPHORES: &str = "/dev/shm/sem.";

pub(super) struct Reach {
    pub root: PathBuf,
    pub home: Option<PathBuf>,
    pub scratch: PathBuf,
    pub read: Paths,
    pub write: Paths,
    pub forbidden: Vec<PathBuf>,
    /// The forbidden paths and the read-only ones.
    pub unwritable: Vec<PathBuf>,
    /// The `!` entries of `fs.read`, which hold against `fs.write` too.
    hidden: Paths,
    /// Where the `!` entries of both lists start.
    pub exceptions: Vec<PathBuf>,
}

impl Reach {
    /// Refuses a permit that names a link to somewhere that no permit names.
    pub(super) fn new(jail: &Jail, scratch: &Path) -> Result<Self, Failure> {
        // A protected path that is a link is guarded as much as what it leads to.
        let both_ends = |paths: &[PathBuf]| -> Vec<_> {
            let link = |path: &Path| Some(real(path.parent()?).join(path.file_name()?));
            paths
                .iter()
                .flat_map(|path| link(path).into_iter().chain([real(path)]))
                .collect()
        };
        let mut reach = Self {
            hidden: denials(&jail.read).collect(),
            exceptions: Vec::new(),
            root: real(&jail.root),
            home: jail.ambient.get("HOME").map(|home| real(Path::new(home))),
            scratch: real(scratch),
            read: jail.read.iter().collect(),
            write: jail.write.iter().collect(),
            forbidden: both_ends(&jail.forbidden),
            unwritable: [both_ends(&jail.forbidden), both_ends(&jail.read_only)].concat(),
        };
        let denied = denials(&jail.read).chain(denials(&jail.write));
        reach.exceptions = denied.filter_map(|entry| reach.locate(entry)).collect();
        for permits in [&reach.read, &reach.write] {
            permits
                .granted()
                .try_for_each(|entry| reach.check_identity(permits, entry))?;
        }
        Ok(reach)
    }

    fn check_identity(&self, permits: &Paths, entry: &str) -> Result<(), Failure> {
        let Some(named) = self.locate(entry) else {
            return Ok(());
        };
        let target = real(&named);
        if target == named || self.is_named(&target, |name| permits.admits(name)) {
            return Ok(());
        }
        let target = target.display().to_string();
        let message =
            format!("the permit `{entry}` leads through a link to {target}, which no permit names");
        Err(
            Failure::new("NIKA-SEC-004", Category::SecurityError, message)
                .with_detail("reason", "fs.path_mismatch")
                .with_detail("judged", literal_prefix(entry))
                .with_detail("resolved", target),
        )
    }

    /// The absolute path of an entry's part before its first wildcard.
    pub(super) fn locate(&self, entry: &str) -> Option<PathBuf> {
        let entry = normalize_path(entry);
        let prefix = Path::new(literal_prefix(&entry));
        let path = match prefix.strip_prefix("~") {
            Ok(rest) => self.home.as_ref()?.join(rest),
            Err(_) => self.root.join(prefix),
        };
        Some(normalize_path(path.to_str()?).as_ref().into())
    }

    /// A command may read back what it may write.
    pub(super) fn may_read(&self, path: &Path) -> bool {
        !is_within(path, &self.forbidden)
            && self.is_named(path, |name| {
                self.read.admits(name) || self.admits_write(name)
            })
    }

    /// Whether a folder is permitted, or is on the way to something that is.
    pub(super) fn may_list(&self, folder: &Path) -> bool {
        !is_within(folder, &self.forbidden)
            && self.is_named(folder, |name| {
                self.read.reaches(name) || self.write.reaches(name)
            })
    }

    /// Whether a file may be written, or an entry made, replaced or removed.
    pub(super) fn may_write(&self, path: &Path) -> bool {
        let is_own = path.starts_with(&self.scratch)
            || path
                .to_str()
                .is_some_and(|path| path.starts_with(SEMAPHORES));
        // Moving a folder would give new names to the protected paths in it.
        let holds_protected = self
            .unwritable
            .iter()
            .chain(&self.exceptions)
            .any(|kept| kept.starts_with(path));
        let is_protected = holds_protected || is_within(path, &self.unwritable);
        !is_protected && (is_own || self.is_named(path, |name| self.admits_write(name)))
    }

    pub(super) fn may_make_folder(&self, folder: &Path) -> bool {
        !is_within(folder, &self.unwritable)
            && self.is_named(folder, |name| self.write.reaches(name))
    }

    fn admits_write(&self, name: &str) -> bool {
        self.write.admits(name) && (self.read.admits(name) || !self.hidden.admits(name))
    }

    /// Whether `admits` holds for some way to write the path: from the root, the home or `/`.
    fn is_named(&self, path: &Path, admits: impl Fn(&str) -> bool) -> bool {
        let mut names = spellings(&self.root, self.home.as_deref(), path);
        names.any(|name| admits(&name.to_string_lossy()))
    }
}

fn denials(entries: &[String]) -> impl Iterator<Item = &str> {
    entries.iter().filter_map(|entry| entry.strip_prefix('!'))
}

pub(super) fn is_within(path: &Path, trees: &[PathBuf]) -> bool {
    trees.iter().any(|tree| path.starts_with(tree))
}
