//! One workflow with its inputs, and how far each of its tasks has come.

use std::borrow::Cow;
use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, OnceLock};

use holdpoint_language::permits::Permits;
use holdpoint_language::{TaskId, Workflow};
use holdpoint_protocol::journal::Settlement;
use holdpoint_protocol::{Cancellation, Step};
use serde_json::{Map, Value, json};

use super::{JobId, Run};
use crate::graph;
use crate::lineage::Lineage;
use crate::scope::{Values, bindings_read};

/// A position in [`Run::instances`]. The outermost workflow is first.
pub(crate) type InstanceId = usize;

pub(crate) struct Instance {
    pub(crate) workflow: Arc<Workflow>,
    inputs: Map<String, Value>,
    /// Its own permits, within its caller's.
    pub(crate) permits: Arc<Permits>,
    pub(crate) caller: Option<Caller>,
    pub(super) slots: Vec<Slot>,
    /// The tasks that have yet to be published.
    pub(super) open: usize,
    /// Set once no task but a cleanup may start.
    pub(super) stopping: Option<Cancellation>,
    /// The first task to fail, cleanups aside.
    pub(super) failed: Option<TaskId>,
}

/// The step that called a child workflow.
#[derive(Clone)]
pub(crate) struct Caller {
    pub(super) job: JobId,
    pub(crate) step: Step,
    pub(crate) instance: InstanceId,
    pub(crate) task: TaskId,
    pub(super) lineage: Lineage,
}

#[derive(Default)]
pub(super) struct Slot {
    pub(super) progress: Progress,
    /// The producers that have yet to settle.
    pub(super) waiting: usize,
    /// Its place in the workflow's stable order.
    pub(super) position: usize,
    /// What it passes on to the tasks after it.
    pub(super) lineage: Lineage,
    /// The cleanups that have yet to run before it is published.
    pub(super) unwinding: VecDeque<TaskId>,
    /// For a cleanup, the producer whose publication waits for it.
    pub(super) unwinds: Option<TaskId>,
    /// Jobs whose `on_error.recover` reads it.
    pub(super) recovering: Vec<JobId>,
    /// Finding them walks the whole task, a long list of items included, so it is done once.
    unread: OnceLock<BTreeSet<String>>,
}

#[derive(Default)]
pub(super) enum Progress {
    #[default]
    Waiting,
    Running(JobId),
    Settled(Box<Settlement>),
}

impl Instance {
    pub(super) fn root(workflow: Arc<Workflow>, inputs: Map<String, Value>) -> Self {
        let permits = declared_permits(&workflow);
        Self::new(workflow, inputs, permits, None)
    }

    pub(super) fn child(
        &self,
        workflow: Arc<Workflow>,
        inputs: Map<String, Value>,
        caller: Caller,
    ) -> Self {
        let permits = declared_permits(&workflow).within(&self.permits);
        Self::new(workflow, inputs, permits, Some(caller))
    }

    fn new(
        workflow: Arc<Workflow>,
        inputs: Map<String, Value>,
        permits: Permits,
        caller: Option<Caller>,
    ) -> Self {
        let mut slots: Vec<Slot> = workflow.tasks.iter().map(|_| Slot::default()).collect();
        for (position, &id) in workflow.order.iter().enumerate() {
            slots[id.index()].position = position;
        }
        for id in workflow.tasks.iter().map(|task| task.id) {
            for next in scheduled_after(&workflow, id).chain(workflow[id].cleanups.iter().copied())
            {
                slots[next.index()].waiting += 1;
            }
        }
        let open = slots.len();
        let permits = Arc::new(permits);
        Self {
            workflow,
            inputs,
            permits,
            caller,
            slots,
            open,
            stopping: None,
            failed: None,
        }
    }

    pub(crate) fn step(&self, task: TaskId) -> Step {
        let caller = self.caller.as_ref().map(|caller| &caller.step);
        graph::task_step(caller, &self.workflow[task])
    }

    pub(crate) fn settlement(&self, task: TaskId) -> Option<&Settlement> {
        match &self.slots[task.index()].progress {
            Progress::Settled(settled) => Some(settled),
            Progress::Waiting | Progress::Running(_) => None,
        }
    }

    /// The bindings that nothing in the task reads. They say what its call depends on out of sight,
    /// such as a file that an earlier task wrote, so a change in them makes it run again.
    pub(super) fn unread_bindings(&self, task: TaskId) -> &BTreeSet<String> {
        self.slots[task.index()].unread.get_or_init(|| {
            let task = &self.workflow[task];
            let mut unread: BTreeSet<_> = task
                .with
                .iter()
                .map(|binding| binding.name.as_str())
                .collect();
            task.each_reference(&mut |_, reference| {
                for binding in bindings_read(task, reference) {
                    unread.remove(binding.name.as_str());
                }
            });
            unread.into_iter().map(str::to_owned).collect()
        })
    }

    /// What `task` is downstream of.
    pub(super) fn lineage_of(&self, task: TaskId) -> Lineage {
        let task = &self.workflow[task];
        let mut lineage = Lineage::default();
        let mut producers = graph::producers(task).peekable();
        if let (None, Some(caller)) = (producers.peek(), &self.caller) {
            lineage.merge(&caller.lineage);
        }
        for producer in producers {
            lineage.merge(&self.slots[producer.index()].lineage);
        }
        lineage
    }
}

/// The tasks that wait for `task` to be published. A cleanup never does: publishing waits for it.
pub(super) fn scheduled_after(workflow: &Workflow, task: TaskId) -> impl Iterator<Item = TaskId> {
    let dependants = workflow[task].dependants.iter().copied();
    dependants.filter(|&dependant| !workflow[dependant].is_cleanup())
}

fn declared_permits(workflow: &Workflow) -> Permits {
    workflow
        .permits
        .as_ref()
        .map(|permits| permits.value.clone())
        .unwrap_or_default()
}

/// An instance as its expressions see it.
pub(crate) struct View<'a> {
    run: &'a Run,
    instance: &'a Instance,
}

impl Run {
    pub(crate) fn view(&self, instance: InstanceId) -> View<'_> {
        View {
            run: self,
            instance: &self.instances[instance],
        }
    }
}

impl Values for View<'_> {
    fn workflow(&self) -> &Workflow {
        &self.instance.workflow
    }

    fn inputs(&self) -> &Map<String, Value> {
        &self.instance.inputs
    }

    fn secret(&self, name: &str) -> Option<Cow<'_, Value>> {
        self.run
            .secrets
            .value(&self.instance.workflow.path, name)
            .map(Cow::Borrowed)
    }

    fn settlement(&self, task: TaskId) -> Option<&Settlement> {
        self.instance.settlement(task)
    }

    fn run_fact(&self, name: &str) -> Option<Value> {
        json!(self.run.settings.scheduled)
            .get_mut(name)
            .map(Value::take)
    }
}
