//! A list of bounds, such as `fs.read`, indexed so that a long one is not searched entry by entry.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::marker::PhantomData;

use rustc_hash::FxHashMap;

use super::{glob, net, path};

pub type Paths = Bounds<PathPlane>;
pub type Hosts = Bounds<HostPlane>;
pub type Programs = Bounds<ProgramPlane>;
pub type Tools = Bounds<ToolPlane>;

/// Entries in order: the last that matches decides, and one that starts with `!` denies.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bounds<P> {
    entries: Vec<String>,
    /// The position of the last entry, grant or denial, with each canonical text.
    exact: FxHashMap<String, usize>,
    /// Patterns with their positions, by the text that every match starts with.
    patterns: FxHashMap<String, Vec<(usize, String)>>,
    /// The lengths of those texts.
    prefix_lengths: BTreeSet<usize>,
    plane: PhantomData<P>,
}

/// How names of one kind are spelt and matched.
pub trait Plane: Default {
    fn canonical(name: &str) -> Cow<'_, str>;
    fn is_pattern(bound: &str) -> bool;
    fn matches(pattern: &str, name: &str) -> bool;
}

impl<P: Plane> Bounds<P> {
    pub fn push(&mut self, entry: String) {
        let position = self.entries.len();
        let bound = P::canonical(polarity(&entry).0).into_owned();
        if P::is_pattern(&bound) {
            let prefix = prefix(&bound);
            self.prefix_lengths.insert(prefix.len());
            self.patterns
                .entry(prefix.to_owned())
                .or_default()
                .push((position, bound.clone()));
        }
        self.exact.insert(bound, position);
        self.entries.push(entry);
    }

    /// Every entry as written, denials included.
    pub fn entries(&self) -> &[String] {
        &self.entries
    }

    /// The entries that give something.
    pub fn granted(&self) -> impl Iterator<Item = &str> {
        self.entries
            .iter()
            .map(String::as_str)
            .filter(|entry| polarity(entry).1)
    }

    pub fn is_empty(&self) -> bool {
        self.granted().next().is_none()
    }

    pub fn admits(&self, name: &str) -> bool {
        let deciding = self.deciding(&P::canonical(name));
        deciding.is_some_and(|position| self.allows(position))
    }

    fn allows(&self, position: usize) -> bool {
        polarity(&self.entries[position]).1
    }

    /// The position of the last entry that matches a canonical name.
    fn deciding(&self, name: &str) -> Option<usize> {
        let exact = self.exact.get(name).copied();
        let candidates = self
            .prefix_lengths
            .iter()
            .filter_map(|&length| self.patterns.get(name.get(..length)?));
        let last_matches = candidates.filter_map(|patterns| {
            patterns
                .iter()
                .rfind(|(_, pattern)| P::matches(pattern, name))
        });
        last_matches
            .map(|(position, _)| *position)
            .chain(exact)
            .max()
    }

    /// Whether `name` is admitted and a grant spells it out, rather than covering it with a pattern.
    pub fn names(&self, name: &str) -> bool {
        let spelt = self.exact.get(P::canonical(name).as_ref());
        spelt.is_some_and(|&position| self.allows(position)) && self.admits(name)
    }

