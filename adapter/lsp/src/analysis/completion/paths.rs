//! Suggests the files that a task can name: a child workflow, a prompt, a schema or a skill.

use std::path::Path;

use holdpoint_language::{Span, beside, is_workflow_name};

use super::{Completer, Kind};
use crate::analysis::cursor::{Cursor, Role, Step};

/// A file or a folder, as its own folder lists it.
pub(crate) struct FolderEntry {
    pub(crate) name: String,
    pub(crate) is_folder: bool,
}

/// The path that is being written at a cursor.
pub(super) struct OpenPath<'a> {
    /// As far as its last slash.
    folder: &'a str,
    /// The name after that, which may be empty.
    pub(super) name: Span,
    /// Whether a file of this name can stand there.
    takes: fn(&str) -> bool,
}

impl<'a> OpenPath<'a> {
    pub(super) fn at(cursor: &Cursor<'a>) -> Option<Self> {
        use Step::{Item, Key};
        let takes: fn(&str) -> bool = match cursor.in_task()?.1 {
            [Key("invoke"), Key("workflow")] => is_workflow_name,
            [Key("agent"), Key("skills"), Item(_)] => |name| has_suffix(name, &["md"]),
            [Key("infer" | "agent"), Key("schema"), Key("file")] => {
                |name| has_suffix(name, &["json", "yaml", "yml"]) && !is_workflow_name(name)
            }
            [
                Key("infer" | "agent"),
                Key("prompt" | "system"),
                Key("file"),
            ] => |name| !is_workflow_name(name),
            _ => return None,
        };
        let (before, after) = cursor.workflow.text().split_at(cursor.offset);
        // Straight after a colon, a value would become part of the key.
        if cursor.role == Role::Key || before.ends_with(':') {
            return None;
        }
        let written = cursor.written().trim_start_matches(['"', '\'']);
        let (folder, typed) = written.split_at(written.rfind('/').map_or(0, |slash| slash + 1));
        let rest = after[..after.len() - after.trim_start_matches(is_name_part).len()].trim_end();
        Some(Self {
            folder,
            name: Span::new(before.len() - typed.len(), before.len() + rest.len()),
            takes,
        })
    }
}

impl Completer<'_> {
    /// Suggests the files that fit, and then the folders, each by name.
    pub(super) fn paths(&mut self, path: &OpenPath, list: impl Fn(&Path) -> Vec<FolderEntry>) {
        let workflow = self.cursor.workflow;
        let folder = beside(&workflow.path, path.folder);
        let mut entries = list(&folder);
        entries.retain(|FolderEntry { name, is_folder }| {
            let fits = *is_folder || (path.takes)(name) && folder.join(name) != workflow.path;
            fits && is_plain(name)
        });
        entries
            .sort_by(|one, other| (one.is_folder, &one.name).cmp(&(other.is_folder, &other.name)));
        let has_slash = self.rest_of_line().starts_with('/');
        for FolderEntry { name, is_folder } in self.narrowed(entries.iter(), |it| &it.name) {
            if *is_folder {
                self.add(Kind::Folder, format!("{name}/")).text = has_slash.then(|| name.clone());
            } else {
                self.add(Kind::File, name);
            }
        }
    }
}

fn has_suffix(name: &str, suffixes: &[&str]) -> bool {
    let suffix = Path::new(name).extension().unwrap_or_default();
    suffixes.iter().any(|it| suffix.eq_ignore_ascii_case(it))
}

/// Whether `name` is not hidden, and means itself in YAML however that is quoted.
fn is_plain(name: &str) -> bool {
    name.starts_with(|first: char| first.is_alphanumeric() || first == '_')
        && name.chars().all(is_name_part)
}

fn is_name_part(letter: char) -> bool {
    letter.is_alphanumeric() || " _-.+@&()".contains(letter)
}
