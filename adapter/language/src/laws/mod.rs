//! The static passes that judge a well-formed workflow: authority, flow, consent, liveness and call shapes.

mod dispatch;
mod origin;

pub use self::dispatch::{Call, Decision, Judgement, judge};
