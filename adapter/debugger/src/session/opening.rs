//! Opens a session on a run: a new one, a resumed one, a journal, or one that is held elsewhere.

use std::path::Path;

use holdpoint_runtime::{Launch, Resume, Start, Workflow};

use super::{Goal, Reason, Session, Settings, State, Subject, Update};
use crate::Error;
use crate::breakpoints::Anchor;
use crate::point::Moment;
use crate::run::{Driver, Feed, Run, foreign_workflow};

impl Session {
    /// Checks and loads what is to be debugged. Nothing runs until [`Self::configure`].
    pub(crate) async fn open(&mut self, settings: Settings) -> Result<(), Error> {
        if self.settings.is_some() {
            return Err(Error::invalid("this session already has a run"));
        }
        match &settings.subject {
            Subject::Launch(launch) => self.launch(&settings, (**launch).clone())?,
            Subject::Replay { journal, workflow } => {
                self.replay(&settings, &settings.journal(journal)?, workflow.as_deref())?;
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
        let provenance = self.run.timeline.provenance();
        let is_ours = provenance.is_some_and(|run| run.job.is_none());
        let Some(trace) = self.run.journal().map(Path::to_owned) else {
            return false;
        };
        if !is_ours || self.run.answered.is_empty() {
            return false;
        }
        self.say("no other process holds this run, so it goes on here");
        if let Err(error) = self.resume(Resume::of(trace), Goal::Continue) {
            self.abandon(&error);
        }
        true
    }

    pub(super) fn launch(&mut self, settings: &Settings, mut launch: Launch) -> Result<(), Error> {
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
        path: &Path,
        named: Option<&Path>,
    ) -> Result<(), Error> {
        self.run = Run::replay(settings.runtime()?.store().journals(), path.to_owned())?;
        if self.run.timeline.sources().is_none() {
            let folders = [path.parent().unwrap_or(&settings.root), &settings.root];
            let (workflow, caveat) = foreign_workflow(&self.run.timeline, named, &folders);
            self.run.program.load(&workflow, &settings.root);
            if let Some(caveat) = caveat {
                self.say(caveat);
            }
        }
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

    pub(super) fn first_goal(&self) -> Goal {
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
    pub(super) fn carry_on(&mut self, goal: Goal) {
        match self.known.take() {
            Some(report) => self.conclude(Ok(report)),
            None => self.pursue(goal),
        }
    }

    pub(super) fn rewind(&mut self, stop_on_entry: Option<bool>) {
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
}
