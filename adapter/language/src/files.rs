//! The one way in which the checker reads files.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crate::yaml::MAX_DOCUMENT_BYTES;

/// Supplies the files that a workflow names: children, skills, prompts and schemas.
pub trait Files {
    /// The text at `path`, which is the naming workflow's folder joined to what it wrote.
    ///
    /// Text that is not UTF-8 is [`io::ErrorKind::InvalidData`].
    fn read(&self, path: &Path) -> io::Result<String>;

    /// Whether `path` itself is a symbolic link.
    fn is_link(&self, _path: &Path) -> bool {
        false
    }
}

/// A file that a check read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub path: PathBuf,
    pub text: Arc<str>,
}

/// The file system.
#[derive(Clone, Copy, Debug, Default)]
pub struct Disk;

impl Files for Disk {
    fn read(&self, path: &Path) -> io::Result<String> {
        // Opening a pipe would block, and a device may never end.
        let metadata = fs::metadata(path)?;
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        // Somewhat larger files are read, so that the checker refuses them with their own code.
        let most = 16 * MAX_DOCUMENT_BYTES as u64;
        if metadata.len() > most {
            let reason = "it is far larger than the limit of 1 MiB";
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, reason));
        }
        io::read_to_string(File::open(path)?.take(most))
    }

    fn is_link(&self, path: &Path) -> bool {
        path.is_symlink()
    }
}

/// Files held in memory, such as the sources that a journal kept. The default holds none.
#[derive(Clone, Debug, Default)]
pub struct MemoryFiles(BTreeMap<PathBuf, Arc<str>>);

impl MemoryFiles {
    pub fn insert(&mut self, path: impl AsRef<Path>, text: impl Into<Arc<str>>) {
        self.0.insert(normalize(path.as_ref()), text.into());
    }
}

impl FromIterator<Source> for MemoryFiles {
    fn from_iter<I: IntoIterator<Item = Source>>(sources: I) -> Self {
        let entry = |source: Source| (normalize(&source.path), source.text);
        Self(sources.into_iter().map(entry).collect())
    }
}

impl Files for MemoryFiles {
    fn read(&self, path: &Path) -> io::Result<String> {
        let text = self.0.get(&normalize(path));
        text.map(ToString::to_string)
            .ok_or_else(|| io::ErrorKind::NotFound.into())
    }
}

/// Whether a file of this name is taken for a workflow.
pub fn is_workflow_name(name: &str) -> bool {
    let suffixes = [".nika", ".nika.yaml", ".nika.yml"];
    suffixes.iter().any(|suffix| name.ends_with(suffix))
}

/// Resolves `.` and `..` in `path` without looking at any file.
pub(crate) fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match (component, normal.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => {
                normal.pop();
            }
            _ => normal.push(component),
        }
    }
    normal
}
