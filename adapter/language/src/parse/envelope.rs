//! The top of a file: its name, its values, its outputs and its `run` block.

use serde_json::Value;

use super::migrate;
use super::reader::{Reader, focus, is_id, to_id};
use crate::catalogue::{Context, words};
use crate::expr::Template;
use crate::model::{Clock, Constant, Entropy, Input, Output, RunSettings};
use crate::types::Type;
use crate::yaml::{Document, Entry, Kind, Node};
use crate::{Diagnostic, Edit, Fix, Name, Span, Spanned, Workflow, edit};

const MISSING: &str = "NIKA-PARSE-002";

impl Reader {
    pub(super) fn workflow(&mut self, document: &Document) -> Workflow {
        let mut workflow = Workflow::default();
        let first_line = edit::line_at(document.text(), 0);
        let Some(root) = document.root().filter(|root| root.kind() == Kind::Map) else {
            if document.damage().is_empty() {
                self.report(Diagnostic::new(
                    MISSING,
                    first_line,
                    "a workflow is a map with `nika` and `tasks`",
                ));
            }
            return workflow;
        };
        let meant = self.unknown_keys(root, Context::Workflow);
        let top = root.children().next().map_or(Span::at(0), Node::span);
        for (key, help) in [
            (
                "nika",
                "a workflow starts with its name, as in `nika: my-workflow`",
            ),
            (
                "tasks",
                "a file without `tasks` describes a project, not a workflow",
            ),
        ] {
            if root.get(key).is_none() && !meant.contains(&key) && document.damage().is_empty() {
                self.report(
                    Diagnostic::new(MISSING, top, format!("the workflow has no `{key}`"))
                        .with_help(help),
                );
            }
        }
        workflow.name = self
            .field(root, "nika", Self::workflow_name)
            .unwrap_or_default();
        workflow.model = self.field(root, "model", Self::template);
        workflow.inputs = self.named(root, "inputs", |reader, entry| Some(reader.input(entry)));
        workflow.constants =
            self.named(root, "const", |reader, entry| Some(reader.constant(entry)));
        workflow.secrets = self.named(root, "secrets", |reader, entry| Some(reader.secret(entry)));
        workflow.outputs = self.named(root, "outputs", Self::output);
        workflow.permits = self.field(root, "permits", Self::permits);
        workflow.run = self.field(root, "run", Self::run).unwrap_or_default();
        if let Some(entry) = root.entry("tasks") {
            self.tasks(entry, &mut workflow);
        }
        workflow
    }

