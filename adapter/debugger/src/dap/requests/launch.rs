//! `launch`, `attach` and `restart`.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use holdpoint_client::Endpoint;
use holdpoint_protocol::approval::Door;
use holdpoint_protocol::dap::custom::{AttachArguments, LaunchArguments, RestartArguments};
use holdpoint_protocol::reply::{Code, Reply};
use holdpoint_protocol::resident::DEFAULT_STATE_ROOT;
use holdpoint_runtime::{Caller, Launch, RequestId, Resume, Workflow, read_env_file};

use crate::dap::Adapter;
use crate::{Error, Settings, Subject};

const RECOVERY_SETTINGS: &str =
    r#"in a launch that has `resume`, these are "from": ["STEP"] and "assume": {"STEP": VALUE}"#;

pub(super) async fn launch(adapter: &mut Adapter, arguments: LaunchArguments) -> Result<(), Error> {
    adapter.editor.takes_custom_events = arguments.custom_events == Some(true);
    let settings = launch_settings(adapter, arguments)?;
    let opened = adapter.session.open(settings).await;
    opened.map_err(|error| match error.reply() {
        Some(reply) if reply.code == Code::RecoveryRequired => {
            let next = format!("{}\n{RECOVERY_SETTINGS}", reply.next);
            Reply {
                next,
                ..reply.clone()
            }
            .into()
        }
        _ => error,
    })
}

pub(super) async fn attach(adapter: &mut Adapter, arguments: AttachArguments) -> Result<(), Error> {
    let root = root(adapter, arguments.cwd.as_deref())?;
    let subject = match (given(arguments.run), given(arguments.job)) {
        (Some(journal), None) => Subject::Run(journal),
        (None, Some(id)) => {
            let endpoint = Endpoint {
                url: given(arguments.url),
                state_root: Some(root.join(DEFAULT_STATE_ROOT)),
                token_file: given(arguments.token_file).map(|path| root.join(path)),
            };
            Subject::Job { endpoint, id }
        }
        _ => {
            return Err(Error::invalid(
                "name either a `run` or a resident's `job` to attach to",
            ));
        }
    };
    adapter.editor.takes_custom_events = arguments.custom_events == Some(true);
    let settings = Settings {
        stop_on_entry: arguments.stop_on_entry,
        ..Settings::new(subject, root, adapter.env.clone(), Door::Editor)
    };
    adapter.session.open(settings).await
}

/// An editor may send its launch configuration again, as it now stands.
pub(super) fn restart(adapter: &mut Adapter, arguments: RestartArguments) -> Result<(), Error> {
    let launch = arguments
        .arguments
        .filter(|launch| launch.workflow.is_some());
    let settings = launch
        .map(|launch| launch_settings(adapter, launch))
        .transpose()?;
    adapter.session.restart(settings)
}

fn launch_settings(
    adapter: &mut Adapter,
    mut arguments: LaunchArguments,
) -> Result<Settings, Error> {
    let root = root(adapter, arguments.cwd.as_deref())?;
    let env = environment(adapter, &root, &mut arguments)?;
    let resume = resume(&mut arguments)?;
    let workflow = given(arguments.workflow).map(|name| adapter.editor.path(&root, &name));
    let subject = match (workflow, resume, given(arguments.replay)) {
        (_, Some(_), Some(_)) => return Err(Error::invalid("give `resume` or `replay`, not both")),
        (None, None, None) => {
            return Err(Error::invalid(
                "name a `workflow` to run, or a journal to `resume` or `replay`",
            ));
        }
        (workflow, None, Some(journal)) => Subject::Replay { journal, workflow },
        (workflow, resume, None) => {
            let workflow = workflow.map_or(Workflow::OfJournal, Workflow::File);
            let mut launch = Launch::new(workflow, Caller::user(&env, Door::Editor));
            launch.inputs = arguments.inputs.unwrap_or_default();
            launch.text_inputs = text_inputs(arguments.vars.unwrap_or_default())?;
            launch.model = given(arguments.model);
            launch.max_cost_usd = arguments.max_cost_usd;
            launch.approval_ttl_seconds = arguments.approval_ttl;
            launch.pins = arguments.pins.unwrap_or_default();
            launch.request = given(arguments.request_id).map(|id| RequestId::Named {
                id,
                expect_head: None,
            });
            launch.resume = resume;
            Subject::Launch(Box::new(launch))
        }
    };
    Ok(Settings {
        stop_on_entry: arguments.stop_on_entry,
        no_debug: arguments.no_debug == Some(true),
        review_writes: arguments.review_writes == Some(true),
        ..Settings::new(subject, root, env, Door::Editor)
    })
}

fn resume(arguments: &mut LaunchArguments) -> Result<Option<Resume>, Error> {
    let from = arguments.from.take().unwrap_or_default();
    let from = from.as_slice().iter().filter(|step| !step.is_empty());
    let from: Vec<_> = from.map(|step| step.as_str().into()).collect();
    let assume = Vec::from_iter(arguments.assume.take().unwrap_or_default());
    match given(arguments.resume.take()) {
        Some(trace) => Ok(Some(Resume {
            from,
            assume,
            ..Resume::of(trace)
        })),
        None if from.is_empty() && assume.is_empty() => Ok(None),
        None => Err(Error::invalid(
            "`from` and `assume` need a journal to `resume`",
        )),
    }
}

/// An editor's template leaves an unanswered prompt as an empty string.
fn given<T: AsRef<OsStr>>(setting: Option<T>) -> Option<T> {
    setting.filter(|setting| !setting.as_ref().is_empty())
}

fn text_inputs(vars: Vec<String>) -> Result<Vec<(String, String)>, Error> {
    let pair = |var: String| match var.split_once('=') {
        Some((name, value)) => Ok((name.to_owned(), value.to_owned())),
        None => Err(Error::Invalid(format!(
            "`{var}` in `vars` is not NAME=VALUE"
        ))),
    };
    vars.into_iter()
        .filter(|var| !var.is_empty())
        .map(pair)
        .collect()
}

fn root(adapter: &mut Adapter, cwd: Option<&Path>) -> Result<PathBuf, Error> {
    let root = adapter
        .editor
        .path(&adapter.cwd, cwd.unwrap_or(&adapter.cwd));
    if !root.is_dir() {
        return Err(Error::Invalid(format!(
            "`cwd` is not a folder: {}",
            root.display()
        )));
    }
    Ok(root)
}

fn environment(
    adapter: &Adapter,
    root: &Path,
    arguments: &mut LaunchArguments,
) -> Result<BTreeMap<String, String>, Error> {
    let mut env = adapter.env.clone();
    if let Some(path) = given(arguments.env_file.take()) {
        let file = read_env_file(&root.join(path));
        env.extend(file.map_err(|error| Error::Invalid(error.to_string()))?);
    }
    for (name, value) in arguments.env.take().unwrap_or_default() {
        match value {
            Some(value) => env.insert(name, value),
            None => env.remove(&name),
        };
    }
    Ok(env)
}
