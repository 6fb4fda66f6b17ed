//! Files in memory that know which of their bytes and names a power cut could take.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::path::Path;

use crate::disk::folder_of;

/// Identifies a file, whatever its names.
pub(super) type Inode = usize;

#[derive(Debug, Default)]
pub(super) struct Volume {
    folders: BTreeMap<OsString, BTreeMap<OsString, Node>>,
    files: Vec<File>,
    /// Changes to names that no sync of their folder has followed, oldest first.
    unsynced: Vec<Renaming>,
}

#[derive(Clone, Copy, Debug)]
enum Node {
    Folder,
    File(Inode),
}

#[derive(Debug, Default)]
pub(super) struct File {
    pub(super) bytes: Vec<u8>,
    /// How many of the bytes are durable.
    pub(super) synced: usize,
}

#[derive(Debug)]
struct Renaming {
    folder: OsString,
    name: OsString,
    was: Option<Node>,
}

impl Volume {
    pub(super) fn create_folder(&mut self, path: &Path) {
        for folder in path.ancestors() {
            self.folders.entry(folder.into()).or_default();
            if let (Some(parent), Some(name)) = (folder.parent(), folder.file_name()) {
                let entries = self.folders.entry(parent.into()).or_default();
                entries.insert(name.to_owned(), Node::Folder);
            }
        }
    }

    pub(super) fn new_file(&mut self, bytes: &[u8], synced: usize) -> Inode {
        let bytes = bytes.to_vec();
        self.files.push(File { bytes, synced });
        self.files.len() - 1
    }

    pub(super) fn file(&mut self, inode: Inode) -> &mut File {
        &mut self.files[inode]
    }

    pub(super) fn find(&self, path: &Path) -> io::Result<Inode> {
        match self.entries(folder_of(path))?.get(name_of(path)) {
            Some(Node::File(inode)) => Ok(*inode),
            Some(Node::Folder) => Err(ErrorKind::IsADirectory.into()),
            None => Err(ErrorKind::NotFound.into()),
        }
    }

    /// Makes `path` name a file, or nothing.
    pub(super) fn rename(&mut self, path: &Path, to: Option<Inode>) -> io::Result<()> {
        let (folder, name) = (folder_of(path).as_os_str(), name_of(path));
        let was = self.set(folder, name, to.map(Node::File))?;
        let (folder, name) = (folder.to_owned(), name.to_owned());
        self.unsynced.push(Renaming { folder, name, was });
        Ok(())
    }

    pub(super) fn list(&self, folder: &Path) -> io::Result<Vec<OsString>> {
        Ok(self.entries(folder)?.keys().cloned().collect())
    }

    pub(super) fn sync_folder(&mut self, folder: &Path) -> io::Result<()> {
        self.entries(folder)?;
        self.unsynced.retain(|it| it.folder != folder.as_os_str());
        Ok(())
    }

    /// Keeps what was synced, and by chance any of the rest: some names, and a part of each tail.
    pub(super) fn cut_power(&mut self, chance: &mut fastrand::Rng) {
        let mut kept = BTreeSet::new();
        for Renaming { folder, name, was } in std::mem::take(&mut self.unsynced).into_iter().rev() {
            let key = (folder, name);
            if chance.bool() || kept.contains(&key) {
                kept.insert(key);
            } else {
                self.set(&key.0, &key.1, was).ok();
            }
        }
        for file in &mut self.files {
            let unsynced = file.bytes.len() - file.synced;
            file.synced += part_of(unsynced, chance);
            file.bytes.truncate(file.synced);
        }
    }

    fn entries(&self, folder: &Path) -> io::Result<&BTreeMap<OsString, Node>> {
        let entries = self.folders.get(folder.as_os_str());
        entries.ok_or(ErrorKind::NotFound.into())
    }

    fn set(&mut self, folder: &OsStr, name: &OsStr, to: Option<Node>) -> io::Result<Option<Node>> {
        let entries = self.folders.get_mut(folder).ok_or(ErrorKind::NotFound)?;
        Ok(match to {
            Some(node) => entries.insert(name.to_owned(), node),
            None => entries.remove(name),
        })
    }
}

/// None of `length`, all of it, or somewhere between.
pub(super) fn part_of(length: usize, chance: &mut fastrand::Rng) -> usize {
    let percent = chance.usize(..200).saturating_sub(70).min(100);
    length * percent / 100
}

fn name_of(path: &Path) -> &OsStr {
    path.file_name().unwrap_or_default()
}
