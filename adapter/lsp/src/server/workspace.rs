//! The workflows of the whole workspace, read when a request needs them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use holdpoint_language::{Span, Workflow, beside, parse};
use walkdir::{DirEntry, WalkDir};

use super::Server;
use super::documents::{File, Overlay, identity};

const SUFFIXES: [&str; 3] = [".nika", ".nika.yaml", ".nika.yml"];
const SKIPPED_FOLDERS: [&str; 2] = ["node_modules", "target"];
/// The most entries that are looked at in one workspace folder.
const MAX_ENTRIES: usize = 200_000;

pub(super) struct Workspace {
    folders: Vec<PathBuf>,
    overlay: Overlay,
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

    /// Each file that passes `input` to the workflow whose identity is `callee`, and where.
    pub(super) fn arguments(&self, callee: &Path, input: &str) -> Vec<(File, Vec<Span>)> {
        let candidates = self
            .files()
            .filter(|file| file.text.as_str().contains(input));
        let callers = candidates.filter_map(|file| {
            let spans = arguments_in(&parse(file.text.as_str()).0, &file.identity, callee, input);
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
    let is_workflow = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
    };
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter();
    let entries = entries.filter_entry(is_wanted).take(MAX_ENTRIES).flatten();
    entries.filter(is_workflow).map(DirEntry::into_path)
}
