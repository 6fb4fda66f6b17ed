//! Each rule of shape, naming and topology: its code, and the token that it points at.

use super::{check_with, located, parse, sound, workflow};

fn assert_finds(head: &str, tasks: &str, code: &str, at: &str) {
    let text = workflow(head, tasks);
    for text in [text.replace('\n', "\r\n"), text] {
        assert_eq!(located(&text, &parse(&text).1), [(code, at)], "{text}");
    }
}

#[test]
fn the_envelope() {
    for (head, code, at) in [
        ("modle: a/b", "PARSE-005", "modle"),
        ("vars: {}", "VALUES-001", "vars"),
        ("model: ${{ with.x }}", "VAR-001", "with.x"),
        ("model: ${{ tasks.a.output }}", "VAR-021", "tasks.a.output"),
        ("inputs: { x: { required: true } }", "PARSE-019", "x"),
        (
            "inputs: { x: { type: { enum: [a] }, default: b } }",
            "DEFAULT-001",
            "b",
        ),
        (
            "inputs: { x: { type: { integer: { min: 2, max: 1 } } } }",
            "TYPE-001",
            "{ min: 2, max: 1 }",
        ),
        (
            "const: { x: { type: integer, value: 1.5 } }",
            "DEFAULT-001",
            "1.5",
        ),
        ("secrets: { x: hunter2 }", "PARSE-014", "hunter2"),
        (
            "secrets: { x: { source: file, key: K } }",
            "PARSE-014",
            "key",
        ),
        ("permits: { env: [A*] }", "PARSE-019", "A*"),
        (
            "run: { entropy: { seeded: 1 }, clock: system }",
            "PARSE-027",
            "system",
        ),
        ("run: { access: { protocol: cli } }", "PARSE-019", "cli"),
        (
            "run: { reasoning: { effort: ' high' } }",
            "PARSE-019",
            " high",
        ),
        ("outputs: { o: '${{ tasks.b.output }}' }", "VAR-001", "b"),
        ("outputs: { o: '${{ tasks.a.title }}' }", "VAR-001", "title"),
        ("outputs: { o: '${{ run.started }}' }", "VAR-001", "started"),
    ] {
        assert_finds(head, "a: { RUN }", code, at);
    }
}

#[test]
fn a_task() {
    for (body, code, at) in [
        ("when: true", "PARSE-008", "a"),
        ("infr: { prompt: x }", "PARSE-005", "infr"),
        ("RUN, exec: { shell: x }", "PARSE-009", "exec"),
        ("infer: { system: x }", "PARSE-018", "infer"),
        ("infer: { prompt: x, temperature: 3 }", "PARSE-019", "3"),
        (
            "infer: { prompt: x, schema: { properties: { p: { type: text } } } }",
            "PARSE-019",
            "text",
        ),
        ("exec: { command: [] }", "PARSE-019", "[]"),
        ("invoke: { tool: 'nika:reed' }", "INVOKE-001", "nika:reed"),
        (
            "agent: { prompt: x, tools: ['web:search'] }",
            "PARSE-019",
            "web:search",
        ),
        ("RUN, timeout: 30", "PARSE-010", "30"),
        ("RUN, timeout: 25h", "PARSE-010", "25h"),
        ("RUN, retry: { backoff_ms: 1 }", "PARSE-011", "retry"),
        (
            "RUN, on_error: { skip: true, on_codes: [404] }",
            "PARSE-012",
            "404",
        ),
        ("RUN, extract: { status: . }", "PARSE-013", "status"),
        (
            "RUN, lift: [{ law: taint, because: x }]",
            "PARSE-019",
            "taint",
        ),
        (
            "RUN, for_each: { items: [1, 2], max_items: 1 }",
            "PARSE-019",
            "items",
        ),
        ("RUN, when: '${{ size([]) }}'", "VAR-005", "size([])"),
        (
            "RUN, with: { i: '${{ item }}' }, for_each: { items: '${{ with.i }}' }",
            "VAR-005",
            "with.i",
        ),
        ("RUN, with: { all: '${{ secrets }}' }", "VAR-001", "secrets"),
        (
            "agent: { prompt: x, tools: ['web:*'] }",
            "PARSE-019",
            "web:*",
        ),
        (
            "agent: { prompt: x, tools: ['!web:x'] }",
            "PARSE-019",
            "!web:x",
        ),
        (
            "agent: { prompt: x, tools: ['mcp:db'] }",
            "PARSE-019",
            "mcp:db",
        ),
        (
            "agent: { prompt: x, tools: ['nika:search'] }",
            "INVOKE-001",
            "nika:search",
        ),
        (
            "exec: { shell: x, decode: jsonl }, returns: integer",
            "TYPE-004",
            "integer",
        ),
    ] {
        assert_finds("", &format!("a: {{ {body} }}"), code, at);
    }
}

