//! Where secrets may go.

use super::{ANY, RUN, SAVE, call, check, expect};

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
