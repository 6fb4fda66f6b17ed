//! A workflow as typed, spanned data.
//!
//! The model is built from broken source too. A part that did not parse is left out or takes its
//! default, and has been reported.

mod definition;
mod edge;
mod envelope;
mod task;
mod verb;
mod workflow;

pub use edge::{Edge, EdgeKind, Predicate, StatusSet};
pub use envelope::{
    Clock, Constant, Egress, Entropy, Input, Output, RunSettings, Secret, SecretSource,
};
/// How a task settled, under the name that expressions give it.
pub use holdpoint_protocol::Class as Status;
pub use task::{
    After, Backoff, Extract, ForEach, Law, Lift, OnError, Recovery, Retry, Surface, Task, TaskId,
};
pub use verb::{
    Agent, Child, Exec, Infer, Invoke, Program, Prompting, Schema, Skill, Target, Verb, Vision,
};
pub use workflow::Workflow;