    /// The grants of either list that the other covers, with the denials of both.
    ///
    /// Nothing is admitted that either refuses, because a denial comes after each grant that it
    /// overrules in its own list. It comes no later than that, so that exceptions to it survive.
    pub(super) fn intersect(&self, other: &Self) -> Self {
        let theirs = other.granted().filter(|entry| !self.names(entry));
        let covered = |entry| Some((entry, [self.covering(entry)?, other.covering(entry)?]));
        let (mut patterns, names): (Vec<_>, Vec<_>) = (self.granted().chain(theirs))
            .filter_map(covered)
            .partition(|(entry, _)| P::is_pattern(entry));
        patterns.sort_by_key(|(_, [ours, theirs])| ours + theirs);
        let bounds: Vec<_> = patterns.iter().map(|(it, _)| P::canonical(it)).collect();
        let starts: Vec<_> = bounds.iter().map(|bound| prefix(bound)).collect();

        let mut ranked: Vec<_> = (1..).zip(patterns.iter().map(|(it, _)| *it)).collect();
        for (side, list) in [self, other].into_iter().enumerate() {
            for (position, entry) in list.entries.iter().enumerate() {
                let (denied, false) = polarity(entry) else {
                    continue;
                };
                let denied = P::canonical(denied);
                let start = prefix(&denied);
                let overruled = patterns.iter().zip(&starts).rposition(|((_, covers), it)| {
                    covers[side] < position && (it.starts_with(start) || start.starts_with(it))
                });
                ranked.push((overruled.map_or(0, |last| last + 1), entry));
            }
        }
        ranked.sort_by_key(|&(rank, _)| rank);
        // A name has been judged whole by both lists, so no denial has more to say of it.
        let names = names.into_iter().map(|(name, _)| name);
        ranked
            .into_iter()
            .map(|(_, entry)| entry)
            .chain(names)
            .collect()
    }

    /// The position of the last entry that matches all that `entry` does, if that one allows.
    fn covering(&self, entry: &str) -> Option<usize> {
        let bound = P::canonical(entry);
        let deciding = if P::is_pattern(&bound) {
            let same = self.exact.get(bound.as_ref()).copied();
            self.deciding(&glob::without_classes(&bound)).max(same)
        } else {
            self.deciding(&bound)
        };
        deciding.filter(|&position| self.allows(position))
    }
}

impl Paths {
    /// Whether `directory`, or anything in it, is admitted: enough to walk it or write into it.
    pub fn reaches(&self, directory: &str) -> bool {
        let directory = path::normalize_path(directory);
        self.admits(&directory)
            || self
                .granted()
                .any(|bound| glob::reaches(&path::normalize_path(bound), &directory))
    }
}

impl<P: Plane, S: Into<String>> FromIterator<S> for Bounds<P> {
    fn from_iter<I: IntoIterator<Item = S>>(entries: I) -> Self {
        let mut bounds = Self::default();
        for entry in entries {
            bounds.push(entry.into());
        }
        bounds
    }
}

/// The text that every match of `bound` starts with. `data/**` matches `data`, so that is its text.
fn prefix(bound: &str) -> &str {
    let literal = bound.split(glob::WILDCARDS).next().unwrap_or_default();
    literal.trim_end_matches('/')
}

/// An entry without its `!`, and whether it allows.
pub(super) fn polarity(entry: &str) -> (&str, bool) {
    entry
        .strip_prefix('!')
        .map_or((entry, true), |denied| (denied, false))
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PathPlane;

impl Plane for PathPlane {
    fn canonical(name: &str) -> Cow<'_, str> {
        path::normalize_path(name)
    }

    fn is_pattern(bound: &str) -> bool {
        bound.contains(glob::WILDCARDS)
    }

    fn matches(pattern: &str, name: &str) -> bool {
        glob::matches_path(pattern, name)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct HostPlane;

impl Plane for HostPlane {
    fn canonical(name: &str) -> Cow<'_, str> {
        net::canonical_host(name)
    }

    fn is_pattern(bound: &str) -> bool {
        bound == "*"
    }

    fn matches(_: &str, _: &str) -> bool {
        true
    }
}

/// Programs match to the letter: `git` admits neither `./git` nor `/tmp/git`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ProgramPlane;

impl Plane for ProgramPlane {
    fn canonical(name: &str) -> Cow<'_, str> {
        name.into()
    }

    fn is_pattern(_: &str) -> bool {
        false
    }

    fn matches(_: &str, _: &str) -> bool {
        false
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolPlane;

impl Plane for ToolPlane {
    fn canonical(name: &str) -> Cow<'_, str> {
        name.into()
    }

    fn is_pattern(bound: &str) -> bool {
        bound.contains(glob::WILDCARDS)
    }

    fn matches(pattern: &str, name: &str) -> bool {
        glob::matches_tool(pattern, name)
    }
}
