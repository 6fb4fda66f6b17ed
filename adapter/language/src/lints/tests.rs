//! Each lint, on the smallest workflows that do and do not get it.

use crate::catalogue;
use crate::laws::tests::check;

const ASK: &str = "ask: { invoke: { tool: 'nika:prompt', args: { message: ok, default: true } } }";

#[track_caller]
fn expect(head: &str, tasks: &[&str], rules: &[&str]) {
    let lints = check(head, tasks).lints;
    assert_eq!(
        lints.iter().map(|lint| lint.code).collect::<Vec<_>>(),
        rules,
        "{lints:#?}"
    );
    assert!(rules.iter().all(|rule| catalogue::rule(rule).is_some()));
}

#[test]
fn a_gate_is_judged_by_what_it_releases_up_to_the_next() {
    let run = "a: { after: { ask: success }, exec: { command: [run] } }";
    let notify = "b: { after: { a: success }, invoke: { tool: 'nika:notify', args: { target: 'https://example.com', message: m } } }";
    expect(
        "",
        &[ASK, "a: { after: { ask: success }, infer: { prompt: p } }"],
        &[],
    );
    expect("", &[ASK, run], &["approval/001"]);
    let strict = ASK.replace("true", "false");
    expect("", &[&strict, run, notify], &["approval/002"]);
    let second = strict.replace("ask: {", "again: { after: { a: success },");
    expect(
        "",
        &[
            &strict,
            run,
            &second,
            &notify.replace("a: success", "again: success"),
        ],
        &[],
    );
}

#[track_caller]
fn expect_only_advice(tasks: &[&str], rule: &str) {
    assert_eq!(check("", tasks).errors, []);
    expect("", tasks, &[rule]);
}

#[test]
fn a_cycle_outside_the_schedule_is_not_refused() {
    let task = |name, keys: &str| format!("{name}: {{ {keys}, infer: {{ prompt: {name} }} }}");
    let recovering = |from| format!("on_error: {{ recover: '${{{{ tasks.{from}.output }}}}' }}");
    for (a, b) in [
        ("with: {}", "after: { b: unwind }"),
        ("after: { b: success }", "after: { a: unwind }"),
        ("with: {}", &recovering("b")),
        (&recovering("b"), &recovering("a")),
    ] {
        expect_only_advice(&[&task("a", a), &task("b", b)], "doomed/003");
    }
    let refused = [
        task("a", "after: { b: success }"),
        task("b", &recovering("a")),
    ];
    expect("", &[&refused[0], &refused[1]], &[]);
}

#[test]
fn what_only_a_run_refuses_is_advice() {
    for (task, rule) in [
        (
            "with: { a: 1, b: '${{ with.a }}' }, infer: { prompt: p }",
            "doomed/001",
        ),
        (
            "invoke: { tool: 'nika:prompt', args: { message: m, default: 1 } }",
            "doomed/001",
        ),
        (
            "agent: { prompt: p, tools: ['nika:memory/*'] }",
            "drift/002",
        ),
    ] {
        expect_only_advice(&[&format!("a: {{ {task} }}")], rule);
    }
}

