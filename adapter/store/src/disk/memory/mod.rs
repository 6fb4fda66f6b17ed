//! A machine in memory, whose processes die and whose power fails when a test says so.

mod volume;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::io::{self, Cursor, ErrorKind, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use self::volume::{Inode, Volume, part_of};
use super::{Append, Disk, Lock, Source};

/// One disk, and the processes that use it.
#[derive(Clone)]
pub struct Machine(Arc<Mutex<State>>);

/// One process's view of a [`Machine`]. Once the process is dead, all that it asks fails.
#[derive(Clone)]
pub struct MemoryDisk {
    machine: Machine,
    process: usize,
}

/// What happens to a process as it is about to write.
pub enum Fault {
    /// It dies, perhaps in the middle of an append. What it wrote stays, synced or not.
    Kill,
    /// Every process dies, and what was not synced may be lost or torn.
    PowerCut,
    /// This write and all its later ones fail.
    DiskFull,
    /// Something else runs first, as when the process loses the processor.
    Preempt(Box<dyn FnOnce() + Send>),
}

/// A broken promise of the disk, to show that a test notices its absence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sabotage {
    /// Claims are acknowledged and not kept, so that every claimant wins.
    ClaimsNotExclusive,
    /// Release records and their outcomes are acknowledged and not kept.
    ReleasesDropped,
    /// Syncing an open file does nothing.
    SyncIgnored,
}

struct State {
    volume: Volume,
    processes: Vec<Process>,
    locks: BTreeMap<Inode, usize>,
    chance: fastrand::Rng,
    sabotage: Option<Sabotage>,
    syncs: usize,
}

#[derive(Default)]
struct Process {
    is_dead: bool,
    is_full: bool,
    writes: usize,
    faults: BTreeMap<usize, Fault>,
}

/// An open file, or a lock on one.
#[derive(Debug)]
struct Handle {
    disk: MemoryDisk,
    inode: Inode,
    position: u64,
}

#[derive(Debug)]
struct Held(Handle);

impl Machine {
    /// `seed` decides what each crash loses.
    pub fn new(seed: u64, sabotage: Option<Sabotage>) -> Self {
        Self(Arc::new(Mutex::new(State {
            volume: Volume::default(),
            processes: Vec::new(),
            locks: BTreeMap::new(),
            chance: fastrand::Rng::with_seed(seed),
            sabotage,
            syncs: 0,
        })))
    }

    /// Starts a process.
    pub fn process(&self) -> MemoryDisk {
        let processes = &mut self.state().processes;
        processes.push(Process::default());
        MemoryDisk {
            machine: self.clone(),
            process: processes.len() - 1,
        }
    }

    /// Kills every process, and drops the faults that were in store for them.
    pub fn cut_power(&self) {
        let mut state = self.state();
        state.cut_power();
        let processes = state.processes.iter_mut();
        let faults: Vec<_> = processes.map(|it| std::mem::take(&mut it.faults)).collect();
        // A fault may own a lock, whose release needs the state.
        drop(state);
        drop(faults);
    }

    /// How many syncs, of files and of folders, there have been.
    pub fn syncs(&self) -> usize {
        self.state().syncs
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn kill(&mut self, process: usize) {
        self.processes[process].is_dead = true;
        self.locks.retain(|_, holder| *holder != process);
    }

    fn cut_power(&mut self) {
        (0..self.processes.len()).for_each(|process| self.kill(process));
        self.volume.cut_power(&mut self.chance);
    }

    /// Gives a file a name that must be new.
    fn name(&mut self, path: &Path, inode: Inode) -> io::Result<()> {
        let is_dropped = match self.sabotage {
            Some(Sabotage::ClaimsNotExclusive) => path.extension().is_some_and(|it| it == "claim"),
            Some(Sabotage::ReleasesDropped) => super::folder_of(path).ends_with("releases"),
            _ => false,
        };
        if self.volume.find(path).is_ok() {
            return Err(ErrorKind::AlreadyExists.into());
        }
        self.volume.rename(path, (!is_dropped).then_some(inode))
    }
}

impl MemoryDisk {
    /// Arranges `fault` for the moment when this process has made `writes` writes and tries another.
    pub fn after(&self, writes: usize, fault: Fault) {
        let process = &mut self.machine.state().processes[self.process];
        process.faults.insert(writes, fault);
    }

    pub fn kill(&self) {
        self.machine.state().kill(self.process);
    }

    pub fn is_alive(&self) -> bool {
        self.reading().is_ok()
    }

    /// How many times this process has tried to change or sync the disk.
    pub fn writes(&self) -> usize {
        self.machine.state().processes[self.process].writes
    }

    fn reading(&self) -> io::Result<MutexGuard<'_, State>> {
        let state = self.machine.state();
        if state.processes[self.process].is_dead {
            return Err(io::Error::other("the process is dead"));
        }
        Ok(state)
    }

