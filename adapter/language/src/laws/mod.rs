//! The static laws: authority, flow, order, consent, liveness and the shapes of calls.
//!
//! A law refuses only what it can prove from the file. What depends on a run's values is left to
//! [`judge`], which applies the same permits to each rendered call. The workflow may be broken.

pub(crate) mod arguments;
mod authority;
pub(crate) mod bounds;
pub(crate) mod consent;
mod dispatch;
mod flow;
pub(crate) mod grant;
pub(crate) mod graph;
pub(crate) mod infer;
mod kleene;
pub(crate) mod liveness;
mod needs;
mod order;
pub(crate) mod origin;
pub(crate) mod resolve;
mod secrets;
mod settings;
pub(crate) mod survey;
pub(crate) mod sweep;
mod taint;
pub(crate) mod trifecta;
pub(crate) mod waits;
mod writes;

pub use self::dispatch::{Call, Decision, Judgement, judge};
pub use self::infer::{Inferred, MISSING_PERMITS, infer_permits};
use self::survey::Survey;
use crate::Diagnostic;

/// Adds to `errors` each way in which the workflow breaks a law.
pub(crate) fn check(survey: &Survey, errors: &mut Vec<Diagnostic>) {
    let workflow = survey.workflow;
    settings::check(workflow, errors);
    arguments::check(workflow, errors);
    liveness::check(workflow, errors);
    bounds::check(workflow, errors);
    authority::check(survey, errors);
    taint::check(survey, errors);
    secrets::check(survey, errors);
    order::check(workflow, errors);
    trifecta::check(survey, errors);
    consent::check(survey, errors);
    writes::check(workflow, errors);
}

#[cfg(test)]
pub(crate) mod tests;
