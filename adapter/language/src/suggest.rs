//! Finds the name that was probably meant.

use crate::{Diagnostic, Edit, Fix, Name};

/// Past this many findings, names are no longer searched for the one that was meant.
pub(crate) const MAX_SUGGESTIONS: usize = 50;
/// How many names a message lists.
const LISTED: usize = 12;
/// Nobody mistypes a name longer than this, and comparing such names is slow.
const LONGEST: usize = 64;

/// The candidate closest to `name`, if it is close enough to be a slip.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if name.len() > LONGEST {
        return None;
    }
    // A tool's namespace makes no two names more alike.
    let bare = name.strip_prefix("nika:").or(name.strip_prefix("mcp:"));
    let length = bare.unwrap_or(name).len();
    let tolerance = length.div_ceil(3).min(3);
    let lowercase = name.to_ascii_lowercase();
    candidates
        .into_iter()
        .filter(|&candidate| candidate != name && candidate.len().abs_diff(name.len()) <= tolerance)
        .map(|candidate| {
            (
                strsim::osa_distance(&lowercase, &candidate.to_ascii_lowercase()),
                candidate,
            )
        })
        .filter(|&(distance, _)| distance <= tolerance && distance < length)
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, candidate)| candidate)
}

/// The first few `names` in backticks, for a message.
pub fn list<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut names = names.into_iter();
    let mut listed: Vec<String> = names
        .by_ref()
        .take(LISTED)
        .map(|name| format!("`{name}`"))
        .collect();
    if names.next().is_some() {
        listed.push("…".to_owned());
    }
    if listed.is_empty() {
        "none".to_owned()
    } else {
        listed.join(", ")
    }
}

impl Diagnostic {
    /// Offers the candidate nearest to `name` as help and as a fix, or else lists them.
    pub fn suggesting<'a>(
        self,
        name: &Name,
        candidates: impl IntoIterator<Item = &'a str, IntoIter: Clone>,
    ) -> Self {
        let candidates = candidates.into_iter();
        match nearest(name, candidates.clone()) {
            Some(meant) => {
                let fix = Fix::suggested(
                    format!("Change to `{meant}`"),
                    vec![Edit::replace(name.span, meant)],
                );
                self.with_help(format!("did you mean `{meant}`?"))
                    .with_fix(fix)
            }
            None if self.help.is_some() || candidates.clone().next().is_none() => self,
            None => self.with_help(format!("the choices are {}", list(candidates))),
        }
    }

    /// [`Self::suggesting`] for a key of a map, which cannot become one that the map already `has`.
    pub(crate) fn suggesting_key<'a>(
        self,
        key: &Name,
        candidates: impl IntoIterator<Item = &'a str, IntoIter: Clone>,
        has: impl Fn(&str) -> bool,
    ) -> Self {
        let candidates = candidates.into_iter();
        match nearest(key, candidates.clone()).filter(|meant| has(meant)) {
            Some(meant) => self.with_help(format!("`{meant}` is already given; keep only that")),
            None => self.suggesting(key, candidates),
        }
    }
}
