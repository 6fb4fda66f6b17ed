//! The blocks that give authority: `permits` and `secrets`.

use super::reader::{Reader, focus};
use crate::catalogue::{Context, words};
use crate::expr::Template;
use crate::model::{Egress, Secret, SecretSource};
use crate::permits::{Exec, Permits, is_env_name};
use crate::yaml::{Entry, Kind, Node};
use crate::{Diagnostic, Spanned};

const NOT_A_REFERENCE: &str = "NIKA-PARSE-014";

impl Reader {
    pub(super) fn permits(&mut self, entry: Entry<'_>) -> Option<Spanned<Permits>> {
        let map = self.block(entry, Context::Permits)?;
        let fs = self.field(map, "fs", |reader, entry| reader.block(entry, Context::Fs));
        let net = self.field(map, "net", |reader, entry| {
            reader.block(entry, Context::Net)
        });
        let permits = Permits {
            read: self.bounds(fs, "read"),
            write: self.bounds(fs, "write"),
            hosts: self.bounds(net, "http"),
            exec: self.field(map, "exec", Self::programs).unwrap_or_default(),
            tools: self.bounds(Some(map), "tools"),
            env: self
                .field(map, "env", |reader, entry| {
                    reader.list(entry, Self::variable)
                })
                .unwrap_or_default(),
        };
        Some(Spanned::new(permits, entry.span()))
    }

    fn bounds<T: FromIterator<String>>(&mut self, map: Option<Node<'_>>, key: &str) -> T {
        let entries = map.and_then(|map| self.list(map.entry(key)?, Self::text));
        entries.into_iter().flatten().collect()
    }

    fn programs(&mut self, entry: Entry<'_>) -> Option<Exec> {
        match entry.value.as_bool() {
            Some(true) => Some(Exec::Any),
            Some(false) => Some(Exec::Denied),
            None if entry.value.kind() == Kind::List => Some(Exec::Programs(
                self.list(entry, Self::text)?.into_iter().collect(),
            )),
            None => self.wrong(entry, "a list of programs, `true` or `false`"),
        }
    }

    /// One that is interpolated is kept, for the law against such bounds to report.
    fn variable(&mut self, entry: Entry<'_>) -> Option<String> {
        let name = self.name(entry)?;
        if !is_env_name(&name) && !Template::is_in(&name) {
            return self.refuse(
                name.span,
                "`env` takes the exact names of environment variables",
            );
        }
        Some(name.value)
    }

    /// A broken secret is still declared, so that what reads it is not reported too.
    pub(super) fn secret(&mut self, entry: Entry<'_>) -> Secret {
        let source = self.with_code(NOT_A_REFERENCE, |reader| reader.source(entry));
        let egress = self.field(entry.value, "egress", |reader, entry| {
            reader.list(entry, Self::egress)
        });
        Secret {
            name: entry.key.name(),
            span: entry.span(),
            source: source.unwrap_or(SecretSource::Env(String::new())),
            egress: egress.unwrap_or_default(),
        }
    }

    fn source(&mut self, entry: Entry<'_>) -> Option<SecretSource> {
        if entry.value.kind() != Kind::Map {
            // The message must not repeat the value.
            let finding = Diagnostic::new(
                NOT_A_REFERENCE,
                focus(entry),
                "a secret says where its value is kept, and never holds it",
            );
            self.report(
                finding.with_help(
                    "write `{ source: env, key: NAME }` or `{ source: file, path: PATH }`",
                ),
            );
            return None;
        }
        let map = self.block(entry, Context::Secret)?;
        let store = self.choice(map.entry("source")?, &words::SECRET_SOURCES)?;
        let (make, needed, foreign) = store.value;
        if let Some(extra) = map.entry(foreign) {
            return self.refuse(
                extra.key.span(),
                format!("this source takes `{needed}`, not `{foreign}`"),
            );
        }
        match map.entry(needed) {
            Some(locator) => self.text(locator).map(make),
            None => self.refuse(store.span, format!("this source needs `{needed}`")),
        }
    }

    fn egress(&mut self, entry: Entry<'_>) -> Option<Egress> {
        let map = self.block(entry, Context::Egress)?;
        if let (Some(_), Some(second)) = (map.get("host"), map.entry("host_from_self")) {
            self.refuse::<()>(
                second.key.span(),
                "a destination has `host` or `host_from_self`, not both",
            );
        }
        Some(Egress {
            span: map.span(),
            host: self.field(map, "host", Self::name),
            host_from_self: self
                .field(map, "host_from_self", Self::flag)
                .unwrap_or(false),
            to: self.field(map, "to", Self::name)?,
        })
    }
}
