//! Syntax that the language once had: what replaced it, and the edits that get there.
//!
//! A fix is safe only where the workflow provably means the same after it.

use super::reader::{SHAPE, focus, is_id};
use crate::catalogue::Context;
use crate::model::Predicate;
use crate::yaml::{Entry, Kind, Node, Style};
use crate::{Diagnostic, Edit, Fix, Span, edit};

/// Past this many findings, `depends_on` is reported without its fix, which searches the tasks.
const MAX_FIXES: usize = 500;

/// The finding for a key that `context` no longer has. `reported` counts the findings so far.
pub(super) fn dead_key(
    context: Context,
    map: Node<'_>,
    entry: Entry<'_>,
    reported: usize,
) -> Option<Diagnostic> {
    let key = entry.key.text();
    let rename = |to: &str, make: fn(String, Vec<Edit>) -> Fix| {
        map.get(to).is_none().then(|| {
            make(
                format!("Change to `{to}`"),
                vec![Edit::replace(entry.key.span(), to)],
            )
        })
    };
    let (code, help, fix) = match (context, key) {
        (Context::Workflow, "vars") => (
            "NIKA-VALUES-001",
            "declare what a caller supplies under `inputs`, and fixed values under `const`",
            rename("const", Fix::suggested),
        ),
        (Context::Workflow, "env") => (
            "NIKA-VALUES-002",
            "declare a setting under `inputs` with a default, a credential under `secrets`, and a variable of one process under its `exec.env`",
            None,
        ),
        (Context::Task, "id") => (
            "NIKA-PARSE-023",
            "a task's key is its id",
            Some(Fix::suggested(
                "Remove `id`",
                vec![edit::remove(map, entry)],
            )),
        ),
        (Context::Task, "depends_on") => (
            "NIKA-PARSE-024",
            "read a task's output through `with`, or wait for it with `after: { TASK: success }`",
            (reported < MAX_FIXES)
                .then(|| depends_on(map, entry))
                .flatten(),
        ),
        _ => {
            let (help, fix) = match (context, key) {
                (Context::Workflow, "workflow") => (
                    "the workflow's name is the value of `nika`",
                    workflow_key(map, entry),
                ),
                (Context::Workflow | Context::Task, "description") => {
                    ("write it as a comment", comment_out(map, entry))
                }
                (Context::Workflow, "yaml-language-server") => (
                    "this is an editor's modeline that lost its `#`",
                    comment_out(map, entry),
                ),
                (Context::Workflow, "config") => (
                    "a setting is an input with a default",
                    rename("inputs", Fix::suggested),
                ),
                (Context::Workflow, "types") => ("write each type out where it is used", None),
                (Context::Workflow, "policy" | "assert") => (
                    "the safety laws always apply; `lift` on a task sets one aside",
                    None,
                ),
                (Context::Task, "output") => (
                    "named jq bindings go under `extract`",
                    rename("extract", Fix::safe),
                ),
                (Context::Task, "on_finally") => (
                    "cleanup is a task of its own, with `after: { TASK: unwind }`",
                    None,
                ),
                (Context::Task, "max_parallel" | "fail_fast") => {
                    ("it belongs under `for_each`", None)
                }
                (Context::Task, "declassify" | "inert") => {
                    ("`lift` sets a law aside, with a reason", None)
                }
                (Context::OnError, "fallback" | "value") => (
                    "`recover` takes a value or an expression",
                    rename("recover", Fix::safe),
                ),
                (Context::OnError, "fail_workflow") => {
                    ("a task without `on_error` already fails the workflow", None)
                }
                _ => return None,
            };
            ("NIKA-PARSE-005", help, fix)
        }
    };
    let mut finding = Diagnostic::new(code, entry.key.span(), format!("`{key}` is not a key here"));
    finding.also = Some("NIKA-PARSE-005").filter(|_| code.starts_with("NIKA-VALUES"));
    Some(finding.with_help(help).with_fix(fix))
}

fn comment_out(map: Node<'_>, entry: Entry<'_>) -> Option<Fix> {
    if map.style() != Style::Block {
        return None;
    }
    let (text, span) = (map.document().text(), entry.span());
    let line = edit::line_at(text, span.start);
    let stands_alone = span.end <= line.end && text[line.start..span.start].trim().is_empty();
    stands_alone.then(|| Fix::safe("Make it a comment", vec![Edit::insert(span.start, "# ")]))
}

fn workflow_key(root: Node<'_>, entry: Entry<'_>) -> Option<Fix> {
    let name = entry
        .value
        .get("id")
        .unwrap_or(entry.value)
        .as_str()
        .filter(|name| is_id(name, b'-'))?;
    let mark = root.get("nika").filter(|mark| mark.text() == "v1")?;
    let mut removal = edit::remove(root, entry);
    if let Some(description) = entry
        .value
        .get("description")
        .filter(|_| root.style() == Style::Block)
    {
        let newline = edit::newline(root.document().text());
        removal.text.extend(
            description
                .text()
                .lines()
                .flat_map(|line| ["# ", line, newline]),
        );
    }
    Some(Fix::safe(
        "Move the name to `nika`",
        vec![Edit::replace(mark.span(), name), removal],
    ))
}

