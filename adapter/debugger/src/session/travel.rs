//! Moves the cursor through what has already happened. Nothing is undone, and nothing runs again.

use holdpoint_protocol::Step;

use super::{Goal, Motion, Reason, Session, Stop};
use crate::Error;
use crate::breakpoints::Sight;
use crate::point::{Moment, Phase, Point};

impl Session {
    pub(super) fn go_back(&mut self, stop: Stop, motion: Motion) {
        let earlier = match self.look_back(Some(&stop.point), motion) {
            Some(earlier) => Ok(Some(earlier)),
            None => self.look_back_a_journal(motion),
        };
        match earlier {
            Ok(Some(earlier)) => {
                if stop.point.moment().is_none() {
                    self.present = Some(stop);
                }
                return self.halt(earlier);
            }
            Ok(None) => self.say("nothing comes before this step"),
            Err(error) => self.say(format!("the earlier journal cannot be shown: {error}")),
        }
        self.halt(stop);
    }

    /// Where `motion` leads in the journal that is shown, `from` a point or else from its end.
    fn look_back(&mut self, from: Option<&Point>, motion: Motion) -> Option<Stop> {
        let timeline = &self.run.shown().timeline;
        if motion == Motion::Back {
            let point = from.map_or_else(|| timeline.last_task(), |from| timeline.step_back(from));
            return Some(Stop::new(Reason::Step, point?));
        }
        let end = from.and_then(Point::moment).unwrap_or(timeline.end());
        let beginning = timeline
            .beginning()
            .filter(|point| point.moment() < Some(end));
        let hit = self.first_hit(Moment::default().until(end).rev(), false, from);
        hit.or(beginning.map(|point| Stop::new(Reason::Entry, point)))
    }

    fn look_back_a_journal(&mut self, motion: Motion) -> Result<Option<Stop>, Error> {
        let runtime = self.settings.as_ref().ok_or(Error::NoRun)?.runtime()?;
        if !self.run.show_earlier(runtime.store().journals())? {
            return Ok(None);
        }
        Ok(self.look_back(None, motion))
    }

    /// Goes on from `point`, which is at a `moment` of the journal that is shown.
    pub(super) fn go_forward(&mut self, point: &Point, moment: Moment, motion: Motion) {
        let goal = self.goal_from(point, motion);
        let (Goal::Over(step) | Goal::Into(step)) = &goal else {
            return self.continue_from(moment.next());
        };
        let timeline = &self.run.shown().timeline;
        let inside = (motion == Motion::Into).then(|| timeline.step_in(point));
        let target = if let Some(inside) = inside.flatten() {
            Some(inside)
        } else {
            let passed = timeline.moments_within(step, moment);
            if let Some(hit) = self.first_hit(passed.into_iter(), true, None) {
                return self.halt(hit);
            }
            self.point_after(step)
        };
        let target = target.filter(|target| !self.is_present(target));
        let landing = target.map(|target| Stop::new(Reason::Step, target));
        if let Some(landing) = landing.or_else(|| self.return_to_present()) {
            self.halt(landing);
        } else {
            self.unseen = self.run.timeline.end();
            self.pursue(goal);
        }
    }

    /// What comes after `step`. After an earlier journal's last step, the next journal is shown.
    fn point_after(&mut self, step: &Step) -> Option<Point> {
        let next = self.run.shown().timeline.step_over(step);
        if self.run.shows_earlier() {
            return next.or_else(|| {
                self.run.show_later();
                self.run.shown().timeline.beginning()
            });
        }
        // The cursor cannot pass a step that is still stopped, nor a gate that still asks.
        let stopped = self.present.iter().map(|present| &present.point.step);
        let mut unfinished = stopped.chain(self.run.gates().map(|gate| &gate.task));
        next.filter(|_| !unfinished.any(|unfinished| unfinished.is_within(step)))
    }

    /// Whether a live run is stopped at what the journal records as `point`.
    fn is_present(&self, point: &Point) -> bool {
        let present = self.present.as_ref().filter(|_| !self.run.shows_earlier());
        present.is_some_and(|Stop { point: present, .. }| {
            (&present.step, present.attempt) == (&point.step, point.attempt)
                && matches!(present.phase, Phase::Before | Phase::Asking(_))
        })
    }

    fn continue_from(&mut self, mut from: Moment) {
        while self.run.shows_earlier() {
            let rest = from.until(self.run.shown().timeline.end());
            if let Some(hit) = self.first_hit(rest, true, None) {
                return self.halt(hit);
            }
            self.run.show_later();
            from = Moment::default();
        }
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

    /// The first stop that the breakpoints call for, other than where the cursor is `leaving`.
    pub(super) fn first_hit(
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
            let sights = self.run.shown().timeline.sights(moment);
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
