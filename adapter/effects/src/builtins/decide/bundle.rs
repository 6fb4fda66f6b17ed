//! A decision bundle, and the laws that it must obey.

use std::collections::{BTreeMap, HashMap};

use holdpoint_language::types::Type;
use holdpoint_protocol::canonical;
use jiff::Span;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::{Map, Value};

const MAX_TERMS: usize = 256;
const MAX_FIXTURES: usize = 1024;
/// One hundred percent, in basis points.
const WHOLE: i128 = 10_000;

#[derive(Deserialize)]
pub(super) struct Bundle {
    #[serde(rename = "decision_bundle_format")]
    format: u64,
    pub manifest: Manifest,
    pub evidence_schema: BTreeMap<String, KeySchema>,
    transforms: HashMap<String, Transform>,
    pub rules: Rules,
    pub governance: Governance,
    fixtures: Vec<Fixture>,
}

#[derive(Deserialize, Serialize)]
pub(super) struct Manifest {
    digest: Option<String>,
    id: String,
    version: String,
}

#[derive(Deserialize)]
pub(super) struct KeySchema {
    #[serde(rename = "type", deserialize_with = "type_expression")]
    pub kind: Type,
    #[serde(default)]
    pub required: bool,
    #[serde(default)]
    identity: bool,
    pub sources: Option<Vec<String>>,
    #[serde(default)]
    pub integrity: Integrity,
    #[serde(default, deserialize_with = "time_to_live")]
    pub ttl: Option<Span>,
}

fn type_expression<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Type, D::Error> {
    Type::from_json(&Value::deserialize(deserializer)?).map_err(de::Error::custom)
}

/// Seconds, or a duration such as `24h`.
fn time_to_live<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Span>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::Number(seconds) => Option::deserialize(Value::from(format!("{seconds}s"))),
        duration => Option::deserialize(duration),
    }
    .map_err(de::Error::custom)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Integrity {
    #[default]
    Untrusted,
    Observed,
    Verified,
    Authoritative,
}

#[derive(Deserialize)]
pub(super) struct Rules {
    pub dimensions: BTreeMap<String, Dimension>,
    #[serde(default)]
    pub thresholds: Vec<Threshold>,
}

#[derive(Deserialize)]
pub(super) struct Dimension {
    pub terms: Vec<Term>,
}

#[derive(Deserialize)]
pub(super) struct Term {
    pub evidence: String,
    pub transform: String,
    pub weight_bp: i32,
    #[serde(default)]
    monotonicity: Monotonicity,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Monotonicity {
    Increases,
    Decreases,
    #[default]
    None,
}

#[derive(Deserialize)]
pub(super) struct Threshold {
    pub dimension: String,
    pub recommend_gte_bp: i64,
}

#[derive(Deserialize)]
pub(super) struct Governance {
    #[serde(default)]
    pub never_automatic: Vec<Outcome>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Outcome {
    Recommend,
    Defer,
    HumanRequired,
    OptedOut,
    Overridden,
}

#[derive(Deserialize)]
struct Fixture {
    name: String,
    class: String,
    evidence: Map<String, Value>,
}

#[derive(Deserialize)]
struct Transform {
    min: i64,
    max: i64,
    #[serde(flatten)]
    curve: Curve,
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Curve {
    Clamp,
    Linear {
        scale_bp: i32,
        #[serde(default)]
        offset: i64,
    },
    Bucket {
        edges: Vec<i64>,
        values: Vec<i64>,
    },
}

/// The least and the most that a score may be.
#[derive(Clone, Copy, Default, Serialize)]
pub(super) struct Interval {
    pub hi: i64,
    pub lo: i64,
}

impl Interval {
    pub(super) fn plus(self, other: Self) -> Self {
        Self {
            hi: self.hi.saturating_add(other.hi),
            lo: self.lo.saturating_add(other.lo),
        }
    }
}

impl Bundle {
    /// Reads a bundle, or says which law it breaks.
    pub(super) fn new(document: &Value) -> Result<Self, String> {
        let bundle = Self::deserialize(document).map_err(|error| {
            let message = error.to_string();
            if message.contains("floating point") {
                format!("{message}; write whole basis points, as 8735 for 87.35%")
            } else {
                message
            }
        })?;
        if bundle.format != 1 {
            return Err("`decision_bundle_format` must be 1".into());
        }
        let terms = || bundle.rules.dimensions.values().flat_map(|d| &d.terms);
        if terms().count() > MAX_TERMS || bundle.fixtures.len() > MAX_FIXTURES {
            return Err(format!(
                "it has more than {MAX_TERMS} terms or {MAX_FIXTURES} fixtures"
            ));
        }
        terms().try_for_each(|term| bundle.check_term(term))?;
        for Threshold { dimension, .. } in &bundle.rules.thresholds {
            if !bundle.rules.dimensions.contains_key(dimension) {
                return Err(format!(
                    "a threshold names the unknown dimension `{dimension}`"
                ));
            }
        }
        if !bundle
            .fixtures
            .iter()
            .any(|case| case.class == "contradictory")
        {
            return Err("it needs a fixture of class `contradictory`".into());
        }
        for (name, dimension) in &bundle.rules.dimensions {
            for term in &dimension.terms {
                bundle.check_monotonicity(name, dimension, term)?;
            }
        }
        Ok(bundle)
    }

