//! `nika:read`: a file's text or bytes.

use std::io::ErrorKind;

use encoding_rs::{Encoding, UTF_8};
use holdpoint_protocol::Failure;
use serde_json::Value;

use super::args::bytes_value;
use super::{Args, excerpt, failed};
use crate::files::{Access, Files, MAX_FILE_BYTES};

const NOT_TEXT: &str = "NIKA-BUILTIN-READ-003";

pub(super) fn read(args: Args, files: &Files) -> Result<Value, Failure> {
    let path = args.required("path");
    let bytes = read_bytes(files, path)?;
    if args.flag("binary") == Some(true) {
        return Ok(bytes_value(&bytes));
    }
    let encoding = match args.text("encoding") {
        Some(label) => Encoding::for_label(label.as_bytes()).ok_or_else(|| {
            let label = excerpt(label);
            failed(
                NOT_TEXT,
                format!("`{label}` is not an encoding such as windows-1252"),
            )
        })?,
        None => UTF_8,
    };
    match encoding.decode_with_bom_removal(&bytes) {
        (text, false) => Ok(text.into()),
        (_, true) => Err(failed(
            NOT_TEXT,
            format!(
                "`{path}` is not {} text; name its `encoding`, such as windows-1252 or utf-16, or \
                 set `binary: true`",
                encoding.name()
            ),
        )),
    }
}

pub(crate) fn read_bytes(files: &Files, path: &str) -> Result<Vec<u8>, Failure> {
    let file = files.permit(Access::Read, path)?;
    file.read(MAX_FILE_BYTES)
        .map_err(|error| match error.kind() {
            ErrorKind::NotFound => {
                failed("NIKA-BUILTIN-READ-001", format!("`{path}` does not exist"))
            }
            _ => failed(
                "NIKA-BUILTIN-READ-002",
                format!("cannot read `{path}`: {error}"),
            ),
        })
}
