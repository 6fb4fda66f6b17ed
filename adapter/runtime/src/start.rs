//! Starts a run: binds its inputs, judges its request, and opens its journal.

use std::sync::Arc;

use holdpoint_engine::{Memory, Run, Secrets, Settings, check_pin, check_storable};
use holdpoint_language::catalogue;
use holdpoint_language::types::Supplied;
use holdpoint_protocol::approval::{DEFAULT_TTL_SECONDS, Door, Nonce};
use holdpoint_protocol::journal::{Provenance, Scheduled, Sources};
use holdpoint_protocol::reply::{Code, Reply};
use holdpoint_protocol::{Digest, Report};
use holdpoint_store::claims::Lease;
use holdpoint_store::requests::Judged;
use serde_json::{Map, Value};

use crate::host::Opening;
use crate::{Host, Launch, Prepared, Refusal, RequestId, Runtime};

pub enum Start {
    Live(Box<Host>),
    /// The request was made before: this is its result, or its present state.
    Known(Report),
}

/// What a run is made of, before it has an engine or a journal.
#[derive(Clone)]
pub(crate) struct Makings {
    pub(crate) prepared: Prepared,
    pub(crate) provenance: Provenance,
    pub(crate) scheduled: Scheduled,
    pub(crate) secrets: Arc<Secrets>,
    /// The inputs that were given, and all of them with the defaults.
    pub(crate) given: Map<String, Value>,
    pub(crate) inputs: Map<String, Value>,
}

impl Runtime {
    /// Starts or resumes a run. Nothing runs until the host is polled.
    pub fn start(&self, mut launch: Launch) -> Result<Start, Refusal> {
        if let Some(resume) = launch.resume.take() {
            return self.resume(&launch, &resume).map(Start::Live);
        }
        let prepared = self.prepare(&launch.workflow)?;
        let mut makings = self.makings(&launch, prepared, Nonce::random(), None)?;
        let (requests, file) = (self.store.requests(), makings.provenance.file.clone());
        let request = self.request(&launch, &makings.prepared, &makings.inputs)?;
        if let Some(request) = &request
            && let Some(report) = requests.lookup(request, &file)?
        {
            return Ok(Start::Known(report));
        }
        if let Some(RequestId::Named {
            expect_head: Some(head),
            ..
        }) = &launch.request
        {
            self.verify_head(head)?;
        }
        let lease = self.lease(makings.provenance.run_nonce)?;
        let writer = self.store.journals().create(self.world.now());
        if let Some(request) = &request
            && let Judged::Known(report) = requests.judge(request, &lease, writer.path(), &file)?
        {
            return Ok(Start::Known(*report));
        }
        makings.provenance.request = request;
        let run = self.engine(&launch, &makings, Memory::default());
        let opening = Opening {
            lease,
            writer,
            inherited: None,
            compat: None,
            notices: Vec::new(),
        };
        Ok(Start::Live(Host::open(
            self, &launch, makings, run, opening,
        )?))
    }

    /// Refuses what [`Self::start`] would refuse of a new run's workflow, inputs and settings.
    pub fn validate(&self, launch: &Launch) -> Result<(), Refusal> {
        let prepared = self.prepare(&launch.workflow)?;
        self.makings(launch, prepared, Nonce::random(), None)
            .map(drop)
    }

