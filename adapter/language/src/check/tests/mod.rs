//! The checker, driven as its callers drive it: tiny workflows in, findings out.

mod files;
mod fixes;
mod rules;

use std::path::Path;

use super::{Checked, check, parse};
use crate::model::{EdgeKind, Predicate};
use crate::{Diagnostic, MemoryFiles, Workflow, expr};

/// A workflow with these lines under `tasks`, each indented once. `RUN` stands for a plain verb.
fn workflow(head: &str, tasks: &str) -> String {
    let tasks = tasks
        .replace('\n', "\n  ")
        .replace("RUN", "infer: { prompt: x }");
    format!("nika: t\n{head}\ntasks:\n  {tasks}\n")
}

/// Each finding's code, and the text that it points at.
fn located<'a>(text: &'a str, findings: &[Diagnostic]) -> Vec<(&'static str, &'a str)> {
    let locate = |finding: &Diagnostic| {
        (
            finding.code.trim_start_matches("NIKA-"),
            &text[finding.span.range()],
        )
    };
    findings.iter().map(locate).collect()
}

fn check_with(text: &str, others: &[(&str, &str)]) -> Checked {
    let mut files = MemoryFiles::default();
    for (path, text) in others {
        files.insert(path, *text);
    }
    check(Path::new("flows/main.nika"), text, &files)
}

fn sound(text: &str) -> Workflow {
    let (workflow, findings) = parse(text);
    assert_eq!(findings, []);
    workflow
}

#[test]
fn edges_come_from_bindings_groups_and_after() {
    let workflow = sound(&workflow(
        "",
        r#"last: { with: { a: "${{ has(tasks.a.error) ? tasks.a.status : tasks.b.output }}", g: "${{ group.g }}" }, after: { b: success }, RUN }
tidy: { after: { a: unwind }, with: { s: "${{ tasks.a.status }}" }, RUN }
b: { after: { a: terminal }, group: g, RUN }
a: { RUN }"#,
    ));
    let name = |id| workflow[id].name.as_str();
    let edges = workflow.tasks[0]
        .edges
        .iter()
        .map(|edge| (name(edge.from), edge.kind));
    assert_eq!(
        edges.collect::<Vec<_>>(),
        [
            ("a", EdgeKind::FailureObservation),
            ("a", EdgeKind::TerminalObservation),
            ("b", EdgeKind::Value),
            ("b", EdgeKind::FanIn),
            ("b", EdgeKind::Control(Predicate::Success)),
        ]
    );
    let names = |ids: &[_]| ids.iter().copied().map(name).collect::<Vec<_>>();
    assert_eq!(names(&workflow.order), ["a", "b", "last", "tidy"]);
    assert_eq!(names(&workflow.tasks[3].dependants), ["last", "b"]);
    assert_eq!(names(&workflow.tasks[3].cleanups), ["tidy"]);
}

#[test]
fn the_digest_follows_meaning_and_not_layout() {
    let digest = |tasks| sound(&workflow("", tasks)).digest();
    let flow = digest("a: { timeout: '1s', infer: { prompt: \"x\\n\" } }");
    assert_eq!(
        flow,
        digest("a: # why\n  infer:\n    prompt: |\n      x\n  timeout: 1s")
    );
    assert_ne!(flow, digest("a: { timeout: '1s', infer: { prompt: x } }"));
}

#[test]
fn types_follow_bindings_and_items_to_their_producer() {
    let workflow = sound(&workflow(
        "const: { n: [1, 2.5] }",
        r#"a: { RUN, returns: { array: { object: { url: uri, tags: { optional: { array: string } } } } } }
b: { with: { pages: "${{ tasks.a.output }}" }, for_each: { items: "${{ with.pages }}" }, RUN }"#,
    ));
    for (text, expected) in [
        ("item", "{url: uri, tags?: [string]}"),
        ("with.pages[index].tags[0]", "string"),
        ("tasks.b.output", "[string]"),
        ("const", "{n: [number]}"),
        ("size(item.tags) > 0 ? item.url : null", "uri | null"),
        ("item.nothing", "unknown"),
    ] {
        let ty = workflow.type_of(workflow.task("b"), &expr::parse(text).unwrap());
        assert_eq!(ty.to_string(), expected);
    }
}

#[test]
fn a_broken_line_is_one_finding_and_hides_no_other() {
    let text = workflow(
        "inputs:\n  topic: { type: string",
        "a:\n  infer:\n    prompt: [x\nb: { infer: { prompt: \"${{ inputs.topic }} ${{ const.no }}\" } }",
    );
    let codes: Vec<_> = parse(&text).1.iter().map(|finding| finding.code).collect();
    assert_eq!(codes, ["NIKA-PARSE-001", "NIKA-PARSE-001", "NIKA-VAR-001"]);
}

#[test]
fn damaged_workflows_never_panic_and_their_fixes_stay_in_bounds() {
    let text = fixes::DATED.to_owned() + "outputs:\n  é: ${{ tasks.a.output[0].x }}\n";
    let pieces = [
        "", "é", "\n", ": ", "\"", "{", "[", "- ", "  ", "${{ ", " }}", "#", "item", "with.a",
        "tasks.a", "|\n", "\r\n",
    ];
    let fixed = super::fix(
        Path::new("t.nika"),
        &text,
        &MemoryFiles::default(),
        Checked::safe_fixes,
    )
    .checked;
    let mut random = fastrand::Rng::with_seed(3);
    for round in 0..1_500 {
        let mut text = [&text, fixed.workflow.text()][round % 2].to_owned();
        for _ in 0..random.usize(1..4) {
            let start = text.floor_char_boundary(random.usize(..=text.len()));
            let end = text.floor_char_boundary(start + random.usize(..8));
            text.replace_range(start..end, random.choice(pieces).unwrap());
        }
        let checked = check_with(&text, &[]);
        for finding in checked.errors.iter().chain(&checked.lints) {
            let edits = finding
                .fixes
                .iter()
                .flat_map(|fix| &fix.edits)
                .map(|edit| edit.span);
            assert!(
                edits
                    .chain([finding.span])
                    .all(|span| text.get(span.range()).is_some()),
                "{text}"
            );
        }
    }
}
