//! Each law, on the smallest workflows that keep and break it.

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
fn a_secret_goes_only_to_its_listed_destination() {
    let head = |egress: &str| {
        format!(
            "{ANY}\nsecrets: {{ key: {{ source: env, key: K, egress: [{egress}] }}, other: {{ source: env, key: O, egress: [{{ to: 'nika:notify' }}] }} }}"
        )
    };
    let send = |url: &str| {
        call(
            "fetch",
            &format!("url: '{url}', headers: {{ key: '${{{{ secrets.key }}}}' }}"),
        )
    };
    let to_api = head("{ to: 'nika:fetch', host: api.example }");
    expect(
        &head("{ to: exec }"),
        &[&send("https://api.example")],
        &["SEC-006"],
    );
    expect(&to_api, &[&send("https://api.example/${{ 1 }}")], &[]);
    expect(
        &to_api,
        &[&send("https://api.example${{ 1 }}")],
        &["SEC-006"],
    );
    expect(&to_api, &[&send("https://other.example")], &["SEC-006"]);
    let to_itself = head("{ to: 'nika:notify', host_from_self: true }");
    expect(
        &to_itself,
        &[&call("notify", "target: '${{ secrets.key }}', message: hi")],
        &[],
    );
    expect(
        &to_itself,
        &[&call(
            "notify",
            "target: '${{ secrets.key }}/x', message: hi",
        )],
        &["SEC-006"],
    );
    expect(
        &to_itself,
        &[&call(
            "notify",
            "target: '${{ secrets.key }}', message: '${{ secrets.other }}'",
        )],
        &["SEC-006"],
    );
}

#[test]
fn the_output_of_a_call_with_a_secret_stays_secret() {
    let head = format!(
        "{ANY}\nsecrets: {{ key: {{ source: env, key: K, egress: [{{ to: exec }}, {{ to: infer }}] }} }}"
    );
    let run = "a: { exec: { command: [run, '${{ secrets.key }}'] } }";
    let save = |from: &str| format!("c: {{ with: {{ x: '${{{{ tasks.{from} }}}}' }}, {SAVE} }}");
    let reshape = "b: { with: { x: '${{ tasks.a.output }}' }, invoke: { tool: 'nika:jq', args: { input: '${{ with.x }}', expression: '.' } } }";
    expect(&head, &[run, reshape], &["SEC-006"]);
    let head = head.replace("{ to: infer }", "{ to: infer }, { to: 'nika:jq' }");
    let errors = check(&head, &[run, reshape, &save("b.output")]).errors;
    assert!(
        errors.len() == 1 && errors[0].message.ends_with("secrets.key → a → b → c"),
        "{errors:#?}"
    );
    expect(&head, &[run, &save("a.status")], &[]);
    expect(
        &head,
        &[
            "a: { infer: { prompt: '${{ secrets.key }}' } }",
            &save("a.output"),
        ],
        &[],
    );
    expect(
        &head,
        &[
            &format!("a: {{ {RUN}, on_error: {{ recover: '${{{{ secrets.key }}}}' }} }}"),
            &save("a.output"),
        ],
        &["SEC-006"],
    );
    expect(
        &format!("{head}\noutputs: {{ x: '${{{{ tasks.a.output }}}}' }}"),
        &[run],
        &["SEC-007"],
    );
}

#[test]
fn a_leak_names_its_own_secret_among_those_with_one_clearance() {
    let secret = |name| format!("{name}: {{ source: env, key: K, egress: [{{ to: exec }}] }}");
    let head = format!(
        "{ANY}\nsecrets: {{ {}, {} }}\noutputs: {{ x: '${{{{ tasks.two.output }}}}', y: '${{{{ secrets.one }}}}' }}",
        secret("one"),
        secret("two")
    );
    let run =
        |name| format!("{name}: {{ exec: {{ command: [run, '${{{{ secrets.{name} }}}}'] }} }}");
    let errors = check(&head, &[&run("one"), &run("two")]).errors;
    let paths: Vec<_> = errors
        .iter()
        .filter_map(|error| Some(error.message.split_once(": ")?.1))
        .collect();
    assert_eq!(
        paths,
        ["secrets.two → two → outputs", "secrets.one → outputs"]
    );
}

#[test]
fn each_of_many_secrets_is_judged_by_its_own_egress() {
    let secret = |index: usize| {
        let sink = if index % 150 == 149 { "infer" } else { "exec" };
        format!(
            "s{index}: {{ source: env, key: K, egress: [{{ to: 'nika:log' }}, {{ to: {sink} }}] }}"
        )
    };
    let secrets: Vec<_> = (0..300).map(secret).collect();
    let head = format!("{ANY}\nsecrets: {{ {} }}", secrets.join(", "));
    let pair = |index| {
        let log = format!(
            "invoke: {{ tool: 'nika:log', args: {{ message: '${{{{ secrets.s{index} }}}}' }} }}"
        );
        let run = "exec: { command: [run], stdin: '${{ with.x }}' }";
        format!(
            "a{index}: {{ {log} }}\n  b{index}: {{ with: {{ x: '${{{{ tasks.a{index}.output }}}}' }}, {run} }}"
        )
    };
    let tasks: Vec<_> = (0..300).map(pair).collect();
    let errors = check(&head, &[&tasks.join("\n  ")]).errors;
    let paths = errors
        .iter()
        .filter_map(|it| it.message.rsplit(": ").next());
    assert_eq!(
        paths.collect::<Vec<_>>(),
        ["secrets.s149 → a149 → b149", "secrets.s299 → a299 → b299"]
    );
}

