//! What a front end asks for.

use std::collections::BTreeMap;
use std::path::PathBuf;

use holdpoint_effects::Environment;
use holdpoint_engine::Given;
use holdpoint_protocol::Step;
use holdpoint_protocol::approval::Door;
use holdpoint_protocol::journal::{Scheduled, Source};
use holdpoint_protocol::request::Request;
use serde_json::{Map, Value};

use crate::Prepared;

/// A start or a resume. What a resume leaves unset, it takes from its journal.
#[derive(Clone)]
pub struct Launch {
    pub workflow: Workflow,
    pub caller: Caller,
    pub inputs: Map<String, Value>,
    /// Inputs as a person typed them, to be read by their declared types.
    pub text_inputs: Vec<(String, String)>,
    /// Takes the place of each workflow's default model.
    pub model: Option<String>,
    pub max_cost_usd: Option<f64>,
    pub approval_ttl_seconds: Option<u64>,
    pub request: Option<RequestId>,
    /// The resident's job that this run is. Nobody else continues such a run.
    pub job: Option<String>,
    pub scheduled: Option<Scheduled>,
    pub resume: Option<Resume>,
    /// A person is present: every gate asks, and the run waits at it instead of parking.
    pub attended: bool,
    /// A debugger schedules the run: every step is held until it is released.
    pub stepping: bool,
    /// Outputs that stand in for steps.
    pub pins: BTreeMap<Step, Value>,
}

/// Where a workflow's text comes from.
#[derive(Clone)]
pub enum Workflow {
    File(PathBuf),
    /// The workflow and then each file that it names, as they once were.
    Captured(Vec<Source>),
    Prepared(Prepared),
    /// The file that the resumed journal names. A job's is what it captured.
    OfJournal,
}

/// Who acts, and through which door.
#[derive(Clone, Debug)]
pub struct Caller {
    pub actor: String,
    pub door: Door,
}

/// What makes a repeated start the same request.
#[derive(Clone, Debug)]
pub enum RequestId {
    /// Fingerprinted by what the launch means.
    Named {
        id: String,
        expect_head: Option<String>,
    },
    /// Fingerprinted by its sender.
    Keyed(Request),
}

#[derive(Clone, Debug, Default)]
pub struct Resume {
    /// A journal's path, name or id, or `latest`.
    pub trace: PathBuf,
    pub answers: Vec<(Step, Given)>,
    /// Steps to run again, with all that follows them.
    pub from: Vec<Step>,
    /// Side effects of unknown outcome that did happen, with their outputs.
    pub assume: Vec<(Step, Value)>,
    /// The version of the other engine whose journal this is.
    pub compat: Option<String>,
}

/// An answer to one ticket.
#[derive(Clone, Debug)]
pub struct Answer {
    pub value: Given,
    pub reason: Option<String>,
    pub caller: Caller,
}

impl Launch {
    /// An unattended first run, with no inputs.
    pub fn new(workflow: Workflow, caller: Caller) -> Self {
        Self {
            workflow,
            caller,
            inputs: Map::new(),
            text_inputs: Vec::new(),
            model: None,
            max_cost_usd: None,
            approval_ttl_seconds: None,
            request: None,
            job: None,
            scheduled: None,
            resume: None,
            attended: false,
            stepping: false,
            pins: BTreeMap::new(),
        }
    }
}

impl Caller {
    /// The user whom `env` names.
    pub fn user(env: &Environment, door: Door) -> Self {
        let actor = ["USER", "LOGNAME"]
            .into_iter()
            .find_map(|name| env.get(name));
        Self {
            actor: actor.map_or("an unnamed user", String::as_str).to_owned(),
            door,
        }
    }
}

impl Resume {
    pub fn of(trace: PathBuf) -> Self {
        Self {
            trace,
            ..Self::default()
        }
    }
}
