//! A timeline as it stood at one moment.

use holdpoint_protocol::Step;
use holdpoint_protocol::approval::{Decision, Gate};
use holdpoint_protocol::journal::{Event, Settlement, TaskStarted};
use holdpoint_protocol::model::Usage;

use super::Timeline;

/// The first `seen` frames of a timeline.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    timeline: &'a Timeline,
    seen: usize,
}

/// What the model calls of one journal consumed.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Spending {
    pub(crate) tokens: u64,
    /// The cost of the calls that had a price.
    pub(crate) cost_usd: Option<f64>,
    pub(crate) unpriced_calls: u64,
}

impl<'a> View<'a> {
    pub(super) fn new(timeline: &'a Timeline, seen: usize) -> Self {
        Self { timeline, seen }
    }

    /// What has happened to `step` itself, newest first.
    pub(crate) fn history(self, step: &Step) -> impl Iterator<Item = &'a Event> + use<'a> {
        let record = self.timeline.record(step);
        let frames = record.map_or(&[][..], |record| &record.frames);
        let seen = &frames[..frames.partition_point(|&frame| frame < self.seen)];
        seen.iter().rev().map(|&frame| &self.timeline.events[frame])
    }

    pub(crate) fn settlement(self, step: &Step) -> Option<&'a Settlement> {
        self.history(step).find_map(|event| match event {
            Event::Settled(settled) => Some(&**settled),
            _ => None,
        })
    }

    /// The start of its latest attempt.
    pub(crate) fn start(self, step: &Step) -> Option<&'a TaskStarted> {
        self.history(step).find_map(|event| match event {
            Event::TaskStarted(start) => Some(&**start),
            _ => None,
        })
    }

    /// The newest ticket of the gate `step`, and its decision if it has one.
    pub(crate) fn approval(self, step: &Step) -> Option<(&'a Gate, Option<&'a Decision>)> {
        let mut decision = None;
        for event in self.history(step) {
            match event {
                Event::ApprovalDecided(decided) => decision = Some(&**decided),
                Event::ApprovalRequested(gate) => return Some((gate, decision)),
                _ => {}
            }
        }
        None
    }

    /// The parts of `step` that have begun, in that order.
    pub(crate) fn parts(self, step: &Step) -> impl Iterator<Item = &'a Step> + use<'a> {
        let parts = self.timeline.record(step).into_iter();
        parts
            .flat_map(|record| &record.parts)
            .map(|&id| &self.timeline.records[id])
            .take_while(move |part| part.first < self.seen)
            .map(|part| &part.step)
    }

    /// `pending`, `running`, `waiting`, or the class of its outcome.
    pub(crate) fn status(self, step: &Step) -> &'static str {
        let status = self.history(step).find_map(|event| match event {
            Event::ApprovalRequested(_) => Some("waiting"),
            Event::Settled(settled) => Some(settled.outcome.class.as_str()),
            Event::TaskStarted(_) => Some("running"),
            _ => None,
        });
        status.unwrap_or("pending")
    }

    pub(crate) fn spending(self) -> Spending {
        let spending = &self.timeline.spending;
        let seen = &spending[..spending.partition_point(|&(frame, _)| frame < self.seen)];
        seen.last().map(|&(_, total)| total).unwrap_or_default()
    }
}

impl Spending {
    pub(super) fn and(self, usage: Usage) -> Self {
        let tokens = usage.input_tokens.saturating_add(usage.output_tokens);
        let costs = self.cost_usd.into_iter().chain(usage.cost_usd);
        Self {
            tokens: self.tokens.saturating_add(tokens),
            cost_usd: costs.reduce(|sum, cost| sum + cost),
            unpriced_calls: self.unpriced_calls + u64::from(usage.cost_usd.is_none()),
        }
    }
}
