//! One task, and its boundary: `with`, `after`, `when`, `for_each` and `extract`.

use super::migrate;
use super::reader::{Reader, SHAPE, focus, is_id, to_id};
use crate::catalogue::{Context, VERBS};
use crate::expr::{Data, Expr, ExprKind, Function, Template};
use crate::model::{After, Extract, ForEach, Predicate};
use crate::types::Type;
use crate::yaml::{Entry, Kind, Style};
use crate::{Diagnostic, Edit, Fix, Name, Spanned, Task, TaskId, edit};

const NOT_AN_EXPRESSION: &str = "NIKA-VAR-005";

impl Reader {
    pub(super) fn task(&mut self, id: TaskId, entry: Entry<'_>) -> Task {
        let mut task = Task {
            id,
            name: entry.key.name(),
            span: entry.span(),
            node: entry.value.id(),
            verb_span: entry.key.span(),
            ..Task::default()
        };
        self.snake_case(&task.name, "NIKA-PARSE-006", "task");
        if entry.value.kind() != Kind::Null && self.map(entry).is_none() {
            return task;
        }
        let meant = self.unknown_keys(entry.value, Context::Task);
        if !meant.iter().any(|key| VERBS.contains(key))
            && let Some(verb) = self.one_of(entry, &VERBS, ["NIKA-PARSE-008", "NIKA-PARSE-009"])
        {
            task.verb_span = verb.key.span();
            task.verb = self.verb(verb).unwrap_or_default();
        }
        for part in entry.value.entries() {
            match part.key.text() {
                "with" => task.with = self.fields(part).unwrap_or_default(),
                "after" => task.after = self.after(part).unwrap_or_default(),
                "group" => {
                    task.group = self
                        .name(part)
                        .inspect(|name| self.snake_case(name, SHAPE, "group"));
                }
                "when" => task.when = Some(Box::new(self.when(part))),
                "for_each" => task.for_each = self.for_each(entry, part).map(Box::new),
                "retry" => {
                    task.retry = self
                        .with_code("NIKA-PARSE-011", |reader| reader.retry(part))
                        .map(Box::new);
                }
                "on_error" => {
                    task.on_error = self
                        .with_code("NIKA-PARSE-012", |reader| reader.on_error(part))
                        .map(Box::new);
                }
                "timeout" => {
                    task.timeout = self.with_code("NIKA-PARSE-010", |reader| reader.timeout(part));
                }
                "extract" => task.extract = self.each(part, Self::extract).unwrap_or_default(),
                "returns" => {
                    let ty = Type::parse(part.value, &mut self.findings);
                    task.returns = Some(Box::new(Spanned::new(ty, part.value.span())));
                }
                "lift" => task.lift = self.lifts(part).unwrap_or_default(),
                _ => {}
            }
        }
        task
    }

    fn snake_case(&mut self, name: &Name, code: &'static str, what: &str) {
        if is_id(name, b'_') {
            return;
        }
        let mut finding =
            Diagnostic::new(code, name.span, format!("`{name}` cannot name a {what}"))
                .with_help("use lowercase letters, digits and `_`, and start with a letter");
        if let Some(id) = Some(to_id(name, "_")).filter(|id| is_id(id, b'_')) {
            finding = finding.with_fix(Fix::suggested(
                format!("Change to `{id}`"),
                vec![Edit::replace(name.span, id)],
            ));
        }
        self.report(finding);
    }

    fn after(&mut self, entry: Entry<'_>) -> Option<Vec<After>> {
        if entry.value.kind() != Kind::Map {
            let help =
                "name each task with the outcome to wait for, as in `after: { build: success }`";
            self.report(self.mismatch(entry, "a map").with_help(help));
            return None;
        }
        self.each(entry, |reader, Entry { key, value }| {
            let known = Predicate::ALL
                .into_iter()
                .find(|predicate| value.as_str() == Some(predicate.as_str()));
            let predicate = known.unwrap_or_else(|| {
                reader.report(migrate::unknown_predicate(Entry { key, value }));
                Predicate::Terminal
            });
            Some(After {
                task: key.name(),
                predicate: Spanned::new(predicate, value.span()),
            })
        })
    }

