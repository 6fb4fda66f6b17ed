//! Each law, on the smallest workflows that keep and break it.

mod gates;
mod secrets;

use std::path::Path;

use serde_json::json;

use super::infer_permits;
use crate::{Checked, MemoryFiles};

pub(super) const ANY: &str =
    "permits: { exec: true, tools: ['**'], net: { http: ['*'] }, fs: { write: ['**'] } }";
const LEAKY: &str =
    "permits: { tools: ['**'], net: { http: ['*'] }, fs: { read: [data], write: ['**'] } }";
const ASK: &str = "ask: { invoke: { tool: 'nika:prompt', args: { message: ok } } }";
const GET: &str = "invoke: { tool: 'nika:fetch', args: { url: 'https://example.com' } }";
const RUN: &str = "exec: { command: [run] }";
const SAVE: &str = "invoke: { tool: 'nika:write', args: { path: out, content: '${{ with.x }}' } }";
const APPROVED: &str = "with: { go: '${{ tasks.ask.output }}' }, when: '${{ with.go == true }}'";

/// Checks a workflow with these top-level keys and one task on each line.
pub(crate) fn check(head: &str, tasks: &[&str]) -> Checked {
    let mut files = MemoryFiles::default();
    files.insert(
        "child.nika",
        format!("nika: child\npermits: {{ exec: [run] }}\ntasks:\n  go: {{ {RUN} }}\n"),
    );
    let ask = ASK.replace("{ invoke", "{ after: { go: success }, invoke");
    for (name, tasks) in [
        (
            "asks_first",
            format!("{ASK}\n  go: {{ {APPROVED}, {RUN} }}"),
        ),
        ("asks_last", format!("{ask}\n  go: {{ {RUN} }}")),
        (
            "asks_never",
            format!(
                "{}\n  go: {{ {RUN} }}",
                ASK.replace("{ invoke", "{ when: false, invoke")
            ),
        ),
    ] {
        let text = format!("nika: child\npermits: {{ exec: [run] }}\ntasks:\n  {tasks}\n");
        files.insert(format!("{name}.nika"), text);
    }
    let text = format!("nika: test\n{head}\ntasks:\n  {}\n", tasks.join("\n  "));
    crate::check(Path::new("test.nika"), &text, &files)
}

#[track_caller]
fn expect(head: &str, tasks: &[&str], codes: &[&str]) {
    let errors = check(head, tasks).errors;
    let found: Vec<_> = errors
        .iter()
        .map(|error| error.code.trim_start_matches("NIKA-"))
        .collect();
    assert_eq!(found, codes, "{tasks:#?}\n{errors:#?}");
}

fn call(tool: &str, args: &str) -> String {
    format!("a: {{ invoke: {{ tool: 'nika:{tool}', args: {{ {args} }} }} }}")
}

#[test]
fn pure_builtins_need_no_permit_and_others_need_each_of_theirs() {
    expect("permits: {}", &[&call("jq", "expression: '.'")], &[]);
    let edit = call("edit", "path: a, find: b, replace: c");
    expect("", &[&edit], &["AUTH-006"]);
    expect(
        "permits: { tools: ['nika:edit'], fs: { write: [a] } }",
        &[&edit],
        &["SEC-004"],
    );
    expect(
        "permits: { tools: ['nika:*'], fs: { read: [a], write: [a] } }",
        &[&edit],
        &[],
    );
}

#[test]
fn an_agent_is_offered_no_tool_outside_the_permits() {
    let agent = |tools: &str| format!("a: {{ agent: {{ prompt: go, tools: [{tools}] }} }}");
    let permits = "permits: { tools: ['nika:read', 'mcp:db/*'] }";
    expect(
        permits,
        &[&agent("'nika:read', 'nika:done', 'mcp:db/get_*'")],
        &[],
    );
    expect(permits, &[&agent("'nika:*'")], &["SEC-004"]);
    expect(permits, &[&agent("'mcp:web/*'")], &["SEC-004"]);
    expect(permits, &[&agent("'nika:write', '!nika:write'")], &[]);
}

#[test]
fn a_child_needs_its_callers_permit_too() {
    let call = "a: { invoke: { workflow: child.nika } }";
    expect("permits: { exec: [run] }", &[call], &[]);
    expect("permits: { exec: [other] }", &[call], &["COMP-002"]);
    let again = "b: { after: { ask: success }, invoke: { workflow: child.nika } }";
    expect("permits: {}", &[ASK, call, again], &["COMP-002", "SEC-014"]);
}

#[test]
fn a_lift_never_widens_the_permits() {
    let head = "inputs: { p: { type: string, default: other } }\npermits: { tools: ['**'], fs: { read: [data] } }";
    let read = "with: { p: '${{ inputs.p }}' }, invoke: { tool: 'nika:read', args: { path: '${{ with.p }}' } }";
    expect(head, &[&format!("a: {{ {read} }}")], &["AUTH-008"]);
    expect(
        head,
        &[&format!(
            "a: {{ {read}, lift: [{{ law: taint, from: inputs.p, because: mine }}] }}"
        )],
        &["SEC-004"],
    );
}

