//! The end of a workflow: its outputs, and the run's last frame.

use holdpoint_protocol::journal::{Ending, Event};
use holdpoint_protocol::{Category, Failure, Status};
use serde_json::{Map, Value};

use super::{Command, InstanceId, Phase, Run};
use crate::limits::check_rendered;
use crate::scope::Outer;

impl Run {
    /// Every task of the instance has settled.
    pub(super) fn close(&mut self, instance: InstanceId) {
        if let Some(caller) = &self.instances[instance].caller {
            self.close_child(instance, caller.job);
        } else if self.settings.stepping {
            let hold = self.jobs.fresh_hold();
            self.phase = Phase::Finishing(hold);
            self.command(Command::Held(hold));
        } else {
            self.end();
        }
    }

    /// The workflow's outputs, or the error of its first task to fail.
    pub(super) fn result_of(&self, id: InstanceId) -> Result<Map<String, Value>, Failure> {
        let instance = &self.instances[id];
        let failed = instance.failed.and_then(|task| instance.settlement(task));
        if let Some(failed) = failed
            && let Some(error) = failed.outcome.error()
        {
            let message = format!("task `{}` failed: {}", failed.task.task(), error.message);
            return Err(Failure {
                message,
                ..error.clone()
            });
        }
        let outputs = instance.workflow.eval_outputs(&Outer {
            values: &self.view(id),
            item: None,
        })?;
        outputs.values().try_for_each(check_rendered)?;
        Ok(outputs)
    }

    pub(super) fn end(&mut self) {
        self.phase = Phase::Ended;
        self.withdraw_all_gates();
        let root = &self.instances[0];
        let (status, outputs, error) = match (root.stopping, self.settings.max_cost_usd) {
            (Some(_), _) => {
                let error = Failure::new(
                    "NIKA-CANCEL-001",
                    Category::Cancelled,
                    "the run was cancelled",
                );
                (Status::Cancelled, Map::new(), Some(error))
            }
            (None, Some(cap)) if self.ledger.cap_reached => {
                let spent = self.ledger.cost_usd();
                let message = format!("the run spent ${spent:.6}, past its cap of ${cap}");
                let error = Failure::new("NIKA-RUN-1704", Category::BudgetError, message);
                (Status::Failure, Map::new(), Some(error))
            }
            (None, _) => match self.result_of(0) {
                Ok(outputs) => (Status::Success, outputs, None),
                Err(error) => (Status::Failure, Map::new(), Some(error)),
            },
        };
        let ending = Ending {
            status,
            workflow: root.workflow.name.value.clone(),
            outputs,
            error,
            failed_task: root.failed.map(|task| root.step(task)),
            tokens: self.ledger.tokens,
            cost_usd: self.ledger.priced_usd,
            unpriced_calls: self.ledger.unpriced_calls,
        };
        self.emit(Event::Ended(Box::new(ending)));
    }
}
