//! Hosts Nika runs: the one door to a run.
//!
//! An editor, a terminal and HTTP all call [`Runtime`], and render the same typed replies. It
//! judges tickets, requests and resumes, and hands back a [`Host`] that drives the engine with the
//! store and the effects. No front end judges anything.

mod answer;
mod host;
mod launch;
mod manifest;
mod prepare;
mod refusal;
mod releases;
mod request;
mod resume;
mod runtime;
mod start;
mod tickets;
mod world;

pub use holdpoint_effects::read_env_file;
pub use holdpoint_engine::{AfterFailure, Given, Hold, HoldId, HoldKind, Plan, Returned};
pub use holdpoint_protocol::journal::{Missed, Scheduled};
pub use holdpoint_store::ChangeSet;

pub use self::answer::Answered;
pub use self::host::{Host, Notice, Retry, Stream};
pub use self::launch::{Answer, Caller, Launch, RequestId, Resume, Workflow};
pub use self::prepare::Prepared;
pub use self::refusal::Refusal;
pub use self::runtime::Runtime;
pub use self::start::Start;
pub use self::world::World;
