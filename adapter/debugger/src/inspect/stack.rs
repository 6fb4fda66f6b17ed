//! The stack of a point: tool call, turn, attempt, iteration, task, each caller, and the run.

use holdpoint_protocol::call::Call;

use super::{Section, Spot};
use crate::point::Point;
use crate::program::Location;
use crate::run::Run;
use crate::timeline::lineage;

#[derive(Clone, Debug)]
pub(crate) struct StackFrame {
    pub(crate) name: String,
    /// The run's own frame stands at its outermost task.
    pub(crate) point: Point,
    pub(crate) is_run: bool,
}

impl StackFrame {
    pub(crate) fn location<'a>(&self, run: &'a Run) -> Option<Location<'a>> {
        let run = run.at(&self.point);
        if self.is_run {
            let file = run.program.main_file()?;
            return Some(file.location(file.workflow.name.span.start));
        }
        run.program.site(&self.point.step).location()
    }

    pub(crate) fn sections(&self, run: &Run) -> Vec<Section> {
        let spot = run.spot(&self.point);
        let sections = spot.sections();
        sections
            .filter(|section| !self.is_run || section.is_shared())
            .collect()
    }
}

impl Spot<'_> {
    /// Innermost first.
    pub(crate) fn stack(&self) -> Vec<StackFrame> {
        let mut frames = self.frames();
        let mut outermost = self.point.step.clone();
        for step in lineage(&self.point.step).into_iter().skip(1) {
            outermost.clone_from(&step);
            frames.extend(self.beside(step).frames());
        }
        frames.push(StackFrame {
            name: format!("run {}", self.run.name()),
            point: self.point.beside(outermost),
            is_run: true,
        });
        frames
    }

    /// The step's own frame, under that of its attempt if this is not the first.
    fn frames(&self) -> Vec<StackFrame> {
        let frame = |name| StackFrame {
            name,
            point: self.point.clone(),
            is_run: false,
        };
        let started = self
            .view
            .start(&self.point.step)
            .map_or(1, |start| start.attempt);
        let (name, attempt) = (self.name(), self.point.attempt.max(started));
        let retry = (attempt > 1).then(|| format!("{name} · attempt {attempt}"));
        retry.into_iter().chain([name]).map(frame).collect()
    }

    fn name(&self) -> String {
        let step = &self.point.step;
        let local = step.caller().and_then(|caller| step.relative_to(&caller));
        let local = local.as_ref().unwrap_or(step).as_str();
        let Some((agent, inside)) = local.split_once('#') else {
            return local.to_owned();
        };
        match (inside.split_once('.'), self.call().as_deref()) {
            (None, _) => format!("{agent} · turn {inside}"),
            (Some(_), Some(Call::Invoke(call))) => format!("{agent} · {}", call.tool),
            (Some((_, call)), _) => format!("{agent} · tool call {call}"),
        }
    }
}
