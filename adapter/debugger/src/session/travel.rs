//! Moves the cursor through what has already happened. Nothing is undone, and nothing runs again.

use holdpoint_protocol::Status;
use holdpoint_protocol::journal::Event;

use super::{Goal, Motion, Reason, Session, State, Stop};
use crate::breakpoints::Sight;
use crate::point::{Moment, Phase, Point, When};
use crate::run::Driver;

impl Session {
    pub(super) fn go_back(&mut self, stop: Stop, motion: Motion) {
        let from = stop.point.moment().unwrap_or(self.run.timeline.end());
        let earlier = if motion == Motion::Back {
            let point = self.run.timeline.step_back(&stop.point);
            point.map(|point| Stop::new(Reason::Step, point))
        } else {
            let before = Moment::default().until(from).rev();
            let hit = self.first_hit(before, false, Some(&stop.point));
            hit.or_else(|| Some(Stop::new(Reason::Entry, self.run.timeline.beginning()?)))
        };
        let Some(earlier) = earlier else {
            self.say("nothing comes before this step");
            return self.halt(stop);
        };
        if stop.point.moment().is_none() {
            self.present = Some(stop);
        }
        self.halt(earlier);
    }

    /// Goes on from `point`, which is at a `moment` of the journal.
    pub(super) fn go_forward(&mut self, point: &Point, moment: Moment, motion: Motion) {
        let goal = self.goal_from(point, motion);
        let timeline = &self.run.timeline;
        let (Goal::Over(step) | Goal::Into(step)) = &goal else {
            return self.continue_from(moment.next());
        };
        let inside = (motion == Motion::Into)
            .then(|| timeline.step_in(point))
            .flatten();
        let target = inside.clone().or_else(|| timeline.step_over(step));
        let passed = match inside {
            Some(_) => Vec::new(),
            None => timeline.moments_within(step, moment),
        };
        // The cursor cannot pass a step that is still stopped, nor a gate that still asks.
        let present = self.present.as_ref().map(|present| &present.point);
        let is_blocked = inside.is_none()
            && (present.is_some_and(|present| present.step.is_within(step))
                || self.run.gates().any(|gate| gate.task.is_within(step)));
        let is_present = |target: &Point| {
            present.is_some_and(|present| {
                (&present.step, present.attempt) == (&target.step, target.attempt)
                    && matches!(present.phase, Phase::Before | Phase::Asking(_))
            })
        };
        let target = target.filter(|target| !is_blocked && !is_present(target));
        let hit = self.first_hit(passed.into_iter(), true, None);
        let landing = (hit.or(target.map(|target| Stop::new(Reason::Step, target))))
            .or_else(|| self.return_to_present());
        if let Some(landing) = landing {
            self.halt(landing);
        } else {
            self.unseen = self.run.timeline.end();
            self.pursue(goal);
        }
    }

    fn continue_from(&mut self, from: Moment) {
        if self.run.host().is_none() {
            self.unseen = from;
            return self.pursue(Goal::Continue);
        }
        if let Some(hit) = self.first_hit(from.until(self.run.timeline.end()), true, None) {
            return self.halt(hit);
        }
        let Some(present) = self.return_to_present() else {
            return self.pursue(Goal::Continue);
        };
        // The present is judged as if it were reached anew, since breakpoints may have changed.
        let hold = present.point.hold().and_then(|hold| self.hold(hold));
        let sight = hold
            .filter(|_| present.review.is_none())
            .and_then(|hold| Sight::of_hold(&hold.kind));
        match sight.and_then(|sight| self.judge(present.point.clone(), &sight, false)) {
            Some(stop) => self.halt(stop),
            None => self.go_live(present, Motion::Continue),
        }
    }

    /// Takes the next decision for a run that this process does not hold. False if there is none.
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

    /// The first stop that the breakpoints call for, other than where the cursor is `leaving`.
    fn first_hit(
        &mut self,
        mut moments: impl Iterator<Item = Moment>,
        is_forward: bool,
        leaving: Option<&Point>,
    ) -> Option<Stop> {
        let is_left = |point: &Point| {
            leaving.is_some_and(|left| {
                (&left.step, left.attempt, &left.phase)
                    == (&point.step, point.attempt, &point.phase)
            })
        };
        moments.find_map(|moment| {
            let sights = self.run.timeline.sights(moment);
            let mut sights = sights.filter(|(point, _)| !is_left(point));
            sights.find_map(|(point, sight)| self.judge(point, &sight, is_forward))
        })
    }

    /// The stop of a live run's present, with its gate's newest ticket.
    fn return_to_present(&mut self) -> Option<Stop> {
        let present = self.present.take()?;
        let is_gate = matches!(present.point.phase, Phase::Asking(_));
        let renewed = self
            .stop_at_gate(Some(&present.point.step))
            .filter(|_| is_gate);
        Some(renewed.unwrap_or(present))
    }
}