    /// Puts a launch together with what it takes from the journal that it resumes.
    pub(crate) fn makings(
        &self,
        launch: &Launch,
        prepared: Prepared,
        nonce: Nonce,
        earlier: Option<(&Provenance, &Sources)>,
    ) -> Result<Makings, Refusal> {
        let tag = Digest::of(format!("holdpoint/secret-tag/1 {nonce}")).short();
        let secrets = Arc::new(prepared.secrets(&self.setup, tag)?);
        let (before, sources) = earlier.unzip();
        let kept = sources
            .map(|sources| secrets.unmask(sources.inputs.clone()))
            .unwrap_or_default();
        let (given, inputs) = bind_inputs(launch, &prepared, kept)?;
        for (step, value) in &launch.pins {
            check_pin(&prepared.checked.workflow, step)?;
            check_storable(value).map_err(|error| {
                Refusal::Usage(format!("the pin of `{step}`: {}", error.message))
            })?;
        }
        let ttl = launch
            .approval_ttl_seconds
            .or(before.map(|before| before.approval_ttl_seconds));
        let provenance = Provenance {
            engine: "holdpoint".to_owned(),
            run_nonce: nonce,
            claim_root: self.store.claims().id()?,
            root: self.root().to_owned(),
            file: prepared.path().to_owned(),
            actor: launch.caller.actor.clone(),
            approval_ttl_seconds: ttl.unwrap_or(DEFAULT_TTL_SECONDS),
            model: launch.model.clone().or_else(|| before?.model.clone()),
            max_cost_usd: launch.max_cost_usd.or_else(|| before?.max_cost_usd),
            request: None,
            job: launch.job.clone(),
            resumed_from: None,
            parent_trace: None,
        };
        if let Some(model) = launch
            .model
            .as_deref()
            .filter(|model| catalogue::split_model(model).is_none())
        {
            let ids: Vec<_> = catalogue::PROVIDERS
                .iter()
                .map(|provider| provider.id)
                .collect();
            let message = format!(
                "`{model}` is not a model: write provider/name, with one of {}",
                ids.join(", ")
            );
            return Err(Refusal::Usage(message));
        }
        if let Some(cap) = provenance.max_cost_usd {
            if !(cap.is_finite() && cap >= 0.0) {
                return Err(Refusal::Usage(format!(
                    "a cost cap is zero or more dollars, not {cap}"
                )));
            }
            prepared.check_cost_cap(&self.setup, provenance.model.as_deref())?;
        }
        let scheduled = sources
            .map(|sources| &sources.scheduled)
            .or(launch.scheduled.as_ref())
            .cloned();
        let scheduled = scheduled.unwrap_or_else(|| Scheduled {
            scheduled_for: self.world.now().to_string(),
            missed: None,
        });
        Ok(Makings {
            prepared,
            provenance,
            scheduled,
            secrets,
            given,
            inputs,
        })
    }

    pub(crate) fn engine(&self, launch: &Launch, makings: &Makings, memory: Memory) -> Run {
        let Makings {
            prepared,
            provenance,
            ..
        } = makings;
        let seed = prepared.identity.seed;
        let settings = Settings {
            root: provenance.root.clone(),
            model: provenance.model.clone(),
            max_cost_usd: provenance.max_cost_usd,
            scheduled: makings.scheduled.clone(),
            seed: seed.unwrap_or_else(|| Digest::of(provenance.run_nonce.to_string()).to_u64()),
            stepping: launch.stepping,
            pins: launch.pins.clone(),
        };
        let (workflow, secrets) = (
            Arc::clone(&prepared.checked.workflow),
            Arc::clone(&makings.secrets),
        );
        Run::new(
            workflow,
            makings.inputs.clone(),
            settings,
            secrets,
            memory,
            self.world.now(),
        )
    }

    pub(crate) fn lease(&self, nonce: Nonce) -> Result<Lease, Refusal> {
        self.store.claims().lease(nonce)?.ok_or_else(|| {
            let next =
                "wait for it to end, or answer its gate with `holdpoint answer DIGEST VALUE`";
            Reply::new(Code::RunHeld, "another process holds this run", next).into()
        })
    }
}

type Inputs = Map<String, Value>;

/// The inputs that were given, now or in `kept`, and all of them with the defaults.
fn bind_inputs(
    launch: &Launch,
    prepared: &Prepared,
    mut kept: Inputs,
) -> Result<(Inputs, Inputs), Refusal> {
    let workflow = &prepared.checked.workflow;
    kept.retain(|name, _| workflow.inputs.contains_key(name));
    kept.extend(launch.inputs.clone());
    kept.retain(|name, _| launch.text_inputs.iter().all(|(typed, _)| typed != name));
    let typed = launch
        .text_inputs
        .iter()
        .map(|(name, text)| (name.clone(), Supplied::Text(text.clone())));
    let supplied: Vec<_> = kept
        .into_iter()
        .map(|(name, value)| (name, Supplied::Value(value)))
        .chain(typed)
        .collect();
    let names: Vec<_> = supplied.iter().map(|(name, _)| name.clone()).collect();

    let inputs = workflow.bind_inputs(supplied).map_err(|errors| {
        let mut declared = workflow.inputs.iter();
        let missing = declared.find(|(name, input)| {
            input.required && input.default.is_none() && !names.contains(name)
        });
        Refusal::Usage(match (missing, launch.caller.door) {
            (None, _) => errors.to_string(),
            (Some((name, _)), Door::Terminal) => {
                format!("{errors}\ngive it with `--var {name}=VALUE`")
            }
            (Some((name, _)), _) => format!("{errors}\ngive `{name}` in `inputs`"),
        })
    })?;
    for (name, value) in &inputs {
        check_storable(value)
            .map_err(|error| Refusal::Usage(format!("input `{name}`: {}", error.message)))?;
    }
    let mut given = inputs.clone();
    given.retain(|name, _| names.contains(name));
    Ok((given, inputs))
}
