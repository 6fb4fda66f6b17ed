//! Judges the answers that come with a resume, all of them before any is claimed.

use holdpoint_engine::{Given, Run};
use holdpoint_protocol::Step;
use holdpoint_protocol::reply::{Code, Reply};
use serde_json::{Map, Value};

use super::Past;
use crate::start::Makings;
use crate::tickets::{self, Intent, Tickets};
use crate::{Answer, Caller, Refusal};

/// Judges answers by what the journal and the claim root say, which needs no lease.
pub(super) fn admit(
    tickets: Tickets,
    past: &Past,
    answers: &[(Step, Given)],
    caller: &Caller,
) -> Result<Vec<Intent>, Refusal> {
    let mut admitted: Vec<(Intent, _)> = Vec::new();
    for (step, given) in answers {
        let invalid = |why: String| {
            Reply::new(
                Code::InvalidAnswer,
                why,
                "list what waits with `holdpoint gates`",
            )
        };
        let known = past.memory.gates().find(|known| known.gate.task == *step);
        let known =
            known.ok_or_else(|| invalid(format!("this journal holds no ticket for `{step}`")))?;
        if admitted.iter().any(|(intent, _)| intent.gate.task == *step) {
            return Err(invalid(format!("`{step}` was given two answers")).into());
        }
        let answer = Answer {
            value: given.clone(),
            reason: None,
            caller: caller.clone(),
        };
        admitted.push((
            Intent::new(known.gate.clone(), &answer)?,
            known.decision.as_ref(),
        ));
    }
    if let Some(decision) = admitted.iter().find_map(|(_, decision)| *decision) {
        return Err(tickets::gate_settled(decision).into());
    }
    let intents: Vec<_> = admitted.into_iter().map(|(intent, _)| intent).collect();
    if let Some(run) = past.run() {
        for intent in &intents {
            tickets.vouch_for(&intent.gate, run)?;
        }
    }
    Ok(intents)
}

/// Judges each answer by what the resumed `run` would show and release.
pub(super) fn check_contents(
    run: &Run,
    intents: &[Intent],
    past: &Past,
    makings: &Makings,
    reruns: bool,
) -> Result<(), Reply> {
    let (Some(before), Some(sources), false) = (past.run(), &past.sources, intents.is_empty())
    else {
        return Ok(());
    };
    let mut edited = edited_inputs(
        &sources.inputs,
        &makings.secrets.mask(makings.given.clone()),
    );
    let is_plain = edited.is_empty()
        && !reruns
        && sources.files == makings.prepared.sources()
        && before.model == makings.provenance.model;
    edited.extend(
        makings
            .secrets
            .missing()
            .map(|missing| missing.message.clone()),
    );
    intents
        .iter()
        .try_for_each(|intent| check_content(run, intent, &edited, is_plain))
}

/// Judges an answer by what the run would show and release now. `edited` names the inputs that
/// this resume changes.
///
/// A resume that `is_plain` changes nothing. If it has yet to reach the gate, or a value that the
/// ticket binds, it is only behind, as when another gate asks again. Each release checks once more.
fn check_content(
    run: &Run,
    intent: &Intent,
    edited: &[String],
    is_plain: bool,
) -> Result<(), Reply> {
    let gate = &intent.gate;
    let mut changed = if let Some(content) = run.content(&gate.task) {
        let difference = content.difference(&gate.bound);
        if is_plain {
            difference.changed
        } else {
            difference.names()
        }
    } else if is_plain && !run.has_ended() {
        Vec::new()
    } else {
        let mut before: Vec<_> = run
            .steps_to_run()
            .map(|step| format!("the call of `{step}`"))
            .collect();
        before.sort();
        before.truncate(MAX_NAMED_STEPS);
        if before.is_empty() {
            vec!["the way to the gate".to_owned()]
        } else {
            before
        }
    };
    if changed.is_empty() {
        return Ok(());
    }
    let unnamed: Vec<_> = edited
        .iter()
        .filter(|input| !changed.contains(input))
        .cloned()
        .collect();
    changed.extend(unnamed);
    Err(tickets::content_mismatch(gate, &changed))
}

const MAX_NAMED_STEPS: usize = 5;

/// The inputs that `now` gives otherwise than `before` did, both masked.
fn edited_inputs(before: &Map<String, Value>, now: &Map<String, Value>) -> Vec<String> {
    let edited = now
        .iter()
        .filter(|(name, value)| before.get(*name) != Some(value));
    edited.map(|(name, _)| format!("inputs.{name}")).collect()
}