    fn when(&mut self, entry: Entry<'_>) -> Data {
        let (node, reported) = (entry.value, self.findings.len());
        let condition = self.trimmed_data(node);
        let refusal = |span, problem: &str| {
            Diagnostic::new(NOT_AN_EXPRESSION, span, format!("`when` {problem}"))
        };
        match condition.as_expr() {
            _ if node.kind() == Kind::Bool || self.findings.len() > reported => {}
            Some(expr) if is_condition(expr) => {}
            Some(expr) => {
                let compare = Fix::suggested(
                    "Compare with `true`",
                    vec![Edit::insert(expr.span.end, " == true")],
                );
                let finding = refusal(
                    expr.span,
                    "needs a comparison or another test, not a bare value",
                )
                .with_help("say what to test, as in `x == true`, `size(x) > 0` or `has(x)`")
                .with_fix(expr.as_reference().map(|_| compare));
                self.report(finding);
            }
            None => {
                let is_inline = !matches!(node.style(), Style::Literal | Style::Folded);
                let bare = condition.as_str().filter(|text| {
                    is_inline && crate::expr::parse(text).is_ok_and(|expr| is_condition(&expr))
                });
                let wrap =
                    |text| Edit::replace(node.span(), edit::quote(&format!("${{{{ {text} }}}}")));
                let finding = refusal(
                    focus(entry),
                    "takes `true`, `false` or exactly one `${{ }}`",
                )
                .with_fix(bare.map(|text| Fix::safe("Wrap it in `${{ }}`", vec![wrap(text)])));
                self.report(if node.kind() == Kind::String {
                    finding
                } else {
                    finding.answering_to(SHAPE)
                });
            }
        }
        condition
    }

    fn for_each(&mut self, task: Entry<'_>, entry: Entry<'_>) -> Option<ForEach> {
        let map = entry.value;
        let items = if map.kind() == Kind::Map {
            self.block(entry, Context::ForEach)?.entry("items")?
        } else {
            let finding = self
                .mismatch(entry, "a map")
                .with_help("put the list under `items`");
            self.report(finding.with_fix(migrate::bare_for_each(task.value, entry)));
            entry
        };
        let each = ForEach {
            span: entry.key.span(),
            items: self.trimmed_data(items.value),
            max_parallel: self.field(map, "max_parallel", Self::positive),
            max_items: self.field(map, "max_items", Self::positive),
            fail_fast: self.field(map, "fail_fast", Self::flag).unwrap_or(true),
        };
        if map.kind() == Kind::Map
            && items.value.kind() != Kind::List
            && !Template::is_in(items.value.text())
        {
            self.wrong::<()>(items, "a list, or an expression that gives one");
        }
        if let Some(most) = each
            .max_items
            .filter(|&most| items.value.items().count() > most)
        {
            self.refuse::<()>(
                items.key.span(),
                format!("the list has more items than `max_items`, which is {most}"),
            );
        }
        Some(each)
    }

    fn extract(&mut self, entry: Entry<'_>) -> Option<Extract> {
        let (name, program) = (entry.key.name(), self.name(entry)?);
        if Task::RECORD_FIELDS.contains(&name.as_str()) {
            let finding = Diagnostic::new(
                "NIKA-PARSE-013",
                name.span,
                format!("every task already has a field `{name}`"),
            );
            self.report(finding.with_help("give the binding another name"));
        }
        if Template::is_in(&program) {
            let finding = Diagnostic::new(
                NOT_AN_EXPRESSION,
                program.span,
                "an `extract` binding is jq alone, with no `${{ }}`",
            );
            self.report(
                finding.with_help(
                    "it sees only the task's output; to use other values, call `nika:jq`",
                ),
            );
        }
        Some(Extract { name, program })
    }
}

/// Whether `expr` has the shape of something true or false.
fn is_condition(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Literal(value) => value.is_boolean(),
        ExprKind::List(_)
        | ExprKind::Reference(_)
        | ExprKind::Select(..)
        | ExprKind::Call(Function::Size, _) => false,
        _ => true,
    }
}
