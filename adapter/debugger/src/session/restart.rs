//! Starts the whole run afresh. Nothing of the old one is reused, and no override goes with it.

use holdpoint_runtime::{Launch, Workflow};

use super::{Goal, Session, Settings, Subject};
use crate::Error;
use crate::run::Driver;

impl Session {
    /// Cancels the run and starts another from the file as now saved, under `changed` settings if
    /// there are any. A journal is rewound instead.
    pub(crate) fn restart(&mut self, changed: Option<Settings>) -> Result<(), Error> {
        let current = self.settings.as_ref().ok_or(Error::NoRun)?;
        if matches!(self.run.driver, Driver::Replay(_) | Driver::Followed(_)) {
            self.rewind(current.stop_on_entry);
            return Ok(());
        }
        let settings = changed.unwrap_or_else(|| current.clone());
        // A launch that would be refused must not cost the run.
        settings
            .runtime()?
            .validate(&self.fresh_launch(&settings)?)?;
        self.settings = Some(settings);
        if self.run.host().is_none() {
            return self.relaunch();
        }
        self.wind_down(Goal::Relaunch);
        Ok(())
    }

    pub(super) fn relaunch(&mut self) -> Result<(), Error> {
        let settings = self.settings.clone().ok_or(Error::NoRun)?;
        self.launch(&settings, self.fresh_launch(&settings)?)?;
        self.carry_on(self.first_goal());
        Ok(())
    }

    /// The launch as it was given. For a resume, it is a new run of its journal's file and inputs.
    fn fresh_launch(&self, settings: &Settings) -> Result<Launch, Error> {
        let timeline = &self.run.timeline;
        if timeline
            .provenance()
            .is_some_and(|run| run.request.is_some())
        {
            return Err(Error::invalid(
                "a request runs only once: launch again with another request id",
            ));
        }
        if let Subject::Launch(launch) = &settings.subject
            && launch.resume.is_none()
        {
            return Ok((**launch).clone());
        }
        let (run, sources) = timeline
            .provenance()
            .zip(timeline.sources())
            .ok_or(Error::NoRun)?;
        let mut launch = Launch::new(Workflow::File(run.file.clone()), settings.caller());
        launch.inputs.clone_from(&sources.inputs);
        launch.model.clone_from(&run.model);
        launch.max_cost_usd = run.max_cost_usd;
        launch.approval_ttl_seconds = Some(run.approval_ttl_seconds);
        Ok(launch)
    }
}