    fn writing(&self) -> io::Result<MutexGuard<'_, State>> {
        self.writing_or(|_| ())
    }

    /// `tear` does the part of the write that a fault lets through.
    fn writing_or(&self, tear: impl FnOnce(&mut State)) -> io::Result<MutexGuard<'_, State>> {
        let mut state = self.reading()?;
        let process = &mut state.processes[self.process];
        let fault = process.faults.remove(&process.writes);
        process.writes += 1;
        match fault {
            None => {}
            Some(Fault::Preempt(other)) => {
                drop(state);
                other();
                state = self.machine.state();
            }
            Some(Fault::Kill) => {
                tear(&mut state);
                state.kill(self.process);
            }
            Some(Fault::PowerCut) => {
                tear(&mut state);
                state.cut_power();
            }
            Some(Fault::DiskFull) => {
                tear(&mut state);
                state.processes[self.process].is_full = true;
            }
        }
        if state.processes[self.process].is_full {
            return Err(ErrorKind::StorageFull.into());
        }
        drop(state);
        self.reading()
    }

    fn handle(&self, inode: Inode) -> Handle {
        Handle {
            disk: self.clone(),
            inode,
            position: 0,
        }
    }
}

impl fmt::Debug for MemoryDisk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the disk of process {}", self.process)
    }
}

impl Disk for MemoryDisk {
    fn create_folder(&self, path: &Path) -> io::Result<()> {
        self.writing()?.volume.create_folder(path);
        Ok(())
    }

    fn create(&self, path: &Path) -> io::Result<Box<dyn Append>> {
        let mut state = self.writing()?;
        let inode = state.volume.new_file(&[], 0);
        state.name(path, inode)?;
        Ok(Box::new(self.handle(inode)))
    }

    fn extend(&self, path: &Path) -> io::Result<Box<dyn Append>> {
        let inode = self.reading()?.volume.find(path)?;
        Ok(Box::new(self.handle(inode)))
    }

    fn publish(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let mut state = self.writing()?;
        let inode = state.volume.new_file(bytes, bytes.len());
        state.name(path, inode)?;
        state.syncs += 1;
        Ok(())
    }

    fn replace(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let volume = &mut self.writing()?.volume;
        let inode = volume.new_file(bytes, 0);
        volume.rename(path, Some(inode))
    }

    fn link(&self, existing: &Path, new: &Path) -> io::Result<()> {
        let mut state = self.writing()?;
        let inode = state.volume.find(existing)?;
        state.name(new, inode)
    }

    fn sync_folder(&self, path: &Path) -> io::Result<()> {
        let mut state = self.writing()?;
        state.syncs += 1;
        state.volume.sync_folder(path)
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn Source>> {
        let inode = self.reading()?.volume.find(path)?;
        Ok(Box::new(self.handle(inode)))
    }

    fn exists(&self, path: &Path) -> io::Result<bool> {
        Ok(self.reading()?.volume.find(path).is_ok())
    }

    fn list(&self, path: &Path) -> io::Result<Vec<OsString>> {
        self.reading()?.volume.list(path)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        let volume = &mut self.writing()?.volume;
        volume.find(path)?;
        volume.rename(path, None)
    }

    fn remove_folder(&self, path: &Path) -> io::Result<()> {
        let names = self.list(path)?;
        names
            .iter()
            .try_for_each(|name| self.remove(&path.join(name)))
    }

    fn lock(&self, path: &Path) -> io::Result<Option<Box<dyn Lock>>> {
        let mut state = self.writing()?;
        if state.volume.find(path).is_err() {
            let inode = state.volume.new_file(&[], 0);
            state.name(path, inode)?;
        }
        let inode = state.volume.find(path)?;
        if state.locks.contains_key(&inode) {
            return Ok(None);
        }
        state.locks.insert(inode, self.process);
        Ok(Some(Box::new(Held(self.handle(inode)))))
    }

    fn is_locked(&self, path: &Path) -> io::Result<bool> {
        let state = self.reading()?;
        let inode = state.volume.find(path);
        Ok(inode.is_ok_and(|inode| state.locks.contains_key(&inode)))
    }
}

impl Append for Handle {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let add = |state: &mut State, length: usize| {
            state.volume.file(self.inode).bytes.extend(&bytes[..length]);
        };
        let mut state = self.disk.writing_or(|state| {
            let length = part_of(bytes.len(), &mut state.chance);
            add(state, length);
        })?;
        add(&mut state, bytes.len());
        Ok(())
    }

    fn sync(&mut self) -> io::Result<()> {
        let mut state = self.disk.writing()?;
        state.syncs += 1;
        if state.sabotage != Some(Sabotage::SyncIgnored) {
            let file = state.volume.file(self.inode);
            file.synced = file.bytes.len();
        }
        Ok(())
    }
}

impl Handle {
    fn with_cursor<T>(&mut self, act: impl FnOnce(&mut Cursor<&[u8]>) -> T) -> io::Result<T> {
        let mut state = self.disk.reading()?;
        let mut cursor = Cursor::new(&state.volume.file(self.inode).bytes[..]);
        cursor.set_position(self.position);
        let result = act(&mut cursor);
        self.position = cursor.position();
        Ok(result)
    }
}

impl Read for Handle {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.with_cursor(|cursor| cursor.read(into))?
    }
}

impl Seek for Handle {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.with_cursor(|cursor| cursor.seek(to))?
    }
}

impl Lock for Held {}

impl Drop for Held {
    fn drop(&mut self) {
        // A dead process's lock is gone already, and may be another's by now.
        if let Ok(mut state) = self.0.disk.reading() {
            state.locks.remove(&self.0.inode);
        }
    }
}
