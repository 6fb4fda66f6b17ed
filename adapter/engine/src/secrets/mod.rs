//! Keeps secret values out of everything that leaves a run.
//!
//! Expressions see the real values. On the way out each becomes a named reference, and a resume
//! turns the references of its journal back into today's values.

mod rewrite;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use aho_corasick::{AhoCorasick, MatchKind};
use holdpoint_protocol::Failure;
use serde_json::Value;

pub use self::rewrite::Rewrite;

/// The secrets of a run's workflows.
#[derive(Default)]
pub struct Secrets {
    declared: BTreeMap<PathBuf, BTreeMap<String, Result<Value, Failure>>>,
    masking: Option<Substitution>,
    unmasking: Option<Substitution>,
}

/// Collects the secrets of a workflow and of its children.
pub struct SecretsBuilder {
    tag: String,
    declared: BTreeMap<PathBuf, BTreeMap<String, Result<Value, Failure>>>,
    values_by_reference: BTreeMap<String, String>,
}

struct Substitution {
    matcher: AhoCorasick,
    from: Vec<String>,
    to: Vec<String>,
}

impl SecretsBuilder {
    /// `tag` goes into every reference. It must be the same in each journal of a run and unknown
    /// outside it, so that text from a page or a model cannot spell a reference and have a resume
    /// put a secret in its place.
    pub fn new(tag: String) -> Self {
        Self {
            tag,
            declared: BTreeMap::new(),
            values_by_reference: BTreeMap::new(),
        }
    }

    /// A secret with no value fails only the tasks that read it.
    pub fn add(&mut self, workflow: &Path, name: &str, value: Result<String, Failure>) {
        if let Ok(value) = &value
            && !value.is_empty()
        {
            let namesakes = self
                .declared
                .values()
                .filter(|secrets| secrets.contains_key(name));
            let label = format!("{name}{}", "'".repeat(namesakes.count()));
            let tag = &self.tag;
            self.values_by_reference
                .insert(format!("«secret {label} #{tag}»"), value.clone());
            // An object that is put into a string has its own strings escaped.
            let quoted = Value::from(value.as_str()).to_string();
            let escaped = &quoted[1..quoted.len() - 1];
            if escaped != value {
                let reference = format!("«secret {label} escaped #{tag}»");
                self.values_by_reference
                    .insert(reference, escaped.to_owned());
            }
        }
        let secrets = self.declared.entry(workflow.to_owned()).or_default();
        secrets.insert(name.to_owned(), value.map(Value::from));
    }

    pub fn build(self) -> Result<Secrets, aho_corasick::BuildError> {
        let (references, values): (Vec<_>, Vec<_>) = self.values_by_reference.into_iter().unzip();
        // A reference masks to itself, so that a short secret is not found again inside one.
        let hidden = [&values[..], &references[..]].concat();
        let shown = [&references[..], &references[..]].concat();
        Ok(Secrets {
            declared: self.declared,
            masking: Substitution::new(hidden, shown)?,
            unmasking: Substitution::new(references, values)?,
        })
    }
}

impl Secrets {
    pub(crate) fn get(&self, workflow: &Path, name: &str) -> Option<&Result<Value, Failure>> {
        self.declared.get(workflow)?.get(name)
    }

    pub(crate) fn value(&self, workflow: &Path, name: &str) -> Option<&Value> {
        self.get(workflow, name)?.as_ref().ok()
    }

    /// Why each secret that has no value has none.
    pub fn missing(&self) -> impl Iterator<Item = &Failure> {
        let secrets = self.declared.values().flat_map(BTreeMap::values);
        secrets.filter_map(|secret| secret.as_ref().err())
    }

    /// `item` with a reference in place of each secret.
    pub fn mask<T: Rewrite>(&self, item: T) -> T {
        substitute(self.masking.as_ref(), item)
    }

