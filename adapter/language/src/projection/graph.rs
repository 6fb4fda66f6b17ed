//! The graph document, `graph_format: 3`.

use std::time::Duration;

use indexmap::IndexSet;
use serde::Serialize;

use crate::expr::{DataKind, Template};
use crate::laws::survey::{Basis, Need, Survey};
use crate::model::{EdgeKind, Recovery};
use crate::permits::Grant;
use crate::{Task, TaskId, Workflow};

const FORMAT: u32 = 3;

/// The timeout of a cleanup task that declares none.
const CLEANUP_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Debug, Serialize)]
pub struct Graph<'a> {
    #[serde(rename = "graph_format")]
    pub format: u32,
    pub workflow: &'a str,
    /// By wave, with cleanup last.
    pub nodes: Vec<GraphNode<'a>>,
    pub edges: Vec<GraphEdge<'a>>,
}

#[derive(Debug, Serialize)]
pub struct GraphNode<'a> {
    pub id: &'a str,
    /// `task`, or `finally` for cleanup.
    pub kind: &'static str,
    pub verb: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<&'a str>,
    /// The file of a workflow that it calls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workflow: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<&'a str>,
    pub when: Option<String>,
    pub fan_out: Option<FanOut>,
    pub permits: Vec<String>,
    /// Always null: the checker knows no prices, and an unknown price is never shown as zero.
    pub cost_interval: (),
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_max_attempts: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_error: Option<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<&'a str>,
}

#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum FanOut {
    List { count: usize },
    Expression,
}

#[derive(Debug, PartialEq, Eq, Hash, Serialize)]
pub struct GraphEdge<'a> {
    pub from: &'a str,
    pub to: &'a str,
    pub kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub binding: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub predicate: Option<&'static str>,
}

/// The graph of a workflow that has no errors.
pub fn graph(workflow: &Workflow) -> Graph<'_> {
    let survey = Survey::of(workflow);
    let tasks = || workflow.order.iter().map(|&id| &workflow[id]);
    let edges: IndexSet<_> = tasks()
        .flat_map(|task| edges_into(workflow, task))
        .collect();
    Graph {
        format: FORMAT,
        workflow: &workflow.name,
        nodes: tasks().map(|task| node(&survey, task)).collect(),
        edges: edges.into_iter().collect(),
    }
}

fn node<'a>(survey: &Survey<'a>, task: &'a Task) -> GraphNode<'a> {
    let model = task
        .verb
        .prompting()
        .and_then(|prompting| prompting.model.as_ref().or(survey.workflow.model.as_ref()));
    let timeout = task
        .timeout
        .map(|timeout| timeout.value)
        .or(task.is_cleanup().then_some(CLEANUP_TIMEOUT));
    GraphNode {
        id: &task.name,
        kind: if task.is_cleanup() { "finally" } else { "task" },
        verb: task.verb.as_str(),
        tool: task.verb.tool().map(|tool| tool.as_str()),
        workflow: task.verb.child().map(|child| child.path.as_str()),
        model: model.map(Template::text),
        when: task.when.as_ref().and_then(|when| match &when.kind {
            DataKind::Text(condition) => Some(condition.text().to_owned()),
            _ => when.as_scalar().map(ToString::to_string),
        }),
        fan_out: task.for_each.as_ref().map(|each| match &each.items.kind {
            DataKind::List(items) => FanOut::List { count: items.len() },
            _ => FanOut::Expression,
        }),
        permits: permits(survey, task.id),
        cost_interval: (),
        retry_max_attempts: task.retry.as_ref().map(|retry| retry.max_attempts),
        timeout_ms: timeout.and_then(|timeout| timeout.as_millis().try_into().ok()),
        on_error: task.on_error.as_ref().map(|handler| match handler.action {
            Recovery::Recover(_) => "recover",
            Recovery::Skip => "skip",
        }),
        outputs: task
            .extract
            .iter()
            .map(|extract| extract.name.as_str())
            .collect(),
    }
}

/// What the task needs, as far as the author wrote it: an input's default is not shown.
fn permits(survey: &Survey, task: TaskId) -> Vec<String> {
    let written = survey
        .needs(task)
        .iter()
        .filter(|need| !matches!(need.basis, Basis::Default(_)));
    let mut grants: Vec<Grant> = written.filter_map(Need::entry).collect();
    grants.sort();
    grants.dedup();
    grants.iter().map(Grant::to_string).collect()
}

fn edges_into<'a>(workflow: &'a Workflow, task: &'a Task) -> impl Iterator<Item = GraphEdge<'a>> {
    let edge = |from: TaskId, kind| GraphEdge {
        from: &workflow[from].name,
        to: &task.name,
        kind,
        binding: None,
        predicate: None,
    };
    let scheduling = task.edges.iter().map(move |source| GraphEdge {
        binding: source.binding.map(|index| task.with[index].name.as_str()),
        predicate: match source.kind {
            EdgeKind::Control(predicate) => Some(predicate.as_str()),
            _ => None,
        },
        ..edge(source.from, source.kind.as_str())
    });
    let recovery = task
        .recovery_sources
        .iter()
        .map(move |&from| edge(from, "recovery"));
    scheduling
        .chain(recovery)
        .chain(task.unwinds.iter().map(move |&from| edge(from, "finally")))
}
