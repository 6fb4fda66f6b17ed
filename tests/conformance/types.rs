//! The specification's type corpus, as far as a workflow can ask its questions.
//!
//! A provider is sent the lowered schema of `returns`. A call composes when the child's outputs are
//! assignable to the caller's `returns`, and between known types that is subtyping. The unknown type
//! is that of what declares none. Nothing that a user can ask depends on consistency, or on
//! subtyping of the unknown type, so the language crate's own tests cover those.

use std::collections::BTreeSet;
use std::fs;

use holdpoint_test_support::{ModelServer, Project, Response, spec_dir};
use serde_json::{Map, Value, json};

use crate::{check, list};

const FILE: &str = "corpus.nika";
/// Keeps a generated workflow well under the limit of its size.
const PAIRS_IN_A_FILE: usize = 2_000;

#[test]
#[ignore = "needs NIKA_SPEC_DIR"]
fn a_provider_is_sent_the_lowered_schema_of_every_type() {
    let types = rows("type");
    let task = |(index, row): (usize, &Value)| {
        let infer = json!({"model": "openai/any", "prompt": index.to_string()});
        let task = json!({"infer": infer, "on_error": {"skip": true}});
        returning(task, written(row).cloned())
    };
    let model = ModelServer::replying(|_| Response::Status(404));
    let project = model.project();
    project.write(FILE, workflow(types.iter().enumerate().map(task)));
    project.run(&[FILE]).assert_status(0);

    assert_eq!((types.len(), model.calls()), (400, 400));
    for request in model.requests() {
        let row = &types[ModelServer::last_message(&request)
            .parse::<usize>()
            .unwrap()];
        // To ask for no schema is to ask for the empty one.
        let sent = request.pointer("/response_format/json_schema/schema");
        let expected = row["lowered"].as_str().unwrap().parse().unwrap();
        let mut schemas = [sent.cloned().unwrap_or(json!({})), expected];
        schemas.iter_mut().for_each(sort_unions);
        assert_eq!(schemas[0], schemas[1], "{row}");
    }
}

#[test]
#[ignore = "needs NIKA_SPEC_DIR"]
fn the_mock_makes_a_value_of_nearly_every_type() {
    let task = |row: &Value| {
        let infer = json!({"model": "mock/echo", "prompt": "x"});
        returning(
            json!({"infer": infer, "on_error": {"skip": true}}),
            written(row).cloned(),
        )
    };
    let project = Project::new().with_file(FILE, workflow(rows("type").iter().map(task)));
    let run = project.run(&[FILE]);
    // Two hold a string that must be longer than its pattern allows.
    assert_eq!(run.assert_status(0).steps("task_completed").len(), 398);
}

#[test]
#[ignore = "needs NIKA_SPEC_DIR"]
fn a_call_composes_exactly_when_its_types_are_assignable() {
    let (project, types) = (Project::new(), rows("type"));
    for row in &types {
        let mut output = json!({"value": "${{ tasks.t.output }}"});
        if let Some(ty) = written(row) {
            output["type"] = ty.clone();
        }
        let tasks = json!({"t": {"infer": {"prompt": "x"}}});
        let child = json!({"nika": "child", "tasks": tasks, "outputs": {"v": output}});
        project.write(format!("{}.nika", row["i"]), child.to_string());
    }
    let side = |index: &Value| written(&types[usize::try_from(index.as_u64()?).ok()?]);
    let pairs = rows("pair");
    let is_known = |pair: &&Value| side(&pair["a"]).and(side(&pair["b"])).is_some();
    let known: Vec<_> = pairs.iter().filter(is_known).collect();
    assert!(
        known
            .iter()
            .all(|pair| pair["subtype"] == pair["assignable"])
    );
    assert_eq!((pairs.len(), known.len()), (4_000, 3_931));

    for pairs in pairs.chunks(PAIRS_IN_A_FILE) {
        let call = |pair: &Value| {
            let child = format!("{}.nika", pair["a"]);
            let outputs = side(&pair["b"]).map(|ty| json!({"object": {"v": ty}}));
            returning(json!({"invoke": {"workflow": child}}), outputs)
        };
        let verdict = check(
            &project,
            &project.write(FILE, workflow(pairs.iter().map(call))),
        );
        let errors = list(&verdict["errors"]);
        assert!(errors.iter().all(|error| error["code"] == "NIKA-COMP-004"));
        let refused: BTreeSet<_> = errors
            .iter()
            .filter_map(|error| error["task"].as_str())
            .collect();
        for (index, pair) in pairs.iter().enumerate() {
            let composes = !refused.contains(format!("t{index}").as_str());
            assert_eq!(pair["assignable"], composes, "{pair}");
        }
    }
}

/// A workflow of these tasks, which are named `t0`, `t1` and so on.
fn workflow(tasks: impl Iterator<Item = Value>) -> String {
    let named = tasks
        .enumerate()
        .map(|(index, task)| (format!("t{index}"), task));
    json!({"nika": "corpus", "tasks": named.collect::<Map<_, _>>()}).to_string()
}

fn returning(mut task: Value, ty: Option<Value>) -> Value {
    if let Some(ty) = ty {
        task["returns"] = ty;
    }
    task
}

/// The order of a union's members means nothing.
fn sort_unions(schema: &mut Value) {
    match schema {
        Value::Object(keywords) => {
            keywords.sort_keys();
            keywords.values_mut().for_each(sort_unions);
        }
        Value::Array(members) if members.iter().all(Value::is_object) => {
            members.iter_mut().for_each(sort_unions);
            members.sort_by_key(Value::to_string);
        }
        _ => {}
    }
}

/// A row's type expression. The unknown type has none.
fn written(row: &Value) -> Option<&Value> {
    Some(&row["expr"]).filter(|expr| expr.get("$unknown").is_none())
}

fn rows(kind: &str) -> Vec<Value> {
    let text = fs::read_to_string(spec_dir().join("conformance/type-corpus/corpus.jsonl")).unwrap();
    let rows = text
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    rows.filter(|row| row["kind"] == kind).collect()
}
