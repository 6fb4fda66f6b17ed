//! Holds a file write until a person has seen its diff.

use holdpoint_protocol::call::Impact;
use holdpoint_protocol::reply::{Code, Reply};
use holdpoint_runtime::{Hold, HoldId, HoldKind, Plan};
use holdpoint_store::ChangeSet;

use super::{Session, State, Update};
use crate::Error;

impl Session {
    /// The diff of the write at the cursor, taken anew. It is what `apply` then consents to.
    pub(crate) fn preview_write(&mut self) -> Result<Option<String>, Error> {
        let Some(hold) = self
            .stop()?
            .point
            .hold()
            .filter(|&hold| self.hold(hold).is_some())
        else {
            return Ok(None);
        };
        let changes = self.run.host_mut()?.review(hold)?;
        let diff = changes
            .as_ref()
            .map(|changes| match changes.diff().trim_end() {
                "" => "the write changes nothing".to_owned(),
                diff => diff.to_owned(),
            });
        let reviews = self
            .settings
            .as_ref()
            .is_some_and(|settings| settings.review_writes);
        if let (State::Stopped(stop), true) = (&mut self.state, reviews) {
            stop.review = changes;
            self.updates.push(Update::Review);
        }
        Ok(diff)
    }

    /// Like an answer, this never continues, so a doubled one cannot apply the next write.
    pub(crate) fn apply(&mut self) -> Result<(), Error> {
        let (hold, changes) = self.pending_write()?;
        let result = self
            .run
            .host_mut()?
            .apply(hold, &changes)
            .map_err(Error::from);
        match result.as_ref().err().and_then(Error::reply) {
            Some(reply) if reply.code == Code::ChangedSincePreview => {
                let mut reply = reply.clone();
                "see the new diff with `preview`, then `apply` or `discard`"
                    .clone_into(&mut reply.next);
                Err(reply.into())
            }
            _ => result.map(|()| self.close_review()),
        }
    }

    pub(crate) fn discard(&mut self) -> Result<(), Error> {
        let (hold, _) = self.pending_write()?;
        self.run.host_mut()?.discard(hold);
        self.close_review();
        Ok(())
    }

    /// The change that `hold` would make, if it must be reviewed first.
    pub(super) fn review_of(&mut self, hold: &Hold) -> Option<ChangeSet> {
        let is_effect = matches!(
            hold.kind,
            HoldKind::Before(Plan::Call {
                impact: Some(Impact::SideEffect),
                ..
            })
        );
        if !(is_effect && self.settings.as_ref()?.review_writes) {
            return None;
        }
        self.run.host()?.review(hold.id).unwrap_or_else(|refusal| {
            // It stays held: a write that cannot be shown must not pass unseen.
            self.say(format!("this write cannot be previewed: {refusal}"));
            Some(ChangeSet::default())
        })
    }

    /// Lets a cancelled run's clean-up go on. It stops no more, so a write can get no consent.
    pub(super) fn release_unless_reviewed(&mut self, id: HoldId) {
        let write = self.hold(id).filter(|hold| self.review_of(hold).is_some());
        match (write.and_then(|hold| hold.step), self.run.host_mut()) {
            (Some(step), Ok(host)) => {
                host.discard(id);
                self.say_at(
                    &step,
                    format!("{step}: its write is discarded, since it was not applied"),
                );
            }
            _ => self.release(id),
        }
    }

    pub(super) fn close_review(&mut self) {
        if let State::Stopped(stop) = &mut self.state {
            stop.review = None;
        }
        self.updates.push(Update::Changed);
    }

    fn pending_write(&self) -> Result<(HoldId, ChangeSet), Error> {
        let stop = self.stop().ok();
        let changes = stop.and_then(|stop| stop.review.clone());
        let changes = changes.ok_or_else(Reply::nothing_pending)?;
        let hold = stop.and_then(|stop| stop.point.hold());
        Ok((hold.ok_or(Error::InThePast)?, changes))
    }
}
