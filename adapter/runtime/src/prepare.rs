//! Reads and checks a workflow, and refuses by name what cannot be run.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use holdpoint_effects::{SecretSource, Setup, check_cost_cap, resolve_secret};
use holdpoint_engine::{Secrets, SecretsBuilder};
use holdpoint_language::catalogue::{self, Place};
use holdpoint_language::model::{self, Target};
use holdpoint_language::{Checked, Disk, Files, MemoryFiles, check};
use holdpoint_protocol::journal::{Prologue, Source};
use holdpoint_protocol::reply::{Code, Reply};

use crate::{Refusal, Runtime, Workflow, manifest};

/// A workflow that checks and can be run. Cloning it is cheap.
#[derive(Clone)]
pub struct Prepared {
    pub checked: Arc<Checked>,
    /// What every journal of this workflow opens with.
    pub(crate) identity: Arc<Prologue>,
}

impl Runtime {
    /// Checks a workflow, with no effect and no write.
    pub fn prepare(&self, workflow: &Workflow) -> Result<Prepared, Refusal> {
        let checked = match workflow {
            Workflow::Prepared(prepared) => return Ok(prepared.clone()),
            Workflow::File(given) => {
                let unreadable =
                    |error| Refusal::Usage(format!("cannot read {}: {error}", given.display()));
                let path = std::path::absolute(self.root().join(given)).map_err(unreadable)?;
                if path.to_str().is_none() {
                    return Err(unreadable(std::io::Error::other("its path is not UTF-8")));
                }
                check(&path, &Disk.read(&path).map_err(unreadable)?, &Disk)
            }
            Workflow::Captured(sources) => {
                let main = sources
                    .first()
                    .ok_or_else(|| Refusal::Usage("no source was kept".into()))?;
                let files = sources.iter().cloned();
                let files =
                    files.map(|Source { path, text }| holdpoint_language::Source { path, text });
                check(&main.path, &main.text, &files.collect::<MemoryFiles>())
            }
            Workflow::OfJournal => {
                return Err(Refusal::Usage("a first run needs a workflow".into()));
            }
        };
        if !checked.is_valid() {
            return Err(Refusal::Findings(Arc::new(checked)));
        }
        let identity = Arc::new(manifest::identity(&checked.workflow));
        let prepared = Prepared {
            checked: Arc::new(checked),
            identity,
        };
        prepared
            .workflows()
            .into_iter()
            .try_for_each(refuse_unsupported)?;
        Ok(prepared)
    }
}

impl Prepared {
    /// The workflow's text, and then that of each file that it names.
    pub fn sources(&self) -> Vec<Source> {
        let sources = self.checked.sources.iter().cloned();
        sources
            .map(|source| Source {
                path: source.path,
                text: source.text,
            })
            .collect()
    }

    pub(crate) fn path(&self) -> &Path {
        &self.checked.workflow.path
    }

    pub(crate) fn runs_commands(&self) -> bool {
        let mut tasks = self
            .workflows()
            .into_iter()
            .flat_map(|workflow| &workflow.tasks);
        tasks.any(|task| matches!(task.verb, model::Verb::Exec(_)))
    }

    /// Resolves every declared secret. `tag` goes into the references that stand for them.
    pub(crate) fn secrets(&self, setup: &Setup, tag: String) -> Result<Secrets, Refusal> {
        let mut secrets = SecretsBuilder::new(tag);
        for workflow in self.workflows() {
            for (name, secret) in &workflow.secrets {
                let source = match &secret.source {
                    model::SecretSource::Env(key) => SecretSource::Env { key },
                    model::SecretSource::File(path) => SecretSource::File { path },
                    model::SecretSource::Vault(_) => SecretSource::Vault,
                };
                secrets.add(&workflow.path, name, resolve_secret(setup, name, source));
            }
        }
        secrets
            .build()
            .map_err(|error| Refusal::Usage(format!("the secrets cannot be masked: {error}")))
    }

    /// Refuses a cost cap, before any effect, if a model that is named outright has no price.
    pub(crate) fn check_cost_cap(&self, setup: &Setup, default: Option<&str>) -> Result<(), Reply> {
        for workflow in self.workflows() {
            let default = default.or_else(|| workflow.model.as_ref()?.as_literal());
            let prompts = workflow
                .tasks
                .iter()
                .filter_map(|task| task.verb.prompting());
            let models = prompts
                .filter_map(|task| task.model.as_ref().map_or(default, |own| own.as_literal()));
            for model in models {
                check_cost_cap(&setup.env, model).map_err(|error| {
                    Reply::new(
                        Code::Unsupported,
                        error.to_string(),
                        "give the model a price, or run with no cap",
                    )
                })?;
            }
        }
        Ok(())
    }

    /// The workflow and each of its children, once.
    fn workflows(&self) -> Vec<&holdpoint_language::Workflow> {
        let mut seen = HashSet::new();
        let mut workflows = vec![&*self.checked.workflow];
        let mut visited = 0;
        while let Some(&workflow) = workflows.get(visited) {
            let children = workflow
                .tasks
                .iter()
                .filter_map(holdpoint_language::Task::callee);
            workflows.extend(children.filter(|child| seen.insert(&child.path)));
            visited += 1;
        }
        workflows
    }
}

fn refuse_unsupported(workflow: &holdpoint_language::Workflow) -> Result<(), Reply> {
    let access = workflow
        .run
        .access
        .as_ref()
        .map(|_| "`run.access`".to_owned());
    let mut invoked = workflow
        .tasks
        .iter()
        .filter_map(|task| Some((task, task.verb.as_invoke()?)));
    let unsupported = access.or_else(|| {
        invoked.find_map(|(task, invoke)| {
            let is_media = |tool| {
                catalogue::builtin(tool).is_some_and(|builtin| builtin.place == Place::Media)
            };
            let what = match &invoke.target {
                Target::Registry(child) => format!("the registry workflow `{}`", child.as_str()),
                Target::Tool(tool) if is_media(tool) => {
                    format!("the media builtin `{}`", tool.as_str())
                }
                _ => return None,
            };
            Some(format!("{what} (task `{}`)", task.name.as_str()))
        })
    });
    unsupported.map_or(Ok(()), |what| {
        let message = format!(
            "`{}` uses {what}, which Holdpoint checks but cannot run",
            workflow.name.as_str()
        );
        Err(Reply::new(
            Code::Unsupported,
            message,
            "remove it, or run the workflow with another engine",
        ))
    })
}
