//! All that a run meets outside its store: the time, and the calls that it makes.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::future::BoxFuture;
use holdpoint_effects::{Context, Effects};
use holdpoint_engine::Returned;
use holdpoint_protocol::call::Call;
use holdpoint_protocol::{Category, Failure, Timestamp};

/// The time and the calls. A simulation puts its own in place of the real ones.
pub trait World: Send + Sync {
    fn now(&self) -> Timestamp {
        SystemTime::now().into()
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        Box::pin(tokio::time::sleep(duration))
    }

    /// Makes one call. Nothing happens until the future is polled, and dropping it ends the call.
    fn call(
        &self,
        effects: Arc<Effects>,
        context: Context,
        call: Call,
    ) -> BoxFuture<'static, Result<Returned, Failure>> {
        // Each arm is boxed by itself, so that a small call does not pay for the largest future.
        match call {
            Call::Exec(call) => {
                Box::pin(async move { effects.command(&context, &call).await.map(Returned::Value) })
            }
            Call::Infer(call) => {
                Box::pin(async move { effects.model(&context, &call).await.map(Returned::Reply) })
            }
            Call::Invoke(call) => {
                Box::pin(async move { effects.tool(&context, &call).await.map(Returned::Value) })
            }
            Call::Agent(_) | Call::Workflow { .. } => {
                let message = "only the engine runs an agent or a child workflow";
                Box::pin(async move {
                    Err(Failure::new(
                        "NIKA-IMPL-001",
                        Category::InternalError,
                        message,
                    ))
                })
            }
        }
    }
}

pub(crate) struct RealWorld;

impl World for RealWorld {}
