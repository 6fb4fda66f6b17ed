//! Reads the values that a run is given from outside: secrets and `.env` files.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use holdpoint_protocol::{Category, Failure};

use crate::{Environment, Setup};

/// The largest file of secrets or settings that is read.
const MAX_FILE_BYTES: u64 = 1 << 20;

/// Where a secret's value is kept.
#[derive(Clone, Copy, Debug)]
pub enum SecretSource<'a> {
    Env { key: &'a str },
    File { path: &'a str },
    Vault,
}

/// The value of the secret `name`. A file's final line break is no part of it.
pub fn resolve_secret(setup: &Setup, name: &str, source: SecretSource) -> Result<String, Failure> {
    let value = match source {
        SecretSource::Env { key } => (setup.env.get(key).cloned())
            .ok_or_else(|| format!("the environment variable {key} is not set")),
        SecretSource::File { path } => read_secret_file(setup, path),
        SecretSource::Vault => Err("there is no vault; use `source: env` or `file`".to_owned()),
    };
    value.map_err(|cause| {
        let message = format!("secret `{name}` has no value: {cause}");
        Failure::new("NIKA-VAR-001", Category::VariableError, message)
    })
}

fn read_secret_file(setup: &Setup, written: &str) -> Result<String, String> {
    let path = match (written.strip_prefix("~/"), setup.env.get("HOME")) {
        (Some(rest), Some(home)) => Path::new(home).join(rest),
        _ => setup.root.join(written),
    };
    let unreadable = |error| format!("cannot read {written}: {error}");
    let path = path.canonicalize().map_err(unreadable)?;
    let mut forbidden = setup.forbidden.iter().flat_map(|path| path.canonicalize());
    if forbidden.any(|forbidden| path.starts_with(forbidden)) {
        return Err(format!(
            "{written} is Holdpoint's own, and no workflow reads it"
        ));
    }
    let text = read_small_text(&path).map_err(unreadable)?;
    Ok(text.trim_end_matches(['\r', '\n']).to_owned())
}

#[derive(Debug, thiserror::Error)]
pub enum EnvFileError {
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    /// The entry is not quoted, since it may hold a secret.
    #[error("{}: entry {entry} is not NAME=value (quote a value that has spaces)", path.display())]
    Malformed { path: PathBuf, entry: usize },
}

/// The variables of a `.env` file. Outside single quotes, `$NAME` is expanded as a shell would.
pub fn read_env_file(path: &Path) -> Result<Environment, EnvFileError> {
    let text = read_small_text(path).map_err(|cause| EnvFileError::Unreadable {
        path: path.to_owned(),
        cause,
    })?;
    dotenvy::from_read_iter(text.replace("\r\n", "\n").replace('\r', "\n").as_bytes())
        .enumerate()
        .map(|(index, entry)| {
            entry.map_err(|_| EnvFileError::Malformed {
                path: path.to_owned(),
                entry: index + 1,
            })
        })
        .collect()
}

/// The UTF-8 text of a small file, without its byte-order mark.
pub(crate) fn read_small_text(path: &Path) -> io::Result<String> {
    let text = io::read_to_string(File::open(path)?.take(MAX_FILE_BYTES + 1))?;
    if text.len() as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other("it is larger than 1 MiB"));
    }
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn an_env_file_reads_the_same_with_a_mark_and_any_line_ending() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "\u{feff}A=é\r\n\r\n# note\rexport B=\"x\r\ny\"\r\n").unwrap();
        let expected = [("A".into(), "é".into()), ("B".into(), "x\ny".into())];
        assert_eq!(
            read_env_file(file.path()).unwrap(),
            Environment::from(expected)
        );
    }

    #[test]
    fn a_malformed_entry_is_counted_and_not_quoted() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "A=1\nB=hush hush\n").unwrap();
        let error = read_env_file(file.path()).unwrap_err().to_string();
        assert!(
            error.contains("entry 2") && !error.contains("hush"),
            "{error}"
        );
    }

    #[test]
    fn a_secret_comes_from_a_variable_or_any_file_but_our_own() {
        let home = tempfile::tempdir().unwrap();
        fs::write(home.path().join("key"), "value\r\n").unwrap();
        fs::write(home.path().join("token"), "ours").unwrap();
        let env = [("HOME".into(), home.path().display().to_string())];
        let setup = Setup {
            env: Environment::from(env).into(),
            forbidden: vec![home.path().join("token")],
            ..Setup::default()
        };
        let resolve =
            |source| resolve_secret(&setup, "s", source).map_err(|failure| failure.message);
        assert_eq!(
            resolve(SecretSource::File { path: "~/key" }).unwrap(),
            "value"
        );
        assert_eq!(
            resolve(SecretSource::Env { key: "HOME" }).unwrap(),
            setup.env["HOME"]
        );
        assert!(
            resolve(SecretSource::Env { key: "PATH" })
                .unwrap_err()
                .contains("PATH is not set")
        );
        assert!(
            resolve(SecretSource::File { path: "~/token" })
                .unwrap_err()
                .contains("Holdpoint's own")
        );
    }
}
