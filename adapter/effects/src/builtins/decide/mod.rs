//! `nika:decide`: a decision bundle applied to a snapshot of evidence, in whole numbers only.
//!
//! Receipts are compared byte for byte across evaluators, so their wording is part of the format.

mod bundle;
mod evidence;

use holdpoint_protocol::Failure;
use serde_json::{Map, Value, json};

use super::read::read_bytes;
use super::{Args, excerpt, invalid};
use crate::files::Files;
use crate::value::parse_json;
use bundle::{Bundle, Interval, Outcome, Threshold};
use evidence::Evidence;

pub(super) fn decide(args: Args, files: &Files) -> Result<Value, Failure> {
    let bundle = match args.get("bundle") {
        Value::String(path) => String::from_utf8(read_bytes(files, path)?)
            .map_err(|error| error.to_string())
            .and_then(|text| Bundle::new(&parse_json(&text)?)),
        inline => Bundle::new(inline),
    };
    let bundle = bundle.map_err(|why| {
        invalid(
            "NIKA-DECIDE-001",
            format!("the bundle is unsound: {}", excerpt(&why)),
        )
    })?;
    Evidence::new(args.get("evidence"), &bundle)
        .and_then(|evidence| receipt(&bundle, &evidence))
        .map_err(|why| {
            let message = format!("the evidence does not fit the bundle: {}", excerpt(&why));
            invalid("NIKA-DECIDE-002", message)
        })
}

fn receipt(bundle: &Bundle, evidence: &Evidence) -> Result<Value, String> {
    let mut dimensions = Map::new();
    let mut scores = Vec::new();
    for (name, dimension) in &bundle.rules.dimensions {
        let mut interval = Interval::default();
        let mut contributions = Vec::new();
        for term in &dimension.terms {
            let value = evidence.value(&term.evidence);
            let contribution = bundle.contribution(term, value)?;
            interval = interval.plus(contribution);
            contributions.push(json!({
                "contribution": contribution,
                "evidence": term.evidence,
                "known": value.is_some(),
                "transform": term.transform,
                "weight_bp": term.weight_bp,
            }));
        }
        let dimension = json!({"contributions": contributions, "interval": interval});
        dimensions.insert(name.clone(), dimension);
        scores.push((name.as_str(), interval));
    }
    let (mut outcome, reason) = determine(bundle, evidence, &scores);
    let mut provenance = vec![reason];
    if outcome == Outcome::Recommend && bundle.governance.never_automatic.contains(&outcome) {
        outcome = Outcome::HumanRequired;
        provenance.push("governance.never_automatic lists recommend — human_required".into());
    }
    Ok(json!({
        "bundle": bundle.manifest,
        "conflicts": evidence.conflicts,
        "decision_receipt_format": 1,
        "determination_provenance": provenance,
        "dimensions": dimensions,
        "outcome": outcome,
        "snapshot": {"digests": evidence.digests, "missing": evidence.missing, "t": evidence.time},
    }))
}

/// The outcome before governance has its say, and what determined it.
fn determine(
    bundle: &Bundle,
    evidence: &Evidence,
    scores: &[(&str, Interval)],
) -> (Outcome, String) {
    if evidence.conflicts.iter().any(|conflict| conflict.required) {
        let reason = "conflict on a required key forces human_required (Belnap · spec 11)";
        return (Outcome::HumanRequired, reason.into());
    }
    if !evidence.missing.is_empty() {
        let keys = evidence.missing.join("', '");
        let reason =
            format!("missing required evidence ['{keys}'] — abstention is a safety property");
        return (Outcome::Defer, reason);
    }
    let first = |reaches: fn(Interval) -> i64| {
        bundle.rules.thresholds.iter().find_map(|threshold| {
            let Threshold {
                dimension,
                recommend_gte_bp: bar,
            } = threshold;
            let (_, score) = scores.iter().find(|(name, _)| name == dimension)?;
            (reaches(*score) >= *bar).then_some((dimension, *score, bar))
        })
    };
    if let Some((name, Interval { lo, .. }, bar)) = first(|score| score.lo) {
        let reason = format!(
            "dimension {name} dominates the threshold (inf {lo} >= {bar} bp) — robust, not \
             point-estimated"
        );
        return (Outcome::Recommend, reason);
    }
    let reason = match first(|score| score.hi) {
        Some((name, Interval { lo, hi }, bar)) => format!(
            "dimension {name} straddles the threshold ([{lo}, {hi}] vs {bar} bp) — incomparable \
             with the available evidence"
        ),
        None => "no threshold admitted — defer".into(),
    };
    (Outcome::Defer, reason)
}
