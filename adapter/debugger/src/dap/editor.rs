//! The editor at the other end: what it supports, how it counts, and how it spells paths.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use holdpoint_protocol::dap::requests::{InitializeArguments, PathFormat};
use holdpoint_protocol::dap::types::Source;
use url::Url;

use crate::program::{File, Location, identity};

#[derive(Default)]
pub(super) struct Editor {
    pub(super) introduction: InitializeArguments,
    /// Whether it asked for the `holdpoint/…` events.
    pub(super) takes_custom_events: bool,
    pub(super) has_stopped_before: bool,
    /// Its own spelling of each file and folder that it has named, by identity.
    spellings: HashMap<PathBuf, PathBuf>,
}

impl Editor {
    /// Helix learns which thread is stopped only from a second `stopped` event.
    pub(super) fn misses_first_stop(&self) -> bool {
        self.introduction.client_id.as_deref() == Some("hx")
    }

    /// The file that the editor means by `name`, a path or a URI. Its spelling is remembered.
    pub(super) fn path(&mut self, root: &Path, name: &Path) -> PathBuf {
        let uri = name.to_str().filter(|name| name.starts_with("file:"));
        let path = uri.and_then(|uri| Url::parse(uri).ok()?.to_file_path().ok());
        let path: PathBuf = root
            .join(path.as_deref().unwrap_or(name))
            .components()
            .collect();
        self.spellings.insert(identity(&path), path.clone());
        path
    }

    /// By reference too, once the file on disk is no longer the text that ran.
    pub(super) fn source(&self, file: &File) -> Source {
        let is_saved = file.is_saved();
        Source {
            name: Some(file.name().into_owned()),
            path: Some(self.spell(file)),
            source_reference: i32::try_from(file.number).ok().filter(|_| !is_saved),
            origin: (!is_saved).then(|| "as it ran".to_owned()),
            ..Source::default()
        }
    }

    /// The line and the column, as the editor counts them.
    pub(super) fn position(&self, location: Location<'_>) -> (i64, i64) {
        (
            self.line(location.line),
            i64::from(location.column) - 1 + self.first_column(),
        )
    }

    pub(super) fn line(&self, line: u32) -> i64 {
        i64::from(line) - 1 + self.first_line()
    }

    /// One of the editor's lines, counted from one. A line that cannot be is zero.
    pub(super) fn read_line(&self, line: i64) -> u32 {
        u32::try_from(line.saturating_add(1 - self.first_line())).unwrap_or(0)
    }

    pub(super) fn first_column(&self) -> i64 {
        self.introduction.columns_start_at1.unwrap_or(true).into()
    }

    fn first_line(&self) -> i64 {
        self.introduction.lines_start_at1.unwrap_or(true).into()
    }

    fn spell(&self, file: &File) -> String {
        let respelt = file.identity.ancestors().find_map(|known| {
            let rest = file.identity.strip_prefix(known).ok()?;
            Some(
                self.spellings
                    .get(known)?
                    .components()
                    .chain(rest.components())
                    .collect(),
            )
        });
        let path: PathBuf = respelt.unwrap_or_else(|| file.path.clone());
        match (&self.introduction.path_format, Url::from_file_path(&path)) {
            (Some(PathFormat::Uri), Ok(uri)) => uri.into(),
            _ => path.to_string_lossy().into_owned(),
        }
    }
}
