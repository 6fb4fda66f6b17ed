//! A snapshot of evidence, judged against a bundle's schema.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::bundle::{Bundle, Integrity, KeySchema};

/// What a snapshot tells the rules.
#[derive(Default)]
pub(super) struct Evidence {
    pub time: Option<String>,
    pub digests: Vec<String>,
    /// The required keys that are absent or expired.
    pub missing: Vec<String>,
    pub conflicts: Vec<Conflict>,
    values: BTreeMap<String, Value>,
}

/// Authoritative sources that disagree.
#[derive(Serialize)]
pub(super) struct Conflict {
    class: &'static str,
    key: String,
    pub required: bool,
    witness: Vec<Item>,
}

#[derive(Deserialize)]
struct Snapshot {
    t: Option<String>,
    evidence: Vec<Item>,
}

/// One observation. It serializes as a conflict's witness.
#[derive(Deserialize, Serialize)]
struct Item {
    #[serde(skip_serializing)]
    key: String,
    digest: Option<String>,
    source: String,
    value: Value,
    #[serde(default, skip_serializing)]
    integrity: Integrity,
    #[serde(skip_serializing)]
    observed_at: Option<String>,
}

impl Evidence {
    pub(super) fn new(snapshot: &Value, bundle: &Bundle) -> Result<Self, String> {
        let snapshot = Snapshot::deserialize(snapshot).map_err(|error| error.to_string())?;
        let mut evidence = Self {
            time: snapshot.t,
            ..Self::default()
        };
        let mut by_key: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for item in snapshot.evidence {
            let (key, schema) = (bundle.evidence_schema.get_key_value(&item.key))
                .ok_or_else(|| format!("the schema has no key `{}`", item.key))?;
            item.check(schema).map_err(|why| format!("`{key}` {why}"))?;
            evidence.digests.extend(item.digest.clone());
            if item.is_fresh(schema, evidence.time.as_deref())? {
                by_key.entry(key).or_default().push(item);
            }
        }
        evidence.digests.sort_unstable();
        for (key, schema) in &bundle.evidence_schema {
            evidence.weigh(key, schema, by_key.remove(key).unwrap_or_default());
        }
        Ok(evidence)
    }

    pub(super) fn value(&self, key: &str) -> Option<&Value> {
        self.values.get(key)
    }

    /// The most trusted item gives the value, whatever the order of the snapshot.
    fn weigh(&mut self, key: &str, schema: &KeySchema, mut items: Vec<Item>) {
        items.sort_by_cached_key(|item| {
            (
                Reverse(item.integrity),
                item.source.clone(),
                item.digest.clone(),
            )
        });
        let Some(value) = items.first().map(|best| best.value.clone()) else {
            self.missing.extend(schema.required.then(|| key.to_owned()));
            return;
        };
        items.retain(|item| item.integrity == Integrity::Authoritative);
        if items.iter().any(|item| item.value != value) {
            self.conflicts.push(Conflict {
                class: "unresolved",
                key: key.to_owned(),
                required: schema.required,
                witness: items,
            });
        }
        self.values.insert(key.to_owned(), value);
    }
}

impl Item {
    fn check(&self, schema: &KeySchema) -> Result<(), String> {
        if schema
            .sources
            .as_ref()
            .is_some_and(|sources| !sources.contains(&self.source))
        {
            return Err(format!("may not come from `{}`", self.source));
        }
        if self.integrity < schema.integrity {
            let (found, floor) = (self.integrity, schema.integrity);
            return Err(format!("is {found:?}, but must be at least {floor:?}").to_lowercase());
        }
        (schema.kind.validate(&self.value))
            .map_err(|mismatch| format!("misfits its type: {mismatch}"))
    }

    fn is_fresh(&self, schema: &KeySchema, time: Option<&str>) -> Result<bool, String> {
        let Some(ttl) = schema.ttl else {
            return Ok(true);
        };
        let instant = |text: Option<&str>| text?.parse::<Timestamp>().ok();
        let (observed, time) = (instant(self.observed_at.as_deref()).zip(instant(time)))
            .ok_or_else(|| format!("`{}` expires, so it needs `observed_at` and `t`", self.key))?;
        let expiry = observed
            .to_zoned_datetime(TimeZone::UTC)
            .saturating_add(ttl);
        Ok(time <= expiry.timestamp())
    }
}
