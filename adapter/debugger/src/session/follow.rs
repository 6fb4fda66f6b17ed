//! The policy for a run that this process does not hold: a replay, or one that is attached to.

use holdpoint_protocol::Status;
use holdpoint_protocol::journal::Event;

use super::{Goal, Reason, Session, State, Stop};
use crate::breakpoints::Sight;
use crate::point::{Moment, Phase, Point, When};
use crate::run::Driver;

impl Session {
    /// Takes the next decision. False if there is none.
    pub(super) fn follow(&mut self) -> bool {
        let has_seen_all = self.is_running() && self.unseen >= self.run.timeline.end();
        if let Driver::Followed(feed) = &mut self.run.driver {
            // A new journal voids the cursor, so it waits until the cursor has left the old one.
            let may_enter =
                |event: &mut Event| has_seen_all || !matches!(event, Event::WorkflowStarted(_));
            if let Some(event) = feed.backlog.pop_front_if(may_enter) {
                self.absorb(event);
                return true;
            }
        }
        let State::Running(goal) = &self.state else {
            return false;
        };
        let goal = goal.clone();
        if !has_seen_all {
            let (from, end) = (self.unseen, self.run.timeline.end());
            self.unseen = end;
            if let Some(stop) = from.until(end).find_map(|moment| self.meet(moment, &goal)) {
                self.halt(stop);
            }
            return true;
        }
        let pause = || self.stop_at_latest().filter(|_| goal == Goal::Pause);
        match self.stop_at_gate(None).or_else(pause) {
            Some(stop) => self.halt(stop),
            None => return self.reach_end(),
        }
        true
    }

    /// The stop for `moment`: a breakpoint's, or that of the step that `goal` is heading for.
    fn meet(&mut self, moment: Moment, goal: &Goal) -> Option<Stop> {
        let hit = self.first_hit(std::iter::once(moment), true, None);
        let (point, sight) = self.run.timeline.sights(moment).next()?;
        let reason = match goal {
            _ if !matches!(sight, Sight::Start { .. } | Sight::Skip) => return hit,
            Goal::Next(reason) => *reason,
            Goal::Into(_) => Reason::Step,
            Goal::Over(step) if !point.step.is_within(step) => Reason::Step,
            _ => return hit,
        };
        Some(Stop::new(reason, point))
    }

    fn reach_end(&mut self) -> bool {
        let status = match &self.run.driver {
            Driver::Followed(feed) => match feed.closed {
                Some(status) => status,
                None if feed.is_parked() => return self.take_over(),
                None => return false,
            },
            _ => match (self.run.timeline.ending(), self.run.timeline.newest()) {
                (Some(ending), _) => ending.status,
                (None, Some(Event::Paused(_))) => Status::Paused,
                (None, _) => Status::Interrupted,
            },
        };
        self.narrate_end(status);
        self.end(Some(status.exit_status()));
        true
    }

    /// A stop at the newest moment, during a call if one is under way.
    fn stop_at_latest(&self) -> Option<Stop> {
        let timeline = &self.run.timeline;
        let step = timeline
            .calls_in_flight()
            .next()
            .or(timeline.tasks().last())?;
        let phase = match timeline.now().settlement(step) {
            Some(_) => Phase::Settled,
            None => Phase::Running,
        };
        let point = Point::new(step.clone(), phase, When::Then(timeline.latest()));
        Some(Stop::new(Reason::Pause, point))
    }
}
