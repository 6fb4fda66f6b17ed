//! Which keys a map has: those that are unknown, missing, or at odds with each other.

use std::cell::LazyCell;

use super::migrate;
use super::reader::{Reader, SHAPE};
use crate::catalogue::Context;
use crate::yaml::{Entry, Kind, Node};
use crate::{Diagnostic, suggest};

const UNKNOWN: &str = "NIKA-PARSE-005";

impl Reader {
    /// A map with the keys that the catalogue gives `context`. Others, and missing ones, are reported.
    pub(super) fn block<'a>(&mut self, entry: Entry<'a>, context: Context) -> Option<Node<'a>> {
        let map = self.map(entry)?;
        let meant = self.unknown_keys(map, context);
        let code = match context {
            Context::Infer | Context::Agent => "NIKA-PARSE-018",
            _ => self.code,
        };
        for key in context.keys().iter().filter(|key| key.required) {
            if map.get(key.name).is_none() && !meant.contains(&key.name) {
                let message = format!("`{}` needs `{}`", entry.key.text(), key.name);
                self.report(
                    Diagnostic::new(code, entry.key.span(), message)
                        .with_help(format!("`{}`: {}", key.name, key.doc)),
                );
            }
        }
        Some(map)
    }

    /// Reports the keys that `context` does not have, and gives those that they seem meant as.
    pub(super) fn unknown_keys(&mut self, map: Node<'_>, context: Context) -> Vec<&'static str> {
        let names = context.keys().iter().map(|key| key.name);
        let given = LazyCell::new(|| present(map, names.clone()));
        let mut meant = Vec::new();
        for entry in map
            .entries()
            .filter(|entry| context.key(entry.key.text()).is_none())
        {
            let key = entry.key.text();
            // The profile has reported these.
            if entry.key.kind() != Kind::String || key == "<<" {
                continue;
            }
            let finding = migrate::dead_key(context, map, entry, self.findings.len())
                .unwrap_or_else(|| {
                    let finding =
                        Diagnostic::new(UNKNOWN, entry.key.span(), format!("unknown key `{key}`"));
                    if context != Context::Task
                        && is_task_part(context)
                        && Context::Task.key(key).is_some()
                    {
                        return finding
                            .with_help(format!("`{key}` belongs to the task, one level up"));
                    }
                    meant.extend(suggest::nearest(key, names.clone()));
                    finding.suggesting_key(&entry.key.name(), names.clone(), |key| {
                        given.contains(&key)
                    })
                });
            self.report(if self.code == SHAPE {
                finding
            } else {
                finding.answering_to(self.code)
            });
        }
        meant
    }

    /// For the few small maps that the catalogue has no block for.
    pub(super) fn only_keys(&mut self, map: Node<'_>, allowed: &[&'static str]) {
        let given = LazyCell::new(|| present(map, allowed.iter().copied()));
        for Entry { key, .. } in map
            .entries()
            .filter(|entry| !allowed.contains(&entry.key.text()))
        {
            let finding =
                Diagnostic::new(UNKNOWN, key.span(), format!("unknown key `{}`", key.text()));
            self.report(
                finding.suggesting_key(&key.name(), allowed.iter().copied(), |key| {
                    given.contains(&key)
                }),
            );
        }
    }

    /// The one entry of `map` that has a key in `keys`. `codes` are for none, and for several.
    pub(super) fn one_of<'a>(
        &mut self,
        owner: Entry<'a>,
        keys: &[&str],
        codes: [&'static str; 2],
    ) -> Option<Entry<'a>> {
        let mut present = owner
            .value
            .entries()
            .filter(|entry| keys.contains(&entry.key.text()));
        let rule = || {
            format!(
                "`{}` takes exactly one of {}",
                owner.key.text(),
                suggest::list(keys.iter().copied())
            )
        };
        let Some(first) = present.next() else {
            if let Some(finding) = self.misspelling(owner, keys) {
                finding.also.get_or_insert(codes[0]);
            } else {
                let message = format!("{}, and has none", rule());
                self.report(Diagnostic::new(codes[0], owner.key.span(), message));
            }
            return None;
        };
        for other in present.filter(|other| other.key.text() != first.key.text()) {
            let finding = Diagnostic::new(codes[1], other.key.span(), rule());
            self.report(finding.with_related(first.key.span(), "it already has this one"));
        }
        Some(first)
    }

    /// The finding about a key of `owner` that seems meant as one of `keys`.
    fn misspelling(&mut self, owner: Entry<'_>, keys: &[&str]) -> Option<&mut Diagnostic> {
        let is_near =
            |entry: &Entry<'_>| suggest::nearest(entry.key.text(), keys.iter().copied()).is_some();
        let span = owner.value.entries().find(is_near)?.key.span();
        let latest = self.findings.iter_mut().rev();
        latest
            .take_while(|finding| owner.span().contains(finding.span))
            .find(|finding| (finding.code, finding.span) == (UNKNOWN, span))
    }
}

fn present<'k>(map: Node<'_>, keys: impl Iterator<Item = &'k str>) -> Vec<&'k str> {
    keys.filter(|key| map.get(key).is_some()).collect()
}

fn is_task_part(context: Context) -> bool {
    matches!(
        context,
        Context::Infer | Context::Exec | Context::Invoke | Context::Agent | Context::ForEach
    )
}
