//! The open documents, each with its last check, which stands until something that it read changes.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use holdpoint_language::{Checked, Checker, Disk, Files, Workflow};
use lsp_types::{TextDocumentContentChangeEvent, Url};

use super::text::{Encoding, Text};
use crate::stamp::Stamp;

#[derive(Default)]
pub(super) struct Documents {
    open: BTreeMap<Url, Document>,
    /// Documents whose diagnostics are out of date, closed ones included, the latest edited last.
    unpublished: Vec<Url>,
    encoding: Encoding,
}

struct Document {
    file: File,
    checker: Checker,
    analysis: Option<Analysis>,
}

struct Analysis {
    checked: Arc<Checked>,
    /// The identity of each file that the check asked for, found or not.
    reads: Vec<(PathBuf, Stamp)>,
}

/// A file's text at one moment.
#[derive(Clone)]
pub(super) struct File {
    /// In the client's spelling, if it is open.
    pub(super) uri: Url,
    /// Absent from a file that is not open.
    pub(super) version: Option<i32>,
    pub(super) identity: PathBuf,
    pub(super) text: Text,
}

/// A file with its check.
pub(super) struct Snapshot {
    file: File,
    pub(super) checked: Arc<Checked>,
}

/// The disk, with the editor's unsaved text laid over it.
pub(super) struct Overlay {
    open: Vec<File>,
    encoding: Encoding,
    reads: RefCell<Vec<(PathBuf, Stamp)>>,
}

impl Documents {
    pub(super) fn new(encoding: Encoding) -> Self {
        Self {
            encoding,
            ..Self::default()
        }
    }

    pub(super) fn open(&mut self, uri: Url, version: i32, text: String) {
        let file = File {
            uri: uri.clone(),
            version: Some(version),
            identity: identity(&path_of(&uri)),
            text: Text::new(text, self.encoding),
        };
        self.touch(&file);
        let document = Document {
            file,
            checker: Checker::default(),
            analysis: None,
        };
        self.open.insert(uri, document);
    }

    pub(super) fn change(
        &mut self,
        uri: &Url,
        version: i32,
        changes: Vec<TextDocumentContentChangeEvent>,
    ) {
        let Some(Document { file, analysis, .. }) = self.open.get_mut(uri) else {
            return;
        };
        *analysis = None;
        file.version = Some(version);
        for change in changes {
            file.text = file.text.changed(change);
        }
        let file = file.clone();
        self.touch(&file);
    }

    pub(super) fn close(&mut self, uri: &Url) {
        if let Some(document) = self.open.remove(uri) {
            self.touch(&document.file);
        }
    }

    /// Drops each check that read a file which has since changed on disk.
    pub(super) fn notice_disk(&mut self) {
        self.invalidate(|path, stamp| !stamp.holds_for(path));
    }

    pub(super) fn publish_all_again(&mut self) {
        self.unpublished.retain(|uri| !self.open.contains_key(uri));
        self.unpublished.extend(self.open.keys().cloned());
    }

    /// The next document to publish, with its snapshot if it is still open.
    pub(super) fn next_unpublished(&mut self) -> Option<(Url, Option<Snapshot>)> {
        let uri = self.unpublished.pop()?;
        let snapshot = self.open.contains_key(&uri).then(|| self.snapshot(&uri));
        Some((uri, snapshot.flatten()))
    }

    /// An open document's last check, or a new one. A file that is not open is read from disk.
    pub(super) fn snapshot(&mut self, uri: &Url) -> Option<Snapshot> {
        let Some(document) = self.open.get(uri) else {
            let overlay = self.overlay();
            let file = overlay.file(&uri.to_file_path().ok()?).ok()?;
            let checked = overlay.analyse(&file, &mut Checker::default()).checked;
            return Some(Snapshot { file, checked });
        };
        let file = document.file.clone();
        if let Some(analysis) = &document.analysis {
            let checked = Arc::clone(&analysis.checked);
            return Some(Snapshot { file, checked });
        }
        let (overlay, document) = (self.overlay(), self.open.get_mut(uri)?);
        let analysis = overlay.analyse(&file, &mut document.checker);
        let checked = Arc::clone(&document.analysis.insert(analysis).checked);
        Some(Snapshot { file, checked })
    }

    /// The workflow of each open document whose check stands.
    pub(super) fn workflows(&self) -> BTreeMap<Url, Arc<Workflow>> {
        let checked = self.open.iter().filter_map(|(uri, document)| {
            let workflow = &document.analysis.as_ref()?.checked.workflow;
            Some((uri.clone(), Arc::clone(workflow)))
        });
        checked.collect()
    }

    pub(super) fn overlay(&self) -> Overlay {
        Overlay {
            open: self.open.values().map(|it| it.file.clone()).collect(),
            encoding: self.encoding,
            reads: RefCell::default(),
        }
    }

    fn touch(&mut self, file: &File) {
        self.invalidate(|path, _| path == file.identity);
        self.unpublished.retain(|uri| *uri != file.uri);
        self.unpublished.push(file.uri.clone());
    }

    fn invalidate(&mut self, has_changed: impl Fn(&Path, Stamp) -> bool) {
        let is_stale = |analysis: &mut Analysis| {
            let mut reads = analysis.reads.iter();
            reads.any(|(path, stamp)| has_changed(path, *stamp))
        };
        for (uri, document) in &mut self.open {
            if document.analysis.take_if(is_stale).is_some() && !self.unpublished.contains(uri) {
                self.unpublished.push(uri.clone());
            }
        }
    }
}

impl Snapshot {
    pub(super) fn workflow(&self) -> &Workflow {
        &self.checked.workflow
    }
}

impl std::ops::Deref for Snapshot {
    type Target = File;

    fn deref(&self) -> &File {
        &self.file
    }
}

impl Overlay {
    pub(super) fn open_files(&self) -> &[File] {
        &self.open
    }

    pub(super) fn file(&self, path: &Path) -> io::Result<File> {
        let identity = identity(path);
        if let Some(file) = self.open.iter().find(|file| file.identity == identity) {
            return Ok(file.clone());
        }
        Ok(File {
            text: Text::new(Disk.read(path)?, self.encoding),
            uri: Url::from_file_path(path).map_err(|()| io::ErrorKind::NotFound)?,
            version: None,
            identity,
        })
    }

    fn analyse(self, file: &File, checker: &mut Checker) -> Analysis {
        Analysis {
            checked: Arc::new(checker.check(&path_of(&file.uri), file.text.shared(), &self)),
            reads: self.reads.into_inner(),
        }
    }
}

impl Files for Overlay {
    fn read(&self, path: &Path) -> io::Result<String> {
        self.reads
            .borrow_mut()
            .push((identity(path), Stamp::of(path)));
        Ok(self.file(path)?.text.as_str().to_owned())
    }

    fn is_link(&self, path: &Path) -> bool {
        Disk.is_link(path)
    }
}

/// The one path of a file that may be spelt through links, and may have yet to be saved.
pub(super) fn identity(path: &Path) -> PathBuf {
    let in_real_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    let real = path.canonicalize().ok().or_else(in_real_folder);
    real.unwrap_or_else(|| path.to_owned())
}

/// A buffer that is no file is checked as `holdpoint check -` would, from the working directory.
fn path_of(uri: &Url) -> PathBuf {
    let path = uri.to_file_path().ok().filter(|_| uri.scheme() == "file");
    path.unwrap_or_else(|| std::env::current_dir().unwrap_or_default().join("-"))
}
