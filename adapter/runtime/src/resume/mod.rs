//! Resumes a run from one of its journals, in a new one.

mod answers;
mod elsewhere;
mod past;
mod recovery;

use std::path::Path;

use holdpoint_engine::UnknownStep;
use holdpoint_protocol::approval::Nonce;
use holdpoint_protocol::reply::{Code, Reply};
use holdpoint_store::claims::Lease;

pub(crate) use self::past::Past;
pub(crate) use self::recovery::recovery_required;
use crate::host::Opening;
use crate::tickets::Intent;
use crate::{Caller, Host, Launch, Refusal, RequestId, Resume, Runtime, Start, Workflow, releases};

/// Why a run is taken up again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Resume,
    /// The same session goes on, so its overrides stay.
    Continue,
    /// Nothing will be started, so nothing unknown has to be settled first.
    Cancel,
}

/// A resume whose journal has been read and whose lease is held.
pub(crate) struct Resumption {
    pub(crate) past: Past,
    pub(crate) lease: Lease,
    pub(crate) intents: Vec<Intent>,
    pub(crate) purpose: Purpose,
}

impl Runtime {
    /// Cancels a run that is parked or interrupted: its cleanups run, and its tickets are retired.
    /// The host must be driven to its end.
    pub fn cancel(&self, trace: &Path, caller: Caller) -> Result<Start, Refusal> {
        let (past, lease) = self.hold(Past::read(&self.store, trace)?)?;
        let (Some(run), Some(sources), false) = (past.run(), &past.sources, past.has_ended) else {
            drop(lease);
            return Ok(Start::Known(self.store.journals().summary(trace)?.report()));
        };
        let launch = Launch {
            job: run.job.clone(),
            ..Launch::new(Workflow::Captured(sources.files.clone()), caller)
        };
        let resumption = Resumption {
            past,
            lease,
            intents: Vec::new(),
            purpose: Purpose::Cancel,
        };
        let mut host = self.take_up(&launch, &Resume::default(), resumption)?;
        host.cancel();
        Ok(Start::Live(host))
    }

    pub(crate) fn resume(&self, launch: &Launch, resume: &Resume) -> Result<Box<Host>, Refusal> {
        let trace = self.store.journals().resolve(&resume.trace)?;
        let past = Past::read(&self.store, &trace)?;
        past.judge_engine(resume.compat.as_deref())?;
        if let Some(RequestId::Named { id, .. }) = &launch.request
            && past
                .run()
                .and_then(|run| run.request.as_ref())
                .is_none_or(|request| request.id != *id)
        {
            return Err(Refusal::Usage(
                "a resume keeps the request id of its run, and takes no other".into(),
            ));
        }
        let intents = answers::admit(self.tickets(), &past, &resume.answers, &launch.caller)?;
        if let Some(job) = past
            .run()
            .and_then(|run| run.job.as_ref())
            .filter(|_| launch.job.is_none())
        {
            let message =
                format!("this run is job {job}, and only the resident continues its jobs");
            let next = "answer its gate with `holdpoint answer`, or see `holdpoint jobs --help`";
            return Err(Reply::new(Code::RunHeld, message, next).into());
        }
        let (past, lease) = self.hold(past)?;
        self.take_up(
            launch,
            resume,
            Resumption {
                past,
                lease,
                intents,
                purpose: Purpose::Resume,
            },
        )
    }

    /// Builds the run from its past, claims its answers, and opens its next journal.
    pub(crate) fn take_up(
        &self,
        launch: &Launch,
        resume: &Resume,
        resumption: Resumption,
    ) -> Result<Box<Host>, Refusal> {
        let Resumption {
            mut past,
            lease,
            intents,
            purpose,
        } = resumption;
        let compat = past.judge_engine(resume.compat.as_deref())?;
        let prepared = match (&launch.workflow, past.run(), &past.sources) {
            (Workflow::OfJournal, Some(run), Some(sources)) if run.job.is_some() => {
                self.prepare(&Workflow::Captured(sources.files.clone()))
            }
            (Workflow::OfJournal, Some(run), _) => self.prepare(&Workflow::File(run.file.clone())),
            (workflow, _, _) => self.prepare(workflow),
        }?;
        past.judge_workflow(&prepared.identity.workflow, &intents)?;
        let mut makings = self.makings(
            launch,
            prepared,
            lease.nonce(),
            past.run().zip(past.sources.as_ref()),
        )?;
        makings.provenance.resumed_from = Some(past.path.clone());

        let mut memory = std::mem::take(&mut past.memory);
        let notice = self.correct(&past, &resume.from, &mut makings, &mut memory)?;
        if purpose == Purpose::Resume {
            memory.drop_unused_overrides(&makings.prepared.checked.workflow);
        }
        // An unknown effect must be named, even if an edit has since taken its step away.
        let mut doubtful = resume.from.clone();
        doubtful.retain(|step| purpose == Purpose::Resume && !memory.is_unsettled(step));
        let assumed = recovery::obey(resume, &makings, &mut memory)?;
        let inherited = memory.to_inherited();
        let run = self.engine(launch, &makings, memory);
        if let Some(step) = doubtful.into_iter().find(|step| run.lacks(step)) {
            return Err(recovery::cannot_run_from(&UnknownStep(step)));
        }
        let unsettled = inherited.unsettled.iter();
        let unknown: Vec<_> = unsettled
            .filter(|started| !run.has_passed(&started.task))
            .collect();
        if !unknown.is_empty() && purpose != Purpose::Cancel {
            return Err(recovery_required(&unknown, &makings.provenance, &past.path).into());
        }

        answers::check_contents(&run, &intents, &past, &makings, !resume.from.is_empty())?;

        for (started, outcome) in assumed {
            releases::settle(self.store.claims(), &started.releases, &outcome)?;
        }
        let writer = self.store.journals().create(self.world.now());
        let mut host = Host::open(
            self,
            launch,
            makings,
            run,
            Opening {
                lease,
                writer,
                inherited: Some(inherited),
                compat,
                notices: notice.into_iter().map(str::to_owned).collect(),
            },
        )?;
        host.claim(intents)?;
        Ok(host)
    }

    /// Takes the lease of the run of `past`, and gives its journal as it then stands.
    fn hold(&self, past: Past) -> Result<(Past, Lease), Refusal> {
        let lease = self.lease(past.run().map_or_else(Nonce::random, |run| run.run_nonce))?;
        if past.is_closed {
            return Ok((past, lease));
        }
        // Its holder may have written more between the first reading and the lease.
        Ok((Past::read(&self.store, &past.path)?, lease))
    }
}
