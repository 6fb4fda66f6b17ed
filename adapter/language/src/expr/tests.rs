//! The grammar, evaluation and rendering, by example and on random text.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::{MAX_NESTING, Place, Scope, Template, parse};
use crate::Span;
use crate::yaml::OffsetMap;

struct Inputs(Value);

impl Scope for Inputs {
    fn get(&self, place: Place<'_>) -> Option<Cow<'_, Value>> {
        match place {
            Place::Input(name) | Place::Task { field: name, .. } => {
                self.0.get(name).map(Cow::Borrowed)
            }
            _ => None,
        }
    }
}

fn scope() -> Inputs {
    let bytes = json!({"bytes_base64": "AA=="});
    Inputs(
        json!({"n": 2, "s": "héllo", "z": null, "b": bytes, "o": {"y": [1, {"k-k": true}], "x": 1.0}}),
    )
}

/// The value, or the code of the failure.
fn eval(text: &str) -> Value {
    let expr = parse(text).unwrap();
    expr.eval(&scope())
        .map_or_else(|failure| json!(failure.code), Cow::into_owned)
}

fn template(text: &str) -> (Template, Vec<crate::Diagnostic>) {
    let mut findings = Vec::new();
    (
        Template::parse(text, Span::default(), &OffsetMap::Shifted(0), &mut findings),
        findings,
    )
}

#[test]
fn these_hold() {
    for text in [
        "inputs.o.y[1]['k-k']",
        "${{ tasks.t.n == 2 }}",
        "inputs['n'] >= 2.0 && inputs.o.x == 1 && -1 < 0",
        "9007199254740993 != 9007199254740992",
        "true || false && false",
        "!false == true",
        "(false ? 1 : true ? 2 : 3) == 2",
        "size(inputs.s) == 5 && inputs.o.size() == 2 && [1, 2][1] == 2",
        "inputs.s.contains('é') && inputs.s.startsWith(\"h\") && !inputs.s.endsWith('h')",
        "'x' in inputs.o && 1.0 in inputs.o.y && !('a' in [])",
        "has(inputs.o.x) && !has(inputs.z) && !has(inputs.o.no.deeper) && !has(inputs.absent)",
        "inputs.z == null && inputs.n != null && inputs.absent == null",
        "!(inputs.absent > 1 && false)",
        r#"'a\'\n' == "a'\n" && 'a' < 'b'"#,
    ] {
        assert_eq!(eval(text), true, "{text}");
    }
}

#[test]
fn nothing_is_coerced_or_invented() {
    for text in [
        "1 == '1'",
        "null < 1",
        "!1",
        "1 ? 2 : 3",
        "size(1)",
        "1 in 'a'",
        "inputs.o.y[0.5]",
        "'a'.contains(1)",
        "true && 1",
    ] {
        assert_eq!(eval(text), "NIKA-VAR-006", "{text}");
    }
    for text in [
        "inputs.absent",
        "inputs.o.no",
        "inputs.z.x",
        "inputs.o.y[2]",
        "inputs.o.y[-1]",
        "item",
    ] {
        assert_eq!(eval(text), "NIKA-VAR-001", "{text}");
    }
}

#[test]
fn a_path_borrows_from_the_scope() {
    let (expr, scope) = (parse("tasks.t.o.y").unwrap(), scope());
    assert!(matches!(expr.eval(&scope), Ok(Cow::Borrowed(_))));
}

#[test]
fn errors_point_at_the_token() {
    for (text, token) in [
        ("a < b < c", "<"),
        ("a.matches('x')", "matches"),
        ("contains(a, b)", "contains"),
        ("size(a, b)", "size(a, b)"),
        ("a + 1", "+"),
        ("a | json", "|"),
        ("inputs. ", "."),
        ("[1,]", "]"),
        ("'\\é'", "\\é"),
        ("'open", "'open"),
        ("99999999999999999999", "99999999999999999999"),
    ] {
        assert_eq!(
            &text[parse(text).unwrap_err().span.range()],
            token,
            "{text}"
        );
    }
}

#[test]
fn nesting_is_limited_and_length_is_not() {
    for deep in ["(", "!", "[", "a ? b : ", "a["] {
        let error = parse(&deep.repeat(5_000)).unwrap_err();
        assert!(error.message.contains(&MAX_NESTING.to_string()), "{deep}");
    }
    assert!(parse(&format!("a{}", ".size()".repeat(5_000))).is_err());
    assert_eq!(eval(&format!("{}true", "true && ".repeat(5_000))), true);
}

#[test]
fn a_repeated_value_stops_at_the_limit_of_size() {
    let scope = Inputs(json!({"big": "x".repeat(30 << 20)}));
    for (count, expected) in [(2, None), (3, Some("NIKA-IMPL-001"))] {
        let repeated = |part, joiner| vec![part; count].join(joiner);
        let island = "'${{ inputs.big }}'";
        let keyed: Vec<_> = (0..count).map(|key| format!("k{key}: {island}")).collect();
        for value in [
            format!("'{}'", repeated("${{ inputs.big }}", "")),
            format!("'${{{{ [{}] }}}}'", repeated("inputs.big", ", ")),
            format!("[{}]", repeated(island, ", ")),
            format!("{{ {} }}", keyed.join(", ")),
        ] {
            let (workflow, _) =
                crate::parse(&format!("tasks: {{ a: {{ with: {{ x: {value} }} }} }}"));
            let failure = workflow.tasks[0].with[0].value.eval(&scope).err();
            assert_eq!(failure.as_ref().map(|it| &*it.code), expected, "{value}");
        }
    }
}

#[test]
fn a_lone_expression_keeps_its_type_and_others_become_text() {
    for (text, expected) in [
        ("${{ inputs.n }}", json!(2)),
        ("${{ inputs.n }}\n", json!("2\n")),
        (
            "${{inputs.s}} ${{ inputs.z }} ${{ inputs.o }}",
            json!(r#"héllo null {"x":1.0,"y":[1,{"k-k":true}]}"#),
        ),
        ("{${{ '}}' }}}", json!("{}}}")),
        (
            r"\${{ x }} \\${{ inputs.n }} \\\${{ x \n",
            json!(r"${{ x }} \2 \${{ x \n"),
        ),
        ("a ${{ inputs.b }}", json!("NIKA-VAR-007")),
    ] {
        let (template, findings) = template(text);
        assert_eq!(findings, []);
        assert_eq!(
            template
                .eval(&scope())
                .map_or_else(|failure| json!(failure.code), Cow::into_owned),
            expected
        );
    }
    assert_eq!(template("a ${{ b }").1[0].code, "NIKA-VAR-008");
}

#[test]
fn random_text_gives_spans_on_character_boundaries() {
    let pieces = [
        "inputs", ".o", ".y", "[0]", "[", "]", "(", ")", "size(", "has(", ".", "'é'", "'", "\"",
        "\\", "é", " ", "!", "==", "<", " in ", "&&", "||", "?", ":", ",", "1", "-", "2.5", "null",
        "}}", "${{",
    ];
    let mut random = fastrand::Rng::with_seed(2);
    let mut evaluated = 0;
    for _ in 0..50_000 {
        let inner: String = (0..random.usize(..8))
            .filter_map(|_| random.choice(pieces))
            .collect();
        let text = format!("é ${{{{{inner}}}}}");
        let (template, findings) = template(&text);
        let mut spans: Vec<Span> = findings.iter().map(|finding| finding.span).collect();
        for island in template.islands() {
            island.expr.walk(&mut |expr| spans.push(expr.span));
        }
        assert!(
            spans.iter().all(|span| text.get(span.range()).is_some()),
            "{text}"
        );
        evaluated += usize::from(template.eval(&scope()).is_ok());
    }
    assert!(evaluated > 100);
}
