//! Derives the graph from `with`, `after` and `recover`, and orders it.

use crate::expr::{Reference, Root};
use crate::model::{Edge, EdgeKind, Predicate};
use crate::{Diagnostic, Task, TaskId, Workflow};

/// Folding a group makes an edge for each member, so a small file could ask for very many.
const MAX_EDGES: usize = 1_000_000;

pub(super) fn link(workflow: &mut Workflow, findings: &mut Vec<Diagnostic>) {
    gather_groups(workflow, findings);
    let mut room = MAX_EDGES;
    for index in 0..workflow.tasks.len() {
        let (id, task) = (TaskId::new(index), &workflow.tasks[index]);
        let links = Links::of(workflow, task, room);
        if links.edges.len() > room {
            let message = format!("a workflow has at most {MAX_EDGES} edges");
            findings.push(Diagnostic::new("NIKA-PARSE-019", task.name.span, message));
            break;
        }
        room -= links.edges.len();
        for edge in &links.edges {
            let dependants = &mut workflow.tasks[edge.from.index()].dependants;
            if dependants.last() != Some(&id) {
                dependants.push(id);
            }
        }
        for producer in &links.unwinds {
            workflow.tasks[producer.index()].cleanups.push(id);
        }
        let task = &mut workflow.tasks[index];
        (task.edges, task.unwinds, task.recovery_sources) =
            (links.edges, links.unwinds, links.recovery_sources);
    }
    sort(workflow);
    let tasks = &workflow.tasks;
    workflow.order.sort_by_cached_key(|&id| {
        let task = &tasks[id.index()];
        (
            task.dependants.is_empty() && task.is_cleanup(),
            task.wave,
            id,
        )
    });
}

fn gather_groups(workflow: &mut Workflow, findings: &mut Vec<Diagnostic>) {
    for task in &workflow.tasks {
        let Some(group) = &task.group else { continue };
        let members = workflow.groups.entry(group.value.clone()).or_default();
        if task.is_cleanup() {
            let finding = Diagnostic::new(
                "NIKA-DAG-009",
                group.span,
                "a task that unwinds another cannot join a group",
            );
            findings.push(
                finding.with_help("cleanup is outside the schedule, so nothing can wait for it"),
            );
        } else {
            members.push(task.id);
        }
    }
}

/// What one task declares. A name that resolves to nothing is left to the check of references.
#[derive(Default)]
struct Links {
    edges: Vec<Edge>,
    unwinds: Vec<TaskId>,
    recovery_sources: Vec<TaskId>,
}

impl Links {
    fn of(workflow: &Workflow, task: &Task, room: usize) -> Self {
        let mut links = Self::default();
        let producer =
            |reference: &Reference| workflow.task_id(reference.name_under(&Root::Tasks)?);
        // Cleanup reads a producer that has already settled, and waits for nothing.
        let bindings = if task.is_cleanup() {
            &[][..]
        } else {
            &task.with
        };
        links.edges.reserve_exact(bindings.len() + task.after.len());
        for (index, binding) in bindings.iter().enumerate() {
            binding.value.each_reference(&mut |reference| {
                let edge = |from, kind| Edge {
                    from,
                    kind,
                    binding: Some(index),
                    span: reference.span(),
                };
                if let Some(from) = producer(reference) {
                    let kind = reference
                        .field()
                        .map_or(EdgeKind::Value, |field| workflow[from].edge_for(field));
                    links.edges.push(edge(from, kind));
                } else if let Some(group) = reference
                    .name_under(&Root::Group)
                    .filter(|_| links.edges.len() <= room)
                {
                    let members = workflow.groups.get(group.as_str()).into_iter().flatten();
                    links
                        .edges
                        .extend(members.map(|&member| edge(member, EdgeKind::FanIn)));
                }
            });
        }
        for after in &task.after {
            match (workflow.task_id(&after.task), *after.predicate) {
                (Some(from), Predicate::Unwind) => links.unwinds.push(from),
                (Some(from), predicate) => {
                    links.edges.push(Edge {
                        from,
                        kind: EdgeKind::Control(predicate),
                        binding: None,
                        span: after.task.span,
                    });
                }
                (None, _) => {}
            }
        }
        if let Some(recover) = task.recover() {
            recover.each_reference(&mut |reference| {
                links.recovery_sources.extend(producer(reference));
            });
            links.recovery_sources.sort_unstable();
            links.recovery_sources.dedup();
        }
        links
    }
}

/// Sets `order` to one in which producers come first, and gives each task its wave.
fn sort(workflow: &mut Workflow) {
    let tasks = &mut workflow.tasks;
    let mut waiting = vec![0; tasks.len()];
    for dependant in tasks.iter().flat_map(|task| &task.dependants) {
        waiting[dependant.index()] += 1;
    }
    let mut order = Vec::with_capacity(tasks.len());
    order.extend(
        (0..tasks.len())
            .filter(|&index| waiting[index] == 0)
            .map(TaskId::new),
    );
    let mut waves = vec![0; tasks.len()];
    let mut placed = 0;
    while let Some(&id) = order.get(placed) {
        let task = &mut tasks[id.index()];
        task.wave = waves[id.index()];
        for &dependant in &task.dependants {
            waves[dependant.index()] = waves[dependant.index()].max(task.wave + 1);
            waiting[dependant.index()] -= 1;
            if waiting[dependant.index()] == 0 {
                order.push(dependant);
            }
        }
        placed += 1;
    }
    workflow.order = order;
}