/// `depends_on` let a skipped producer through and gave way to `when`. `after` does neither.
fn depends_on(task: Node<'_>, entry: Entry<'_>) -> Option<Fix> {
    let tasks = task.document().root()?.get("tasks")?;
    let names: Vec<&str> = entry
        .value
        .items()
        .map(Node::as_str)
        .collect::<Option<_>>()?;
    if entry.value.kind() != Kind::List
        || task.get("after").is_some()
        || !names.iter().all(|name| is_id(name, b'_'))
    {
        return None;
    }
    if names.is_empty() {
        return Some(Fix::safe(
            "Remove `depends_on`",
            vec![edit::remove(task, entry)],
        ));
    }
    let never_skips = |name: &&str| {
        tasks.get(name).is_some_and(|producer| {
            let skips_errors = producer
                .get("on_error")
                .and_then(|on_error| on_error.get("skip"));
            producer
                .get("when")
                .or(producer.get("for_each"))
                .or(skips_errors)
                .is_none()
        })
    };
    let waits: Vec<String> = names
        .iter()
        .map(|name| format!("{name}: success"))
        .collect();
    let has_comment = task.document().text()[entry.span().range()].contains('#');
    Some(Fix {
        title: "Wait with `after`".to_owned(),
        edits: vec![Edit::replace(
            entry.span(),
            format!("after: {{ {} }}", waits.join(", ")),
        )],
        safe: !has_comment
            && task.get("when").is_none()
            && names.len() <= 64
            && names.iter().all(never_skips),
    })
}

pub(super) fn task_list(entry: Entry<'_>) -> Diagnostic {
    let text = entry.value.document().text();
    let key_by_id = |task: Node<'_>| {
        let id = task
            .entries()
            .next()
            .filter(|id| id.key.text() == "id" && task.style() == Style::Block)?;
        let line = edit::line_at(text, id.key.span().start);
        let lead = &text[line.start..id.key.span().start];
        let dash = lead.find('-').filter(|_| lead.trim() == "-")?;
        // A list may stand level with its key, and a map may not.
        let indent = if dash == 0 { " " } else { "" };
        Some(Edit::replace(
            Span::new(line.start + dash, id.value.span().end),
            format!("{indent}{}:", id.value.as_str()?),
        ))
    };
    let edits = entry
        .value
        .items()
        .map(key_by_id)
        .collect::<Option<Vec<_>>>()
        .filter(|edits| !edits.is_empty());
    Diagnostic::new(
        "NIKA-PARSE-022",
        entry.key.span(),
        "`tasks` is a map from ids to tasks, not a list",
    )
    .with_help("write `NAME:` in place of `- id: NAME`")
    .with_fix(edits.map(|edits| Fix::safe("Key the tasks by id", edits)))
}

pub(super) fn unknown_predicate(entry: Entry<'_>) -> Diagnostic {
    let word = entry.value.name();
    let message = if word.is_empty() {
        format!("`{}` needs an outcome to wait for", entry.key.text())
    } else {
        format!("`{word}` is not an outcome to wait for")
    };
    let finding = Diagnostic::new("NIKA-DAG-005", focus(entry), message).answering_to(SHAPE);
    let current = match word.as_str() {
        "succeeded" => "success",
        "failed" => "failure",
        _ => return finding.suggesting(&word, Predicate::ALL.map(Predicate::as_str)),
    };
    let fix = Fix::safe(
        format!("Change to `{current}`"),
        vec![Edit::replace(word.span, current)],
    );
    finding
        .with_help(format!("write `{current}`"))
        .with_fix(fix)
}

/// What to call in place of a builtin that the language no longer has.
pub(super) fn successor(builtin: &str) -> Option<&'static str> {
    Some(match builtin.strip_prefix("nika:")? {
        "sleep" => "use `nika:wait` with `duration`",
        "wait_until" => "use `nika:wait` with `until`",
        "csv_to_json" | "json_to_csv" => "use `nika:convert` with `from` and `to`",
        "json_verify" | "yaml_validate" => "use `nika:validate`",
        "cost" | "records" | "dag_info" | "threads" => "use `nika:inspect` with this as its `view`",
        _ => return None,
    })
}

/// Moves a bare collection under `items`, with the settings that used to stand beside it.
pub(super) fn bare_for_each(task: Node<'_>, entry: Entry<'_>) -> Option<Fix> {
    let (text, items) = (task.document().text(), entry.value);
    let written = match items.style() {
        Style::Flow => text[items.span().range()].to_owned(),
        Style::Block | Style::Literal | Style::Folded => return None,
        _ => edit::quote(items.as_str()?),
    };
    let settings = ["max_parallel", "fail_fast"]
        .into_iter()
        .filter_map(|key| task.entry(key));
    let mut parts = vec![format!("items: {written}")];
    parts.extend(
        settings
            .clone()
            .map(|setting| text[setting.span().range()].to_owned()),
    );
    let mut edits = vec![Edit::replace(
        items.span(),
        format!("{{ {} }}", parts.join(", ")),
    )];
    if task.style() == Style::Flow && parts.len() > 1 {
        return None;
    }
    edits.extend(settings.map(|setting| edit::remove(task, setting)));
    Some(Fix::safe("Put the list under `items`", edits))
}