    fn named<'a, T, M: Default + FromIterator<(String, T)>>(
        &mut self,
        root: Node<'a>,
        key: &str,
        read: impl Fn(&mut Self, Entry<'a>) -> Option<T>,
    ) -> M {
        let pair = |reader: &mut Self, entry: Entry<'a>| {
            Some((entry.key.text().to_owned(), read(reader, entry)?))
        };
        self.field(root, key, |reader, entry| reader.each(entry, pair))
            .map(M::from_iter)
            .unwrap_or_default()
    }

    fn workflow_name(&mut self, entry: Entry<'_>) -> Option<Name> {
        let name = entry.value.name();
        let is_version = name.value == "v1";
        if entry.value.kind() == Kind::String && is_id(&name, b'-') && !is_version {
            return Some(name);
        }
        let meant = Some(to_id(&name, "-")).filter(|id| is_id(id, b'-') && !is_version);
        let fix = meant.map(|id| {
            Fix::suggested(
                format!("Change to `{id}`"),
                vec![Edit::replace(name.span, id)],
            )
        });
        let finding = Diagnostic::new(
            "NIKA-PARSE-003",
            focus(entry),
            "`nika` takes the workflow's name, in kebab-case",
        )
        .with_help("write a name such as `daily-report`; a file states no version")
        .with_fix(fix);
        self.report(finding);
        None
    }

    fn tasks(&mut self, entry: Entry<'_>, workflow: &mut Workflow) {
        let tasks = entry.value;
        match tasks.kind() {
            Kind::List => return self.report(migrate::task_list(entry)),
            Kind::Map | Kind::Null if tasks.children().next().is_none() => {
                return self.report(Diagnostic::new(
                    MISSING,
                    entry.key.span(),
                    "`tasks` needs at least one task",
                ));
            }
            _ => {}
        }
        let count = self.map(entry).map_or(0, |tasks| tasks.entries().count());
        workflow.tasks.reserve_exact(count);
        workflow.ids.reserve(count);
        for entry in tasks.entries() {
            let id = crate::TaskId::new(workflow.tasks.len());
            // The profile has reported a second task of one name.
            if *workflow
                .ids
                .entry(entry.key.text().to_owned())
                .or_insert(id)
                == id
            {
                workflow.tasks.push(self.task(id, entry));
            }
        }
    }

    /// A broken input is still declared, so that what reads it is not reported too.
    fn input(&mut self, entry: Entry<'_>) -> Input {
        let map = self.block(entry, Context::Input).unwrap_or(entry.value);
        let ty = self.declared_type(map).unwrap_or_default();
        Input {
            name: entry.key.name(),
            span: entry.span(),
            required: self.field(map, "required", Self::flag).unwrap_or(false),
            default: map
                .entry("default")
                .map(|default| self.conforming(default, &ty)),
            description: self.field(map, "description", Self::text),
            ty,
        }
    }

    fn constant(&mut self, entry: Entry<'_>) -> Constant {
        let (name, span, map) = (entry.key.name(), entry.span(), entry.value);
        let Some(value) = map.entry("value").filter(|_| map.get("type").is_some()) else {
            let (ty, value, description) = (None, map.to_json(), None);
            return Constant {
                name,
                span,
                ty,
                value,
                description,
            };
        };
        self.only_keys(map, &["type", "value", "description"]);
        let ty = self.declared_type(map).unwrap_or_default();
        Constant {
            name,
            span,
            value: self.conforming(value, &ty).value,
            description: self.field(map, "description", Self::text),
            ty: Some(ty),
        }
    }

    fn declared_type(&mut self, map: Node<'_>) -> Option<Type> {
        map.get("type")
            .map(|node| Type::parse(node, &mut self.findings))
    }

    fn conforming(&mut self, entry: Entry<'_>, ty: &Type) -> Spanned<Value> {
        let value = entry.value.to_json();
        if let Err(mismatch) = ty.validate(&value) {
            let message = format!("`{}` does not fit its type: {mismatch}", entry.key.text());
            self.report(Diagnostic::new("NIKA-DEFAULT-001", focus(entry), message));
        }
        Spanned::new(value, entry.value.span())
    }

    fn output(&mut self, entry: Entry<'_>) -> Option<Output> {
        let value = match entry.value.kind() {
            Kind::Map => self.block(entry, Context::Output)?.entry("value")?,
            _ => entry,
        };
        let ty = self.declared_type(entry.value);
        let mut value = self.template(value)?;
        if ty.as_ref().is_some_and(|ty| !ty.may_overlap(&Type::STRING)) {
            value.trim_around_expr();
        }
        Some(Output {
            name: entry.key.name(),
            span: entry.span(),
            description: self.field(entry.value, "description", Self::text),
            value,
            ty,
        })
    }

    fn run(&mut self, entry: Entry<'_>) -> Option<RunSettings> {
        let map = self.block(entry, Context::Run)?;
        let run = RunSettings {
            entropy: self.field(map, "entropy", Self::entropy),
            clock: self.field(map, "clock", |reader, entry| {
                reader.choice(entry, &words::CLOCKS)
            }),
            access: self.field(map, "access", Self::access),
            effort: self.field(map, "reasoning", Self::effort),
        };
        if let (Some(entropy), Some(clock)) = (run.entropy, run.clock) {
            let (code, message) = match (*entropy, *clock) {
                (Entropy::Ambient, Clock::Virtual) => (
                    "NIKA-PARSE-026",
                    "a run with `entropy: ambient` cannot repeat, so its clock is `system`",
                ),
                (Entropy::None | Entropy::Seeded(_), Clock::System) => (
                    "NIKA-PARSE-027",
                    "a run that must repeat exactly needs `clock: virtual`",
                ),
                _ => return Some(run),
            };
            self.report(
                Diagnostic::new(code, clock.span, message)
                    .with_related(entropy.span, "the entropy is declared here"),
            );
        }
        Some(run)
    }

    fn entropy(&mut self, entry: Entry<'_>) -> Option<Spanned<Entropy>> {
        let Some(seed) = entry.value.entry("seeded") else {
            let word = self.choice(entry, &words::ENTROPIES);
            if word.is_none()
                && let Some(finding) = self.findings.last_mut()
            {
                finding.help = Some("write `ambient`, `none` or `{ seeded: N }`".to_owned());
            }
            return word;
        };
        self.only_keys(entry.value, &["seeded"]);
        Some(Spanned::new(
            Entropy::Seeded(self.whole(seed)?),
            entry.value.span(),
        ))
    }

    fn access(&mut self, entry: Entry<'_>) -> Option<Spanned<Value>> {
        let map = self.block(entry, Context::Access)?;
        if map.children().next().is_none() {
            return self.refuse(entry.span(), "an empty `access` selects nothing");
        }
        if let Some(via) = self
            .field(map, "via", Self::name)
            .filter(|via| !is_id(via, b'-'))
        {
            self.refuse::<()>(via.span, "`via` takes the id of a route, in kebab-case");
        }
        for (key, options) in [
            ("protocol", &words::PROTOCOLS[..]),
            ("fallback", &words::FALLBACKS),
            ("service_tier", &words::SERVICE_TIERS),
        ] {
            self.field(map, key, |reader, entry| reader.choice(entry, options));
        }
        Some(Spanned::new(map.to_json(), entry.span()))
    }

    fn effort(&mut self, entry: Entry<'_>) -> Option<Name> {
        let map = self.block(entry, Context::Reasoning)?;
        let effort = self.field(map, "effort", Self::name)?;
        if effort.is_empty() || effort.trim() != effort.value || Template::is_in(&effort) {
            return self.refuse(
                effort.span,
                "`effort` takes a literal word, with no space around it",
            );
        }
        Some(effort)
    }
}