    /// As [`Self::mask`], but `item` is copied only in a run that has secrets.
    pub(crate) fn masked<'a, T: Rewrite + Clone>(&self, item: &'a T) -> Cow<'a, T> {
        match self.masking {
            Some(_) => Cow::Owned(self.mask(item.clone())),
            None => Cow::Borrowed(item),
        }
    }

    /// `item` with each reference resolved.
    pub fn unmask<T: Rewrite>(&self, item: T) -> T {
        substitute(self.unmasking.as_ref(), item)
    }

    /// Masks and takes the part of a stream's `pending` text that can be shown now. What may turn
    /// out to be the start of a secret is left for the next piece to decide.
    pub fn take_showable(&self, pending: &mut String) -> String {
        let Some(masking) = &self.masking else {
            return std::mem::take(pending);
        };
        let longest = masking.from.iter().map(String::len).max().unwrap_or(0);
        let may_continue = |&at: &usize| {
            let longer = |tail: &str| {
                masking
                    .from
                    .iter()
                    .any(|secret| secret.len() > tail.len() && secret.starts_with(tail))
            };
            pending.get(at..).is_some_and(longer)
        };
        let mut starts = pending.len().saturating_sub(longest)..pending.len();
        let mut cut = starts.find(may_continue).unwrap_or(pending.len());
        let mut whole = masking.matcher.find_iter(pending.as_str());
        if let Some(across) = whole.find(|found| found.range().contains(&cut)) {
            cut = across.start();
        }
        self.mask(pending.drain(..cut).collect())
    }
}

impl Substitution {
    fn new(from: Vec<String>, to: Vec<String>) -> Result<Option<Self>, aho_corasick::BuildError> {
        if from.is_empty() {
            return Ok(None);
        }
        let matcher = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .build(&from)?;
        Ok(Some(Self { matcher, from, to }))
    }
}

fn substitute<T: Rewrite>(substitution: Option<&Substitution>, mut item: T) -> T {
    if let Some(Substitution { matcher, to, .. }) = substitution {
        item.rewrite(&|text| {
            matcher
                .is_match(text)
                .then(|| matcher.replace_all(text, to))
        });
    }
    item
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn secret(value: &str) -> Secrets {
        let mut secrets = SecretsBuilder::new("7a".to_owned());
        secrets.add(Path::new("w.nika"), "key", Ok(value.to_owned()));
        secrets.build().unwrap()
    }

    #[test]
    fn a_reference_resolves_to_the_value_of_the_day() {
        let stored = secret("hunter2").mask(json!({"hunter2": ["Bearer hunter2"]}));
        assert_eq!(
            stored,
            json!({"«secret key #7a»": ["Bearer «secret key #7a»"]})
        );
        assert_eq!(
            secret("rotated").unmask(stored),
            json!({"rotated": ["Bearer rotated"]})
        );
    }

    #[test]
    fn a_secret_is_found_inside_embedded_json() {
        let embedded = json!({"key": "line\n\"two\""}).to_string();
        let secrets = secret("line\n\"two\"");
        let masked = secrets.mask(embedded.clone());
        assert_eq!(masked, r#"{"key":"«secret key escaped #7a»"}"#);
        assert_eq!(secrets.unmask(masked), embedded);
    }

    #[test]
    fn a_number_that_holds_a_secret_comes_back_as_a_number() {
        let secrets = secret("4711");
        let values = json!([4711, 147_110, "4711"]);
        let stored = secrets.mask(values.clone());
        assert!(!stored.to_string().contains("4711"));
        assert_eq!(secrets.unmask(stored), values);
    }

    #[test]
    fn masking_twice_changes_nothing() {
        let secrets = secret("e");
        let once = secrets.mask("e".to_owned());
        assert_eq!(secrets.mask(once.clone()), once);
    }

    #[test]
    fn a_stream_never_shows_a_secret_however_it_is_cut() {
        let secrets = secret("abab");
        let text = "x abab é aba abab.";
        for (cut, _) in text.char_indices() {
            let mut pending = text[..cut].to_owned();
            let mut shown = secrets.take_showable(&mut pending);
            pending.push_str(&text[cut..]);
            shown += &secrets.take_showable(&mut pending);
            assert_eq!(shown, secrets.mask(text.to_owned()), "cut at {cut}");
        }
    }
}
