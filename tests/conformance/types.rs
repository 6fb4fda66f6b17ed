//! The specification's type corpus, as far as a workflow can ask its questions.
//!
//! A call composes when the child's outputs are assignable to the caller's `returns`, and between
//! known types that is subtyping. No workflow can ask for consistency, write the unknown type as a
//! target, or have `check` print a lowered schema: the language crate's own tests cover those.

use std::collections::BTreeSet;
use std::fs;

use holdpoint_test_support::{Project, spec_dir};
use serde_json::{Map, Value, json};

use crate::{check, list};

/// Keeps a generated workflow well under the limit of its size.
const PAIRS_IN_A_FILE: usize = 2_000;

#[test]
#[ignore = "needs NIKA_SPEC_DIR"]
fn every_type_that_can_be_written_is_accepted() {
    let types = rows("type");
    let task = |ty| json!({"infer": {"prompt": "x"}, "returns": ty});
    let tasks: Vec<_> = types.iter().filter_map(written).map(task).collect();
    assert_eq!((types.len(), tasks.len()), (400, 399));
    assert_eq!(errors(&Project::new(), tasks), [] as [Value; 0]);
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
    let mut pairs = rows("pair");
    assert_eq!(pairs.len(), 4_000);
    pairs.retain(|pair| side(&pair["b"]).is_some());
    let known: Vec<_> = pairs
        .iter()
        .filter(|pair| side(&pair["a"]).is_some())
        .collect();
    assert!(
        known
            .iter()
            .all(|pair| pair["subtype"] == pair["assignable"])
    );
    assert_eq!((pairs.len(), known.len()), (3_966, 3_931));

    for pairs in pairs.chunks(PAIRS_IN_A_FILE) {
        let call = |pair: &Value| {
            let child = format!("{}.nika", pair["a"]);
            json!({"invoke": {"workflow": child}, "returns": {"object": {"v": side(&pair["b"])}}})
        };
        let errors = errors(&project, pairs.iter().map(call));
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

/// The errors of a workflow with these tasks, which are named `t0`, `t1` and so on.
fn errors(project: &Project, tasks: impl IntoIterator<Item = Value>) -> Vec<Value> {
    let named = tasks
        .into_iter()
        .enumerate()
        .map(|(index, task)| (format!("t{index}"), task));
    let workflow = json!({"nika": "corpus", "tasks": named.collect::<Map<_, _>>()});
    let file = project.write("corpus.nika", workflow.to_string());
    list(&check(project, &file)["errors"]).to_vec()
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
