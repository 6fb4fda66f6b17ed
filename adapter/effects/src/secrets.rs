//! Reads a workflow's secrets from where they are kept.

use std::path::Path;

use holdpoint_protocol::{Category, Failure};

use crate::Setup;
use crate::settings::read_small_text;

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

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::Environment;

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
