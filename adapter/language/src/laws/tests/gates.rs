//! What must wait for a person: the trifecta, and consent.

use super::{ANY, APPROVED, ASK, GET, LEAKY, RUN, SAVE, check, expect};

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

/// The tasks that get the lint `rule`, in a workflow that has no error.
#[track_caller]
fn linted(rule: &str, head: &str, tasks: &[&str]) -> Vec<String> {
    let checked = check(head, tasks);
    assert!(checked.is_valid(), "{:#?}", checked.errors);
    let lints = checked.lints.into_iter().filter(|lint| lint.code == rule);
    lints.filter_map(|lint| lint.task).collect()
}

#[test]
fn a_childs_gate_is_doubted_where_it_does_not_come_before_the_effect() {
    let call =
        |child: &str, edge: &str| format!("a: {{ {edge}, invoke: {{ workflow: {child}.nika }} }}");
    let doubted = |tasks: &[&str]| linted("approval/004", ANY, tasks);
    let bare = "after: { ask: success }";
    assert_eq!(doubted(&[ASK, &call("asks_last", bare)]), ["a"]);
    assert_eq!(doubted(&[ASK, &call("asks_never", bare)]), ["a"]);
    assert_eq!(doubted(&[ASK, &call("asks_last", APPROVED)]), [""; 0]);
    assert_eq!(doubted(&[ASK, &call("asks_first", bare)]), [""; 0]);
    let then = format!("b: {{ after: {{ a: success }}, {RUN} }}");
    assert_eq!(doubted(&[ASK, &call("asks_first", bare), &then]), ["b"]);
}

#[test]
fn a_gate_that_can_be_skipped_is_doubted_where_the_trifecta_relies_on_it() {
    let inputs = "inputs: { careful: { type: bool } }";
    let optional = ASK.replace(
        "{ invoke",
        "{ when: '${{ inputs.careful == true }}', invoke",
    );
    let save = format!("b: {{ with: {{ x: '${{{{ tasks.a.output }}}}' }}, {SAVE} }}");
    let lax = APPROVED.replace("== true", "!= false");
    for (permits, ask, test, gates) in [
        (LEAKY, optional.as_str(), lax.as_str(), &["ask"][..]),
        (LEAKY, &optional, APPROVED, &[]),
        (
            LEAKY,
            &optional,
            &format!("after: {{ ask: success }}, {lax}"),
            &[],
        ),
        (LEAKY, ASK, &lax, &[]),
        (ANY, &optional, &lax, &[]),
    ] {
        let (head, get) = (
            format!("{permits}\n{inputs}"),
            format!("a: {{ {test}, {GET} }}"),
        );
        assert_eq!(
            linted("approval/005", &head, &[ask, &get, &save]),
            gates,
            "{ask} {test}"
        );
    }
}
