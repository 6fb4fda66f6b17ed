//! What a workflow or a task means, whatever its layout and comments, for hashing.

use holdpoint_protocol::Digest;
use serde_json::{Value, json};

use super::{TaskId, Verb, Workflow};
use crate::yaml::Node;

/// The digests of a workflow and of its tasks, which a run needs all of.
#[derive(Clone, Debug)]
pub(crate) struct Digests {
    whole: Digest,
    tasks: Vec<Digest>,
}

impl Workflow {
    /// The digest of the file, with that of each task in the task's place.
    pub fn digest(&self) -> Digest {
        self.digests().whole
    }

    pub fn task_digest(&self, id: TaskId) -> Digest {
        self.digests().tasks[id.index()]
    }

    fn digests(&self) -> &Digests {
        self.digests.get_or_init(|| {
            let hash = |id| Digest::of_json("holdpoint/task/1", &self.task_definition(id));
            let tasks: Vec<_> = self.tasks.iter().map(|task| hash(task.id)).collect();
            let names = || self.tasks.iter().map(|task| task.name.as_str());
            let entries = self.document.root().into_iter().flat_map(Node::entries);
            let definition = entries.map(|entry| match entry.key.text() {
                key @ "tasks" => (key, names().zip(tasks.iter().map(|it| json!(it))).collect()),
                key => (key, entry.value.to_json()),
            });
            let whole = Digest::of_json("holdpoint/workflow/1", &definition.collect());
            Digests { whole, tasks }
        })
    }

    /// The task's body as JSON, with the content of the prompts, schemas and skills that it names
    /// and the digest of the workflow that it calls.
    fn task_definition(&self, id: TaskId) -> Value {
        let task = &self[id];
        let mut definition = self
            .document
            .node(task.node)
            .map(Node::to_json)
            .unwrap_or_default();
        let Some(Value::Object(verb)) = definition.get_mut(task.verb.as_str()) else {
            return definition;
        };
        if let Some(prompting) = task.verb.prompting() {
            for (key, template) in [
                ("prompt", Some(&prompting.prompt)),
                ("system", prompting.system.as_ref()),
            ] {
                if let Some(template) = template.filter(|template| template.file.is_some()) {
                    verb.insert(key.to_owned(), template.text().into());
                }
            }
            if let Some(schema) = prompting
                .schema
                .as_ref()
                .filter(|schema| schema.file.is_some())
            {
                verb.insert("schema".to_owned(), schema.value.clone());
            }
        }
        if let Verb::Agent(agent) = &task.verb
            && let Some(skills) = agent.system_with_skills(None)
        {
            verb.insert("skills".to_owned(), skills.into());
        }
        if let Some(child) = task.verb.child().and_then(|child| child.workflow.as_ref()) {
            verb.insert("workflow_digest".to_owned(), json!(child.digest()));
        }
        definition
    }
}