#[test]
fn loopback_must_be_named() {
    let fetch = call("fetch", "url: 'http://localhost:8000'");
    expect(ANY, &[&fetch], &["SEC-005"]);
    expect(
        "permits: { tools: ['**'], net: { http: [localhost] } }",
        &[&fetch],
        &[],
    );
    assert!(
        infer_permits(&check("", &[&fetch]).workflow)
            .permits
            .hosts
            .is_empty()
    );
}

#[test]
fn inference_outlines_what_is_computed() {
    let fan = "a: { for_each: { items: [one.example, two.example] }, invoke: { tool: 'nika:fetch', args: { url: 'https://${{ item }}/' } } }";
    let save = "b: { with: { x: '${{ tasks.a.status }}' }, invoke: { tool: 'nika:write', args: { path: 'out/${{ with.x }}.md', content: c } } }";
    let expected = json!({"fs": {"write": ["out/*.md"]}, "net": {"http": ["one.example", "two.example"]}, "tools": ["nika:fetch", "nika:write"]});
    assert_eq!(
        infer_permits(&check("", &[fan, save]).workflow)
            .permits
            .to_json(),
        expected
    );
}

#[test]
fn no_program_follows_the_network_by_any_route() {
    let get = format!("a: {{ {GET} }}");
    let errors = check(
        ANY,
        &[
            &get,
            "b: { after: { a: terminal }, infer: { prompt: p } }",
            &format!("c: {{ after: {{ b: success }}, {RUN} }}"),
        ],
    )
    .errors;
    assert!(
        errors.len() == 1 && errors[0].message.ends_with("a → b → c"),
        "{errors:#?}"
    );
    expect(
        ANY,
        &[&get, &format!("b: {{ after: {{ a: unwind }}, {RUN} }}")],
        &[],
    );
    expect(
        ANY,
        &[
            &get,
            "b: { after: { a: unwind }, exec: { command: [run, '${{ tasks.a.output }}'] } }",
        ],
        &["SEC-015"],
    );
}

#[test]
fn changes_to_one_file_must_be_ordered() {
    let head = format!("{ANY}\nconst: {{ path: ./out }}");
    let write = call("write", "path: out, content: c");
    let remove = |keys: &str| {
        format!(
            "c: {{ {keys} invoke: {{ tool: 'nika:remove_file', args: {{ path: '${{{{ const.path }}}}' }} }} }}"
        )
    };
    let between = "b: { after: { a: success }, infer: { prompt: p } }";
    expect(&head, &[&write, between, &remove("")], &["SEC-012"]);
    expect(
        &head,
        &[&write, between, &remove("after: { b: success },")],
        &[],
    );
    expect(
        &head,
        &[&write, &remove("after: { a: unwind },")],
        &["SEC-012"],
    );
    let computed = remove("for_each: { items: [path] },").replace("const.path", "const[item]");
    expect(&head, &[&computed], &[]);
    expect(
        &head,
        &[&remove("for_each: { items: [1, 2] },")],
        &["SEC-012"],
    );
}

#[test]
fn a_contradiction_is_found_among_at_most_six_statuses() {
    for (count, codes) in [(6, &["DAG-006"][..]), (7, &[])] {
        let each = |pattern: &str, separator| {
            (0..count)
                .map(|n| pattern.replace('N', &n.to_string()))
                .collect::<Vec<_>>()
                .join(separator)
        };
        let (with, when) = (
            each("sN: '${{ tasks.tN.status }}'", ", "),
            each("with.sN == \"skipped\"", " || "),
        );
        let last = format!(
            "z: {{ with: {{ {with} }}, when: '${{{{ {when} }}}}', infer: {{ prompt: p }} }}"
        );
        expect(
            "",
            &[&each("tN: { infer: { prompt: p } }", "\n  "), &last],
            codes,
        );
    }
}

#[test]
fn arguments_are_judged_as_far_as_they_are_written() {
    let head = format!("{ANY}\ninputs: {{ x: {{ type: string }} }}");
    for (tool, args, codes) in [
        (
            "fetch",
            "url: 'https://a.example', mode: '${{ inputs.x }}', jq: '.'",
            &[][..],
        ),
        (
            "fetch",
            "url: 'https://a.example', mode: selector",
            &["BUILTIN-001"],
        ),
        (
            "fetch",
            "url: 'https://a.example', response: { accept: [200, 200] }",
            &["BUILTIN-001"],
        ),
        (
            "fetch",
            "url: 'https://a.example', mode: jq, jq: 'env.HOME'",
            &["VAR-005"],
        ),
        (
            "prompt",
            "message: m, mode: choice, choices: [a], default: b",
            &["BUILTIN-001"],
        ),
        (
            "prompt",
            "message: m, mode: choice, choices: ['${{ inputs.x }}'], default: b",
            &[],
        ),
        ("remove_file", "path: out/.", &["BUILTIN-001"]),
        ("compose", "workflow_yaml: x", &["BUILTIN-COMPOSE-001"]),
    ] {
        expect(&head, &[&call(tool, args)], codes);
    }
    expect(
        "run: { entropy: none }",
        &[&call("uuid", "")],
        &["PARSE-028"],
    );
    expect(
        ANY,
        &["a: { exec: { command: [rm, -r, ../no-such-folder] } }"],
        &["SEC-001"],
    );
}
