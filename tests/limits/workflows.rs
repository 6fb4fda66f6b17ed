//! Workflow files, which are refused before anything runs.

use holdpoint_test_support::Project;

use crate::capped::{run, write_vast};

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

#[test]
fn a_workflow_has_a_size() {
    let project = Project::new();
    write_vast(&project, "flow.nika");
    run(&project).assert_status(2).assert_says("1 MiB");
}

#[test]
fn a_small_workflow_cannot_stand_for_a_vast_one() {
    let members = lines(1001, |n| {
        format!("  a{n}: {{ group: all, infer: {{ prompt: hi }} }}")
    });
    let fold = r#"{ with: { all: "${{ group.all }}" }, infer: { prompt: hi } }"#;
    let folds = lines(1000, |n| format!("  b{n}: {fold}"));
    let aliases = lines(30, |n| format!("  a{0}: &a{0} [*a{n}, *a{n}]", n + 1));
    let prompt = |text: String| format!("tasks:\n  a:\n    infer:\n      prompt: {text}\n");
    let nested = |open: &str, close: &str| open.repeat(20_000) + "1" + &close.repeat(20_000);
    for (body, words) in [
        (format!("tasks:\n{members}{folds}"), "at most 1000000 edges"),
        (format!("const:\n  a0: &a0 x\n{aliases}"), "alias"),
        (prompt(nested("[", "]")), "at most 64 deep"),
        (
            prompt(format!("${{{{ {} }}}}", nested("(", ")"))),
            "at most 64 deep",
        ),
        (prompt("x".repeat(65_537)), "the limit is 65536"),
    ] {
        let project = Project::new().with_flow(&body);
        run(&project).assert_status(2).assert_says(words);
    }
}

#[test]
fn children_have_a_number_and_a_depth() {
    let call = |n: usize| format!("  t{n}: {{ invoke: {{ workflow: ./{n}.nika }} }}");
    let leaf = "tasks: { only: { infer: { prompt: hi } } }";
    let wide = Project::new().with_flow(&format!("tasks:\n{}", lines(1001, call)));
    let wide = (0..1001).fold(wide, |all, n| {
        all.with_named_flow(&format!("{n}.nika"), leaf)
    });
    run(&wide)
        .assert_status(2)
        .assert_says("at most 1000 files");

    let link = |n: usize| format!("tasks:\n{}", call(n));
    let deep = (0..20).fold(Project::new().with_flow(&link(0)), |all, n| {
        all.with_named_flow(&format!("{n}.nika"), &link(n + 1))
    });
    let deep = deep.with_named_flow("20.nika", leaf);
    run(&deep).assert_status(2).assert_says("at most 16 deep");
}
