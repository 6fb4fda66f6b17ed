//! Opens a session on a run, and ends it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use holdpoint_client::Endpoint;
use holdpoint_protocol::approval::Door;
use holdpoint_protocol::reply::Reply;
use holdpoint_protocol::{Report, Status};
use holdpoint_runtime::{Caller, Launch, Resume, Runtime, Start, Workflow};

use super::{Channel, Goal, Reason, Session, State, Update};
use crate::Error;
use crate::breakpoints::Anchor;
use crate::point::Moment;
use crate::run::{Driver, Feed, foreign_workflow};

/// What to debug, and how.
#[derive(Clone)]
pub struct Settings {
    pub subject: Subject,
    /// The project.
    pub root: PathBuf,
    /// The run's ambient environment.
    pub env: BTreeMap<String, String>,
    pub door: Door,
    /// Unless it is given, only a finished run with no breakpoint stops on entry.
    pub stop_on_entry: Option<bool>,
    /// Ignores breakpoints and filters. Gates still ask.
    pub no_debug: bool,
    pub review_writes: bool,
}

#[derive(Clone)]
pub enum Subject {
    /// Starts or resumes a run in this process.
    Launch(Box<Launch>),
    /// Looks through a journal. `workflow` is for one that does not keep its source.
    Replay {
        journal: PathBuf,
        workflow: Option<PathBuf>,
    },
    /// Follows the run of this journal.
    Run(PathBuf),
    /// Follows a resident's job.
    Job { endpoint: Endpoint, id: String },
}

impl Settings {
    pub fn new(subject: Subject, root: PathBuf, env: BTreeMap<String, String>, door: Door) -> Self {
        Self {
            subject,
            root,
            env,
            door,
            stop_on_entry: None,
            no_debug: false,
            review_writes: false,
        }
    }

    pub(super) fn caller(&self) -> Caller {
        Caller::user(&self.env, self.door)
    }

    pub(super) fn runtime(&self) -> Result<Runtime, Error> {
        Ok(Runtime::new(&self.root, self.env.clone())?)
    }

    /// A path, a journal's name, or `latest`.
    fn journal(&self, name: &Path) -> Result<PathBuf, Error> {
        let path = self.root.join(name);
        let name = if path.is_file() { &path } else { name };
        let journal = self.runtime()?.store().journals().resolve(name);
        Ok(journal.map_err(Reply::from)?)
    }
}

impl Session {
    /// Checks and loads what is to be debugged. Nothing runs until [`Self::configure`].
    pub(crate) async fn open(&mut self, settings: Settings) -> Result<(), Error> {
        if self.settings.is_some() {
            return Err(Error::invalid("this session already has a run"));
        }
        match &settings.subject {
            Subject::Launch(launch) => self.launch(&settings, (**launch).clone())?,
            Subject::Replay { journal, workflow } => {
                self.replay(&settings, settings.journal(journal)?, workflow.as_deref())?;
            }
            Subject::Run(journal) => {
                self.attach(Feed::of_run(
                    settings.runtime()?,
                    &settings.journal(journal)?,
                )?);
            }
            Subject::Job { endpoint, id } => self.attach(Feed::of_job(endpoint, id).await?),
        }
        self.settings = Some(settings);
        self.begin_when_ready();
        Ok(())
    }

    /// Says that the breakpoints are set.
    pub(crate) fn configure(&mut self) {
        self.is_configured = true;
        self.begin_when_ready();
    }

    pub(crate) fn settings(&self) -> Option<&Settings> {
        self.settings.as_ref()
    }

    pub(crate) fn has_ended(&self) -> bool {
        matches!(self.state, State::Ended)
    }

    /// Cancels a live run. Any other is left as it is.
    pub(crate) fn terminate(&mut self) {
        self.wind_down(Goal::Cancel {
            then_restart: false,
        });
    }

    /// Parks a live run, so that it can be resumed. Any other is left as it is.
    pub(crate) fn leave(&mut self) {
        if self.is_cancelling() {
            return self.pursue(Goal::Cancel {
                then_restart: false,
            });
        }
        let call = self
            .run
            .host()
            .and(self.run.timeline.calls_in_flight().next());
        if let Some(step) = call.filter(|_| !self.is_winding_down()) {
            self.say(format!("waiting for {step} to finish"));
        }
        self.wind_down(Goal::Park);
    }

