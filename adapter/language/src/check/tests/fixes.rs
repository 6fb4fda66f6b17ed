//! Fixes: what they write, and that they keep comments and line endings.

use std::path::Path;

use super::{check_with, workflow};
use crate::{Checked, Fix, MemoryFiles, edit, fix};

pub(super) const DATED: &str = "\u{feff}nika: v1
workflow: report
description: Weekly
inputs: { on: { type: boolean, default: true } }
permits: { exec: [sleep] }
tasks:
  - id: a # first
    exec: { command: [sleep, 1] }
    output: { n: length }
  - id: b
    # Waits.
    depends_on: [a]
    for_each: ${{ tasks.a.n }}
    max_parallel: 2
    infer:
      prompt: |
        ${{ tasks.a.output[0] }} ${{ tasks.a.output[1] }}
  - id: c
    after: { b: succeeded }
    with:
      b: 1 # taken
    when: inputs.on == true
    infer: { prompt: \"${{ tasks.b.output }}\" }
";

const MIGRATED: &str = "nika: report
# description: Weekly
inputs: { on: { type: bool, default: true } }
permits: { exec: [sleep] }
tasks:
  a: # first
    exec: { command: [sleep, \"1\"] }
    extract: { n: length }
  b:
    with:
      a: \"${{ tasks.a.output }}\"
      a_n: \"${{ tasks.a.n }}\"
    # Waits.
    after: { a: success }
    for_each: { items: \"${{ with.a_n }}\", max_parallel: 2 }
    infer:
      prompt: |
        ${{ with.a[0] }} ${{ with.a[1] }}
  c:
    after: { b: success }
    with:
      b: 1 # taken
      b_value: \"${{ tasks.b.output }}\"
    when: \"${{ inputs.on == true }}\"
    infer: { prompt: \"${{ with.b_value }}\" }
";

fn fixed(text: &str) -> String {
    fix(
        Path::new("t.nika"),
        text,
        &MemoryFiles::default(),
        Checked::safe_fixes,
    )
    .checked
    .workflow
    .text()
    .to_owned()
}

#[test]
fn a_dated_workflow_is_migrated_whole() {
    for newline in ["\n", "\r\n", "\r"] {
        assert_eq!(
            fixed(&DATED.replace('\n', newline)),
            MIGRATED.replace('\n', newline)
        );
    }
    assert_eq!(check_with(MIGRATED, &[]).errors, []);
}

#[test]
fn hoisting_works_in_braces_and_reuses_a_binding() {
    let reading = |with: &str, name: &str| {
        workflow(
            "",
            &format!("a: {{ RUN }}\nb: {{ {with}infer: {{ prompt: '${{{{ {name} }}}}' }} }}"),
        )
    };
    let bound = |name| format!("with: {{ {name}: \"${{{{ tasks.a.output }}}}\" }}, ");
    assert_eq!(
        fixed(&reading("", "tasks.a.output")),
        reading(&bound("a"), "with.a")
    );
    assert_eq!(
        fixed(&reading(&bound("mine"), "tasks.a.output")),
        reading(&bound("mine"), "with.mine")
    );
}

#[test]
fn a_guess_is_offered_and_never_made_unasked() {
    for (tasks, wrong, meant) in [
        (
            "build: { RUN }\nb: { after: { biuld: success }, RUN }",
            "biuld",
            "build",
        ),
        (
            "a: { when: false, RUN }\nb: { depends_on: [a], RUN }",
            "depends_on: [a]",
            "after: { a: success }",
        ),
        (
            "a: { with: { x: 1 }, infer: { prompt: '${{ vars.x }}' } }",
            "vars",
            "with",
        ),
        ("a: { infer: { prompt: x, max_tokens: '9' } }", "'9'", "9"),
        ("a:\n  infer:\u{a0}{ prompt: x }", "\u{a0}", " "),
    ] {
        let text = workflow("", tasks);
        assert_eq!(fixed(&text), text);
        let errors = check_with(&text, &[]).errors;
        let offered = errors.iter().find_map(|error| error.fixes.first()).unwrap();
        assert_eq!(
            edit::apply(&text, &offered.edits),
            text.replace(wrong, meant)
        );
    }
}

#[test]
fn no_guess_is_offered_that_would_be_another_error() {
    for tasks in [
        "a: { invoke: { tool: 'nika:sleep' } }",
        "a: { invoke: { tool: 'nika:steep' } }",
        "a: { infer: { prompt: x, max_tokens: 1, max_token: 2 } }",
        "a: { infer: { prompt: { file: x, fil: y } } }",
        "a: { infer: { prompt: x, temperature: '3' } }",
        "a: { infer: { prompt: x, max_tokens: '0' } }",
        "a: { invoke: { workflow: c.nika, args: { topic: x, topc: y } } }",
        "draft: { after: { drat: success }, RUN }",
        "a: { after: { publsh: success }, RUN }\npublish: { after: { a: success }, RUN }",
        "a: { with: { x: '${{ tasks.publsh.output }}' }, RUN }\npublish: { after: { a: success }, RUN }",
        "build: { RUN }\nb: { after: { build: success, biuld: success }, RUN }",
    ] {
        let child = workflow("inputs: { topic: { type: string } }", "a: { RUN }");
        let text = workflow("permits: { fs: { read: [x] } }", tasks);
        let errors = check_with(&text, &[("flows/c.nika", &child), ("flows/x", "x")]).errors;
        assert_eq!(errors.len(), 1, "{errors:?}");
        assert_eq!(errors[0].fixes, [], "{tasks}");
    }
}

#[test]
fn two_guesses_never_make_one_key_twice() {
    let text = workflow("", "a: { infer: { promt: x, prmpt: y } }");
    let fixed = fix(
        Path::new("t.nika"),
        &text,
        &MemoryFiles::default(),
        |checked| {
            checked
                .errors
                .iter()
                .flat_map(|error| &error.fixes)
                .collect()
        },
    );
    assert_eq!(
        fixed.checked.workflow.text(),
        text.replace("promt", "prompt")
    );
}

#[test]
fn the_fix_that_would_close_a_cycle_is_the_only_one_left_out() {
    let reading = |task, other| {
        format!("{task}: {{ infer: {{ prompt: '${{{{ tasks.{other}.output }}}}' }} }}")
    };
    let tasks = [reading("a", "b"), reading("b", "a"), reading("c", "a")];
    let text = fixed(&workflow("", &tasks.join("\n")));
    let errors = check_with(&text, &[]).errors;
    let left = errors
        .iter()
        .map(|error| (error.code, error.task.as_deref()));
    assert_eq!(left.collect::<Vec<_>>(), [("NIKA-VAR-021", Some("b"))]);
}

/// The fix for `b`, which has these keys and reads these two values where it may not.
fn hoisting(keys: &str, [one, other]: [&str; 2]) -> (Checked, Option<Fix>) {
    let prompt = format!("${{{{ {one} }}}} ${{{{ {other} }}}}");
    let tasks = format!(
        "a: {{ RUN }}\nb: {{ {keys} infer: {{ prompt: '{prompt}' }} }}\nc: {{ after: {{ b: success }}, group: g, RUN }}"
    );
    let checked = check_with(&workflow("", &tasks), &[]);
    let fix = checked
        .errors
        .iter()
        .find_map(|error| error.fixes.first())
        .cloned();
    (checked, fix)
}

#[test]
fn hoisting_always_leaves_fewer_errors_and_a_task_that_can_run() {
    let reads = [
        "tasks.a.output",
        "tasks.a.error",
        "tasks.a.status",
        "tasks.a.outptu",
        "tasks.b.output",
        "tasks.c.output",
        "tasks.none.output",
        "group.g",
        "group.none",
    ];
    let pairs = reads
        .iter()
        .flat_map(|&one| reads.map(|other| [one, other]));
    let mut offered = 0;
    for keys in [
        "",
        "after: { a: success },",
        "after: { a: failure },",
        "after: { a: terminal },",
    ] {
        for pair in pairs.clone() {
            let (before, Some(fix)) = hoisting(keys, pair) else {
                continue;
            };
            let text = edit::apply(before.workflow.text(), &fix.edits);
            let after = check_with(&text, &[]);
            assert!(after.errors.len() < before.errors.len(), "{text}");
            assert!(
                after
                    .errors
                    .iter()
                    .all(|error| error.code == "NIKA-VAR-021"),
                "{text}"
            );
            assert!(
                after.lints.iter().all(|lint| lint.code != "doomed/002"),
                "{text}"
            );
            offered += 1;
        }
    }
    assert!(offered > 100);
}

#[test]
fn hoisting_is_a_persons_choice_where_it_narrows_a_wait() {
    let is_safe = |keys, read| hoisting(keys, [read; 2]).1.map(|fix| fix.safe);
    assert_eq!(
        is_safe("after: { a: success },", "tasks.a.output"),
        Some(true)
    );
    assert_eq!(
        is_safe("after: { a: terminal },", "tasks.a.status"),
        Some(true)
    );
    assert_eq!(
        is_safe("after: { a: terminal },", "tasks.a.output"),
        Some(false)
    );
}

#[test]
fn hoisting_is_a_persons_choice_where_one_read_narrows_another() {
    let is_safe = |keys, reads| hoisting(keys, reads).1.map(|fix| fix.safe);
    let on_failure = "when: \"${{ tasks.a.status == 'failure' }}\",";
    assert_eq!(is_safe(on_failure, ["tasks.a.output"; 2]), Some(false));
    assert_eq!(is_safe(on_failure, ["tasks.a.cause"; 2]), Some(true));
    let both = ["tasks.a.status", "tasks.a.output"];
    assert_eq!(is_safe("", both), Some(false));
    assert_eq!(is_safe("after: { a: success },", both), Some(true));
}

#[test]
fn only_a_no_break_space_that_breaks_the_syntax_is_replaced() {
    for (tasks, mended) in [
        (
            "a: { infer: { promt: 'Oui~!' } }",
            "a: { infer: { prompt: 'Oui~!' } }",
        ),
        (
            "a: { infer: { promt: Note:~oui } }",
            "a: { infer: { prompt: Note:~oui } }",
        ),
        (
            "a: { infer: { prompt:~x, system: 'Oui~!' } }",
            "a: { infer: { prompt: x, system: 'Oui~!' } }",
        ),
        (
            "a: { infer: { prompt: '${{ 1~== 1 }}~!' } }",
            "a: { infer: { prompt: '${{ 1 == 1 }}~!' } }",
        ),
        (
            "a:\n  infer:\n    prompt: x\n~~~~system: 'Oui~!'",
            "a:\n  infer:\n    prompt: x\n    system: 'Oui~!'",
        ),
        (
            "a:\n  infer:\n    prompt: x\n    system:~'Oui~!'",
            "a:\n  infer:\n    prompt: x\n    system: 'Oui~!'",
        ),
    ] {
        let [text, mended] =
            [tasks, mended].map(|tasks| workflow("", &tasks.replace('~', "\u{a0}")));
        let errors = check_with(&text, &[]).errors;
        let offered = errors.iter().find_map(|error| error.fixes.first());
        assert_eq!(
            offered.map(|fix| edit::apply(&text, &fix.edits)),
            Some(mended),
            "{errors:?}"
        );
    }
}
