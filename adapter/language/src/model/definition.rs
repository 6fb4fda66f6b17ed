//! What a workflow or a task means, whatever its layout and comments, for hashing.

use holdpoint_protocol::Digest;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::{Task, TaskId, Verb, Workflow};
use crate::yaml::{Kind, Node};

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
            let tasks: Vec<_> = self.tasks.iter().map(|task| self.hash_task(task)).collect();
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

    fn hash_task(&self, task: &Task) -> Digest {
        const DOMAIN: &str = "holdpoint/task/1";
        let (body, attached) = (self.document.node(task.node), attachments(task));
        if attached.is_empty() {
            return Digest::of_ordered(DOMAIN, &body.map(Canonical));
        }
        let mut body = body.map(Node::to_json).unwrap_or_default();
        if let Some(Value::Object(verb)) = body.get_mut(task.verb.as_str()) {
            verb.extend(attached.into_iter().map(|(key, it)| (key.to_owned(), it)));
        }
        Digest::of_json(DOMAIN, &body)
    }
}

/// What stands in a task's verb for the files that it names: the content of its prompts, schema and
/// skills, and the digest of the workflow that it calls.
fn attachments(task: &Task) -> Vec<(&'static str, Value)> {
    let mut attached = Vec::new();
    if let Some(prompting) = task.verb.prompting() {
        for (key, template) in [
            ("prompt", Some(&prompting.prompt)),
            ("system", prompting.system.as_ref()),
        ] {
            let template = template.filter(|template| template.file.is_some());
            attached.extend(template.map(|template| (key, template.text().into())));
        }
        let schema = prompting.schema.as_ref().filter(|it| it.file.is_some());
        attached.extend(schema.map(|schema| ("schema", schema.value.clone())));
    }
    if let Verb::Agent(agent) = &task.verb {
        let skills = agent.system_with_skills(None);
        attached.extend(skills.map(|skills| ("skills", skills.into())));
    }
    let child = task.callee();
    attached.extend(child.map(|child| ("workflow_digest", json!(child.digest()))));
    attached
}

/// Serializes as the node's canonical JSON, with no value built.
struct Canonical<'a>(Node<'a>);

impl Serialize for Canonical<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let node = self.0;
        match node.kind() {
            Kind::String => to.serialize_str(node.text()),
            Kind::List => to.collect_seq(node.items().map(Self)),
            Kind::Map => {
                let entries = node.entries().map(|it| (it.key.text(), Self(it.value)));
                let mut entries: Vec<_> = entries.collect();
                entries.sort_unstable_by_key(|&(key, _)| key);
                to.collect_map(entries)
            }
            _ => node.to_json().serialize(to),
        }
    }
}
