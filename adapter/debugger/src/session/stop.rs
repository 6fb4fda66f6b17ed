//! A stop, and what calls for one.

use holdpoint_store::ChangeSet;

use super::{Session, Update};
use crate::breakpoints::{Anchor, Breakpoint, Filter, Owner, Sight};
use crate::point::{Phase, Point};
use crate::run::Run;

const MAX_HEADLINE_BYTES: usize = 200;

#[derive(Clone, Debug)]
pub(crate) struct Stop {
    pub(crate) reason: Reason,
    pub(crate) point: Point,
    /// The breakpoints that call for it.
    pub(crate) hits: Vec<u32>,
    /// The write that waits for `apply` or `discard`.
    pub(crate) review: Option<ChangeSet>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reason {
    Entry,
    Step,
    Pause,
    Restart,
    Breakpoint,
    FunctionBreakpoint,
    DataBreakpoint,
    Exception(Filter),
    Approval,
    Review,
}

impl Stop {
    pub(super) fn new(reason: Reason, point: Point) -> Self {
        Self {
            reason,
            point,
            hits: Vec::new(),
            review: None,
        }
    }

    /// One line that says where the run is, and why.
    pub(crate) fn describe(&self, run: &Run) -> String {
        let step = &self.point.step;
        let place = match (&self.point.phase, self.reason) {
            (_, Reason::Review) => format!("{step} is about to write: apply or discard?"),
            (Phase::Asking(_), _) => match run.spot(&self.point).view.approval(step) {
                Some((gate, _)) => format!("{step} asks: {}", headline(&gate.question.message)),
                None => format!("{step} asks"),
            },
            (Phase::Failed(error), Reason::Exception(Filter::Skip)) => {
                format!("{step} is about to be skipped for {error}")
            }
            (Phase::Failed(error), _) => format!("{step} failed: {}", error.to_string().trim_end()),
            (_, Reason::Exception(Filter::Skip)) => format!("{step} is about to be skipped"),
            (_, Reason::Exception(_)) => format!("before the side effect of {step}"),
            (Phase::Before, _) if self.point.attempt > 1 => {
                format!("before attempt {} of {step}", self.point.attempt)
            }
            (Phase::Before, _) => format!("before {step}"),
            (Phase::Running, _) => format!("during {step}"),
            (Phase::Settled, _) => format!("after {step}"),
        };
        match (self.point.moment(), run.host()) {
            _ if run.shows_earlier() => format!("{place}, in an earlier journal"),
            (Some(_), Some(_)) => format!("{place}, in the past"),
            _ => place,
        }
    }
}

/// The start of a question, which is shown whole elsewhere.
fn headline(message: &str) -> String {
    let message = message.trim();
    let line = message.lines().next().unwrap_or_default();
    let line = &line[..line.floor_char_boundary(MAX_HEADLINE_BYTES)];
    let more = if line.len() < message.len() {
        "…"
    } else {
        ""
    };
    format!("{line}{more}")
}

impl Reason {
    /// As the Debug Adapter Protocol spells it.
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Entry => "entry",
            Self::Step => "step",
            Self::Pause => "pause",
            Self::Restart => "restart",
            Self::Breakpoint => "breakpoint",
            Self::FunctionBreakpoint => "function breakpoint",
            Self::DataBreakpoint => "data breakpoint",
            Self::Exception(_) => "exception",
            Self::Approval => "approval",
            Self::Review => "review",
        }
    }
}

impl Session {
    /// Deletes breakpoints behind the editor's back, so it is told. Returns how many.
    pub(crate) fn delete_breakpoints(&mut self, is_named: impl Fn(&Breakpoint) -> bool) -> usize {
        let removed = self.breakpoints.remove(is_named);
        let shown = removed.iter().filter(|it| it.owner == Owner::Editor);
        self.updates
            .extend(shown.map(|it| Update::BreakpointRemoved(it.id)));
        removed.len()
    }

    /// The stop that the breakpoints call for at `point`. Logpoints speak if `is_forward`.
    pub(super) fn judge(&mut self, point: Point, sight: &Sight, is_forward: bool) -> Option<Stop> {
        if self
            .settings
            .as_ref()
            .is_some_and(|settings| settings.no_debug)
        {
            return None;
        }
        let verdict = self.breakpoints.judge(&self.run, &point, sight);
        for message in verdict.messages.into_iter().filter(|_| is_forward) {
            self.say_at(&point.step, message);
        }
        let reason = match verdict.anchor {
            Some(Anchor::Line { .. }) => Reason::Breakpoint,
            Some(Anchor::Name(_)) => Reason::FunctionBreakpoint,
            Some(Anchor::Output(_)) => Reason::DataBreakpoint,
            None => Reason::Exception(verdict.filter?),
        };
        Some(Stop {
            hits: verdict.hits,
            ..Stop::new(reason, point)
        })
    }
}
