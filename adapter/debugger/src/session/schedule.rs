//! The scheduling policy of a live run: which holds are released, and where it stops.

use std::time::Duration;

use holdpoint_protocol::Step;
use holdpoint_protocol::journal::Event;
use holdpoint_runtime::{Hold, HoldId, HoldKind, Host, Plan};
use tokio::time::Instant;

use super::{Goal, Motion, Reason, Session, State, Stop};
use crate::breakpoints::Sight;
use crate::point::{Phase, Point, When};

/// How long calls in flight may keep a gate from being shown. Quick work ends first, so that gates
/// that open together are seen together, and slow work does not keep a person waiting.
const GATE_PATIENCE: Duration = Duration::from_millis(500);

impl Session {
    /// Goes on from a stop in the present.
    pub(super) fn go_live(&mut self, stop: Stop, motion: Motion) {
        if stop.review.is_some() {
            return self.halt(stop);
        }
        let goal = self.goal_from(&stop.point, motion);
        if let Some(hold) = stop.point.hold() {
            self.release(hold);
        }
        self.arrivals.clear();
        // What is held already is outside the step that is only now let go.
        if let (Motion::Continue | Motion::Out, Some(host)) = (motion, self.run.host()) {
            self.arrivals.extend(host.holds());
        }
        self.pursue(goal);
    }

    pub(super) fn goal_from(&mut self, point: &Point, motion: Motion) -> Goal {
        let step = point.step.clone();
        self.favourite = Some(step.clone());
        match motion {
            Motion::Over => Goal::Over(step),
            Motion::Into => Goal::Into(step),
            Motion::Out => step.parent().map_or(Goal::Continue, Goal::Over),
            Motion::Continue | Motion::Back | Motion::Reverse => Goal::Continue,
        }
    }

    /// Takes the next decision. False if there is none to take until something happens.
    pub(super) fn schedule(&mut self) -> bool {
        let State::Running(goal) = &self.state else {
            return false;
        };
        match goal.clone() {
            Goal::Retrying(_) | Goal::Park => false,
            Goal::Cancel | Goal::Relaunch => {
                let holds: Vec<_> = self.run.host().into_iter().flat_map(Host::holds).collect();
                for &hold in &holds {
                    self.release_unless_reviewed(hold);
                }
                !holds.is_empty()
            }
            goal => self.show_due() || self.admit(&goal) || self.arrive(&goal),
        }
    }

    /// Notes a data breakpoint on the step that has just settled.
    pub(super) fn watch_outputs(&mut self) {
        if let (Some(Event::Settled(settled)), Some(_)) =
            (self.run.timeline.newest(), self.run.host())
            && !settled.overridden
        {
            let point = Point::new(settled.task.clone(), Phase::Settled, When::Now);
            let stop = self.judge(point, &Sight::Settled, true);
            self.due.extend(stop);
        }
    }

    fn show_due(&mut self) -> bool {
        while let Some(stop) = self.due.pop_front() {
            // A step may be cancelled while its stop waits its turn.
            if stop
                .point
                .hold()
                .is_none_or(|hold| self.hold(hold).is_some())
            {
                self.halt(stop);
                return true;
            }
        }
        false
    }

    /// Releases the new holds that `goal` covers, up to the first that calls for a stop.
    fn admit(&mut self, goal: &Goal) -> bool {
        let mut has_acted = false;
        while self.due.is_empty()
            && let Some(id) = self.arrivals.pop_front()
        {
            let Some(hold) = self.hold(id) else { continue };
            match (goal, &hold.step) {
                (Goal::Continue, _) => self.pass(&hold, None),
                (Goal::Over(over), Some(step)) if step.is_within(over) => self.pass(&hold, None),
                (Goal::Into(into), Some(step)) if step.is_within(into) => {
                    self.pass(&hold, Some(Reason::Step));
                }
                (Goal::Toward(target), Some(step)) if step == target => {
                    self.pass(&hold, Some(Reason::Restart));
                }
                (Goal::Toward(target), Some(step)) if target.is_within(step) => self.release(id),
                _ => continue,
            }
            has_acted = true;
        }
        has_acted
    }

    /// With nothing left to release: waits for the goal's work to end, then stops at what is next.
    fn arrive(&mut self, goal: &Goal) -> bool {
        let reason = match goal {
            Goal::Continue => return self.show_gate(None),
            Goal::Over(step) | Goal::Into(step) => {
                let is_asking = self.run.gates().any(|gate| gate.task.is_within(step));
                if is_asking || self.is_in_flight(Some(step)) {
                    return self.show_gate(Some(step));
                }
                Reason::Step
            }
            Goal::Toward(_) => Reason::Restart,
            Goal::Next(reason) => *reason,
            _ => Reason::Pause,
        };
        let Some(host) = self.run.host() else {
            return false;
        };
        let first = host.holds().next();
        if let Some(hold) = first.and_then(|id| host.hold(id)) {
            self.pass(&hold, Some(reason));
            return true;
        }
        if reason == Reason::Pause
            && let Some(step) = host.in_flight().into_iter().next()
        {
            self.halt(Stop::new(
                reason,
                Point::new(step, Phase::Running, When::Now),
            ));
            return true;
        }
        self.show_gate(None)
    }

    /// Stops at a gate `within` a step, once the work in flight there has ended or had its time.
    fn show_gate(&mut self, within: Option<&Step>) -> bool {
        let Some(stop) = self.stop_at_gate(within) else {
            self.gate_deadline = None;
            return false;
        };
        let now = Instant::now();
        if self.is_in_flight(within) && now < *self.gate_deadline.get_or_insert(now + GATE_PATIENCE)
        {
            return false;
        }
        self.halt(stop);
        true
    }

    /// Releases `hold`, unless something calls for a stop there or a step `lands` on it.
    fn pass(&mut self, hold: &Hold, lands: Option<Reason>) {
        let (Some(step), Some(sight)) = (&hold.step, Sight::of_hold(&hold.kind)) else {
            return self.release(hold.id);
        };
        let (phase, lands) = match &hold.kind {
            HoldKind::Failed { error, .. } => (Phase::Failed(Box::new(error.clone())), None),
            // A run that is resumed at a question opens on that question.
            HoldKind::Before(Plan::Gate(_))
                if lands == Some(Reason::Entry) && self.run.timeline.has_asked_before(step) =>
            {
                self.pursue(Goal::Into(step.clone()));
                return self.release(hold.id);
            }
            _ => (Phase::Before, lands),
        };
        let point = Point::new(step.clone(), phase, When::Held(hold.id)).in_attempt(hold.attempt);
        let called_for = self.judge(point.clone(), &sight, true);
        let review = self.review_of(hold);
        let reason = (review.as_ref().map(|_| Reason::Review))
            .or(lands)
            .or(called_for.as_ref().map(|stop| stop.reason));
        match reason {
            Some(reason) => self.due.push_back(Stop {
                reason,
                point,
                hits: called_for.map(|stop| stop.hits).unwrap_or_default(),
                review,
            }),
            None => self.release(hold.id),
        }
    }

    fn is_in_flight(&self, within: Option<&Step>) -> bool {
        let in_flight = self.run.host().map(Host::in_flight).unwrap_or_default();
        (in_flight.iter()).any(|step| within.is_none_or(|outer| step.is_within(outer)))
    }

    pub(super) fn hold(&self, id: HoldId) -> Option<Hold> {
        self.run.host()?.hold(id)
    }

    pub(super) fn release(&mut self, id: HoldId) {
        if let Ok(host) = self.run.host_mut() {
            host.release(id);
        }
    }
}