    /// Drives a run that was told to end until it has. Cancel-safe.
    pub(crate) async fn wind_up(&mut self) {
        loop {
            let is_busy = self.advance();
            if self.has_ended() {
                return;
            }
            self.wait(is_busy).await;
        }
    }

    /// Lets go of the run at once, as a crash would. Its child processes are ended.
    pub(crate) fn abort(&mut self) {
        if !self.has_ended() {
            self.narrate_end(Status::Interrupted);
            self.end(Some(Status::Interrupted.exit_status()));
        }
    }

    /// Cancels the run and starts another from the file as now saved, or rewinds a journal.
    pub(crate) fn restart(&mut self) -> Result<(), Error> {
        let settings = self.settings.as_ref().ok_or(Error::NoRun)?;
        if matches!(self.run.driver, Driver::Replay(_) | Driver::Followed(_)) {
            self.rewind(settings.stop_on_entry);
            return Ok(());
        }
        settings
            .runtime()?
            .prepare(&self.fresh_launch(settings)?.workflow)?;
        if self.run.host().is_some() {
            self.wind_down(Goal::Cancel { then_restart: true });
            return Ok(());
        }
        self.relaunch()
    }

    /// Resumes a journal in this process, in place of the run that was being looked at.
    pub(super) fn resume(&mut self, resume: Resume, goal: Goal) -> Result<(), Error> {
        let settings = self.settings.clone().ok_or(Error::NoRun)?;
        let workflow = match &settings.subject {
            Subject::Replay {
                workflow: Some(file),
                ..
            } => Workflow::File(file.clone()),
            _ => Workflow::OfJournal,
        };
        let mut launch = Launch::new(workflow, settings.caller());
        launch.resume = Some(resume);
        self.launch(&settings, launch)?;
        self.carry_on(goal);
        Ok(())
    }

    /// Goes on with a parked run that was answered from here, since no other process will.
    pub(super) fn take_over(&mut self) -> bool {
        let provenance = self
            .run
            .timeline
            .prologue()
            .and_then(|p| p.holdpoint.as_ref());
        let is_ours = provenance.is_some_and(|run| run.job.is_none());
        let Some(trace) = self.run.journal().map(Path::to_owned) else {
            return false;
        };
        if !is_ours || self.run.answered.is_empty() {
            return false;
        }
        self.say("no other process holds this run, so it goes on here");
        let resume = Resume {
            trace,
            ..Resume::default()
        };
        if let Err(error) = self.resume(resume, Goal::Continue) {
            self.abandon(&error);
        }
        true
    }

    /// The host has let go of the run.
    pub(super) fn conclude(&mut self, result: Result<Report, Reply>) {
        self.run.driver = Driver::None;
        let restarts = matches!(
            self.state,
            State::Running(Goal::Cancel { then_restart: true })
        );
        let result = match result {
            Ok(_) if restarts => self.relaunch(),
            Ok(report) => {
                self.narrate_report(&report);
                self.end(Some(report.status.exit_status()));
                Ok(())
            }
            Err(reply) => Err(reply.into()),
        };
        if let Err(error) = result {
            self.abandon(&error);
        }
    }

    pub(super) fn abandon(&mut self, error: &Error) {
        self.print(Channel::Stderr, error.sentence() + "\n", None);
        self.end(Some(error.exit_status()));
    }

    pub(super) fn end(&mut self, exit_status: Option<u8>) {
        self.run.driver = Driver::None;
        self.state = State::Ended;
        self.updates
            .extend([Update::GatesChanged, Update::Ended(exit_status)]);
    }

    fn launch(&mut self, settings: &Settings, mut launch: Launch) -> Result<(), Error> {
        launch.attended = true;
        launch.stepping = true;
        if let Some(resume) = &mut launch.resume {
            resume.trace = settings.journal(&resume.trace)?;
        }
        let runtime = settings.runtime()?;
        match runtime.start(launch)? {
            Start::Live(host) => {
                self.run
                    .program
                    .load(&host.checked().workflow, runtime.root());
                self.run.driver = Driver::Live(host);
                self.known = None;
            }
            Start::Known(report) => self.known = Some(report),
        }
        Ok(())
    }

    fn replay(
        &mut self,
        settings: &Settings,
        path: PathBuf,
        named: Option<&Path>,
    ) -> Result<(), Error> {
        let journal = settings.runtime()?.store().journals().read(&path);
        for frame in journal.map_err(Reply::from)?.frames {
            self.run.record(frame.event);
        }
        if self.run.timeline.sources().is_none() {
            let folders = [path.parent().unwrap_or(&settings.root), &settings.root];
            let (workflow, caveat) = foreign_workflow(&self.run.timeline, named, &folders);
            self.run.program.load(&workflow, &settings.root);
            if let Some(caveat) = caveat {
                self.say(caveat);
            }
        }
        self.run.driver = Driver::Replay(path);
        Ok(())
    }

