//! The files of the workspace, read when a request needs them.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use holdpoint_language::{Span, Workflow, beside, is_workflow_name, parse};
use lsp_types::Url;
use walkdir::{DirEntry, WalkDir};

use super::Server;
use super::documents::{File, Overlay, identity};
use crate::analysis::completion::FolderEntry;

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

impl Server {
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

    /// Each file that passes `input` to the workflow whose identity is `callee`, and where.
    pub(super) fn arguments(&self, callee: &Path, input: &str) -> Vec<(File, Vec<Span>)> {
        let candidates = self
            .files()
            .filter(|file| file.text.as_str().contains(input));
        let callers = candidates.filter_map(|file| {
            let spans = arguments_in(&self.workflow(&file), &file.identity, callee, input);
            (!spans.is_empty()).then_some((file, spans))
        });
        callers.collect()
    }
}

fn arguments_in(workflow: &Workflow, path: &Path, callee: &Path, input: &str) -> Vec<Span> {
    let spans = workflow.tasks.iter().filter_map(|task| {
        let child = task.verb.child()?;
        let argument = task
            .verb
            .as_invoke()?
            .args
            .iter()
            .find(|it| it.name.value == input)?;
        (identity(&beside(path, &child.path)) == callee).then_some(argument.name.span)
    });
    spans.collect()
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