#[test]
fn a_call_that_must_fail_is_advice() {
    let head =
        "permits: { tools: ['nika:*'], fs: { read: [f], write: [f] }, net: { http: [a.example] } }";
    for (tool, args, says) in [
        (
            "notify",
            "channel: sms, target: 'https://a.example', message: m",
            Some("`webhook`"),
        ),
        (
            "date",
            "op: add, base: '2026-01-01'",
            Some("needs `duration`"),
        ),
        (
            "date",
            "op: diff, start: a, end: b, unit: ages",
            Some("`unit` is"),
        ),
        ("wait", "duration: 5 bananas", Some("not a duration")),
        (
            "edit",
            "path: f, find: a, replace: b, count: -1",
            Some("negative"),
        ),
        ("assert", "condition: '${{ 1 }} > 0'", Some("inside one")),
        ("assert", r#"condition: "${{ 1 > 0 }}\n""#, Some("`>-`")),
        ("wait", "duration: '${{ 5 }}s'", None),
        ("log", "level: warning, message: m", None),
        (
            "fetch",
            "url: 'https://a.example', method: POST, body: null, form: { a: b }",
            None,
        ),
    ] {
        let checked = check(
            head,
            &[&format!(
                "a: {{ invoke: {{ tool: 'nika:{tool}', args: {{ {args} }} }} }}"
            )],
        );
        assert_eq!(checked.errors, []);
        assert_eq!(
            checked.lints.len(),
            says.iter().len(),
            "{args}: {:?}",
            checked.lints
        );
        for (lint, says) in checked.lints.iter().zip(says) {
            assert_eq!(lint.code, "doomed/001");
            assert!(
                format!("{} {:?}", lint.message, lint.help).contains(says),
                "{lint:?}"
            );
        }
    }
}

#[test]
fn what_holdpoint_cannot_reach_is_advice() {
    let plain = "a: { infer: { prompt: p } }";
    expect(
        "secrets: { k: { source: vault, key: k } }",
        &[plain],
        &["doomed/001", "drift/001"],
    );
    let asking = |schema| format!("a: {{ infer: {{ prompt: p, schema: {schema} }} }}");
    expect_only_advice(&[&asking("{ $ref: other.json }")], "doomed/001");
    expect(
        "",
        &[&asking(
            "{ $ref: 'urn:a:b', $defs: { b: { $id: 'urn:a:b' } } }",
        )],
        &[],
    );
}

#[test]
fn the_codes_of_media_builtins_are_known() {
    let catching = |code| {
        format!(
            "a: {{ on_error: {{ skip: true, on_codes: [NIKA-BUILTIN-{code}] }}, infer: {{ prompt: p }} }}"
        )
    };
    for code in ["TTS_GENERATE-001", "CHART-008"] {
        expect("", &[&catching(code)], &[]);
    }
    for code in ["TTS-001", "CHART-009", "IMAGE_FX-000"] {
        expect("", &[&catching(code)], &["drift/002"]);
    }
}

#[test]
fn a_mistyped_code_and_choices_without_their_mode_never_apply() {
    let task = "a: { retry: { max_attempts: 2, on_codes: [NIKA-INFER-001, NIKA-TIMOUT-001] }, infer: { prompt: p } }";
    expect_only_advice(&[task], "drift/002");
    assert_eq!(
        check("", &[task]).lints[0].fixes[0].edits[0].text,
        "NIKA-TIMEOUT-001"
    );
    let gate = "a: { invoke: { tool: 'nika:prompt', args: { message: m, choices: [x, y] } } }";
    expect_only_advice(&[gate], "drift/002");
    expect(
        "",
        &[&gate.replace("message", "mode: choice, message")],
        &[],
    );
}

#[test]
fn the_sixth_gate_is_one_too_many() {
    let gates: Vec<_> = (0..6)
        .map(|n| ASK.replace("ask", &format!("ask{n}")))
        .collect();
    let gates: Vec<_> = gates.iter().map(String::as_str).collect();
    expect("", &gates[..5], &[]);
    expect("", &gates, &["approval/003"]);
}

#[test]
fn programs_get_their_most_specific_rule() {
    for (exec, rules) in [
        (
            "command: [/usr/bin/python3.12, upload.py, images/generations]",
            &["native-first/005"][..],
        ),
        (
            "command: [curl, 'https://example.com/v1/audio/speech']",
            &["native-first/004"],
        ),
        ("shell: 'LC_ALL=C cat a | wc'", &["native-first/002"]),
        ("command: [sed, -n, 1p]", &["native-first/003"]),
        ("command: [sleep, '1']", &["native-first/006"]),
        ("command: [git, grep, x]", &[]),
    ] {
        expect("", &[&format!("a: {{ exec: {{ {exec} }} }}")], rules);
    }
}

#[test]
fn only_a_value_from_outside_is_a_risk_in_a_shell_line() {
    let shell = |root: &str| format!("a: {{ exec: {{ shell: 'echo ${{{{ {root}.x }}}}' }} }}");
    expect(
        "inputs: { x: { type: string } }",
        &[&shell("inputs")],
        &["one-obvious-way/008"],
    );
    expect("const: { x: a }", &[&shell("const")], &[]);
}

#[test]
fn schemas_and_jq_tasks_with_a_plainer_form_are_pointed_out() {
    let ask = |schema: &str| format!("a: {{ infer: {{ prompt: p, schema: {schema} }} }}");
    expect(
        "",
        &[&ask("{ type: array, items: { type: string } }")],
        &["one-obvious-way/011"],
    );
    let reshape = "b: { with: { x: '${{ tasks.a.output }}' }, invoke: { tool: 'nika:jq', args: { input: '${{ with.x }}', expression: length } } }";
    expect(
        "",
        &[&ask("{ type: array, minItems: 1 }"), reshape],
        &["one-obvious-way/013"],
    );
}

#[test]
fn tasks_that_cannot_succeed_are_pointed_out() {
    expect(
        "",
        &["a: { exec: { shell: 'sudo true' } }"],
        &["doomed/001"],
    );
    expect(
        "",
        &["a: { invoke: { tool: 'nika:convert', args: { input: x, from: csv, to: csv } } }"],
        &["doomed/001"],
    );
    let read = "a: { invoke: { tool: 'nika:read', args: { path: '${{ inputs.x }}' } } }";
    expect(
        "inputs: { x: { type: string } }\npermits: { tools: ['nika:read'] }",
        &[read],
        &["doomed/001"],
    );
    let both = "b: { with: { x: '${{ tasks.a.output }}', y: '${{ tasks.a.error }}' }, infer: { prompt: p } }";
    expect("", &["a: { infer: { prompt: p } }", both], &["doomed/002"]);
}

#[test]
fn unused_declarations_are_pointed_out() {
    let head = "const: { used: a, unused: b }\npermits: { exec: [run, other] }";
    expect(
        head,
        &["a: { exec: { command: [run, '${{ const.used }}'] } }"],
        &["drift/001", "drift/001"],
    );
}

#[test]
fn nothing_is_called_unused_while_its_use_may_be_unreadable() {
    let head = "inputs: { x: { type: string } }\npermits: { exec: [run] }";
    let run = "b: { exec: { command: [run] } }";
    for tasks in [
        ["a: { infer: { promt: '${{ inputs.x }}' } }", run],
        ["a: { infr: { prompt: '${{ inputs.x }}' } }", run],
        ["a: { infer: { prompt: '${{ inputs.x' } }", run],
        ["a: { infer: { prompt: '${{ inputs.y }}' } }", run],
        ["a: { infer: { prompt: { file: ungranted.md } } }", run],
        [
            "a: { infer: { prompt: '${{ inputs.x }}' } }",
            "b { exec: { command: [run] } }",
        ],
    ] {
        expect(head, &tasks, &[]);
    }
}

#[test]
fn private_data_on_its_way_out_is_pointed_out() {
    expect(
        "",
        &["a: { infer: { prompt: '-----BEGIN EC PRIVATE KEY-----' } }"],
        &["egress/001"],
    );
    let head = "permits: { tools: ['nika:*'], fs: { read: [data] }, net: { http: ['*'] } }";
    expect(
        head,
        &["a: { agent: { prompt: p, tools: ['nika:read', 'nika:fetch'] } }"],
        &["egress/002"],
    );
}

#[test]
fn a_post_is_retried_only_with_a_key() {
    let post = |headers: &str| {
        format!(
            "a: {{ retry: {{ max_attempts: 2 }}, invoke: {{ tool: 'nika:fetch', args: {{ url: 'https://example.com', method: POST, headers: {{ {headers} }} }} }} }}"
        )
    };
    expect("", &[&post("")], &["retry/001"]);
    expect("", &[&post("Idempotency-Key: k")], &[]);
}

#[test]
fn entries_that_can_never_apply_are_pointed_out() {
    let head = "permits: { exec: true, net: { http: ['localhost:80', '[::1]'] } }\n\
                secrets: { key: { source: env, key: K, egress: [{ to: exce }, { to: exec }] } }";
    let run = "a: { exec: { command: [run], env: { IFS: '${{ secrets.key }}' } } }";
    expect(head, &[run], &["drift/002"; 3]);
}
