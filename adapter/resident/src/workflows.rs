//! Captures workflows from the served folder, and checks each distinct text once.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex};

use holdpoint_language::types::{InputErrors, Supplied};
use holdpoint_language::{Checked, Disk, Files};
use holdpoint_protocol::Digest;
use holdpoint_protocol::journal::Source;
use holdpoint_protocol::resident::{Draft, Problem, Submission};
use holdpoint_runtime::{Prepared, Refusal, Runtime, Workflow};

use crate::board::lock;
use crate::ledger::NewJob;
use crate::shared::blocking;

const MAX_CACHED: usize = 128;
const MAX_FINDINGS_SHOWN: usize = 5;

/// A checked workflow, and the exact files that it was made from.
pub(crate) struct Capture {
    pub(crate) prepared: Prepared,
    pub(crate) sources: Vec<Source>,
    pub(crate) digest: Digest,
}

/// Why a workflow cannot become a job.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Unfit {
    /// Also said of a file outside the folder, so that nothing is learnt of what is there.
    #[error("there is no workflow `{0}` under the resident's workflows folder")]
    NotFound(String),
    #[error("{}", .0.message)]
    Invalid(Problem),
}

pub(crate) struct Workflows {
    /// Canonical.
    folder: PathBuf,
    runtime: Runtime,
    by_path: Cache<PathBuf>,
    by_digest: Cache<Digest>,
}

impl Workflows {
    pub(crate) fn new(folder: PathBuf, runtime: Runtime) -> Self {
        Self {
            folder,
            runtime,
            by_path: Cache(Mutex::default()),
            by_digest: Cache(Mutex::default()),
        }
    }

    /// Checks a submission against its workflow as now saved.
    pub(crate) async fn job(self: &Arc<Self>, submission: Submission) -> Result<NewJob, Unfit> {
        let Submission {
            workflow,
            inputs,
            vars,
        } = submission;
        let Some(path) = self.locate(&workflow) else {
            return Err(Unfit::NotFound(workflow));
        };
        let capture = self.capture(path).await;
        let capture = capture.map_err(|refusal| Unfit::Invalid(problem_of(refusal)))?;
        let given: HashSet<_> = inputs.keys().chain(vars.keys()).cloned().collect();
        let json = inputs
            .into_iter()
            .map(|(name, it)| (name, Supplied::Value(it)));
        let text = vars
            .into_iter()
            .map(|(name, it)| (name, Supplied::Text(it)));
        let bound = capture
            .prepared
            .checked
            .workflow
            .bind_inputs(json.chain(text));
        let invalid = |errors: InputErrors| Problem::new("invalid_input", errors.to_string());
        let mut inputs = bound.map_err(|errors| Unfit::Invalid(invalid(errors)))?;
        // The defaults are the workflow's, and a journal keeps only what was given.
        inputs.retain(|name, _| given.contains(name));
        Ok(NewJob {
            workflow,
            capture,
            inputs,
            max_cost_usd: None,
        })
    }

    /// What a schedule's slot would run now.
    pub(crate) async fn job_of(self: &Arc<Self>, draft: &Draft) -> Result<NewJob, Unfit> {
        let submission = Submission {
            workflow: draft.workflow.clone(),
            inputs: draft.inputs.clone(),
            vars: draft.vars.clone(),
        };
        Ok(NewJob {
            max_cost_usd: draft.max_cost_usd,
            ..self.job(submission).await?
        })
    }

    pub(crate) fn cached(&self, digest: &Digest) -> Option<Arc<Capture>> {
        self.by_digest.get(digest)
    }

    /// Checks a workflow, and remembers it by its digest. Blocks.
    pub(crate) fn prepare(&self, workflow: &Workflow) -> Result<Arc<Capture>, Refusal> {
        let prepared = self.runtime.prepare(workflow)?;
        let sources = prepared.sources();
        let capture = Arc::new(Capture {
            digest: digest_of(&sources),
            prepared,
            sources,
        });
        self.by_digest.put(capture.digest, &capture);
        Ok(capture)
    }

    /// The file that `name` is, if that is inside the folder once links are followed.
    fn locate(&self, name: &str) -> Option<PathBuf> {
        let plain = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        if !Path::new(name).components().all(plain) {
            return None;
        }
        let path = self.folder.join(name).canonicalize().ok()?;
        (path.starts_with(&self.folder) && path.is_file()).then_some(path)
    }

    async fn capture(self: &Arc<Self>, path: PathBuf) -> Result<Arc<Capture>, Refusal> {
        // Comparing the text costs little more than a `stat`, and no edit is too quick for it.
        let unchanged = |it: &Source| Disk.read(&it.path).is_ok_and(|text| *text == *it.text);
        if let Some(capture) = self.by_path.get(&path)
            && capture.sources.iter().all(unchanged)
        {
            return Ok(capture);
        }
        let this = Arc::clone(self);
        blocking(move || {
            let capture = this.prepare(&Workflow::File(path.clone()))?;
            this.by_path.put(path, &capture);
            Ok(capture)
        })
        .await
    }
}

/// Names the files that a job runs.
pub(crate) fn digest_of(sources: &[Source]) -> Digest {
    Digest::of_json("holdpoint/sources/1", &serde_json::json!(sources))
}

/// Forgets everything when it is full, which costs only a check of each workflow still in use.
struct Cache<K>(Mutex<HashMap<K, Arc<Capture>>>);

impl<K: Eq + Hash> Cache<K> {
    fn get(&self, key: &K) -> Option<Arc<Capture>> {
        lock(&self.0).get(key).cloned()
    }

    fn put(&self, key: K, capture: &Arc<Capture>) {
        let mut captures = lock(&self.0);
        if captures.len() >= MAX_CACHED {
            captures.clear();
        }
        captures.insert(key, Arc::clone(capture));
    }
}

/// The runtime's refusal, as the API says it.
pub(crate) fn problem_of(refusal: Refusal) -> Problem {
    match refusal {
        Refusal::Findings(checked) => Problem::new("invalid_workflow", findings(&checked))
            .with_next("see every finding with `holdpoint check`"),
        Refusal::Usage(message) => Problem::new("invalid_request", message),
        Refusal::Reply(reply) => reply.into(),
    }
}

fn findings(checked: &Checked) -> String {
    let shown = checked.errors.iter().take(MAX_FINDINGS_SHOWN);
    let shown: Vec<_> = shown
        .map(|error| format!("{} · {}", error.code, error.message))
        .collect();
    format!("the workflow fails its check: {}", shown.join("; "))
}
