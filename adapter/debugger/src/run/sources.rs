//! Finds the workflow that a journal ran.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use holdpoint_language::{
    Disk, Files, MemoryFiles, Source, Workflow, check, is_workflow_name, parse,
};
use holdpoint_protocol::{Digest, journal};
use serde_json::Value;
use walkdir::{DirEntry, WalkDir};

use crate::timeline::Timeline;

/// How far a search for a workflow goes under each folder.
const MAX_DEPTH: usize = 4;
const MAX_ENTRIES: usize = 20_000;

/// From the texts that one of our own journals keeps.
pub(super) fn recorded_workflow(files: &[journal::Source]) -> Option<Arc<Workflow>> {
    let source = |file: &journal::Source| Source {
        path: file.path.clone(),
        text: Arc::clone(&file.text),
    };
    let kept: MemoryFiles = files.iter().map(source).collect();
    let main = files.first()?;
    Some(check(&main.path, &main.text, &kept).workflow)
}

/// Another engine's journal keeps only the digest of its workflow.
///
/// This is the file that was `named`, else the one under `folders` that has the digest or the
/// name, else an outline of the journal's tasks. A caveat comes with any but the text that ran.
pub(crate) fn foreign_workflow(
    timeline: &Timeline,
    named: Option<&Path>,
    folders: &[&Path],
) -> (Arc<Workflow>, Option<&'static str>) {
    let ran = |text: &str| {
        timeline.prologue().is_some_and(|prologue| {
            Digest::of(text).to_string() == prologue.workflow_sha256
                || Digest::of(text.replace("\r\n", "\n")).to_string() == prologue.workflow_sha256_lf
        })
    };
    let has_its_name = |text: &str| {
        let name = timeline.prologue().map(|prologue| &prologue.workflow);
        name.is_some_and(|name| text.contains(name) && parse(text).0.name.value == *name)
    };
    let read = |path: &Path| Some((path.to_owned(), Disk.read(path).ok()?));
    let search = |is_wanted: &dyn Fn(&str) -> bool| {
        let paths = folders.iter().flat_map(|folder| workflows_under(folder));
        paths
            .filter_map(|path| read(&path))
            .find(|(_, text)| is_wanted(text))
    };
    let found = (named.and_then(read).or_else(|| search(&ran))).or_else(|| search(&has_its_name));
    if let Some((path, text)) = found {
        let caveat = "this file has changed since the run, whose journal does not keep its source";
        return (
            check(&path, &text, &Disk).workflow,
            (!ran(&text)).then_some(caveat),
        );
    }
    let outline = check(
        Path::new("outline.nika"),
        &outline(timeline),
        &MemoryFiles::default(),
    );
    let caveat = "the journal does not keep its source: name the `workflow` to see it";
    (outline.workflow, Some(caveat))
}

fn workflows_under(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let walk = WalkDir::new(folder).max_depth(MAX_DEPTH).into_iter();
    let paths = walk.take(MAX_ENTRIES).flatten().map(DirEntry::into_path);
    paths.filter(|path| is_workflow_name(&path.to_string_lossy()))
}

fn outline(timeline: &Timeline) -> String {
    let name = timeline
        .prologue()
        .map_or("", |prologue| &prologue.workflow);
    let mut text = format!("nika: {}\ntasks:\n", Value::from(name));
    for task in timeline.tasks() {
        let note = timeline.now().start(task).map_or("", |start| &start.note);
        let [task, note] = [task.as_str(), note].map(Value::from);
        writeln!(text, "  {task}: {{ note: {note} }}").ok();
    }
    text
}
