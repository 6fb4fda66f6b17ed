//! `nika:inspect`, the one builtin that reads the run itself.

use holdpoint_language::Workflow;
use holdpoint_protocol::{Category, Failure};
use serde_json::{Map, Value, json};

use super::instance::{Instance, Progress};
use super::job::State;
use super::{JobId, Run};

pub(super) const INSPECT_TOOL: &str = "nika:inspect";

impl Run {
    pub(super) fn inspect(&self, id: JobId, args: &Map<String, Value>) -> Result<Value, Failure> {
        let instance = &self.instances[self.jobs[id].instance];
        let mut view = match args.get("view").and_then(Value::as_str) {
            Some("cost") => json!({
                "total_usd": self.ledger.cost_usd(),
                "by_task": self.ledger.usd_by_task,
                "by_provider": self.ledger.usd_by_provider,
                "unpriced_calls": self.ledger.unpriced_calls,
            }),
            Some("records") => json!({"tasks": records(instance)}),
            Some("dag_info") => topology(&instance.workflow),
            Some("threads") => {
                let tasks = instance.slots.len();
                let is_waiting = |progress: &Progress| matches!(progress, Progress::Waiting);
                json!({
                    "active": 1 + self.jobs.iter().filter(|job| matches!(job.state, State::Calling)).count(),
                    "queued": instance.slots.iter().filter(|slot| is_waiting(&slot.progress)).count(),
                    "completed": tasks - instance.open,
                })
            }
            _ => {
                let message = "`view` must be cost, records, dag_info or threads";
                return Err(Failure::new(
                    "NIKA-BUILTIN-INSPECT-001",
                    Category::ValidationError,
                    message,
                ));
            }
        };
        view["available"] = true.into();
        Ok(view)
    }
}

fn records(instance: &Instance) -> Value {
    let records = instance.workflow.tasks.iter().filter_map(|task| {
        let settled = instance.settlement(task.id)?;
        Some(json!({
            "id": task.name.as_str(),
            "status": settled.outcome.class,
            "cause": settled.outcome.cause,
            "duration_ms": settled.duration_ms,
        }))
    });
    records.collect()
}

fn topology(workflow: &Workflow) -> Value {
    let name = |id| workflow[id].name.as_str();
    let edges = workflow.tasks.iter().flat_map(|task| {
        task.dependants
            .iter()
            .map(move |&to| json!({"from": name(task.id), "to": name(to)}))
    });
    let scheduled: Vec<_> = workflow
        .order
        .iter()
        .filter(|&&id| !workflow[id].is_cleanup())
        .collect();
    let waves = scheduled.chunk_by(|&&a, &&b| workflow[a].wave == workflow[b].wave);
    json!({
        "nodes": workflow.tasks.iter().map(|task| name(task.id)).collect::<Value>(),
        "edges": edges.collect::<Value>(),
        "waves": waves.map(|wave| wave.iter().map(|&&id| name(id)).collect::<Value>()).collect::<Value>(),
    })
}
