//! The files of the workspace, read when a request needs them.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use holdpoint_language::{Task, TaskId, Workflow, beside, is_workflow_name, parse};
use lsp_types::Url;
use walkdir::{DirEntry, WalkDir};

use super::Server;
use super::documents::{File, Overlay, Snapshot, identity};
use crate::analysis::completion::FolderEntry;
use crate::analysis::symbol::{self, Kind, Symbol};

const SKIPPED_FOLDERS: [&str; 2] = ["node_modules", "target"];
/// The most entries that are looked at in one workspace folder.
const MAX_ENTRIES: usize = 200_000;
/// The most entries of one folder that are looked at to complete a path.
const MAX_LISTED: usize = 10_000;

pub(super) struct Workspace {
    folders: Vec<PathBuf>,
    overlay: Overlay,
    parsed: BTreeMap<Url, Arc<Workflow>>,
}

/// A file that calls a workflow, or that names it in text which could not be read as a call.
pub(super) struct Caller {
    pub(super) file: File,
    pub(super) workflow: Arc<Workflow>,
    /// In source order.
    pub(super) calls: Vec<TaskId>,
}

impl Server {
    /// The file that declares `symbol`, and what it is there: an argument is its child's input.
    pub(super) fn origin(&self, file: Snapshot, symbol: &Symbol) -> Option<(Snapshot, Symbol)> {
        let (home, declared) = symbol::origin(file.workflow(), symbol);
        if declared == *symbol {
            return Some((file, declared));
        }
        let child = self.session().documents.overlay().file(&home.path).ok()?;
        Some((self.snapshot(&child.uri)?, declared))
    }

    /// The callers of `home` that may use `symbol`, which they can if it is an input or an output.
    pub(super) async fn callers(&self, home: &File, symbol: &Symbol) -> Vec<Caller> {
        if !matches!(symbol.kind, Kind::Input | Kind::Output) {
            return Vec::new();
        }
        let (callee, name) = (home.identity.clone(), symbol.name.clone());
        let found = self.search(move |workspace| workspace.callers(&callee, &name));
        found.await.unwrap_or_default()
    }

    /// How a message names `file`: from its workspace folder, if it has one.
    pub(super) fn name_of(&self, file: &File) -> String {
        let path = file.uri.to_file_path().unwrap_or_default();
        let session = self.session();
        let mut inside = session
            .folders
            .iter()
            .filter_map(|it| path.strip_prefix(it).ok());
        inside.next().unwrap_or(&path).display().to_string()
    }

    /// Runs `search` on a blocking thread, over the documents as they are now.
    pub(super) fn search<T, F>(&self, search: F) -> impl Future<Output = Option<T>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&Workspace) -> T + Send + 'static,
    {
        let session = self.session();
        let workspace = Workspace {
            folders: session.folders.clone(),
            overlay: session.documents.overlay(),
            parsed: session.documents.workflows(),
        };
        let searching = tokio::task::spawn_blocking(move || search(&workspace));
        async { searching.await.ok() }
    }
}

impl Workspace {
    /// Each workflow once, the open ones first.
    pub(super) fn files(&self) -> impl Iterator<Item = File> {
        let on_disk = self
            .folders
            .iter()
            .flat_map(|folder| workflows_under(folder));
        let on_disk = on_disk.filter_map(|path| self.overlay.file(&path).ok());
        let mut seen = HashSet::new();
        let files = self.overlay.open_files().iter().cloned().chain(on_disk);
        files.filter(move |file| seen.insert(file.identity.clone()))
    }

    pub(super) fn workflow(&self, file: &File) -> Arc<Workflow> {
        let known = self.parsed.get(&file.uri).cloned();
        known.unwrap_or_else(|| parse(file.text.as_str()).0.into())
    }

    /// The callers of the workflow whose identity is `callee`, among the files that hold `word`.
    fn callers(&self, callee: &Path, word: &str) -> Vec<Caller> {
        let candidates = self
            .files()
            .filter(|file| file.text.as_str().contains(word));
        let callers = candidates.filter_map(|file| {
            let workflow = self.workflow(&file);
            let is_call = |task: &&Task| {
                let child = task.verb.child();
                child.is_some_and(|it| leads_to(&file, &it.path, callee))
            };
            let calls: Vec<_> = workflow
                .tasks
                .iter()
                .filter(is_call)
                .map(|it| it.id)
                .collect();
            let names_it = file.identity != callee && names(&file, file.text.as_str(), callee);
            (names_it || !calls.is_empty()).then_some(Caller {
                file,
                workflow,
                calls,
            })
        });
        callers.collect()
    }
}

/// Whether `text`, a part of `file` that need not parse, holds a path to `callee`.
pub(super) fn names(file: &File, text: &str, callee: &Path) -> bool {
    let file_name = callee.file_name().unwrap_or_default().to_string_lossy();
    let pieces = text.split(['\n', '"', '\'', ':', ',', '#', '{', '}', '[', ']']);
    // A space may be in the path, or stand where a colon is missing.
    let mut paths = pieces.flat_map(|piece| piece.split_whitespace().chain([piece.trim()]));
    paths.any(|path| path.ends_with(&*file_name) && leads_to(file, path, callee))
}

fn leads_to(file: &File, path: &str, callee: &Path) -> bool {
    identity(&beside(&file.identity, path)) == callee
}

fn workflows_under(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let is_wanted = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !name.starts_with('.') && !SKIPPED_FOLDERS.contains(&&*name)
    };
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter();
    let entries = entries.filter_entry(is_wanted).take(MAX_ENTRIES).flatten();
    let workflows = entries.filter(|entry| is_workflow_name(&entry.file_name().to_string_lossy()));
    workflows.map(DirEntry::into_path)
}

/// What is directly in `folder`, which is nothing if it cannot be read.
pub(super) fn list(folder: &Path) -> Vec<FolderEntry> {
    let entries = WalkDir::new(folder).min_depth(1).max_depth(1);
    let entries = entries.follow_links(true).into_iter().take(MAX_LISTED);
    let entries = entries.flatten().filter_map(|entry| {
        Some(FolderEntry {
            name: entry.file_name().to_str()?.to_owned(),
            is_folder: entry.file_type().is_dir(),
        })
    });
    entries.collect()
}