    fn attach(&mut self, mut feed: Feed) {
        for event in feed.backlog.drain(..) {
            self.run.record(event);
        }
        self.run.driver = Driver::Followed(Box::new(feed));
    }

    fn begin_when_ready(&mut self) {
        let (Some(settings), State::Preparing, true) =
            (&self.settings, &self.state, self.is_configured)
        else {
            return;
        };
        let stop_on_entry = settings.stop_on_entry;
        self.updates.extend([Update::Began, Update::GatesChanged]);
        match &self.run.driver {
            Driver::Followed(feed) if feed.closed.is_none() => {
                self.unseen = self.run.timeline.end();
                // A pause is how one looks at a run that is already under way.
                let pauses = stop_on_entry == Some(true) || feed.is_parked();
                self.pursue(if pauses { Goal::Pause } else { Goal::Continue });
            }
            Driver::Followed(_) | Driver::Replay(_) => self.rewind(stop_on_entry),
            Driver::Live(_) | Driver::None => self.carry_on(self.first_goal()),
        }
    }

    fn first_goal(&self) -> Goal {
        match &self.settings {
            Some(Settings {
                stop_on_entry: Some(true),
                no_debug: false,
                ..
            }) => Goal::Next(Reason::Entry),
            _ => Goal::Continue,
        }
    }

    /// Lets a run that was just launched go, or reports on a request that had already run.
    fn carry_on(&mut self, goal: Goal) {
        match self.known.take() {
            Some(report) => self.conclude(Ok(report)),
            None => self.pursue(goal),
        }
    }

    fn rewind(&mut self, stop_on_entry: Option<bool>) {
        // With nothing to stop at, a journal would be over before it was seen.
        let is_aimless = self
            .breakpoints
            .iter()
            .all(|b| matches!(b.anchor, Anchor::Output(_)));
        self.unseen = Moment::default();
        self.pursue(if stop_on_entry.unwrap_or(is_aimless) {
            Goal::Next(Reason::Entry)
        } else {
            Goal::Continue
        });
    }

    fn relaunch(&mut self) -> Result<(), Error> {
        let settings = self.settings.clone().ok_or(Error::NoRun)?;
        self.launch(&settings, self.fresh_launch(&settings)?)?;
        self.carry_on(self.first_goal());
        Ok(())
    }

    /// A new run of the same file with the same inputs.
    fn fresh_launch(&self, settings: &Settings) -> Result<Launch, Error> {
        let file = self.run.program.main_file().ok_or(Error::NoRun)?;
        let workflow = Workflow::File(file.path.clone());
        let mut launch = match &settings.subject {
            Subject::Launch(launch) => Launch {
                workflow,
                resume: None,
                ..(**launch).clone()
            },
            _ => Launch::new(workflow, settings.caller()),
        };
        let prologue = self
            .run
            .timeline
            .prologue()
            .and_then(|p| p.holdpoint.as_ref());
        if launch.request.is_some() || prologue.is_some_and(|run| run.request.is_some()) {
            return Err(Error::invalid(
                "a request runs only once: launch again with another request id",
            ));
        }
        if let Some((sources, run)) = self.run.timeline.sources().zip(prologue)
            && run.resumed_from.is_some()
            && !matches!(&settings.subject, Subject::Launch(first) if first.resume.is_none())
        {
            launch.inputs.clone_from(&sources.inputs);
            launch.text_inputs.clear();
            launch.model.clone_from(&run.model);
        }
        Ok(launch)
    }

    pub(crate) fn is_winding_down(&self) -> bool {
        matches!(self.state, State::Running(Goal::Cancel { .. } | Goal::Park))
    }

    pub(crate) fn is_cancelling(&self) -> bool {
        matches!(self.state, State::Running(Goal::Cancel { .. }))
    }

    fn wind_down(&mut self, goal: Goal) {
        match (&mut self.run.driver, &goal) {
            (Driver::Live(host), Goal::Park) => host.park(),
            (Driver::Live(host), _) => host.cancel(),
            _ if matches!(self.state, State::Ended) => return,
            _ => return self.end(None),
        }
        self.pursue(goal);
    }
}
