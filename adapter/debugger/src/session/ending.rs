//! Ends a session: by the run's own end, or by cancelling, parking or dropping it.

use holdpoint_protocol::reply::Reply;
use holdpoint_protocol::{Report, Status};

use super::{Channel, Goal, Session, State, Update};
use crate::Error;
use crate::run::Driver;

impl Session {
    /// Cancels a live run. Any other is left as it is.
    pub(crate) fn terminate(&mut self) {
        self.wind_down(Goal::Cancel);
    }

    /// Parks a live run, so that it can be resumed. Any other is left as it is.
    pub(crate) fn leave(&mut self) {
        if self.is_cancelling() {
            return self.pursue(Goal::Cancel);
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

    pub(crate) fn has_ended(&self) -> bool {
        matches!(self.state, State::Ended)
    }

    pub(crate) fn is_winding_down(&self) -> bool {
        matches!(
            self.state,
            State::Running(Goal::Cancel | Goal::Relaunch | Goal::Park)
        )
    }

    pub(crate) fn is_cancelling(&self) -> bool {
        matches!(self.state, State::Running(Goal::Cancel | Goal::Relaunch))
    }

    /// The host has let go of the run.
    pub(super) fn conclude(&mut self, result: Result<Report, Reply>) {
        self.run.driver = Driver::None;
        let restarts = matches!(self.state, State::Running(Goal::Relaunch));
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
        self.run.show_newest();
        self.state = State::Ended;
        self.updates
            .extend([Update::GatesChanged, Update::Ended(exit_status)]);
    }

    pub(super) fn wind_down(&mut self, goal: Goal) {
        match (&mut self.run.driver, &goal) {
            (Driver::Live(host), Goal::Park) => host.park(),
            (Driver::Live(host), _) => host.cancel(),
            _ if matches!(self.state, State::Ended) => return,
            _ => return self.end(None),
        }
        self.pursue(goal);
    }
}
