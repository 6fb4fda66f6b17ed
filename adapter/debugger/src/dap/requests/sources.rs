//! `source` and `loadedSources`, and which text an editor means by a source.

use std::ops::Deref;
use std::path::{Path, PathBuf};

use holdpoint_protocol::dap::requests::SourceArguments;
use holdpoint_protocol::dap::responses::{LoadedSourcesResponse, SourceResponse};
use holdpoint_protocol::dap::types::Source;

use crate::Error;
use crate::dap::Adapter;
use crate::dap::editor::Editor;
use crate::program::{File, identity};
use crate::run::Run;

/// The text whose lines an editor is counting.
pub(super) enum Text<'a> {
    Ran(&'a File),
    /// A file that does not run, or has been edited since it did.
    Saved(Box<File>),
}

pub(super) fn source(
    adapter: &mut Adapter,
    arguments: SourceArguments,
) -> Result<SourceResponse, Error> {
    let run = &adapter.session.run;
    let source = arguments.source.unwrap_or_default();
    let reference = source
        .source_reference
        .map_or(arguments.source_reference, i64::from);
    let by_path = || {
        let path = adapter
            .editor
            .path(&adapter.cwd, Path::new(source.path.as_ref()?));
        run.shown().program.file_known_as(&identity(&path))
    };
    let file = numbered(run, reference)
        .or_else(by_path)
        .ok_or(Error::Stale("source"))?;
    Ok(SourceResponse {
        content: file.workflow.text().to_owned(),
        mime_type: None,
    })
}

pub(super) fn loaded(adapter: &Adapter) -> LoadedSourcesResponse {
    let files = adapter.session.run.program.files().iter();
    LoadedSourcesResponse {
        sources: files.map(|file| adapter.editor.source(file)).collect(),
    }
}

/// The identity of the file that `source` names, and its text or why it has none.
pub(super) fn text_of<'a>(
    editor: &mut Editor,
    run: &'a Run,
    cwd: &Path,
    source: &Source,
) -> Result<(PathBuf, Result<Text<'a>, String>), Error> {
    if let Some(file) = source
        .source_reference
        .and_then(|number| numbered(run, number.into()))
    {
        return Ok((file.identity.clone(), Ok(Text::Ran(file))));
    }
    let name = source
        .path
        .as_ref()
        .ok_or_else(|| Error::invalid("the source has no path"))?;
    let path = editor.path(cwd, Path::new(name));
    let identity = identity(&path);
    let text = match run.program.file_known_as(&identity) {
        Some(file) if file.is_saved() || !path.exists() => Ok(Text::Ran(file)),
        _ => match File::read(&path) {
            Ok(file) => Ok(Text::Saved(Box::new(file))),
            Err(error) => Err(format!("cannot read {}: {error}", path.display())),
        },
    };
    Ok((identity, text))
}

fn numbered(run: &Run, reference: i64) -> Option<&File> {
    let number = usize::try_from(reference).ok()?;
    let mut programs = [run, run.shown()].into_iter().map(|run| &run.program);
    programs.find_map(|program| program.numbered(number))
}

impl Deref for Text<'_> {
    type Target = File;

    fn deref(&self) -> &File {
        match self {
            Self::Ran(file) => file,
            Self::Saved(file) => file,
        }
    }
}
