//! Commands that replies offer as a next step.

use std::path::Path;

use holdpoint_protocol::journal::Provenance;

/// `word` as a shell reads it back, so that a suggested command can be pasted.
pub fn quote(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "_-./:@%+=,".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// The command that resumes `trace`, as a shell in the project reads it.
pub fn resume_command(run: &Provenance, trace: &Path) -> String {
    let in_project = |path: &Path| quote_path(path.strip_prefix(&run.root).unwrap_or(path));
    let (file, trace) = (in_project(&run.file), in_project(trace));
    format!("holdpoint run {file} --resume {trace}")
}

pub(crate) fn quote_path(path: &Path) -> String {
    quote(&path.to_string_lossy())
}

#[cfg(test)]
mod tests {
    use super::quote;

    #[test]
    fn only_words_that_a_shell_would_change_are_quoted() {
        assert_eq!(quote("café/a.nika"), "café/a.nika");
        assert_eq!(quote("it's $HOME"), r"'it'\''s $HOME'");
        assert_eq!(quote(""), "''");
    }
}
