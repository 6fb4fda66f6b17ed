//! Questions about a workflow's shape that need no run.

use std::collections::BTreeSet;

use holdpoint_language::model::Verb;
use holdpoint_language::permits::whitelist_admits;
use holdpoint_language::{Task, TaskId, Workflow, catalogue};
use holdpoint_protocol::Step;
use holdpoint_protocol::call::{Impact, ToolCall};

/// The tasks that come straight after `task`, its cleanups included.
pub(crate) fn successors(task: &Task) -> impl Iterator<Item = TaskId> {
    task.dependants.iter().chain(&task.cleanups).copied()
}

/// The tasks that `task` comes straight after.
pub(crate) fn producers(task: &Task) -> impl Iterator<Item = TaskId> {
    let edges = task.edges.iter().map(|edge| edge.from);
    edges.chain(task.unwinds.iter().copied())
}

/// Every task after `from` that can be reached through tasks that `enters` accepts.
pub(crate) fn downstream(
    workflow: &Workflow,
    from: TaskId,
    enters: impl Fn(&Task) -> bool,
) -> BTreeSet<TaskId> {
    let mut found = BTreeSet::new();
    let mut frontier = vec![from];
    while let Some(id) = frontier.pop() {
        let next = successors(&workflow[id]);
        frontier.extend(next.filter(|&next| enters(&workflow[next]) && found.insert(next)));
    }
    found
}

/// `ends`, and every task before them that can be reached through tasks that `enters` accepts.
pub(crate) fn leading_to(
    workflow: &Workflow,
    ends: &[TaskId],
    enters: impl Fn(TaskId) -> bool,
) -> BTreeSet<TaskId> {
    let mut found: BTreeSet<_> = ends.iter().copied().collect();
    let mut frontier = ends.to_vec();
    while let Some(id) = frontier.pop() {
        let before = producers(&workflow[id]);
        frontier.extend(before.filter(|&before| enters(before) && found.insert(before)));
    }
    found
}

/// The whole tasks that follow `step`, in its own workflow and in each that called it.
/// `None` if `workflow` has no such step.
pub(crate) fn tasks_after(mut workflow: &Workflow, step: &Step) -> Option<Vec<Step>> {
    let mut levels: Vec<_> = std::iter::successors(Some(step.clone()), Step::caller).collect();
    let mut after = Vec::new();
    while let Some(level) = levels.pop() {
        let id = workflow.task_id(level.task())?;
        if !can_hold(&workflow[id], &level, !levels.is_empty()) {
            return None;
        }
        let caller = level.caller();
        let tasks = downstream(workflow, id, |_| true).into_iter();
        after.extend(tasks.map(|id| task_step(caller.as_ref(), &workflow[id])));
        if !levels.is_empty() {
            workflow = workflow[id].callee()?;
        }
    }
    Some(after)
}

/// Whether `task` can have such a part as `step`, or is it. A step that `calls` a workflow is one
/// iteration, if there are any.
fn can_hold(task: &Task, step: &Step, calls: bool) -> bool {
    let mut expected = task_step(step.caller().as_ref(), task);
    match (step.index(), &task.for_each) {
        (Some(index), Some(_)) => expected = expected.iteration(index),
        (None, Some(_)) => return *step == expected && !calls,
        (_, None) => {}
    }
    let is_count = |text: &str| !text.starts_with(['0', '+']) && text.parse::<u32>().is_ok();
    let inside = step.as_str().strip_prefix(expected.as_str());
    let numbers = inside.and_then(|inside| inside.strip_prefix('#'));
    let is_agents = matches!(task.verb, Verb::Agent(_))
        && numbers.is_some_and(|numbers| numbers.splitn(2, '.').all(is_count));
    *step == expected || is_agents
}

/// The task that `step` is or belongs to.
pub(crate) fn task_at<'a>(workflow: &'a Workflow, step: &Step) -> Option<&'a Task> {
    let mut names = step.tasks();
    let outermost = workflow.task(names.next()?)?;
    names.try_fold(outermost, |caller, name| caller.callee()?.task(name))
}

/// The child workflow that `step` calls.
pub fn called_by<'a>(workflow: &'a Workflow, step: &Step) -> Option<&'a Workflow> {
    task_at(workflow, step)?.callee()
}

/// The tasks that the task `step` cleans up after. `None` if `workflow` has no such task.
pub(crate) fn cleaned_up_by(workflow: &Workflow, step: &Step) -> Option<Vec<Step>> {
    let caller = step.caller();
    let own = match &caller {
        Some(caller) => called_by(workflow, caller)?,
        None => workflow,
    };
    let cleanup = own.task(step.task()).filter(|_| step.is_task())?;
    let tasks = cleanup.unwinds.iter().map(|&id| &own[id]);
    Some(tasks.map(|task| task_step(caller.as_ref(), task)).collect())
}

/// The step of `task` in the workflow that `caller` called, or in the outermost one.
pub(crate) fn task_step(caller: Option<&Step>, task: &Task) -> Step {
    match caller {
        Some(caller) => caller.child_task(&task.name),
        None => task.name.as_str().into(),
    }
}

/// Whether `task` may have a side effect, whatever its expressions come to.
pub(crate) fn may_have_effect(task: &Task) -> bool {
    match &task.verb {
        Verb::Exec(_) => true,
        Verb::Infer(_) | Verb::Missing => false,
        Verb::Agent(agent) => {
            let patterns: Option<Vec<_>> =
                agent.tools.iter().map(|tool| tool.as_literal()).collect();
            patterns.is_none_or(|patterns| {
                let mut acting = catalogue::builtins().filter(|builtin| {
                    builtin.impact == Impact::SideEffect || builtin.name == "nika:fetch"
                });
                patterns.iter().any(|pattern| pattern.starts_with("mcp:"))
                    || acting.any(|builtin| whitelist_admits(&patterns, builtin.name))
            })
        }
        Verb::Invoke(invoke) => match (task.verb.tool(), task.callee()) {
            (Some(tool), _) => {
                // An expression stands as its own text, which is no harmless method or operation.
                let texts = invoke.args.iter().filter_map(|arg| {
                    Some((
                        arg.name.value.clone(),
                        arg.value.as_template()?.text().into(),
                    ))
                });
                let call = ToolCall {
                    tool: tool.value.clone(),
                    args: texts.collect(),
                };
                catalogue::impact(&call) == Impact::SideEffect
            }
            (None, Some(child)) => child.tasks.iter().any(may_have_effect),
            (None, None) => true,
        },
    }
}
