//! The bearer token, and the owner-only file that holds it.

use std::io::{self, Write};
use std::path::Path;

use holdpoint_protocol::Digest;
use holdpoint_protocol::resident::token_in;
use subtle::ConstantTimeEq;
use tempfile::NamedTempFile;

use super::{create_private_folder, read_text};
use crate::Error;

const MAX_TOKEN_BYTES: u16 = 1024;

/// Only the digest is kept, so that a comparison takes the same time at any length.
pub(crate) struct Token(Digest);

impl Token {
    /// Reads the token at an absolute path, generating one if there is no such file.
    pub(crate) fn load(path: &Path) -> Result<Self, Error> {
        if !path.exists() {
            let folder = path.parent().unwrap_or(path);
            create_private_folder(folder)?;
            generate(folder, path).map_err(Error::at(path))?;
        }
        let text = read_text(path, u64::from(MAX_TOKEN_BYTES) + 1)?.unwrap_or_default();
        let token = token_in(&text);
        let fits = !token.is_empty() && text.len() <= MAX_TOKEN_BYTES.into();
        if !fits || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::BadToken(path.to_owned()));
        }
        Ok(Self(Digest::of(token)))
    }

    pub(crate) fn matches(&self, offered: &str) -> bool {
        let offered = Digest::of(offered);
        offered.as_bytes().ct_eq(self.0.as_bytes()).into()
    }
}

/// Residents of several projects may start at once: the first token to land is everyone's.
fn generate(folder: &Path, path: &Path) -> io::Result<()> {
    let mut secret = [0; 32];
    getrandom::fill(&mut secret).map_err(io::Error::other)?;
    // A temporary file is born with mode 0600.
    let mut file = NamedTempFile::new_in(folder)?;
    writeln!(file, "{}", hex::encode(secret))?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(path) {
        Err(failed) if failed.error.kind() != io::ErrorKind::AlreadyExists => Err(failed.error),
        _ => Ok(()),
    }
}
