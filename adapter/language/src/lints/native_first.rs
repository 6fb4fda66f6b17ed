//! Programs whose job a builtin does.

use std::borrow::Cow;

use super::lint_task;
use crate::model::{Program, Verb};
use crate::{Diagnostic, Span, Task, Workflow, permits};

const INTERPRETERS: [&str; 11] = [
    "node", "deno", "bun", "python", "ruby", "perl", "php", "sh", "bash", "zsh", "tsx",
];
const SCRIPT_EXTENSIONS: [&str; 11] = [
    "js", "mjs", "cjs", "ts", "mts", "py", "rb", "pl", "php", "sh", "bash",
];
const MEDIA_ENDPOINTS: [&str; 4] = [
    "images/generations",
    "images/edits",
    "/audio/speech",
    "/text-to-speech",
];
const HTTP_CALLS: [&str; 5] = [
    "fetch(",
    "axios",
    "http.request",
    "urllib.request",
    "requests.",
];

pub(super) fn check(workflow: &Workflow, lints: &mut Vec<Diagnostic>) {
    for task in &workflow.tasks {
        if let Some((words, span)) = first_command(task)
            && let Some((rule, builtin)) = replacement(&words)
        {
            let message = format!(
                "{builtin} could do the work of `{}` here",
                permits::program_name(&words[0])
            );
            lints.push(lint_task(rule, task, span, message));
        }
    }
}

/// The words of the task's command, or of the first one in its shell line, and where it starts.
pub(super) fn first_command(task: &Task) -> Option<(Vec<Cow<'_, str>>, Span)> {
    let Verb::Exec(exec) = &task.verb else {
        return None;
    };
    let words = match &exec.program {
        Program::Command(argv) => argv.iter().map(|word| word.text().into()).collect(),
        Program::Shell(line) => {
            let words = permits::shell_commands(line.text())
                .into_iter()
                .next()?
                .words
                .into_iter();
            words
                .skip_while(|word| word.contains('='))
                .map(Cow::Owned)
                .collect()
        }
    };
    Some((words, exec.program.templates().first()?.span))
}

/// The most specific rule that the command meets, and what to use instead.
fn replacement(words: &[Cow<str>]) -> Option<(&'static str, &'static str)> {
    let (program, arguments) = words
        .split_first()
        .filter(|(program, _)| !program.contains("${{"))?;
    let program = permits::program_name(program);
    let interprets = INTERPRETERS
        .contains(&program.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.'));
    let mentions = |fragments: &[&str]| {
        arguments
            .iter()
            .any(|word| fragments.iter().any(|fragment| word.contains(fragment)))
    };
    let is_script = |word: &Cow<str>| {
        !word.contains(' ')
            && word
                .rsplit_once('.')
                .is_some_and(|(_, extension)| SCRIPT_EXTENSIONS.contains(&extension))
    };
    Some(match program {
        "nika" | "holdpoint" => return None,
        _ if interprets && arguments.iter().any(is_script) => {
            ("native-first/005", "builtins or an MCP server")
        }
        _ if mentions(&MEDIA_ENDPOINTS) => ("native-first/004", "`nika:fetch` or an MCP tool"),
        _ if interprets && mentions(&HTTP_CALLS) => ("native-first/001", "`nika:fetch`"),
        "curl" | "wget" | "xh" | "http" | "https" => ("native-first/001", "`nika:fetch`"),
        "cat" | "head" | "tail" => ("native-first/002", "`nika:read`"),
        "tee" | "cp" | "mv" | "mkdir" | "touch" => ("native-first/002", "`nika:write`"),
        "ls" => ("native-first/002", "`nika:glob`"),
        "jq" | "awk" => ("native-first/003", "`nika:jq`"),
        "sed" => ("native-first/003", "`nika:edit` or `nika:jq`"),
        "sleep" => ("native-first/006", "`nika:wait` with `duration`"),
        "date" => ("native-first/006", "`nika:date` with `op`"),
        "uuidgen" => ("native-first/006", "`nika:uuid`"),
        "sha256sum" | "shasum" | "md5sum" | "b3sum" => {
            ("native-first/006", "`nika:hash` with `algo`")
        }
        "yq" => ("native-first/006", "`nika:convert` with `from` and `to`"),
        "grep" | "rg" | "ag" => ("native-first/006", "`nika:grep`"),
        "find" => ("native-first/006", "`nika:glob`"),
        _ => return None,
    })
}
