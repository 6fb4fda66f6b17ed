//! What a run's model calls have consumed, reused ones included.

use std::collections::BTreeMap;

use holdpoint_protocol::journal::Settlement;
use holdpoint_protocol::model::Usage;

use super::{JobId, Run};

#[derive(Default)]
pub(super) struct Ledger {
    pub(super) tokens: u64,
    /// `None` until a call has had a price.
    pub(super) priced_usd: Option<f64>,
    pub(super) unpriced_calls: u64,
    pub(super) usd_by_task: BTreeMap<String, f64>,
    pub(super) usd_by_provider: BTreeMap<String, f64>,
    dearest_usd: Option<f64>,
    /// Something was left unstarted for want of money.
    pub(super) cap_reached: bool,
}

impl Ledger {
    pub(super) fn cost_usd(&self) -> f64 {
        self.priced_usd.unwrap_or(0.0)
    }

    /// How many calls as dear as the dearest so far fit under `cap`. None is known to before the first.
    #[expect(
        clippy::cast_possible_truncation,
        clippy::cast_sign_loss,
        reason = "the cast saturates, as is wanted"
    )]
    pub(super) fn affordable(&self, cap: Option<f64>) -> usize {
        cap.map_or(usize::MAX, |cap| {
            self.dearest_usd
                .map_or(0, |dearest| ((cap - self.cost_usd()) / dearest) as usize)
        })
    }

    pub(super) fn record(&mut self, settled: &Settlement) {
        let Some(usage) = settled.usage else { return };
        self.tokens = self.tokens.saturating_add(usage.tokens());
        let Some(cost) = usage.cost_usd else {
            self.unpriced_calls += 1;
            return;
        };
        *self.priced_usd.get_or_insert(0.0) += cost;
        self.dearest_usd = Some(self.dearest_usd.map_or(cost, |dearest| dearest.max(cost)));
        let task = settled.task.tasks().next().unwrap_or_default();
        *self.usd_by_task.entry(task.to_owned()).or_default() += cost;
        // The note of a model call is `infer · provider/name`.
        let provider = settled.note.split([' ', '/']).nth(2).unwrap_or_default();
        *self.usd_by_provider.entry(provider.to_owned()).or_default() += cost;
    }
}

impl Run {
    /// Cleanups run whatever has been spent.
    pub(super) fn is_over_budget(&self, id: JobId) -> bool {
        let job = &self.jobs[id];
        self.settings
            .max_cost_usd
            .is_some_and(|cap| self.ledger.cost_usd() > cap)
            && !self.instances[job.instance].workflow[job.task].is_cleanup()
    }
}

/// The usage of two attempts together.
pub(super) fn sum(first: Option<Usage>, second: Option<Usage>) -> Option<Usage> {
    first.into_iter().chain(second).reduce(|a, b| Usage {
        input_tokens: a.input_tokens.saturating_add(b.input_tokens),
        output_tokens: a.output_tokens.saturating_add(b.output_tokens),
        cost_usd: a.cost_usd.zip(b.cost_usd).map(|(a, b)| a + b),
    })
}