#[test]
fn the_one_gate_among_many_that_goes_untested_is_named() {
    for untested in [0, 127, 128, 299] {
        let gate = |index| ASK.replace("ask", &format!("g{index}"));
        let mut tasks: Vec<_> = (0..300).map(gate).collect();
        let bind = |index| format!("a{index}: '${{{{ tasks.g{index}.output }}}}'");
        let bindings: Vec<_> = (0..300).map(bind).collect();
        let tested = (0..300).filter(|&index| index != untested);
        let tests: Vec<_> = tested
            .map(|index| format!("with.a{index} == true"))
            .collect();
        let (bindings, tests) = (bindings.join(", "), tests.join(" && "));
        tasks.push(format!(
            "act: {{ with: {{ {bindings} }}, when: '${{{{ {tests} }}}}', {RUN} }}"
        ));
        let errors = check(ANY, &[&tasks.join("\n  ")]).errors;
        let messages: Vec<_> = errors.into_iter().map(|error| error.message).collect();
        assert_eq!(
            messages,
            [format!(
                "`act` would run even if `g{untested}` were refused"
            )]
        );
    }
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
fn the_trifecta_needs_all_three_legs_a_flow_and_no_gate() {
    let digest = "b: { with: { x: '${{ tasks.a.output }}' }, infer: { prompt: '${{ with.x }}' } }";
    let save = format!("c: {{ with: {{ x: '${{{{ tasks.b.output }}}}' }}, {SAVE} }}");
    let (get, gated) = (
        format!("a: {{ {GET} }}"),
        format!("a: {{ {APPROVED}, {GET} }}"),
    );
    expect(LEAKY, &[&get, digest, &save], &["SEC-009"]);
    expect(ANY, &[&get, digest, &save], &[]);
    expect(
        LEAKY,
        &[&get, digest, &save.replace("b.output", "b.status")],
        &[],
    );
    expect(LEAKY, &[ASK, &gated, digest, &save], &[]);
    expect(
        LEAKY,
        &[
            &ASK.replace(": ok", ": ok, default: false"),
            &gated,
            digest,
            &save,
        ],
        &["SEC-009"],
    );
    let choose = ASK.replace(": ok", ": ok, mode: choice, choices: [go, stop]");
    expect(
        LEAKY,
        &[
            &choose,
            &format!("a: {{ after: {{ ask: success }}, {GET} }}"),
            digest,
            &save,
        ],
        &["SEC-009"],
    );
    expect(
        LEAKY,
        &[&choose, &gated.replace("true", "\"go\""), digest, &save],
        &[],
    );
}

#[test]
fn a_text_answer_counts_where_the_effect_tests_it() {
    let get = format!("a: {{ after: {{ ask: success }}, {GET} }}");
    let read = "read: { with: { x: '${{ tasks.ask.output }}' }, invoke: { tool: 'nika:jq', args: { input: '${{ with.x }}', expression: length } } }";
    for (mode, tested, when, codes) in [
        (
            "choice, choices: [go, stop]",
            "ask",
            "with.go == \"go\"",
            &[][..],
        ),
        ("input", "read", "with.go > 0", &[]),
        ("input", "read", "true", &["SEC-009"]),
    ] {
        let ask = ASK.replace(": ok", &format!(": ok, mode: {mode}"));
        let with =
            format!("x: '${{{{ tasks.a.output }}}}', go: '${{{{ tasks.{tested}.output }}}}'");
        let save = format!("c: {{ with: {{ {with} }}, when: '${{{{ {when} }}}}', {SAVE} }}");
        expect(LEAKY, &[&ask, &get, read, &save], codes);
    }
}

#[test]
fn only_a_provably_open_route_breaks_consent() {
    let head = format!("{ANY}\ninputs: {{ on: {{ type: bool }} }}");
    for (when, codes) in [
        ("with.go == true && inputs.on == true", &[][..]),
        ("!(with.go in [false])", &[]),
        ("with.text == \"is true\"", &[]),
        ("with.go == true || with.go == false", &["SEC-014"]),
        ("with.go != null", &["SEC-014"]),
        ("inputs.on == true", &["SEC-014"]),
    ] {
        let with = "with: { go: '${{ tasks.ask.output }}', text: 'is ${{ tasks.ask.output }}' }";
        expect(
            &head,
            &[
                ASK,
                &format!("a: {{ {with}, when: '${{{{ {when} }}}}', {RUN} }}"),
            ],
            codes,
        );
    }
    let between = "a: { after: { ask: success }, infer: { prompt: p } }";
    expect(
        ANY,
        &[
            ASK,
            between,
            "b: { after: { a: success }, invoke: { workflow: child.nika } }",
        ],
        &["SEC-014"],
    );
    expect(
        ANY,
        &[ASK, &format!("a: {{ after: {{ ask: failure }}, {RUN} }}")],
        &[],
    );
    let first = ASK.replace("ask:", "first:");
    expect(
        ANY,
        &[
            &first,
            &ASK.replace("{ invoke", "{ after: { first: success }, invoke"),
            &format!("a: {{ {APPROVED}, {RUN} }}"),
        ],
        &[],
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
