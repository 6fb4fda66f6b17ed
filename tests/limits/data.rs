//! Data that a builtin or a command reads.

use holdpoint_test_support::Project;

use crate::capped::{assert_fails, write_vast};

/// A workflow that reads `out/data`, and converts it.
fn converting(from: &str) -> Project {
    let to = if from == "json" { "yaml" } else { "json" };
    let tasks = r#"
tasks:
  read: { invoke: { tool: "nika:read", args: { path: out/data } } }
  convert:
    with: { text: "${{ tasks.read.output }}" }
    invoke: { tool: "nika:convert", args: { input: "${{ with.text }}", FORMATS } }
"#;
    Project::new().with_flow(&tasks.replace("FORMATS", &format!("from: {from}, to: {to}")))
}

#[test]
fn a_file_has_a_size() {
    let project = converting("json");
    write_vast(&project, "out/data");
    assert_fails(&project, "64 MiB");
}

#[test]
fn a_document_has_a_depth_and_a_number_of_values() {
    let level = |n: usize| format!("a{0}: &a{0} [*a{n}, *a{n}]\n", n + 1);
    let aliases = format!("a0: &a0 x\n{}", (0..60).map(level).collect::<String>());
    let long_aliases = format!("[&a {}{}]", "x".repeat(1 << 20), ", *a".repeat(2000));
    let deep = "[".repeat(100_000);
    // As values, these would take more than the cap.
    let many = format!("[{}0]", "[[[[0]]]],".repeat(1_000_001));
    for (from, text, words) in [
        ("yaml", aliases, "more than 5000000 nodes"),
        ("yaml", long_aliases, "more than 64 MiB of text"),
        ("yaml", "- ".repeat(100_000), "more than 64 deep"),
        ("yaml", deep.clone(), "more than 64 deep"),
        ("json", deep, "more than 100 deep"),
        ("toml", format!("a = {many}"), "8 MiB"),
        ("json", many, "more than 5000000 values"),
        ("csv", ",".repeat(5_000_001), "more than 5000000 cells"),
    ] {
        assert_fails(&converting(from).with_file("out/data", text), words);
    }
}

#[test]
fn a_command_has_a_size_of_output() {
    let project = Project::new().with_flow("tasks: { only: { exec: { command: [yes] } } }");
    assert_fails(&project, "64 MiB");
}

#[test]
fn a_jq_program_has_a_stack_and_a_size_of_result() {
    for (program, words) in [
        ("def f: 1 + f; f", "64 MiB of stack"),
        (
            "reduce range(40) as $i (\"x\" * 100000; [., .])",
            "over 64 MiB",
        ),
    ] {
        let call = format!("{{ tool: 'nika:jq', args: {{ expression: '{program}' }} }}");
        let project = Project::new().with_flow(&format!("tasks: {{ only: {{ invoke: {call} }} }}"));
        assert_fails(&project, words);
    }
}
