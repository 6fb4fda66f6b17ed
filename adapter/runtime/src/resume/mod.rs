//! Resumes a run from one of its journals, in a new one.

mod answers;
mod past;
mod recovery;

use std::path::Path;

use holdpoint_engine::Memory;
use holdpoint_protocol::approval::Nonce;
use holdpoint_protocol::reply::{Code, Reply};
use holdpoint_protocol::request::Request;
use holdpoint_store::claims::Lease;
use holdpoint_store::quote;

pub(crate) use self::past::Past;
pub(crate) use self::recovery::recovery_required;
use crate::host::Opening;
use crate::tickets::Intent;
use crate::{Caller, Host, Launch, Refusal, RequestId, Resume, Runtime, Start, Workflow};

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
        let past = Past::read(&self.store, trace)?;
        let (Some(run), Some(sources), false) = (past.run(), &past.sources, past.has_ended) else {
            return Ok(Start::Known(self.store.journals().summary(trace)?.report()));
        };
        let lease = self.lease(run.run_nonce)?;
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
        let lease = self.lease(past.run().map_or_else(Nonce::random, |run| run.run_nonce))?;
        // Its holder may have written more between the first reading and the lease.
        let past = if past.is_closed {
            past
        } else {
            Past::read(&self.store, &trace)?
        };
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
        let mut notices = Vec::new();
        match past.run() {
            None => notices
                .push("this is another engine's journal, so every task runs again".to_owned()),
            Some(run) if run.claim_root != makings.provenance.claim_root => {
                memory.forget_gates();
                notices.push(
                    "this journal was written under another claim root, whose decisions cannot be checked here, so its gates ask afresh".to_owned(),
                );
            }
            Some(_) => {
                makings.provenance.request = self.catch_up(&past, &lease, &mut memory)?;
                recovery::confirm_decisions(self.tickets(), &mut memory)?;
                recovery::consult_releases(self.store.claims(), &mut memory)?;
            }
        }
        if purpose == Purpose::Resume {
            memory.drop_unused_overrides(&makings.prepared.checked.workflow);
        }
        let assumed = recovery::obey(resume, &makings, &mut memory)?;
        let inherited = memory.to_inherited();
        let run = self.engine(launch, &makings, memory);
        let unsettled = inherited.unsettled.iter();
        let unknown: Vec<_> = unsettled
            .filter(|started| !run.has_passed(&started.task))
            .collect();
        if !unknown.is_empty() && purpose != Purpose::Cancel {
            return Err(recovery_required(&unknown, &makings.provenance.file, &past.path).into());
        }

        answers::check_contents(&run, &intents, &past, &makings, !resume.from.is_empty())?;

        for (started, outcome) in assumed {
            let mut releases = started.releases.iter();
            releases
                .try_for_each(|release| self.store.claims().settle_release(release, &outcome))?;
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
                notices,
            },
        )?;
        host.claim(intents)?;
        Ok(host)
    }

    /// Adds what the run went on to do in its newest journal. Gives the request that the run
    /// still is.
    fn catch_up(
        &self,
        past: &Past,
        lease: &Lease,
        memory: &mut Memory,
    ) -> Result<Option<Request>, Refusal> {
        let newest = self
            .store
            .claims()
            .whereabouts(lease.nonce())?
            .filter(|newest| *newest != past.path);
        // The claim root guards what was approved even if that journal is gone or damaged.
        let Some(later) = newest.and_then(|newest| Past::read(&self.store, &newest).ok()) else {
            return Ok(past.open_request());
        };
        let request = later.open_request().and(past.open_request());
        // What was done in a copy of the project was not done in this one.
        if later.run().is_some_and(|run| run.root == self.root()) {
            memory.catch_up(later.memory, past.last_frame_at);
        }
        Ok(request)
    }
}

/// The command that resumes `trace`, as a shell reads it.
pub(crate) fn resume_command(file: &Path, trace: &Path) -> String {
    let [file, trace] = [file, trace].map(|path| quote(&path.to_string_lossy()));
    format!("holdpoint run {file} --resume {trace}")
}