    /// What `term` adds to its dimension. An unknown value adds anything that its transform can.
    pub(super) fn contribution(
        &self,
        term: &Term,
        value: Option<&Value>,
    ) -> Result<Interval, String> {
        let transform = self.transform(term)?;
        let (low, high) = match value {
            None => transform.extremes(),
            Some(value) => {
                let output = feature(value).and_then(|input| transform.apply(input));
                let output = output.ok_or_else(|| {
                    format!(
                        "`{}` is {value}, but transform `{}` takes a whole number from {} to {}",
                        term.evidence, term.transform, transform.min, transform.max
                    )
                })?;
                (output, output)
            }
        };
        let (a, b) = (scale(low, term.weight_bp), scale(high, term.weight_bp));
        Ok(Interval {
            hi: a.max(b),
            lo: a.min(b),
        })
    }

    fn transform(&self, term: &Term) -> Result<&Transform, String> {
        let name = &term.transform;
        (self.transforms.get(name)).ok_or_else(|| format!("the transform `{name}` is not declared"))
    }

    fn check_term(&self, term: &Term) -> Result<(), String> {
        let key = &term.evidence;
        match self.evidence_schema.get(key) {
            None => Err(format!(
                "the rules read `{key}`, which the evidence schema lacks"
            )),
            Some(schema) if schema.identity => Err(format!(
                "`{key}` is an identity, which may not feed a dimension"
            )),
            Some(_) if !self.transform(term)?.is_well_formed() => Err(format!(
                "transform `{}` needs min <= max and, as a bucket, rising edges and one more value",
                term.transform
            )),
            Some(_) => Ok(()),
        }
    }

    /// Compares the fixtures that differ in nothing but the term's evidence.
    fn check_monotonicity(
        &self,
        name: &str,
        dimension: &Dimension,
        term: &Term,
    ) -> Result<(), String> {
        if term.monotonicity == Monotonicity::None {
            return Ok(());
        }
        let key = &term.evidence;
        let mut cases = Vec::new();
        for fixture in &self.fixtures {
            let mut others = fixture.evidence.clone();
            let Some(value) = others.remove(key) else {
                continue;
            };
            let mut score = Interval::default();
            for term in dimension.terms.iter().filter(|term| term.evidence == *key) {
                score = score.plus(self.contribution(term, Some(&value))?);
            }
            let others = canonical::to_string(&Value::Object(others));
            cases.push((others, feature(&value), score.lo, &fixture.name));
        }
        cases.sort_unstable();
        for [(others, _, before, first), (next, _, after, second)] in cases.array_windows() {
            let broken = match term.monotonicity {
                Monotonicity::Increases => after < before,
                _ => after > before,
            };
            if broken && others == next {
                return Err(format!(
                    "fixtures `{first}` and `{second}` break the monotonicity of `{name}` in `{key}`"
                ));
            }
        }
        Ok(())
    }
}

impl Transform {
    fn is_well_formed(&self) -> bool {
        self.min <= self.max
            && match &self.curve {
                Curve::Bucket { edges, values } => {
                    edges.is_sorted_by(|a, b| a < b) && values.len() == edges.len() + 1
                }
                _ => true,
            }
    }

    /// Nothing for an input outside the range, unless the transform is there to clamp it.
    fn apply(&self, input: i64) -> Option<i64> {
        match &self.curve {
            Curve::Clamp => Some(input.clamp(self.min, self.max)),
            _ if !(self.min..=self.max).contains(&input) => None,
            Curve::Linear { scale_bp, offset } => {
                Some(scale(input, *scale_bp).saturating_add(*offset))
            }
            Curve::Bucket { edges, values } => values
                .get(edges.partition_point(|edge| *edge <= input))
                .copied(),
        }
    }

    fn extremes(&self) -> (i64, i64) {
        let outputs = match &self.curve {
            Curve::Bucket { values, .. } => values.clone(),
            _ => [self.min, self.max]
                .iter()
                .filter_map(|end| self.apply(*end))
                .collect(),
        };
        let (low, high) = (outputs.iter().min(), outputs.iter().max());
        (low.copied().unwrap_or(0), high.copied().unwrap_or(0))
    }
}

fn feature(value: &Value) -> Option<i64> {
    value.as_i64().or(value.as_bool().map(i64::from))
}

/// `value` times `basis_points`, rounded down.
fn scale(value: i64, basis_points: i32) -> i64 {
    let exact = (i128::from(value) * i128::from(basis_points)).div_euclid(WHOLE);
    i64::try_from(exact).unwrap_or(if exact < 0 { i64::MIN } else { i64::MAX })
}
