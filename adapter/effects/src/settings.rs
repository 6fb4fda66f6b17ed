//! Reads small files of settings, `.env` among them.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use dotenv::{EnvLoader, EnvSequence};

use crate::Environment;
use crate::value::without_bom;

/// The largest file of secrets or settings that is read.
const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(Debug, thiserror::Error)]
#[error("cannot read {}: {cause}", path.display())]
pub struct EnvFileError {
    path: PathBuf,
    cause: String,
}

/// The variables of a `.env` file. Nothing is expanded, since a `$` may be part of a password.
pub fn read_env_file(path: &Path) -> Result<Environment, EnvFileError> {
    let unreadable = |cause| EnvFileError {
        path: path.to_owned(),
        cause,
    };
    let text = read_small_text(path).map_err(|error| unreadable(error.to_string()))?;
    let loader = EnvLoader::with_reader(text.as_bytes()).sequence(EnvSequence::InputOnly);
    let variables = loader.load().map_err(|error| match error {
        // Its own message quotes the line, which may hold a secret.
        dotenv::Error::Parse(error, _) => format!("line {}: {}", error.line(), error.kind()),
        other => other.to_string(),
    });
    Ok(variables.map_err(unreadable)?.into_iter().collect())
}

/// The UTF-8 text of a small file, without its byte-order mark.
pub(crate) fn read_small_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    (File::open(path)?.take(MAX_FILE_BYTES + 1)).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other("it is larger than 1 MiB"));
    }
    let not_text = |_| io::Error::other("it is not UTF-8 text; save it as UTF-8");
    Ok(without_bom(str::from_utf8(&bytes).map_err(not_text)?).to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: impl AsRef<[u8]>) -> Result<Environment, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        read_env_file(file.path()).map_err(|error| error.to_string())
    }

    #[test]
    fn a_value_is_read_as_it_was_written() {
        for (text, value) in [
            ("\u{feff}B=1\r\n\r\n# note\rexport A=\"x\r\ny\"\r\n", "x\ny"),
            ("A = two words # a note", "two words"),
            ("A=\u{a0}é\nB=2", "é"),
            ("A=\nB=2", ""),
            ("A= # none", ""),
            ("A='#fff'", "#fff"),
            ("A=it's", "it's"),
            (r"A=C:\new\5$", r"C:\new\5$"),
            (r#"A="\"one\"\n\\" # a note"#, "\"one\"\n\\"),
            ("A='two # \\n'", "two # \\n"),
            ("B=1\nA=pa$$word${B}$PATH", "pa$$word${B}$PATH"),
        ] {
            assert_eq!(read(text).unwrap()["A"], value, "{text}");
        }
    }

    #[test]
    fn another_encoding_is_refused_with_the_way_out() {
        for bytes in [&b"A=caf\xe9"[..], b"\xff\xfeA\0=\x001\0"] {
            let error = read(bytes).unwrap_err();
            assert!(
                error.starts_with("cannot read /") && error.ends_with("save it as UTF-8"),
                "{error}"
            );
        }
    }

    #[test]
    fn a_fault_is_located_and_not_quoted() {
        for (text, words) in [
            ("A=1\n\nhush\nB=2", "line 3: expected `=`"),
            ("A=1\nB=\"hush\nC=3", "line 2: unterminated"),
            ("A='it's hush'", "line 1: expected a comment"),
        ] {
            let error = read(text).unwrap_err();
            assert!(error.contains(words) && !error.contains("hush"), "{error}");
        }
    }
}