#[test]
fn a_name_is_found_inside_any_string() {
    for prompt in [
        r#""\"é\"\n${{ inputs.topc }}""#,
        ">\n      one\n      ${{\n      inputs.topc }}",
        "'it''s ${{ inputs[''topc''] }}'",
    ] {
        let tasks = format!("a:\n  infer:\n    prompt: {prompt}");
        assert_finds(
            "inputs: { topic: { type: string } }",
            &tasks,
            "VAR-001",
            "topc",
        );
    }
}

#[test]
fn paths_into_declared_shapes() {
    let reading = |producer: &str, path: &str, body: &str| {
        format!(
            "a: {{ {producer} }}\nb: {{ with: {{ v: '${{{{ tasks.a.output{path} }}}}' }}, infer: {{ prompt: '{body}' }} }}"
        )
    };
    let returns = "RUN, returns: { object: { tags: { array: string } } }";
    assert_finds("", &reading(returns, ".tag", "x"), "VAR-003", "tag");
    assert_finds("", &reading(returns, ".tags[0][1]", "x"), "VAR-003", "[1]");
    assert_finds(
        "",
        &reading(returns, "", "${{ with.v.tag }}"),
        "VAR-003",
        "tag",
    );
    let fanned = format!("for_each: {{ items: [1] }}, {returns}");
    assert_finds("", &reading(&fanned, "[0].tag", "x"), "VAR-003", "tag");
    for open in [
        "{ properties: { a: {} } }",
        "{ type: object }",
        "{ type: object, properties: {}, oneOf: [true] }",
    ] {
        sound(&workflow(
            "",
            &reading(
                &format!("infer: {{ prompt: x, schema: {open} }}"),
                ".b.c",
                "x",
            ),
        ));
    }
}

#[test]
fn a_cycle_is_reported_once_and_not_for_what_follows_it() {
    let tasks = "z: { after: { a: success }, RUN }\na: { after: { b: success }, RUN }\nb: { after: { a: success }, RUN }";
    assert_finds("", tasks, "DAG-001", "b");
}

#[test]
fn a_task_cannot_recover_from_one_that_follows_it() {
    let tasks = "a: { on_error: { recover: '${{ tasks.c.output }}' }, RUN }
b: { after: { a: terminal }, RUN }
c: { after: { b: terminal }, RUN }";
    assert_finds("", tasks, "DAG-004", "tasks.c.output");
    sound(&workflow("", &tasks.replace("{ a: terminal }", "{}")));
}

#[test]
fn a_namespace_of_plain_values_is_a_value() {
    let head = "inputs: { key: { type: string } }\nconst: { a: 1 }";
    let prompt = "${{ size(inputs) }} ${{ const[inputs.key] }} ${{ with }}";
    sound(&workflow(
        head,
        &format!("a: {{ infer: {{ prompt: '{prompt}' }} }}"),
    ));
    assert_finds(
        "outputs: { o: '${{ with }}' }",
        "a: { RUN }",
        "VAR-001",
        "with",
    );
}

#[test]
fn newer_forms_are_accepted() {
    let head = "run: { access: { via: codex, service_tier: fast }, reasoning: { effort: high } }";
    let tasks = "a: { when: '${{ run.missed == null }}', invoke: { workflow: 'registry:acme/audit@1.2.0' } }
b: { with: { why: '${{ tasks.a.cause }} at ${{ run.scheduled_for }}' }, RUN }";
    assert!(sound(&workflow(head, tasks)).run.access.is_some());
}

#[test]
fn one_slip_is_one_finding_that_says_what_to_write() {
    for (head, body, says) in [
        ("", "exec: { comand: [ls] }", "did you mean `command`?"),
        ("", "invoke: { tol: 'nika:log' }", "did you mean `tool`?"),
        (
            "",
            "invoke: { tool: 'nika:jq', args: { expresion: . } }",
            "did you mean `expression`?",
        ),
        (
            "",
            "invoke: { tool: 'nika:sleep' }",
            "`nika:wait` with `duration`",
        ),
        (
            "",
            "invoke: { tool: 'mcp:My_Db/get' }",
            "lowercase letters, digits and `-`",
        ),
        ("", "RUN, after: { b: }", "`b` needs an outcome"),
        ("run: { entropy: seeded }", "RUN", "`{ seeded: N }`"),
        (
            "permits: { exec: true }",
            "exec: { shell: x, capture: structured }, returns: integer",
            "capture one stream",
        ),
    ] {
        let text = workflow(head, &format!("b: {{ RUN }}\na: {{ {body} }}"));
        let errors = check_with(&text, &[]).errors;
        assert_eq!(errors.len(), 1, "{errors:?}");
        let told = format!("{} {:?}", errors[0].message, errors[0].help);
        assert!(told.contains(says), "{told}");
    }
    let misspelt = parse(&workflow("", "a: { exec: { comand: [ls] } }")).1;
    assert!(misspelt[0].codes().eq(["NIKA-PARSE-005", "NIKA-PARSE-018"]));
}

#[test]
fn a_key_that_lacks_the_space_after_its_colon_is_one_error() {
    let text = workflow("", "a: { infer: { prompt:x } }");
    assert_eq!(located(&text, &parse(&text).1), [("PARSE-005", "prompt:x")]);
}
