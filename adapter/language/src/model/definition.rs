//! What a workflow or a task means, whatever its layout and comments, for hashing.

use holdpoint_protocol::Digest;
use serde_json::{Value, json};

use super::{Task, TaskId, Verb, Workflow};
use crate::yaml::Node;

impl Workflow {
    /// The file as JSON, with each task as [`Self::task_definition`] has it. Built on each call.
    pub fn definition(&self) -> Value {
        let entries = self.document.root().into_iter().flat_map(Node::entries);
        let define = |task: &Task| (task.name.value.clone(), self.task_definition(task.id));
        entries
            .map(|entry| match entry.key.text() {
                key @ "tasks" => (key, self.tasks.iter().map(define).collect()),
                key => (key, entry.value.to_json()),
            })
            .collect()
    }

    /// The digest of [`Self::definition`]. It is computed once.
    pub fn digest(&self) -> Digest {
        *self
            .digest
            .get_or_init(|| Digest::of_json("holdpoint-workflow-v1", &self.definition()))
    }

    /// The task's body as JSON, with the content of the prompts, schemas and skills that it names
    /// and the digest of the workflow that it calls. Built on each call.
    pub fn task_definition(&self, id: TaskId) -> Value {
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
