//! Fixes: what they write, and that they keep comments and line endings.

use std::path::Path;

use super::{check_with, workflow};
use crate::{Checked, MemoryFiles, edit, fix};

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
      a_n: \"${{ tasks.a.n }}\"
      a: \"${{ tasks.a.output }}\"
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
