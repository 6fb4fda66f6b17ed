//! `nika:write`, `nika:edit` and `nika:remove_file`. Each is planned first, so it can be reviewed.

use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use holdpoint_language::catalogue::names_no_file;
use holdpoint_protocol::Failure;
use serde_json::Value;

use super::{Args, content_bytes, excerpt, failed};
use crate::files::{Access, Existing, Files, MAX_FILE_BYTES, PermittedPath, check_size};

const WRITE_FAILED: &str = "NIKA-BUILTIN-WRITE-001";
const WRITE_EXISTS: &str = "NIKA-BUILTIN-WRITE-002";
const EDIT_MISSED: &str = "NIKA-BUILTIN-EDIT-001";
const EDIT_FAILED: &str = "NIKA-BUILTIN-EDIT-002";
const REMOVE_FAILED: &str = "NIKA-BUILTIN-REMOVE_FILE-002";

/// What a call would do to a file.
#[derive(Clone, Debug, PartialEq)]
pub struct FileChange {
    /// Absolute, permitted and through no link. Its folder may not exist yet.
    pub path: PathBuf,
    /// The file's new bytes, or nothing if it is removed.
    pub content: Option<Vec<u8>>,
    /// What the call returns.
    pub output: Value,
}

pub(super) struct Plan<'a> {
    /// The path as the call spells it.
    path: &'a str,
    file: PermittedPath,
    action: Action,
    /// The code of a failure to apply it.
    code: &'static str,
}

enum Action {
    Write(Vec<u8>, Existing),
    Remove,
}

impl Plan<'_> {
    pub(super) fn apply(self) -> Result<Value, Failure> {
        let outcome = match &self.action {
            Action::Write(bytes, existing) => self.file.write(bytes, *existing),
            Action::Remove => self.file.remove(),
        };
        match outcome {
            Ok(()) => Ok(self.path.into()),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Err(exists(self.path)),
            Err(error) => Err(cannot_change(self.code, self.path, &error)),
        }
    }
}

impl From<Plan<'_>> for FileChange {
    fn from(plan: Plan) -> Self {
        Self {
            path: plan.file.into_path(),
            content: match plan.action {
                Action::Write(bytes, _) => Some(bytes),
                Action::Remove => None,
            },
            output: plan.path.into(),
        }
    }
}

/// Missing folders are made whatever `create_dirs` says: a permit that covers the path asks for them.
pub(super) fn write<'a>(args: Args<'a>, files: &Files) -> Result<Plan<'a>, Failure> {
    let path = args.required("path");
    let file = files.permit(Access::Write, path)?;
    let cannot = |error| cannot_change(WRITE_FAILED, path, &error);
    if names_no_file(path) {
        return Err(cannot(io::Error::other("it names a folder")));
    }
    let bytes = content_bytes(args.get("content")).map_err(|why| failed(WRITE_FAILED, why))?;
    check_size(bytes.len(), MAX_FILE_BYTES).map_err(cannot)?;
    let existing = match args.flag("overwrite") {
        Some(false) => Existing::Refuse,
        _ => Existing::Replace,
    };
    match file.require_file() {
        Ok(()) if existing == Existing::Refuse => Err(exists(path)),
        Err(error) if error.kind() != ErrorKind::NotFound => Err(cannot(error)),
        _ => Ok(Plan {
            path,
            file,
            action: Action::Write(bytes.into_owned(), existing),
            code: WRITE_FAILED,
        }),
    }
}

/// Plans and applies an edit with no other in between, which it would undo.
pub(super) fn edit_now(args: Args, files: &Files) -> Result<Value, Failure> {
    static EDITING: Mutex<()> = Mutex::new(());
    let _turn = EDITING.lock().unwrap_or_else(PoisonError::into_inner);
    edit(args, files)?.apply()
}

pub(super) fn edit<'a>(args: Args<'a>, files: &Files) -> Result<Plan<'a>, Failure> {
    let path = args.required("path");
    let count = args
        .get("count")
        .as_u64()
        .and_then(|count| count.try_into().ok());
    if args.required("find").is_empty() {
        return Err(failed(EDIT_MISSED, "`find` is empty"));
    }
    files.permit(Access::Read, path)?;
    let file = files.permit(Access::Write, path)?;
    let cannot = |error| cannot_change(EDIT_FAILED, path, &error);
    let text = String::from_utf8(file.read(MAX_FILE_BYTES).map_err(cannot)?)
        .map_err(|_| cannot(io::Error::other("it is not UTF-8 text")))?;
    // A workflow's text has bare line feeds, however the file was saved.
    let crlf = text.contains("\r\n") && text.matches("\r\n").count() == text.matches('\n').count();
    let [find, replace] = ["find", "replace"].map(|name| match args.required(name) {
        part if crlf && !part.contains('\r') => part.replace('\n', "\r\n"),
        part => part.to_owned(),
    });
    let found = text.matches(&find).count();
    if found == 0 {
        let message = format!("`{path}` does not hold `{}`", excerpt(&find));
        return Err(failed(EDIT_MISSED, message));
    }
    let count = found.min(count.unwrap_or(usize::MAX));
    let size =
        (text.len() - count * find.len()).saturating_add(count.saturating_mul(replace.len()));
    check_size(size, MAX_FILE_BYTES).map_err(cannot)?;
    let edited = text.replacen(&find, &replace, count);
    Ok(Plan {
        path,
        file,
        action: Action::Write(edited.into_bytes(), Existing::Replace),
        code: EDIT_FAILED,
    })
}

pub(super) fn remove<'a>(args: Args<'a>, files: &Files) -> Result<Plan<'a>, Failure> {
    let path = args.required("path");
    let file = files.permit(Access::Remove, path)?;
    file.require_file()
        .map_err(|error| cannot_change(REMOVE_FAILED, path, &error))?;
    Ok(Plan {
        path,
        file,
        action: Action::Remove,
        code: REMOVE_FAILED,
    })
}

fn cannot_change(code: &'static str, path: &str, error: &io::Error) -> Failure {
    let verb = match code {
        REMOVE_FAILED => "remove",
        EDIT_FAILED => "edit",
        _ => "write",
    };
    failed(code, format!("cannot {verb} `{path}`: {error}"))
}

fn exists(path: &str) -> Failure {
    failed(
        WRITE_EXISTS,
        format!("`{path}` exists, and `overwrite` is false"),
    )
}
