//! What a run would build from a small workflow: values, iterations and calls of children.

use holdpoint_test_support::Project;

use crate::capped::{assert_fails, run};

/// A workflow whose task `last` has `body`, and `count` numbers as `with.list`. It follows one call
/// of a child.
fn with_list(count: usize, body: &str) -> Project {
    let flow = format!(
        r#"
tasks:
  first: {{ invoke: {{ workflow: ./child.nika }} }}
  list: {{ invoke: {{ tool: "nika:jq", args: {{ input: {count}, expression: "[range(.)]" }} }} }}
  last:
    after: {{ first: success }}
    with: {{ list: "${{{{ tasks.list.output }}}}" }}
    {body}
"#
    );
    Project::new()
        .with_flow(&flow)
        .with_named_flow("child.nika", "tasks: { work: { infer: { prompt: work } } }")
}

#[test]
fn a_call_cannot_repeat_a_value_past_the_limit_of_values() {
    let copies = vec![r#""${{ with.list }}""#; 400].join(", ");
    let call = format!(r#"invoke: {{ tool: "nika:hash", args: {{ content: [{copies}] }} }}"#);
    assert_fails(&with_list(100_000, &call), "limit of 6000000 values");
}

#[test]
fn nor_can_its_arguments_each_repeat_one() {
    let words = vec![r#""${{ with.list }}""#; 2000].join(", ");
    let call = format!("exec: {{ command: [echo, {words}] }}");
    assert_fails(&with_list(100_000, &call), "limit of 80 MiB");
}

#[test]
fn a_fan_out_that_could_not_finish_is_refused_before_its_first_item() {
    for (count, verb, words) in [
        (100_001, "infer: { prompt: work }", "the limit is 100000"),
        (
            50_000,
            "invoke: { workflow: ./child.nika }",
            "at most 50000 times",
        ),
    ] {
        let body = format!("for_each: {{ items: \"${{{{ with.list }}}}\" }}\n    {verb}");
        let project = with_list(count, &body);
        run(&project).assert_status(1).assert_says(words);
        let mut journals = project.journals().into_iter();
        assert!(journals.all(|journal| !project.read(journal).contains("last[0]")));
    }
}
